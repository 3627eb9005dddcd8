"""From a wait in a pod to who is in the way."""

import json
import shlex
from pathlib import Path

from support.cli import PODPROF
from support.cluster import wait_until
from support.sessions import Session, language_pod, run_pods

# One backend holds the row for 400 ms at a time. The other only updates it.
SCRIPT = """
export PATH=/runtime/bin:$PATH PGDATA=/tmp/data PGHOST=/tmp PGDATABASE=postgres
initdb --no-sync --locale=C >/dev/null && pg_ctl start -o '-c listen_addresses= -c fsync=off -k /tmp' >/dev/null
psql -qc 'create table stock as select 1 as items'
yes 'update stock set items = items + 1; select pg_sleep(0.05);' | psql -q >/dev/null &
{ echo "select 'ready';"
  yes 'begin; update stock set items = 0; select pg_sleep(0.4); commit;'; } | psql -qAt
"""


def test_two_commands_lead_from_a_waiting_update_to_the_backend_that_held_the_row(podprof, namespace):
    pod = language_pod("db", Path("/usr/lib/postgresql/15"), ["sh", "-c", SCRIPT], Path("/usr/share/postgresql"), "1")
    pod["spec"]["volumes"].append({"name": "zones", "hostPath": {"path": "/usr/share/zoneinfo"}})
    pod["spec"]["containers"][0]["volumeMounts"] += [
        {"name": name, "mountPath": f"/usr/share/{path}", "readOnly": True}
        for name, path in {"app": "postgresql", "zones": "zoneinfo"}.items()]
    run_pods(namespace, pod)
    wait_until(lambda: "ready" in namespace.kubectl("logs", "db").stdout, "PostgreSQL to serve", 120)
    session = Session(namespace, "db", {"pods": ["db"]}, duration="5s", types=["cpu", "off-cpu", "wakers"])
    session.finished(reason="Completed")

    def printed(*words):
        return namespace.cluster.run(PODPROF, *words).stdout

    first = json.loads(printed("wakers", "session/db", "-n", namespace.name, "--keep-stack", "ProcSleep",
                               "--output=json"))["wakers"][0]
    assert first["pod"] == "db" and first["total"] > 1e9, first
    assert "pg_sleep" in printed(*shlex.split(first["command"])[1:], "--limit=0")
    [profile] = session.profiles()
    slept = {pid: profile.total("off_cpu", lambda each: each.labels["process.pid"] == pid and "pg_sleep" in each.names)
             for pid in {sample.labels["process.pid"] for sample in profile.samples}}
    assert f"thread.id={max(slept, key=slept.get)}" in first["command"]
