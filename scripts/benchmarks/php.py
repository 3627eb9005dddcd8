"""PHP: Twig under PHP-FPM behind nginx, with opcache, and then with its JIT. PHP has no profiler of its own."""

import contextlib
import shutil
import socket
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from measure import ROOT, bpf_statistics, output, record, running, scratch

WINDOW_SECONDS = 60
POOL = """[global]
error_log = {folder}/fpm.log
[shop]
user = nobody
group = nogroup
listen = {folder}/fpm
listen.mode = 0666
pm = static
pm.max_children = 2
"""
NGINX = """daemon off; master_process off; user root; pid nginx.pid; events {{}}
http {{ access_log off; server {{ listen 127.0.0.1:{port}; location / {{
  fastcgi_pass unix:{folder}/fpm; fastcgi_param SCRIPT_FILENAME {folder}/page.php; fastcgi_param REQUEST_METHOD GET;
}} }} }}
"""


@contextlib.contextmanager
def under_load(folder: Path, jit: str) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder.chmod(0o755)
    shutil.copy2(ROOT / "tests/workloads/php/page.php", folder)
    (folder / "var/tmp/nginx").mkdir(parents=True)
    (folder / "fpm.conf").write_text(POOL.format(folder=folder))
    (folder / "nginx.conf").write_text(NGINX.format(folder=folder, port=port))
    nginx, url = output(ROOT / "scripts/tool", "nginx", "nginx"), f"http://127.0.0.1:{port}/"
    settings = ["-dopcache.jit_buffer_size=32M", f"-dopcache.jit={jit}"]
    with running("/usr/sbin/php-fpm8.2", "--nodaemonize", "--fpm-config", folder / "fpm.conf", *settings) as master, \
            running(nginx, "-e", "stderr", "-p", folder, "-c", "nginx.conf"):
        time.sleep(2)
        with urllib.request.urlopen(url) as reply:
            if b"400 items" not in reply.read():
                raise RuntimeError("the page was not rendered")
        with running("wrk", "--threads", 1, "--connections", 2, "--duration", 600, url):
            time.sleep(3)
            yield master.pid


def run(jit: str) -> None:
    with scratch() as folder, bpf_statistics(), under_load(folder, jit) as pid:
        steady = record(folder / "p", pid, WINDOW_SECONDS, "--frequency", 50)
        print(f"PHP-FPM 8.2, JIT {jit}: {steady.summary}; target 99% whole")
        print(f"  steady cost at 50 Hz: {steady.steady_cost()}; target 0.5%")


if __name__ == "__main__":
    run("disable")
    run("tracing")
