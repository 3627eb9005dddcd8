"""A guest of scripts/vm that stays up for many checks, and records there as an agent of the chart would."""

import base64
import contextlib
import copy
import functools
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

import yaml
from support.agent import ROOT
from support.native import build, build_go, run
from support.pprof import Profile

CHART_CAPABILITIES = yaml.safe_load((ROOT / "charts/podprof/values.yaml").read_text())["agent"]["capabilities"]
CAPABILITY_OF_VALUE = {"agent.sysAdmin": "SYS_ADMIN", "agent.sysResource": "SYS_RESOURCE"}
# The chart values that each of Debian's kernels demands, as docs/kernels.md lists them.
DEMANDED = {"5.10": ["agent.sysResource", "agent.sysAdmin"], "6.1": ["agent.sysAdmin"], "6.12": ["agent.sysAdmin"]}

END = "podprof-guest-status"
SERVE = f"""
echo ready
while read -r script; do
  [ -n "$script" ] || continue
  echo "$script" | base64 -d >/tmp/script
  sh -e /tmp/script </dev/null
  printf '\\n{END} %s\\n' $?
done
"""

# Workloads run in a cgroup as another user, and go on once their input ends. The agent shares their one slow CPU,
# so it comes first.
RECORD = """
cd $(mktemp -d)
cgroup=/sys/fs/cgroup/${{PWD##*/}}
mkdir $cgroup
mkfifo input
exec 3<>input
trap 'kill -9 $(cat $cgroup/cgroup.procs) $bystanders 2>/dev/null || true' EXIT
asleep() {{ while grep -q '^State:.[RD]' /proc/$1/task/*/status; do sleep 0.1; done; }}
target() {{
  sh -c 'renice -n 15 -p $$ && echo $$ >$0/cgroup.procs && exec "$@"' $cgroup \\
    {setpriv} --reuid 65532 --regid 65532 --clear-groups "$@" <input >output 3>&- &
  echo $! >>pids
  until grep -qx $! $cgroup/cgroup.procs; do kill -0 $!; sleep 0.1; done
  {settle}
}}
bystander() {{ "$@" <input >/dev/null 3>&- & bystanders="$bystanders $!"; }}
{workloads}
: >log
{agent} record --cgroup $cgroup -o profile {options} 2>>log 3>&- &
until grep -q ^recording log || ! kill -0 $! 2>/dev/null; do sleep 0.1; done
sleep {hold}
exec 3>&-
wait $! || {{ cat log; exit 1; }}
echo $(cat pids)
base64 profile
"""


@functools.cache
def arm64_root():
    return Path(run("bash", "-c", "source scripts/lib/debian.sh && arm64_root", cwd=ROOT).strip())


@dataclass(frozen=True)
class Toolchain:
    architecture: str

    @property
    def is_arm64(self):
        return self.architecture == "arm64"

    @property
    def root(self):
        return arm64_root() if self.is_arm64 else Path("/")

    @property
    def agent(self):
        return ROOT / ("build-arm64" if self.is_arm64 else "build") / "bin/podprof-agent"

    def native(self, *flags, source="shapes.c", compiler="gcc"):
        return build(*flags, source=source, compiler=f"aarch64-linux-gnu-{compiler}" if self.is_arm64 else compiler)

    def static_musl(self, source="shapes.c"):
        if not self.is_arm64:
            return build("-static", source=source, compiler="musl-gcc")
        libraries, headers = (self.root / f"usr/{kind}/aarch64-linux-musl" for kind in ("lib", "include"))
        return self.native("-static", "-nostdinc", f"-isystem{headers}", f"-B{libraries}", f"-L{libraries}",
                           source=source)

    def go(self, version, source, *flags):
        cross = ("GOARCH=arm64", "CC=aarch64-linux-gnu-gcc") if self.is_arm64 else ()
        return build_go(version, source, *flags, environment=cross)


class Refused(Exception):
    """A script failed in the guest. This holds its output."""


class Guest:
    def __init__(self, process, kernel, toolchain, programs):
        self.process, self.kernel, self.toolchain, self.programs = process, kernel, toolchain, programs
        self.setpriv = toolchain.root / "usr/bin/setpriv"

    @contextlib.contextmanager
    def kept_awake(self):
        """Sends empty lines, as a guest can lie idle with an answer still due until more input comes."""
        def send():
            with contextlib.suppress(BrokenPipeError):
                while not done.wait(5):
                    print(file=self.process.stdin, flush=True)

        done = threading.Event()
        sender = threading.Thread(target=send)
        sender.start()
        try:
            yield
        finally:
            done.set()
            sender.join()

    def run(self, script):
        print(base64.b64encode(script.encode()).decode(), file=self.process.stdin, flush=True)
        output = ""
        with self.kept_awake():
            while not (line := self.process.stdout.readline()).startswith(END):
                assert line, f"the guest has gone: {output}"
                output += line
        if line.split()[1] != "0":
            raise Refused(output)
        return output.strip()

    def record(self, options, workloads, bystander=None, values=None, hold=0, under="", warm=False):
        """Records the workloads together, and returns the part of the profile that each has, by its name.

        Each is a command that waits for its input to end, which it does `hold` seconds into the capture.
        `values` are the chart values that are set, by default those that the kernel demands.
        `under` is a command that runs the agent. With `warm`, there is one workload, which prints once it is warm.
        """
        added = [CAPABILITY_OF_VALUE[value] for value in (DEMANDED[self.kernel] if values is None else values)]
        capabilities = "".join(f",+{name.lower()}" for name in CHART_CAPABILITIES + added)
        starts = [f"target {command}" for command in workloads.values()]
        output = self.run(f"PATH={self.programs}:$PATH" + RECORD.format(
            setpriv=self.setpriv, options=options, hold=hold,
            settle="until [ -s output ]; do kill -0 $!; sleep 0.1; done" if warm else "asleep $!",
            workloads="\n".join(starts + ([f"bystander {bystander}"] if bystander else [])),
            agent=f"{self.setpriv} --inh-caps=-all --bounding-set=-all{capabilities} {under} {self.toolchain.agent}"))
        pids, encoded = output.split("\n", 1)
        whole = Profile(base64.b64decode(encoded))
        assert {sample.labels["process.pid"] for sample in whole.samples} <= set(pids.split()), "a bystander is in it"
        parts = {}
        for name, pid in zip(workloads, pids.split(), strict=True):
            parts[name] = copy.copy(whole)
            parts[name].samples = [sample for sample in whole.samples if sample.labels["process.pid"] == pid]
        return parts

    def record_without_bpf(self, options, workloads, **settings):
        """With BTF hidden and bpf() denied. The guest must have the program `deny`."""
        self.run("mount -t tmpfs none /sys/kernel/btf")
        try:
            return self.record(options, workloads, values=["agent.sysAdmin"], under="deny bpf", **settings)
        finally:
            self.run("umount /sys/kernel/btf")


def later(command):
    """For a command that would not wait for its input to end."""
    return f"sh -c 'read end; exec {command}'"


@contextlib.contextmanager
def booted(kernel, toolchain, programs, *paths, cpus=1):
    """`programs` are on the guest's PATH, by their keys. The other paths are where they are here."""
    with tempfile.TemporaryDirectory(prefix="podprof-guest-") as folder:
        Path(folder).chmod(0o755)
        for name, program in programs.items():
            shutil.copy(program, Path(folder) / name)
        command = [ROOT / "scripts/vm", "--kernel", kernel, "--arch", toolchain.architecture, "--interactive",
                   "--steady-clock", "--memory", "2048", "--timeout", "1800", "--cpus", str(cpus)]
        for path in (folder, toolchain.agent, toolchain.root / "usr/bin/setpriv", *paths):
            command += ["--with", path]
        with subprocess.Popen([*command, "--", "sh", "-c", SERVE], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True, start_new_session=True) as process:
            try:
                assert process.stdout.readline() == "ready\n"
                yield Guest(process, kernel, toolchain, folder)
            finally:
                # Nothing in the guest is wanted any more, and it may not be listening.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)
