"""Python's frames in greenlets, in subinterpreters and in generated code."""

import os

import pytest
from support.agent import ROOT, record
from support.pprof import sampling_error
from support.runtimes import record_for_cpu, tool, versions, warm

STACKS = ROOT / "tests/workloads/python/stacks.py"
VERSIONS = versions(["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"])


def python(version):
    return tool("python3", f"python={version}")


def profile_of(*command, **variables):
    with warm(*command, env={**os.environ, **variables}) as process:
        return record_for_cpu(process, 1, "--type", "cpu,off-cpu")


def python_names(sample):
    return [frame.name for frame in sample.frames if frame.type == "python"]


def share_with(profile, *names):
    return profile.share(lambda sample: sample.whole and python_names(sample) == list(names))


def test_a_greenlet_is_whole_from_its_start():
    profile = profile_of("/usr/bin/python3", STACKS, "greenlets")
    assert profile.share(lambda sample: sample.whole) >= 0.99, profile.commonest()
    cheap, dear = (share_with(profile, name, "spin") for name in ("cheap", "dear"))
    assert cheap + dear > 0.8
    assert dear / (cheap + dear) == pytest.approx(0.75, abs=sampling_error(0.75, profile.total()))
    assert all("/_greenlet." in sample.frames[0].binary for sample in profile.under("spin") if sample.whole)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_subinterpreter_stands_on_its_caller(version):
    profile = profile_of(python(version), STACKS, "subinterpreter")
    assert share_with(profile, "<module>", "subinterpreter", "enter", "<module>", "guest", "guest_spin") > 0.95


@pytest.mark.parametrize("version", VERSIONS)
def test_a_subinterpreter_that_was_already_waiting(version):
    with warm(python(version), STACKS, "sleeping_subinterpreter") as process:
        profile = record("--duration", "1s", "--pid", process.pid, types="off-cpu")
    assert [python_names(sample) for sample in profile.under("guest") if sample.whole] == [
        ["<module>", "sleeping_subinterpreter", "enter", "<module>", "guest"]]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_subinterpreter_that_another_thread_made(version):
    profile = profile_of(python(version), STACKS, "subinterpreter_of_another_thread")
    assert not any("guest" in sample.names for sample in profile.under("subinterpreter_of_another_thread"))
    profile.samples = profile.under("enter")
    if version in ("3.9", "3.10"):
        # Nothing says which thread runs it.
        assert profile.share(lambda sample: not sample.whole and "[python]" in sample.names) > 0.95
    else:
        assert profile.share(lambda sample: sample.whole and "guest_spin" in sample.names) > 0.95


@pytest.mark.parametrize("version, variable", [
    *((version, "PYTHON_JIT") for version in versions(["3.13", "3.14"])), (VERSIONS[-1], "PYTHONPERFSUPPORT")])
def test_generated_code(version, variable):
    with warm(python(version), STACKS, "plain", env={**os.environ, variable: "1"}) as process:
        profile = record_for_cpu(process, 1)
        with open(f"/proc/{process.pid}/maps") as maps:
            assert any(line.split()[1:] == ["r-xp", "00000000", "00:00", "0"] or "[anon:cpython" in line
                       for line in maps)
    if variable == "PYTHONPERFSUPPORT":
        os.unlink(f"/tmp/perf-{process.pid}.map")
    assert share_with(profile, "<module>", "plain", "dear", "spin") > 0.97, profile.commonest()
    assert not profile.under("[jit]")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_deep_recursion_through_c(version):
    profile = profile_of(python(version), STACKS, "deep")
    assert share_with(profile, "<module>", "deep", *["recurse"] * 451, "plain", "dear", "spin") > 0.95
