"""Off-CPU time and the timeline, against threads that wait in known ways."""

import contextlib
import gzip
import subprocess
import time

import pytest
from support.agent import WORKLOADS, record, recording, running
from support.cgroup import cpu_limited
from support.pprof import Profile, holds_chain


@contextlib.contextmanager
def scene(*arguments):
    with running(WORKLOADS / "waits", *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        while process.stdout.readline() != "started\n":
            assert process.poll() is None
        yield process


def off_cpu(profile, thread, function=None, state=None):
    return profile.total("off_cpu", lambda sample: sample.labels["thread.name"] == thread
                         and function in [None, *sample.names] and state in (None, sample.labels["thread.state"]))


def assert_time_adds_up(profile, *threads):
    for thread in threads:
        on_cpu = profile.total("cpu", lambda sample: sample.labels["thread.name"] == thread)
        assert on_cpu + off_cpu(profile, thread) == pytest.approx(profile.wire.duration_nanos, rel=0.05), thread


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
    assert_time_adds_up(profile, "holder", "locker", "timers", "socket", "disk")
    for thread, function, state in [("locker", "wait_for_lock", "sleeping"), ("socket", "wait_for_socket", "sleeping"),
                                    ("disk", "wait_for_disk", "uninterruptible")]:
        blocked = off_cpu(profile, thread) - off_cpu(profile, thread, state="runnable")
        assert off_cpu(profile, thread, function, state) > 0.95 * blocked > 0, profile.commonest("off_cpu")
    long, short = (off_cpu(profile, "timers", function, "sleeping") for function in ("nap_long", "nap_short"))
    assert long / (long + short) == pytest.approx(0.75, abs=0.05)
    assert profile.share(lambda sample: sample.whole, "off_cpu") > 0.99


def test_throttled_time_is_runnable():
    with scene("burner") as target, cpu_limited(target.pid, 0.2):
        profile = record("--duration", "4s", "--pid", target.pid, types="cpu,off-cpu", frequency=999)
        target.kill()
        target.wait()
    assert_time_adds_up(profile, "burner")
    assert off_cpu(profile, "burner", "burn", "runnable") > 0.75 * profile.wire.duration_nanos


def test_a_rare_long_wait_is_not_lost_among_short_ones(tmp_path):
    with scene("ping-pong") as target:
        with recording(tmp_path / "p", "--type", "cpu,off-cpu", "--frequency", 999, "--pid", target.pid):
            while target.stdout.readline() != "rare wait over\n":
                pass
            start = time.monotonic()
            waits = 0
            while waits < 3 or time.monotonic() < start + 3:
                waits += target.stdout.readline() == "rare wait over\n"
    profile = Profile.read(tmp_path / "p")
    long = [event for event in profile.timeline if event.length > 0.45e9
            and (event.sample.labels["thread.name"], event.sample.labels["thread.state"]) == ("ping", "sleeping")]
    assert len(long) >= 2 or off_cpu(profile, "ping", "wait_rarely") > 1.4e9
    assert all("wait_rarely" in event.sample.names for event in long)
    assert off_cpu(profile, "ping", "wait_rarely") > (waits - 0.5) * 0.5e9
    assert profile.quality.samples < 20_000 * waits, "most short waits have no stack"
    assert_time_adds_up(profile, "ping", "pong")


def test_follows_a_command_from_its_start_to_its_end():
    profile = record("--", "sh", "-c", "sleep 1; true", types="off-cpu")
    asleep = profile.total("off_cpu", lambda sample: holds_chain(sample.names, ["do_nanosleep", "schedule"])
                           and sample.whole and sample.labels["thread.state"] == "sleeping")
    assert asleep == pytest.approx(1e9, rel=0.05), profile.commonest("off_cpu")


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
