"""The agent on Debian's kernels, with cgroup v2. The verifier of 5.10 bounds what the BPF programs may use."""

import pytest

from support.cluster import ROOT, run
from support.pprof import Profile, assert_split

AGENT = ROOT / "build/bin/podprof-agent"
SPLIT = ROOT / "build/workloads/split"
WAITS = ROOT / "build/workloads/waits"

CAPTURE = f"""
set -e
cgroup=/sys/fs/cgroup/target
mkdir $cgroup
cp '{SPLIT}' /tmp/bystander
/tmp/bystander 600 &
sh -c 'echo $$ >$1/cgroup.procs && exec "$2" 600' - $cgroup '{SPLIT}' &
until grep -q . $cgroup/cgroup.procs; do sleep 0.1; done
'{AGENT}' record --cgroup $cgroup --frequency 199 --duration 5s -o cpu.pb.gz
uname -r >release
"""


@pytest.mark.parametrize("kernel", ["5.10", "6.1", "6.12"])
def test_a_cgroup_capture_shows_the_whole_chain_and_no_bystander(kernel, tmp_path):
    options = ["--kernel", kernel, "--with", AGENT, "--with", SPLIT, "--output", tmp_path]
    run(ROOT / "scripts/vm", *options, "--", "sh", "-c", CAPTURE, timeout=1200)

    assert (tmp_path / "release").read_text().startswith(f"{kernel}.")
    profile = Profile.read(tmp_path / "cpu.pb.gz")
    assert_split(profile, at_least=100)
    assert "bystander" not in {sample.labels["process.executable.name"] for sample in profile.samples}


def record_sleepers(kernel, folder, agent_command):
    script = f"""
    set -e
    sleep 600 | '{WAITS}' sleepers >/tmp/started &
    until grep -q . /tmp/started; do sleep 0.1; done
    {agent_command} --pid $! --duration 3s -o result.pb.gz
    """
    files = ["--with", AGENT, "--with", WAITS, "--with", "/usr/bin/setpriv"]
    run(ROOT / "scripts/vm", "--kernel", kernel, *files, "--output", folder, "--", "sh", "-c", script, timeout=1200)
    return Profile.read(folder / "result.pb.gz")


def test_all_types_load_on_the_oldest_kernel(tmp_path):
    profile = record_sleepers("5.10", tmp_path, f"'{AGENT}' record --type cpu,off-cpu,alloc")
    assert not profile.notices
    asleep = profile.total("off_cpu", lambda sample: sample.whole and "sleep_for_ever" in sample.names)
    assert 10 * 3e9 <= asleep <= 10 * profile.wire.duration_nanos


def test_alloc_names_the_right_that_it_lacks_and_the_other_types_go_on(tmp_path):
    modest = "echo 2 >/proc/sys/kernel/perf_event_paranoid; /usr/bin/setpriv --bounding-set=-sys_admin"
    profile = record_sleepers("6.1", tmp_path, f"{modest} '{AGENT}' record --type off-cpu,alloc")
    assert "agent.sysAdmin" in profile.notices["UprobesRestricted"]
    assert profile.under("sleep_for_ever")
