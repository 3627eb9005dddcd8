"""Flight recorders, fired by planted causes, by hand, and by a real Prometheus and Alertmanager."""

import json
import re
import time

import pytest
from support.alerting import alerting
from support.cli import PODPROF
from support.cluster import Namespace, wait_until
from support.sessions import Session, busy_pod, labelled, run_pods

pytestmark = pytest.mark.long


def incident(name, cause, cpu="300m", app="shop"):
    pod = busy_pod(name, "node1", "/workloads/incident", cause, app=app, cpu=cpu, restartPolicy="Never",
                   volumes=[{"name": "tmp", "emptyDir": {}}])
    container = pod["spec"]["containers"][0]
    container["resources"]["limits"]["memory"] = "64Mi"
    container["volumeMounts"] = [{"name": "tmp", "mountPath": "/tmp"}]
    return pod


def begin(namespace, pod):
    uid = namespace.get(f"pod/{pod}")["metadata"]["uid"]
    namespace.cluster.on_node("node1", "touch", f"/var/lib/kubelet/pods/{uid}/volumes/kubernetes.io~empty-dir/tmp/go")


def recorder(namespace, name, app, *when, **trigger):
    return Session(namespace, name, labelled(app), duration="continuous",
                   trigger={"before": "5m", "after": "0s", "when": list(when)} | trigger)


def firings(session, count):
    return session.until(lambda status: status["firings"]["total"] >= count, f"{count} firings")["firings"]["recent"]


def cli(namespace, *words, **options):
    return namespace.cluster.run(PODPROF, *words, f"--namespace={namespace.name}", **options)


def functions(namespace, session, *flags):
    folded = cli(namespace, "export", f"session/{session.name}", "--format=folded", *flags, check=False).stdout
    return {name for line in folded.splitlines() for name in line.rpartition(" ")[0].split(";")}


def test_each_condition_fires_once_and_its_result_has_the_calm_and_the_cause(podprof, namespace):
    cases = {  # by pod: its cause, the condition and the reason
        "busy": ("spin", {"cpuAbove": "40%", "for": "2s"}, "CPUAbove"),
        "throttled": ("spin", {"throttledAbove": "25%"}, "ThrottledAbove"),
        "large": ("grow", {"memoryAbove": "70%"}, "MemoryAbove"),
        "killed": ("oom", {"oomKill": True}, "OOMKill"),
        "crashing": ("crash", {"crash": True}, "Crash"),
        "unready": ("stay", {"notReady": True}, "NotReady"),
    }
    pods = {name: incident(name, cause, "200m", app=name) for name, (cause, _, _) in cases.items()}
    pods["unready"]["spec"]["containers"][0]["readinessProbe"] = {
        "exec": {"command": ["sh", "-c", "! test -e /tmp/go"]}, "periodSeconds": 2, "timeoutSeconds": 60,
        "failureThreshold": 2}
    run_pods(namespace, *pods.values())
    sessions = {name: recorder(namespace, name, name, when, after="1s") for name, (_, when, _) in cases.items()}
    for session in sessions.values():
        session.capturing()
    time.sleep(3)
    for name in cases:
        begin(namespace, name)
    for name, session in sessions.items():
        [firing] = firings(session, 1)
        assert (firing["number"], firing["reason"], firing["pod"]) == (1, cases[name][2], name)
        wait_until(lambda: {"calm", "guilty"} <= functions(namespace, session, "--firing=last"), f"{name}'s result")
        assert cli(namespace, *firing["command"].split()[1:]).stdout
        wait_until(lambda: firing["command"] in session.describe(), "an Event")
    assert [session.status()["firings"]["total"] for session in sessions.values()] == [1] * len(cases)
    assert podprof.metrics(podprof.leader())['podprof_firings_total{reason="Crash"}'] >= 1
    assert "container main of pod crashing" in cli(namespace, "list").stdout
    assert "killed/main had an OOM kill" in cli(namespace, "threads", "session/killed").stderr
    assert "1 OOM kill" in sessions["killed"].status()["vitals"]["message"]
    changes = json.loads(cli(namespace, "diff", "session/busy", "--firing=1", "--output=json").stdout)
    assert "guilty" in json.dumps(changes)


def test_a_calm_recorder_writes_nothing_and_a_firing_outlives_restarts(podprof, namespace):
    run_pods(namespace, incident("web", "crash"))
    session = recorder(namespace, "web", "shop", {"crash": True}, {"cpuAbove": 2})
    session.edit(window="1s")
    session.capturing()

    def versions():
        return [each["metadata"]["resourceVersion"] for each in (session.get(), *podprof.leftovers(session))]

    time.sleep(2)
    before = versions()
    time.sleep(6)
    assert versions() == before and not session.config_maps()

    fired = cli(namespace, "fire", "session/web", "--note=<b>slow</b>").stdout
    assert f"podprof top session/web@1 -n {namespace.name} --firing 1" in fired
    wait_until(lambda: "calm" in functions(namespace, session, "--firing=1"), "the result")
    session.until(lambda status: "BeforeNotMet" in str(status.get("quality")), "word of the missing minutes")
    assert "not a target" in cli(namespace, "fire", "session/web", "--pod=db", check=False).stderr

    podprof.signal(podprof.agent_on("node1"), "KILL")
    podprof.kubectl("delete", "pod", podprof.leader()["metadata"]["name"], "--wait=false")
    begin(namespace, "web")
    assert [(each["reason"], each.get("value")) for each in firings(session, 2)] == [
        ("Manual", "<b>slow</b>"), ("Crash", "exit status 3")]
    session.edit(stop=True)
    status = session.until(lambda status: status["Finished"], "the end")
    # A slow restart is a large part of so short a firing, and then the status says so.
    assert (status["phase"], status["reason"]) in [("Succeeded", "Stopped"), ("PartiallySucceeded", "AgentRestarted")]
    assert status["firings"]["total"] == 2


def test_a_firing_is_stored_though_its_window_has_no_sample(podprof, namespace):
    run_pods(namespace, busy_pod("web", "node1", "sleep", "inf"))
    session = recorder(namespace, "web", "web")
    session.capturing()
    cli(namespace, "fire", "session/web")
    session.stop()
    assert [event for profile in session.profiles() for *_, events in profile.vitals for event in events] == [
        ("firing", "Manual")]
    assert cli(namespace, "top", "session/web", "--firing=1").returncode == 0


def test_a_trigger_that_cannot_work_says_why(podprof, namespace):
    pod = incident("web", "stay")
    del pod["spec"]["containers"][0]["resources"]
    run_pods(namespace, pod)
    session = recorder(namespace, "web", "shop", {"memoryAbove": "90%"})
    session.until(lambda status: "container main of pod web has no memory limit" in status["message"], "the reason")
    assert "nothing fired" in session.stop()["message"]


def test_throttling_is_told_with_its_share_of_runnable(podprof, namespace):
    # With a request, so low a limit is reached even while other tests take most of the machine.
    pod = busy_pod("web", "node1", cpu="40m")
    pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "40m"
    template = {"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]}
    namespace.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
                     "spec": labelled("web") | {"template": template}})
    namespace.kubectl("rollout", "status", "deployment/web", "--timeout=120s")
    run = cli(namespace, "run", "deployment/web", "--name=web", "--type=cpu,off-cpu", "--duration=6s")
    assert re.search(r"critical: web-\S+/main was throttled in", run.stderr) and "was the CPU limit" in run.stderr
    assert "by its CPU limit of 40m" in run.stderr and "raise the limit to" in run.stderr
    assert namespace.get("prof/web")["status"]["findings"][0]["id"] == "cpu-throttled"
    vitals = namespace.get("prof/web")["status"]["vitals"]
    assert vitals["throttledPeriods"] > vitals["periods"] / 2 and "was the CPU limit" in vitals["message"]


def test_an_alert_fires_once_and_only_where_its_sender_may(installation, namespace, tmp_path):
    installation.upgrade(alerts={"enabled": True})
    with Namespace.created(namespace.cluster, "other") as other:
        sessions = []
        for each in (namespace, other):
            run_pods(each, incident("web", "stay"))
            sessions.append(recorder(each, "web", "shop", cooldown="0s"))
            sessions[-1].capturing()
        namespace.kubectl("create", "rolebinding", "alerts", "--clusterrole=podprof-fire",
                          f"--serviceaccount={namespace.name}:default")
        token = namespace.kubectl("create", "token", "default", "--audience=podprof").stdout.strip()
        # Only the nodes reach a Service's own address.
        [behind] = installation.list("endpointslices", "--selector=kubernetes.io/service-name=podprof-alerts")
        leader = installation.leader()
        assert [leader["status"]["podIP"]] in [endpoint["addresses"] for endpoint in behind["endpoints"]]
        url = f"http://{leader['status']['podIP']}:{behind['ports'][0]['port']}/alerts"
        alerts = [{"namespace": each.name, "pod": "web"} for each in (namespace, other)]

        def answers(status):
            return installation.metrics(leader).get(f'podprof_alert_notifications_total{{status="{status}"}}', 0)

        with alerting(namespace.cluster, tmp_path, url, token, alerts):
            [firing] = firings(sessions[0], 1)
            wait_until(lambda: answers(200) >= 3 and answers(403), "the alert to be repeated")
        assert (firing["reason"], firing["pod"], firing["value"]) == ("Alert", "web", "Planted")
        assert [session.status()["firings"]["total"] for session in sessions] == [1, 0]
        wait_until(lambda: "calm" in functions(namespace, sessions[0], "--firing=1"), "the result")
        stranger = namespace.cluster.run("curl", "-s", "-w", "%{http_code}", "-d", '{"alerts": []}', url)
        assert stranger.stdout.endswith("401")
