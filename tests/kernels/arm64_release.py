"""The arm64 image and CLI of build/release, in an arm64 guest that talks to a real API server.

The guest has no kubelet, so this test writes the node's and the pod's status, and the guest makes the pod's cgroup.
Run by scripts/test-arm64-release.
"""

import json
import shutil
import subprocess
import tarfile
import time

import yaml

from support.chart import CHART, INSTALL_NAMESPACE
from support.cluster import HOST_ADDRESS, ROOT, Cluster, Namespace, workload_pod
from support.guest import Toolchain
from support.pprof import Profile

RELEASE = ROOT / "build/release"
CONTAINER = "c0ffee00" * 8
IN_GUEST = """
set -e
mkdir /image && tar -xf {given}/layer.tar -C /image && tar -xzf {given}/cli.tar.gz -C /
for folder in /proc /sys {given}; do mkdir -p /image$folder && mount --rbind $folder /image$folder; done
pod=/sys/fs/cgroup/kubepods/besteffort/pod{uid}/{container}
mkdir -p $pod
sh -c "echo \\$\\$ >$pod/cgroup.procs; while :; do {given}/shapes plain; done" &
export KUBERNETES_SERVICE_HOST={address} KUBERNETES_SERVICE_PORT=6443
PODPROF_SERVICE_ACCOUNT_DIR={given}/operator chroot /image podprof-operator --config={given}/config.yaml \
  --identity=arm --port=8080 &
PODPROF_SERVICE_ACCOUNT_DIR={given}/agent chroot /image podprof-agent serve --node=arm --namespace={home} \
  --spool=/tmp/spool --port=8081 &
export KUBECONFIG={given}/kubeconfig PATH=$(echo /podprof-*):$PATH
podprof run pod/web --name web --type cpu,off-cpu --frequency 199 --duration 20s -o web.pb.gz
podprof export session/web --type cpu -o flame.svg
"""


def write_status(namespace, resource, **status):
    namespace.kubectl("patch", resource, "--subresource=status", "--patch", json.dumps({"status": status}))


def beat(namespace):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    write_status(namespace, "node/arm", conditions=[{"type": "Ready", "status": "True", "lastHeartbeatTime": now}])


def test_the_krew_manifest_names_both_architectures():
    platforms = yaml.safe_load((RELEASE / "podprof.yaml").read_text())["spec"]["platforms"]
    sums = (RELEASE / "SHA256SUMS").read_text()
    assert [each["selector"]["matchLabels"]["arch"] for each in platforms] == ["amd64", "arm64"]
    assert all(f"{each['sha256']}  {each['uri'].rpartition('/')[2]}" in sums for each in platforms)


def test_a_session_ends_in_a_flame_graph(tmp_path):
    given = tmp_path / "given"
    with tarfile.open(*RELEASE.glob("*-image-arm64.tar.gz")) as image:
        assert json.load(image.extractfile("config.json"))["architecture"] == "arm64"
        image.extract("layer.tar", given)
    shutil.copy(*RELEASE.glob("*-linux-arm64.tar.gz"), given / "cli.tar.gz")
    shutil.copy(Toolchain("arm64").native(), given / "shapes")

    with Cluster.started(nodes=0) as cluster:
        home, default = Namespace(cluster, INSTALL_NAMESPACE), Namespace(cluster, "default")
        cluster.helm("install", "podprof", CHART, "-n", home.name, "--create-namespace",
                     "--set=operator.replicas=0,agent.mode=daemonSet")
        shutil.copy(cluster.kubeconfig, given)
        (given / "config.yaml").write_text(home.get("configmap/podprof-operator")["data"]["config.yaml"])

        default.apply({"apiVersion": "v1", "kind": "Node",
                       "metadata": {"name": "arm", "labels": {"kubernetes.io/os": "linux"}}})
        beat(default)
        default.wait("node/arm", "condition=Ready")
        default.apply(workload_pod("web", "shapes", nodeName="arm"))
        container = {"name": "main", "containerID": f"containerd://{CONTAINER}", "state": {"running": {}}}
        write_status(default, "pod/web", phase="Running", containerStatuses=[container])

        # The agent's rights come from the node of the pod that its token is bound to.
        home.apply(workload_pod("agent", "podprof-agent", nodeName="arm", serviceAccountName="podprof-agent"))
        for name, bound in [("operator", []), ("agent", ["--bound-object-kind=Pod", "--bound-object-name=agent"])]:
            (given / name).mkdir()
            shutil.copy(cluster.folder / "ca.crt", given / name)
            (given / name / "token").write_text(home.kubectl("create", "token", f"podprof-{name}", *bound).stdout)

        script = IN_GUEST.format(given=given, uid=default.get("pod/web")["metadata"]["uid"], container=CONTAINER,
                                 address=HOST_ADDRESS, home=home.name)
        command = cluster.command(ROOT / "scripts/vm", "--arch", "arm64", "--kernel", "6.1", "--network", "--memory",
                                  "2048", "--with", given, "--output", tmp_path, "--", "sh", "-c", script)
        with subprocess.Popen(command) as guest:
            while guest.poll() is None:
                beat(default)
                time.sleep(5)
        assert guest.returncode == 0
        status = default.get("prof/web")["status"]

    profile = Profile.read(tmp_path / "web.pb.gz")
    assert status["phase"] == "Succeeded" and status["samples"] > 500
    assert {sample.labels["k8s.pod.name"] for sample in profile.samples} == {"web"}
    assert profile.share(lambda sample: sample.whole and "plain" in sample.names) > 0.7, profile.commonest()
    assert "plain" in (tmp_path / "flame.svg").read_text()
