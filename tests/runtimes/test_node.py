"""Warm, unmodified Node.js processes, in each of V8's tiers."""

import json
import re
import subprocess
import time

import pytest
from support.agent import AGENT, ROOT, record, recording
from support.cli import podprof
from support.native import SOURCES, assert_mostly_whole, build, line_of, run
from support.pprof import Profile, assert_split, holds_chain
from support.runtimes import record_for_cpu, tool, versions, warm

SPLIT = SOURCES / "node/split.js"
SHAPES = SOURCES / "node/shapes.js"
CHAIN = ["main", *(f"descend{depth}" for depth in range(1, 31))]
LEAVES = ("hot", "warm", "cool")
UNNAMED = "[node]"
VERSIONS = versions([18, 20, 22, 24, 25, 26])

each_version = pytest.mark.parametrize("version", VERSIONS)


def node(version):
    return tool("node", f"nodejs={version}")


def started(version, *arguments):
    return warm(node(version), *arguments, stdin=subprocess.PIPE)


def profile_of(version, *arguments, seconds=1.5):
    with started(version, *arguments) as target:
        return record_for_cpu(target, seconds)


def script_frames(sample):
    return [frame for frame in sample.frames if frame.type == "javascript"]


def script_names(sample):
    return [frame.name for frame in script_frames(sample)]


def frame_of(sample, name):
    return sample.frames[sample.names.index(name)]


def is_in_libc(sample):
    return [frame for frame in sample.frames if frame.type != "kernel"][-1].binary.endswith("/libc.so.6")


def keep(profile, where):
    samples = [sample for sample in profile.samples if where(sample)]
    assert samples, profile.commonest(profile.default_sample_type)
    return samples


def share_of(samples, where):
    return sum(each.values["samples"] for each in samples if where(each)) / sum(
        each.values["samples"] for each in samples)


def assert_split_with_lines(profile):
    assert_mostly_whole(profile)
    assert_split(profile, CHAIN, LEAVES, at_least=500)
    assert profile.share(lambda sample: UNNAMED in sample.names) < 0.01
    for leaf in LEAVES:
        samples = profile.under("descend30", leaf)
        lines = [line_of("node/split.js", f"{verb} {leaf}") for verb in ("calls", "in")]
        assert share_of(samples, lambda each: [frame.line for frame in script_frames(each)[-2:]] == lines) > 0.9
        assert {frame_of(sample, leaf).file for sample in samples} == {str(SPLIT)}
    source = SPLIT.read_text().splitlines()
    for sample in profile.under("descend30"):
        for name in CHAIN[1:-1]:
            assert source[frame_of(sample, name).line - 1].startswith(f"function {name}(")


def inlined_share(profile):
    return share_of(profile.under("descend30", "hot"), lambda sample: frame_of(sample, "hot").inlined)


def handler_share(profile):
    return profile.share(lambda sample: re.fullmatch(r"Builtins_\w+Handler", sample.user_names[-1]))


@each_version
def test_the_split_survives_inlining(version):
    profile = profile_of(version, SPLIT)
    assert_split_with_lines(profile)
    assert inlined_share(profile) > 0.5
    assert not profile.notices
    assert all("node::SpinEventLoop" in ";".join(sample.names) or "node::LoadEnvironment" in ";".join(sample.names)
               for sample in profile.under("main", "descend1", "descend2"))


@each_version
def test_interpreted_frames(version):
    profile = profile_of(version, *(["--max-opt=0"] if version > 18 else ["--no-opt", "--no-sparkplug"]), SPLIT)
    assert_split_with_lines(profile)
    assert handler_share(profile) > 0.3 and inlined_share(profile) == 0


@each_version
def test_baseline_frames(version):
    profile = profile_of(version, "--max-opt=1" if version > 18 else "--no-opt", "--always-sparkplug", SPLIT)
    assert_split_with_lines(profile)
    assert handler_share(profile) < 0.01 and inlined_share(profile) == 0


# 24 records no positions for Maglev, and later versions do. Earlier ones are built without it.
@pytest.mark.parametrize("version", versions([24, 25, 26]))
def test_maglev_frames(version):
    profile = profile_of(version, "--max-opt=2", SPLIT)
    assert_split_with_lines(profile)
    assert inlined_share(profile) > 0.5


@each_version
def test_workers(version):
    profile = profile_of(version, SHAPES, "workers")
    assert_split(profile, ["work", *CHAIN], LEAVES)
    samples = profile.under("descend30")
    assert len({sample.labels["thread.id"] for sample in samples}) == 2
    assert all(any("node::worker::Worker::Run" in name for name in sample.names) for sample in samples)


@each_version
def test_a_known_split_of_waiting(version, tmp_path):
    with started(version, SHAPES, "waits") as target:
        with recording(tmp_path / "p", "--type", "off-cpu", "--frequency", 999, "--pid", target.pid):
            print(file=target.stdin, flush=True)
            taken = json.loads(target.stdout.readline())
    profile = Profile.read(tmp_path / "p")
    for name, nanos in taken.items():
        samples = profile.under("waits", name)
        assert sum(sample.values["off_cpu"] for sample in samples) == pytest.approx(nanos, rel=0.1), name
        assert all(sample.whole and sample.frames[-1].type == "kernel" for sample in samples)


@each_version
def test_threads_that_were_already_waiting(version):
    with started(version, SHAPES, "blocked") as target:
        time.sleep(0.5)
        profile = record("--duration", "1s", "--pid", target.pid, types="off-cpu")
    for chain in (["onMessage", "readInput", "readSync"], ["parked"]):
        samples = keep(profile, lambda sample: sample.whole and holds_chain(script_names(sample), chain))
        assert sum(sample.values["off_cpu"] for sample in samples) > 0.8 * profile.wire.duration_nanos
    for sample in profile.under("readInput", "readSync"):
        assert frame_of(sample, "readInput").line == line_of("node/shapes.js", "reads the input")
        assert frame_of(sample, "readSync").file == "node:fs" and frame_of(sample, "readSync").line > 100


def profile_of_garbage(version, tier, compaction):
    # Without inlining every closure has a frame. The full collections also discard optimised code, with its record of
    # inlined calls, and that is another test's subject.
    no_inlining = ["--no-turbo-inlining", *(["--no-maglev-inlining"] if version > 20 else [])]
    flags = no_inlining if tier == "compiled" else ["--jitless"]
    return profile_of(version, *flags, compaction, "--expose-gc", "--max-semi-space-size=1", SHAPES, "garbage")


def assert_garbage_named_rightly(profile, share):
    right = re.compile("garbage(;makeInner|;makeOuter|;outer|;outer;inner|(;outer;inner)?;allocate(;element)?)?")
    samples = keep(profile, lambda sample: "garbage" in sample.names and UNNAMED not in sample.names)

    def below_garbage(sample):
        names = script_names(sample)
        return ";".join(names[names.index("garbage"):])

    assert share_of(samples, lambda sample: right.fullmatch(below_garbage(sample))) > share, profile.commonest()
    assert share_of(samples, lambda sample: "inner" in sample.names) > 0.3


@pytest.mark.parametrize("tier", ["compiled", "interpreted"])
@each_version
def test_closures_that_the_collector_moves(version, tier):
    profile = profile_of_garbage(version, tier, "--no-compact")
    assert_mostly_whole(profile)
    # glibc keeps no frame pointers, so below it the closures are looked up too late.
    assert share_of(keep(profile, lambda sample: not is_in_libc(sample)), lambda sample: UNNAMED in sample.names) < 0.02
    assert profile.share(lambda sample: any("Heap::CollectGarbage" in name for name in sample.names)) > 0.01
    assert_garbage_named_rightly(profile, 0.99)


# Compaction moves the functions themselves. One that moves before the agent has read it has no name, which may
# leave under a hundred samples to judge by.
@pytest.mark.parametrize("tier", ["compiled", "interpreted"])
@each_version
def test_functions_that_compaction_moves_are_not_mistaken_for_others(version, tier):
    assert_garbage_named_rightly(profile_of_garbage(version, tier, "--compact-on-every-full-gc"), 0.95)


@each_version
def test_code_that_is_deoptimised_and_collected(version):
    profile = profile_of(version, "--expose-gc", SHAPES, "churn", seconds=2)
    assert_mostly_whole(profile)
    samples = keep(profile, lambda sample: UNNAMED not in sample.names
                   and any(name.startswith("callee") for name in sample.names))

    def round_of(sample):
        return script_names(sample)[-1].removeprefix("callee")

    assert share_of(samples, lambda sample: script_names(sample)[-3:] == [
        "churn", f"caller{round_of(sample)}", f"callee{round_of(sample)}"]) > 0.95
    # Another string may take the place of a collected script's name. That costs a whole round, up to 6% of the samples.
    assert share_of(samples, lambda sample: script_frames(sample)[-1].file == f"round{round_of(sample)}.js") > 0.75
    assert len({script_names(sample)[-1] for sample in samples}) > 5


@each_version
def test_names_builtins_and_libraries(version):
    profile = profile_of(version, SHAPES, "mixed")
    assert_mostly_whole(profile)
    unnamed = f"(anonymous shapes.js:{line_of('node/shapes.js', 'has no name')})"
    spinning = keep(profile, lambda sample: "spin" in sample.names)
    chain = ["mixed", unnamed, "handlers.assigned", "steps", "get 面積", "spin"]
    assert share_of(spinning, lambda sample: script_names(sample)[-6:] == chain) > 0.95, profile.commonest()
    assert all("Builtins_RunMicrotasks" in sample.names for sample in spinning)
    matching = keep(profile, lambda sample: "(regular expression)" in sample.names)
    assert share_of(matching, lambda sample: script_names(sample)[-3:-1] == ["mixed", "matchText"]) > 0.95
    deflating = keep(profile, lambda sample: any(name.startswith("deflate") and "Sync" not in name
                                                 for name in sample.names))
    assert share_of(deflating, lambda sample: holds_chain(script_names(sample), ["mixed", "compress"])) > 0.95


@each_version
def test_a_native_addon_between_two_functions(version):
    addon = build("-shared", "-fPIC", f"-I{node(version).parents[1]}/include/node", source="node/addon.c")
    profile = profile_of(version, SHAPES, "addon", addon.rename(addon.with_suffix(".node")))
    assert_mostly_whole(profile)
    order = ["addon", "addon_call_back", "addon_spin", "callback", "spin"]
    for leaf, chain in [("addon_spin", order[:3]), ("spin", order[:2] + order[3:])]:
        for sample in keep(profile, lambda sample: leaf in sample.names):
            assert [name for name in sample.names if name in order] == chain


def test_deep_recursion():
    profile = profile_of(VERSIONS[-1], SHAPES, "deep", seconds=0.5)
    spinning = keep(profile, lambda sample: "spin" in sample.names)
    assert profile.share(lambda sample: sample.whole) >= 0.98, profile.commonest()
    assert {script_names(sample).count("recurse") for sample in spinning if sample.whole} == {2000}


def test_an_unknown_version_gives_native_stacks():
    profile = profile_of(16, SPLIT, seconds=0.3)
    assert "Node.js with V8 9.4" in profile.notices["RuntimeUnsupported"]
    assert not any(script_frames(sample) for sample in profile.samples)
    assert profile.share(lambda sample: "v8::Function::Call" in ";".join(sample.names)) > 0.5


def folded(path, *flags):
    lines = podprof("export", path, "--format", "folded", *flags).stdout.splitlines()
    return [line.rpartition(" ")[0].split(";") for line in lines]


@each_version
def test_presets_and_own_code(version, tmp_path):
    path = tmp_path / "p"
    with started(version, SHAPES, "mixed") as target:
        run(AGENT, "record", "-o", path, "--type", "cpu,off-cpu", "--frequency", 999, "--duration", "1s",
            "--pid", target.pid)
    frames = {frame for sample in Profile.read(path).samples if sample.values["cpu"]
              for frame in script_frames(sample)}
    own = {frame.name for frame in frames if frame.file in (str(SHAPES), "")} - {UNNAMED}
    public = {frame.name for frame in frames if not frame.file.startswith("node:internal/")} - {UNNAMED}
    assert {"mixed", "handlers.assigned"} <= own < public

    def names(*flags):
        # zlib and its like are libraries of their own in this build, and are outside the system's folders.
        others = r"binary=~lib[^/]*\.so[.0-9]* && binary!~lib(node|uv|c)\.so[.0-9]*"
        stacks = folded(path, "--type", "cpu", "--drop-frame", others, *flags)
        return {name for stack in stacks for name in stack if not name.startswith("[")}

    assert names("--keep-frame", "class=own") == own
    assert names("--preset", "hide-v8", "--preset", "hide-libc", "--preset", "hide-kernel") == public

    def waiting_threads(*flags):
        # A helper that waits for a lock, or in the middle of a job, is not idle, and the preset keeps it.
        idle = ["--where", "thread.state=sleeping", "--keep-stack", "futex|epoll",
                "--drop-stack", "[Mm]utex|lock_wait|^v8::(internal|platform)::"]
        return {stack[0] for stack in folded(path, "--type", "off-cpu", *idle, "--group-by", "thread.id", *flags)}

    assert len(waiting_threads()) >= 5
    assert len(waiting_threads("--preset", "node-expected-waits")) <= 1


TYPESCRIPT = """interface Order {
  readonly items: number;
}

// Neither this nor the type above is in the compiled file.
function price(order: Order): number {
  let sum: number = 0;
  for (let turn = order.items; turn > 0; turn--) sum = Math.imul(sum, sum) ^ turn;
  return sum;
}

console.log("ready");
for (let items = 1; ; ) items = 10000 + (price({ items }) & 1);
"""


@each_version
def test_typescript_has_its_own_files_and_lines(version, tmp_path):
    source = tmp_path / "src/shop.ts"
    source.parent.mkdir()
    source.write_text(TYPESCRIPT)
    run(ROOT / "scripts/web", "tsc", "--ignoreConfig", "--noCheck", "--sourceMap", "--removeComments", "--outDir",
        tmp_path / "dist", source)
    profile = profile_of(version, tmp_path / "dist/shop.js", seconds=0.5)
    samples = profile.under("price")
    assert {frame_of(sample, "price").file for sample in samples} == {str(source)}
    assert share_of(samples, lambda sample: [frame.line for frame in script_frames(sample)[-2:]] == [13, 8]) > 0.9

    (tmp_path / "dist/shop.js.map").write_text('{"version": 3, "sources": ["x"], "mappings": "!"}')
    samples = profile_of(version, tmp_path / "dist/shop.js", seconds=0.2).under("price")
    assert {frame_of(sample, "price").file for sample in samples} == {str(tmp_path / "dist/shop.js")}
