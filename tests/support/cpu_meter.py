"""The truth that profiles are compared with: what the kernel charged to a container's cgroup, over time."""

import bisect
import threading
import time
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")


def usage_reader(container_id):
    if (CGROUPS / "cgroup.controllers").exists():
        path = next(CGROUPS.glob(f"**/{container_id}/cpu.stat"))
        return lambda: int(path.read_text().split()[1]) / 1e6
    path = next((CGROUPS / "cpuacct").resolve().glob(f"**/{container_id}/cpuacct.usage"))
    return lambda: int(path.read_text()) / 1e9


class CpuMeter:
    """Meters a pod's first container until the block ends, or the container does."""

    def __init__(self, namespace, pod):
        container = namespace.get(f"pod/{pod}")["status"]["containerStatuses"][0]["containerID"]
        self._read = usage_reader(container.split("://")[1])
        self._readings = [(time.time(), self._read())]
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._meter)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _meter(self):
        while not self._done.wait(0.05):
            try:
                self._readings.append((time.time(), self._read()))
            except OSError:
                return

    def _at(self, moment):
        after = min(max(bisect.bisect(self._readings, (moment,)), 1), len(self._readings) - 1)
        (t0, used0), (t1, used1) = self._readings[after - 1], self._readings[after]
        return used0 + (used1 - used0) * min(max((moment - t0) / (t1 - t0), 0), 1)

    def seconds_between(self, start, end):
        return self._at(end) - self._at(start)
