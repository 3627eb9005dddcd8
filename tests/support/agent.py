"""Runs podprof-agent and the workloads as a user would."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from support.pprof import Profile

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("PODPROF_PROGRAMS", ROOT / "build/bin"))
AGENT = PROGRAMS / "podprof-agent"
WORKLOADS = ROOT / "build/workloads"


def record(*arguments, frequency=499, types="cpu", under=(), **options):
    """The profile that `podprof-agent record ARGUMENTS` writes. Its `output` is what the command printed."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "profile.pb.gz"
        command = [*under, AGENT, "record", "--type", types, "--frequency", frequency, "-o", path, *arguments]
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


def record_while_stopped(path, script, frequency):
    """The profile of a shell script that runs from start to end while the agent is stopped."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running("sh", "-c", f"read go; {script}; echo done; read end", **pipes) as shell:
        with recording(path, "--frequency", frequency, "--pid", shell.pid) as agent:
            agent.send_signal(signal.SIGSTOP)
            print(file=shell.stdin, flush=True)
            shell.stdout.readline()
            agent.send_signal(signal.SIGCONT)
    return Profile.read(path)
