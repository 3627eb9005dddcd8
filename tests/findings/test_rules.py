"""A team's own rules, the formats, and names that look like markup or shell."""

import pytest
from support.cli import podprof, refusal

RULE = """
id: slow-hash
type: cpu
title: "{share} goes to hashing passwords"
minShare: 20
cases:
  - {function: bcrypt, remedy: cache the session}
"""
NAME = "a'b$(touch_x)<img_src=x>|*"


@pytest.fixture
def folded(tmp_path):
    (tmp_path / "rule.yaml").write_text(RULE)
    (tmp_path / "p.folded").write_text(f"main;{NAME};bcrypt{NAME} 600\nmain;render 400\n")
    return tmp_path / "p.folded"


def test_a_team_adds_a_rule(explain, folded, tmp_path):
    (finding,) = explain(folded, "--rules", tmp_path / "rule.yaml")
    assert (finding["title"], finding["function"], finding["share"]) == ("60% goes to hashing passwords", NAME, 0.6)
    assert "hashing" in podprof("explain", folded, env={"PODPROF_RULES": str(tmp_path)}).stdout
    assert explain(folded, "--rules", tmp_path / "rule.yaml", "--drop-stack", "bcrypt")[0]["severity"] == "info"


def test_a_few_samples_raise_no_alarm(explain, folded, tmp_path):
    folded.write_text("main;login;bcrypt 6\nmain;render 4\n")
    assert explain(folded, "--rules", tmp_path / "rule.yaml")[0]["id"] == "too-few-samples"


@pytest.mark.parametrize("stack, finding", [
    ("runtime.mcall;runtime.gosched_m;runtime.goschedImpl", "spin-loop"),
    ("runtime.mcall;runtime.gopreempt_m;runtime.goschedImpl", "nothing-stands-out"),
    ("main;SSL_read;state_machine;tls_construct_cert_verify", "tls-handshakes"),
    ("main;parse;state_machine", "nothing-stands-out"),
])
def test_other_work_in_a_function_of_the_same_name_is_no_finding(explain, folded, stack, finding):
    folded.write_text(f"{stack} 600\nmain;render 400\n")
    assert explain(folded)[0]["id"] == finding


def test_markdown_keeps_names_as_text(folded, tmp_path):
    text = podprof("explain", folded, "--rules", tmp_path / "rule.yaml", "--output", "markdown").stdout
    assert text.startswith("### warning: 60% goes") and r"\<img\_src=x\>\|\*" in text


@pytest.mark.parametrize("change, words", [
    (("minShare: 20", "minShare: lots"), "minShare must be a number"), (("cpu", "gpu"), 'unknown type "gpu"'),
    (("bcrypt", "'('"), "case 1: function is no regular expression"), (("remedy", "remedi"), 'unknown field "remedi"'),
])
def test_a_bad_rule_is_refused(folded, tmp_path, change, words):
    (tmp_path / "rule.yaml").write_text(RULE.replace(*change))
    assert words in refusal("explain", folded, "--rules", tmp_path / "rule.yaml")
