"""CPU profiles: podprof beside perf and bpftrace, on our workload and on real programs."""

import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import programs
from measure import MIB, ROOT, bpf_statistics, bpf_use, cpu_of, cpu_to_end, output, record, running, scratch

SECONDS = 10
WINDOW_SECONDS = 60


def family(pid: int) -> list[int]:
    threads = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in threads for child in path.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def perf(folder: Path, pid: int, call_graph: str) -> tuple[float, int]:
    """CPU seconds to record and to name, and the bytes recorded."""
    data = folder / "perf.data"
    seconds = cpu_of("perf", "record", "--no-buildid-cache", "-e", "cpu-clock", "-F", 99, "--call-graph", call_graph,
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
        for _ in range(3):
            run = record(folder / "p", target.pid, SECONDS / 2, "--frequency", 99)
            ours.append(run.bpf_seconds / run.total("samples") * 1e6)
            theirs.append(bpftrace_microseconds(target.pid))
    our, their = statistics.median(ours), statistics.median(theirs)
    print(f"time taken for a sample: {our / their:.2f} of bpftrace's ({our:.1f} us, {their:.1f} us); target 1")


def compare(name: str, folder: Path, pid: int) -> None:
    run = record(folder / "p", pid, SECONDS, "--frequency", 99)
    size = run.path.stat().st_size
    dwarf_seconds, dwarf_size = perf(folder, pid, "dwarf")
    pointer_seconds, _ = perf(folder, pid, "fp")
    print(f"{name}: {run.summary}")
    print(f"  CPU to a finished file: {run.cpu_seconds / dwarf_seconds:.2f} of perf dwarf's ({run.cpu_seconds:.3f} s,"
          f" {dwarf_seconds:.2f} s; perf -g {pointer_seconds:.2f} s); target 0.5")
    print(f"  heap and BPF maps: {run.peak_bytes / MIB:.0f} MiB; targets 32 for redis, 80 for clang")
    print(f"  artifact: {dwarf_size / size:.0f} times smaller than perf dwarf's ({size} bytes); target 100")
    run = record(folder / "p", pid, WINDOW_SECONDS, "--frequency", 50)
    agent, profiled = run.cpu_seconds - run.start_up_seconds, run.total("cpu") / 1e9
    print(f"  steady cost at 50 Hz: {(agent + run.bpf_seconds) / profiled:.3%} (agent {agent * 1e3:.0f} ms, BPF"
          f" {run.bpf_seconds * 1e3:.0f} ms, of {profiled:.0f} s); target 0.2%")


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
