"""The programs that the CPU benchmark profiles. Each yields the pid at the root of its busy processes."""

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ContextManager

from measure import ROOT, WORKLOADS, output, running


def wait_for(path: Path) -> None:
    deadline = time.monotonic() + 60
    while not path.exists():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{path} did not appear")
        time.sleep(0.1)


@contextlib.contextmanager
def split(folder: Path) -> Iterator[int]:
    with running(WORKLOADS / "split", 600) as process:
        yield process.pid


@contextlib.contextmanager
def redis(folder: Path) -> Iterator[int]:
    socket = folder / "redis"
    with running("redis-server", "--port", 0, "--unixsocket", socket, "--save", "", cwd=folder) as server:
        wait_for(socket)
        with running("redis-benchmark", "-s", socket, "-P", 32, "-r", 100_000, "-n", 10**9, "-t", "zadd"):
            yield server.pid


@contextlib.contextmanager
def postgresql(folder: Path) -> Iterator[int]:
    programs, data = Path("/usr/lib/postgresql/15/bin"), folder / "postgresql"
    folder.chmod(0o755)
    data.mkdir()
    shutil.chown(data, "postgres")
    user: dict[str, Any] = {"user": "postgres", "cwd": data}
    output(programs / "initdb", "--no-sync", data, **user)
    settings = ["-c", "listen_addresses=", "-c", "fsync=off", "-k", data]
    with running(programs / "postgres", "-D", data, *settings, stderr=subprocess.DEVNULL, **user) as server:
        wait_for(data / ".s.PGSQL.5432")
        time.sleep(1)
        output(programs / "pgbench", "-h", data, "-i", **user)
        with running(programs / "pgbench", "-h", data, "-c", 2, "-T", 600, stderr=subprocess.DEVNULL, **user):
            time.sleep(1)
            yield server.pid
        server.terminate()
        server.wait()


@contextlib.contextmanager
def clang(folder: Path) -> Iterator[int]:
    source = folder / "regex.cc"
    source.write_text('#include <regex>\nbool f(const char* text) { return regex_match(text, std::regex("a+")); }\n')
    with running("sh", "-c", 'while clang++ -O2 -c "$0" -o /dev/null; do :; done', source) as process:
        yield process.pid


@contextlib.contextmanager
def go_server(folder: Path) -> Iterator[int]:
    go = output(ROOT / "scripts/tool", "go", "go-nocgo=1.26")
    output(go, "build", "-ldflags=-s -w", "-o", folder / "server", ROOT / "tests/workloads/go/server.go",
           env={**os.environ, "CGO_ENABLED": "0"})
    with running("sh", "-c", 'while "$0"; do :; done', folder / "server") as process:
        yield process.pid


ALL: list[Callable[[Path], ContextManager[int]]] = [split, redis, postgresql, clang, go_server]
