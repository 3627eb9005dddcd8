import subprocess

import pytest
from support.agent import AGENT
from support.cluster import ROOT


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """Profiles the split workload with the real agent, and returns the artifact's path."""

    def run(seconds, split=(70, 20, 10)):
        path = tmp_path_factory.mktemp("artifact") / "split.pb.gz"
        subprocess.run([AGENT, "record", "--frequency", "997", "-o", path,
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


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """Every type, from three threads that compute, allocate and sleep."""
    program = """
import os, threading, time, zlib
def work():
    for _ in range(10):
        zlib.compress(os.urandom(200_000))
        time.sleep(0.1)
for _ in range(3):
    threading.Thread(target=work).start()
"""
    path = tmp_path_factory.mktemp("mixed") / "mixed.pb.gz"
    subprocess.run([AGENT, "record", "--type", "cpu,off-cpu,alloc", "--frequency", "499", "-o", path, "--",
                    "/usr/bin/python3", "-c", program], check=True, capture_output=True, timeout=120)
    return path
