"""A node as most users have it: systemd and its cgroup driver, cgroup v2, crun, and perf_event_paranoid=3.

It is a guest that joins the test cluster, whose control plane and operator stay on the host. The chart has its
default values. Run by scripts/test-systemd-node.
"""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.chart import Installation
from support.cli import PODPROF
from support.cluster import IMAGE, ROOT, WORKLOADS_IMAGE, Cluster, Namespace, image_archive, wait_until
from support.pprof import Profile
from support.sessions import Session, is_ready, labels_in

PATIENCE = 900
ON_GUEST = {"matchLabels": {"kubernetes.io/hostname": "guest"}}
PROGRAMS = ["mount", "umount", "unshare", "containerd", "containerd-shim-runc-v2", "ctr", "crun", "dbus-daemon",
            *(f"ip{version}tables{part}" for version in ("", "6") for part in ("", "-save", "-restore"))]
FILES = ["/lib/systemd/systemd", "/usr/lib/x86_64-linux-gnu/xtables", "/etc/protocols",
         *(f"/usr/lib/cni/{plugin}" for plugin in ("ptp", "host-local", "loopback"))]


@contextlib.contextmanager
def guest_node(cluster, given):
    shutil.copytree(Path(__file__).with_name("systemd-node"), given)
    for path in [cluster.kubeconfig, cluster.folder / "pause.tar", *map(image_archive, (IMAGE, WORKLOADS_IMAGE)),
                 cluster.folder / "bin/kubelet", cluster.folder / "bin/kube-proxy"]:
        (given / path.name).symlink_to(path)
    paths = [given, *FILES, *(shutil.which(each, path="/usr/bin:/usr/sbin") for each in PROGRAMS)]
    command = cluster.command(ROOT / "scripts/vm", "--kernel", "6.1", "--network", "--memory", "4096", "--timeout",
                              "5400", *(word for path in paths for word in ("--with", path)), "--", given / "boot")
    with open(cluster.folder / "guest.log", "w") as log:
        with subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True) as guest:
            try:
                yield
            finally:
                os.killpg(guest.pid, signal.SIGTERM)
                cluster.save_logs(ROOT / "build/cluster-logs/systemd_node")


@pytest.fixture(scope="module")
def podprof(tmp_path_factory):
    with Cluster.started(nodes=1) as cluster:
        cluster.load(IMAGE)
        installation = Installation(cluster, {})
        installation.upgrade()
        cluster.kubectl("cordon", "node1")
        with guest_node(cluster, tmp_path_factory.mktemp("guest") / "node"):
            default = Namespace(cluster, "default")
            default.apply((ROOT / "config/demo/redis.yaml").read_text())
            wait_until(lambda: sum(map(is_ready, default.list("pods"))) == 2, "the demo's pods", PATIENCE)
            yield installation


def test_the_demos_session_passes_once_the_agent_has_sys_admin(podprof, tmp_path):
    podprof.cluster.run(PODPROF, "run", "deploy/redis", "--name=redis", "--duration=20s", "--strict",
                        "-o", tmp_path / "redis.pb.gz", timeout=PATIENCE)
    profile = Profile.read(tmp_path / "redis.pb.gz")
    assert profile.share(lambda sample: sample.whole and "aeMain" in sample.names) > 0.9, profile.commonest()
    assert labels_in([profile], "process.executable.name") == {"redis-server"}
    assert podprof.agent_on("guest")["metadata"]["annotations"]["podprof.dev/added-rights"] == "SYS_ADMIN"
    log = (podprof.cluster.folder / "guest.log").read_text()
    assert "paranoid 3" in log and ".slice/cri-containerd-" in log


def test_a_whole_node_leaves_out_the_pod_that_opted_out(podprof):
    Namespace(podprof.cluster, "default").kubectl("annotate", "pod", "--selector=app=load", "podprof.dev/opt-out=true")
    session = Session(podprof, "whole", {"wholeNode": True, "nodeSelector": ON_GUEST}, duration="20s", frequency=50)
    assert session.until(lambda status: status["Finished"], "the end", PATIENCE)["phase"] == "Succeeded"
    programs = labels_in(session.profiles(), "process.executable.name")
    assert {"redis-server", "kubelet"} <= programs and "redis-benchmark" not in programs
