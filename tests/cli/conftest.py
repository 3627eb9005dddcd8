import subprocess

import pytest
from support.cluster import ROOT


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """Profiles the split workload with the real agent, and returns the artifact's path."""

    def run(seconds, split=(70, 20, 10), types="cpu"):
        path = tmp_path_factory.mktemp("artifact") / "split.pb.gz"
        subprocess.run([ROOT / "build/bin/podprof-agent", "record", "--type", types, "--frequency", "997", "-o", path,
                        "--", ROOT / "build/workloads/split", str(seconds), *map(str, split)],
                       check=True, capture_output=True, timeout=120)
        return path

    return run


@pytest.fixture(scope="session")
def artifact(record):
    return record(2)


@pytest.fixture(scope="session")
def regressed(record):
    """warm has ten points more than in `artifact`."""
    return record(2, (60, 30, 10))
