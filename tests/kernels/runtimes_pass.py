"""Debian's builds of the managed runtimes on arm64, warm. scripts/test-kernels runs it, and CI does not."""

import os
import shutil
from dataclasses import dataclass

import pytest
from support import java
from support.guest import Toolchain, booted
from support.native import SOURCES
from support.pprof import assert_split
from support.runtimes import only

KERNELS = [each.split("-")[1] for each in os.environ["PODPROF_GUESTS"].split() if each.startswith("arm64")]
DESCENT = [f"descend{depth}" for depth in range(1, 31)]
JVM = "usr/lib/jvm/java-17-openjdk-arm64"
JAVA = f"{{root}}/{JVM}/bin/java -Xmx64m -XX:-UsePerfData -cp {{app}}"
RUBY_PATH = "RUBYLIB={root}/usr/lib/aarch64-linux-gnu/ruby/3.1.0"


@dataclass
class Runtime:
    frame_type: str
    files: list
    split: str
    waits: str
    naps: tuple  # the long one's function, the short one's, and the long one's share
    prefix: str = ""


PYTHON = Runtime("python", ["usr/bin/python3.11", "usr/lib/python3.11"],
                 *(f"{{root}}/usr/bin/python3.11 -IS {{app}}/shapes.py {scene}" for scene in ("split", "waits")),
                 ("long_nap", "short_nap", 0.75))
JAVA_FILES = [f"{JVM}/{each}" for each in ("bin/java", "lib/jvm.cfg-default", "lib/modules", "lib/server/libjvm.so",
                                           *(f"lib/lib{name}.so" for name in ("jli", "java", "jimage", "nio", "net")))]
RUNTIMES = {
    "python": PYTHON,
    **{f"java-{tier}": Runtime("java", JAVA_FILES, f"{JAVA} {flags} Scenes split", f"{JAVA} {flags} Scenes waits",
                               ("napLong", "napShort", 0.75), "Scenes.")
       for tier, flags in {"c2": "", "c1": "-XX:TieredStopAtLevel=1", "int": "-Xint -Drounds=100"}.items()},
    "node": Runtime("javascript", ["usr/bin/node"], "{root}/usr/bin/node {app}/split.js",
                    "{root}/usr/bin/node {app}/shapes.js waits", ("waitLong", "waitShort", 70 / 80)),
    "php": Runtime("php", ["usr/bin/php8.2"],
                   *(f"{{root}}/usr/bin/php8.2 -n {{app}}/shapes.php {scene}" for scene in ("split", "waits")),
                   ("long_nap", "short_nap", 0.75)),
    "ruby": Runtime("ruby", ["usr/bin/ruby3.1", "usr/lib/aarch64-linux-gnu/ruby"],
                    *(f"env {RUBY_PATH} {{root}}/usr/bin/ruby3.1 --disable-gems {{app}}/shapes.rb {scene}"
                      for scene in ("split", "waits")), ("long_nap", "short_nap", 0.75), "Object#"),
}
ARM64 = Toolchain("arm64")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = java.compile_scenes(tmp_path_factory.mktemp("app"))
    (folder / "libscenes.so").unlink()
    for name in ("python/shapes.py", "node/split.js", "node/shapes.js", "php/shapes.php", "ruby/shapes.rb"):
        shutil.copy(SOURCES / name, folder)
    return folder


@pytest.fixture(scope="module", params=KERNELS)
def guest(request, app):
    files = {ARM64.root / file for runtime in RUNTIMES.values() for file in runtime.files}
    with booted(request.param, ARM64, {}, app, ARM64.root / "usr/share/nodejs", *sorted(files)) as running:
        running.run(f"""ln -s {ARM64.root}/usr/share/nodejs $(mkdir -p /usr/share && echo /usr/share)
                        cp {ARM64.root}/{JVM}/lib/jvm.cfg-default {ARM64.root}/{JVM}/lib/jvm.cfg
                        cd {app}; while [ $PWD != / ]; do chmod a+rx .; cd ..; done""")
        yield running


def attach(guest, app, options, command):
    return guest.record(options, {"it": command.format(root=ARM64.root, app=app)}, warm=True)["it"]


@pytest.mark.parametrize("name", RUNTIMES)
def test_the_chain_and_the_split(guest, app, name):
    runtime = RUNTIMES[name]
    profile = attach(guest, app, "--frequency 99 --duration 8s", runtime.split)
    assert not profile.notices
    assert profile.share(lambda sample: sample.whole) >= 0.97, profile.commonest()
    assert_split(only(profile, runtime.frame_type), [runtime.prefix + each for each in DESCENT],
                 [runtime.prefix + each for each in ("hot", "warm", "cool")])


@pytest.mark.parametrize("name", RUNTIMES)
def test_the_split_of_waiting(guest, app, name):
    runtime = RUNTIMES[name]
    profile = attach(guest, app, "--type off-cpu --duration 4s", runtime.waits)
    *functions, share = runtime.naps
    long, short = (profile.total("off_cpu", lambda sample: sample.whole and runtime.prefix + function in sample.names
                                 and sample.labels["thread.state"] == "sleeping") for function in functions)
    assert long > 0.5e9 and long / (long + short) == pytest.approx(share, abs=0.05), profile.commonest("off_cpu")
