"""A container's files cannot lead the agent out of its root, hold it up, or cost more than their own names."""

import os
import random
import re
import stat

import pytest
from support.native import MAIN, assert_chains, build, copy, debug_path, outline, profile_of, run

UNNAMED = ";".join(["app+0x*"] * 7)


def container(tmp_path):
    """The root of a container with a stripped /app, and the program with its debug information."""
    program, root = build("-static", "-g"), tmp_path / "root"
    (root / "tmp").mkdir(parents=True)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}", program, root / "app")
    return root, program


def profile_in(root, *arguments):
    return profile_of("unshare", "--pid", "--fork", f"--root={root}", "/app", *arguments)


def assert_whole_but_unnamed(profile, chain=UNNAMED):
    assert re.fullmatch(re.escape(chain).replace(r"\*", r"\w+"), profile.commonest(count=1).split(" ", 1)[1])
    assert not profile.under("spin")


@pytest.mark.parametrize("relative", [False, True])
def test_links_resolve_inside_the_root(tmp_path, relative):
    root, program = container(tmp_path)
    outside = copy(program, tmp_path / "outside.debug")
    debug_path(root, program).symlink_to(f"{'../' * 30}{outside}" if relative else outside)
    assert_whole_but_unnamed(profile_in(root, "plain"))
    copy(program, root / outside.relative_to("/"))
    assert_chains(profile_in(root, "plain"), "_start;*;*;main;plain;inner;spin")


@pytest.mark.parametrize("make", [
    os.mkfifo,
    lambda path: os.mknod(path, stat.S_IFCHR | 0o600, os.stat("/dev/zero").st_rdev),
    os.mkdir,
    lambda path: path.symlink_to(path.name),
], ids=["fifo", "device", "directory", "loop"])
def test_only_regular_files_are_read(tmp_path, make):
    root, program = container(tmp_path)
    for path in (debug_path(root, program), root / program.name, root / "tmp/perf-1.map"):
        make(path)
    assert_whole_but_unnamed(profile_in(root, "jit"), ";".join(["app+0x*"] * 5 + ["[jit]", "app+0x*"]))


def test_files_that_dwarf_names_are_not_opened_unchecked(tmp_path):
    shared = [copy(build("-g"), tmp_path / name) for name in ("app", "twin")]
    run("dwz", "-m", tmp_path / "shared.debug", *shared)
    split = build("-g", "-gsplit-dwarf")
    for path in (tmp_path / "shared.debug", *split.parent.glob("*.dwo")):
        path.unlink()
        os.mkfifo(path)
    for program in (shared[0], split):
        assert_chains(profile_of(program, "plain"), f"{MAIN};plain;inner;spin")


def plugin(name):
    return build("-shared", "-fPIC", "-g", f"-DINNER={name}", source="plugin.c")


@pytest.mark.parametrize("damage", ["truncated", ".debug_info .debug_abbrev .debug_line", ".symtab .strtab .shstrtab",
                                    ".eh_frame .eh_frame_hdr"])
def test_a_damaged_library_costs_only_its_own_names(tmp_path, damage):
    image = bytearray(plugin("first").read_bytes())
    layout = {name: (int(offset, 16), int(size, 16)) for name, offset, size in
              re.findall(r"\] (\.\S+) +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", plugin("first")))}
    if damage == "truncated":
        del image[layout[".comment"][0]:]
    else:
        for offset, size in map(layout.get, damage.split()):
            image[offset:offset + size] = random.Random(offset).randbytes(size)
    (tmp_path / "damaged.so").write_bytes(image)
    assert_chains(profile_of(build(), "load", tmp_path / "damaged.so", plugin("later")),
                  f"{MAIN};load;enter;later;spin",
                  f"{MAIN};load;enter;{'first' if damage.startswith(('.debug', '.eh')) else 'damaged.so+0x*'};spin")


def test_a_library_emptied_before_it_is_named(tmp_path):
    library = copy(plugin("first"), tmp_path / "emptied.so")
    profile = profile_of("sh", "-c", f"{build()} load {library} {plugin('later')}; : >{library}")
    assert f"{MAIN};load;enter;later;spin" in map(outline, profile.samples)
    assert any("emptied.so+0x" in outline(sample) and outline(sample).endswith(";spin") for sample in profile.samples)
