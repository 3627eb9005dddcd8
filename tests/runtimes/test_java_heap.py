"""heap for HotSpot, against the JVM's own histogram."""

import re
import time

import pytest
from support.agent import recording
from support.cgroup import counted
from support.java import JDKS, java_home
from support.leaks import capture, do_rounds, started
from support.native import SOURCES, run
from support.pprof import Profile
from support.runtimes import versions

PRIMITIVES = {"B": "byte", "C": "char", "D": "double", "F": "float", "I": "int", "J": "long", "S": "short",
              "Z": "boolean"}
SETTINGS = [(jdk, f"-XX:+Use{collector}GC") for jdk in versions(JDKS) for collector in ("G1", "Serial", "Parallel")]
SETTINGS += [(JDKS[-1], "-XX:+UseG1GC -XX:+UseCompactObjectHeaders"), (JDKS[0], "-XX:+UseG1GC -XX:-UseCompressedOops")]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run(java_home(JDKS[0]) / "bin/javac", "-d", folder, SOURCES / "leaks/Leak.java")
    return folder


def leaking(jdk, flags, classes):
    return started(java_home(jdk) / "bin/java", "-Xmx256m", "-XX:TieredStopAtLevel=1", *flags.split(), "-cp", classes,
                   "Leak")


def as_in_source(name):
    element = name.lstrip("[")
    return name if element == name else PRIMITIVES.get(element, element[1:-1]) + "[]" * (len(name) - len(element))


def by_class(profile):
    return {sample.names[0]: (sample.values["inuse_objects"], sample.values["inuse_space"])
            for sample in profile.samples if len(sample.frames) == 1}


@pytest.mark.parametrize("jdk, flags", SETTINGS)
def test_the_leak_comes_first_and_the_largest_classes_agree_with_jcmd(jdk, flags, classes):
    with leaking(jdk, flags, classes) as jvm:
        do_rounds(jvm, 3)
        running = capture(jvm, "heap")
        histogram = run(java_home(jdk) / "bin/jcmd", jvm.pid, "GC.class_histogram")
        collected = capture(jvm, "heap")
    sizes = {name: size for name, (_, size) in by_class(running).items()}
    assert max(sizes, key=sizes.get) == "Leak$Session"
    assert sizes.get("Leak$Decoy", 0) < 0.1 * running.total("inuse_space")

    assert "HeapEstimated" in collected.notices and not collected.lost
    # jcmd counts what fills the gaps between objects, and JDK 11 and 17 fill them with int[].
    filler = r"^\[I$" if jdk in (11, 17) else "Filler"
    rows = [row for row in re.findall(r"^ *\d+: +(\d+) +(\d+) +(\S+)", histogram, re.M)
            if not re.search(filler, row[2])]
    assert len(rows) > 10
    for objects, size, name in rows[:10]:
        assert by_class(collected)[as_in_source(name)] == pytest.approx((int(objects), int(size)), rel=0.15), name


def test_another_collector_is_named(classes):
    with leaking(JDKS[-1], "-XX:+UseZGC", classes) as jvm:
        profile = capture(jvm, "heap")
    assert "G1, Serial and Parallel" in profile.notices["HeapNotRead"] and not profile.samples


@pytest.mark.parametrize("jdk", versions(JDKS))
def test_the_heap_and_its_collections_are_vital_signs(jdk, classes, tmp_path):
    def jstat():
        names, values = run(java_home(jdk) / "bin/jstat", "-gc", jvm.pid).splitlines()
        return {name: float(value) for name, value in zip(names.split(), values.split()) if value != "-"}

    with counted() as cgroup, leaking(jdk, "-XX:+UseSerialGC -Xmn8m", classes) as jvm:
        do_rounds(jvm, 1)
        (cgroup / "cgroup.procs").write_text(str(jvm.pid))
        before = jstat()
        with recording(tmp_path / "p", "--cgroup", cgroup):
            time.sleep(1.6)  # the first reading is what the others count from
            do_rounds(jvm, 2)
            after = jstat()
    [(_, series, _)] = Profile.read(tmp_path / "p").vitals

    def added(*names):
        return sum(after[name] - before[name] for name in names)

    assert sum(max(count, 0) for count in series["collections"]) == added("YGC", "FGC") > 0
    assert sum(max(nanos, 0) for nanos in series["pause_nanos"]) / 1e9 == pytest.approx(added("GCT"), abs=0.002)
    for signs, columns in {"heap_used_bytes": "S0U S1U EU OU", "heap_capacity_bytes": "S0C S1C EC OC"}.items():
        assert series[signs][-1] == pytest.approx(1024 * sum(after[name] for name in columns.split()), rel=0.02)
