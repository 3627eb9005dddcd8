"""The explorer over a cluster: shared, where Kubernetes decides who sees what, and as `podprof view`."""

import base64
import http.client
import json
import os
import ssl
import time

import pytest

from support.cli import CLEAN, PODPROF
from support.cluster import Namespace, wait_until
from support.explorer import Explorer, table_of, viewing
from support.history import History
from support.minio import KEYS
from support.pprof import Profile
from support.sessions import Session, busy_pod, labelled, run_pods, seconds, total

pytestmark = pytest.mark.long

API_SERVICE = "apiservice/v1alpha1.explorer.podprof.dev"
IN_MINIO = {"store": "minio"}
QUERIES = ["summary", "suggest", "series", "tree", "functions", "frame", "threads", "timeline", "findings"]


class Shared:
    def __init__(self, installation):
        self.installation = installation
        self.cluster = installation.cluster
        self.replicas = [pod["status"]["podIP"] for pod in installation.pods("explorer")
                         if "deletionTimestamp" not in pod["metadata"]]

    def as_user(self, namespace, role, replica=0):
        """A service account that has one role in one namespace."""
        namespace.apply(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": role}},
            {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": role},
             "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
             "subjects": [{"kind": "ServiceAccount", "name": role, "namespace": namespace.name}]})
        return self.with_token(namespace.kubectl("create", "token", role).stdout.strip(), replica)

    def with_token(self, token, replica=0):
        return Explorer(f"http://{self.replicas[replica]}:8081", token, self.cluster.network)

    def cli(self, *arguments, status=0, env=None):
        """With no S3 keys, and no kubeconfig unless one is named."""
        settings = (f"{name}={value}" for name, value in (CLEAN | (env or {})).items())
        done = self.cluster.run("env", "-i", *settings, PODPROF, *arguments, "--output=json", check=False)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout) if status == 0 else done.stderr

    def kubeconfig(self, user, path):
        config = json.loads(self.cluster.kubectl("config", "view", "--flatten", "--minify", "-o=json").stdout)
        config["users"][0]["user"] = {"token": user.token}
        path.write_text(json.dumps(config))
        return f"--kubeconfig={path}"


@pytest.fixture(scope="module")
def shared(installation):
    installation.upgrade(explorer={"enabled": "auto", "aggregatedAPI": True, "certificateLifetime": "1m"})
    installation.kubectl("rollout", "status", "deployment/podprof-explorer", "--timeout=180s")
    installation.wait(API_SERVICE, "condition=Available")
    yield Shared(installation)
    installation.upgrade()


def tenant(cluster, name):
    with Namespace.created(cluster, name) as namespace:
        run_pods(namespace, busy_pod(f"{name}-web", "node1", app="web", cpu="100m"))
        namespace.session = Session(namespace, "always", labelled("web"), duration="continuous", window="2s",
                                    output=IN_MINIO)
        namespace.session.stored(2)
        namespace.session.stop()
        yield namespace


@pytest.fixture(scope="module")
def shop(shared):
    yield from tenant(shared.cluster, "shop")


@pytest.fixture(scope="module")
def bank(shared):
    yield from tenant(shared.cluster, "bank")


def of(namespace, source="session/always", **more):
    return {"namespace": namespace.name, "sources": [source], "type": "samples", **more}


def set_artifacts(session, artifacts):
    patch = json.dumps({"status": {"artifacts": artifacts}})
    session.namespace.kubectl("patch", f"prof/{session.name}", "--subresource=status", "--type=merge", "-p", patch)


def test_a_viewer_reads_their_namespace_with_no_keys(shared, shop, minio, tmp_path):
    viewer = shared.as_user(shop, "view")
    samples = total(minio.profiles(shop.session))
    assert viewer("info")["user"] == f"system:serviceaccount:{shop.name}:view"
    [listed] = viewer("sessions", namespace=shop.name, **{"from": "now-1h"})["sessions"]
    assert (listed["source"], listed["phase"], listed["samples"]) == ("session/always", "Succeeded", samples)
    assert [each["source"] for each in viewer("services", namespace=shop.name)["services"]] == ["service/shop-web"]

    kubeconfig = shared.kubeconfig(viewer, tmp_path / "kubeconfig")
    for source in ("session/always", "service/shop-web"):
        top = ["top", source, f"--namespace={shop.name}", "--type=samples"]
        direct = shared.cli(*top, f"--kubeconfig={shared.cluster.kubeconfig}", env=KEYS)
        assert direct["total"] == samples > 0
        assert shared.cli(*top, f"--explorer-url={viewer.url}", env={"PODPROF_TOKEN": viewer.token}) == direct
        assert shared.cli(*top, kubeconfig) == direct
        for replica in (0, 1):
            reply = shared.with_token(viewer.token, replica)("functions", selection=of(shop, source), limit=5000)
            assert table_of(reply) == table_of(direct)
    assert "plain HTTP" in shared.cli(*top, kubeconfig, f"--explorer-url={viewer.url}", status=2)
    address = shared.installation.get("service/podprof-explorer")["spec"]["clusterIP"]
    by_service = [f"--explorer-url=http://{address}", f"--token={viewer.token}", "--output=json"]
    assert json.loads(shared.cluster.on_node("node1", "env", "-i", PODPROF, *top, *by_service).stdout) == direct
    behind_proxy = {"X-Forwarded-Access-Token": viewer.token}
    assert shared.with_token("")("summary", headers=behind_proxy, selection=of(shop))["total"] == samples


def test_a_viewer_learns_nothing_of_another_namespace(shared, shop, bank, minio, tmp_path):
    viewer, banker = shared.as_user(shop, "view"), shared.as_user(bank, "edit")
    banker("views/save", namespace=bank.name, name="bank-view", state="s")
    for source in ("session/always", "service/bank-web"):
        assert banker("tree", selection=of(bank, source))["total"] > 0  # so that it is in the caches
        for route in QUERIES:
            viewer.refusal(route, 403, selection=of(bank, source))
        viewer.refusal("export", 403, selection=of(bank, source), format="pprof")
        viewer.refusal("diff/tree", 403, selection=of(shop), base=of(bank, source))
        viewer.refusal("results", 403, namespace=bank.name, source=source)
    for route in "sessions services targets processes views views/save views/delete sessions/stop".split():
        refusals = [viewer.refusal(route, 403, namespace=name, name="always")["message"].replace(name, "")
                    for name in (bank.name, "absent")]
        assert refusals[0] == refusals[1]
    assert viewer("namespaces") == {"namespaces": [shop.name]}
    assert {each["namespace"] for each in viewer("sessions", namespace="")["sessions"]} == {shop.name}
    suggested = viewer("suggest", selection=of(shop), attribute="k8s.pod.name")["values"]
    assert [each["value"] for each in suggested] == ["shop-web"]
    assert viewer("summary", selection=of(shop, "service/bank-web"))["total"] == 0

    key = minio.keys(bank.session)[0]
    for source in (key, f"s3://profiles/{key}", f"session/../../{bank.name}/profilesessions/always"):
        viewer.refusal("results", 400, namespace=shop.name, source=source)
    viewer.refusal("results", 400, namespace=f"{shop.name}/../{bank.name}", source="session/always")
    # A status that points elsewhere steers nothing.
    artifacts = shop.session.get()["status"]["artifacts"]
    forged = {"items": [artifacts["items"][0] | {"name": key}],
              "stores": [{"name": "minio",
                          "s3": artifacts["stores"][0]["s3"] | {"prefix": f"some/prefix/{bank.name}"}}]}
    set_artifacts(shop.session, forged)
    pages = shared.with_token(viewer.token, 1)("results", namespace=shop.name, source="session/always")["profiles"]
    assert total([Profile(base64.b64decode(each)) for each in pages]) == total(minio.profiles(shop.session))
    set_artifacts(shop.session, artifacts)

    kubeconfig = shared.kubeconfig(viewer, tmp_path / "kubeconfig")
    assert "forbidden" in shared.cli("top", "service/bank-web", "-n", bank.name, kubeconfig, status=1)


def test_only_the_api_server_may_name_a_user(shared, bank):
    claims = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters", "X-Forwarded-User": "admin",
              "Impersonate-User": "admin", "Content-Type": "application/json"}
    for token in ("", "not-a-token"):
        shared.with_token(token).refusal("sessions", 401, headers=claims, namespace=bank.name)
    shared.as_user(bank, "view").refusal("sessions", 403, headers=claims, namespace="default")

    def status_with(certificate, headers=claims):
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # the API server's own calls check it
        if certificate:
            context.load_cert_chain(*(shared.cluster.folder / f"{certificate}.{kind}" for kind in ("crt", "key")))
        path = "/apis/explorer.podprof.dev/v1alpha1/namespaces/default/queries/results"
        with shared.cluster.network():
            connection = http.client.HTTPSConnection(shared.replicas[0], 8443, context=context)
            connection.request("POST", path, json.dumps({"namespace": bank.name, "source": "session/always"}), headers)
        return connection.getresponse().status

    assert [status_with(each) for each in (None, "admin", "front-proxy")] == [401, 401, 200]
    # The API server has judged the path, which is not the namespace that the body names.
    assert status_with("front-proxy", {"X-Remote-User": "someone", "Content-Type": "application/json"}) == 403


def test_the_certificates_are_renewed_and_put_back(shared, shop):
    def certificates():
        bundle = shared.installation.get(API_SERVICE)["spec"].get("caBundle", "")
        return set(base64.b64decode(bundle).decode().split("-----BEGIN")[1:])

    first = certificates()
    shared.installation.kubectl("patch", API_SERVICE, "--type=merge", "-p", '{"spec": {"caBundle": null}}')
    wait_until(lambda: len(now := certificates()) >= 2 and len(now - first) >= 2, "new certificates")
    top = ["top", "session/always", "-n", shop.name, f"--kubeconfig={shared.cluster.kubeconfig}"]
    wait_until(lambda: shared.cluster.run(PODPROF, *top, check=False).returncode == 0, "the aggregated API to answer")
    assert len(certificates()) <= 4


def test_editors_start_sessions_and_share_views(shared, shop):
    viewer, editor = shared.as_user(shop, "view", replica=1), shared.as_user(shop, "edit")
    form = {"namespace": shop.name, "pods": ["shop-web"], "types": ["cpu"], "frequency": 199, "duration": "2s"}
    assert "frequency: 199" in viewer("sessions/create", **form, dryRun=True)["yaml"]
    assert "`edit` role" in viewer.refusal("sessions/create", 403, **form)["remedy"]
    assert "frequency" in editor.refusal("sessions/create", 400, **form | {"frequency": 5000})["message"]
    created = editor("sessions/create", **form)["session"]
    [process] = editor("processes", namespace=shop.name, pods=["shop-web"])["processes"]
    [target] = viewer("targets", namespace=shop.name)["targets"]
    assert (target["pod"], target["node"], target["application"]) == ("shop-web", "node1", "shop-web")
    assert process["name"] == target["processes"][0]["name"] == "split" and target["nodeIp"]
    shop.wait(f"prof/{created['name']}", "condition=Finished")
    session = shop.get(f"prof/{created['name']}")
    assert session["metadata"]["annotations"]["podprof.dev/created-by"].endswith(":edit")
    assert viewer("summary", selection=of(shop, created["source"]))["total"] == session["status"]["samples"]
    shop.kubectl("delete", f"prof/{created['name']}")

    viewer.refusal("views/save", 403, namespace=shop.name, name="mine", state="s")
    for name in ("one", "two"):
        editor("views/save", namespace=shop.name, name=name, state="s")
    editor("views/delete", namespace=shop.name, name="one")
    views = viewer("views", namespace=shop.name)["views"]
    assert [(each["name"], each["savedBy"][-5:]) for each in views] == [("two", ":edit")]


def test_hours_of_a_service_are_summed_to_the_same_totals(shared, bank, minio, tmp_path):
    captures = [minio.get(key) for key in minio.keys(bank.session)[:2]]
    history = History(captures, "ledger", nodes=6)
    # Each replica must first see where the run really began, or it would sum an hour that is half stored.
    time.sleep(max(0, seconds(bank.session.status()["completionTime"]) + 40 - time.time()))
    now = int(time.time()) // 60
    folder = f"some/prefix/{bank.name}/always/{bank.session.uid}/1"
    history.store(minio, folder, range(now - 185, now - 5))
    hour = time.strftime("%Y-%m-%dT%H", time.gmtime((now - 90) * 60))
    minio.put(f"{folder}/{hour}/bad-{(now - 90) * 60_000}-1.pb.gz", b"damaged")
    viewer = shared.as_user(bank, "view", replica=1)  # the other has a listing from before

    edges = {"from": (now - 170) * 60_000 + 20_000, "to": (now - 8) * 60_000 + 30_000}
    selection = of(bank, "service/ledger", **edges)
    for node in history.nodes:
        for minute in range(now - 171, now - 6):
            (tmp_path / f"{node}-{minute}.pb.gz").write_bytes(history.window(node, minute))
    flags = [f"--{name}={time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(edge / 1000))}" for name,
             edge in edges.items()]
    full = shared.cli("top", tmp_path, "--type=samples", *flags)
    assert table_of(viewer("functions", selection=selection, limit=5000)) == table_of(full)
    summary = viewer("summary", selection=selection)
    assert summary["summed"] and any("cannot be read" in each["message"] for each in summary["warnings"])
    series = viewer("series", selection=selection, sumBy=["k8s.node.name"], points=200)
    assert (series["step"], len(series["series"]), series["total"]) == (60_000, 6, full["total"])
    hot = shared.cli("top", tmp_path, "--type=samples", "--keep-stack=^hot$", "--where=cpu.logical_number=0", *flags)
    narrow = selection | {"keepStack": ["^hot$"], "where": ["cpu.logical_number=0"]}
    assert viewer("series", selection=narrow)["total"] == viewer("tree", selection=narrow)["total"] == hot["total"]
    # Every minute has the same total, a relative time is counted once, and the damaged window is left out.
    by_cli = shared.cli("top", "service/ledger", "-n", bank.name, "--type=samples", "--from=-95m", "--to=-80m",
                        f"--explorer-url={viewer.url}", f"--token={viewer.token}")
    assert by_cli["total"] == pytest.approx(15 * 3 * total(map(Profile, captures)), rel=0.02)
    assert "shorter" in viewer.refusal("timeline", 422, selection=selection)["remedy"]
    assert viewer("timeline", selection=selection | {"from": (now - 18) * 60_000}, width=100)["laneCount"] >= 6


def test_retained_results_outlive_their_session_and_not_their_namespace(shared, minio, tmp_path):
    with Namespace.created(shared.cluster, "reborn") as old:
        run_pods(old, busy_pod("web", "node1"))
        sessions = [Session(old, store, labelled("web"), duration="1s",
                            output={"store": store, "deletionPolicy": "Retain"})
                    for store in ("minio", "configmap")]
        viewer = shared.as_user(old, "view")
        kubeconfig = shared.kubeconfig(viewer, tmp_path / "kubeconfig")
        for session in sessions:
            samples = session.finished()["samples"]
            session.delete()
            source = f"session/{session.name}"
            assert viewer("summary", selection=of(old, source))["total"] == samples
            assert shared.cli("top", source, "-n", old.name, "--type=samples", kubeconfig)["total"] == samples
        shared.as_user(old, "edit")("views/save", namespace=old.name, name="old", state="s")
    shared.cluster.kubectl("wait", f"namespace/{old.name}", "--for=delete", "--timeout=120s")
    shared.cluster.kubectl("create", "namespace", old.name)
    heir = shared.as_user(old, "view")
    assert minio.keys(sessions[0]) and heir("views", namespace=old.name) == {"views": []}
    for session in sessions:
        heir.refusal("summary", 404, selection=of(old, f"session/{session.name}"))
    shared.cluster.kubectl("delete", "namespace", old.name, "--wait=false")


def test_view_reads_the_cluster_with_the_users_own_rights(shared, shop, bank, minio, tmp_path):
    kubeconfig = shared.kubeconfig(shared.as_user(shop, "view"), tmp_path / "kubeconfig")
    with viewing(kubeconfig, "-n", shop.name, env=KEYS, network=shared.cluster.network) as view:
        assert (view("info")["mode"], view("namespaces")["namespaces"]) == ("cluster", [shop.name])
        assert [each["name"] for each in view("sessions", namespace="")["sessions"]] == ["always"]
        assert view("tree", selection=of(shop))["total"] == total(minio.profiles(shop.session))
        view.refusal("tree", 403, selection=of(bank))


def test_both_replicas_read_the_stored_sums_and_none_outlives_its_session(shared, minio, bank, tmp_path):
    history = History([minio.get(key) for key in minio.keys(bank.session)[:2]], "ledger", nodes=6)
    now = int(time.time()) // 60
    minutes = range(now - 185, now - 5)
    with Namespace.created(shared.cluster, "summed") as home:
        session = Session(home, "always", labelled("web"), duration="continuous", window="2s", output=IN_MINIO)
        folder = f"some/prefix/{home.name}/always/{session.uid}/1"
        history.store(minio, folder, minutes)
        run_pods(home, busy_pod("web", "node1"))
        session.stored()
        session.stop()
        for node in history.nodes:
            for minute in minutes:
                (tmp_path / f"{node}-{minute}.pb.gz").write_bytes(history.window(node, minute))
        full = shared.cli("top", tmp_path, "--type=samples")

        def sums():
            return [key.rpartition("/")[2].split("-")[:2] for key in minio.keys_with_sums(session) if "/sums/" in key]

        wanted = [[f"{minute * 60_000}", "1"] for minute in minutes]
        wanted += [[f"{hour * 3_600_000}", "60"] for hour in range(minutes[0] // 60, (now - 5) // 60)]
        wait_until(lambda: (made := sums()) and all(each in made for each in wanted), "the sums")
        keys = KEYS | {"AWS_ENDPOINT_URL": minio.endpoint, "AWS_CA_BUNDLE": shared.cluster.folder / "ca.crt"}
        by_prefix = shared.cli("top", f"s3://profiles/{folder}", "--type=samples", "--where=service.name=ledger",
                               env=keys)
        assert by_prefix["total"] == full["total"]
        if old := os.environ.get("PODPROF_OLD_CLI"):
            seen = shared.cluster.run("env", *(f"{name}={value}" for name, value in keys.items()), old, "top",
                                      f"s3://profiles/{folder}", "--type=samples", "--output=json",
                                      "--where=service.name=ledger")
            assert json.loads(seen.stdout)["total"] == full["total"]

        # With its name and size unchanged, only a reader of the window itself can tell.
        key = minio.keys(session)[400]
        minio.put(key, bytes(len(minio.get(key))))
        selection = of(home, "service/ledger", **{"from": minutes[0] * 60_000})
        replies = [shared.as_user(home, "view", replica)("functions", selection=selection, limit=5000)
                   for replica in (0, 1)]
        assert table_of(replies[0]) == table_of(replies[1]) == table_of(full)
        assert replies[0]["revision"] == replies[1]["revision"]
        viewer = shared.as_user(home, "view")
        assert viewer("series", selection=selection)["total"] == full["total"]
        lines = viewer("source", selection=selection, name="hot")["files"][0]
        assert "localPath" not in lines and lines["total"] == table_of(full)["hot"][1]

        session.delete()
        wait_until(lambda: not minio.keys_with_sums(session), "the windows and the sums to be deleted")
