"""Runs the podprof command, and `go tool pprof` as its peer."""

import json
import os
import re
import subprocess

from support.agent import PROGRAMS
from support.cluster import tool

PODPROF = PROGRAMS / "podprof"
# A developer's own presets and clusters must not reach the tests.
CLEAN = {"PATH": os.environ["PATH"], "HOME": "/nonexistent"}
CLEAN |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}


def podprof(*arguments, status=0, stdin=b"", env=None):
    done = subprocess.run([PODPROF, *map(str, arguments)], input=stdin, capture_output=True, timeout=120,
                          env=CLEAN | (env or {}))
    assert done.returncode == status, (done.stdout + done.stderr).decode()
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def answer(*arguments, **options):
    return json.loads(podprof(*arguments, "--output", "json", **options).stdout)


def refusal(*arguments, status=2, **options):
    """The one line that says why."""
    done = podprof(*arguments, status=status, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1, done.stdout + done.stderr
    return done.stderr


def shares(top):
    return {function["name"]: function["total"] / top["total"] for function in top["functions"]}


def go(*arguments, **options):
    environment = os.environ | {"GOTOOLCHAIN": "local", "CGO_ENABLED": "0", "GOPROXY": "off"}
    done = subprocess.run([tool("go", "go-nocgo=1.26"), *map(str, arguments)], capture_output=True, text=True,
                          env=environment, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def pprof(sample_type, *arguments):
    unit = "ns" if sample_type.endswith("cpu") else "byte" if sample_type.endswith("space") else "count"
    text = go("tool", "pprof", "-symbolize=none", "-nodefraction=0", "-edgefraction=0", "-nodecount=0",
              f"-sample_index={sample_type}", f"-unit={unit}", *arguments)
    return re.sub(r" \((partial-)?inline\)$", "", text, flags=re.M)


def pprof_top(sample_type, *arguments):
    """The total, and each function's self and total."""
    text = pprof(sample_type, "-top", *arguments)
    rows = re.findall(r"^ *(-?\d+)\w* +\S+% +\S+% +(-?\d+)\w* +\S+% +(.*)$", text, re.M)
    return int(re.search(r"of (\d+)\w* total", text)[1]), {name: (int(flat), int(cum)) for flat, cum, name in rows}


def pprof_peek(sample_type, path):
    """Each function's callers and callees, with the weight of each call."""
    functions = {}
    for block in re.split(r"^-+\+-+$", pprof(sample_type, "-peek=.", path), flags=re.M)[2:-1]:
        above, name, below = re.split(r"^.*% +\| (?! )(.*)$", block, flags=re.M)
        calls = (re.findall(r"^ *(\d+)\w* +\S+% \|   (.*)$", part, re.M) for part in (above, below))
        functions[name] = [{other: int(weight) for weight, other in rows} for rows in calls]
    return functions
