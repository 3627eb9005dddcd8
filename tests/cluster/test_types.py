"""Off-CPU and allocation profiles in a cluster, and several sessions on one pod."""

import itertools
import json

import pytest

from support.cli import PODPROF
from support.cluster import run, wait_until, workload_pod
from support.sessions import Session, busy_pod, labelled, labels_in, run_pods, total, windows


def results(session):
    session.finished(reason="Completed")
    return session.profiles()


def test_sessions_on_one_pod_keep_their_own_frequency_and_types(podprof, namespace):
    run_pods(namespace, busy_pod("web", "node1"), workload_pod("asleep", "sleep", "inf", nodeName="node2"))
    target = {"pods": ["web"]}
    slow = Session(namespace, "slow", target, duration="4s", frequency=199)
    fast = Session(namespace, "fast", target, duration="4s", frequency=997, types=["cpu", "off-cpu"])
    waits = Session(namespace, "waits", {"pods": ["asleep"]}, duration="3s", types=["off-cpu"])

    assert [1e9 / each.wire.period for each in results(slow) + results(fast)] == pytest.approx([199, 997], rel=0.02)
    assert [name for name, _ in slow.profiles()[0].sample_types] == ["samples", "cpu"]
    for profiles, node, kinds in [
        (fast.profiles(), "node1", ["cpu", "off_cpu"]),
        (results(waits), "node2", ["off_cpu"]),
    ]:
        [(start, end)] = windows(profiles, node)
        assert sum(total(profiles, kind) for kind in kinds) / 1e9 == pytest.approx(end - start, rel=0.05)
    assert labels_in(waits.profiles(), "thread.state") == {"sleeping"}
    assert waits.status()["topFunctions"][0]["name"] == waits.profiles()[0].samples[0].user_names[-1]


def test_alloc_finds_where_a_pod_allocates(podprof, namespace):
    script = "redis-server --save '' & until redis-cli ping; do sleep 0.1; done; redis-benchmark -l -q -t lpush,lpop"
    run_pods(namespace, busy_pod("redis", "node1", "sh", "-c", script))
    wait_until(lambda: "PONG" in namespace.kubectl("logs", "redis").stdout, "redis to answer")
    session = Session(
        namespace,
        "alloc",
        labelled("redis") | {"processes": {"names": ["redis-server", "redis-check-rdb"]}},
        duration="3s",
        types=["alloc"],
    )
    [profile] = results(session)
    assert profile.sample_types == [("alloc_objects", "count"), ("alloc_space", "bytes")]
    assert profile.share(lambda sample: "aeMain" in sample.names, "alloc_objects") > 0.9, profile.commonest(
        "alloc_objects"
    )
    assert session.status()["topFunctions"][0]["name"] not in {sample.names[-1] for sample in profile.samples}


def test_a_pods_leak_is_found_and_its_readings_do_not_add_up(podprof, namespace):
    run_pods(namespace, busy_pod("leaking", "node1", "/workloads/leak", "leak", "100000", cpu="500m"))
    session = Session(namespace, "leaks", {"pods": ["leaking"]}, duration="12s", window="2s", types=["heap", "growth"])
    profiles = sorted(results(session), key=lambda profile: profile.wire.time_nanos)
    command = namespace.cluster.command(PODPROF, "leaks", "session/leaks", "-n", namespace.name, "--output=json")
    found = json.loads(run(*command).stdout)
    assert found["total"] == profiles[-1].total("inuse_space") and found["readings"] >= 6
    assert [leak["name"] for leak in found["leaks"]] == ["leak"]
    assert session.status()["topFunctions"][0]["name"] == "leak"


def test_a_neighbour_shows_between_a_pods_samples_on_its_cpu(podprof, namespace):
    pinned = ("taskset", "-c", "0", "/workloads/split", "100000")
    run_pods(namespace, *(busy_pod(name, "node1", *pinned, cpu="900m") for name in ("victim", "neighbour")))
    whole_node = {"wholeNode": True, "nodeSelector": {"matchLabels": {"kubernetes.io/hostname": "node1"}}}
    with podprof.own_sessions():
        [profile] = results(Session(podprof, "neighbours", whole_node, duration="3s", frequency=499))
    pods = [event.sample.labels.get("k8s.pod.name") for event in profile.timeline if event.cpu == 0]
    turns = [pod for pod, _ in itertools.groupby(pod for pod in pods if pod in ("victim", "neighbour"))]
    assert len(turns) > 20, "the two take turns on CPU 0"
    elsewhere = {event.sample.labels.get("k8s.pod.name") for event in profile.timeline if event.cpu != 0}
    assert not elsewhere & {"victim", "neighbour"}


def test_a_child_that_is_no_target_does_not_keep_the_probes_of_heap(podprof, namespace):
    run_pods(namespace, busy_pod("master", "node1", "/workloads/prefork"))
    session = Session(namespace, "master", {"pods": ["master"], "processes": {"pids": [1]}}, types=["heap"],
                      duration="continuous")
    wait_until(lambda: "the child has no probe" in namespace.kubectl("logs", "master").stdout, "the probes to go")
    assert session.capturing()["phase"] == "Running"
