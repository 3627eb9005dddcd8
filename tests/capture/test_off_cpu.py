"""Off-CPU time and the timeline, against threads that wait in known ways."""

import contextlib
import gzip
import subprocess
import time

import pytest
from support.agent import WORKLOADS, record, recording, running
from support.cgroup import cpu_limited
from support.pprof import Profile, holds_chain
from support.stalls import share_of_long_naps, stolen_nanos


@contextlib.contextmanager
def scene(*arguments, under=()):
    with running(*under, WORKLOADS / "waits", *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        while process.stdout.readline() != "started\n":
            assert process.poll() is None
        process.stolen_before = stolen_nanos()
        yield process


def off_cpu(profile, thread, function=None, state=None):
    return profile.total("off_cpu", lambda sample: sample.labels["thread.name"] == thread
                         and function in [None, *sample.names] and state in (None, sample.labels["thread.state"]))


def assert_time_adds_up(profile, target, *threads):
    duration = profile.wire.duration_nanos
    stolen = min(stolen_nanos() - target.stolen_before, 0.2 * duration)
    for thread in threads:
        on_cpu = profile.total("cpu", lambda sample: sample.labels["thread.name"] == thread)
        assert 0.95 * duration - stolen <= on_cpu + off_cpu(profile, thread) <= 1.05 * duration, thread


def test_counts_threads_that_sleep_through_the_whole_capture():
    with scene("sleepers") as target:
        profile = record("--duration", "6s", "--pid", target.pid, types="off-cpu")
    assert profile.sample_types == [("off_cpu", "nanoseconds")]
    assert profile.wire.duration_nanos >= 6e9
    total = off_cpu(profile, "sleeper", "sleep_for_ever", "sleeping")
    assert total == pytest.approx(10 * profile.wire.duration_nanos, rel=0.02), profile.commonest("off_cpu")
    for sample in profile.under("sleep_for_ever"):
        assert sample.whole and "hrtimer_nanosleep" in sample.names
        assert not any(name.startswith("bpf_") for name in sample.names)


def test_time_lands_on_the_right_function_and_state(tmp_path):
    with scene("mixed", tmp_path) as target:
        profile = record("--duration", "5s", "--pid", target.pid, types="cpu,off-cpu", frequency=999)
    assert_time_adds_up(profile, target, "holder", "locker", "timers", "socket", "disk")
    for thread, function, state in [("locker", "wait_for_lock", "sleeping"), ("socket", "wait_for_socket", "sleeping"),
                                    ("disk", "wait_for_disk", "uninterruptible")]:
        blocked = off_cpu(profile, thread) - off_cpu(profile, thread, state="runnable")
        assert off_cpu(profile, thread, function, state) > 0.95 * blocked > 0, profile.commonest("off_cpu")
    share = share_of_long_naps(profile, ("nap_long", 9e6), ("nap_short", 3e6), "timers")
    assert share == pytest.approx(0.75, abs=0.05)
    assert profile.share(lambda sample: sample.whole, "off_cpu") > 0.99


def test_throttled_time_is_runnable():
    with scene("burner") as target, cpu_limited(target.pid, 0.2):
        profile = record("--duration", "4s", "--pid", target.pid, types="cpu,off-cpu", frequency=999)
        target.kill()
        target.wait()
    assert_time_adds_up(profile, target, "burner")
    assert off_cpu(profile, "burner", "burn", "runnable") > 0.75 * profile.wire.duration_nanos


def test_a_rare_long_wait_is_not_lost_among_short_ones(tmp_path):
    # Across CPUs, ticks that fall in a switch go to the idle task. scripts/bench off_cpu measures that loss.
    with scene("ping-pong", under=("taskset", "-c", "0")) as target:
        with recording(tmp_path / "p", "--type", "cpu,off-cpu", "--frequency", 999, "--pid", target.pid):
            start, waits = time.monotonic(), 0
            while waits < 3 or time.monotonic() < start + 3:
                waits += float(target.stdout.readline()) > start
    profile = Profile.read(tmp_path / "p")
    long = [event for event in profile.timeline if event.length > 0.45e9
            and (event.sample.labels["thread.name"], event.sample.labels["thread.state"]) == ("ping", "sleeping")]
    assert len(long) >= 2 or off_cpu(profile, "ping", "wait_rarely") > 1.4e9
    # A stall may make one of the short waits long. The total below would miss a rare wait on the wrong stack.
    assert sum("wait_rarely" not in event.sample.names for event in long) <= 1
    assert off_cpu(profile, "ping", "wait_rarely") > (waits - 0.5) * 0.5e9
    assert profile.quality.samples < 20_000 * waits, "most short waits have no stack"
    assert_time_adds_up(profile, target, "ping", "pong")


def test_follows_a_command_from_its_start_to_its_end():
    profile = record("--", "sh", "-c", "sleep 1; true", types="off-cpu")
    asleep = profile.total("off_cpu", lambda sample: holds_chain(sample.names, ["do_nanosleep", "schedule"])
                           and sample.whole and sample.labels["thread.state"] == "sleeping")
    assert 0.95e9 <= asleep <= profile.wire.duration_nanos, profile.commonest("off_cpu")


def test_the_timeline_shows_bursts_at_their_times():
    with scene("bursts") as target:
        profile = record("--duration", "4s", "--pid", target.pid, types="cpu,off-cpu")
    burning = [event.time for event in profile.timeline if "burn" in event.sample.names and not event.length]
    assert len(burning) == profile.total("samples", lambda sample: "burn" in sample.names) > 30
    # A preempted thread ends its last short turn late.
    assert sum(moment % 10**9 < 0.21e9 for moment in burning) >= 0.98 * len(burning)
    assert len({moment // 10**9 for moment in burning}) >= 3
    start, end = profile.wire.time_nanos, profile.wire.time_nanos + profile.wire.duration_nanos
    assert all(start - 1e6 <= event.time and event.time + event.length <= end + 1e6 for event in profile.timeline)


def test_the_timeline_takes_at_most_four_bytes_a_sample(tmp_path):
    source = tmp_path / "regex.cc"
    source.write_text('#include <regex>\nbool f(const char* text) { return regex_match(text, std::regex("a+")); }\n')
    # A compiler seldom repeats a stack, which is the worst case.
    profile = record("--", "clang++", "-O2", "-c", source, "-o", "/dev/null")
    assert len(profile.timeline) == profile.quality.samples > 500
    with_timeline = len(gzip.compress(profile.wire.SerializeToString()))
    profile.wire.podprof.ClearField("timeline")
    size = with_timeline - len(gzip.compress(profile.wire.SerializeToString()))
    assert 0 < size / profile.quality.samples <= 4
