"""Loads that are too heavy for scripts/test. Run by scripts/soak stress."""

import json
import os
import subprocess
import time
from types import SimpleNamespace

import pytest

from support import java
from support.agent import WORKLOADS, record, recording
from support.cgroup import cpu_limited, memory_limited
from support.cluster import Namespace, wait_until, workload_pod
from support.cpu_meter import CpuMeter
from support.crowds import assert_each_waits_throughout, crowd
from support.native import SOURCES
from support.one_node import installed
from support.pprof import Profile, assert_split
from support.runtimes import tool, warm
from support.sessions import Session, busy_pod, holes, labelled, manifest, run_pods, seconds, total, windows

ALL_TYPES = ["cpu", "off-cpu", "alloc"]
TO_MINIO = {"duration": "continuous", "output": {"store": "minio"}}


def show(profile):
    quality = profile.quality
    print(f"\n{quality.complete_stacks} of {quality.samples} stacks whole, {quality.agent_cpu_nanos / 1e9:.1f} s of the"
          f" agent's CPU in {profile.wire.duration_nanos / 1e9:.0f} s; lost {profile.lost}; {sorted(profile.notices)}")


def test_5000_threads_that_wake_every_second():
    with warm(WORKLOADS / "waits", "nappers", 5000, stdin=subprocess.PIPE) as target:
        profile = record("--duration", "15s", "--pid", target.pid, frequency=50, types=",".join(ALL_TYPES))
    show(profile)
    assert_each_waits_throughout(profile, "nap_a_second", "thread.id", 5000, seconds=15)


@pytest.mark.parametrize("types", ["cpu", ",".join(ALL_TYPES), "cpu,heap"])
def test_1000_processes_that_start_at_once(tmp_path, types):
    with crowd(1000, "sh", "-c", 'echo $$; read go; exec "$0" 0.01', WORKLOADS / "split") as target:
        pids = [target.stdout.readline() for _ in range(1000)]
        flags = ["--type", types, "--frequency", 499, "--pid", target.pid]
        # In a cgroup of their own, as a pod's are.
        with cpu_limited(target.pid, 0.5) as cgroup, recording(tmp_path / "p", *flags) as agent:
            for pid in pids:
                (cgroup / "cgroup.procs").write_text(pid)
            before = sum(os.times()[2:4])
            target.communicate(timeout=600)
            used = sum(os.times()[2:4]) - before
            assert agent.wait(timeout=600) == 0
    profile = Profile.read(tmp_path / "p")
    show(profile)
    working = [sample for sample in profile.samples if sample.labels["thread.name"] == "split"]
    assert ("TooManyProbedProcesses" in profile.notices) == ("alloc" in types)
    assert "ProcessEventsLost" not in profile.notices
    assert profile.total("cpu") / 1e9 == pytest.approx(used, rel=0.15) and not profile.lost
    assert len({sample.labels["process.pid"] for sample in working}) >= 950
    assert profile.quality.complete_stacks >= 0.95 * profile.quality.samples
    assert_split(profile, at_least=1000)


@pytest.mark.parametrize("language", ["java", "python", "javascript"])
def test_a_runtime_is_still_read_after_its_caches_were_dropped(tmp_path, language):
    if language == "java":
        java.compile_scenes(tmp_path)
    program = {
        "java": lambda: [tool("java", "openjdk=25"), "-cp", tmp_path, "Scenes", "split"],
        "python": lambda: [tool("python3", "python=3.14"), SOURCES / "python/shapes.py", "split"],
        "javascript": lambda: [tool("node", "nodejs=26"), SOURCES / "node/split.js"],
    }[language]()
    script = f'exec 3<&0; {WORKLOADS}/many_stacks 60 & "$@" <&3'
    with crowd(1, "sh", "-c", script, "-", *program) as target, memory_limited(48) as under:
        target.stdout.readline()
        profile = record("--duration", "15s", "--pid", target.pid, frequency=999, under=under)
    show(profile)
    assert "AgentMemoryShort" in profile.notices and profile.timeline[-1].time < profile.wire.time_nanos + 14e9

    def is_hot(sample):
        return any(frame.type == language and frame.name.endswith("hot") for frame in sample.frames)

    # The timeline ends when the caches are dropped, so what is not on it came later.
    assert profile.total("samples", is_hot) > 100 + sum(is_hot(event.sample) for event in profile.timeline)


@pytest.fixture(scope="module")
def testbed():
    with installed() as both:
        yield both


@pytest.fixture
def namespace(testbed):
    with Namespace.created(testbed[0].cluster, "stress") as namespace:
        yield namespace
        namespace.kubectl("delete", "prof", "--all", "--wait=false")


def upgrade_agent(podprof, **agent):
    podprof.upgrade(agent=agent)
    podprof.kubectl("delete", "pods", "--selector=app.kubernetes.io/component=agent")


def assert_agent_lived(podprof):
    [container] = podprof.agent_on("node1")["status"]["containerStatuses"]
    assert container["restartCount"] == 0, container
    script = "cd /proc/$(pidof -s podprof-agent)/root/sys/fs/cgroup; cat memory.peak || cat */memory.max_usage_in_bytes"
    peak = int(podprof.cluster.on_node("node1", "sh", "-c", script).stdout)
    print(f"\nthe agent's cgroup peaked at {peak >> 20} MiB")


def statuses(namespace):
    return {each["metadata"]["name"]: each["status"] for each in namespace.list("prof")}


def reason_of(status):
    return next((each["reason"] for each in status.get("conditions", []) if each["type"] == "Finished"), None)


def until_all(namespace, condition, what):
    def look():
        time.sleep(2)
        found = statuses(namespace)
        assert "SystemError" not in map(reason_of, found.values()), found
        return all(map(condition, found.values())) and found

    return wait_until(look, what, timeout=300)


@pytest.mark.parametrize("types, memory", [(ALL_TYPES, "2Gi"), (["cpu"], "1Gi")], ids=["all", "cpu"])
def test_50_sessions_on_one_node(testbed, namespace, types, memory):
    podprof, minio = testbed
    upgrade_agent(podprof, resources={"limits": {"memory": memory}})
    sleepers = workload_pod("sleepers", "/workloads/waits", "sleepers", "10", labels={"app": "web"})
    sleepers["spec"]["containers"][0]["stdin"] = True
    run_pods(namespace, busy_pod("web", "node1"), sleepers)
    spec = TO_MINIO | {"types": types, "window": "5s"}
    start = time.monotonic()
    with CpuMeter(namespace, "web") as meter:
        namespace.apply(*(manifest(f"s{n}", labelled("web"), **spec) for n in range(50)))
        until_all(namespace, lambda status: reason_of(status) == "Capturing", "all to capture")
        print(f"\nall capture after {time.monotonic() - start:.0f} s")
        until_all(namespace, lambda status: status["artifacts"]["total"] >= 4, "four windows of each")
        namespace.apply(*(manifest(f"s{n}", labelled("web"), stop=True, **spec) for n in range(50)))
        ended = until_all(namespace, lambda status: "completionTime" in status, "all to end")
    assert_agent_lived(podprof)

    cpu = used = 0
    for each in namespace.list("prof"):
        status = each["status"]
        # The agent knows a pod's sandbox as /pause, and on a test node it is a static busybox.
        notices = [one for one in status["quality"].get("notices", []) if "/bin/busybox " not in one["message"]]
        assert status["phase"] == "Succeeded" and not notices, status
        profiles = minio.profiles(SimpleNamespace(uid=each["metadata"]["uid"]))
        spans = windows(profiles, "node1")
        assert not holes(spans) and sum(profile.quality.samples for profile in profiles) == status["samples"]
        covered = spans[-1][1] - spans[0][0]
        if "off-cpu" in types:
            assert total(profiles, "off_cpu", thread_name="sleeper") / 1e9 == pytest.approx(10 * covered, rel=0.02)
        cpu += total(profiles, "cpu", k8s_pod_name="web") / 1e9
        used += meter.seconds_between(spans[0][0], spans[-1][1])
    print(f"{cpu:.1f} s in the profiles, {used:.1f} s in the cgroup; {json.dumps(ended['s0']['quality'])}")
    assert cpu == pytest.approx(used, rel=0.1)


def test_an_agent_with_little_memory_refuses_sessions_and_is_not_killed(testbed, namespace):
    podprof, minio = testbed
    upgrade_agent(podprof, resources={"limits": {"memory": "96Mi"}})
    run_pods(namespace, busy_pod("wide", "node1", "/workloads/many_stacks", "100000", cpu="300m"))
    spec = TO_MINIO | {"frequency": 997, "window": "10s"}
    namespace.apply(*(manifest(f"s{n}", labelled("wide"), **spec) for n in range(12)))
    found = until_all(namespace, lambda status: status.get("artifacts", {}).get("total", 0) >= 3
                      or reason_of(status) == "AgentMemoryFull", "three windows or a refusal")
    running = [name for name, status in found.items() if reason_of(status) == "Capturing"]
    print(f"\n{len(running)} of 12 run: {found[running[0]]['quality']}")
    assert 2 <= len(running) < 12
    assert "AgentMemoryShort" in [each["reason"] for each in found[running[0]]["quality"]["notices"]]
    timed = Session(namespace, "timed", labelled("wide"), duration="5s", types=ALL_TYPES, startDeadline="15s")
    assert "agent.resources.limits.memory" in timed.finished("Failed", "AgentMemoryFull")["message"]

    namespace.kubectl("delete", "prof", *running)
    wait_until(lambda: "Capturing" in map(reason_of, statuses(namespace).values()), "a refused session to begin")
    assert_agent_lived(podprof)


def test_a_full_spool_drops_windows_and_states_the_gap(testbed, namespace):
    podprof, minio = testbed
    upgrade_agent(podprof, spoolSize="512Ki")
    run_pods(namespace, busy_pod("wide", "node1", "/workloads/many_stacks", "100000"))
    session = Session(namespace, "wide", labelled("wide"), frequency=997, window="1s", **TO_MINIO)
    session.stored()
    agent = podprof.agent_on("node1")
    on_disk = "find /var/lib/podprof -name '*.window' -exec cat {} + | wc -c"

    def has_dropped_ten():
        size = int(podprof.cluster.on_node("node1", "sh", "-c", on_disk).stdout)
        assert size <= 512 << 10
        return size > 0 and podprof.metrics(agent).get("podprof_agent_windows_dropped_total", 0) >= 10

    minio.stop()
    try:
        wait_until(has_dropped_ten, "the spool to overflow")
    finally:
        minio.start()
    session.showing("Capturing"), session.stored(3)
    session.edit(stop=True)
    status = session.until(lambda status: status["Finished"], "the end")
    print(f"\n{status['phase']}: {status['message']}; {status['quality']}")
    profiles = minio.profiles(session)
    gaps = status["quality"]["gaps"]
    assert {gap["reason"] for gap in gaps} == {"SpoolFull"}
    assert [seconds(gap[edge]) for gap in gaps for edge in ("startTime", "endTime")] == pytest.approx(
        [edge for hole in holes(windows(profiles, "node1")) for edge in hole], abs=1)
    assert total(profiles) >= sum(profile.quality.samples for profile in profiles) == status["samples"]
    assert_agent_lived(podprof)


def test_a_window_that_fills_is_cut_early_with_no_stack_cut(testbed, namespace):
    upgrade_agent(testbed[0])
    run_pods(namespace, busy_pod("web", "node1", "/workloads/many_stacks", "600", cpu="1"))
    session = Session(namespace, "full", labelled("web"), window="10m", frequency=1000, **TO_MINIO)
    session.stored(2)
    status = session.stop()
    profiles = testbed[1].profiles(session)
    assert len(profiles) >= 2 and not holes(windows(profiles, "node1"))
    assert status["quality"]["completeStacks"] > 0.99 and not status["quality"].get("notices"), status["quality"]
