"""The agent in a memory cgroup that is too small for what it is asked."""

import subprocess

import pytest
from support.agent import AGENT, WORKLOADS, record
from support.cgroup import memory_limited
from support.native import run


def record_within(mebibytes, *command):
    with memory_limited(mebibytes) as under:
        return record("--", *command, frequency=999, under=under)


def test_stacks_that_would_not_fit_are_cut_and_totals_stay_right():
    profile = record_within(32, WORKLOADS / "many_stacks", 8)  # 19 MB of stacks, and twice that in naming
    assert "32 MiB" in profile.notices["AgentMemoryShort"] and "TooManyStacks" not in profile.notices
    lost = sum(profile.lost.values()) * profile.wire.period
    assert profile.total("cpu") + lost == pytest.approx(8e9, rel=0.2)
    assert 100 < profile.quality.complete_stacks < profile.quality.samples / 2
    assert profile.share(lambda sample: "random_walk" in "".join(sample.user_names[-1:])) > 0.9


def test_debug_information_that_would_not_fit_gives_way_to_symbols(tmp_path):
    program, strings = tmp_path / "inlined", tmp_path / "strings"
    run("objcopy", f"--dump-section=.debug_str={strings}", WORKLOADS / "inlined", program)
    strings.write_bytes(strings.read_bytes() + bytes(80 << 20))
    run("objcopy", f"--update-section=.debug_str={strings}", program)
    run("objcopy", "--compress-debug-sections", program)

    def own_frames(profile):
        return [frame for sample in profile.samples for frame in sample.frames if frame.binary == str(program)]

    short, ample = record_within(64, program, 0.3), record_within(512, program, 0.3)
    assert "AgentMemoryShort" in short.notices and not ample.notices
    assert "main" in {frame.name for frame in own_frames(short)}
    assert not any(frame.line for frame in own_frames(short)) and any(frame.line for frame in own_frames(ample))


@pytest.mark.parametrize("mebibytes", [8, 12])
def test_a_capture_that_would_not_fit_is_refused(tmp_path, mebibytes):
    with memory_limited(mebibytes) as under:
        command = [*under, AGENT, "record", "-o", tmp_path / "p", "--", "true"]
        agent = subprocess.run(command, capture_output=True, text=True)
    assert agent.returncode == 1
    assert f"its limit of {mebibytes} MiB" in agent.stderr and "agent.resources.limits.memory" in agent.stderr
