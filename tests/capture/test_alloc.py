"""Allocation profiles of running processes, against programs that allocate known amounts."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from support.agent import AGENT, ROOT, WORKLOADS, recording, running
from support.allocations import ROUNDS, assert_truth, total_in
from support.cli import podprof
from support.cluster import tool, wait_until
from support.native import build
from support.pprof import Profile

SOURCES = ROOT / "tests/workloads"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def record_to(path, *arguments):
    subprocess.run([AGENT, "record", "-o", path, *arguments], check=True)


def profile_of(tmp_path, program, rounds, *flags, preload=""):
    with running(program, rounds, env={**os.environ, "LD_PRELOAD": preload}, **PIPES) as target:
        assert target.stdout.readline() == "started\n"
        with recording(tmp_path / "p", "--type", "alloc", "--pid", target.pid, *flags) as agent:
            target.communicate("\n")
            assert target.returncode == 0
            agent.wait(timeout=120)
    return Profile.read(tmp_path / "p")


# These check the counting, so they lift the budget: on a slow machine it would bite at this rate.
EVERY_CALL = ("--alloc-budget", "1")


@pytest.mark.parametrize("program, allocator", [
    ("allocate", ""), ("allocate", "libjemalloc.so.2"), ("allocate", "libtcmalloc_minimal.so.4"),
    ("allocate", "libmimalloc.so.2"), ("allocate_new", "libmimalloc.so.2"),
    ("allocate_new", ""), ("allocate_new", "libjemalloc.so.2"), ("allocate_new", "libtcmalloc_minimal.so.4"),
])
def test_c_and_cpp_count_each_call_once(tmp_path, program, allocator):
    profile = profile_of(tmp_path, WORKLOADS / program, ROUNDS, *EVERY_CALL, preload=allocator)
    assert_truth(profile)
    assert profile.sample_types == [("alloc_objects", "count"), ("alloc_space", "bytes")]
    leaf = profile.under("main", "small")[0].frames[-1]
    assert os.path.basename(leaf.binary).startswith(allocator or "libc.so")


@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_musl(tmp_path, linking):
    subprocess.run(["musl-gcc", "-O2", linking, "-o", tmp_path / "musl", SOURCES / "allocate.c"], check=True)
    assert_truth(profile_of(tmp_path, tmp_path / "musl", ROUNDS, *EVERY_CALL))


def test_rust(tmp_path):
    subprocess.run(["/usr/bin/rustc", "-O", "--edition=2021", "-o", tmp_path / "rust", SOURCES / "allocate.rs"],
                   check=True)
    assert_truth(profile_of(tmp_path, tmp_path / "rust", ROUNDS, *EVERY_CALL), "allocate::")


@pytest.mark.parametrize("version, experiment", [("1.19", ""), ("1.26", ""), ("1.26", "sizespecializedmalloc")])
def test_stripped_go_with_growing_stacks(tmp_path, version, experiment):
    go = "/usr/lib/go-1.19/bin/go" if version == "1.19" else tool("go", "go-nocgo=1.26")
    subprocess.run([go, "build", "-ldflags=-s -w", "-o", tmp_path / "go", SOURCES / "allocate.go"], check=True,
                   env={**os.environ, "CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOEXPERIMENT": experiment})
    assert_truth(profile_of(tmp_path, tmp_path / "go", ROUNDS, *EVERY_CALL), "main.")


def test_a_hot_allocator_is_measured_in_bursts_and_says_so(tmp_path):
    profile = profile_of(tmp_path, WORKLOADS / "allocate", -6_000_000)
    assert "totals are estimates" in profile.notices["AllocEstimated"]
    assert total_in(profile, "large", "alloc_space") > 3 * total_in(profile, "small", "alloc_space") > 0


def test_what_the_probes_cost_stands_apart(tmp_path):
    profile = profile_of(tmp_path, WORKLOADS / "allocate", -100_000, *EVERY_CALL, "--type=cpu,alloc", "--frequency=499")
    assert profile.share(lambda sample: sample.names == ["[podprof]"], "cpu") > 0.5


def test_allocations_have_their_times(tmp_path):
    program = WORKLOADS / "allocate"
    record_to(tmp_path / "p", "--type", "alloc", *EVERY_CALL, "--", "sh", "-c", f"sleep 2; echo | {program} 300")

    def bytes_in(*times):
        return json.loads(podprof("top", tmp_path / "p", "--output=json", "--keep-stack=large", *times).stdout)["total"]

    assert bytes_in("--to=start+1.9s") == 0 and bytes_in("--from=start+1.9s") == bytes_in() > 0


def test_servers_are_probed_after_a_burst_of_short_processes(tmp_path):
    naps = build(source="lives.c")
    script = f"for i in $(seq 400); do /bin/true; done; for i in 1 2 3 4 5; do timeout 3 {naps} naps & done; wait"
    record_to(tmp_path / "p", "--type", "alloc", "--", "sh", "-c", script)
    assert len({sample.labels["process.pid"] for sample in Profile.read(tmp_path / "p").under("nap")}) == 5


def test_says_when_a_program_has_no_allocator_to_probe(tmp_path):
    subprocess.run(["musl-gcc", "-O2", "-static", "-s", "-o", tmp_path / "bare", SOURCES / "allocate.c"], check=True)
    profile = profile_of(tmp_path, tmp_path / "bare", 1000)
    assert "bare has no symbol for malloc" in profile.notices["AllocatorNotFound"]


def code_of(pid):
    """The C library's code as the process has it, breakpoints included."""
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb") as memory:
        line = next(line for line in maps if "r-xp" in line and "libc.so" in line)
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        memory.seek(start)
        return memory.read(end - start)


def programs_of(pid):
    ids = set()
    for name in os.listdir(f"/proc/{pid}/fdinfo"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/{pid}/fdinfo/{name}") as details:
            ids |= {line.split()[1] for line in details if line.startswith("prog_id:")}
    return ids


def is_loaded(program):
    return subprocess.run(["/usr/sbin/bpftool", "prog", "show", "id", program], capture_output=True).returncode == 0


def test_a_killed_agent_leaves_nothing_behind_and_bystanders_are_never_probed(tmp_path):
    with running(WORKLOADS / "allocate", 300, **PIPES) as target, running(WORKLOADS / "allocate", **PIPES) as bystander:
        assert target.stdout.readline() == bystander.stdout.readline() == "started\n"
        original = code_of(target.pid)
        with recording(tmp_path / "p", "--type", "cpu,off-cpu,alloc", "--pid", target.pid) as agent:
            assert code_of(target.pid) != original
            assert code_of(bystander.pid) == original
            programs = programs_of(agent.pid)
            assert len(programs) >= 8 and all(map(is_loaded, programs))
            agent.kill()
        deadline = time.monotonic() + 30
        while any(map(is_loaded, programs)) or code_of(target.pid) != original:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        target.communicate("\n")
        assert target.returncode == 0


@pytest.mark.parametrize("kind", ["alloc", "heap"])
def test_of_300_new_processes_256_get_probes_and_the_rest_lose_those_they_inherited(tmp_path, kind):
    # With a libc of their own, so that other tests' probes do not have to visit them.
    shutil.copy(f"/usr/lib/{os.uname().machine}-linux-gnu/libc.so.6", tmp_path)
    script = "exec 3<&0; echo; read go; n=0; while [ $((n += 1)) -lt 300 ]; do read end <&3 & echo $!; done; wait"
    with running("sh", "-c", script, env={"LD_LIBRARY_PATH": tmp_path}, **PIPES) as shell:
        shell.stdout.readline()
        original = code_of(shell.pid)
        with recording(tmp_path / "p", "--type", f"cpu,{kind}", "--pid", shell.pid, *EVERY_CALL):
            wait_until(lambda: code_of(shell.pid) != original, "the parent's probes")
            print(file=shell.stdin, flush=True)
            pids = [shell.pid] + [int(shell.stdout.readline()) for _ in range(299)]

            def has_settled():
                time.sleep(1)
                return sum(code_of(pid) != original for pid in pids) == 256

            wait_until(lambda: has_settled() and has_settled(), "256 to have probes", timeout=180)
        assert all(code_of(pid) == original for pid in pids)
        shell.communicate()
    profile = Profile.read(tmp_path / "p")
    assert not profile.lost and {"alloc": "TooManyProbedProcesses", "heap": "HeapNotFollowed"}[kind] in profile.notices


def test_two_functions_reached_from_one_place_both_count(tmp_path):
    profile = profile_of(tmp_path, WORKLOADS / "allocate", 0, *EVERY_CALL)
    # The first 60 calls all get stacks, and the other 40 one in two or three.
    assert total_in(profile, "alternate", "alloc_objects") == pytest.approx(100, abs=40)
    assert total_in(profile, "calloc", "alloc_objects") + total_in(profile, "__libc_calloc", "alloc_objects") > 44


@pytest.mark.alone  # every agent on the machine gets the flood
def test_probes_return_after_a_flood_of_process_events(tmp_path):
    with running(WORKLOADS / "allocate", 1000, **PIPES) as target:
        assert target.stdout.readline() == "started\n"
        with recording(tmp_path / "p", "--type", "alloc", "--pid", target.pid, *EVERY_CALL) as agent:
            agent.send_signal(signal.SIGSTOP)
            subprocess.run(["sh", "-c", "for i in $(seq 1000); do /bin/true; done"], check=True)
            agent.send_signal(signal.SIGCONT)
            for _ in range(20):  # the kernel reports a loss with the next event
                subprocess.run(["sleep", "0.05"], check=True)
            target.communicate("\n")
    profile = Profile.read(tmp_path / "p")
    assert "ProcessEventsLost" in profile.notices
    assert total_in(profile, "large", "alloc_space") > 14_000 * 1000 / 2
