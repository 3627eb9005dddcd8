"""Node.js: podprof beside `node --cpu-prof`, as tsc checks the 9 MB of TypeScript's own compiler."""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from measure import AGENT, MIB, ROOT, bpf_statistics, output, record, running, scratch

TYPESCRIPT = "typescript@5.9.3"
VERSIONS = ["18", "26"]
TSC = ["node_modules/typescript/lib/tsc.js", "--allowJs", "--checkJs", "--noEmit", "--target", "es2022", "source.js"]
CHECK_FOR_EVER = """
const ts = require('typescript');
for (;;) ts.createProgram(['source.js'], {allowJs: true, checkJs: true, target: 9}).getSemanticDiagnostics();
"""
WARM_UP_SECONDS = 10
STEADY_SECONDS = 60
COLLECTOR = "(garbage collector)"


def shares(counts: Counter[str]) -> dict[str, float]:
    return {name: 100 * count / counts.total() for name, count in counts.most_common()}


def comparable(name: str) -> str:
    return "(anonymous)" if not name or name.startswith("(anonymous") else name


def their_shares(path: Path) -> dict[str, float]:
    """Of the main thread's time, by the innermost function."""
    profile = json.loads(path.read_text())
    names = {node["id"]: comparable(node["callFrame"]["functionName"]) for node in profile["nodes"]}
    return shares(Counter(names[node] for node in profile["samples"]))


def our_shares(path: Path) -> dict[str, float]:
    """The same. V8 gives builtins' time to their callers, and the collector's to no function."""
    def stacks(*flags: str) -> list[tuple[str, int]]:
        folded = output(ROOT / "build/bin/podprof", "export", path, "--format", "folded", "--type", "samples",
                        "--keep-stack", "^node::Start", "--keep-frame", "type=javascript", *flags)
        return [(stack, int(count)) for stack, _, count in (line.rpartition(" ") for line in folded.splitlines())]

    counts = Counter({COLLECTOR: sum(count for _, count in stacks("--keep-stack", "Heap::CollectGarbage"))})
    for stack, count in stacks("--drop-stack", "Heap::CollectGarbage"):
        counts[comparable(stack.rpartition(";")[2])] += count
    return shares(counts)


def agreement(folder: Path, node: str) -> None:
    # tsc finds errors in code that has no types, so its exit status says nothing.
    with running(node, "--cpu-prof", "--cpu-prof-name=peer.json", *TSC, cwd=folder) as peer:
        peer.wait()
    command = [str(AGENT), "record", "-o", "p", "--frequency", "499", "--", node, *TSC]
    summary = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True).stderr
    written = next(line for line in summary.splitlines() if line.startswith("wrote "))
    print(f"  {written.partition(': ')[2]}; target 98% whole")
    ours, theirs = our_shares(folder / "p"), their_shares(folder / "peer.json")
    gaps = {name: abs(ours.get(name, 0) - theirs[name]) for name in list(theirs)[:10]}
    for name in gaps:
        print(f"    {ours.get(name, 0):5.1f}% {theirs[name]:5.1f}%  {name}")
    print(f"  {sum(gap <= 5 for gap in gaps.values())} of --cpu-prof's top ten are within 5 points, and the widest gap"
          f" is {max(gaps.values()):.1f}; target 8")


def steady_cost(name: str, folder: Path, *command: object) -> None:
    with running(*command, cwd=folder) as target:
        time.sleep(WARM_UP_SECONDS)
        run = record(folder / "p", target.pid, STEADY_SECONDS, "--frequency", 50)
    print(f"  steady cost of {name} at 50 Hz: {run.steady_cost()}; target 0.3%. Memory {run.peak_bytes / MIB:.0f} MiB")


def run(versions: list[str]) -> None:
    with scratch() as folder, bpf_statistics():
        output(ROOT / "scripts/web", "npm", "install", "--prefix", folder, "--ignore-scripts", TYPESCRIPT)
        (folder / "source.js").write_bytes((folder / "node_modules/typescript/lib/typescript.js").read_bytes())
        for version in versions or VERSIONS:
            node = output(ROOT / "scripts/tool", "node", f"nodejs={version}")
            print(f"Node.js {output(node, '--version')}")
            agreement(folder, node)
            steady_cost("the 30-deep chain", folder, node, ROOT / "tests/workloads/node/split.js")
            steady_cost("tsc", folder, node, "-e", CHECK_FOR_EVER)


if __name__ == "__main__":
    run(sys.argv[1:])
