"""Off-CPU profiles: what a pipe ping-pong pays beside offcputime, and what a bystander pays."""

import contextlib
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import bpf_statistics, bpf_use, recording, running, scratch

ROUNDS = 7
LOOPS = 300_000


@contextlib.contextmanager
def ping_pong(*prefix: str) -> Iterator["subprocess.Popen[str]"]:
    """A shell that becomes the benchmark when told to, and a parent that outlives it."""
    with running("sh", "-c", 'sh -c \'echo $$; read go; exec "$@"\' - "$@"; read end', "-",
                 *prefix, "perf", "bench", "sched", "pipe", "-T", "-l", LOOPS, stdout=subprocess.PIPE) as shell:
        yield shell


def player(shell: "subprocess.Popen[str]") -> int:
    assert shell.stdout is not None
    return int(shell.stdout.readline())


def play(shell: "subprocess.Popen[str]") -> float:
    """Seconds that the ping-pong takes."""
    assert shell.stdin is not None and shell.stdout is not None
    print(file=shell.stdin, flush=True)
    for line in shell.stdout:
        if match := re.search(r"([\d.]+) usecs/op", line):
            return float(match[1]) * LOOPS / 1e6
    raise RuntimeError("perf bench printed no result")


def one_round(path: Path, prefix: str) -> tuple[float, float, float, float]:
    """Seconds alone, under podprof and under offcputime, and the share of the threads' time that podprof finds."""
    with ping_pong(*prefix.split()) as shell:
        alone = play(shell)
    flags = ["--type", "cpu,off-cpu", "--frequency", 199]
    with ping_pong(*prefix.split()) as shell, recording(path, shell.pid, *flags) as run:
        pid = player(shell)
        ours = play(shell)
    workers = ["--where", f"process.pid={pid}", "--where", f"thread.id!={pid}"]
    accounted = (run.total("cpu", *workers) + run.total("off_cpu", *workers)) / 1e9 / (2 * ours)
    with ping_pong(*prefix.split()) as shell, running("offcputime", "-p", player(shell), 600):
        time.sleep(1)
        return alone, ours, play(shell), accounted


def run() -> None:
    with scratch() as folder:
        # On one CPU a round trip is two switches and little else, which is the worst case for a profiler.
        for name, prefix in (("as scheduled", ""), ("held to one CPU", "taskset -c 0")):
            rounds = [one_round(folder / "p", prefix) for _ in range(ROUNDS)]
            alone, ours, theirs, accounted = (float(statistics.median(each)) for each in zip(*rounds))
            print(f"sched pipe, {name}: {ours / alone:.2f} times as costly, offcputime {theirs / alone:.2f}"
                  f" ({alone / LOOPS * 1e6:.1f} us a round trip alone); target 1.15")
            print(f"  on- plus off-CPU time: {accounted:.1%} of the threads' lives; target within 5%")
        with running("sleep", 600) as target, ping_pong("taskset", "-c", "0") as shell, bpf_statistics():
            with recording(folder / "p", target.pid, "--type", "off-cpu") as capture:
                play(shell)
                switch, wake_up = (bpf_use(capture.pid, name) for name in ("on_switch", "on_wakeup"))
        print(f"a bystander's switch: {switch.seconds / switch.runs * 1e9:.0f} ns of BPF time, and its wake-up"
              f" {wake_up.seconds / wake_up.runs * 1e9:.0f} ns; target 250")


if __name__ == "__main__":
    run()
