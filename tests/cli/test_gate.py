from itertools import pairwise

from support.cli import answer, podprof, refusal
from support.pprof import sampling_error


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
    assert split == answer("diff", artifact, regressed)


def test_an_empty_side_never_passes(artifact):
    assert "new selection has no cpu samples" in refusal(
        "diff", artifact, "--base-where", "thread.id", "--where", "thread.id=0", "--fail-on-increase", 5)
