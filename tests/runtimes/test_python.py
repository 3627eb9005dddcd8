"""CPython's frames, in warm and unmodified processes whose profiles are known."""

import os
import shutil
import subprocess

import pytest
from support.agent import ROOT, record
from support.pprof import assert_split, holds_chain
from support.runtimes import only, record_for_cpu, tool, versions, warm
from support.stalls import share_of_long_naps

SHAPES = ROOT / "tests/workloads/python/shapes.py"
CHAIN = ["<module>", "main", "repeat", "split", *(f"descend{depth}" for depth in range(1, 31))]
VERSIONS = versions(["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14t", "3.14", "3.15"])
WITH_LIBRARY = ["3.9", "3.14"]  # conda-forge ships libpython apart from 3.15 on
DEBIAN = "/usr/bin/python3"  # 3.11, stripped and not position-independent


def conda_python(version):
    return tool("python3", f"python-freethreading={version[:-1]}" if version.endswith("t") else f"python={version}")


@pytest.fixture(params=[*VERSIONS, "debian"])
def python(request):
    return DEBIAN if request.param == "debian" else conda_python(request.param)


def line_marked(mark):
    return next(number for number, line in enumerate(SHAPES.read_text().splitlines(), 1) if line.endswith(mark))


def python_names(sample):
    return [frame.name for frame in sample.frames if frame.type == "python"]


def assert_chain_and_split(profile):
    assert not profile.notices
    assert profile.quality.complete_stacks >= 0.99 * profile.quality.samples, profile.commonest()
    assert_split(only(profile, "python"), CHAIN, at_least=600)


def test_finds_the_whole_chain_and_the_split(python):
    with warm(python, SHAPES, "split") as process:
        profile = record_for_cpu(process, 1.5)
    assert_chain_and_split(profile)
    leaves = [sample.frames[-1] for sample in profile.under("hot")]
    assert {leaf.file for leaf in leaves} == {str(SHAPES)}
    loop = line_marked("hot's line")
    assert loop in {leaf.line for leaf in leaves} <= {loop - 1, loop, loop + 1}


@pytest.mark.parametrize("version", WITH_LIBRARY)
def test_reads_a_stripped_shared_library_under_any_name(tmp_path, version):
    prefix = conda_python(version).parents[1]
    library = shutil.copy(prefix / f"lib/libpython{version}.so.1.0", tmp_path)
    subprocess.run(["strip", library], check=True)
    source = "int Py_BytesMain(int, char**); int main(int count, char** words) { return Py_BytesMain(count, words); }"
    subprocess.run(["cc", "-o", tmp_path / "shop", "-xc", "-", "-xnone", library, f"-Wl,-rpath,{tmp_path}"],
                   input=source, text=True, check=True)
    with warm(tmp_path / "shop", SHAPES, "split", env={**os.environ, "PYTHONHOME": str(prefix)}) as process:
        profile = record_for_cpu(process, 1.5)
    for sample in profile.under("hot"):
        assert "_PyEval_EvalFrameDefault" not in sample.names[:sample.names.index("hot")]
    assert_chain_and_split(profile)


def test_names_and_orders_methods_callbacks_coroutines_and_threads(python):
    with warm(python, SHAPES, "names", "through_c", "coroutines", "deep") as process:
        profile = record_for_cpu(process, 2.5)
    assert profile.quality.complete_stacks >= 0.99 * profile.quality.samples, profile.commonest()

    def reaching(leaf):
        found = [sample for sample in profile.samples if sample.whole and leaf in sample.names]
        assert found, f"no {leaf} in\n{profile.commonest(count=20)}"
        return found

    count = "Shop.Till.count"
    methods = ["names", "Shop.__init__", count, f"{count}.<locals>.数える", f"{count}.<locals>.数える.<locals>.<genexpr>"]
    for sample in reaching(methods[-1]):
        assert python_names(sample) == ["<module>", "main", "repeat", *methods]
        assert sample.frames[sample.names.index(count)].line == line_marked("the caller's line")

    thread = ["Thread._bootstrap", "Thread._bootstrap_inner", "Thread.run", "repeat"]
    for sample in reaching("deflate"):
        assert python_names(sample) == [*thread, "through_c", "compare"]
        order = [sample.names.index(name) for name in ["through_c", "ffi_call", "compare", "deflate"]]
        in_libc = [at for at, frame in enumerate(sample.frames) if "/libc.so" in frame.binary]
        assert order == sorted(order) and any(order[1] < at < order[2] for at in in_libc), sample.names

    for sample in reaching("cool"):
        assert holds_chain(python_names(sample), ["Handle._run", "outer", "inner", "relay", "produce", "cool"])
    for sample in reaching("warm"):
        assert python_names(sample) == [*thread, "deep", *["recurse"] * 201, "warm"]


def test_splits_waits_and_finds_threads_that_were_already_waiting(python):
    with warm(python, SHAPES, "waits") as process:
        profile = only(record("--duration", "3s", "--pid", process.pid, types="off-cpu"), "python")

    def asleep(*chain):
        return sum(sample.values["off_cpu"] for sample in profile.under(*chain)
                   if sample.whole and sample.labels["thread.state"] == "sleeping")

    for nap in ("long_nap", "short_nap"):
        assert asleep("main", "repeat", "waits", nap) == asleep(nap)
    share = share_of_long_naps(profile, ("long_nap", 75e6), ("short_nap", 25e6))
    assert share == pytest.approx(0.75, abs=0.03), profile.commonest("off_cpu")
    assert asleep("Thread.run", "parked", "Event.wait", "Condition.wait") == pytest.approx(
        20 * profile.wire.duration_nanos, rel=0.02)


@pytest.mark.parametrize("version", [version for version in VERSIONS if not version.endswith("t")])
def test_attributes_allocations(version):
    with warm(conda_python(version), SHAPES, "allocations") as process:
        profile = record("--duration", "6s", "--alloc-budget", 1, "--pid", process.pid, types="alloc")
    large, small = (profile.total("alloc_space", lambda sample: sample.whole and name in python_names(sample))
                    for name in ("large", "small"))
    assert large + small >= 0.98 * profile.total("alloc_space"), profile.commonest("alloc_space")
    assert large / (large + small) == pytest.approx(0.7, abs=0.06)


def test_names_code_that_is_gone_before_the_agent_looks(python):
    program = """
import os, time
time.sleep(1.5)
for step in range(40):
    exec(compile("for _ in range(100_000): pass", f"step{step}.py", "exec"))
if os.fork() == 0:
    exec(compile("for _ in range(2_000_000): pass", "child.py", "exec"))
    os._exit(0)
os.wait()
"""
    profile = record("--", python, "-c", program, frequency=999)
    leaves = [[frame for frame in sample.frames if frame.type == "python"][-1:] for sample in profile.samples]
    files = {frame.file for frames in leaves for frame in frames}
    assert "child.py" in files
    assert len({file for file in files if file.startswith("step")}) >= 30, files


def test_says_which_version_it_does_not_know():
    with warm(tool("python3", "python=3.8"), SHAPES, "split") as process:
        profile = record_for_cpu(process, 0.3)
    assert "CPython 3.8" in profile.notices["RuntimeUnsupported"]
    assert profile.share(lambda sample: sample.whole and "_PyEval_EvalFrameDefault" in sample.names) > 0.9


@pytest.mark.parametrize("version", WITH_LIBRARY)
def test_names_the_requests_of_a_pool_of_c_threads(tmp_path, version):
    prefix = conda_python(version).parents[1]
    subprocess.run(["cc", "-fno-pie", "-no-pie", f"-I{prefix}/include/python{version}", SHAPES.with_name("pool.c"),
                    f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", f"-lpython{version}", "-o", tmp_path / "pool"],
                   check=True)
    with warm(tmp_path / "pool", env={**os.environ, "PYTHONHOME": str(prefix)}) as process:
        profile = record_for_cpu(process, 1, "--type", "cpu,off-cpu")
    named, unnamed = (profile.total("samples", lambda sample: name in sample.names) for name in ("handle", "[python]"))
    assert named >= 300 and unnamed <= 0.02 * named, profile.commonest()
