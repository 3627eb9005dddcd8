"""Every kernel on every architecture, through each kind of frame. scripts/test-kernels runs it, and CI does not."""

import os

import pytest
from support.allocations import assert_truth
from support.guest import Toolchain, booted, later
from support.guest_checks import GO_CALLS, GO_MAIN, STRIP, EveryType, basic_programs
from support.native import LIBC, MAIN, PLAIN, SOURCES, assert_chains, run
from support.pprof import sampling_error

GO_VERSIONS = ["1.19", "1.26"]
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
MUSL_MAIN = "*;...;main"  # its start-up code leaves other frames on each architecture
PUBLISH = SOURCES / "spans/publish.c"


def programs_for(toolchain):
    # Return addresses are signed on arm64, those of leaves too.
    signed = ["-mbranch-protection=pac-ret+leaf+bti" if toolchain.is_arm64 else "-fcf-protection"]
    library = toolchain.native("-shared", "-fPIC", source=PUBLISH)
    programs = basic_programs(toolchain) | {
        "signed": toolchain.native(*signed), "bare": toolchain.native(*NO_TABLES, *signed),
        "framed": toolchain.native("-fno-omit-frame-pointer"), "musl": toolchain.static_musl(),
        "allocate-new": toolchain.native(source="allocate_new.cc", compiler="g++"),
        "allocate-musl": toolchain.static_musl("allocate.c"),
        "service": toolchain.native("-rdynamic", PUBLISH, source="spans/service.cc"),
        "loading-service": toolchain.native(source="spans/service.cc"), "publish.so": library,
        "go-pie": toolchain.go("1.26", "shapes.go", STRIP, "-buildmode=pie")}
    for version in GO_VERSIONS:
        programs |= {f"go-shapes-{version}": toolchain.go(version, "shapes.go", STRIP),
                     f"go-allocate-{version}": toolchain.go(version, "../allocate.go", STRIP),
                     f"go-spans-{version}": toolchain.go(version, "spans.go", STRIP),
                     f"go-cgo-{version}": toolchain.go(version, "cgo", "-ldflags=-w")}
    if toolchain.is_arm64:
        assert "paciasp" in run("aarch64-linux-gnu-objdump", "--disassemble=spin", programs["signed"])
    return programs


@pytest.fixture(scope="module", params=os.environ["PODPROF_GUESTS"].split())
def guest(request):
    architecture, kernel = request.param.split("-")
    toolchain = Toolchain(architecture)
    python = [toolchain.root / "usr/bin/python3.11", toolchain.root / "usr/lib/python3.11"]
    with booted(kernel, toolchain, programs_for(toolchain), *python) as running:
        assert not toolchain.is_arm64 or "paca" in running.run("cat /proc/cpuinfo")
        yield running


class TestEveryType(EveryType):
    rounds = 2000


def assert_mostly_whole(profile):
    cut = [";".join(sample.names)[:300] for sample in profile.samples if not sample.whole]
    assert profile.share(lambda sample: sample.whole) >= 0.97, "\n".join(cut[:30])


# A signal returns through the C library on x86-64, and through the vDSO on arm64.
NATIVE_CHAINS = {
    "signed plain": [f"{MAIN};{PLAIN}"],
    "signed realigned": [f"{MAIN};realigned;use;spin"],
    "signed give_up": [f"{MAIN};give_up;last_words;spin"],
    "signed signalled": [f"{MAIN};signalled;trap;*;on_signal;spin"],
    "signed alternate_stack": [f"{MAIN};alternate_stack;trap;*;on_signal;spin"],
    "signed nested_signals": [f"{MAIN};nested_signals;trap;*;on_first_signal;{LIBC};...;on_signal;spin"],
    "signed threaded": [f"{LIBC};in_thread;{PLAIN}"],
    "signed sort": [f"{MAIN};sort;{LIBC};compare;spin"],
    "signed fibers": [f"{LIBC};in_fiber;spin", f"{MAIN};fibers;{PLAIN}"],
    "signed deep 50 10000": [f"{MAIN};deep;{'descend;' * 50}spin"],
    "bare plain": [f"{MAIN};{PLAIN}"],
    "bare give_up": [f"{MAIN};give_up;last_words;spin"],
    "bare realigned": [f"{MAIN};realigned;use;spin"],
    "framed jit": [f"{MAIN};jit;[jit];spin"],
    "musl plain": [f"{MUSL_MAIN};{PLAIN}"],
    "musl threaded": [f"__clone;start;in_thread;{PLAIN}"],
    "musl sort": [f"{MUSL_MAIN};sort;qsort_r;trinkle;compare;spin"],
    "musl alternate_stack": [f"{MUSL_MAIN};alternate_stack;trap;__restore*;on_signal;spin"],
}


@pytest.fixture(scope="module")
def native(guest):
    commands = [*NATIVE_CHAINS, "signed read_clock"]
    return guest.record("--frequency 499", {command: later(command) for command in commands})


@pytest.mark.parametrize("command", NATIVE_CHAINS)
def test_native_frames(guest, native, command):
    chains = NATIVE_CHAINS[command]
    if command == "bare realigned" and not guest.toolchain.is_arm64:
        chains = [f"{MAIN};main;realigned;use;spin"]  # a limit that docs/native-code.md states
    assert all(sample.whole for sample in assert_chains(native[command], *chains, at_least=1))


def test_native_vdso(native):
    profile = native["signed read_clock"]
    profile.samples = [sample for sample in profile.under("main") + profile.under("[truncated]")
                       if "[vdso]" in {frame.binary for frame in sample.frames}]
    for sample in profile.samples:
        assert sample.whole and "read_clock" in sample.names, sample.names
    assert profile.total() >= 10


INTO_C = "runtime.cgocall;runtime.asmcgocall"
INTO_GO = "callback;crosscall2;runtime.cgocallback;runtime.cgocallbackg;...;_cgoexp_*_callback;main.callback"


@pytest.fixture(scope="module")
def go(guest):
    return {version: record_go(guest, version) for version in GO_VERSIONS}


def record_go(guest, version):
    shapes = {shape: f"go-shapes-{version} {shape}"
              for shape in ("calls", "allocate", "grow", "clock", "signal", "panic")}
    cgo = {shape: f"go-cgo-{version} {shape}" for shape in ("main", "thread")}
    return guest.record("--frequency 999", shapes | cgo | {"pie": "go-pie calls"})


@pytest.mark.parametrize("shape, within, through, chain", [
    ("calls", "main.spin", None, GO_CALLS),
    ("pie", "main.spin", None, GO_CALLS),
    ("panic", "main.spin", None, f"{GO_MAIN};main.panics;main.fault;runtime.sigpanic;...;main.rescue;main.spin"),
    ("allocate", "runtime.(*mcache).allocLarge", "runtime.(*mheap).alloc.func1",
     f"{GO_MAIN};main.allocate;runtime.makeslice;...;runtime.systemstack;runtime.(*mheap).alloc.func1;..."),
    ("grow", "main.recurse", "runtime.copystack",
     "runtime.goexit;main.grow.func1;main.recurse;...;runtime.morestack;runtime.newstack;...;runtime.copystack;..."),
    ("clock", "time.Now", "time.now", f"{GO_MAIN};main.clock;time.Now;...;time.now;..."),
    ("signal", "syscall.Tgkill", "runtime.sigtrampgo",
     f"{GO_MAIN};main.signalSelf;syscall.Tgkill;...;runtime.sigtramp;...;runtime.sigtrampgo;..."),
], ids=["calls", "pie", "panic", "systemstack", "morestack", "vdso", "signal"])
@pytest.mark.parametrize("version", GO_VERSIONS)
def test_go_frames(go, version, shape, within, through, chain):
    profile = go[version][shape]
    assert_mostly_whole(profile)
    profile.samples = profile.under(within)
    assert_chains(profile, chain, through=through, at_least=1)


@pytest.mark.parametrize("shape, start", [("main", f"{GO_MAIN};main._Cfunc_c_outer;{INTO_C};c_outer"),
                                          ("thread", f"{LIBC};c_thread;c_outer")], ids=["main", "thread"])
@pytest.mark.parametrize("version", GO_VERSIONS)
def test_cgo_with_callbacks(go, version, shape, start):
    assert_chains(go[version][shape], f"{start};c_spin", f"{start};{INTO_GO};main.spin",
                  f"{start};{INTO_GO};main._Cfunc_c_spin;{INTO_C};c_spin", at_least=3)


def test_other_allocators(guest):
    rounds = 1000
    profiles = guest.record("--type alloc --alloc-budget 1", {
        program: f"{program} {rounds}" for program in ("allocate-new", "allocate-musl", "go-allocate-1.26")})
    for program, profile in profiles.items():
        assert_truth(profile, "main." if program.startswith("go") else "", rounds)


def test_spans(guest):
    services = {"service": "work", f"loading-service {guest.programs}/publish.so": "work",
                **{f"go-spans-{version}": "main.work" for version in GO_VERSIONS}}
    profiles = guest.record("--frequency 199 --duration 8s", {command: later(command) for command in services})
    for command, profile in profiles.items():
        profile.samples = profile.under(services[command])
        assert profile.total() >= 100
        for span, share in {"11" * 8: 0.6, "22" * 8: 0.3}.items():
            found = profile.share(lambda sample: sample.labels.get("span_id") == span)
            assert abs(found - share) <= sampling_error(share, profile.total()), command


def test_python_has_its_own_frames(guest):
    script = "import sys, time\ndef work():\n while time.process_time() < 3: sum(range(9999))\nsys.stdin.read();work()"
    profile = guest.record("--frequency 99", {
        "python": f"{guest.toolchain.root / 'usr/bin/python3.11'} -IS -c '{script}'"})["python"]
    assert_mostly_whole(profile)
    assert profile.share(lambda sample: "work" in sample.names) > 0.5
