"""What a namespace's user, an agent and the operator may not do."""

import contextlib
import json
import ssl
from http.client import HTTPSConnection

import pytest

from support.cluster import HOST_ADDRESS, Namespace, wait_until
from support.sessions import Session, busy_pod, labelled, manifest, run_pods

WEB = labelled("web")


@pytest.fixture(scope="module")
def victim(cluster, installation):
    """A namespace with a running session, results and a Secret."""
    installation.upgrade()
    with Namespace.created(cluster, "victim") as namespace:
        run_pods(namespace, *(busy_pod(f"web-{n}", f"node{n}", app="web", cpu="50m") for n in (1, 2)))
        namespace.kubectl("create", "secret", "generic", "private", "--from-literal=a=b")
        namespace.session = Session(namespace, "theirs", WEB, duration="1h", window="1s")
        namespace.session.capturing(nodes=2)
        namespace.session.stored()
        yield namespace


def assert_forbidden(result, why="forbidden"):
    assert result.returncode != 0 and why in result.stderr, result.stdout + result.stderr


def test_a_user_reaches_only_their_own_namespace(installation, namespace, victim):
    for user, role in [("alice", "admin"), ("bob", "view")]:
        namespace.kubectl("create", "rolebinding", user, f"--clusterrole={role}", f"--user={user}")

    def create(place, user, target):
        session = json.dumps(manifest("mine", target, startDeadline="1s"))
        return place.kubectl(f"--as={user}", "create", "-f", "-", stdin=session, check=False)

    assert_forbidden(create(namespace, "bob", WEB))
    assert_forbidden(create(victim, "alice", WEB))
    assert_forbidden(create(installation, "alice", WEB | {"allNamespaces": True}))
    assert_forbidden(create(namespace, "alice", WEB | {"allNamespaces": True}), "only in the podprof-system namespace")
    assert create(namespace, "alice", WEB).returncode == 0
    namespace.wait("prof/mine", "jsonpath={.status.conditions[0].reason}=NoMatchingPods")
    assert "mine" in namespace.kubectl("--as=bob", "get", "prof").stdout

    widen = ["patch", "prof/mine", "--type=merge", '--patch={"spec": {"target": {"allNamespaces": true}}}']
    assert_forbidden(namespace.kubectl("--as=alice", *widen, check=False), "only in the podprof-system namespace")
    forge = ["patch", "prof/mine", "--subresource=status", "--type=merge", '--patch={"status": {"run": 7}}']
    assert_forbidden(namespace.kubectl("--as=alice", *forge, check=False))
    for place, kind in [
        (victim, "prof"),
        (victim, "configmaps"),
        (installation, "nodecaptures"),
        (installation, "runrecords"),
    ]:
        assert_forbidden(place.kubectl("--as=alice", "get", kind, check=False))


def test_the_operator_refuses_a_wide_session_that_got_past_admission(cluster, podprof, namespace, victim):
    retarget = [
        "patch",
        "validatingadmissionpolicybinding/podprof-tenancy",
        "--type=merge",
        "--field-manager=helm",
        "--patch",
    ]
    cluster.kubectl(
        *retarget, json.dumps({"spec": {"matchResources": {"objectSelector": {"matchLabels": {"no": "one"}}}}})
    )
    wide = WEB | {"allNamespaces": True}
    try:
        wait_until(lambda: namespace.apply(manifest("wide", wide), check=False).returncode == 0, "the policy to lapse")
        session = Session(namespace, "wide", wide)
    finally:
        cluster.kubectl(*retarget, json.dumps({"spec": {"matchResources": None}}))
    session.finished("Failed", "NotAllowed")
    assert not podprof.leftovers(session)


def as_pod(installation, pod, tmp_path):
    """kubectl with nothing but a token like the one that the kubelet gives this pod."""
    account, name = pod["spec"]["serviceAccountName"], pod["metadata"]["name"]
    token = installation.kubectl("create", "token", account, "--bound-object-kind=Pod", f"--bound-object-name={name}")
    config = json.loads(installation.kubectl("config", "view", "--raw", "-o=json").stdout)
    config["users"][0]["user"] = {"token": token.stdout.strip()}
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    return lambda place, *words, **options: place.kubectl(
        f"--kubeconfig={tmp_path}/kubeconfig", *words, check=False, **options
    )


def test_an_agent_is_held_to_its_own_node_and_to_results(podprof, victim, tmp_path):
    agent = as_pod(podprof, podprof.agent_on("node1"), tmp_path)
    captures = {each["spec"].get("nodeName"): each["metadata"]["name"] for each in podprof.leftovers(victim.session)}

    def patch_capture(node, subresource=""):
        """Without kubectl, which would first read the object."""
        path = f"/apis/podprof.dev/v1alpha1/namespaces/{podprof.name}/nodecaptures/{captures[node]}{subresource}"
        token = json.loads((tmp_path / "kubeconfig").read_text())["users"][0]["user"]["token"]
        trust = ssl.create_default_context(cafile=podprof.cluster.folder / "ca.crt")
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/merge-patch+json"}
        with podprof.cluster.network(), contextlib.closing(HTTPSConnection(HOST_ADDRESS, 6443, context=trust)) as api:
            api.request("PATCH", path + "?dryRun=All", json.dumps({"status": {"pods": 9}}), headers)
            return api.getresponse().status

    assert patch_capture("node1", "/status") == 200
    assert patch_capture("node2", "/status") == 403
    assert patch_capture("node1") == 403

    result = next(
        each for each in victim.session.config_maps() if each["metadata"]["annotations"]["podprof.dev/node"] == "node1"
    )
    for what in ["secrets", "secret/private", "configmaps", f"configmap/{result['metadata']['name']}", "pods"]:
        assert_forbidden(agent(victim, "get", what))
    assert_forbidden(agent(podprof, "get", "secrets"))
    assert_forbidden(agent(victim, "delete", f"configmap/{result['metadata']['name']}"))

    def create(metadata, **changes):
        own = {key: result["metadata"][key] for key in ("labels", "annotations")} | {
            "name": result["metadata"]["name"] + "0"
        }
        forged = result | changes | {"metadata": own | metadata}
        return agent(victim, "create", "--dry-run=server", "-f", "-", stdin=json.dumps(forged))

    assert create({}).returncode == 0
    assert_forbidden(create({"name": "app-config"}), "only result ConfigMaps")
    assert_forbidden(create({}, data={"run.sh": "true"}), "only result ConfigMaps")
    assert_forbidden(create({"annotations": {"podprof.dev/node": "node2"}}), "only its own node's results")


def test_the_operator_deletes_only_results_and_reads_no_secret_of_others(podprof, victim, tmp_path):
    operator = as_pod(podprof, podprof.leader(), tmp_path)
    assert_forbidden(operator(victim, "delete", "configmap/kube-root-ca.crt"), "only result ConfigMaps")
    assert_forbidden(operator(victim, "get", "secret/private"))
    assert_forbidden(operator(victim, "run", "pod", "--image=none"))


def test_the_agent_is_not_privileged(podprof, victim):
    agent = podprof.agent_on("node1")
    security = agent["spec"]["containers"][0]["securityContext"]
    assert not security.get("privileged") and not agent["spec"].get("hostNetwork")
    assert security["capabilities"]["drop"] == ["ALL"] and "SYS_ADMIN" not in security["capabilities"]["add"]
