"""CPU profiles: podprof beside perf and bpftrace, on our workload and on real programs."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import programs
from measure import MIB, ROOT, bpf_statistics, bpf_use, cpu_of, cpu_to_end, output, record, running, scratch, spread

SECONDS = 10
WINDOW_SECONDS = 60
ROUNDS = 3


def family(pid: int) -> list[int]:
    threads = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in threads for child in path.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def perf(folder: Path, pid: int) -> tuple[float, int]:
    """CPU seconds to record and to name, and the bytes recorded."""
    data = folder / "perf.data"
    seconds = cpu_of("perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F", 99, "--call-graph", "dwarf",
                     "-o", data, "-p", ",".join(map(str, family(pid))), "--", "sleep", SECONDS)
    return seconds + cpu_of("perf", "script", "--no-inline", "-i", data), data.stat().st_size


def bpftrace_microseconds(pid: int) -> float:
    script = f"profile:hz:99 /pid == {pid}/ {{ @stacks[ustack] = count(); @samples = count(); }}"
    with running("bpftrace", "-e", script, stdout=subprocess.PIPE) as tracer:
        assert tracer.stdout is not None
        time.sleep(SECONDS / 2)
        seconds = bpf_use(tracer.pid).seconds
        tracer.send_signal(signal.SIGINT)
        samples = int(tracer.stdout.read().split("@samples: ")[1].split()[0])
        cpu_to_end(tracer)
    return seconds / samples * 1e6


def time_taken_from_target(folder: Path) -> None:
    # bpftrace needs frame pointers, so both tools get a build that has them.
    program = folder / "split"
    output("g++", "-O2", "-fno-omit-frame-pointer", "-o", program, ROOT / "tests/workloads/split.cc")
    ours, theirs = [], []
    with running(program, 600) as target:
        for _ in range(ROUNDS):
            run = record(folder / "p", target.pid, SECONDS / 2, "--frequency", 99)
            ours.append(run.bpf_seconds / run.total("samples") * 1e6)
            theirs.append(bpftrace_microseconds(target.pid))
    ratios = [our / their for our, their in zip(ours, theirs)]
    print(f"time taken for a sample: {spread(ratios)} of bpftrace's; {spread(ours, 1)} us against {spread(theirs, 1)};"
          " target 0.6")


def compare(name: str, folder: Path, pid: int) -> None:
    rounds = [(record(folder / "p", pid, SECONDS, "--frequency", 99), *perf(folder, pid)) for _ in range(ROUNDS)]
    run, _, their_size = rounds[-1]
    size = run.path.stat().st_size
    print(f"{name}: {run.summary}")
    print(f"  CPU to a finished file: {spread([ours.cpu_seconds / theirs for ours, theirs, _ in rounds])} of perf's"
          f" ({run.cpu_seconds:.3f} s, of which start-up {run.start_up_seconds:.3f}); target 0.25")
    print(f"  heap and BPF maps: {run.peak_bytes / MIB:.0f} MiB; targets 32 for redis, 80 for clang")
    print(f"  artifact: {their_size / size:.0f} times smaller than perf's ({size} bytes); target 100")
    run = record(folder / "p", pid, WINDOW_SECONDS, "--frequency", 50)
    print(f"  steady cost at 50 Hz: {run.steady_cost()}; target {0.3 if name == 'clang' else 0.12}%")


def run(names: list[str]) -> None:
    with scratch() as folder, bpf_statistics():
        if not names:
            time_taken_from_target(folder)
        for program in programs.ALL:
            if not names or program.__name__ in names:
                with program(folder) as pid:
                    compare(program.__name__, folder, pid)


if __name__ == "__main__":
    run(sys.argv[1:])
