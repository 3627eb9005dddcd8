"""`podprof view` over files: its figures are the CLI's, and only its own page can reach it."""

import itertools
import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cli import PODPROF, answer, podprof, refusal
from support.cluster import run, wait_until
from support.explorer import Explorer, cli_nodes, nodes_of, table_of, viewing

HOSTILE = "</script><img src=x onerror=alert(1)>"
SELECTIONS = [
    ({}, []),
    ({"type": "off-cpu", "presets": ["hide-kernel"]}, ["--type=off-cpu", "--preset=hide-kernel"]),
    ({"type": "alloc", "dropFrame": ["libc"]}, ["--type=alloc", "--drop-frame=libc"]),
    ({"from": "100ms", "to": "-100ms", "dropStack": ["deflate"]},
     ["--from=100ms", "--to=-100ms", "--drop-stack=deflate"]),
]


@pytest.fixture(scope="module")
def view(mixed):
    with viewing(mixed) as explorer:
        yield explorer


@pytest.fixture(scope="module")
def pair(artifact, regressed):
    with viewing(artifact, regressed) as explorer:
        yield explorer


@pytest.mark.parametrize(("selection", "flags"), SELECTIONS)
def test_the_figures_are_the_clis(view, mixed, selection, flags):
    top = answer("top", mixed, *flags)
    functions = view("functions", selection=selection, limit=5000)
    assert top["total"] > 0 and table_of(functions) == table_of(top)
    for route in ("summary", "functions", "tree", "series"):
        reply = view(route, selection=selection)
        assert [reply[key] for key in ("type", "unit", "total", "samples")] == [
            top[key] for key in ("type", "unit", "total", "samples")]
    for bottom_up in (False, True):
        tree = answer("tree", mixed, *flags, "--group-by=thread.id", "--min-share=1", *["--bottom-up"] * bottom_up)
        reply = view("tree", selection=selection, groupBy=["thread.id"], minShare=0.01, bottomUp=bottom_up)
        assert nodes_of(reply) == cli_nodes(tree["root"])
    series = view("series", selection=selection, sumBy=["thread.id"], points=20, limit=2)
    expected = answer("series", mixed, *flags, "--group-by=thread.id", f"--step={series['step']}ms")["series"]
    assert [each["values"] for each in series["series"][:2]] == [each["values"] for each in expected[:2]]
    assert len(expected[0]["values"]) <= 20 and sum(sum(each["values"]) for each in series["series"]) == top["total"]


def test_zooming_and_expanding_give_parts_of_the_whole_tree(view):
    whole = nodes_of(view("tree", minShare=0))
    path = max((each for each in whole if len(each) == 3), key=whole.get)
    zoomed = view("tree", path=path, minShare=0)
    assert nodes_of(zoomed) == {each[3:]: figures for each, figures in whole.items() if each[:3] == path}
    assert [each["total"] for each in zoomed["ancestors"]] == [whole[path[:n]][0] for n in range(3)]
    assert max(view("tree", path=path, maxDepth=1, minShare=0)["nodes"]["depth"]) == 1
    assert view.refusal("tree", 400, path=path[::-1])["reason"] == "NoSuchPath"


def test_a_function_has_its_callers_callees_threads_and_share(view, mixed):
    for command, bottom_up in (("callers", True), ("callees", False)):
        expected = answer(command, "deflate", mixed)
        reply = view("tree", focus="deflate", bottomUp=bottom_up, minShare=0)
        assert nodes_of(reply) == cli_nodes(expected["root"]["children"][0])
    frame = view("frame", name="deflate")
    assert frame["function"]["total"] == expected["function"]["total"] and frame["stacks"] > 0
    assert [(each["id"], each["total"]) for each in frame["threads"]] == [
        (each["id"], each["total"]) for each in expected["threads"]]
    matched = view("tree", search="DEFLATE", minShare=1)["matched"]
    assert matched == answer("top", mixed, "--keep-stack=deflate")["total"]
    suggested = view("suggest", frameField="function", contains="deflate")["values"]
    assert {"value": "deflate", "total": expected["function"]["total"]} in suggested


def test_a_table_comes_in_pages(view):
    rows = view("functions", sort="total", limit=5000)["functions"]
    page = view("functions", sort="total", offset=3, limit=4)
    assert (page["functions"], page["count"]) == (rows[3:7], len(rows))
    assert view("functions", sort="total", ascending=True, limit=1)["functions"] == rows[-1:]


def test_a_threads_conditions_choose_its_samples(view, mixed):
    groups = view("threads", selection={"type": "alloc"})["groups"]
    assert [(each["name"], each["onCpu"], each["offCpu"]) for each in groups] == [
        (each["name"], each["onCpu"], each["offCpu"]) for each in answer("threads", mixed)["groups"]]
    for each in [*groups, *groups[0]["threads"]]:
        assert view("summary", selection={"type": "off-cpu", "where": each["where"]})["total"] == each["offCpu"]


def test_the_flame_chart_fills_its_lanes_and_says_what_a_filter_hides(view):
    chart = view("timeline", width=8000)
    assert chart["laneBy"][-1] == "cpu.logical_number" and chart["gapLabel"] == "idle or not captured"
    drawn = 0
    for lane in chart["lanes"]:
        boxes = lane["boxes"]
        tops = [(start, end) for start, end, depth in zip(boxes["start"], boxes["end"], boxes["depth"]) if depth == 0]
        spans = sorted(tops + [(gap["start"], gap["end"]) for gap in lane["gaps"]])
        assert all(0 <= start - end < 1 for (_, end), (start, _) in itertools.pairwise(spans))
        drawn += sum(end - start for start, end in tops)
    assert drawn * 1e6 == pytest.approx(chart["total"], rel=0.25)
    coarse = view("timeline", width=5)
    assert all(lane["boxes"]["depth"].count(0) <= 6 for lane in coarse["lanes"])
    filtered = view("timeline", width=8000, selection={"dropStack": ["deflate"]})
    assert filtered["filtered"] and any(gap["filtered"] for lane in filtered["lanes"] for gap in lane["gaps"])
    overlap = view.refusal("timeline", 400, selection={"type": "off-cpu"}, laneBy=["process.pid"])
    assert "overlap in time" in overlap["message"]


def test_a_comparison_has_both_sides(pair, artifact, regressed):
    sides = {"base": {"sources": [str(artifact)]}, "selection": {"sources": [str(regressed)]}}
    assert pair("diff/functions", **sides, limit=5000)["functions"] == answer("diff", artifact, regressed)["functions"]
    tree = pair("diff/tree", **sides, minShare=0)
    for path, columns in ((artifact, ("baseTotal", "baseSelf")), (regressed, ("total", "self"))):
        own = {names: figures for names, figures in nodes_of(tree, *columns).items() if figures[0]}
        assert own == cli_nodes(answer("tree", path)["root"])


def test_downloads_are_the_clis_exports(view, mixed, tmp_path):
    for name in view("info")["exportFormats"]:
        podprof("export", mixed, "--format", name, "--drop-frame=type=kernel", "-o", tmp_path / name)
        response = view.download(name, selection={"dropFrame": ["type=kernel"]})
        assert response.body == (tmp_path / name).read_bytes(), name
        assert response.headers["Content-Disposition"].startswith('attachment; filename="mixed.')


def test_hidden_calls_are_named_and_markup_stays_text(tmp_path):
    folded = tmp_path / "a.folded"
    folded.write_text(f"main;lib_a;lib_b;work;lib_c 5\nmain;lib_d;{HOSTILE} 2\n")
    with viewing(folded) as view:
        calls = view("frame", selection={"dropFrame": ["lib_"]}, name="main", path=["main"])["filteredCalls"]
    assert [([frame["name"] for frame in run["frames"]], run["total"]) for run in calls] == [
        (["lib_a", "lib_b"], 5), (["lib_d"], 2)]
    podprof("export", folded, "-o", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    report = json.loads(re.search(r'type="application/json"[^>]*>\s*(\{.*?)</script>', page, re.S)[1])
    assert HOSTILE not in page and table_of(report["functions"])[HOSTILE] == (2, 2)
    assert nodes_of(report["tree"]) == cli_nodes(answer("tree", folded)["root"])


def test_a_reply_does_not_grow_with_the_profile(tmp_path):
    (tmp_path / "wide.folded").write_text("".join(f"main;f{n % 200};g{n} {n % 7 + 1}\n" for n in range(50_000)))
    with viewing(tmp_path / "wide.folded") as view:
        assert len(view("tree", minShare=1 / 1000)["nodes"]["depth"]) == 202
        assert len(view("tree", minShare=0)["nodes"]["depth"]) == 20_000


def test_saved_views_outlive_the_server(mixed, tmp_path):
    home = {"XDG_CONFIG_HOME": str(tmp_path)}
    with viewing(mixed, env=home) as view, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: view("views/save", name=name, state="old"), [HOSTILE, "b", "c", "d"]))
        view("views/save", name="b", state="new")
        view("views/delete", name="c")
        assert "8 KiB" in view.refusal("views/save", 422, name="e", state="x" * 9000)["message"]
    with viewing(mixed, env=home) as view:
        assert {each["name"]: each["state"] for each in view("views")["views"]} == {HOSTILE: "old", "b": "new",
                                                                                    "d": "old"}


def test_only_its_own_page_with_the_token_is_answered(view):
    for token in ("", "0" * len(view.token)):
        Explorer(view.url, token).refusal("info", 401)
    for headers in ({"Host": "profiles.example"}, {"Origin": "http://profiles.example"}, {"Origin": "null"},
                    {"Sec-Fetch-Site": "same-site"}):
        view.refusal("info", 403, headers=headers)
    view.refusal("info", 415, headers={"Content-Type": "text/plain"})
    assert view.post("info", headers={"Origin": view.url}).status == 200
    assert view.request("GET", "/", headers={"Host": "profiles.example"}).status == 403
    page = view.request("GET", "/?any=state")
    policy = page.headers["Content-Security-Policy"]
    assert page.status == 200 and view.token.encode() not in page.body
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert not any(name.lower().startswith("access-control") for name in view.request("OPTIONS", "/api/info").headers)


def test_requests_have_limits_and_a_deadline(view):
    host, port = view.address.split(":")
    slow = [socket.create_connection((host, int(port))) for _ in range(100)]
    for each in slow:
        each.sendall(b"POST /api/info HTTP/1.1\r\nX-Slow: ")
    view.refusal("info", 413, padding="x" * 300_000)
    view.refusal("info", 413, headers={"X-Padding": "x" * 40_000})
    json_type = {"Content-Type": "application/json", "Authorization": f"Bearer {view.token}"}
    for body in ("{", "[]", '{"selection":' + "[" * 100_000 + "]" * 100_000 + "}"):
        assert view.request("POST", "/api/tree", body, json_type).status == 400
    for body, named in (({"minShare": "1"}, "minShare"), ({"selection": {"where": ["pod=x"]}}, "unknown attribute"),
                        ({"selection": {"sources": ["other.pb.gz"]}}, "unknown source"),
                        ({"selection": {"presets": ["./own.yaml"]}}, "unknown preset")):
        assert named in view.refusal("tree", 400, **body)["message"]
    with pytest.raises(ConnectionError):
        for _ in range(600):
            slow[0].sendall(b"x")
            time.sleep(0.1)
    for each in slow:
        each.close()


def test_it_listens_on_loopback_alone(view, mixed):
    assert "loopback" in refusal("view", mixed, "--listen", "profiles.example:8080")
    assert "already in use" in refusal("view", mixed, "--listen", view.address, status=1)
    assert run(PODPROF, "view", "absent.pb.gz", check=False).returncode == 2


def test_the_browser_gets_the_token_from_a_private_file(mixed, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\n{ stat -c %a "$1"; cat "$1"; } >"$HOME/part" && mv "$HOME/part" "$HOME/seen"\n')
    browser.chmod(0o755)
    with viewing(mixed, env={"HOME": str(tmp_path), "BROWSER": str(browser)}) as view:
        wait_until((tmp_path / "seen").exists, "the browser")
    assert (seen := (tmp_path / "seen").read_text()).startswith("600") and f"{view.url}/#token={view.token}" in seen
