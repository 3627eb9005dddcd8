"""How the agent's cost grows with samples, processes and threads."""

import time

from measure import MIB, WORKLOADS, Run, record, running, scratch

SECONDS = 5


def report(what: str, small: Run, large: Run) -> None:
    few, many = (each.cpu_seconds - each.start_up_seconds for each in (small, large))
    print(f"ten times the {what}: {large.cpu_seconds / small.cpu_seconds:.1f} times the CPU, {many / few:.1f} without"
          f" start-up; {small.peak_bytes / MIB:.0f} to {large.peak_bytes / MIB:.0f} MiB; target 10")


def run() -> None:
    with scratch() as folder:
        path = folder / "p"
        with running(WORKLOADS / "split", 600) as target:
            report("samples", *(record(path, target.pid, SECONDS, "--frequency", rate) for rate in (100, 1000)))
        runs = []
        for count in (30, 300):
            script = f'for i in $(seq {count}); do nice "$0" 600 & done; wait'
            with running("sh", "-c", script, WORKLOADS / "split") as target:
                time.sleep(3)
                runs.append(record(path, target.pid, SECONDS, "--frequency", 100))
        report("processes", *runs)
        runs = []
        for count in (300, 3000):
            with running(WORKLOADS / "waits", "sleepers", count) as target:
                time.sleep(2)
                runs.append(record(path, target.pid, SECONDS, "--type", "cpu,off-cpu"))
        report("threads", *runs)


if __name__ == "__main__":
    run()
