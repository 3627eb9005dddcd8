"""A virtual machine stands still now and then. The profile rightly shows that, so the truth must allow for it."""

import os
from pathlib import Path


def stolen_nanos():
    """How long the host has kept this machine's CPUs from running. It is neither on nor off the CPU."""
    return int(Path("/proc/stat").read_text().split()[8]) * 1e9 / os.sysconf("SC_CLK_TCK")


def share_of_long_naps(profile, long, short, thread=None):
    """Each nap is a function's name and its nanoseconds. What a stall has added to a few of them is left out."""
    def slept(function, length):
        def is_nap(sample):
            return (sample.whole and function in sample.names and sample.labels["thread.state"] == "sleeping"
                    and thread in (None, sample.labels["thread.name"]))

        late = [event.length - length for event in profile.timeline
                if event.length > length + 50e6 and is_nap(event.sample)]
        assert len(late) <= 3, late
        return profile.total("off_cpu", is_nap) - sum(late)

    return slept(*long) / (slept(*long) + slept(*short))
