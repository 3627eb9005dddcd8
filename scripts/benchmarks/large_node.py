"""A large node: the samples of 192 busy CPUs, 50 replicas of one image, and 1,000 new processes."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import alloc
import java
import programs
from measure import MIB, ROOT, WORKLOADS, Run, metered, output, record, recording, running, scratch

SAMPLES_A_SECOND = 192 * 50
SECONDS = 30
REPLICAS = 50
CROWD = 1000


def dense(name: str, folder: Path, pid: int) -> None:
    """The program is held to one CPU, which is sampled as often as 192 would be together."""
    output("taskset", "--all-tasks", "--cpu-list", "--pid", 0, pid)
    with metered(folder / "p", ROOT / "build/tests/dense_record", pid, SAMPLES_A_SECOND, 600, folder / "p") as run:
        time.sleep(SECONDS)
    cores = (run.cpu_seconds - run.start_up_seconds) / SECONDS
    print(f"{name}, {run.total('samples') / SECONDS:.0f} samples a second: {cores:.2f} cores, of which naming"
          f" {run.naming_seconds / SECONDS:.2f}, and {run.peak_bytes / MIB:.0f} MiB; targets 0.5 and 256\n"
          f"  {run.summary}")


def replicated(folder: Path, image: Path, command: str, count: int) -> Run:
    """Each replica sees the image through an overlay of its own, as containers do. All share one CPU."""
    replica = f"mount -t overlay -o lowerdir={image}:{folder}/empty overlay {image} && exec {command}"
    script = f"for i in $(seq {count}); do unshare --mount sh -c {shlex.quote(replica)} & done; wait"
    with running("taskset", "--cpu-list", 0, "sh", "-c", script) as parent:
        time.sleep(2 + count)
        return record(folder / "p", parent.pid, 10, "--frequency", 499)


def replicas(name: str, folder: Path, image: Path, command: str) -> None:
    one, many = (replicated(folder, image, command, count) for count in (1, REPLICAS))
    print(f"{REPLICAS} replicas of {name}, over one: {many.naming_seconds / one.naming_seconds:.1f} times the CPU for"
          f" naming ({many.naming_seconds * 1e3:.0f} ms), and {many.peak_bytes / one.peak_bytes:.1f} times the memory"
          f" ({many.peak_bytes / MIB:.0f} MiB); target 2\n  {many.summary}")


def time_a_fork() -> float:
    start = time.monotonic()
    if (child := os.fork()) == 0:
        os._exit(0)
    took = time.monotonic() - start
    os.waitpid(child, 0)
    return took


def crowd(folder: Path, types: str) -> None:
    """They have a limit of one CPU, and share their libc with this bystander, which forks every 10 ms."""
    one = f"echo; read go; exec {WORKLOADS}/split 0.01"
    script = f"read begin; exec 3<&0; for i in $(seq {CROWD}); do sh -c '{one}' <&3 & done; wait; exec sleep 60"
    with alloc.limited(1) as cgroups, running("sh", "-c", script, stdout=subprocess.PIPE) as parent:
        assert parent.stdin and parent.stdout
        for cgroup in cgroups:
            (cgroup / "cgroup.procs").write_text(str(parent.pid))
        print(file=parent.stdin, flush=True)
        for _ in range(CROWD):
            parent.stdout.readline()
        start = time.monotonic()
        with recording(folder / "p", parent.pid, "--type", types, "--frequency", 499) as run:
            ready = time.monotonic()
            parent.stdin.close()
            forks = []
            while Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text():
                forks.append(time_a_fork() * 1e3)
                time.sleep(0.01)
            took = time.monotonic() - ready
    forks.sort()
    print(f"{CROWD} new processes, {types}: recording after {ready - start:.1f} s, and they took {took:.1f} s."
          f" A bystander's forks: median {forks[len(forks) // 2]:.1f} ms,"
          f" 99th percentile {forks[len(forks) * 99 // 100]:.1f}, slowest {forks[-1]:.1f}\n  {run.summary}")


def crowds() -> None:
    with scratch() as folder:
        for types in ("cpu", "cpu,alloc", "cpu,heap"):
            crowd(folder, types)


def samples() -> None:
    with scratch() as folder:
        with java.compiling(java.home_of("21"), folder) as pid:
            dense("javac", folder, pid)
        with programs.clang(folder) as pid:
            dense("clang", folder, pid)


def images() -> None:
    with scratch() as folder:
        (folder / "empty").mkdir()
        replicas("a C++ program with DWARF", folder, WORKLOADS, f"{WORKLOADS}/split 600")
        node = Path(output(ROOT / "scripts/tool", "node", "nodejs=26"))
        replicas("Node.js", folder, node.parents[1], f"{node} {ROOT}/tests/workloads/node/split.js")


def run(parts: list[str]) -> None:
    for part in (samples, images, crowds):
        if part.__name__ in parts or not parts:
            part()


if __name__ == "__main__":
    run(sys.argv[1:])
