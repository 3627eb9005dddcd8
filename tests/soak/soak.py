"""A session of every type, and a flight recorder, while pods, processes and programs come and go. See scripts/soak."""

import collections
import csv
import itertools
import json
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from support.agent import WORKLOADS
from support.cli import PODPROF
from support.cluster import ROOT, Namespace
from support.java import java_home
from support.native import SOURCES, build_go, build_id, run
from support.one_node import installed
from support.runtimes import tool
from support.sessions import Session, holes, labelled, language_pod, run_pods, windows

STEP_SECONDS = 20
WINDOW_SECONDS = 20
PASSING_PODS = 3
POD_CPU = "40m"
SAMPLE_TYPES = {"cpu": "cpu", "off-cpu": "off_cpu", "alloc": "alloc_space", "heap": "inuse_space", "growth": "growth",
                "goroutines": "goroutines", "task-waits": "task_wait", "wakers": "wakers"}

# By how much the last third's lowest reading may exceed the middle third's: a share, and an amount. Readings swing with
# the pods that are alive, and a leak lifts their floor. In the first third, caches and the status's bounded lists fill.
ALLOWED_GROWTH = {"anon_kb": (0.05, 1024), "mappings": (0.05, 8), "descriptors": (0, 8), "threads": (0, 1),
                  "status_bytes": (0.05, 0)}

PYTHON = """
def build(depth):
    return [build(depth - 1) for _ in range(4)] if depth else bytearray(2000)
for turn in range(200):
    exec(f"def turn_{turn}(): build(4)\\nturn_{turn}()")
"""


def forever(*commands):
    return ["sh", "-c", f"while :; do {'; '.join(commands)}; sleep 1; done"]


def programs(app):
    """The command of each kind of pod. Each starts short processes without end."""
    app.mkdir(mode=0o755)
    shutil.copy(build_go("1.19", "shapes.go"), app / "go")
    (app / "turns.py").write_text(PYTHON)
    split = WORKLOADS / "split"
    id_offset = split.read_bytes().index(bytes.fromhex(build_id(split)))
    # With a build ID of its own, each copy is a program that the agent has never seen.
    unseen = ["cp /workloads/split /tmp/unseen",
              f"dd if=/dev/urandom of=/tmp/unseen bs=1 seek={id_offset} count=16 conv=notrunc 2>/dev/null",
              "/tmp/unseen 0.08", "rm /tmp/unseen"]
    return {
        "native": forever(*unseen, "timeout 1 /workloads/many_stacks 0.05", "ls -lR /bin | sort >/dev/null"),
        "go": forever("/app/go allocate </dev/null", "/app/go calls </dev/null"),
        "python": forever("/runtime/bin/python3 /app/turns.py"),
    }


def usage_of(cluster, program):
    script = f"cd /proc/$(pidof -s {program}) && pwd && ls fd | wc -l && wc -l <maps && cat status"
    folder, descriptors, mappings, status = cluster.on_node("node1", "sh", "-c", script).stdout.split("\n", 3)
    field = {name: int(value) for name, value in re.findall(r"^(\w+):\s+(\d+)", status, re.MULTILINE)}
    return {"pid": int(Path(folder).name), "anon_kb": field["RssAnon"], "resident_kb": field["VmRSS"],
            "mappings": int(mappings), "descriptors": int(descriptors), "threads": field["Threads"]}


def reading(cluster, session):
    usage = {f"{part} {name}": value for part in ("agent", "operator")
             for name, value in usage_of(cluster, f"podprof-{part}").items()}
    return usage | {"session status_bytes": len(json.dumps(session.get()["status"]))}


def churn(namespace, session, pod, kinds, minutes):
    """Replaces a pod and takes a reading at every step."""
    readings = []
    alive = collections.deque()
    start = time.monotonic()
    with open(ROOT / "build/soak.csv", "w", buffering=1) as file:
        table = csv.writer(file)
        for step, kind in enumerate(itertools.cycle(kinds)):
            if len(alive) == PASSING_PODS:
                namespace.kubectl("delete", "pod", alive.popleft(), "--wait=false")
            alive.append(f"{kind}-{step}")
            namespace.apply(pod(alive[-1], kind))
            time.sleep(STEP_SECONDS - (time.monotonic() - start) % STEP_SECONDS)
            readings.append({"seconds": round(time.monotonic() - start)} | reading(namespace.cluster, session))
            table.writerows([readings[0].keys()] * (step == 0) + [readings[-1].values()])
            if readings[-1]["seconds"] >= minutes * 60:
                return readings


def growth_faults(readings):
    third = len(readings) // 3
    print(f"{'':24}{'middle third':>14}{'last third':>14}{'most':>14}")
    for column in list(readings[0])[1:]:
        values = [each[column] for each in readings]
        measure = column.split()[1]
        if measure == "pid":
            yield from [f"the {column} changed: it was restarted"] * (len(set(values)) > 1)
            continue
        middle, last = min(values[-2 * third:-third]), min(values[-third:])
        print(f"{column:24}{middle:14.0f}{last:14.0f}{max(values):14}")
        if measure in ALLOWED_GROWTH:
            share, amount = ALLOWED_GROWTH[measure]
            if last > middle * (1 + share) + amount:
                yield f"{column} grew from {middle:.0f} to {last:.0f}"


def result_faults(profiles, status, minutes):
    spans = windows(profiles, "node1")
    samples = [sample for profile in profiles for sample in profile.samples]
    pods = {sample.labels["k8s.pod.name"] for sample in samples}
    processes = {(sample.labels["k8s.pod.name"], sample.labels["process.pid"]) for sample in samples}
    print(f"{len(spans)} windows, {len(pods)} pods, {len(processes)} processes")
    print(json.dumps(status["quality"], indent=1))
    if holes(spans) or status["quality"].get("gaps") or spans[-1][1] - spans[0][0] < minutes * 60:
        yield f"the windows from {spans[0][0]} to {spans[-1][1]} have gaps: {holes(spans)}"
    if (stored := sum(profile.quality.samples for profile in profiles)) != status["samples"]:
        yield f"the status counts {status['samples']} samples, and the store holds {stored}"
    late = [sample for profile in sorted(profiles, key=lambda each: each.wire.time_nanos)[-len(profiles) // 3:]
            for sample in profile.samples]
    for kind in SAMPLE_TYPES.values():
        if not any(sample.values[kind] for sample in late):
            yield f"the last third has no {kind}"
    for kind in {"native", "go", "python", "java"} - {frame.type for sample in late for frame in sample.frames}:
        yield f"the last third has no {kind} frames"


def lasting_pods(app, python):
    """Services whose goroutines, virtual threads and asyncio tasks queue for a lock."""
    shutil.copy(build_go("1.26", "queue.go"), app / "queue")
    shutil.copy(SOURCES / "waits_for/ledger.py", app)
    run(java_home(25) / "bin/javac", "-d", app, SOURCES / "waits_for/Queue.java")
    java = ["/runtime/lib/jvm/bin/java", "-Xmx64m", "-cp", "/app", "Queue", "lock"]
    return [language_pod("goroutines", app, ["/app/queue", "100"], app),
            language_pod("asyncio", python, ["/runtime/bin/python3", "/app/ledger.py"], app),
            language_pod("virtual", tool("java", "openjdk=25").parents[1], java, app)]


def recorder_faults(namespace, recorder):
    namespace.cluster.run(PODPROF, "fire", "session/recorder", "-n", namespace.name)
    status = recorder.until(lambda status: status["firings"]["total"] > 0 and status["samples"] > 0, "its firing")
    if status["firings"]["total"] != 1 or status["quality"].get("gaps"):
        yield f"the recorder has {status['firings']}, and {status['quality']}"


def soak(podprof, minio, folder, minutes):
    commands = programs(folder / "app")
    python = tool("python3", "python=3.14").parents[1]

    def pod(name, kind):
        return language_pod(name, python, commands[kind], folder / "app", cpu=POD_CPU)

    with Namespace.created(podprof.cluster, "soak") as namespace:
        run_pods(namespace, pod("lasting", "native"), *lasting_pods(folder / "app", python))
        session = Session(namespace, "soak", labelled("mixed"), duration="continuous", window=f"{WINDOW_SECONDS}s",
                          types=list(SAMPLE_TYPES), output={"store": "minio"})
        recorder = Session(namespace, "recorder", labelled("mixed"), duration="continuous", types=["cpu", "growth"],
                           trigger={"after": "0s", "when": [{"oomKill": True}]}, output={"store": "minio"})
        session.capturing()
        recorder.capturing()
        print(f"capturing for {minutes} minutes in {podprof.cluster.folder}")
        faults = list(growth_faults(churn(namespace, session, pod, commands, minutes)))
        faults += recorder_faults(namespace, recorder)
        session.edit(stop=True)
        status = session.until(lambda status: status["Finished"], "the end", timeout=600)
        faults += [f"the session ended as {status['phase']}: {status['message']}"] * (status["phase"] != "Succeeded")
        return faults + list(result_faults(minio.profiles(session), status, minutes))


def main():
    with installed() as (podprof, minio), tempfile.TemporaryDirectory() as folder:
        faults = soak(podprof, minio, Path(folder), int(sys.argv[1]))
    sys.exit("\n".join(f"FAILED: {fault}" for fault in faults) or None)


if __name__ == "__main__":
    main()
