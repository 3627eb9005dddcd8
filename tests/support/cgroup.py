"""A throwaway cgroup with a CPU limit."""

import contextlib
import os
import time
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")


@contextlib.contextmanager
def cpu_limited(pid, share):
    """Holds a process to a share of one CPU. The process must have ended before the block does."""
    version_2 = (ROOT / "cgroup.controllers").exists()
    folder = (ROOT if version_2 else ROOT / "cpu") / f"podprof-test-{os.getpid()}"
    folder.mkdir()
    try:
        (folder / ("cpu.max" if version_2 else "cpu.cfs_quota_us")).write_text(str(int(share * 100_000)))
        (folder / "cgroup.procs").write_text(str(pid))
        yield folder
    finally:
        for _ in range(100):
            with contextlib.suppress(OSError):
                folder.rmdir()
                break
            time.sleep(0.05)
