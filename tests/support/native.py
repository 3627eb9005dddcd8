"""Builds native workloads in many ways, and checks whole chains of callers."""

import atexit
import functools
import itertools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.agent import ROOT, record, recording, running
from support.pprof import Profile

SOURCES = ROOT / "tests/workloads"
LIBC = "<libc>"
MAIN = f"_start;{LIBC};main"
PLAIN = "plain;inner;spin"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@functools.cache
def build_folder():
    folder = tempfile.mkdtemp(prefix="podprof-workloads-")
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


def new_path(name):
    return Path(tempfile.mkdtemp(dir=build_folder())) / name


@functools.cache
def build(*flags, source="shapes.c", compiler="gcc"):
    """Once for each set of flags. The result is shared: change only a copy."""
    path = new_path(Path(source).stem)
    run(compiler, "-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-fno-builtin-labs", "-pthread",
        *flags, SOURCES / source, "-o", path, cwd=path.parent)
    return path


@functools.cache
def build_rust(*flags):
    path = new_path("shop")
    run("/usr/bin/rustc", "-O", "-g", *flags, SOURCES / "shop.rs", "-o", path)
    return path


@functools.cache
def go_command(version):
    go = "/usr/bin/go" if version == "1.19" else run(ROOT / "scripts/tool", "go", f"go-nocgo={version}").strip()
    assert f"go{version}" in run(go, "version")
    return ["env", "-u", "GOROOT", "GOTOOLCHAIN=local", "GOPROXY=off", "CGO_ENABLED=1", "CC=gcc", go]


@functools.cache
def build_go(version, source, *flags, environment=()):
    path = new_path(Path(source).stem)
    folder, what = (SOURCES / "go", source) if source.endswith(".go") else (SOURCES / "go" / source, ".")
    *settings, go = go_command(version)
    run(*settings, *environment, go, "build", "-buildvcs=false", *flags, "-o", path, what, cwd=folder)
    return path


def copy(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)
    return destination


def sections(path):
    return re.findall(r"\] (\.\S+)", run("readelf", "--sections", "--wide", path))


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "--notes", path))[1]


def debug_path(root, program):
    """Where a program's debug file is found by its build ID."""
    name = build_id(program)
    path = root / f"usr/lib/debug/.build-id/{name[:2]}/{name[2:]}.debug"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def line_of(source, comment):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


def profile_of(*command, **options):
    return record("--", *command, frequency=999, stdin=subprocess.DEVNULL, **options)


def profile_when_told(*command, before=lambda: None, ready=True):
    """Attaches to a workload that waits for a line, and follows it to its end."""
    path = new_path("profile")
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        assert not ready or target.stdout.readline() == "ready\n"
        before()
        with recording(path, "--frequency", 999, "--pid", target.pid) as agent:
            target.communicate("\n", timeout=120)
            assert agent.wait(timeout=120) == 0
    return Profile.read(path)


def outline(sample):
    """The user frames. A run of them in a shared C library is one, as their names depend on what is installed."""
    names = []
    frames = (frame for frame in sample.frames if frame.type != "kernel")
    for in_libc, group in itertools.groupby(frames, lambda frame: "/libc.so" in frame.binary):
        names += [LIBC] if in_libc else [frame.name for frame in group]
    return ";".join(names)


def assert_chains(profile, *chains, through=None, at_least=10):
    """Every stack that ends as one of the chains does, or that holds `through`, is one of them from root to leaf.

    Each chain must be seen. In a chain, * stands for any part of one name, and ... for any frames.
    """
    def pattern(chain):
        return re.compile(re.escape(chain).replace(r"\*", "[^;]*").replace(r";\.\.\.", "(;[^;]*)*"))

    leaves = [pattern(chain.split(";")[-1]) for chain in chains]
    counts = dict.fromkeys(chains, 0)
    matched = []
    for sample in profile.samples:
        stack = outline(sample)
        names = stack.split(";")
        if through in names if through else any(leaf.fullmatch(names[-1]) for leaf in leaves):
            chain = next((chain for chain in chains if pattern(chain).fullmatch(stack)), None)
            assert chain, f"{stack[:3000]}\nis none of\n" + "\n".join(chain[:500] for chain in chains)
            counts[chain] += sample.values["samples"]
            matched.append(sample)
    assert min(counts.values()) >= at_least, f"{list(counts.values())}\n{profile.commonest()}"
    return matched


def assert_mostly_whole(profile, at_least=500):
    cut = [f"{sample.values['samples']} {';'.join(sample.names)[:300]}" for sample in profile.samples
           if not sample.whole]
    print(f"{profile.quality.complete_stacks} of {profile.quality.samples} stacks are whole")
    assert profile.quality.samples >= at_least
    assert profile.quality.complete_stacks >= 0.99 * profile.quality.samples, "\n".join(cut[:30])
