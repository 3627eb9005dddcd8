"""Very many threads or processes, and what must hold for every one."""

import collections
import contextlib
import os
import signal
import subprocess

from support.agent import running


@contextlib.contextmanager
def crowd(count, *command):
    """A shell with that many children, which share its input and output."""
    script = f'exec 3<&0; for i in $(seq {count}); do "$@" <&3 & done; wait'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running("sh", "-c", script, "-", *command, start_new_session=True, **pipes) as shell:
        try:
            yield shell
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def assert_each_waits_throughout(profile, function, label, count, seconds):
    """Of the threads named sleeper. Finding them all makes a window longer than the `seconds` asked for."""
    waited = collections.Counter()
    for sample in profile.samples:
        if sample.labels["thread.name"] == "sleeper":
            waited[sample.labels[label]] += sample.values["off_cpu"]
    assert len(waited) == count and not profile.lost, (len(waited), profile.lost, profile.notices)
    assert 0.99e9 * seconds < min(waited.values()) <= max(waited.values()) < 1.01 * profile.wire.duration_nanos
    placed = profile.total("off_cpu", lambda sample: sample.whole and function in sample.names) / waited.total()
    # An agent that falls behind takes fewer stacks, and says so.
    assert placed > (0.95 if "SampledLess" in profile.notices else 0.99), placed
