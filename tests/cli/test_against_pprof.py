"""Our figures equal those of `go tool pprof`, on our artifacts and on what Go's runtime writes."""

import subprocess
from pathlib import Path

import pytest
from support.cli import answer, go, podprof, pprof_peek, pprof_top

SOURCE = Path(__file__).parent / "profiled/main.go"
CASES = [("ours", "cpu"), ("ours", "samples"), ("go-cpu", "cpu"), ("go-heap", "alloc_space"),
         ("go-heap", "inuse_objects")]


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    go("build", "-o", folder / "profiled", SOURCE)
    for rounds in (1000, 1500):
        subprocess.run([folder / "profiled", str(rounds), folder / f"go-cpu-{rounds}", folder / f"go-heap-{rounds}"],
                       check=True, timeout=120)
    return folder


@pytest.fixture
def pair(request, producer):
    if producer == "ours":
        return request.getfixturevalue("artifact"), request.getfixturevalue("regressed")
    return [request.getfixturevalue("go_profiles") / f"{producer}-{rounds}" for rounds in (1000, 1500)]


def top(*arguments):
    table = answer("top", *arguments)
    return table["total"], {row["name"]: (row["self"], row["total"]) for row in table["functions"]}


@pytest.mark.parametrize("producer,kind", CASES)
def test_top(pair, kind):
    for sources in (pair[:1], pair):
        total, functions = top(*sources, "--type", kind)
        assert (total, functions) == pprof_top(kind, *sources) and len(functions) > 3


@pytest.mark.parametrize("kind", ["off_cpu", "alloc_space"])
def test_top_of_the_other_types(mixed, kind):
    total, functions = top(mixed, "--type", kind)
    assert (total, functions) == pprof_top(kind, mixed) and total > 0


@pytest.mark.parametrize("producer,kind", CASES)
def test_callers_and_callees(pair, kind):
    functions = pprof_peek(kind, pair[0])
    assert len(functions) > 3
    for name, expected in functions.items():
        for view, calls in zip(("callers", "callees"), expected):
            rows = answer(view, name, pair[0], "--type", kind, "--depth", 1)[view]
            assert {row["name"]: row["total"] for row in rows} == calls, (view, name)


@pytest.mark.parametrize("producer,kind", CASES)
def test_diff(pair, kind):
    ours = answer("diff", *pair, "--type", kind)
    changes = {row["name"]: tuple(row[figure]["new"] - row[figure]["base"] for figure in ("self", "total"))
               for row in ours["functions"]}
    base_total, expected = pprof_top(kind, "-diff_base", *pair)
    assert ours["base"]["total"] == base_total
    assert {name: change for name, change in changes.items() if any(change)} == expected != {}


@pytest.mark.parametrize("producer", ["go-cpu"])
@pytest.mark.parametrize("ours,theirs", [("--keep-stack", "-focus"), ("--drop-stack", "-ignore"),
                                         ("--drop-frame", "-hide")])
def test_filters(pair, ours, theirs):
    assert top(pair[0], ours, "^sort[.]")[1] == pprof_top("cpu", theirs + "=^sort[.]", pair[0])[1]


@pytest.mark.parametrize("producer,kind", CASES[::2])
def test_pprof_reads_our_export(pair, kind, tmp_path):
    podprof("export", *pair, "-o", tmp_path / "merged.pb.gz")
    assert pprof_top(kind, "-lines", tmp_path / "merged.pb.gz") == pprof_top(kind, "-lines", *pair)


@pytest.mark.parametrize("producer", ["go-cpu"])
def test_go_compiles_with_our_export(pair, tmp_path):
    podprof("export", pair[0], "--type", "cpu", "-o", tmp_path / "default.pgo")

    def hot_calls(profile):
        # Only this package: `go build -pgo` would compile the standard library again.
        log = go("build", "-o", tmp_path / "program", f"-gcflags=-pgoprofile={profile} -d=pgodebug=1", SOURCE)
        return sorted(line for line in log.splitlines() if line.startswith("hot-"))

    assert hot_calls(tmp_path / "default.pgo") == hot_calls(pair[0]) != []
