"""Without micromamba, tools come from release downloads. Local files stand in for the makers' servers."""

import hashlib
import io
import platform
import re
import shutil
import tarfile

import pytest

from support.cluster import ROOT, run

LIBRARY = ROOT / "scripts/lib/tools.sh"
VERSIONS = dict(re.findall(r"^(\w+)_(?:version|release)=(.+)$", LIBRARY.read_text(), re.MULTILINE))
PLATFORM = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
PROGRAM = b"#!/bin/sh\necho downloaded\n"


def publish(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def archive_of(member):
    entry = tarfile.TarInfo(member)
    entry.size, entry.mode = len(PROGRAM), 0o755
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(PROGRAM))
    return content.getvalue()


def publish_kubernetes(site):
    folder = site / f"v{VERSIONS['kubernetes']}/bin/linux/{PLATFORM}"
    for name in ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "kubectl"]:
        (folder / f"{name}.sha256").write_text(publish(folder / name, PROGRAM))
    return folder / "kubectl"


def publish_helm(site):
    archive = site / f"helm-v{VERSIONS['helm']}-linux-{PLATFORM}.tar.gz"
    checksum = publish(archive, archive_of(f"linux-{PLATFORM}/helm"))
    (site / f"{archive.name}.sha256sum").write_text(f"{checksum}  {archive.name}\n")
    return archive


def publish_etcd(site):
    name = f"etcd-v{VERSIONS['etcd']}-linux-{PLATFORM}"
    archive = site / f"v{VERSIONS['etcd']}/{name}.tar.gz"
    checksum = publish(archive, archive_of(f"{name}/etcd"))
    (archive.parent / "SHA256SUMS").write_text(f"{'0' * 64}  another.zip\n{checksum}  {archive.name}\n")
    return archive


@pytest.fixture
def install_and_run(tmp_path):
    """Has only basic commands on PATH, so that neither the tool nor micromamba is found."""
    commands = tmp_path / "bin"
    commands.mkdir()
    for name in "awk bash chmod curl dirname flock gzip mkdir rm sed sha256sum tar touch uname".split():
        (commands / name).symlink_to(shutil.which(name))

    def install_and_run(tool, program):
        environment = [f"PATH={commands}", f"PODPROF_CACHE={tmp_path}/cache"]
        environment.append(f"PODPROF_{tool.upper()}_RELEASES=file://{tmp_path}/site")
        return run("env", *environment, "bash", "-c", f"source '{LIBRARY}'; need_{tool}; {program}", check=False)

    return install_and_run


@pytest.mark.parametrize(
    "tool, program, publish_tool",
    [("kubernetes", "kubectl", publish_kubernetes), ("helm", "helm", publish_helm), ("etcd", "etcd", publish_etcd)],
)
def test_a_download_is_used_only_if_it_matches_its_checksum(tmp_path, install_and_run, tool, program, publish_tool):
    file = publish_tool(tmp_path / "site")
    file.write_bytes(file.read_bytes() + b"\0")
    damaged = install_and_run(tool, program)
    assert (damaged.returncode, damaged.stdout) == (1, "")
    assert "does not match its published checksum" in damaged.stderr

    publish_tool(tmp_path / "site")
    assert install_and_run(tool, program).stdout == "downloaded\n"

    shutil.rmtree(tmp_path / "site")
    assert install_and_run(tool, program).stdout == "downloaded\n"
