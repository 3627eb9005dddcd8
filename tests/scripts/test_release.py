"""The files of scripts/release."""

import hashlib
import json
import re
import shutil
import tarfile

import pytest
import yaml

from support.cluster import ROOT, run

REPOSITORY, URL = "registry.example:5000/team/podprof", "https://downloads.example/podprof"
VERSION = re.search(r"VERSION (\S+) LANGUAGES", (ROOT / "CMakeLists.txt").read_text())[1]


@pytest.fixture(scope="module")
def release():
    run(ROOT / "scripts/release", "--no-build", "--repository", REPOSITORY, "--url", URL)
    yield ROOT / "build/release"
    shutil.rmtree(ROOT / "build/release")


def only(folder, pattern):
    [path] = folder.glob(pattern)
    return path


def test_the_checksums_cover_every_file(release):
    sums = {name: digest for digest, name in map(str.split, (release / "SHA256SUMS").read_text().splitlines())}
    assert sums == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in release.glob("podprof*")}
    assert len(sums) == 5
    spec = yaml.safe_load((release / "podprof.yaml").read_text())["spec"]
    [platform] = spec["platforms"]
    assert spec["version"] == f"v{VERSION}" and platform["sha256"] == sums[platform["uri"].removeprefix(URL + "/")]


def test_the_image_is_small_and_has_no_shell(release):
    archive = only(release, f"podprof-{VERSION}-image-*.tar.gz")
    assert archive.stat().st_size <= 60e6
    with tarfile.open(archive) as image:
        assert json.load(image.extractfile("manifest.json"))[0]["RepoTags"] == [f"{REPOSITORY}:{VERSION}"]
        names = tarfile.open(fileobj=image.extractfile("layer.tar")).getnames()
    programs = {name.rpartition("/")[2] for name in names if re.search("/s?bin/", name)}
    assert programs == {"podprof", "podprof-agent", "podprof-operator", "kubectl-podprof"}


def test_the_chart_and_the_manifest_name_that_image(release):
    with tarfile.open(release / f"podprof-{VERSION}.tgz") as chart:
        values, about = (yaml.safe_load(chart.extractfile(f"podprof/{name}.yaml")) for name in ("values", "Chart"))
    assert (values["image"]["repository"], values["image"]["tag"]) == (REPOSITORY, VERSION)
    assert about["version"] == about["appVersion"] == VERSION
    assert yaml.safe_load((ROOT / "charts/podprof/Chart.yaml").read_text()) == about

    objects = [each for each in yaml.safe_load_all(only(release, "*-install.yaml").read_text()) if each]
    pods = [each["spec"]["template"]["spec"] for each in objects if each["kind"] in ("Deployment", "DaemonSet")]
    assert [pod["containers"][0]["image"] for pod in pods] == [f"{REPOSITORY}:{VERSION}"] * 2
    assert objects[0]["kind"] == "Namespace" and "CustomResourceDefinition" in {each["kind"] for each in objects}


def test_the_cli_needs_nothing_of_the_system_but_a_shell(release, tmp_path):
    run("bash", "-c", 'source "$1/scripts/lib/image.sh" && add_busybox "$2"', "-", ROOT, tmp_path)
    run("tar", "-xf", only(release, "*-linux-*.tar.gz"), "-C", tmp_path)
    shutil.copy(ROOT / "tests/fixtures/0.1.0/artifact.pb.gz", tmp_path)
    (tmp_path / "bin/kubectl-podprof").symlink_to(f"/podprof-{VERSION}/podprof")

    def inside(*arguments):
        return run("env", "PATH=/bin:/usr/sbin", "chroot", tmp_path, *arguments).stdout

    assert VERSION in inside("kubectl-podprof", "--version")
    assert "kubectl podprof" in inside("kubectl-podprof", "--help")
    assert "<svg" in inside("kubectl-podprof", "export", "/artifact.pb.gz", "--format=svg")
    # Not even the C library, should busybox have brought one.
    lib = f"/podprof-{VERSION}/lib"
    loaded = re.findall(r"=> (\S+)", inside(f"{lib}/loader", "--library-path", lib, "--list", f"{lib}/podprof"))
    assert len(loaded) > 10 and all(path.startswith(lib) for path in loaded)


def test_a_name_that_no_registry_takes_is_refused():
    refused = run(ROOT / "scripts/release", "--no-build", "--repository", "Team/podprof:1", check=False)
    assert refused.returncode == 1 and "lower case" in refused.stderr
