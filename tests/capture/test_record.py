"""`podprof-agent record`: its targets, its endings, its artifact and its refusals."""

import os
import signal
import subprocess
import time

import pytest
from support.agent import AGENT, WORKLOADS, record, record_while_stopped, recording, running
from support.pprof import Profile, assert_split, sampling_error

SPLIT = WORKLOADS / "split"


def test_shows_the_whole_chain_and_the_split_without_frame_pointers():
    before = time.time_ns()
    profile = record("--", SPLIT, 3)
    assert_split(profile, at_least=1300)
    assert profile.total("cpu") == pytest.approx(3e9, rel=0.1)
    assert profile.sample_types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert profile.default_sample_type == "cpu"
    assert profile.wire.podprof.format_version == 1
    assert before < profile.wire.time_nanos < profile.wire.time_nanos + profile.wire.duration_nanos < time.time_ns()
    assert profile.quality.complete_stacks >= 0.99 * profile.quality.samples
    labels = profile.under("hot")[0].labels
    assert labels["process.executable.name"] == labels["thread.name"] == "split"
    assert labels["process.pid"] == labels["thread.id"]
    assert labels["thread.state"] == "running"


def test_names_kernel_frames_and_gives_away_no_layout():
    profile = record("--", "dd", "if=/dev/zero", "of=/dev/null", "bs=64", "count=2000000")
    in_kernel = [sample for sample in profile.samples if "vfs_read" in sample.names]
    assert in_kernel, profile.commonest()
    for sample in in_kernel:
        assert sample.whole and sample.frames[-1].binary == "[kernel]"
        kinds = [frame.type for frame in sample.frames]
        assert kinds == sorted(kinds, key=["native", "kernel"].index)
    # Until its exec the command is a copy of the agent, whose file may be larger.
    assert max(frame.address for sample in profile.samples for frame in sample.frames
               if "podprof-agent" not in frame.binary) < 1 << 24


def test_follows_a_running_process_and_its_children_but_no_bystander():
    with running(WORKLOADS / "many_stacks", 60), running("sh", "-c", f"{SPLIT} 4; true") as shell:
        profile = record("--pid", shell.pid)
    assert_split(profile)
    # A sample from a process's last moment can have the name of its thread.
    assert {sample.labels["process.executable.name"] for sample in profile.samples} <= {"split", "dash", "sh"}


def test_ends_with_the_duration():
    profile = record("--duration", "1s", "--", SPLIT, 100)
    assert 1e9 <= profile.wire.duration_nanos < 20e9
    assert profile.under("hot")


def test_ctrl_c_keeps_the_result(tmp_path):
    with running(SPLIT, 100) as target, recording(tmp_path / "p", "--frequency", 999, "--pid", target.pid) as agent:
        time.sleep(1)
        agent.send_signal(signal.SIGINT)
        assert agent.wait(timeout=60) == 0
        assert target.poll() is None
    assert Profile.read(tmp_path / "p").under("hot")


def test_totals_hold_at_the_highest_frequency_on_every_cpu():
    cpus = len(os.sched_getaffinity(0))
    profile = record("--", "sh", "-c", f"for cpu in $(seq {cpus}); do {SPLIT} 2 & done; wait", frequency=1000)
    assert profile.total("cpu") == pytest.approx(cpus * 2e9, rel=0.1)
    assert not profile.lost


def test_a_starved_agent_weights_or_counts_what_it_misses(tmp_path):
    # Large stacks at 1,000 Hz fill the ring many times over while the agent is stopped.
    profile = record_while_stopped(tmp_path / "p", f"{WORKLOADS / 'many_stacks'} 3", frequency=1000)
    assert "SampledLess" in profile.notices
    assert profile.quality.samples < 2000
    expected = 3e9 / profile.wire.period
    # At worst one sample in 64 is kept.
    tolerance = 64 * sampling_error(1 / 64, expected)
    assert profile.total() + profile.lost.get("RingFull", 0) == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("arguments, message", [
    ([], "pass --pid PID, --cgroup DIR or -- COMMAND"),
    (["--pid", "4194303"], "there is no process 4194303"),
    (["--cgroup", "/tmp"], "/tmp is not a cgroup"),
    (["--duration", "30", "--", "true"], "a number and a unit"),
    (["--type", "memory", "--", "true"], "choose from cpu, off-cpu, alloc, heap"),
    (["--frequency", "0", "--", "true"], "--frequency"),
    (["--", "/no/such/program"], "cannot run /no/such/program: No such file"),
])
def test_refuses_wrong_usage(tmp_path, arguments, message):
    result = subprocess.run([AGENT, "record", "-o", tmp_path / "p", *arguments], capture_output=True, text=True)
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / "p").exists()


def test_names_missing_capabilities(tmp_path):
    command = ["setpriv", "--bounding-set=-bpf,-sys_admin", AGENT, "record", "--sampler", "bpf",
               "-o", tmp_path / "p", "--", "true"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "lacks the capabilities BPF: " in result.stderr


def test_the_programs_load_with_the_agents_usual_rights():
    profile = record("--sampler", "bpf", "--", "sleep", "0.2", types="cpu,off-cpu,growth,goroutines",
                     under=["setpriv", "--bounding-set=-sys_admin"])
    assert profile.total("off_cpu") > 0
