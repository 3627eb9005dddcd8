"""Artifacts of earlier releases read as they did then."""

import json

import pytest

from support.cli import answer, podprof
from support.cluster import ROOT
from support.pprof import Profile

FIXTURES = ROOT / "tests/fixtures/0.1.0"
ARTIFACT = FIXTURES / "artifact.pb.gz"


def rows(table):
    return table["total"], table["unit"], {each["name"]: (each["self"], each["total"]) for each in table["functions"]}


@pytest.mark.parametrize("kind", ["cpu", "off-cpu", "alloc"])
def test_each_type_gives_the_table_that_it_gave(kind):
    then = json.loads((FIXTURES / "top.json").read_text())[kind]
    assert then["total"] > 0 and rows(answer("top", ARTIFACT, "--type", kind)) == rows(then)


def test_its_labels_and_its_timeline_are_still_there():
    assert Profile.read(ARTIFACT).wire.podprof.format_version == 1
    assert answer("top", ARTIFACT, "--where", "k8s.pod.name=web") == answer("top", ARTIFACT)
    assert json.loads(podprof("export", ARTIFACT, "--format", "trace").stdout)["traceEvents"]
