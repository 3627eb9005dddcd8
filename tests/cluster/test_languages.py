"""One session over pods in five languages, none of which it is told about."""

import shutil

from support import java
from support.cli import podprof as command
from support.cluster import wait_until
from support.native import SOURCES, build_go
from support.pprof import holds_chain
from support.runtimes import tool
from support.sessions import SPLIT, Session, labelled, language_pod, run_pods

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


def start_pods(namespace, app):
    app.mkdir(mode=0o755)
    java.compile_scenes(app)
    for file in SOURCES / "python/shapes.py", SOURCES / "node/split.js", build_go("1.26", "spans.go", "-ldflags=-s -w"):
        shutil.copy(file, app / ("go" if not file.suffix else file.name))
    programs = {
        "java": (tool("java", "openjdk=25"), "lib/jvm/bin/java", "-Xmx128m", "-cp", "/app", "Scenes", "split"),
        "python": (tool("python3", "python=3.14"), "bin/python3", "/app/shapes.py", "split"),
        "node": (tool("node", "nodejs=26"), "bin/node", "/app/split.js"),
    }
    pods = [language_pod(name, found.parents[1], [f"/runtime/{path}", *arguments], app)
            for name, (found, path, *arguments) in programs.items()]
    run_pods(namespace, *pods, language_pod("go", app, ["/app/go"], app), language_pod("c", app, SPLIT, app))
    for name in programs:
        wait_until(lambda: namespace.kubectl("logs", name).stdout, f"{name} to be warm", 180)


def test_one_session_names_java_python_node_go_and_c(podprof, namespace, tmp_path):
    start_pods(namespace, tmp_path / "app")
    session = Session(namespace, "mixed", labelled("mixed"), duration="5s")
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
