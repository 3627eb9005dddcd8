"""Whole chains of callers through every kind of native frame."""

import struct

import pytest
from support.native import (LIBC, MAIN, PLAIN, assert_chains, build, copy, profile_of, run, sections)
from support.pprof import TRUNCATED

NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
MUSL_STATIC_MAIN = "_start;libc_start_main_stage2;main"


def test_eh_frame_with_its_index():
    assert ".eh_frame_hdr" in sections(build())
    assert_chains(profile_of(build(), "plain"), f"{MAIN};{PLAIN}")


def test_eh_frame_without_its_index():
    program = build("-Wl,--no-eh-frame-hdr")
    assert ".eh_frame_hdr" not in sections(program)
    # Reading the code would not get past a function that never returns.
    assert_chains(profile_of(program, "give_up"), f"{MAIN};give_up;last_words;spin")


@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_debug_frame(compression):
    program = build(*NO_TABLES, "-g", f"-gz={compression}")
    assert ".debug_frame" in sections(program)
    assert_chains(profile_of(program, "give_up"), f"{MAIN};give_up;last_words;spin")


def test_dwarf_expressions():
    assert "DW_OP_breg6 (rbp): -8; DW_OP_deref" in run("readelf", "--debug-dump=frames", build("-mforce-drap"))
    assert_chains(profile_of(build("-mforce-drap"), "realigned"), f"{MAIN};realigned;use;spin")


@pytest.mark.parametrize("shape, handlers", [
    ("signalled", "on_signal"),
    ("alternate_stack", "on_signal"),
    ("nested_signals", f"on_first_signal;{LIBC};on_signal"),
])
def test_signal_frames(shape, handlers):
    assert_chains(profile_of(build(), shape), f"{MAIN};{shape};trap;{LIBC};{handlers};spin")


def test_vdso():
    profile = profile_of(build(), "read_clock")
    profile.samples = [sample for sample in profile.samples if sample.frames[-1].binary == "[vdso]"]
    assert_chains(profile, f"{MAIN};read_clock;{LIBC};...;*")


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=bfd -Wl,-z,ibtplt", "-fuse-ld=lld", "-fuse-ld=mold"])
def test_plt_stubs(flags):
    profile = profile_of(build(*flags.split(), source="plt_stub.c"))
    assert_chains(profile, f"{MAIN};call_library;labs@plt")


def test_calls_that_never_return():
    assert_chains(profile_of(build("-fno-align-functions"), "give_up"), f"{MAIN};give_up;last_words;spin")


@pytest.mark.parametrize("shape, chain", [("plain", PLAIN), ("give_up", "give_up;last_words;spin")])
def test_frame_pointers_where_there_is_no_unwind_data(shape, chain):
    assert_chains(profile_of(build(*NO_TABLES, "-fno-omit-frame-pointer"), shape), f"{MAIN};{chain}")


@pytest.mark.parametrize("shape, chain", [("plain", PLAIN), ("give_up", "give_up;last_words;spin")])
def test_neither_unwind_data_nor_frame_pointers(shape, chain):
    assert_chains(profile_of(build(*NO_TABLES), shape), f"{MAIN};{chain}")


def test_threads_and_callbacks():
    assert_chains(profile_of(build(), "threaded"), f"{LIBC};in_thread;{PLAIN}")
    assert_chains(profile_of(build(), "sort"), f"{MAIN};sort;{LIBC};compare;spin")


def test_fibers():
    assert_chains(profile_of(build(), "fibers"), f"{LIBC};in_fiber;spin", f"{MAIN};fibers;{PLAIN}")


@pytest.mark.parametrize("frames, size", [(1015, 16), (50, 10_000)])
def test_stacks_up_to_the_limits_are_whole(frames, size):
    assert_chains(profile_of(build(), "deep", frames, size), f"{MAIN};deep;{'descend;' * frames}spin")


@pytest.mark.parametrize("frames, size", [(1100, 16), (100_000, 16), (60, 10_000), (700, 10_000), (70, 100_000)])
def test_deeper_recursions_are_folded_and_keep_their_root(frames, size):
    profile = profile_of(build(), "deep", frames, size)
    for sample in assert_chains(profile, f"{MAIN};deep;...;[recursion];...;spin"):
        between = sample.names[sample.names.index("deep") + 1:sample.names.index("spin")]
        assert set(between) == {"descend", "[recursion]"}
        assert len(sample.names) < 1200


def test_a_stack_whose_middle_is_not_a_recursion_is_marked_and_counted():
    profile = profile_of(build(), "deep", 3, 1_000_000)
    assert_chains(profile, f"{TRUNCATED};descend;spin")
    assert profile.quality.complete_stacks < profile.quality.samples / 2


@pytest.mark.parametrize("flags, chain", [
    ("-pie", MAIN),
    ("-no-pie", MAIN),
    ("-static", "_start;__libc_start_main*;__libc_start_call_main;main"),
    ("-static-pie", "_start;__libc_start_main*;__libc_start_call_main;main"),
    ("-no-pie -fuse-ld=lld", MAIN),
    ("-no-pie -fuse-ld=mold", MAIN),
])
def test_ways_of_linking(flags, chain):
    assert_chains(profile_of(build(*flags.split()), "plain"), f"{chain};{PLAIN}")


def test_no_section_headers(tmp_path):
    program = copy(build("-rdynamic"), tmp_path / "bare")
    image = bytearray(program.read_bytes())
    struct.pack_into("Q", image, 0x28, 0)
    struct.pack_into("HH", image, 0x3c, 0, 0)
    program.write_bytes(image)
    assert not sections(program)
    assert_chains(profile_of(program, "give_up"), f"{MAIN};give_up;last_words;spin")


@pytest.mark.parametrize("shape, chain", [
    ("plain", f"{MUSL_STATIC_MAIN};{PLAIN}"),
    ("threaded", f"__clone;start;in_thread;{PLAIN}"),
    ("sort", f"{MUSL_STATIC_MAIN};sort;qsort_r;trinkle;compare;spin"),
    ("alternate_stack", f"{MUSL_STATIC_MAIN};alternate_stack;trap;__restore_rt;on_signal;spin"),
])
def test_static_musl(shape, chain):
    assert_chains(profile_of(build("-static", compiler="musl-gcc"), shape), chain)


@pytest.mark.parametrize("shape, chain", [
    ("plain", f"{MAIN};{PLAIN}"),
    ("threaded", f"{LIBC};in_thread;{PLAIN}"),
    ("sort", f"{MAIN};sort;{LIBC};compare;spin"),
    ("alternate_stack", f"{MAIN};alternate_stack;trap;{LIBC};on_signal;spin"),
])
def test_dynamic_musl(shape, chain):
    assert_chains(profile_of(build(compiler="musl-gcc"), shape), chain)
