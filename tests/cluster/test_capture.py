"""From `kubectl apply` to a true profile."""

import json
import time

import pytest

from support.cluster import WORKLOADS_IMAGE, wait_until, workload_pod
from support.cpu_meter import CpuMeter
from support.pprof import SPLIT_CHAIN
from support.sessions import Session, busy_pod, holes, labelled, labels_in, pods_in, run_pods, total, windows


@pytest.fixture
def full_tainted_node(cluster, namespace):
    """node2, with taints of both kinds and all of its CPU requested."""
    filler = workload_pod("filler", "sleep", "inf", nodeName="node2", tolerations=[{"operator": "Exists"}])
    allocatable = namespace.get("node/node2")["status"]["allocatable"]["cpu"]
    filler["spec"]["containers"][0]["resources"] = {"requests": {"cpu": allocatable}}
    run_pods(namespace, filler)
    cluster.kubectl("taint", "node", "node2", "trouble:NoSchedule", "trouble:NoExecute")
    yield "node2"
    cluster.kubectl("taint", "node", "node2", "trouble-")


def test_profiles_are_true_on_two_nodes_of_which_one_is_full_and_tainted(installation, namespace, request):
    installation.upgrade(operator={"nodeSelector": {"kubernetes.io/hostname": "node1"}}, agent={"idleTimeout": "1s"})
    wait_until(lambda: not installation.pods("agent"), "idle agents to go")
    wait_until(lambda: not installation.pods("operator", "--field-selector=spec.nodeName=node2"), "node2 to be free")
    node = request.getfixturevalue("full_tainted_node")
    tolerant = {"tolerations": [{"operator": "Exists"}]}
    redis = busy_pod(
        "redis", node, "redis-server", "--protected-mode", "no", "--save", "", app="shop", cpu="400m", **tolerant
    )
    run_pods(namespace, redis, busy_pod("split", "node1", app="shop", cpu="300m"), busy_pod("other", node, **tolerant))
    address = namespace.get("pod/redis")["status"]["podIP"]
    load = ["redis-benchmark", "-h", address, "-l", "-q", "-P", "64", "-t", "set,get,lpush,lpop"]
    run_pods(namespace, busy_pod("load", "node1", *load, cpu="400m"))

    with CpuMeter(namespace, "redis") as redis_meter, CpuMeter(namespace, "split") as split_meter:
        session = Session(namespace, "shop", labelled("shop"), duration="6s", window="2s", frequency=997)
        status = session.finished(reason="Completed")
    profiles = session.profiles()

    assert pods_in(profiles) == {"redis", "split"}
    for pod, pod_node, meter in [("redis", node, redis_meter), ("split", "node1", split_meter)]:
        spans = windows(profiles, pod_node)
        assert not holes(spans) and len(spans) > 1
        assert spans[-1][1] - spans[0][0] >= 6
        used = meter.seconds_between(spans[0][0], spans[-1][1])
        measured = total(profiles, "cpu", k8s_pod_name=pod) / 1e9
        print(f"{pod}: {measured:.3f} s in the profile, {used:.3f} s in the cgroup")
        assert measured == pytest.approx(used, rel=0.1)
    of_redis = [sample for each in profiles for sample in each.samples if sample.labels["k8s.pod.name"] == "redis"]
    whole = sum(sample.values["samples"] for sample in of_redis if sample.whole) / total(profiles, k8s_pod_name="redis")
    print(f"redis: {whole:.1%} of stacks are whole")
    assert whole >= 0.95
    assert any("aeMain" in sample.names for sample in of_redis)
    assert any(each.under(*SPLIT_CHAIN, "hot") for each in profiles)

    assert (status["pods"], status["samples"], status["Ready"]) == (2, total(profiles), True)
    assert status["nodes"]["succeeded"] == 2 and status["quality"]["completeStacks"] >= 0.95
    assert status["topFunctions"][0]["name"] == "hot"
    hot = sum(each.total("cpu", lambda sample: sample.names[-1] == "hot") for each in profiles)
    assert status["topFunctions"][0]["share"] == pytest.approx(hot / total(profiles, "cpu"), abs=1e-3)
    assert {each["name"] for each in status["artifacts"]["items"]} == {
        each["metadata"]["name"] for each in session.config_maps()
    }
    row = namespace.kubectl("get", "prof/shop", "--no-headers").stdout.split()
    assert row[:6] == ["shop", "Succeeded", "cpu", "2", str(status["samples"]), "hot"]
    assert "Normal Completed" in session.describe()
    wait_until(lambda: not installation.pods("agent") and not installation.list("nodecaptures"), "the agents to go")


def test_a_result_over_a_mebibyte_arrives_whole_and_goes_with_its_session(podprof, namespace):
    # With a whole CPU, an agent under TSan falls behind and weights its samples, so they no longer count as one each.
    run_pods(namespace, busy_pod("wide", "node1", "/workloads/many_stacks", "100000", cpu="250m"))
    with CpuMeter(namespace, "wide") as meter:
        session = Session(namespace, "wide", labelled("wide"), duration="10m", window="10m", frequency=1000)
        session.capturing()
        began = time.time()
        wait_until(lambda: meter.seconds_between(began, time.time()) > 2.5, "enough samples")
        status = session.stop()

    config_maps, profiles = session.config_maps(), session.profiles()
    assert status["reason"] == "Stopped" and status["artifacts"]["bytes"] > 2**20
    parts = sorted((each.wire.podprof.origin.part, each.wire.podprof.origin.parts) for each in profiles)
    assert len(parts) > 1 and parts == [(n + 1, len(parts)) for n in range(len(parts))]
    assert {(each.wire.podprof.origin.session_uid, each.wire.podprof.origin.run) for each in profiles} == {
        (session.uid, 1)
    }
    assert total(profiles) == status["samples"] == sum(each.quality.samples for each in profiles)
    for each in config_maps:
        assert each["immutable"] and each["metadata"]["ownerReferences"][0]["uid"] == session.uid

    session.delete()
    wait_until(lambda: not session.config_maps() and not podprof.leftovers(session), "the results to go")


def test_a_container_that_starts_restarts_and_ends_is_followed(podprof, namespace):
    run_pods(namespace, busy_pod("steady", "node1", app="shop", cpu="100m"))
    session = Session(namespace, "follow", labelled("shop"), duration="10m", window="1s")
    session.capturing()

    # Each life of the container runs a program of another name.
    script = "[ -e /state/first ] && n=second || n=first; cp /workloads/split /state/$n; exec /state/$n 100000"
    pod = busy_pod("fickle", "node1", "sh", "-c", script, app="shop", volumes=[{"name": "state", "emptyDir": {}}])
    pod["spec"]["containers"][0]["volumeMounts"] = [{"name": "state", "mountPath": "/state"}]
    run_pods(namespace, pod)

    def seen(name):
        return session.until(lambda status: name in [each["name"] for each in status.get("processes", [])], name)

    seen("first")
    podprof.signal(namespace.get("pod/fickle"), "KILL")
    seen("second")
    namespace.kubectl("delete", "pod/fickle")
    session.stored()
    status = session.stop()

    profiles = session.profiles()
    assert status["pods"] == 2 and not holes(windows(profiles, "node1"))
    for life in ("first", "second"):
        named = [sample for each in profiles for sample in each.under(*SPLIT_CHAIN, "hot")]
        assert any(sample.labels["process.executable.name"] == life for sample in named)


def test_a_deployment_is_followed_through_a_rollout_to_another_node(podprof, namespace):
    pod = busy_pod("web", "node1")
    pod["metadata"] = {
        "labels": {"app": "web", "app.kubernetes.io/name": "storefront", "app.kubernetes.io/version": "1.0"},
        "annotations": {"resource.opentelemetry.io/deployment.environment.name": "staging"},
    }
    template = {"metadata": pod["metadata"], "spec": pod["spec"]}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
    session = Session(
        namespace, "web", {"workload": {"kind": "Deployment", "name": "web"}}, duration="continuous", window="1s"
    )
    assert not session.showing("NoMatchingPods")["Ready"]

    namespace.apply(deployment, busy_pod("lookalike", "node1", app="web", cpu="100m"))
    assert session.stored(2)["Ready"]
    template["metadata"]["labels"]["app.kubernetes.io/version"] = "2.0"
    template["spec"]["nodeName"] = "node2"
    namespace.apply(deployment)

    def moved(status):
        nodes = {each["name"]: each for each in status["nodes"]["items"]}
        return nodes["node1"]["phase"] == "Idle" and nodes.get("node2", {}).get("samples")

    session.until(moved, "the new pod alone")
    assert session.stop()["pods"] == 2

    profiles = session.profiles()
    assert labels_in(profiles, "service.version") == {"1.0", "2.0"} and "lookalike" not in pods_in(profiles)
    labels = next(each.samples[0].labels for each in profiles if each.samples[0].labels["service.version"] == "2.0")
    new = namespace.get(f"pod/{labels['k8s.pod.name']}")
    expected = {
        "k8s.namespace.name": namespace.name,
        "k8s.pod.uid": new["metadata"]["uid"],
        "k8s.container.name": "main",
        "k8s.deployment.name": "web",
        "k8s.replicaset.name": new["metadata"]["ownerReferences"][0]["name"],
        "k8s.node.name": "node2",
        "host.name": "node2",
        "host.ip": new["status"]["hostIP"],
        "container.image.name": WORKLOADS_IMAGE.split(":")[0],
        "service.name": "storefront",
        "service.instance.id": f"{namespace.name}.{new['metadata']['name']}.main",
        "deployment.environment.name": "staging",
        "process.pid": "1",
    }
    assert {name: labels.get(name) for name in expected} == expected


def test_logs_are_json_and_metrics_count_the_work(podprof, namespace):
    run_pods(namespace, busy_pod("web", "node1"))
    status = Session(namespace, "web", labelled("web"), duration="1s").finished()
    operator, agent = podprof.leader(), podprof.agent_on("node1")
    assert podprof.metrics(operator)['podprof_runs_finished_total{phase="Succeeded",reason="Completed"}'] >= 1
    assert podprof.metrics(agent)['podprof_agent_stored_bytes_total{store="configmap"}'] >= status["artifacts"]["bytes"]
    for pod in (operator, agent):
        lines = podprof.kubectl("logs", pod["metadata"]["name"]).stdout.splitlines()
        assert lines and all(json.loads(line).keys() == {"time", "level", "message"} for line in lines)
