"""Java: javac at work on the JDK's own sources, beside the flight recorder. Takes JDK numbers; by default 21."""

import contextlib
import json
import subprocess
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import ContextManager

from measure import MIB, ROOT, bpf_statistics, output, record, running, scratch

COMPARED_SECONDS = 20
WINDOW_SECONDS = 60


def home_of(jdk: str) -> Path:
    return Path(output(ROOT / "scripts/tool", "javac", f"openjdk={jdk}")).resolve().parents[1]


@contextlib.contextmanager
def warm(home: Path, folder: Path, *arguments: object) -> Iterator[int]:
    with running(home / "bin/java", "-cp", folder, *arguments, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        if process.stdout.readline() != "started\n":
            raise RuntimeError(f"{arguments} did not start")
        yield process.pid


def our_stacks(path: Path) -> Iterator[tuple[list[str], int]]:
    folded = output(ROOT / "build/bin/podprof", "export", path, "--format", "folded", "--type", "samples",
                    "--drop-frame", "type=kernel")
    for line in folded.splitlines():
        stack, _, count = line.rpartition(" ")
        yield stack.split(";"), int(count)


def is_shown_by_recorder(name: str) -> bool:
    return "." in name and not any(part in name for part in ("[", "::", "$$Lambda", "LambdaForm$", "$Holder", ".so"))


def our_leaves(path: Path) -> Counter[str]:
    """The flight recorder samples only threads that run Java code, so time in the JVM is left out."""
    leaves: Counter[str] = Counter()
    for names, count in our_stacks(path):
        if "Compile.main" in names and (is_shown_by_recorder(names[-1]) or names[-1].startswith("[stub]")):
            leaves[next(filter(is_shown_by_recorder, reversed(names)))] += count
    return leaves


def recorder_leaves(home: Path, path: Path) -> Counter[str]:
    text = output(home / "bin/jfr", "print", "--json", "--stack-depth", 4, "--events", "jdk.ExecutionSample", path)
    leaves: Counter[str] = Counter()
    for event in json.loads(text)["recording"]["events"]:
        methods = [frame["method"] for frame in event["values"]["stackTrace"]["frames"]]
        names = [f"{method['type']['name'].replace('/', '.')}.{method['name']}" for method in methods]
        leaves[next(filter(is_shown_by_recorder, names), "")] += 1
    return leaves


def compare_with_recorder(home: Path, folder: Path, pid: int) -> None:
    output(home / "bin/jcmd", pid, "JFR.start", "name=peer", "+jdk.ExecutionSample#enabled=true",
           "+jdk.ExecutionSample#period=10ms", "settings=none")
    run = record(folder / "p", pid, COMPARED_SECONDS, "--frequency", 199)
    output(home / "bin/jcmd", pid, "JFR.stop", "name=peer", f"filename={folder}/peer.jfr")
    stacks = [(names, count) for names, count in our_stacks(run.path)]
    total = sum(count for _, count in stacks)
    whole = sum(count for names, count in stacks if names[0] != "[truncated]")
    unnamed = sum(count for names, count in stacks if "[java]" in names)
    print(f"  stacks whole: {whole / total:.2%} of {total}, {unnamed / total:.2%} with an unnamed frame; target 98%")

    ours, theirs = our_leaves(run.path), recorder_leaves(home, folder / "peer.jfr")
    shares = [(name, ours[name] / ours.total(), count / theirs.total()) for name, count in theirs.most_common(10)]
    agreeing = sum(abs(our - their) <= 0.05 for _, our, their in shares)
    shared = len({name for name, _ in ours.most_common(10)} & {name for name, _, _ in shares})
    print(f"  JFR's top ten within 5 points: {agreeing}; target 8. In our top ten too: {shared}")
    for name, our, their in shares:
        print(f"    {our:6.1%} {their:6.1%} {name}")


def steady_cost(folder: Path, pid: int) -> None:
    run = record(folder / "p", pid, WINDOW_SECONDS, "--frequency", 50)
    print(f"  steady cost at 50 Hz: {run.steady_cost()}; target 0.3%. Memory {run.peak_bytes / MIB:.0f} MiB")


def compiling(home: Path, folder: Path) -> ContextManager[int]:
    output(home / "bin/javac", "-d", folder, ROOT / "tests/workloads/java/Compile.java")
    with zipfile.ZipFile(home / "lib/src.zip") as sources:
        sources.extractall(folder, [name for name in sources.namelist() if name.startswith("java.xml/")])
    return warm(home, folder, "Compile", folder / "java.xml", folder / "classes")


def run(jdk: str) -> None:
    home = home_of(jdk)
    with scratch() as folder, bpf_statistics(), compiling(home, folder) as pid:
        print(f"JDK {jdk}, javac on the module java.xml:")
        steady_cost(folder, pid)
        compare_with_recorder(home, folder, pid)


if __name__ == "__main__":
    for number in sys.argv[1:] or ["21"]:
        run(number)
