"""Python: podprof beside py-spy, on a Flask service under gunicorn and load."""

import contextlib
import json
import socket
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measure import ROOT, bpf_statistics, cpu_of, output, record, running, scratch

SECONDS = 20
WINDOW_SECONDS = 60


@contextlib.contextmanager
def worker_under_load() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = ["/usr/bin/gunicorn", "--log-level=error", f"--bind=fd://{listener.fileno()}", "shop:app"]
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/basket/40"
        with running(*server, cwd=ROOT / "tests/workloads/python", pass_fds=[listener.fileno()]) as master, \
                running("wrk", "--threads", 1, "--connections", 4, "--duration", 600, url):
            time.sleep(4)
            yield int(Path(f"/proc/{master.pid}/task/{master.pid}/children").read_text())


def py_spy(path: Path, pid: int, rate: int, seconds: int) -> float:
    """Its CPU seconds."""
    program = output(ROOT / "scripts/tool", "py-spy", "py-spy")
    return cpu_of(program, "record", "--format", "raw", "--rate", rate, "--duration", seconds, "-o", path, "-p", pid)


def their_shares(path: Path) -> dict[str, float]:
    """py-spy does not qualify names, so functions of one name count as one on both sides."""
    own: Counter[str] = Counter()
    for line in path.read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        own[stack.split(";")[-1].split(" (")[0]] += int(count)
    return {name: count / own.total() for name, count in own.most_common(10)}


def our_shares(path: Path) -> Counter[str]:
    top = json.loads(output(ROOT / "build/bin/podprof", "top", path, "--keep-frame", "type=python", "--limit", 10_000,
                            "--output", "json"))
    own: Counter[str] = Counter()
    for function in top["functions"]:
        own[function["name"].split(".")[-1]] += function["self"] / top["total"]
    return own


def run() -> None:
    with scratch() as folder, bpf_statistics(), worker_under_load() as pid:
        print("gunicorn and Flask:", record(folder / "p", pid, SECONDS, "--frequency", 199).summary)
        py_spy(folder / "spy", pid, 199, SECONDS)
        ours, theirs = our_shares(folder / "p"), their_shares(folder / "spy")
        for name, share in theirs.items():
            print(f"  {name:30} {ours[name]:6.1%}, py-spy {share:6.1%}")
        close = sum(abs(ours[name] - share) <= 0.05 for name, share in theirs.items())
        print(f"  within 5 points of py-spy: {close} of its top ten; target 8")

        steady = record(folder / "p", pid, WINDOW_SECONDS, "--frequency", 50)
        our = steady.cpu_seconds - steady.start_up_seconds + steady.bpf_seconds
        their = py_spy(folder / "spy", pid, 50, WINDOW_SECONDS)
        print(f"  steady cost at 50 Hz: {steady.steady_cost()}; target 0.3%")
        print(f"  beside py-spy: {our / their:.3f} of its CPU ({their:.2f} s); target 0.1")


if __name__ == "__main__":
    run()
