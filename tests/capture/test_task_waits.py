"""The time that goroutines, virtual threads and asyncio tasks spend parked."""

import signal
import time

import pytest
from support.agent import WORKLOADS, record, recording
from support.cli import answer, podprof
from support.java import java_home
from support.native import SOURCES, build_go, run
from support.pprof import Profile, holds_chain
from support.runtimes import tool, warm

QUEUE = SOURCES / "waits_for/Queue.java"
LEDGER = SOURCES / "waits_for/ledger.py"


def parked(profile, function):
    """How many tasks were in that function on average."""
    return sum(sample.values["task_wait"] for sample in profile.under(function)) / profile.wire.duration_nanos


@pytest.mark.parametrize("version", ["1.19", "1.26"])
def test_the_queue_for_a_mutex_comes_first_with_its_true_time(version):
    with warm(build_go(version, "queue.go", "-ldflags=-s -w"), 0) as process:
        profile = record("--duration", "3s", "--pid", process.pid, types="cpu,task-waits")
    assert not profile.notices
    assert parked(profile, "main.takeLedger") == pytest.approx(9, rel=0.1)
    assert parked(profile, "main.writeLedger") == pytest.approx(1, rel=0.2)
    queued = profile.under("main.takeLedger")
    assert {"semacquire" if version == "1.19" else "sync.Mutex.Lock"} <= {each.labels["task.state"] for each in queued}
    assert {each.labels["span_id"] for each in queued} == {f"{number:016x}" for number in range(1, 11)}
    assert_comes_first(profile, "main.takeLedger")


def assert_comes_first(profile, function):
    data = profile.wire.SerializeToString()
    rows = answer("top", "-", "--type=task-waits", "--charge=caller", stdin=data)["functions"]
    assert next(row["name"] for row in rows if row["name"] != "[idle waits]") == function
    first = answer("explain", "-", stdin=data)["findings"][0]
    assert (first["id"], first["function"]) == ("lock-contention", function)


def states(profile, function):
    return {each.labels["task.state"] for each in profile.under(function) if each.values["task_wait"]} - {"runnable"}


@pytest.mark.parametrize("jdk, lock, flag", [
    (21, "lock", "-XX:+UseG1GC"), (25, "lock", "-XX:+UseSerialGC"), (25, "monitor", "-XX:+UseG1GC"),
    (25, "lock", "-XX:+UseCompactObjectHeaders"), (25, "lock", "-Xcomp")])
def test_virtual_threads_that_queue(jdk, lock, flag, tmp_path):
    run(java_home(21) / "bin/javac", "-d", tmp_path, QUEUE)
    with warm(java_home(jdk) / "bin/java", "-Xmx64m", "-XX:TieredStopAtLevel=1", flag, "-cp", tmp_path, "Queue",
              lock) as process:
        profile = record("--duration", "3s", "--pid", process.pid, types="cpu,task-waits")
    assert not profile.notices
    writing = parked(profile, "Queue.writeLedger")
    assert writing == pytest.approx(1, rel=0.2), profile.commonest("task_wait")
    assert parked(profile, "Queue.takeLedger") - writing == pytest.approx(9, rel=0.15)
    assert parked(profile, "Queue.idle") == pytest.approx(20, rel=0.15)
    assert [states(profile, f"Queue.{name}") for name in ("takeLedger", "consume", "idle")] == [
        {"lock", "sleep"}, {"queue"}, {"network"}]
    assert all(sample.whole and "java.lang.VirtualThread.run" in sample.names for sample in profile.under("Queue.idle"))
    assert_comes_first(profile, "Queue.takeLedger")


@pytest.mark.parametrize("package", ["python=3.14", "python=3.15"])
def test_asyncio_tasks_that_queue(package):
    with warm(tool("python3", package), LEDGER) as process:
        profile = record("--duration", "3s", "--pid", process.pid, types="cpu,task-waits")
    assert not profile.notices
    for function, count, state in [("take_ledger", 9, "lock"), ("write_ledger", 1, "sleep"), ("consume", 1, "queue"),
                                   ("idle", 20, "network")]:
        assert parked(profile, function) == pytest.approx(count, rel=0.15), profile.commonest("task_wait")
        assert states(profile, function) == {state}
    for sample in profile.under("take_ledger"):
        assert sample.whole and holds_chain(sample.names, ["serve", "take_ledger", "Lock.acquire"])
    assert_comes_first(profile, "take_ledger")


def test_a_python_whose_tasks_cannot_be_read_is_named():
    with warm("/usr/bin/python3", LEDGER) as process:
        profile = record("--duration", "300ms", "--pid", process.pid, types="task-waits")
    assert "3.11" in profile.notices["TasksNotRead"] and "3.14" in profile.notices["TasksNotRead"]


def test_ten_thousand_goroutines_are_sampled_and_weighted():
    with warm(build_go("1.26", "queue.go", "-ldflags=-s -w"), 10_000) as process:
        profile = record("--duration", "3s", "--pid", process.pid, types="task-waits")
    assert parked(profile, "main.idle") == pytest.approx(10_000, rel=0.1)
    assert profile.quality.samples < 10_000


def test_the_time_after_the_last_round_counts(tmp_path):
    with warm(build_go("1.26", "queue.go", "-ldflags=-s -w"), 0) as process:
        with recording(tmp_path / "p", "--type", "task-waits", "--pid", process.pid) as agent:
            time.sleep(1)
            agent.send_signal(signal.SIGSTOP)
            time.sleep(2)
            agent.terminate()
            agent.send_signal(signal.SIGCONT)
    assert parked(Profile.read(tmp_path / "p"), "main.takeLedger") == pytest.approx(9, rel=0.1)


@pytest.mark.parametrize("language", ["go", "java", "python"])
def test_off_cpu_says_what_it_cannot_see(language):
    command = {"go": lambda: [build_go("1.26", "queue.go", "-ldflags=-s -w"), 0],
               "java": lambda: [java_home(25) / "bin/java", QUEUE, "lock"],
               "python": lambda: [tool("python3", "python=3.14"), LEDGER]}[language]()
    with warm(*command) as process:
        profile = record("--duration", "500ms", "--pid", process.pid, types="off-cpu")
    assert "task-waits" in podprof("top", "-", stdin=profile.wire.SerializeToString()).stderr


def test_says_when_no_program_has_tasks():
    with warm(WORKLOADS / "causes", "lock-contention") as process:
        profile = record("--duration", "300ms", "--pid", process.pid, types="task-waits")
    assert "use off-cpu" in profile.notices["TasksNotRead"]
