"""More samples than one thread unwinds between two ticks, and replicas that see one image through their own mounts."""

import contextlib
import shutil
import signal
import subprocess
import time

from support.agent import PROGRAMS, WORKLOADS, record, running
from support.native import SOURCES, build
from support.pprof import Profile, assert_split
from support.runtimes import tool

DENSE_RECORD = PROGRAMS.parent / "tests/dense_record"


def test_a_backlog_of_several_runtimes_is_unwound_rightly(tmp_path):
    commands = [f"{WORKLOADS}/split 600", f"/usr/bin/python3 {SOURCES}/python/shapes.py split",
                f"{tool('node', 'nodejs=26')} {SOURCES}/node/split.js"]
    script = f"trap 'kill $(jobs -p); wait; exit' TERM; {' & '.join(commands)} & wait"
    with running("bash", "-c", script, stdout=subprocess.PIPE) as parent, contextlib.ExitStack() as stack:
        stack.callback(parent.wait)
        stack.callback(parent.terminate)
        assert parent.stdout.readline() and parent.stdout.readline()
        with running(DENSE_RECORD, parent.pid, 5000, 600, tmp_path / "p", stderr=subprocess.PIPE) as agent:
            assert agent.stderr.readline().startswith("recording")
            for _ in range(6):
                time.sleep(0.2)
                agent.send_signal(signal.SIGSTOP)
                time.sleep(0.4)
                agent.send_signal(signal.SIGCONT)
            agent.terminate()
            assert agent.wait() == 0
    profile = Profile.read(tmp_path / "p")
    everything = profile.samples
    pids = {sample.labels["process.pid"] for sample in everything if "hot" in sample.names}
    assert len(pids) == 3
    for pid in pids:
        profile.samples = [sample for sample in everything if sample.labels["process.pid"] == pid]
        assert profile.share(lambda sample: sample.whole) > 0.98, profile.commonest()
        chain = ["descend<29>", "descend<30>"] if profile.under("descend<30>") else ["descend29", "descend30"]
        profile.samples = [sample for sample in profile.samples if sample.whole]
        assert_split(profile, chain)


def test_replicas_share_what_is_learnt_and_another_image_at_the_same_path_does_not(tmp_path):
    for image, program in {"split": WORKLOADS / "split", "shapes": build()}.items():
        (tmp_path / image).mkdir()
        shutil.copy(program, tmp_path / image / "main")
    for folder in ("empty", "app"):
        (tmp_path / folder).mkdir()

    def replica(image, arguments):
        return f"unshare -m sh -c 'mount -t overlay -o lowerdir={image}:empty overlay app && app/main {arguments}'"

    # The first replica ends before the last begins, and must not take the names with it.
    script = f"{replica('split', 0.3)} & {replica('split', 0.6)} & {replica('shapes', 'plain')} & wait; " \
             f"sleep 1.5; {replica('split', 0.3)}"
    profile = record("--", "sh", "-c", script, cwd=tmp_path)
    assert_split(profile)
    of_split, of_shapes = ({sample.labels["process.pid"] for sample in profile.under(name)}
                           for name in ("hot", "plain"))
    assert (len(of_split), len(of_shapes), of_split & of_shapes) == (3, 1, set())
    assert not [name for sample in profile.samples for name in sample.names if name.startswith("main+0x")]
