"""What the capture benchmarks share: running the agent and its peers, and metering them from outside."""

import contextlib
import ctypes
import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ContextManager

ROOT = Path(__file__).resolve().parents[2]
AGENT = ROOT / "build/bin/podprof-agent"
WORKLOADS = ROOT / "build/workloads"
MIB = 1 << 20


def output(*command: object, **options: Any) -> str:
    text: str = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout
    return text.strip()


@contextlib.contextmanager
def running(*command: object, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """A process group of its own, which is killed on the way out."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, **options}
    with subprocess.Popen(list(map(str, command)), text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def cpu_to_end(process: "subprocess.Popen[str]") -> float:
    """Waits for it, and returns the CPU seconds of it and its children."""
    _, status, usage = os.wait4(process.pid, 0)
    if status not in (0, signal.SIGINT):
        raise RuntimeError(f"{process.args!r} failed")
    return float(usage.ru_utime + usage.ru_stime)


def cpu_of(*command: object) -> float:
    with running(*command, stderr=subprocess.DEVNULL) as process:
        return cpu_to_end(process)


@contextlib.contextmanager
def bpf_statistics() -> Iterator[None]:
    """Has the kernel time BPF programs, for as long as the descriptor is open."""
    sys_bpf, enable_stats = 321, 32
    descriptor = ctypes.CDLL(None, use_errno=True).syscall(sys_bpf, enable_stats, ctypes.byref(ctypes.c_uint32(0)), 4)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "cannot enable BPF statistics")
    try:
        yield
    finally:
        os.close(descriptor)


def fields(path: Path) -> dict[str, str]:
    with contextlib.suppress(OSError):
        return {key: value.strip() for key, _, value in (line.partition(":") for line in path.read_text().splitlines())}
    return {}


@dataclass
class BpfUse:
    seconds: float
    runs: int
    map_bytes: int


def bpf_use(pid: int, program_name: str = "") -> BpfUse:
    """Of the maps that a process holds, and of its programs or the one named."""
    held = [fields(path) for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    programs = list({each["prog_id"]: each for each in held if "run_time_ns" in each}.values())
    if program_name:
        programs = [each for each in programs
                    if f" name {program_name} " in output("bpftool", "prog", "show", "id", each["prog_id"])]
    maps = {each["map_id"]: each for each in held if "map_type" in each}.values()
    return BpfUse(sum(int(each["run_time_ns"]) for each in programs) / 1e9,
                  sum(int(each["run_cnt"]) for each in programs), sum(int(each["memlock"]) for each in maps))


@dataclass
class Run:
    """One capture. The figures are filled in as it ends."""
    pid: int
    path: Path
    start_up_seconds: float
    summary: str = ""
    cpu_seconds: float = 0
    naming_seconds: float = 0  # of cpu_seconds, from the end of the capture on
    bpf_seconds: float = 0
    peak_bytes: int = 0

    def steady_cost(self) -> str:
        """The agent's and BPF's time but for start-up, as a share of the CPU time that was profiled."""
        agent, profiled = self.cpu_seconds - self.start_up_seconds, self.total("cpu") / 1e9
        return (f"{(agent + self.bpf_seconds) / profiled:.3%} (agent {agent * 1e3:.0f} ms, of which naming"
                f" {self.naming_seconds * 1e3:.0f}; BPF {self.bpf_seconds * 1e3:.0f} ms; of {profiled:.0f} s)")

    def total(self, sample_type: str, *flags: str) -> float:
        top = output(ROOT / "build/bin/podprof", "top", self.path, "--type", sample_type, "--output", "json", *flags)
        return float(json.loads(top)["total"])


def cpu_so_far(pid: int) -> float:
    # The id of a process's CPU clock, as clock_getcpuclockid makes it.
    return time.clock_gettime(~pid << 3 | 2)


def spread(values: list[float], digits: int = 2) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def recording(path: Path, pid: int, *flags: object) -> ContextManager[Run]:
    return metered(path, AGENT, "record", "-o", path, "--pid", pid, *flags)


@contextlib.contextmanager
def metered(path: Path, *command: object) -> Iterator[Run]:
    with running(*command, stderr=subprocess.PIPE) as agent:
        assert agent.stderr is not None
        if not (line := agent.stderr.readline()).startswith("recording"):
            raise RuntimeError(line + agent.stderr.read())
        run = Run(agent.pid, path, cpu_so_far(agent.pid))
        yield run
        bpf, before_naming = bpf_use(agent.pid), cpu_so_far(agent.pid)
        agent.send_signal(signal.SIGINT)
        # The heap only grows until the end, and peaks as the frames are named.
        while heap := fields(Path(f"/proc/{agent.pid}/status")).get("RssAnon"):
            run.peak_bytes = max(run.peak_bytes, int(heap.split()[0]) * 1024 + bpf.map_bytes)
            time.sleep(0.001)
        run.cpu_seconds, run.bpf_seconds = cpu_to_end(agent), bpf.seconds
        run.naming_seconds = run.cpu_seconds - before_naming
        run.summary = agent.stderr.read().split(": ", 1)[-1].strip()


def record(path: Path, pid: int, seconds: float, *flags: object) -> Run:
    with recording(path, pid, *flags) as run:
        time.sleep(seconds)
    return run
