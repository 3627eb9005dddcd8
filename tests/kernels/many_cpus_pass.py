"""A guest with 64 CPUs. scripts/test-kernels runs it, and CI does not."""

import gzip

import pytest
from support.agent import ROOT
from support.guest import Toolchain, booted, later
from support.pprof import Profile, assert_split

CPUS = 64
ACCOUNTED_MEMORY = ROOT / "build/tests/accounted_memory"


@pytest.fixture(scope="module")
def guest():
    toolchain = Toolchain("amd64")
    programs = {"split": toolchain.native(source="split.cc", compiler="g++")}
    with booted("6.12", toolchain, programs, ACCOUNTED_MEMORY, cpus=CPUS) as running:
        assert running.run("nproc") == str(CPUS)
        yield running


def test_its_memory_is_what_the_agent_accounts_for(guest, capsys):
    """It comes first, as the kernel would reuse the per-CPU pages of an earlier capture."""
    accounted, *lines = guest.run(f"""
        cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control; mkdir agent; : >/tmp/accounted
        per_cpu() {{ awk '/^Percpu/ {{print $2 * 1024}}' /proc/meminfo; }}; before=$(per_cpu)
        sh -c 'echo $$ >agent/cgroup.procs; exec {ACCOUNTED_MEMORY}' 2>>/tmp/accounted &
        until [ -s /tmp/accounted ]; do sleep 0.1; done
        sleep 3; cat /tmp/accounted agent/memory.stat; echo all $(cat agent/memory.current)
        echo mapped $(($(awk -F '[- ]' '/perf_event/ {{printf "0x%s - 0x%s + ", $2, $1}}' /proc/$!/maps) 0))
        echo per_cpu $(($(per_cpu) - before)); kill $!""").splitlines()
    counts = {name: int(value) for name, value in map(str.split, lines)}
    # perf's rings and the per-CPU maps are the kernel's memory too, though no cgroup is charged for them.
    used = counts["all"] - counts["file"] + counts["mapped"] + counts["per_cpu"]
    with capsys.disabled():
        print(f"\n{int(accounted) >> 20} MiB accounted for, and {used >> 20} MiB used")
    assert int(accounted) == pytest.approx(used, rel=0.1)


def test_each_cpu_is_sampled_rightly(guest):
    commands = {cpu: later(f"taskset -c {cpu} split 4") for cpu in range(CPUS)}
    # The CPUs take turns on one thread, so the agent has a 64th of its usual speed.
    parts = guest.record("--frequency 5", commands)
    whole = Profile(gzip.compress(parts[0].wire.SerializeToString()))
    assert not whole.lost and not whole.notices
    cpus = {}
    for event in whole.timeline:
        if "hot" in event.sample.names:
            cpus.setdefault(event.sample.labels["process.pid"], set()).add(event.cpu)
    assert {cpu: cpus[part.samples[0].labels["process.pid"]] for cpu, part in parts.items()} == {
        cpu: {cpu} for cpu in range(CPUS)}
    assert_split(whole, at_least=500)
    in_split = whole.total("cpu", lambda sample: "main" in sample.names)
    assert in_split / 1e9 == pytest.approx(CPUS * 4, rel=0.15)
