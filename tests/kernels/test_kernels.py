"""The agent on Debian's kernels, with cgroup v2. The verifier of 5.10 bounds what the BPF programs may use."""

import pytest

from support.cluster import ROOT, run
from support.pprof import Profile, assert_split

AGENT = ROOT / "build/bin/podprof-agent"
SPLIT = ROOT / "build/workloads/split"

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
