"""What each way of choosing targets takes in and leaves out. The sessions run at once on the same pods."""

import time

import pytest

from support.cluster import Namespace, wait_until
from support.cpu_meter import CpuMeter
from support.sessions import SPLIT, Session, busy_pod, labelled, labels_in, pods_in, run_pods, total

ON_NODE2 = {"matchLabels": {"kubernetes.io/hostname": "node2"}}
OPT_OUT = {"podprof.dev/opt-out": "true"}
SMALL = {"cpu": "60m"}


@pytest.fixture(scope="module")
def shop(cluster):
    # In `pair`, the shell is pid 1 and the first program that it starts is pid 2 or later.
    pair = busy_pod(
        "pair", "node1", "sh", "-c", f"{' '.join(SPLIT)} & exec /workloads/many_stacks 100000", app="web", cpu="100m"
    )
    pair["spec"]["containers"].append(busy_pod("", "", **SMALL)["spec"]["containers"][0] | {"name": "sidecar"})
    shy = busy_pod("shy", "node2", app="web", **SMALL)
    shy["metadata"]["annotations"] = OPT_OUT
    shy["spec"]["containers"][0]["command"] = ["/workloads/many_stacks", "100000"]
    webs = [busy_pod(f"web-{n}", f"node{n}", app="web", **SMALL) for n in (1, 2)]
    snoop = busy_pod("snoop", "node2", hostPID=True, **SMALL)
    with Namespace.created(cluster, "shop") as namespace:
        run_pods(namespace, pair, shy, snoop, *webs)
        yield namespace


@pytest.fixture(scope="module")
def neighbour(cluster):
    with Namespace.created(cluster, "neighbour") as namespace:
        cluster.kubectl("label", "namespace", namespace.name, f"team={namespace.name}")
        run_pods(namespace, busy_pod("theirs", "node2", app="web", **SMALL))
        yield namespace


def host_pid(cluster, namespace, pod):
    """The id that a hostPID pod on node2 sees for the pod's process."""
    container = namespace.get(f"pod/{pod}")["status"]["containerStatuses"][0]["containerID"].split("://")[1]
    tasks = cluster.on_node("node2", "ctr", "-n", "k8s.io", "tasks", "list").stdout
    return int(next(line.split()[1] for line in tasks.splitlines() if line.startswith(container)))


@pytest.fixture(scope="module")
def sessions(cluster, installation, shop, neighbour):
    installation.upgrade()
    web = labelled("web")
    pids = [host_pid(cluster, shop, "snoop"), host_pid(cluster, neighbour, "theirs")]
    targets = {
        "selector": web,
        "expression": {"selector": {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}},
        "pods": {"pods": ["web-2", "absent"]},
        "containers": web | {"containers": ["sidecar"]},
        "names": {"pods": ["pair"], "processes": {"names": ["many_stacks"]}},
        "pids": {"pods": ["pair"], "containers": ["main"], "processes": {"pids": [1]}},
        "host-pids": {"pods": ["snoop"], "processes": {"pids": pids}},
        "nodes": web | {"nodeSelector": ON_NODE2},
        "two": web | {"maxPods": 2},
    }
    wide = {
        "whole": {"wholeNode": True, "nodeSelector": ON_NODE2},
        "team": web | {"namespaceSelector": {"matchLabels": {"team": neighbour.name}}},
        "everywhere": web | {"allNamespaces": True, "nodeSelector": ON_NODE2},
    }
    usual = {"duration": "4s"}
    with installation.own_sessions():
        started = {name: Session(shop, name, target, **usual) for name, target in targets.items()}
        started |= {name: Session(installation, name, target, **usual) for name, target in wide.items()}
        yield started


def results(session):
    session.finished(reason="Completed")
    return session.profiles()


@pytest.mark.parametrize(
    ("name", "pods"),
    [
        ("selector", {"pair", "web-1", "web-2"}),
        ("expression", {"snoop"}),
        ("pods", {"web-2"}),
        ("nodes", {"web-2"}),
        ("team", {"theirs"}),
        ("everywhere", {"theirs", "web-2"}),
    ],
)
def test_just_the_chosen_pods_are_profiled(sessions, name, pods):
    assert pods_in(results(sessions[name])) == pods


def test_a_pod_that_opts_out_is_reported(sessions):
    assert "OptedOut" in [each["reason"] for each in sessions["selector"].finished()["quality"]["notices"]]


def test_containers_narrows_a_pod(sessions):
    assert labels_in(results(sessions["containers"]), "k8s.container.name") == {"sidecar"}


@pytest.mark.parametrize("name", ["names", "pids"])
def test_processes_narrows_a_container(sessions, name):
    assert labels_in(results(sessions[name]), "process.executable.name") == {"many_stacks"}


def test_pids_under_host_pid_reach_no_other_container(sessions):
    session = sessions["host-pids"]
    own, _ = session.manifest["spec"]["target"]["processes"]["pids"]
    assert labels_in(results(session), "process.pid") == {str(own)}


def test_max_pods_spreads_over_nodes(sessions):
    profiles = results(sessions["two"])
    assert len(pods_in(profiles)) == 2 and labels_in(profiles, "k8s.node.name") == {"node1", "node2"}


def test_status_lists_the_processes_busiest_first(sessions):
    processes = sessions["selector"].finished()["processes"]
    assert sorted((each["pod"], each["container"], each["name"], each["runtime"]) for each in processes) == [
        ("pair", "main", "many_stacks", "native"),
        ("pair", "main", "split", "native"),
        ("pair", "sidecar", "split", "native"),
        ("web-1", "main", "split", "native"),
        ("web-2", "main", "split", "native"),
    ]
    counts = [each["samples"] for each in processes]
    assert counts == sorted(counts, reverse=True) and sum(counts) == total(sessions["selector"].profiles())


def test_a_whole_node_has_pods_and_daemons_but_no_other_node_and_nobody_who_opted_out(sessions):
    profiles = results(sessions["whole"])
    assert {"web-2", "theirs", "snoop", None} <= pods_in(profiles)
    assert labels_in(profiles, "k8s.node.name") == {"node2"}
    programs = labels_in(profiles, "process.executable.name")
    assert programs & {"kubelet", "containerd"}
    assert not programs & {"many_stacks", "kube-apiserver"}


def test_a_whole_node_shows_nothing_of_pods_that_start_while_the_operator_is_away(installation, sessions, shop):
    late = busy_pod("late", "node2", "/workloads/many_stacks", "100000", **SMALL)
    late["metadata"]["annotations"] = OPT_OUT
    session = Session(installation, "unattended", {"wholeNode": True, "nodeSelector": ON_NODE2}, duration="1h")
    session.capturing()
    operator = installation.leader()
    installation.signal(operator, "STOP")
    try:
        run_pods(shop, late)
        with CpuMeter(shop, "late") as meter:
            time.sleep(0.5)
            wait_until(lambda: meter.seconds_between(0, time.time()) > 0.1, "twenty samples' worth of its time")
    finally:
        installation.signal(operator, "CONT")
    session.stop()
    programs = labels_in(session.profiles(), "process.executable.name")
    assert "split" in programs and "many_stacks" not in programs


def test_each_kind_of_workload_finds_its_own_pods(podprof, namespace):
    def template(app, **spec):
        return {"metadata": {"labels": {"app": app}}, "spec": busy_pod("", "node1", **SMALL, **spec)["spec"]}

    def job(app):
        return {"template": template(app, restartPolicy="Never")}

    # They share a name, so only the kind tells them apart.
    specs = {
        "StatefulSet": ("apps/v1", labelled("set") | {"template": template("set")}),
        "Job": ("batch/v1", job("job")),
        "CronJob": ("batch/v1", {"schedule": "@yearly", "suspend": True, "jobTemplate": {"spec": job("cron")}}),
    }
    for kind, (version, spec) in specs.items():
        namespace.apply({"apiVersion": version, "kind": kind, "metadata": {"name": "work"}, "spec": spec})
    namespace.kubectl("create", "job", "fired", "--from=cronjob/work")
    targets = {kind.lower(): {"workload": {"kind": kind, "name": "work"}} for kind in specs}
    started = [Session(namespace, name, target, duration="2s") for name, target in targets.items()]
    for session, app in zip(started, ("set", "job", "cron")):
        [pod] = wait_until(lambda app=app: namespace.list("pods", f"--selector=app={app}"), "its pod")
        profiles = results(session)
        assert pods_in(profiles) == {pod["metadata"]["name"]}
        assert labels_in(profiles, f"k8s.{session.name}.name") == {"work"}
