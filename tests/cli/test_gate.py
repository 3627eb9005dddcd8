from itertools import pairwise

import pytest
from support.cli import answer, podprof, refusal
from support.pprof import sampling_error, schema


def test_twenty_pairs_of_an_unchanged_workload_pass(record):
    for base, new in pairwise([record(2) for _ in range(21)]):
        assert "PASS" in podprof("diff", base, new, "--fail-on-increase", 5).stdout


def test_a_planted_regression_fails(artifact, regressed):
    result = answer("diff", artifact, regressed, "--fail-on-increase", 5, status=3)
    assert result["gate"]["regressions"] == ["warm"]
    warm = next(row for row in result["functions"] if row["name"] == "warm")
    assert abs(warm["total"]["points"] / 100 - 0.1) < sampling_error(0.25, result["new"]["samples"] / 2)
    report = podprof("diff", artifact, regressed, "--fail-on-increase", 5, "--output", "markdown", status=3).stdout
    assert "FAIL" in report and "| `warm` |" in report
    podprof("diff", artifact, regressed, "--fail-on-increase", 20)


def test_too_few_samples_pass_and_say_so(tmp_path):
    (tmp_path / "base").write_text("a 14\nb 6\n")
    done = podprof("diff", tmp_path / "base", "-", "--fail-on-increase", 5, stdin=b"a 12\nb 8\n")
    assert "sampling noise could explain" in done.stdout and "b: self share 30.0% to 40.0%" in done.stdout


def test_one_source_splits_into_base_and_canary(artifact, regressed, tmp_path):
    both = tmp_path / "both.pb.gz"
    podprof("export", artifact, regressed, "-o", both)
    base, new = (answer("threads", path)["groups"][0]["threads"][0]["pid"] for path in (artifact, regressed))
    split = answer("diff", both, "--base-where", f"process.pid={base}", "--where", f"process.pid={new}")
    apart = answer("diff", artifact, regressed)
    # An export is one window, and each side then counts as watched for all of it.
    assert all(split[side].pop("podSeconds") > apart[side].pop("podSeconds") for side in ("base", "new"))
    assert split == apart


def test_an_empty_side_never_passes(artifact):
    assert "new selection has no cpu samples" in refusal(
        "diff", artifact, "--base-where", "thread.id", "--where", "thread.id=0", "--fail-on-increase", 5)


def test_a_placeholder_period_does_not_turn_noise_into_a_regression(tmp_path):
    for name, parsing in ("base", 50), ("new", 57):
        wire = schema().Profile(string_table=[b"", b"cpu", b"nanoseconds", b"parse", b"render"], period=1,
                                sample_type=[{"type": 1, "unit": 2}], period_type={"type": 1, "unit": 2})
        for index, ticks in (1, parsing), (2, 100 - parsing):
            wire.function.add(id=index, name=index + 2)
            wire.location.add(id=index, line=[{"function_id": index}])
            wire.sample.add(location_id=[index], value=[10_000_000])
            wire.sample.add(location_id=[index], value=[(ticks - 1) * 10_000_000])
        (tmp_path / name).write_bytes(wire.SerializeToString())
    result = answer("diff", tmp_path / "base", tmp_path / "new", "--fail-on-increase", 5)
    assert result["base"]["samples"] == result["new"]["samples"] == 100


@pytest.mark.parametrize("kind", ["cpu", "off-cpu", "alloc"])
def test_an_export_has_the_count_of_its_selection(mixed, tmp_path, kind):
    selection = ["--type", kind, "--from", "100ms", "--drop-stack", "urandom"]
    podprof("export", mixed, *selection, "-o", tmp_path / "part.pb.gz")
    chosen, exported = answer("top", mixed, *selection), answer("top", tmp_path / "part.pb.gz")
    assert 0 < chosen["samples"] == exported["samples"] and chosen["total"] == exported["total"]


def test_diff_leads_with_growth_and_has_other_orders(artifact, regressed):
    def names(*flags):
        return [row["name"] for row in answer("diff", artifact, regressed, *flags)["functions"]]

    assert names("--sort=growth")[0] == "warm"
    assert names("--sort=name") == sorted(names("--sort=name"))
    assert set(names("--sort=total")[:2]) == {"hot", "warm"}
