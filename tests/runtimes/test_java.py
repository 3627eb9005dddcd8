"""Java's frames, against a workload whose profile is known. The agent attaches to JVMs that are already warm."""

import os
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from support.agent import record, recording
from support.cli import podprof
from support.java import CHAIN, JDKS, LEAVES, SOURCES, compile_scenes, java_home, scene
from support.pprof import Profile, assert_split, holds_chain, sampling_error
from support.runtimes import record_for_cpu, versions
from support.stalls import share_of_long_naps

UNNAMED = "[java]"
LONG_NAME = "sleeper with a long name \u2615"
NEWEST = JDKS[-1]
each_jdk = pytest.mark.parametrize("jdk", versions(JDKS))


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return compile_scenes(tmp_path_factory.mktemp("classes"))


def profile_of(process, seconds=2.0, types="cpu"):
    return record_for_cpu(process, seconds, "--type", types)


def line_of(text):
    [number] = [i for i, line in enumerate((SOURCES / "Scenes.java").read_text().splitlines(), 1) if text in line]
    return number


def java_names(sample):
    return [frame.name for frame in sample.frames if frame.type == "java" and not frame.name.startswith("[stub]")]


def on_thread(name):
    return lambda sample: sample.labels["thread.name"] == name


def assert_mostly_sound(profile, least=0.99):
    """Whole, named, and rooted where the main thread's Java code begins."""
    samples = [sample for sample in profile.samples if on_thread("main")(sample)]
    others = [sample for sample in samples if not sample.whole or UNNAMED in sample.names
              or java_names(sample)[:2] != ["Scenes.main", "Scenes.repeat"]]
    total = sum(sample.values["samples"] for sample in samples)
    assert total > 300, profile.commonest()
    assert sum(sample.values["samples"] for sample in others) <= (1 - least) * total, [
        ";".join(sample.user_names) for sample in others[:5]]


@each_jdk
@pytest.mark.parametrize("flags", [[], ["-XX:TieredStopAtLevel=1"], ["-Xint", "-Drounds=100"]], ids=["c2", "c1", "int"])
def test_finds_the_whole_chain_and_the_split(jdk, flags, classes):
    with scene(java_home(jdk), classes, "split", flags=flags) as process:
        profile = profile_of(process)
    assert_split(profile, CHAIN, LEAVES)
    assert_mostly_sound(profile)
    assert not profile.notices
    hot = profile.under("Scenes.hot", "Scenes.spin")
    for sample in hot:
        assert sample.labels["thread.name"] == "main" and "JavaMain" in sample.names
        frames = {frame.name: frame for frame in sample.frames}
        for name, text in [("descend7", "void descend7()"), ("descend30", "    hot();"), ("hot", "void hot()")]:
            frame = frames[f"Scenes.{name}"]
            assert (frame.type, frame.file, frame.line) == ("java", "Scenes.java", line_of(text))
    loop = line_of("for (long left = turns")
    in_loop = sum(sample.values["samples"] for sample in hot for frame in sample.frames
                  if (frame.name, frame.line) == ("Scenes.spin", loop))
    assert in_loop > 0.9 * sum(sample.values["samples"] for sample in hot)
    assert any(frame.inlined for sample in hot for frame in sample.frames if frame.type == "java") != ("-Xint" in flags)


@each_jdk
@pytest.mark.parametrize("flags", [
    ["-XX:-Inline"], ["-Xint", "-Drounds=100"], ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,*::sides"],
], ids=["compiled", "interpreted", "mixed"])
def test_unwinds_from_prologues_epilogues_stubs_and_adapters(jdk, flags, classes):
    with scene(java_home(jdk), classes, "calls", flags=flags) as process:
        profile = profile_of(process)
    assert_mostly_sound(profile)
    callers = {"sides": "Scenes.dispatch", "dispatch": "Scenes.makeCalls", "copy": "Scenes.makeCalls"}
    for sample in profile.samples:
        names = java_names(sample)
        for caller, callee in zip(names, names[1:]):
            assert callers.get(callee.rpartition(".")[2], caller) == caller, names
    seen = {name for sample in profile.samples for name in sample.names}
    assert any(name.endswith(".sides") for name in seen)
    assert "-Xint" in flags or any(re.fullmatch(r"\[stub] jbyte_\w*arraycopy", name) for name in seen), seen
    if "-XX:CompileCommand=quiet" in flags:
        assert {"[stub] I2C/C2I adapters", "[stub] vtable chunks"} <= seen


@each_jdk
def test_one_stack_runs_through_java_and_c(jdk, classes):
    with scene(java_home(jdk), classes, "native", classes / "libscenes.so") as process:
        profile = profile_of(process)
    assert_mostly_sound(profile)
    entry = ["Scenes.callNative", "Scenes.enterC", "Java_Scenes_enterC"]
    for leaf in "work_in_c", "Scenes.calledBack":
        samples = profile.under(leaf)
        assert samples, profile.commonest()
        for sample in samples:
            assert holds_chain(sample.names, entry) and sample.names.index(leaf) > sample.names.index(entry[-1])


@each_jdk
def test_stays_right_while_classes_are_unloaded_and_code_is_replaced(jdk, classes, tmp_path):
    # Inlined, a plugin has no safepoint, and its samples go to its caller.
    flags = ["-verbose:class", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*Plugin*::run"]
    with scene(java_home(jdk), classes, "churn", flags=flags) as process:
        with recording(tmp_path / "p", "--frequency", 999, "--pid", process.pid):
            for _ in range(5):
                time.sleep(1.2)
                process.stdin.write("n")
                process.stdin.flush()
        process.kill()
        assert re.search(r"(?i)unloading class Scenes\$Plugin", process.stdout.read())
    profile = Profile.read(tmp_path / "p")
    named = right = 0
    plugins = set()
    for sample in profile.samples:
        for caller, callee in zip(sample.names, sample.names[1:]):
            if caller != "[java]" and (match := re.fullmatch(r"Scenes\$Plugin(\d+)\.run", callee)):
                plugins.add(match[1])
                named += sample.values["samples"]
                right += sample.values["samples"] * (caller == ["Scenes.runEven", "Scenes.runOdd"][int(match[1]) % 2])
    assert len(plugins) >= 4 and named > 1000, profile.commonest()
    assert right == named
    assert profile.share(lambda sample: sample.whole) > 0.9, profile.commonest()


@pytest.fixture(scope="module", params=versions(JDKS))
def waits(request, classes, tmp_path_factory):
    path = tmp_path_factory.mktemp("waits") / "profile"
    with scene(java_home(request.param), classes, "waits") as process:
        with recording(path, "--type", "off-cpu", "--pid", process.pid):
            time.sleep(3)
    return path


def test_finds_who_waits_and_for_how_long(waits):
    profile = Profile.read(waits)

    def asleep(thread, function):
        return profile.total("off_cpu", lambda sample: on_thread(thread)(sample) and function in sample.names
                             and sample.whole and sample.labels["thread.state"] == "sleeping")

    for thread, function in [(LONG_NAME, "Scenes.sleepForEver"), ("main", "Scenes.sleepForEver"),
                             ("locker", "Scenes.waitForLock")]:
        assert asleep(thread, function) == pytest.approx(profile.wire.duration_nanos, rel=0.05), thread
    share = share_of_long_naps(profile, ("Scenes.napLong", 30e6), ("Scenes.napShort", 10e6), "timers")
    assert share == pytest.approx(0.75, abs=0.05)
    assert all(sample.frames[-1].type == "kernel" for sample in profile.under("Scenes.napLong"))


def test_the_presets_leave_only_the_waits_and_frames_of_the_program(waits):
    presets = [f"--preset={name}" for name in ("jvm-expected-waits", "hide-jvm", "hide-libc", "hide-kernel")]
    stacks = podprof("export", waits, "--format", "folded", "--type", "off-cpu", *presets).stdout.splitlines()
    stacks = [(line.rpartition(" ")[0].split(";"), int(line.rpartition(" ")[2])) for line in stacks]
    own = [(names, nanos) for names, nanos in stacks if any(name.startswith("Scenes.") for name in names)]
    # Four threads of the program wait all the time, beside its idle pool and some fifteen of the JVM's.
    duration = Profile.read(waits).wire.duration_nanos
    assert sum(nanos for _, nanos in own) == pytest.approx(4 * duration, rel=0.05)
    assert sum(nanos for _, nanos in stacks) < 4.5 * duration, sorted(stacks, key=lambda stack: -stack[1])[:8]
    for names, _ in own:
        assert all(re.match(r"(Scenes|java|jdk|sun)[.$]", name) for name in names), names


@each_jdk
def test_finds_which_methods_allocate_and_how_much(jdk, classes, tmp_path):
    def allocated_bytes():
        process.stdin.write("?")
        process.stdin.flush()
        return int(process.stdout.readline())

    with scene(java_home(jdk), classes, "allocate") as process:
        with recording(tmp_path / "p", "--type", "alloc", "--pid", process.pid):
            before = allocated_bytes()
            while allocated_bytes() < before + 8e9:
                time.sleep(0.2)
            truth = allocated_bytes() - before
            process.send_signal(signal.SIGSTOP)
    profile = Profile.read(tmp_path / "p")
    names = ["Scenes.allocateSmall", "Scenes.allocateMiddling", "Scenes.allocateLarge"]
    sizes = [profile.total("alloc_space", lambda sample: name in sample.names) for name in names]
    stacks = profile.quality.samples
    assert stacks > 200 and not profile.notices
    assert sum(sizes) == pytest.approx(truth, rel=0.15)
    for size, share in zip(sizes, (0.7, 0.2, 0.1)):
        assert abs(size / sum(sizes) - share) <= sampling_error(share, stacks), sizes
    small_objects = profile.total("alloc_objects", lambda sample: names[0] in sample.names)
    assert sizes[0] / small_objects == pytest.approx(64, rel=0.1)


@pytest.mark.parametrize("jdk", [jdk for jdk in versions(JDKS) if jdk >= 21])
def test_virtual_threads_stand_on_their_carriers(jdk, classes):
    with scene(java_home(jdk), classes, "virtual", flags=["-Djdk.virtualThreadScheduler.parallelism=2"]) as process:
        profile = profile_of(process, 2)
    assert_split(profile, CHAIN, LEAVES)
    for sample in profile.under("Scenes.hot"):
        assert {"java.util.concurrent.ForkJoinWorkerThread.run", "java.lang.VirtualThread.run"} <= set(sample.names)
        assert re.fullmatch(r"ForkJoinPool-1-worker-\d", sample.labels["thread.name"])
    resumed = profile.under("Scenes.yieldAtDepth", "Scenes.afterYield")
    assert resumed, profile.commonest()
    for sample in resumed:
        assert sample.names.count("Scenes.yieldAtDepth") == 301 or not sample.whole, sample.names
    counts = [sum(sample.values["samples"] for sample in resumed if sample.whole == whole) for whole in (False, True)]
    assert counts[0] <= 0.02 * sum(counts), counts


def in_java_7(source):
    """The scenes `split` and `naps`, without what needs Java 8."""
    split = source[source.index("  static void descend1()"):source.index("  // calls:")]
    return """public class Scenes {
      static long state = 1;
      static void napLong() throws Exception { Thread.sleep(30); }
      static void napShort() throws Exception { Thread.sleep(10); }
      public static void main(String[] arguments) throws Exception {
        for (int round = 0; round < 50000; round++) descend1();
        System.out.println("started");
        while (arguments[0].equals("split")) descend1();
        for (;; napShort()) napLong();
      }""" + split + "}"


@pytest.mark.parametrize("flags", [[], ["-XX:TieredStopAtLevel=1", "-XX:+TieredCompilation"]], ids=["c2", "c1"])
def test_jdk_7(flags, tmp_path):
    (tmp_path / "Scenes.java").write_text(in_java_7((SOURCES / "Scenes.java").read_text()))
    subprocess.run([java_home(7) / "bin/javac", tmp_path / "Scenes.java"], check=True)
    with scene(java_home(7), tmp_path, "split", flags=flags) as process:
        profile = profile_of(process)
    assert_split(profile, ["Scenes.main", *CHAIN], LEAVES)
    assert not profile.notices and profile.share(lambda sample: sample.whole and UNNAMED not in sample.names) > 0.99
    with scene(java_home(7), tmp_path, "naps", flags=flags) as process:
        profile = record("--duration", "2s", "--pid", process.pid, types="off-cpu")
    assert share_of_long_naps(profile, ("Scenes.napLong", 30e6), ("Scenes.napShort", 10e6)) == pytest.approx(
        0.75, abs=0.05)


@pytest.mark.parametrize("flag", ["-XX:+UseZGC", "-XX:+UseCompactObjectHeaders", "-XX:-UseCompressedOops"])
def test_reads_the_names_of_threads_from_any_heap(flag, classes):
    with scene(java_home(NEWEST), classes, "waits", flags=[flag]) as process:
        profile = record("--duration", "200ms", "--pid", process.pid, types="off-cpu")
    assert profile.total("off_cpu", on_thread(LONG_NAME)) > 0


def test_follows_a_jvm_from_its_start(classes):
    profile = record("--duration", "4s", "--", java_home(NEWEST) / "bin/java", "-XX:-UsePerfData", "-cp", classes,
                     "Scenes", "split")
    assert_split(profile, CHAIN, LEAVES, at_least=50)
    assert not profile.notices


def library_of(home):
    return next(home.glob("**/server/libjvm.so"))


def test_an_unknown_version_gives_native_stacks_and_a_notice(classes):
    library = library_of(java_home(NEWEST))
    symbols = subprocess.run(["nm", library], capture_output=True, text=True, check=True).stdout
    version = int(re.search(r"(\w+) \w _ZN19Abstract_VM_Version17_vm_major_versionE", symbols)[1], 16)
    with scene(java_home(NEWEST), classes, "split", flags=["-Drounds=1"]) as process:
        base = int(re.search(r"(\w+)-.*libjvm.so", Path(f"/proc/{process.pid}/maps").read_text())[1], 16)
        with open(f"/proc/{process.pid}/mem", "r+b", buffering=0) as memory:
            memory.seek(base + version)
            memory.write(struct.pack("i", 99))
        profile = record("--duration", "500ms", "--pid", process.pid, types="off-cpu")
    assert "Java 99" in profile.notices["RuntimeUnsupported"]
    assert any(sample.whole and "VMThread::run" in "".join(sample.names) for sample in profile.samples)
    assert not any(frame.type == "java" for sample in profile.samples for frame in sample.frames)


def test_another_jvm_gives_native_stacks_and_a_notice(tmp_path):
    source = "void JNI_CreateJavaVM(void) { for (;;); } int main(void) { JNI_CreateJavaVM(); }"
    subprocess.run(["gcc", "-rdynamic", "-xc", "-o", tmp_path / "vm", "-"], input=source, text=True, check=True)
    profile = record("--duration", "1s", "--", tmp_path / "vm")
    assert "other than HotSpot" in profile.notices["RuntimeUnsupported"]
    assert profile.under("main", "JNI_CreateJavaVM")


def test_a_stripped_jvm_has_java_frames_and_says_what_alloc_lacks(classes, tmp_path):
    def copy_or_link(source, copy):
        # The launcher and the JVM look for the rest beside their real paths.
        (shutil.copy if source.endswith((".so", "bin/java")) else os.symlink)(source, copy)

    shutil.copytree(java_home(JDKS[0]) / "jre", tmp_path / "jre", copy_function=copy_or_link)
    subprocess.run(["strip", library_of(tmp_path)], check=True)
    with scene(tmp_path / "jre", classes, "split", flags=["-Drounds=1000"]) as process:
        profile = profile_of(process, types="cpu,alloc")
    assert_split(profile, CHAIN, LEAVES)
    assert str(library_of(tmp_path)) in profile.notices["ManagedHeapNotProbed"]
