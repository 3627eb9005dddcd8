"""Sessions over pods in five languages, none of which they are told about."""

import shutil
import subprocess
import time

import pytest
from support import java
from support.cli import PODPROF, answer, podprof as command
from support.cluster import wait_until
from support.native import SOURCES, build_go
from support.pprof import holds_chain
from support.runtimes import tool
from support.sessions import SPLIT, Session, labelled, language_pod, run_pods

pytestmark = pytest.mark.long

DESCENT = [f"descend{depth}" for depth in range(1, 31)]
# The runtime, the frames' type, and calls that its hottest stack holds.
TRUTH = {
    "java": ("java", "java", [*java.CHAIN, "Scenes.hot"]),
    "python": ("python", "python", [*DESCENT, "hot"]),
    "node": ("node", "javascript", [*DESCENT, "hot"]),
    "go": ("go", "go", ["runtime/pprof.Do", "main.inSpan.func1", "main.work"]),
    "c": ("native", "native", ["descend<29>", "descend<30>", "hot"]),
}
HIDE = [f"--preset=hide-{what}" for what in ("jvm", "python", "v8", "libc", "kernel")]


def build_app(app):
    app.mkdir(mode=0o755)
    java.compile_scenes(app)
    for file in SOURCES / "python/shapes.py", SOURCES / "node/split.js", build_go("1.26", "spans.go", "-ldflags=-s -w"):
        shutil.copy(file, app / ("go" if not file.suffix else file.name))
    return app


def start_pods(namespace, app, suffix=""):
    programs = {
        "java": (tool("java", "openjdk=25"), "lib/jvm/bin/java", "-Xmx128m", "-cp", "/app", "Scenes", "split"),
        "python": (tool("python3", "python=3.14"), "bin/python3", "/app/shapes.py", "split"),
        "node": (tool("node", "nodejs=26"), "bin/node", "/app/split.js"),
    }
    pods = [language_pod(name + suffix, found.parents[1], [f"/runtime/{path}", *arguments], app)
            for name, (found, path, *arguments) in programs.items()]
    pods += [language_pod(f"go{suffix}", app, ["/app/go"], app), language_pod(f"c{suffix}", app, SPLIT, app)]
    run_pods(namespace, *pods)
    for name in programs:
        wait_until(lambda: namespace.kubectl("logs", name + suffix).stdout, f"{name} to be warm", 180)


def test_one_session_names_java_python_node_go_and_c(podprof, namespace, tmp_path):
    start_pods(namespace, build_app(tmp_path / "app"))
    # On a busy machine a pod gets 4% of a CPU, and the rarest of the Go program's spans has a tenth of that.
    session = Session(namespace, "mixed", labelled("mixed"), duration="10s", frequency=499)
    status = session.finished(reason="Completed")
    assert {process["pod"]: process["runtime"] for process in status["processes"]} == {
        pod: runtime for pod, (runtime, _, _) in TRUTH.items()}
    assert not status["quality"].get("notices") and status["quality"]["completeStacks"] >= 0.98, status["quality"]

    [artifact] = session.artifacts()
    [profile] = session.profiles()
    for pod, (_, frame_type, chain) in TRUTH.items():
        samples = [sample for sample in profile.samples if sample.labels["k8s.pod.name"] == pod]
        hottest = max(samples, key=lambda sample: sample.values["samples"] * (chain[-1] in sample.names))
        assert hottest.whole
        assert holds_chain([frame.name for frame in hottest.frames if frame.type == frame_type], chain)

        def frames_left(*flags):
            folded = command("export", "-", "--format=folded", f"--where=k8s.pod.name={pod}",
                             f"--keep-stack=function={chain[-1]}", *flags, stdin=artifact).stdout
            return {name for line in folded.splitlines() for name in line.rpartition(" ")[0].split(";")}

        frames = [frame for sample in samples if chain[-1] in sample.names for frame in sample.frames]
        in_language = {frame.name for frame in frames if frame.type == frame_type and "libc" not in frame.binary}
        own = frames_left("--keep-frame=class=own")
        assert set(chain[-2:]) <= own <= in_language
        assert set(chain[-2:]) <= frames_left(*HIDE) <= in_language | {"[truncated]"}
        assert not any(name.startswith(("runtime.", "runtime/", "java.", "Module.", "[")) for name in own), own

    assert {sample.labels.get("span_id") for sample in profile.under("main.work")} == {"11" * 8, "22" * 8, None}


def test_each_oom_kill_names_the_function_that_ran_last(podprof, namespace, tmp_path):
    app = tmp_path / "app"
    app.mkdir(mode=0o755)
    subprocess.run([java.java_home(25) / "bin/javac", "-d", app, SOURCES / "oom/Oom.java"], check=True)
    shutil.copy(SOURCES / "oom/oom.py", app)
    shutil.copy(build_go("1.26", "oom.go", "-ldflags=-s -w"), app / "go")
    pods = [language_pod("go", app, ["/app/go"], app),
            language_pod("java", tool("java", "openjdk=25").parents[1],
                         ["/runtime/lib/jvm/bin/java", "-Xmx2g", "-cp", "/app", "Oom"], app),
            language_pod("python", tool("python3", "python=3.14").parents[1], ["/runtime/bin/python3", "/app/oom.py"],
                         app)]
    for pod in pods:
        pod["spec"]["restartPolicy"] = "Never"
        pod["spec"]["containers"][0]["resources"]["limits"]["memory"] = "300Mi"
    run_pods(namespace, *pods)
    for name in ("go", "java", "python"):
        wait_until(lambda: namespace.kubectl("logs", name).stdout, f"{name} to start", 180)
    session = Session(namespace, "killed", labelled("mixed"), duration="continuous", types=["cpu", "growth"],
                      trigger={"after": "0s", "when": [{"oomKill": True}]})
    session.capturing()
    (app / "begin").touch()
    status = session.until(lambda status: status["firings"]["total"] == 3, "three firings")
    assert status["findings"][0]["id"] == "oom-kill"
    for firing in status["firings"]["recent"]:
        # The kubelet's times are whole seconds.
        flags = [f"--firing={firing['number']}", "--from=end-3s", "--format=folded", f"--namespace={namespace.name}"]
        assert "guilty" in namespace.cluster.run(PODPROF, "export", "session/killed", *flags).stdout, firing


@pytest.mark.parametrize("mode", ["onDemand", "daemonSet"])
def test_pods_that_replace_others_under_a_session_are_as_whole(installation, namespace, tmp_path, mode):
    installation.upgrade(**({"agent": {"mode": mode}} if mode == "daemonSet" else {}))
    app = build_app(tmp_path / "app")
    start_pods(namespace, app)
    session = Session(namespace, "rollout", labelled("mixed"), duration="continuous", types=["cpu", "off-cpu", "alloc"])
    session.capturing()
    time.sleep(4)
    namespace.kubectl("delete", "pods", *TRUTH, "--now")
    start_pods(namespace, app, "-new")
    time.sleep(6)
    session.stop()
    folder = tmp_path / "results"
    folder.mkdir()
    for number, artifact in enumerate(session.artifacts()):
        (folder / f"{number}.pb.gz").write_bytes(artifact)

    for pod in TRUTH:
        old, new = [f"k8s.pod.name={pod}"], [f"k8s.pod.name={pod}-new", "--from=end-5s"]
        for kind in ("cpu", "off-cpu"):
            before, after = (answer("top", folder, "--type", kind, "--where", *side)["quality"]["completeStacks"]
                             for side in (old, new))
            assert after >= min(before, 0.99) - 0.05, (pod, kind)
        command("diff", folder, "--type=cpu", "--base-from=start+0s", "--base-where", *old, "--where", *new,
                "--fail-on-increase=15")
