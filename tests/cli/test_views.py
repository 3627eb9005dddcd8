"""The views and exports of a real artifact, against an independent reading of it."""

import json
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest
from support.cli import CLEAN, PODPROF, answer, podprof, refusal
from support.history import relabelled
from support.pprof import SPLIT_CHAIN, Profile

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def truth(artifact):
    return Profile.read(artifact)


@pytest.fixture(scope="module")
def stacks(truth):
    totals = Counter()
    for sample in truth.samples:
        totals[tuple(sample.names)] += sample.values["cpu"]
    return totals


def test_top_as_text(artifact, truth):
    summary, heading, first, *_ = podprof("top", artifact).stdout.splitlines()
    assert f"in {truth.total()} samples" in summary
    assert heading.split() == ["SELF", "SELF%", "TOTAL", "TOTAL%", "SAMPLES", "FUNCTION"]
    assert first.endswith(answer("top", artifact)["functions"][0]["name"])


def test_tree_holds_every_stack(artifact, stacks):
    def leaves(node, path=()):
        found = Counter({path: node["self"]})
        return sum((leaves(child, (*path, child["name"])) for child in node["children"]), found) + Counter()

    assert leaves(answer("tree", artifact)["root"]) == stacks
    assert leaves(answer("tree", artifact, "--bottom-up")["root"]) == {path[::-1]: n for path, n in stacks.items()}
    assert "main  (+30 filtered calls)" in podprof("tree", artifact, "--drop-frame", "^descend").stdout


def test_callers_name_the_threads(artifact, truth):
    result = answer("callers", "warm", artifact)
    assert [caller["name"] for caller in result["callers"]] == [SPLIT_CHAIN[-1]]
    (thread,) = result["threads"]
    assert thread["id"] == truth.under("warm")[0].labels["thread.id"]
    assert thread["total"] == sum(sample.values["cpu"] for sample in truth.under("warm"))


def test_threads_show_only_what_was_captured(artifact, truth):
    assert podprof("threads", artifact).stdout.splitlines()[0].split() == ["ON-CPU", "THREAD"]
    assert sum(group["onCpu"] for group in answer("threads", artifact)["groups"]) == truth.total("cpu")


def test_threads_on_and_off_the_cpu(mixed):
    expected, found = Counter(), Counter()
    for sample in Profile.read(mixed).samples:
        expected[sample.labels["thread.id"], "on"] += sample.values["cpu"]
        expected[sample.labels["thread.id"], sample.labels.get("thread.state")] += sample.values["off_cpu"]
    for group in answer("threads", mixed)["groups"]:
        for thread in group["threads"]:
            for state, time in ({"on": thread["onCpu"]} | thread["offCpuByState"]).items():
                found[thread["id"], state] += time
    assert found == expected and sum(state == "sleeping" for _, state in found) >= 3
    events = json.loads(podprof("export", mixed, "--type", "off-cpu", "--format", "trace").stdout)["traceEvents"]
    assert any(event["name"].endswith("nanosleep") for event in events)


def test_time_ranges_and_series_follow_the_timeline(artifact, truth):
    steps = Counter((event.time - truth.wire.time_nanos) // 500_000_000 for event in truth.timeline)
    assert answer("top", artifact, "--type", "samples", "--from", "500ms", "--to", "1s")["total"] == steps[1]
    (series,) = answer("series", artifact, "--type", "samples", "--step", "500ms")["series"]
    assert series["values"][1:3] == [steps[1], steps[2]] and series["total"] == truth.total()


def test_folded_and_speedscope(artifact, stacks):
    lines = podprof("export", artifact, "--format", "folded").stdout.splitlines()
    assert sorted(lines) == sorted(f"{';'.join(path)} {value}" for path, value in stacks.items())
    file = json.loads(podprof("export", artifact, "--format", "speedscope").stdout)
    (profile,) = file["profiles"]
    found = Counter()
    for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
        found[tuple(file["shared"]["frames"][index]["name"] for index in stack)] += weight
    assert found == stacks and profile["unit"] == "nanoseconds" and profile["endValue"] == stacks.total()


def test_trace_has_each_sample_at_its_time(artifact, truth):
    open_calls, began, last = [], [], 0
    for event in json.loads(podprof("export", artifact, "--format", "trace").stdout)["traceEvents"]:
        if event["name"] == "thread_name":
            assert open_calls == []
            last = 0
        if event["ph"] == "B":
            open_calls.append(event["name"])
            began.append((round(event["ts"]), tuple(open_calls)))
        elif event["ph"] == "E":
            assert open_calls.pop() == event["name"]
        assert event.get("ts", last) >= last
        last = event.get("ts", last)
    samples = {(event.time - truth.wire.time_nanos) // 1000: event.sample.names for event in truth.timeline}
    assert open_calls == [] and len(began) > len(SPLIT_CHAIN)
    assert all(tuple(samples[time][:len(calls)]) == calls for time, calls in began)


def test_flame_graph_widths_are_shares(artifact, truth):
    svg = ElementTree.fromstring(podprof("export", artifact, "--format", "svg").stdout)
    widths = {frame.find(SVG + "title").text.split("\n")[0]: float(frame.find(SVG + "rect").get("width"))
              for frame in svg.iter(SVG + "g")}
    assert widths["hot"] / widths["all"] == pytest.approx(truth.share(lambda sample: "hot" in sample.names), abs=0.002)


def test_names_stay_text(tmp_path):
    name = "</title><script>alert(1)</script>|`x`[a](b)\x1b]0\x07\u202e"
    shown = "</title><script>alert(1)</script>|`x`[a](b)\\x1b]0\\x07\\u202e"
    path = tmp_path / "<b>&.folded"
    path.write_text(f"main;{name} 100\n")
    svg = ElementTree.fromstring(podprof("export", path, "--format", "svg").stdout)
    assert {element.tag.removeprefix(SVG) for element in svg.iter()} == {"svg", "style", "g", "rect", "text", "title"}
    assert shown in [text.text for text in svg.iter(SVG + "text")]
    for command in (["top"], ["tree"], ["callees", "main"]):
        assert shown in podprof(*command, path).stdout
    assert answer("top", path)["functions"][0]["name"] == name
    table = podprof("diff", "-", path, "--output", "markdown", stdin=b"main 100").stdout
    assert "| `` " + shown.replace("|", "\\|") + " `` |" in table


def test_help_has_examples_and_speaks_as_a_kubectl_plugin():
    commands = podprof("__complete", "").stdout.split()[:-1]
    assert {"run", "top", "diff", "doctor"} < set(commands)
    for command in commands:
        text = subprocess.check_output([PODPROF.with_name("kubectl-podprof"), command, "--help"], text=True)
        assert f"Examples:\n  kubectl podprof {command}" in text


@pytest.mark.parametrize("line,expected", [("cal", "callees callers"), ("top --keep-", "--keep-stack --keep-frame"),
                                           ("export --format s", "speedscope svg"),
                                           ("top --preset hide-k", "hide-kernel"), ("top ./", "")])
def test_bash_completion(line, expected):
    script = ('source <(podprof completion bash); COMP_WORDS=(podprof "$@"); COMP_CWORD=$#; _podprof; '
              'echo "${COMPREPLY[@]}"')
    output = subprocess.check_output(["bash", "-c", script, "bash", *line.split()], text=True,
                                     env={"PATH": f"{PODPROF.parent}:{CLEAN['PATH']}"})
    assert output.strip() == expected


def test_span_flags_choose_samples_by_their_ids(artifact, tmp_path):
    spans = {"a": ("0" * 30 + "ab", "0" * 15 + "1"), "b": ("0" * 30 + "ab", "f" * 16), "c": ("c" * 32, "d" * 16)}
    for name, (trace, span) in spans.items():
        wire = relabelled(artifact.read_bytes(), {"trace_id": trace, "span_id": span})
        (tmp_path / f"{name}.pb").write_bytes(wire.SerializeToString())
    one = answer("top", artifact)["total"]
    flags = ["--linked-to-spans", "--trace-id=AB", "--span-id=1"]
    assert [answer("top", artifact, tmp_path, flag)["total"] for flag in flags] == [3 * one, 2 * one, one]
    assert "hexadecimal" in refusal("top", artifact, "--span-id=xyz")


def test_waits_do_not_count_as_allocation_samples(mixed):
    profile = Profile.read(mixed)
    waits = sum(event.length > 0 for event in profile.timeline)
    stacks = len({tuple(sample.frames) for sample in profile.samples if sample.values["alloc_space"]})
    most = max(profile.quality.samples - profile.total("samples") - waits, 0) + stacks
    assert waits >= 30 and answer("top", mixed, "--type=alloc")["samples"] <= most


def test_a_name_in_brackets_is_one_name():
    stacks = b"main;[a,b] 3\nmain;a 1\nmain;b 1\n"
    assert answer("callers", "[a,b]", "-", stdin=stacks)["callers"][0]["total"] == 3
    assert answer("top", "-", "--keep-stack", "[b]", stdin=stacks)["total"] == 4


@pytest.mark.parametrize("kind, charged", [("off-cpu", "each wait"), ("alloc", "each allocation")])
def test_a_text_table_charges_the_caller_and_says_so(mixed, kind, charged):
    done = podprof("top", mixed, f"--type={kind}", "--limit=1")
    leaf, caller = (answer("top", mixed, f"--type={kind}", *flags)["functions"][0]["name"]
                    for flags in ([], ["--charge=caller"]))
    assert leaf != caller and caller in done.stdout and leaf not in done.stdout.split()
    assert charged in (done.stdout + done.stderr).lower()


def test_an_interrupted_export_leaves_no_temporary_file(artifact, tmp_path):
    """By SIGTERM, since a stage that runs in the background ignores SIGINT."""
    source = "#include <signal.h>\nint rename(char* old, char* new) {" \
             "kill(getpid(), SIGTERM); return renameat(-100, old, -100, new); }"
    subprocess.run(["cc", "-shared", "-w", "-o", tmp_path / "interrupt.so", "-xc", "-"], input=source, text=True,
                   check=True)
    (folder := tmp_path / "out").mkdir()
    podprof("export", artifact, "-o", folder / "flame.svg", status=-15, env={
        "LD_PRELOAD": str(tmp_path / "interrupt.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert [path.name for path in folder.iterdir()] == ["flame.svg"]
