"""The operator at scale, with simulated agents, and a session's latency on a real cluster.

    /usr/bin/python3 scripts/benchmarks/control_plane.py [scale] [latency]
"""

import contextlib
import ctypes
import http.client
import json
import os
import re
import signal
import ssl
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from measure import ROOT, cpu_so_far

Json = dict[str, Any]
Figure = tuple[str, float, str, float | None]  # what, value, unit, and the most that it should be

HOME = "podprof-system"
OURS = "/apis/podprof.dev/v1alpha1/namespaces"
CAPTURES = f"{OURS}/{HOME}/nodecaptures"
NODES, PODS, REPLICAS, SESSIONS = 5000, 50_000, 50, 200
RUN_SIZES = (NODES // 20, NODES // 5, NODES)
CLONE_NEWNET = 0x40000000


def execute(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def wait_until(condition: Callable[[], object], interval: float = 1) -> None:
    deadline = time.monotonic() + 900
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the cluster did not get there in 15 minutes")
        time.sleep(interval)


def enter_network(path: str) -> None:
    with open(path) as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), f"cannot enter {path}")


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._trust = ssl.create_default_context(cafile=folder / "ca.crt")
        self._trust.load_cert_chain(folder / "admin.crt", folder / "admin.key")
        self._local = threading.local()

    def run(self, *command: object) -> str:
        return execute(ROOT / "scripts/cluster", "run", self.folder, *command)

    def install(self, settings: str, *flags: str) -> None:
        chart = ROOT / "charts/podprof"
        self.run("helm", "upgrade", "-i", "podprof", chart, "-n", HOME, "--create-namespace", "--set", settings, *flags)

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        if time.monotonic() - getattr(self._local, "used", 0) > 30:
            self._local.api = http.client.HTTPSConnection("10.77.0.1", 6443, context=self._trust)
        kind = "merge-patch+json" if method == "PATCH" else "json"
        self._local.api.request(method, path, body and json.dumps(body), {"Content-Type": f"application/{kind}"})
        response = self._local.api.getresponse()
        answer: Json = json.load(response)
        self._local.used = time.monotonic()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {answer.get('message')}")
        return answer

    def call_all(self, calls: Iterable[tuple[str, str, Json]]) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda call: bool(self.call(*call)), calls))

    def items(self, path: str) -> list[Json]:
        return list(self.call("GET", path)["items"])

    def count(self, path: str) -> int:
        page = self.call("GET", f"{path}?limit=1")
        return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))

    def pid(self, part: str) -> int:
        return int((self.folder / f"{part}.pid").read_text().split()[0])


@contextlib.contextmanager
def started(nodes: int) -> Iterator[Cluster]:
    """A new cluster, with this thread on its network."""
    with tempfile.TemporaryDirectory() as parent, open("/proc/thread-self/ns/net") as outside:
        folder = Path(parent) / f"bench-{os.getpid()}"
        try:
            execute(ROOT / "scripts/cluster", "up", folder, "--nodes", nodes, "--owner", os.getpid())
            cluster = Cluster(folder)
            enter_network(f"/proc/{cluster.pid('sandbox')}/ns/net")
            yield cluster
        finally:
            enter_network(f"/proc/self/fd/{outside.fileno()}")
            execute(ROOT / "scripts/cluster", "down", folder)


def session(name: str, target: Json, **spec: object) -> Json:
    identity = {"apiVersion": "podprof.dev/v1alpha1", "kind": "ProfileSession", "metadata": {"name": name}}
    return {**identity, "spec": {"target": target, **spec}}


def populate(cluster: Cluster) -> None:
    """Nodes and running pods that exist only as objects. Each replica of an application is on another node."""
    nodes = [
        {
            "metadata": {"name": f"node-{n}", "labels": {f"first-{size}": "yes" for size in RUN_SIZES if n < size}},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        }
        for n in range(NODES)
    ]
    cluster.call_all(("POST", "/api/v1/nodes", node) for node in nodes)

    def pod(n: int) -> Json:
        app = f"application-{n // REPLICAS}"
        labels = {"app": app, "app.kubernetes.io/name": app, "pod-template-hash": "5d4f8c7b9", "tier": "backend"}
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{app}-5d4f8c7b9", "uid": app}
        container = {"name": "server", "image": f"registry.example/team/{app}:1.2.3"}
        return {
            "metadata": {"name": f"pod-{n}", "labels": labels, "ownerReferences": [{**owner, "controller": True}]},
            "spec": {"nodeName": f"node-{n % NODES}", "containers": [container]},
        }

    def running(n: int) -> Json:
        container = {"name": "server", "containerID": f"containerd://{n:064x}", "state": {"running": {}}}
        return {"status": {"phase": "Running", "containerStatuses": [container]}}

    pods = "/api/v1/namespaces/default/pods"
    cluster.call_all(("POST", pods, pod(n)) for n in range(PODS))
    cluster.call_all(("PATCH", f"{pods}/pod-{n}/status", running(n)) for n in range(PODS))


def simulated_report(capture: Json, phase: str) -> tuple[str, str, Json]:
    """What an agent says of one process, once it has stored as many windows as its status lists."""
    node, now = capture["spec"]["nodeName"], datetime.now(timezone.utc).isoformat()
    tally = {
        "quality": {"samples": 3000, "completeStacks": 3000, "frames": 90_000, "namedFrames": 90_000},
        "totalValue": 1000,
        "selfValues": {f"application::service::RequestHandler::step_{n}": 31 - n for n in range(30)},
        "processes": [{"namespace": "default", "pod": "pod", "node": node, "pid": 1, "name": "server", "samples": 9}],
        "artifactCount": 20,
        "artifacts": [
            {"name": f"podprof-{capture['metadata']['uid']}-{n * 60_013}-1", "node": node, "startTime": now}
            for n in range(20)
        ],
    }
    status = {"phase": phase, "startTime": now, "pods": 1} | ({"tally": tally} if phase == "Running" else {})
    return "PATCH", f"{CAPTURES}/{capture['metadata']['name']}/status", {"status": status}


class Operator:
    """The real program, outside a pod, with its own account's token."""

    def __init__(self, cluster: Cluster) -> None:
        config = cluster.call("GET", f"/api/v1/namespaces/{HOME}/configmaps/podprof-operator")["data"]["config.yaml"]
        (cluster.folder / "config.yaml").write_text(config)
        (cluster.folder / "token").write_text(cluster.run("kubectl", "-n", HOME, "create", "token", "podprof-operator"))
        environment = {
            "KUBERNETES_SERVICE_HOST": "10.77.0.1",
            "KUBERNETES_SERVICE_PORT": "6443",
            "PODPROF_SERVICE_ACCOUNT_DIR": str(cluster.folder),
            "MALLOC_ARENA_MAX": "2",  # as in the chart
        }
        flags = [f"--config={cluster.folder}/config.yaml", "--identity=bench", "--port=8080", "--log-level=warn"]
        self.process = subprocess.Popen([str(ROOT / "build/bin/podprof-operator"), *flags], env=environment)

    def metric(self, name: str) -> float:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", 8080)) as server:
            try:
                server.request("GET", "/metrics")
            except ConnectionRefusedError:
                return 0
            found = re.search(rf"^{re.escape(name)} (\S+)$", server.getresponse().read().decode(), re.MULTILINE)
        return float(found[1]) if found else 0

    def settled_writes(self) -> float:
        """The count of writes, once it has stood still for a while."""
        before, count = -1.0, self.metric("podprof_api_writes_total")
        while count != before:
            time.sleep(4)
            before, count = count, self.metric("podprof_api_writes_total")
        return count

    def peak_mebibytes(self) -> float:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def play(cluster: Cluster, operator: Operator, namespace: str, sessions: list[Json], captures: int) -> float:
    """Takes the sessions through their whole life, and returns the operator's writes."""
    succeeded = 'podprof_sessions{phase="Succeeded"}'
    writes, finished = operator.settled_writes(), operator.metric(succeeded)
    cluster.call_all(("POST", f"{OURS}/{namespace}/profilesessions", each) for each in sessions)
    start = time.monotonic()
    wait_until(lambda: cluster.count(CAPTURES) >= captures)
    print(f"  {captures} NodeCaptures after {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
    operator.settled_writes()
    work = cluster.items(CAPTURES)
    if len(work) != captures:
        raise RuntimeError(f"{len(work)} NodeCaptures where {captures} were due")
    for phase in ("Running", "Succeeded"):
        cluster.call_all(simulated_report(each, phase) for each in work)
        print(f"  {captures} agents said {phase}; {operator.peak_mebibytes():.0f} MiB", file=sys.stderr, flush=True)
    wait_until(lambda: operator.metric(succeeded) == finished + len(sessions))
    wait_until(lambda: cluster.count(CAPTURES) == 0)
    return operator.settled_writes() - writes


def scale() -> Iterator[Figure]:
    with started(nodes=0) as cluster:
        cluster.install(f"operator.replicas=0,agent.idleTimeout=1h,limits.maxConcurrentSessions={SESSIONS}")
        # The controllers would find that no kubelet answers for these nodes, and evict their pods.
        for part in ("controller-manager", "scheduler"):
            for child in execute("pgrep", "-P", cluster.pid(part)).split():
                os.kill(int(child), signal.SIGKILL)
        populate(cluster)
        operator = Operator(cluster)
        try:
            wait_until(lambda: operator.metric("podprof_operator_leader"))
            yield f"operator memory, {NODES} nodes and {PODS} pods", operator.peak_mebibytes(), "MiB", 256
            apps = [f"application-{n}" for n in range(SESSIONS)]
            patient = {"duration": "1h", "startDeadline": "1h"}
            sessions = [session(app, {"workload": {"kind": "Deployment", "name": app}}, **patient) for app in apps]
            api_server = int(execute("pgrep", "-P", cluster.pid("apiserver")))
            before = {"operator": cpu_so_far(operator.process.pid), "API server": cpu_so_far(api_server)}
            captures = SESSIONS * REPLICAS
            writes = play(cluster, operator, "default", sessions, captures)
            what = f"with {SESSIONS} sessions on {REPLICAS} nodes each (simulated agents)"
            yield what, operator.peak_mebibytes(), "MiB", 256
            yield "  operator writes", writes / captures, "a NodeCapture", None
            for part, pid in (("operator", operator.process.pid), ("API server", api_server)):
                yield f"  CPU time of the {part}", (cpu_so_far(pid) - before[part]) / captures * 1e3, "ms each", None
            for size in RUN_SIZES:
                target = {"wholeNode": True, "nodeSelector": {"matchLabels": {f"first-{size}": "yes"}}}
                cpu = cpu_so_far(operator.process.pid)
                writes = play(cluster, operator, HOME, [session(f"on-{size}", target, **patient)], size)
                yield f"operator writes for a run on {size} nodes (simulated agents)", writes / size, "a node", None
                used = cpu_so_far(operator.process.pid) - cpu
                yield "  CPU time of the operator", used / size * 1e3, "ms each", None
            yield "operator memory, after all that", operator.peak_mebibytes(), "MiB", 256
        finally:
            operator.process.terminate()
            operator.process.wait()


def time_a_session(cluster: Cluster, name: str) -> tuple[float, float]:
    """Seconds from the request to the start of sampling, and from its end to a client seeing Finished."""
    path, duration = f"{OURS}/default/profilesessions", 2
    applied = time.time()
    cluster.call("POST", path, session(name, {"pods": ["busy"]}, duration=f"{duration}s", frequency=997))
    wait_until(lambda: "completionTime" in cluster.call("GET", f"{path}/{name}")["status"], interval=0.05)
    finished = time.time()
    status = cluster.call("GET", f"{path}/{name}")["status"]
    if status["phase"] != "Succeeded" or not status["samples"]:
        raise RuntimeError(f"the session did not succeed: {status}")
    began = datetime.fromisoformat(status["startTime"]).timestamp()
    return began - applied, finished - began - duration


def latency() -> Iterator[Figure]:
    execute(ROOT / "scripts/image", "--no-build")
    execute(ROOT / "scripts/image", "--no-build", "workloads")
    with started(nodes=1) as cluster:
        execute(
            ROOT / "scripts/cluster", "load", cluster.folder, ROOT / "build/image.tar", ROOT / "build/workloads.tar"
        )
        cluster.run("kubectl", "run", "busy", "--image=localhost/podprof-workloads:dev", "--", "/workloads/split", 9999)
        cluster.run("kubectl", "wait", "pod/busy", "--for=condition=Ready", "--timeout=120s")
        agents = f"/api/v1/namespaces/{HOME}/pods?labelSelector=app.kubernetes.io/component=agent"
        for mode, target in (("onDemand", 5), ("daemonSet", 1)):
            cluster.install(f"agent.mode={mode},agent.idleTimeout=0s", "--wait")
            time_a_session(cluster, f"{mode.lower()}-warm-up")  # the new operator may not lead yet
            timings = []
            for n in range(5):
                wait_until(lambda: mode == "daemonSet" or not cluster.items(agents))
                timings.append(time_a_session(cluster, f"{mode.lower()}-{n}"))
            yield f"apply to sampling, {mode}, median of 5", statistics.median(t[0] for t in timings), "s", target
            yield f"end of capture to Finished, {mode}, median of 5", statistics.median(t[1] for t in timings), "s", 2


def run(parts: Iterable[Callable[[], Iterator[Figure]]] = (scale, latency)) -> None:
    for part in parts:
        for what, value, unit, most in part():
            print(f"{what}: {value:.2f} {unit}" + (f" (target: at most {most})" if most else ""), flush=True)


if __name__ == "__main__":
    run([{"scale": scale, "latency": latency}[name] for name in sys.argv[1:] or ["scale", "latency"]])
