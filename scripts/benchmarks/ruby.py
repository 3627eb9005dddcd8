"""Ruby: podprof beside rbspy, as RDoc reads the standard library. Takes versions; by default 3.4."""

import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agreement import report_agreement, self_samples
from measure import ROOT, bpf_statistics, cpu_of, output, record, running, scratch

SECONDS = 40
WINDOW_SECONDS = 60
DOCUMENT_FOR_EVER = """
require 'rdoc/rdoc'
loop { RDoc::RDoc.new.document(['--quiet', '--dry-run', '--op=none', RbConfig::CONFIG['rubylibdir']]) }
"""


def rbspy(path: Path, pid: int, rate: int, seconds: int, *flags: str) -> float:
    """Its CPU seconds."""
    program = output(ROOT / "scripts/tool", "rbspy", "rbspy")
    return cpu_of(program, "record", "--silent", *flags, "--format=collapsed", f"--rate={rate}",
                  f"--duration={seconds}", f"--file={path}", f"--raw-file={path}.gz", f"--pid={pid}")


def method_of(name: str) -> str:
    """Without its class, and with its blocks, which the two spell differently."""
    name = name.replace("gem_original_require", "require")  # an alias
    return re.split(r"[#.](?=.)| in ", name.split(" - ")[0].removesuffix(" [c function]"))[-1]


def their_samples(path: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in path.read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        counts[method_of(stack.split(";")[-1])] += int(count)
    del counts["(unknown)"]  # functions in C that it could not name
    return counts


def run(version: str) -> None:
    ruby = output(ROOT / "scripts/tool", "ruby", f"ruby={version}")
    with scratch() as folder, bpf_statistics(), \
            running(ruby, "-e", DOCUMENT_FOR_EVER, cwd=folder, stderr=subprocess.DEVNULL) as target:
        time.sleep(20)  # rbspy would count the time in which the files are first read
        with ThreadPoolExecutor() as pool:
            # It is cheapest when it does not pause the target, but then it drops a quarter of its samples.
            peer = pool.submit(rbspy, folder / "spy", target.pid, 49, SECONDS)
            print(f"Ruby {version}, RDoc:", record(folder / "p", target.pid, SECONDS, "--frequency", 199).summary)
            peer.result()
        report_agreement("rbspy", self_samples(folder / "p", method_of, "--keep-frame=type=ruby"),
                         their_samples(folder / "spy"))
        steady = record(folder / "p", target.pid, WINDOW_SECONDS, "--frequency", 50)
        our = steady.cpu_seconds - steady.start_up_seconds + steady.bpf_seconds
        their = rbspy(folder / "spy", target.pid, 50, WINDOW_SECONDS, "--nonblocking")
        print(f"  steady cost at 50 Hz: {steady.steady_cost()}; target 0.5%")
        print(f"  beside rbspy: {our / their:.2f} of its CPU ({their:.2f} s); target 0.2")


if __name__ == "__main__":
    for each in sys.argv[1:] or ["3.4"]:
        run(each)
