""".NET: ASP.NET under load, beside perf with the runtime's own map of its code, and the C# compiler."""

import contextlib
import json
import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from agreement import report_agreement, self_samples
from measure import AGENT, ROOT, bpf_statistics, output, record, running, scratch

SECONDS = 20
WINDOW_SECONDS = 60
SOURCES = ROOT / "tests/workloads/dotnet"
ENVIRONMENT = {**os.environ, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
# perf reads the map only for code in anonymous memory, which precompiled and doubly mapped code is not.
FOR_PERF = {"DOTNET_PerfMapEnabled": "3", "DOTNET_EnableWriteXorExecute": "0", "DOTNET_ReadyToRun": "0"}


def compiler(dotnet: Path, *arguments: object) -> list[str]:
    (csc,) = dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll")
    references = [f"-r:{path}" for path in dotnet.parent.glob("packs/Microsoft.*.App.Ref/*/ref/*/*.dll")]
    return list(map(str, [dotnet, csc, "-nologo", "-optimize", *references, *arguments]))


@contextlib.contextmanager
def under_load(dotnet: Path, folder: Path, settings: dict[str, str]) -> Iterator[int]:
    with running(dotnet, folder / "Web.dll", stdout=subprocess.PIPE, env=ENVIRONMENT | settings, cwd=folder) as server:
        assert server.stdout is not None
        url = f"{server.stdout.readline().strip()}/basket/200"
        with running("wrk", "--threads", 1, "--connections", 4, "--duration", 600, url):
            time.sleep(20)
            yield server.pid
    Path(f"/tmp/perf-{server.pid}.map").unlink(missing_ok=True)


def method_of(name: str) -> str:
    """Without its class, whose generic arguments the two spell differently."""
    return re.sub(r"(\[.*]|<[^<>]*>)$", "", name).rpartition(".")[2]


def their_method(owner: str, name: str) -> str:
    """As podprof names what the compiler has made of a lambda, an iterator or an async method."""
    if body := re.search(r"\+<(.+?)>d__", owner) if name == "MoveNext" else None:
        return method_of(body[1])
    return "{lambda}" if ">b__" in name else method_of(name)


def beside_perf(folder: Path, pid: int) -> None:
    data = folder / "perf.data"
    with running("perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", 499, "-o", data, "-p", pid, "--", "sleep",
                 SECONDS) as peer:
        record(folder / "p", pid, SECONDS, "--frequency", 499)
        peer.wait()
    symbols = output("perf", "script", "-i", data, "-F", "ip,sym")
    theirs = Counter(their_method(*found) for found in re.findall(r" \[[\w.]+] (.*?)::([^(]+)\(", symbols))
    leaves = json.loads(output(ROOT / "build/bin/podprof", "top", folder / "p", "--keep-frame=type=dotnet",
                               "--limit=100000", "--output=json"))["functions"]
    managed = {function["name"] for function in leaves if not function["name"].startswith("[")}
    ours = self_samples(folder / "p", lambda name: method_of(name) if name in managed else "")
    del ours[""]
    report_agreement("perf", ours, theirs)


def compile_many(dotnet: Path, folder: Path) -> None:
    source = (SOURCES / "Shapes.cs").read_text()
    for number in range(3000):
        (folder / f"{number}.cs").write_text(source.replace("namespace Shop", f"namespace Shop{number}"))
    command = compiler(dotnet, "-target:library", "-out:many.dll", "*.cs")
    agent = subprocess.run([str(AGENT), "record", "--frequency=199", "-o", "p", "--", *command], env=ENVIRONMENT,
                           cwd=folder, capture_output=True, text=True, check=True)
    print(f"the C# compiler: {agent.stderr.partition('wrote p: ')[2].strip()}; target 99% whole")


def run() -> None:
    dotnet = Path(output(ROOT / "scripts/tool", "dotnet", "dotnet-aspnetcore=8", "dotnet-sdk=8")).resolve()
    with scratch() as folder, bpf_statistics():
        output(*compiler(dotnet, f"-out:{folder}/Web.dll", SOURCES / "Web.cs"), env=ENVIRONMENT)
        (folder / "Web.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
            "framework": {"name": "Microsoft.AspNetCore.App", "version": "8.0.0"}}}))
        with under_load(dotnet, folder, {}) as pid:
            steady = record(folder / "p", pid, WINDOW_SECONDS, "--frequency", 50)
        print(f"ASP.NET 8: {steady.summary}; target 99% whole")
        print(f"  steady cost at 50 Hz: {steady.steady_cost()}; target 0.5%")
        with under_load(dotnet, folder, FOR_PERF) as pid:
            beside_perf(folder, pid)
        compile_many(dotnet, folder)


if __name__ == "__main__":
    run()
