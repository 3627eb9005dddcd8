"""How Helm, Argo CD and a rollout's gate see sessions, and the chart's other mode."""

import json
import shutil

from support.chart import CHART
from support.cluster import ROOT, run, wait_until
from support.sessions import SPLIT, Session, busy_pod, labelled, manifest, run_pods

GITOPS = ROOT / "config/gitops"
WEB = labelled("web")


def as_lua(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{as_lua(key)}] = {as_lua(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(as_lua, value)) + "}"
    return json.dumps(value, ensure_ascii=False)


def argo_health(resource):
    """Runs the check as Argo CD does: in Lua 5.1, with `obj` and no libraries."""
    script = f"""
        local check = assert(loadfile({as_lua(str(GITOPS / "argocd/health.lua"))}))
        io.write(setfenv(check, {{obj = {as_lua(resource)}, ipairs = ipairs}})().status)"""
    return run("lua5.1", "-", stdin=script).stdout


def test_argo_cd_follows_a_session_through_its_life(podprof, namespace):
    unseen = namespace.kubectl(
        "create", "--dry-run=server", "-o=json", "-f", "-", stdin=json.dumps(manifest("new", WEB))
    )
    assert argo_health(json.loads(unseen.stdout)) == "Progressing"
    session = Session(namespace, "web", WEB, duration="1s")
    session.showing("NoMatchingPods")
    assert argo_health(session.get()) == "Progressing"
    session.edit(startDeadline="1s")
    session.finished("Failed")
    assert argo_health(session.get()) == "Degraded"

    run_pods(namespace, busy_pod("web", "node1"))
    session.edit(runKey="again", startDeadline="5m")
    session.finished()
    resource = session.get()
    assert argo_health(resource) == "Healthy"
    resource["metadata"]["generation"] += 1
    assert argo_health(resource) == "Progressing"


def test_helm_waits_for_a_session_and_fails_with_it(podprof, cluster, namespace, tmp_path):
    run_pods(namespace, busy_pod("web", "node1"))
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: app, version: 1.0.0}")

    def release(target, **spec):
        (tmp_path / "templates/session.yaml").write_text(
            json.dumps(manifest("web", target, duration="2s", **spec), indent=1)
        )
        return cluster.helm(
            "upgrade",
            "--install",
            "app",
            tmp_path,
            f"--namespace={namespace.name}",
            "--wait",
            "--timeout=2m",
            check=False,
        )

    assert release(WEB).returncode == 0 and namespace.get("prof/web")["status"]["phase"] == "Succeeded"
    failed = release(labelled("absent"), startDeadline="1s")
    assert failed.returncode != 0 and "Failed" in failed.stderr and "deadline exceeded" not in failed.stderr


def test_the_rollout_gate_stops_a_canary_that_burns_its_time_elsewhere(podprof, namespace, tmp_path):
    example = shutil.copytree(GITOPS / "rollout-gate", tmp_path / "example")

    def apply(step, *patches):
        overlay = {"resources": [f"example/{step}"], "namespace": namespace.name, "patches": list(patches)}
        (example.parent / "kustomization.yaml").write_text(json.dumps(overlay))
        namespace.kubectl("apply", "--kustomize", example.parent)

    def setting(name, path, value):
        return {"target": {"name": name}, "patch": json.dumps([{"op": "add", "path": path, "value": value}])}

    def running(track, *split):
        return setting(
            f"checkout-{track}", "/spec/template/spec", busy_pod("", "node1", *SPLIT, *split, cpu="300m")["spec"]
        )

    apply("app", running("stable"), running("canary", "20", "70", "10"))
    namespace.kubectl("wait", "deployments", "--all", "--for=condition=Available", "--timeout=120s")
    apply("profile", setting("checkout", "/spec/duration", "2s"), setting("checkout", "/spec/frequency", 997))
    namespace.wait("prof/checkout", "condition=Ready")
    apply("gate")
    namespace.wait("job/checkout-gate", "condition=Failed")
    [pod] = namespace.list("pods", "--selector=job-name=checkout-gate")
    report = namespace.kubectl("logs", "job/checkout-gate").stdout
    assert pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3 and "warm" in report, report


def test_resident_agents_work_and_an_uninstall_keeps_the_sessions(installation, cluster, namespace, tmp_path):
    run_pods(namespace, *(busy_pod(f"web-{n}", f"node{n}", app="web") for n in (1, 2)))
    installation.upgrade(agent={"mode": "daemonSet", "nodeSelector": {"kubernetes.io/hostname": "node1"}})

    def owners():
        return [pod["metadata"]["ownerReferences"][0]["kind"] for pod in installation.pods("agent")]

    wait_until(lambda: owners() == ["DaemonSet"], "the operator's agents to make way")
    session = Session(namespace, "web", WEB, duration="1s")
    assert "agent.nodeSelector" in session.finished("PartiallySucceeded", "AgentMissing")["message"]

    installation.values = None
    cluster.helm("uninstall", "podprof", f"--namespace={installation.name}")
    wait_until(lambda: not installation.list("pods"), "podprof's pods to go")
    assert session.profiles()

    older = shutil.copytree(CHART, tmp_path / "older")
    crd = older / "files/profilesessions.yaml"
    crd.write_text(crd.read_text().replace("  runKey:", "  olderName:"))
    cluster.helm("install", "podprof", older, f"--namespace={installation.name}", "--set=operator.replicas=0")
    assert "olderName" in cluster.kubectl("get", "crd/profilesessions.podprof.dev", "-o=yaml").stdout
    installation.upgrade()
    session.edit(runKey="after the upgrade")
    assert session.finished(reason="Completed")["run"] == 2
