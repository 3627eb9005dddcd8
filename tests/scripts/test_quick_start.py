"""The README's steps, word for word, on a new cluster and outside the checkout."""

import os
import shutil

import pytest

from support.cluster import ROOT, WORKLOADS_IMAGE, Cluster, Namespace, run
from support.manual import block_with
from support.sessions import busy_pod

ALL_WAYS = os.environ.get("PODPROF_ALL_INSTALLS") == "1"
DOCS = ROOT / "docs"


def from_a_release(folder):
    run(ROOT / "scripts/release", "--no-build")
    shutil.move(ROOT / "build/release", folder)
    return next(folder.glob("*-image-*")), block_with("SHA256SUMS")


def from_its_manifest(folder):
    image, steps = from_a_release(folder)
    [helm] = [line for line in steps.splitlines() if line.startswith("helm ")]
    established = "kubectl wait --for=condition=Established crd/profilesessions.podprof.dev"
    return image, steps.replace(helm, f"kubectl apply -f podprof-*-install.yaml\n{established}")


def from_a_clone(folder):
    run("git", "clone", f"file://{ROOT}", folder)
    run(folder / "scripts/image", timeout=3600)
    return folder / "build/image.tar", block_with("charts/podprof")


@pytest.fixture
def cluster():
    with Cluster.started(nodes=1) as cluster:
        cluster.load(WORKLOADS_IMAGE)
        cluster.kubectl("create", "namespace", "shop")
        pod = busy_pod("checkout", "node1")
        spec = {"selector": {"matchLabels": pod["metadata"]["labels"]},
                "template": {"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]}}
        Namespace(cluster, "shop").apply(
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "checkout"}, "spec": spec})
        yield cluster


@pytest.mark.parametrize("way", [from_a_release, from_its_manifest, from_a_clone] if ALL_WAYS else [from_a_release])
def test_the_steps_end_in_a_flame_graph(way, cluster, tmp_path):
    folder = tmp_path / "podprof"
    image, install = way(folder)
    run(ROOT / "scripts/cluster", "load", cluster.folder, image)
    Namespace(cluster, "shop").wait("deployment/checkout", "condition=Available")
    (folder / "checkout.yaml").write_text(block_with("kind: ProfileSession", language="yaml"))

    steps = [install, block_with("podprof run"), block_with("kubectl apply"),
             # The manual's other commands that go on from here.
             block_with("wait prof/checkout", DOCS / "sessions.md"),
             block_with("get pods,nodecaptures", DOCS / "troubleshooting.md"),
             block_with("pod-security", DOCS / "install.md")]
    output = cluster.run("env", "-C", folder, "sh", "-exc", "".join(steps), timeout=900).stdout

    graph = (folder / "flame.svg").read_text()
    assert all(name in graph for name in ("<svg", "main", "descend&lt;30&gt;", "hot"))
    assert "Succeeded" in output and "off_cpu" in output.replace("off-cpu", "off_cpu")
