"""Runs podprof-agent and the workloads as a user would."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from support.pprof import Profile

ROOT = Path(__file__).resolve().parents[2]
AGENT = ROOT / "build/bin/podprof-agent"
WORKLOADS = ROOT / "build/workloads"


def record(*arguments, frequency=499, types="cpu", **options):
    """The profile that `podprof-agent record ARGUMENTS` writes. Its `output` is what the command printed."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "profile.pb.gz"
        command = [AGENT, "record", "--type", types, "--frequency", frequency, "-o", path, *arguments]
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=180, **options)
        assert result.returncode == 0, result.stderr
        profile = Profile.read(path)
        profile.output = result.stdout
        profile.size = path.stat().st_size
    return profile


@contextlib.contextmanager
def running(*command, **options):
    """A process that is killed on the way out."""
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def recording(path, *arguments):
    """An agent that has begun to record. It is interrupted on the way out, unless it has ended."""
    with running(AGENT, "record", "-o", path, *arguments, stderr=subprocess.PIPE) as agent:
        line = agent.stderr.readline()
        assert line.startswith("recording"), line + agent.stderr.read()
        yield agent
        agent.terminate()
        agent.wait(timeout=120)
