"""heap and goroutines of stripped Go programs, against what their own runtimes say."""

import gzip
import re
import socket
import time
import urllib.error
import urllib.request
from collections import Counter

import pytest
from support.agent import record, running
from support.cli import answer, podprof, pprof_top, refusal
from support.explorer import viewing
from support.leaks import capture, do_rounds, started, under
from support.native import build_go, line_of, new_path

STRIP = "-ldflags=-s -w"
each_version = pytest.mark.parametrize("version", ["1.19", "1.26"])


def fetch(address, page, data=None):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/{page}", data) as reply:
        return reply.read()


def assert_heap_agrees(profile, address):
    own = new_path("heap.pb.gz")
    own.write_bytes(fetch(address, "debug/pprof/heap"))
    (total, theirs), (our_total, ours) = (pprof_top("inuse_space", path) for path in (own, profile.path))
    assert our_total == pytest.approx(total, rel=0.01)
    for name, figures in theirs.items():
        # Go's profile leaves out the root of every goroutine, and stops at an earlier depth.
        if figures[1] > total / 100 and not name.startswith("runtime."):
            assert ours[name] == pytest.approx(figures, rel=0.05), name


def own_goroutines(address):
    """By state. The one that serves the request is left out."""
    text = fetch(address, "debug/pprof/goroutine?debug=2").decode()
    return Counter(re.findall(r"^goroutine \d+ \[([^,\]]+)", text, re.M)) - Counter(running=1)


def by_state(profile):
    states = Counter()
    for sample in profile.samples:
        states[sample.labels.get("task.state")] += sample.values["goroutines"]
    return +states


@each_version
@pytest.mark.parametrize("flags", [(STRIP,), (STRIP, "-buildmode=pie")], ids=["stripped", "pie"])
def test_both_agree_with_the_runtime(version, flags):
    with started(build_go(version, "leaks.go", *flags), "leak") as process:
        do_rounds(process, 3)
        profile = capture(process, "heap,goroutines")
        assert_heap_agrees(profile, process.greeting)
        states = own_goroutines(process.greeting)
    # The request has a goroutine that watches its connection, and the listener may not be waiting again yet.
    assert sum((states - by_state(profile)).values()) <= 2 and by_state(profile) - states <= Counter({"IO wait": 1})
    assert profile.wire.podprof.format_version == 2 and not profile.notices and not profile.lost
    assert all(sample.whole and "thread.id" not in sample.labels for sample in profile.samples)

    largest = max(profile.samples, key=lambda sample: sample.values["inuse_space"])
    assert largest.names == ["runtime.goexit", "runtime.main", "main.main", "main.leak", "main.inlinedBlock"]
    assert largest.frames[-1].line == line_of("go/leaks.go", "the leak")
    assert profile.share(under("main.decoy"), "inuse_space") < 0.1
    assert profile.under(*["main.fillCache"] * 4)
    [forgotten] = [sample for sample in profile.under("main.forgotten") if sample.values["goroutines"]]
    assert forgotten.values["goroutines"] == 300 and forgotten.labels["task.state"] == "chan receive"
    line = line_of("go/leaks.go", "the go statement")
    assert forgotten.labels["task.started_by"] == f"main.abandon (leaks.go:{line})"


@pytest.mark.parametrize("mode", ["leak", "churn"])
def test_the_leak_view(mode):
    with started(build_go("1.26", "leaks.go", STRIP), mode) as process:
        windows = [capture(process, "heap,goroutines", rounds=2) for _ in range(4)]
    paths = [window.path for window in windows]
    assert answer("top", *paths)["total"] == windows[-1].total("inuse_space")
    assert "takes 4 readings" in refusal("leaks", *paths[:3])
    memory, goroutines = answer("leaks", *paths), answer("leaks", "--type", "goroutines", *paths)
    if mode == "churn":
        assert memory["leaks"] == goroutines["leaks"] == []
        assert "Nothing keeps rising" in podprof("leaks", *paths).stdout
        return
    assert [(leak["name"], leak["line"]) for leak in memory["leaks"]] == [
        ("main.inlinedBlock", line_of("go/leaks.go", "the leak"))]
    [leak] = goroutines["leaks"]
    assert (leak["name"], leak["first"], leak["last"]) == ("main.forgotten", 200, 800)
    ends = [window.wire.time_nanos + window.wire.duration_nanos for window in windows]
    assert leak["perHour"] == pytest.approx(600 * 3600e9 / (ends[-1] - ends[0]), rel=0.3)


def test_sixty_windows_of_a_steady_heap_are_that_heap_in_every_view(tmp_path):
    with started(build_go("1.26", "leaks.go", STRIP), "leak") as process:
        do_rounds(process, 4)
        window = capture(process, "heap")
    level, folder = window.total("inuse_space"), tmp_path / "hour"
    folder.mkdir()
    window.wire.duration_nanos = 60 * 10**9
    for minute in range(60):
        window.wire.time_nanos += window.wire.duration_nanos
        (folder / f"{minute}.pb.gz").write_bytes(gzip.compress(window.wire.SerializeToString()))
    for view in (["top"], ["tree"], ["callers", "main.leak"], ["leaks"], ["top", "--from=10m", "--to=20m"]):
        assert answer(*view, folder)["total"] == level, view
    assert answer("leaks", folder)["leaks"] == []
    for step in ("20s", "1m", "7m"):
        assert set(answer("series", folder, "--step", step)["series"][0]["values"]) == {level}
    gate = answer("diff", window.path, folder, "--fail-on-increase", 0)
    assert gate["base"]["total"] == gate["new"]["total"] == level
    podprof("export", folder, "-o", tmp_path / "all.pb.gz")
    assert pprof_top("inuse_space", tmp_path / "all.pb.gz")[0] == level
    folded = podprof("export", folder, "--format=folded").stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == level
    with viewing(folder) as explorer:
        routes = ("summary", "functions", "tree", "series", "leaks")
        assert {explorer(route, selection={})["total"] for route in routes} == {level}


def test_a_program_whose_linker_turned_sampling_off_says_so():
    program = build_go("1.26", "shapes.go", STRIP)
    profile = record("--duration", "1s", "--", "sh", "-c", f"sleep 2 | {program} naps", types="heap,goroutines")
    assert "growth" in profile.notices["HeapSamplingOff"]
    assert profile.total("goroutines") >= 1


def test_a_process_that_has_ended_has_no_reading():
    profile = record("--", build_go("1.26", "leaks.go", STRIP), "leak", types="heap,goroutines", input="\n")
    assert not profile.samples and not profile.notices


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def test_prometheus(tmp_path):
    address = free_address()
    (tmp_path / "config").write_text("")
    with running("prometheus", f"--config.file={tmp_path}/config", f"--storage.tsdb.path={tmp_path}",
                 "--log.level=error", f"--web.listen-address={address}") as server:
        deadline = time.monotonic() + 60
        for _ in range(100):
            while True:
                try:
                    fetch(address, "api/v1/query_range?query=time()&start=0&end=10000&step=1")
                    break
                except urllib.error.URLError:
                    assert time.monotonic() < deadline
                    time.sleep(0.1)
        fetch(address, "debug/pprof/heap?gc=1")
        profile = capture(server, "heap,goroutines")
        assert_heap_agrees(profile, address)
        assert profile.total("goroutines") == pytest.approx(sum(own_goroutines(address).values()), abs=3)
