"""CPU profiles from perf events alone, and when the agent turns to them."""

import os
import signal
import subprocess

import pytest
from support import java
from support.agent import AGENT, WORKLOADS, record, recording, running
from support.cgroup import cpu_limited, cpu_preferred
from support.cluster import wait_until
from support.native import PLAIN, assert_chains, assert_mostly_whole, build, build_go, copy, debug_path, run
from support.pprof import Profile, assert_split
from support.runtimes import cpu_seconds, record_for_cpu

SPLIT = WORKLOADS / "split"
PERF = ("--sampler", "perf")
GO_MAIN = "runtime.goexit;runtime.main;main.main"


def denied(calls):
    return [build(source="deny.c"), calls]


def refusal(tmp_path, under, *flags):
    result = subprocess.run([*under, AGENT, "record", *flags, "-o", tmp_path / "p", "--", "true"],
                            capture_output=True, text=True)
    assert result.returncode == 1
    return result.stderr


def test_takes_over_where_bpf_is_denied_and_needs_no_call_that_is_newer_than_linux_4_19():
    # Where the target takes turns on a CPU, its total has a sampling error of 4 or 5%. So it is given one.
    with cpu_preferred() as preferred, running(SPLIT, 100, 0, 0, 100):  # a bystander, which would spoil the split
        profile = record("--", "sh", "-c", f"{SPLIT} 2; true", types="cpu,off-cpu",
                         under=[*preferred, *denied("bpf,openat2,pidfd_open")])
    assert_split(profile, at_least=700)
    assert_mostly_whole(profile)
    lost = profile.lost.get("RingFull", 0) * profile.wire.period
    assert profile.total("cpu") + lost == pytest.approx(2e9, rel=0.1), profile.lost
    assert set(profile.notices) == {"SampledWithoutBPF", "TypeNeedsBPF"}
    assert "seccomp profile denies bpf()" in profile.notices["SampledWithoutBPF"]
    labels = profile.under("hot")[0].labels
    assert labels["process.executable.name"] == labels["thread.name"] == "split"


@pytest.mark.parametrize("seconds_after", [0, 0.5], ids=["at the end", "midway"])
def test_what_a_full_ring_lost_is_counted_once(seconds_after, tmp_path):
    def let_run(seconds):
        until = cpu_seconds(target.pid) + seconds
        wait_until(lambda: cpu_seconds(target.pid) >= until, "the target's CPU time")

    # On a CPU that it had to share, it would get only an estimated part of the ring's losses.
    cpu = min(os.sched_getaffinity(0))
    with cpu_preferred() as preferred, running(*preferred, "taskset", "-c", cpu, SPLIT, 100) as target:
        with recording(tmp_path / "p", *PERF, "--frequency", 99, "--pid", target.pid) as agent:
            before = cpu_seconds(target.pid)
            let_run(0.3)
            agent.send_signal(signal.SIGSTOP)
            let_run(2)
            if seconds_after:
                agent.send_signal(signal.SIGCONT)
                let_run(seconds_after)
            used = cpu_seconds(target.pid) - before
            agent.terminate()
            agent.send_signal(signal.SIGCONT)
    profile = Profile.read(tmp_path / "p")
    lost = profile.lost["RingFull"] * profile.wire.period
    assert profile.total("cpu") + lost == pytest.approx(used * 1e9, rel=0.2)


def test_is_not_chosen_against_the_users_word_or_for_other_types(tmp_path):
    for flags in (["--sampler", "bpf"], ["--type", "off-cpu"]):
        assert "seccomp profile denies bpf()" in refusal(tmp_path, denied("bpf"), *flags)
    assert "no other type than cpu" in refusal(tmp_path, [], *PERF, "--type", "alloc")
    assert "seccomp profile denies perf_event_open()" in refusal(tmp_path, denied("bpf,perf_event_open"))


def test_takes_a_cgroup_from_another_cgroup_namespace_and_names_the_kernel():
    with running("unshare", "--pid", "--fork", "--kill-child", "sh", "-c",
                 "read go; exec dd if=/dev/zero of=/dev/null bs=64", stdin=subprocess.PIPE) as outer, \
            running(SPLIT, 100):
        [inner] = wait_for_children(outer.pid)
        with cpu_limited(inner, 1) as cgroup:
            try:
                print(file=outer.stdin, flush=True)
                profile = record(*PERF, "--cgroup", cgroup, "--duration", "2s", under=["unshare", "--cgroup"])
            finally:
                outer.kill()
    assert {(each.labels["process.executable.name"], each.labels["process.pid"]) for each in profile.samples} == {
        ("dd", "1")}
    in_kernel = profile.under("vfs_read")
    assert in_kernel and all(sample.whole and sample.frames[-1].address < 1 << 20 for sample in in_kernel)


def wait_for_children(pid):
    return wait_until(lambda: run("cat", f"/proc/{pid}/task/{pid}/children").split(), "a child")


def test_links_stay_inside_the_root_without_openat2(tmp_path):
    """The debug file is found by a link that would lead elsewhere outside the process's root."""
    program = build("-static", "-g")
    stripped = copy(program, tmp_path / "shapes")
    run("strip", stripped)
    copy(program, tmp_path / "kept/shapes.debug")
    debug_path(tmp_path, program).symlink_to("../" * 12 + "absolute/shapes.debug")
    (tmp_path / "absolute").symlink_to("/kept")
    profile = record(*PERF, "--", "chroot", tmp_path, "/shapes", "plain", under=denied("openat2"), frequency=999,
                     stdin=subprocess.DEVNULL)
    assert_chains(profile, f"_start;...;main;{PLAIN}")


def test_a_stack_past_the_copy_is_counted_as_cut():
    profile = record(*PERF, "--", build("-DFRAME_BYTES=4000", source="split.cc", compiler="g++"), 0.3)
    assert profile.under("hot") and not any(sample.whole for sample in profile.under("hot"))


@pytest.mark.parametrize("shape, chain, through", [
    ("calls", "main.calls;main.inlinedOuter;main.inlinedInner;main.spin", None),
    ("allocate", "main.allocate;runtime.makeslice;runtime.mallocgc;...;runtime.(*mheap).alloc;runtime.systemstack;"
     "runtime.(*mheap).alloc.func1;...", "runtime.(*mheap).alloc.func1"),
], ids=["goroutine", "systemstack"])
def test_go(shape, chain, through):
    program = build_go("1.26", "shapes.go", "-ldflags=-s -w")
    profile = record(*PERF, "--", program, shape, frequency=999, stdin=subprocess.DEVNULL)
    assert profile.quality.complete_stacks >= 0.95 * profile.quality.samples, profile.commonest()
    if through:
        profile.samples = profile.under("runtime.(*mcache).allocLarge")
    assert_chains(profile, f"{GO_MAIN};{chain}", through=through, at_least=3)


def test_java(tmp_path):
    with java.scene(java.java_home(java.JDKS[-1]), java.compile_scenes(tmp_path), "split") as process:
        profile = record_for_cpu(process, 1.5, *PERF)
    assert_split(profile, java.CHAIN, java.LEAVES)
