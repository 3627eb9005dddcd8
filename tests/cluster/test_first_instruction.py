"""Jobs, init containers and crash loops, which are over before a pod's status shows them running."""

import pytest
from support.cluster import wait_until, workload_pod
from support.sessions import Session, labelled, labels_in

PHASES = ("/workloads/incident", "phases")


def assert_whole(profiles, **labels):
    wanted = {name.replace("__", "."): value for name, value in labels.items()}.items()
    for phase in ("phase_one", "phase_two", "phase_three"):
        seconds = sum(profile.total("cpu", lambda sample: phase in sample.names and wanted <= sample.labels.items())
                      for profile in profiles) / 1e9
        # A phase has 166 samples. Each time that it is preempted can add or lose one.
        assert seconds == pytest.approx(1 / 3, rel=0.2), phase


def held_back(pod):
    """It waits for a ConfigMap named `go`, as it might for its image."""
    pod["spec"] |= {"nodeName": "node1", "volumes": [{"name": "go", "configMap": {"name": "go"}}]}
    pod["spec"]["containers"][0]["volumeMounts"] = [{"name": "go", "mountPath": "/go"}]
    return pod


def release_once_followed(podprof, namespace, session):
    def is_followed():
        captures = podprof.list("nodecaptures", f"--selector=podprof.dev/session-uid={session.uid}")
        return [each.get("status", {}).get("phase") for each in captures] == ["Idle"]

    wait_until(is_followed, "the agent to follow the pod")
    assert session.status()["reason"] == "PodsNotRunning" and "startTime" not in session.status()
    namespace.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "go"}})


def test_a_job_of_one_second_is_whole(podprof, namespace):
    # A continuous session would cut its window as the minute turns.
    session = Session(namespace, "job", labelled("job"), duration="1h", window="1h", frequency=499)
    namespace.apply(held_back(workload_pod("job", *PHASES, restartPolicy="Never")))
    release_once_followed(podprof, namespace, session)
    status = session.stored()
    assert status["pods"] == 1 and not status["quality"].get("notices")
    assert_whole(session.profiles(), k8s__container__name="main")
    assert labels_in(session.profiles(), "k8s.pod.name") == {"job"}
    assert [events for profile in session.profiles() for _, _, events in profile.vitals] == [
        [("start", ""), ("exit", "exit status 0")]]


def test_an_init_container_is_whole(podprof, namespace):
    session = Session(namespace, "init", labelled("init"), duration="continuous", frequency=499)
    pod = held_back(workload_pod("init", "true", restartPolicy="Never"))
    pod["spec"]["initContainers"] = [pod["spec"]["containers"][0] | {"name": "setup", "command": list(PHASES)}]
    namespace.apply(pod)
    release_once_followed(podprof, namespace, session)
    wait_until(lambda: namespace.get("pod/init")["status"]["phase"] == "Succeeded", "the pod to end")
    assert session.stop()["types"] == "cpu"
    assert_whole(session.profiles(), k8s__container__name="setup")


def test_each_run_of_a_crash_loop_is_whole_and_other_containers_are_dropped(podprof, namespace):
    session = Session(namespace, "loop", labelled("loop") | {"containers": ["main"]}, duration="continuous",
                      frequency=499)
    pod = workload_pod("loop", *PHASES)
    [main] = pod["spec"]["containers"]
    pod["spec"]["initContainers"] = [main | {"name": "setup"}]
    main["env"] = [{"name": "FAIL", "value": "1"}]
    namespace.apply(held_back(pod))
    release_once_followed(podprof, namespace, session)

    def has_failed_twice():
        return any(each["restartCount"] > 1 or each["restartCount"] == 1 and "running" not in each["state"]
                   for each in namespace.get("pod/loop")["status"].get("containerStatuses", []))

    wait_until(has_failed_twice, "a second crash")
    session.stop()
    for count in "01":
        assert_whole(session.profiles(), k8s__container__restart_count=count)
    assert labels_in(session.profiles(), "k8s.container.name") == {"main"}
