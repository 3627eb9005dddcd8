"""What the chart does for the clusters that cannot be had for a test."""

import json

import pytest
import yaml

from support.chart import CHART
from support.cluster import run, tool


def objects(*settings, flags=()):
    command = [tool("helm"), "template", "podprof", CHART, "--set=crds.install=false", *flags]
    rendered = yaml.safe_load_all(run(*command, *(f"--set={each}" for each in settings)).stdout)
    return {(each["kind"], each["metadata"]["name"]): each for each in rendered if each}


def operator_config(*settings):
    return yaml.safe_load(objects(*settings)["ConfigMap", "podprof-operator"]["data"]["config.yaml"])


OWN_PROFILE = "agent.seccompProfile.type=Localhost"


@pytest.mark.parametrize(
    ("settings", "grantable"),
    [
        ([], {"SYS_ADMIN", "SYS_RESOURCE", "Unconfined"}),
        (["agent.sysAdmin=false,agent.sysResource=false,agent.seccompFallback=false"], set()),
        # As after --reuse-values from a chart that had no such choice.
        (["agent.sysAdmin=false,agent.sysResource=false,agent.seccompFallback=null"], set()),
        ([OWN_PROFILE], {"SYS_ADMIN", "SYS_RESOURCE"}),
        ([OWN_PROFILE, "agent.seccompFallback=true,agent.sysAdmin=false"], {"SYS_RESOURCE", "Unconfined"}),
    ],
)
def test_an_agent_starts_with_no_right_that_may_be_granted_later(settings, grantable):
    config = operator_config(*settings)
    assert set(config["grantableRights"]) == grantable
    security = json.loads(config["agentPod"])["spec"]["containers"][0]["securityContext"]
    assert not {"SYS_ADMIN", "SYS_RESOURCE"} & set(security["capabilities"]["add"])
    assert not security["allowPrivilegeEscalation"] and security["seccompProfile"]["type"] != "Unconfined"


@pytest.mark.parametrize(
    ("flags", "openshift"),
    [([], False), (["--api-versions=security.openshift.io/v1"], True), (["--set=openShift=true"], True)],
)
def test_openshift_chooses_the_user_and_admits_the_agent_alone(flags, openshift):
    rendered = objects("explorer.enabled=true,uninstallHook=true", flags=flags)
    pods = [each["spec"]["template"]["spec"] for (kind, _), each in rendered.items() if kind in ("Deployment", "Job")]
    assert len(pods) == 3 and all(each["securityContext"]["runAsNonRoot"] for each in pods)
    assert all(("runAsUser" in each["securityContext"]) != openshift for each in pods)
    admitted = [key for key, each in rendered.items() if "securitycontextconstraints" in str(each)]
    assert admitted == ([("Role", "podprof-agent")] if openshift else [])


def test_meshes_leave_the_agent_alone_unless_told_otherwise():
    metadata = json.loads(operator_config(r"agent.podAnnotations.linkerd\.io/inject=enabled")["agentPod"])["metadata"]
    assert metadata["labels"]["sidecar.istio.io/inject"] == "false"
    assert metadata["annotations"]["linkerd.io/inject"] == "enabled"


def test_the_aggregated_api_listens_where_it_is_told():
    rendered = objects("explorer.aggregatedAPI=true,explorer.aggregatedPort=10250")
    [container] = rendered["Deployment", "podprof-explorer"]["spec"]["template"]["spec"]["containers"]
    assert {"name": "aggregated", "containerPort": 10250} in container["ports"]
    assert json.loads(rendered["ConfigMap", "podprof-explorer"]["data"]["config.json"])["aggregatedPort"] == 10250


def test_rendered_manifests_hold_no_job_that_would_end_the_runs_when_applied():
    assert "Job" not in {kind for kind, _ in objects()}


def test_an_agent_keeps_no_node_from_an_autoscaler_and_stays_off_virtual_nodes():
    annotations = json.loads(operator_config()["agentPod"])["metadata"]["annotations"]
    assert annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "true"
    resident = objects("agent.mode=daemonSet")["DaemonSet", "podprof-agent"]["spec"]["template"]["spec"]
    [term] = resident["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    assert {(each["operator"], *each["values"]) for each in term["matchExpressions"]} == {
        ("NotIn", "fargate"), ("NotIn", "virtual-kubelet")}
