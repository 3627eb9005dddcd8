"""The explorer's server: a million samples from a file, and a week of one-minute windows from 20 nodes in MinIO."""

import collections
import contextlib
import importlib
import json
import os
import socket
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import programs
from measure import ROOT, cpu_so_far, fields, output, record, running, scratch

# The test bed has no types.
sys.path.insert(0, str(ROOT / "tests"))
bed: Any = importlib.import_module("support.cluster")
explorers: Any = importlib.import_module("support.explorer")
histories: Any = importlib.import_module("support.history")
stores: Any = importlib.import_module("support.minio")

PODPROF = ROOT / "build/bin/podprof"
HOURS = int(os.environ.get("HOURS", 168))  # at least 24
NODES, MINUTES, DAY, USERS, CAPTURES = 20, HOURS * 60, 24 * 60, 20, 8
NOW = int(time.time()) // 60
PIXELS = 1500


def with_windows(minutes: range) -> list[int]:
    """A whole week would take 23 GB, so before the last day only every tenth minute has windows."""
    return [minute for minute in minutes if minute >= NOW - DAY or minute % 10 == 0]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.monotonic()
    result = work()
    return time.monotonic() - start, result


def median_seconds(work: Callable[[], Any]) -> float:
    return statistics.median(timed(work)[0] for _ in range(5))


def from_a_file(folder: Path) -> None:
    output(ROOT / "build/tests/query_benchmark", half := folder / "half.pb.gz")
    output(PODPROF, "export", half, half, "-o", path := folder / "million.pb.gz")
    start = time.monotonic()
    with explorers.viewing(path) as view:
        loaded = time.monotonic() - start
        first, tree = timed(lambda: view("tree", minShare=1 / PIXELS))
        child = tree["symbols"][tree["nodes"]["symbol"][1]]["name"]
        zoom = median_seconds(lambda: view("tree", minShare=1 / PIXELS, path=[child]))
    print(f"a file of {tree['samples']} samples: read in {loaded:.2f} s, first flame graph in {first:.2f} s more"
          f" ({len(tree['nodes']['depth'])} nodes, {len(json.dumps(tree)) // 1024} KiB),"
          f" zoom in {zoom:.2f} s; target 1 s")


def capture(folder: Path) -> list[Path]:
    """Three seconds at 1000 Hz give as many samples as a minute of one busy CPU at 50 Hz."""
    with programs.go_server(folder) as pid:
        return [record(folder / f"{n}.pb.gz", pid, 3, "--frequency", 1000).path for n in range(CAPTURES)]


def continuous_session(cluster: Any) -> str:
    """As the operator would leave it. Returns its run's folder."""
    cluster.kubectl("apply", "-k", ROOT / "crds")
    cluster.kubectl("wait", "--for=condition=Established", "crd/profilesessions.podprof.dev")
    home = bed.Namespace(cluster, "default")
    home.apply({"apiVersion": "podprof.dev/v1alpha1", "kind": "ProfileSession", "metadata": {"name": "always"},
                "spec": {"duration": "continuous", "output": {"retention": "720h"},
                         "target": {"workload": {"kind": "Deployment", "name": "web"}}}})
    status = {"phase": "Running", "run": 1, "artifacts": {"stores": [{"name": "minio"}]}}
    home.kubectl("patch", "prof/always", "--subresource=status", "--type=merge", "-p", json.dumps({"status": status}))
    home.kubectl("create", "role", "reader", "--verb=get,list", "--resource=profilesessions")
    home.kubectl("create", "rolebinding", "reader", "--role=reader", "--group=system:serviceaccounts")
    return f"default/always/{home.get('prof/always')['metadata']['uid']}/1"


@contextlib.contextmanager
def serving(cluster: Any, minio: Any, folder: Path) -> Iterator[int]:
    config = {"namespace": "default", "host": "127.0.0.1", "port": 8081, "cacheSize": "256Mi",
              "stores": {"minio": minio.settings(credentialsSecret="")}}
    (folder / "config.json").write_text(json.dumps(config))
    command = [PODPROF, "--kubeconfig", cluster.kubeconfig, "serve", "--config", folder / "config.json",
               "--log-level=warn"]

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", 8081)) == 0

    with cluster.network(), running(*command, env=os.environ | stores.KEYS) as process:
        bed.wait_until(listens, "the explorer")
        yield process.pid


def full_merge(captures: list[Path], history: Any, minutes: range) -> dict[str, tuple[int, int]]:
    """The CLI's table of each capture, times the number of windows that it stands for."""
    uses = collections.Counter(history.capture_at(node, minute) for node in history.nodes
                               for minute in with_windows(minutes))
    table: dict[str, tuple[int, int]] = {}
    for index, count in uses.items():
        for row in json.loads(output(PODPROF, "top", captures[index], "--output=json"))["functions"]:
            own, total = table.get(row["name"], (0, 0))
            table[row["name"]] = own + count * row["self"], total + count * row["total"]
    return table


def peak_mebibytes(pid: int) -> float:
    return int(fields(Path(f"/proc/{pid}/status"))["VmHWM"].split()[0]) / 1024


def browse(users: list[Any], pid: int, minutes: range, expected: dict[str, tuple[int, int]]) -> None:
    def last(count: int, **more: Any) -> dict[str, Any]:
        return {"namespace": "default", "sources": ["service/web"], "from": (minutes.stop - count) * 60_000, **more}

    def flame(count: int, user: int = 0, **more: Any) -> list[Any]:
        return list(users[user].replies("tree", selection=last(count, **more), minShare=1 / PIXELS))

    before = cpu_so_far(pid)
    seconds, _ = timed(lambda: flame(60))
    print(f"the last hour, cold: {seconds:.1f} s ({cpu_so_far(pid) - before:.1f} s of CPU); target 2 s")
    for hours in sorted({24, HOURS}):
        before = cpu_so_far(pid)
        seconds, replies = timed(lambda: flame(hours * 60))
        print(f"{hours} hours, cold: {seconds:.1f} s ({cpu_so_far(pid) - before:.1f} s of CPU) for"
              f" {replies[-1]['samples']} samples; target {5 if hours <= 24 else 15} s")
    print(f"{HOURS} hours, warm: {median_seconds(lambda: flame(MINUTES)):.2f} s; target 1 s")
    print(f"the same range a minute later: {timed(lambda: flame(MINUTES - 1))[0]:.2f} s")
    pages = (users[0]("functions", selection=last(MINUTES), offset=at, limit=5000) for at in range(0, len(expected),
                                                                                                   5000))
    table = {name: row for page in pages for name, row in explorers.table_of(page).items()}
    print(f"rows unlike a full merge: {len(table.items() ^ expected.items())} of {len(expected)}; target 0")

    def visit(user: int) -> float:
        start, count = time.monotonic(), DAY - 60 * (user % 5)
        users[user]("series", selection=last(count), sumBy=["k8s.pod.name"])
        flame(count, user, where=[f"k8s.node.name!=old{user}"])
        users[user]("functions", selection=last(count))
        return time.monotonic() - start

    before = cpu_so_far(pid)
    with ThreadPoolExecutor(USERS) as pool:
        waits = list(pool.map(visit, range(USERS)))
    print(f"{len(waits)} users at once, each a chart, a flame graph and a table: the slowest took {max(waits):.1f} s"
          f" ({cpu_so_far(pid) - before:.1f} s of CPU for all); target 5 s")
    print("past a limit: {message}: {remedy}".format(**users[0].refusal("timeline", 422, selection=last(MINUTES))))
    print(f"peak memory: {peak_mebibytes(pid):.0f} MiB; target 512 MiB")


def wait_for_sums(minio: Any, run: str, pid: int, minutes: range) -> None:
    """As a replica would have made them while the windows arrived."""
    wanted = {f"{minute * 60_000}-1" for minute in with_windows(minutes)}
    wanted |= {f"{hour * 3_600_000}-60" for hour in range(with_windows(minutes)[0] // 60, minutes.stop // 60)}
    while True:
        sizes = minio.sizes(f"{run}/sums/")
        if wanted <= {"-".join(key.rpartition("/")[2].split("-")[:2]) for key in sizes}:
            break
        time.sleep(20)
    print(f"{len(sizes)} sums of {sum(sizes.values()) / 2**20:.0f} MiB were made in {cpu_so_far(pid):.0f} s of CPU"
          f" and {peak_mebibytes(pid):.0f} MiB")


def from_a_bucket(folder: Path) -> None:
    captures = capture(folder)
    history = histories.History([path.read_bytes() for path in captures], "web", NODES)
    with bed.Cluster.started(nodes=0) as cluster, contextlib.ExitStack() as stack:
        minio = stores.Minio(cluster, folder / "minio")
        minio.start()
        stack.callback(minio.stop)
        minutes = range(NOW - MINUTES, NOW)
        history.store(minio, run := continuous_session(cluster), with_windows(minutes))
        print(f"{NODES * len(with_windows(minutes))} windows of {len(history.window('old0', NOW)) // 1024} KiB, from"
              f" {CAPTURES} captures")
        users = []
        for n in range(USERS):
            cluster.kubectl("create", "serviceaccount", f"user{n}")
            token = cluster.kubectl("create", "token", f"user{n}").stdout.strip()
            users.append(explorers.Explorer("http://127.0.0.1:8081", token))
        with serving(cluster, minio, folder) as pid:
            wait_for_sums(minio, run, pid, minutes)
        # A new replica, and two more minutes, since the latest never have sums yet.
        expected = full_merge(captures, history, latest := range(minutes.start + 2, minutes.stop + 2))
        with serving(cluster, minio, folder) as pid:
            time.sleep(5)  # its first look at the sums is over, and the next is not due
            history.store(minio, run, latest[-2:])
            browse(users, pid, latest, expected)


if __name__ == "__main__":
    output(ROOT / "scripts/build", "query_benchmark")
    with scratch() as work:
        from_a_file(work)
        from_a_bucket(work)
