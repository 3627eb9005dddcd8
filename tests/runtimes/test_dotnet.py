"""The frames of .NET, in warm and unmodified processes whose profiles are known."""

import contextlib
import json
import os
import subprocess

import pytest
from support.agent import ROOT, record
from support.pprof import assert_split, holds_chain
from support.runtimes import line_marked, names_of, only, record_for_cpu, tool, versions, warm
from support.stalls import share_of_long_naps

SOURCE = ROOT / "tests/workloads/dotnet/Shapes.cs"
VERSIONS = versions([8, 9, 10])
ENVIRONMENT = {**os.environ, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "DOTNET_EnableDiagnostics": "0"}


def methods(*names):
    return [f"Shop.Shapes.{name}" for name in names]


CHAIN = methods("Main", "Split", *(f"Descend{depth}" for depth in range(1, 31)))


def compiler(folder):
    """The command that compiles the workload with the oldest SDK, for every runtime."""
    dotnet = tool("dotnet", "dotnet-sdk=8")
    (csc,) = dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll")
    references = [f"-r:{path}" for path in dotnet.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll")]
    return [dotnet, csc, "-nologo", "-optimize", "-debug:portable", f"-out:{folder}/Shapes.dll", *references, SOURCE]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dotnet")
    subprocess.run(compiler(folder), env=ENVIRONMENT, check=True)
    (folder / "Shapes.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "rollForward": "Major", "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}))

    @contextlib.contextmanager
    def start(version, shape, **settings):
        dotnet = tool("dotnet", "dotnet-sdk=8" if version == 8 else f"dotnet-runtime={version}")
        with warm(dotnet, folder / "Shapes.dll", shape, env=ENVIRONMENT | settings) as process:
            yield process
    return start


def assert_whole(profile):
    assert not profile.notices
    assert profile.quality.complete_stacks >= 0.99 * profile.quality.samples, profile.commonest()


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("tiered", ["0", "1"])
def test_finds_the_whole_chain_and_the_split(shapes, version, tiered):
    with shapes(version, "split", DOTNET_TieredCompilation=tiered) as process:
        profile = record_for_cpu(process, 1)
    assert_whole(profile)
    assert_split(only(profile, "dotnet"), CHAIN, methods("Hot", "Warm", "Cool"), at_least=400)
    leaves = [sample.frames[-1] for sample in profile.under("Shop.Shapes.Hot")]
    assert {leaf.file for leaf in leaves} == {str(SOURCE)}
    loop = line_marked(SOURCE, "hot's line")
    assert loop in {leaf.line for leaf in leaves} <= set(range(loop - 2, loop + 2))


@pytest.mark.parametrize("version", VERSIONS)
def test_names_generics_lambdas_async_methods_and_precompiled_code(shapes, version):
    with shapes(version, "names") as process:
        profile = record_for_cpu(process, 2)
    assert_whole(profile)
    stacks = [names_of(sample, "dotnet") for sample in profile.samples if sample.whole]
    for chain in [["Shop.Cart<TItem>.Line.Weigh<TUnit>", *methods("Names.{lambda}", "Hot")],
                  methods("Names", "Produce", "Cool"), methods("CheckOut", "Warm"),
                  methods("Handle", "Descend30", "Cool"),
                  methods("Main", "Names", "Compress"), methods("Main", "Names", "Sort")]:
        assert any(holds_chain(stack, chain) for stack in stacks), f"no {chain} in\n{profile.commonest(count=20)}"
    assert any(name.startswith("System.IO.Compression.Deflate") for stack in stacks for name in stack)


@pytest.mark.parametrize("version", VERSIONS)
def test_splits_waits_and_finds_a_thread_that_was_already_waiting(shapes, version):
    with shapes(version, "waits") as process:
        profile = only(record("--duration", "2s", "--pid", process.pid, types="off-cpu"), "dotnet")
    share = share_of_long_naps(profile, ("Shop.Shapes.LongNap", 75e6), ("Shop.Shapes.ShortNap", 25e6))
    assert share == pytest.approx(0.75, abs=0.04), profile.commonest("off_cpu")
    parked = sum(sample.values["off_cpu"] for sample in profile.under("Shop.Shapes.Parked"))
    assert parked == pytest.approx(profile.wire.duration_nanos, rel=0.02)


def test_the_compiler_has_whole_stacks(tmp_path):
    # The last samples of a process that ends cannot be read, so it must run far longer than the agent may lag.
    copies = (SOURCE.read_text().replace("namespace Shop", f"namespace Shop{number}") for number in range(400))
    for number, text in enumerate(copies):
        (tmp_path / f"{number}.cs").write_text(text)
    profile = record("--", *compiler(tmp_path), "-main:Shop.Shapes", *tmp_path.glob("*.cs"), env=ENVIRONMENT)
    assert profile.quality.complete_stacks >= 0.95 * profile.quality.samples, profile.commonest()
    assert profile.share(lambda sample: any(name.startswith("Microsoft.CodeAnalysis.") for name in sample.names)) > 0.5
