"""Builds and starts the Java workload."""

import contextlib
import subprocess

from support.agent import ROOT, running
from support.runtimes import tool

SOURCES = ROOT / "tests/workloads/java"
JDKS = [8, 11, 17, 21, 25]
CHAIN = [f"Scenes.descend{depth}" for depth in range(1, 31)]
LEAVES = ["Scenes.hot", "Scenes.warm", "Scenes.cool"]


def java_home(jdk):
    return tool("javac", f"openjdk={jdk}").resolve().parents[1]


def compile_scenes(folder):
    """Classes that every JDK runs, and their JNI library. `java -cp FOLDER Scenes split` then runs the known split."""
    home = java_home(JDKS[0])
    subprocess.run([home / "bin/javac", "-d", folder, SOURCES / "Scenes.java"], check=True)
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", f"-I{home}/include", f"-I{home}/include/linux",
                    "-o", folder / "libscenes.so", SOURCES / "scenes.c"], check=True)
    return folder


@contextlib.contextmanager
def scene(home, classes, *arguments, flags=()):
    """A JVM that is warm."""
    with running(home / "bin/java", "-Xmx256m", "-XX:-UsePerfData", *flags, "-cp", classes, "Scenes", *arguments,
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        while process.stdout.readline() != "started\n":
            assert process.poll() is None
        yield process
