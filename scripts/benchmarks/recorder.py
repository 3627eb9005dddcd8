"""On a real cluster: what a waiting flight recorder costs and writes, and how soon an OOM kill's result is stored."""

import os
import time
from pathlib import Path

from control_plane import CAPTURES, OURS, Cluster, execute, session, started, wait_until
from measure import ROOT, bpf_statistics, bpf_use

SESSIONS = f"{OURS}/default/profilesessions"
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
CONTINUOUS_SECONDS, CALM_SECONDS = 120, 300


def run_pod(cluster: Cluster, name: str, resources: dict[str, object], *command: str) -> None:
    container = {"name": "main", "image": "localhost/podprof-workloads:dev", "command": command, "resources": resources,
                 "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}]}
    spec = {"restartPolicy": "Never", "containers": [container], "volumes": [{"name": "tmp", "emptyDir": {}}]}
    cluster.call("POST", "/api/v1/namespaces/default/pods", {"metadata": {"name": name}, "spec": spec})
    cluster.run("kubectl", "wait", f"pod/{name}", "--for=condition=Ready", "--timeout=120s")


def process_named(cluster: Cluster, name: str) -> int:
    """In a pod of this cluster, whose UID is in the path of its cgroup."""
    uids = [pod["metadata"]["uid"] for pod in cluster.items("/api/v1/pods")]
    pids = execute("pgrep", "-x", name).split()
    return next(int(pid) for pid in pids if any(uid in Path(f"/proc/{pid}/cgroup").read_text() for uid in uids))


def begin(cluster: Cluster, name: str, pod: str, **spec: object) -> None:
    cluster.call("POST", SESSIONS, session(name, {"pods": [pod]}, duration="continuous", **spec))
    cluster.run("kubectl", "wait", f"profilesession/{name}", "--for=jsonpath={.status.phase}=Running", "--timeout=120s")
    time.sleep(5)


def cores_taken(agent: int, seconds: float) -> float:
    def used() -> float:
        threads = Path(f"/proc/{agent}/task").glob("*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in threads) / 1e9 + bpf_use(agent).seconds

    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds


def versions(cluster: Cluster) -> set[str]:
    paths = (SESSIONS, CAPTURES, CONFIG_MAPS, "/api/v1/namespaces/default/events")
    return {each["metadata"]["resourceVersion"] for path in paths for each in cluster.items(path)}


def waiting(cluster: Cluster) -> None:
    run_pod(cluster, "busy", {"limits": {"memory": "64Mi"}}, "/workloads/split", "9999")
    begin(cluster, "continuous", "busy")
    agent = process_named(cluster, "podprof-agent")
    continuous = cores_taken(agent, CONTINUOUS_SECONDS)
    cluster.run("kubectl", "delete", "profilesession/continuous")
    begin(cluster, "recorder", "busy", trigger={"when": [{"oomKill": True}, {"memoryAbove": "90%"}]})
    before = versions(cluster)
    recorder = cores_taken(agent, CALM_SECONDS)
    print(f"a waiting recorder: {recorder / continuous:.2f} of a continuous session's cost ({recorder:.3%} and"
          f" {continuous:.3%} of a core); target 1.25")
    print(f"objects written in {CALM_SECONDS} calm seconds: {len(versions(cluster) - before)}; target 0")
    cluster.run("kubectl", "delete", "profilesession/recorder", "pod/busy", "--now")


def after_a_kill(cluster: Cluster) -> None:
    run_pod(cluster, "killed", {"limits": {"memory": "64Mi"}}, "/workloads/incident", "oom")
    begin(cluster, "killed", "killed", trigger={"when": [{"oomKill": True}]})
    victim = process_named(cluster, "incident")
    Path(f"/proc/{victim}/root/tmp/go").touch()
    wait_until(lambda: not os.path.exists(f"/proc/{victim}"), interval=0.02)
    killed = time.monotonic()
    export = f"{ROOT}/build/bin/podprof export session/killed --firing=last --format=folded 2>&1 || true"
    wait_until(lambda: "guilty" in cluster.run("sh", "-c", export), interval=0.2)
    print(f"from an OOM kill to a result that names its last function: {time.monotonic() - killed:.1f} s; target 10")


def run() -> None:
    execute(ROOT / "scripts/image", "--no-build")
    execute(ROOT / "scripts/image", "--no-build", "workloads")
    with started(nodes=1) as cluster, bpf_statistics():
        execute(
            ROOT / "scripts/cluster", "load", cluster.folder, ROOT / "build/image.tar", ROOT / "build/workloads.tar"
        )
        cluster.install("agent.mode=daemonSet", "--wait")
        after_a_kill(cluster)
        cluster.run("kubectl", "delete", "profilesession/killed")
        waiting(cluster)


if __name__ == "__main__":
    run()
