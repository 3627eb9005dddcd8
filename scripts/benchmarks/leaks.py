"""What heap, goroutines and growth cost. Every figure is CPU time, so a busy machine changes little."""

import statistics
import subprocess
import sys
from pathlib import Path

from measure import MIB, ROOT, Run, bpf_statistics, cpu_so_far, output, record, recording, running, scratch

SOURCES = ROOT / "tests/workloads"
ROUNDS = 5


def do_rounds(process: "subprocess.Popen[str]", count: int) -> float:
    """The CPU seconds that they took."""
    assert process.stdin is not None and process.stdout is not None
    before = cpu_so_far(process.pid)
    for _ in range(count):
        print(file=process.stdin, flush=True)
        process.stdout.readline()
    return cpu_so_far(process.pid) - before


def wait_for_greeting(process: "subprocess.Popen[str]") -> None:
    assert process.stdout is not None
    process.stdout.readline()


def after_start(run: Run) -> float:
    return run.cpu_seconds - run.start_up_seconds


def go_reading(folder: Path) -> None:
    output("go", "build", "-ldflags=-s -w", "-o", folder / "go", SOURCES / "go/leaks.go")
    with running(folder / "go", "large", stdout=subprocess.PIPE) as process:
        wait_for_greeting(process)
        do_rounds(process, 1)
        runs = [record(folder / "p", process.pid, 0, "--type", "heap,goroutines") for _ in range(ROUNDS)]
    print(f"one reading of {runs[-1].total('heap') / MIB:.0f} MiB and {runs[-1].total('goroutines'):.0f} goroutines: "
          f"{statistics.median(map(after_start, runs)):.2f} s of CPU, with naming and writing; target 0.5 s")


def growth(folder: Path, name: str, rounds: int, *command: object) -> None:
    with running(*command, stdout=subprocess.PIPE) as process, bpf_statistics():
        wait_for_greeting(process)
        with recording(folder / "p", process.pid, "--type", "growth") as run:
            faults = -int(Path(f"/proc/{process.pid}/stat").read_text().split()[9])
            used = do_rounds(process, rounds)
            faults += int(Path(f"/proc/{process.pid}/stat").read_text().split()[9])
    print(f"growth, {name}, {faults / used:,.0f} faults a second: BPF {run.bpf_seconds / used:.2%} and the agent "
          f"{after_start(run) / used:.2%} of the target's {used:.1f} s; target 0.5%")


def native_heap(folder: Path, mode: str, rounds: int) -> None:
    def one(probed: bool) -> float:
        with running(folder / "c", mode, stdout=subprocess.PIPE) as process:
            wait_for_greeting(process)
            if not probed:
                return do_rounds(process, rounds)
            with recording(folder / "p", process.pid, "--type", "heap"):
                return do_rounds(process, rounds)

    ratios = sorted(one(True) / one(False) - 1 for _ in range(ROUNDS))
    print(f"native heap, {mode}: the target's CPU time, in pairs of runs: {statistics.median(ratios):+.1%}, "
          f"from {ratios[0]:+.1%} to {ratios[-1]:+.1%}; budget 5%")


def run() -> None:
    with scratch() as folder:
        go_reading(folder)
        output("gcc", "-O2", "-fno-builtin", "-o", folder / "c", SOURCES / "leaks/leak.c")
        growth(folder, "Node.js that leaks", 30, "node", SOURCES / "leaks/leak.js", "leak")
        growth(folder, "Python that leaks", 30, sys.executable, SOURCES / "leaks/leak.py", "leak")
        growth(folder, "C that leaks", 8, folder / "c", "leak")
        growth(folder, "C that only faults", 5, folder / "c", "pages")
        native_heap(folder, "leak", 2)
        native_heap(folder, "storm", 20)


if __name__ == "__main__":
    run()
