"""Throwaway cgroups with a limit or a weight."""

import contextlib
import os
import re
import time
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
VERSION_2 = (ROOT / "cgroup.controllers").exists()


@contextlib.contextmanager
def _made(parent):
    folder = parent / f"podprof-test-{os.getpid()}"
    folder.mkdir()
    try:
        yield folder
    finally:
        for _ in range(100):
            with contextlib.suppress(OSError):
                folder.rmdir()
                break
            time.sleep(0.05)


def _joining(folder):
    return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', folder / "cgroup.procs"]


def counted():
    """A cgroup with no limit."""
    return _made(ROOT if VERSION_2 else ROOT / "cpuacct")


@contextlib.contextmanager
def cpu_limited(pid, share):
    """Holds a process to a share of one CPU. The process must have ended before the block does."""
    with _made(ROOT if VERSION_2 else ROOT / "cpu") as folder:
        (folder / ("cpu.max" if VERSION_2 else "cpu.cfs_quota_us")).write_text(str(int(share * 100_000)))
        (folder / "cgroup.procs").write_text(str(pid))
        yield folder


@contextlib.contextmanager
def memory_limited(mebibytes):
    """Yields the words to put before a command, so that it runs with that much memory."""
    own = None if VERSION_2 else re.search(":memory:/(.*)", Path("/proc/self/cgroup").read_text())[1]
    with _made(ROOT if VERSION_2 else ROOT / "memory" / own) as folder:
        (folder / ("memory.max" if VERSION_2 else "memory.limit_in_bytes")).write_text(str(mebibytes << 20))
        yield _joining(folder)


@contextlib.contextmanager
def cpu_preferred():
    """The same for a command that need not take turns on a CPU. `nice` would count only within its session."""
    with _made(ROOT if VERSION_2 else ROOT / "cpu") as folder:
        (folder / ("cpu.weight" if VERSION_2 else "cpu.shares")).write_text("10000" if VERSION_2 else "102400")
        yield _joining(folder)
