"""Stripped Go programs, in the oldest and the newest version, across the runtime's changes of stack."""

import pytest
from support.native import (LIBC, assert_chains, assert_mostly_whole, build_go, line_of, profile_when_told, sections)

STRIP = "-ldflags=-s -w"
MAIN = "runtime.goexit;runtime.main;main.main"
CALLS = f"{MAIN};main.calls;main.inlinedOuter;main.inlinedInner;main.spin"

pytestmark = pytest.mark.parametrize("version", ["1.19", "1.26"])


def profile_of(version, shape, source="shapes.go", flags=(STRIP,)):
    return profile_when_told(build_go(version, source, *flags), shape, ready=False)


@pytest.mark.parametrize("flags", [(), (STRIP,), (STRIP, "-buildmode=pie")], ids=["plain", "stripped", "pie"])
def test_inlined_calls_with_their_lines(version, flags):
    assert (".symtab" in sections(build_go(version, "shapes.go", *flags))) == (STRIP not in flags)
    for sample in assert_chains(profile_of(version, "calls", flags=flags), CALLS):
        frames = sample.frames[3:6]
        assert [frame.line for frame in frames] == [
            line_of("go/shapes.go", f"calls {name}") for name in ("inlinedOuter", "inlinedInner", "spin")]
        assert [frame.inlined for frame in frames] == [False, True, True]
        assert all(frame.type == "go" and frame.file.endswith("/shapes.go") and frame.build_id for frame in frames)


def test_systemstack(version):
    profile = profile_of(version, "allocate")
    assert_mostly_whole(profile, at_least=200)
    profile.samples = profile.under("runtime.(*mcache).allocLarge")
    assert_chains(profile, f"{MAIN};main.allocate;runtime.makeslice;runtime.mallocgc;...;runtime.(*mheap).alloc;"
                  "runtime.systemstack;runtime.(*mheap).alloc.func1;...", through="runtime.(*mheap).alloc.func1",
                  at_least=3)


def test_growing_a_stack(version):
    profile = profile_of(version, "grow")
    profile.samples = [sample for sample in profile.samples if "main.recurse" in sample.names]
    assert_chains(profile, "runtime.goexit;main.grow.func1;main.recurse;...;runtime.morestack;runtime.newstack;...;"
                  "runtime.copystack;...", through="runtime.copystack")


def test_vdso(version):
    profile = profile_of(version, "clock")
    assert_mostly_whole(profile, at_least=200)
    profile.samples = [sample for sample in profile.samples
                       if sample.frames[-1].binary == "[vdso]" and "time.now" in sample.names]
    assert_chains(profile, f"{MAIN};main.clock;time.Now;...;time.now;...;*")


def test_signal_handlers(version):
    profile = profile_of(version, "signal")
    assert_mostly_whole(profile, at_least=200)
    # The runtime also signals threads, to preempt them.
    profile.samples = [sample for sample in profile.samples if "syscall.Tgkill" in sample.names]
    assert_chains(profile, f"{MAIN};main.signalSelf;syscall.Tgkill;...;runtime.sigtramp;...;runtime.sigtrampgo;...",
                  through="runtime.sigtrampgo", at_least=3)


def test_panics_from_faults(version):
    assert_chains(profile_of(version, "panic"),
                  f"{MAIN};main.panics;main.fault;runtime.sigpanic;runtime.panicmem;runtime.gopanic;...;"
                  "main.rescue;main.spin")


INTO_C = "runtime.cgocall;runtime.asmcgocall"
INTO_GO = "callback;crosscall2;runtime.cgocallback;runtime.cgocallbackg;...;_cgoexp_*_callback;main.callback"


@pytest.mark.parametrize("shape, start", [
    ("main", f"{MAIN};main._Cfunc_c_outer;{INTO_C};c_outer"),
    ("thread", f"{LIBC};c_thread;c_outer"),
], ids=["main", "thread"])
def test_cgo_with_callbacks(version, shape, start):
    assert_chains(profile_of(version, shape, "cgo", ("-ldflags=-w",)),
                  f"{start};c_spin",
                  f"{start};{INTO_GO};main.spin",
                  f"{start};{INTO_GO};main._Cfunc_c_spin;{INTO_C};c_spin")
