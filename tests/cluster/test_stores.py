"""Object stores, against a real MinIO, and the administrator's limits."""

import json
import re

import pytest

from support.api_proxy import pod_of
from support.cli import PODPROF
from support.cluster import Namespace, wait_until
from support.minio import KEYS
from support.sessions import Session, busy_pod, labelled, run_pods, total, windows

WEB = labelled("web")
BUDGET = 600 * 1024
LIMITS = {
    "configMapBytesPerSession": "600Ki",
    "configMapBytesTotal": "256Mi",
    "maxFrequency": 997,
    "maxPods": 1,
    "maxConcurrentSessions": 2,
}


@pytest.fixture(scope="module")
def shop(cluster):
    with Namespace.created(cluster, "shop") as namespace:
        wide = busy_pod("wide", "node2", "/workloads/many_stacks", "100000", cpu="100m")
        run_pods(namespace, busy_pod("web", "node1"), wide)
        yield namespace


def test_results_reach_a_bucket_and_leave_with_their_session(podprof, minio, shop):
    def in_store(name, store, **output):
        return Session(shop, name, WEB, duration="2s", window="1s", output={"store": store, **output})

    session = in_store("s3", "minio")
    retained = in_store("retained", "minio", deletionPolicy="Retain")
    expiring = in_store("expiring", "minio", retention="1s")
    refused = {
        "StoreRefused": (in_store("wrong-keys", "wrong-keys"), "SignatureDoesNotMatch"),
        "StoreCredentialsMissing": (in_store("no-secret", "no-secret"), "Secret podprof-system/absent"),
        "CertificateRejected": (in_store("untrusted", "untrusted"), "CA bundle"),
    }

    status = session.finished()
    keys = minio.keys(session)
    pattern = rf"some/prefix/{shop.name}/s3/{session.uid}/1/\d{{4}}-\d\d-\d\dT\d\d/node1-\d{{13}}-1\.pb\.gz"
    assert keys and all(re.fullmatch(pattern, key) for key in keys), keys
    assert keys == [each["name"] for each in status["artifacts"]["items"]]
    assert total(minio.profiles(session)) == status["samples"] and not session.config_maps()
    [store] = status["artifacts"]["stores"]
    assert store["s3"]["bucket"] == "profiles" and "credentialsSecret" not in store

    top = [PODPROF, "top", "session/s3", f"--namespace={shop.name}", "--type=samples", "--output=json"]
    read = shop.cluster.run("env", *(f"{name}={value}" for name, value in KEYS.items()), *top)
    assert json.loads(read.stdout)["total"] == status["samples"]

    retained.finished()
    retained.delete()
    session.delete()
    wait_until(lambda: not minio.keys(session) and not podprof.leftovers(session), "the objects to go")
    assert minio.keys(retained)
    expiring.until(lambda status: status["artifacts"].get("expired"), "its objects to expire")
    assert not minio.keys(expiring)
    for reason, (failing, detail) in refused.items():
        assert detail in failing.finished("Failed", reason)["message"]


def test_web_identity_needs_no_secret(podprof, minio, shop):
    with minio.token_service() as tokens:
        session = Session(shop, "role", WEB, duration="1s", output={"store": "web-identity"})
        assert session.finished()["samples"] == total(minio.profiles(session)) > 0
        session.delete()
        wait_until(lambda: not minio.keys(session) and not podprof.leftovers(session), "the objects to go")
    assert {pod_of(token).split("-")[1] for token in tokens} == {"agent", "operator"}


def stored_bytes(session):
    return sum(int(each["metadata"]["annotations"]["podprof.dev/bytes"]) for each in session.config_maps())


def test_past_its_budget_a_timed_session_ends_and_a_continuous_one_drops_its_oldest(installation, shop):
    installation.upgrade(limits=LIMITS)
    wide = {"target": labelled("wide"), "window": "1s", "frequency": 997}
    timed = Session(shop, "timed", duration="1h", **wide)
    always = Session(shop, "always", duration="continuous", **wide)
    always.capturing(), timed.capturing()
    queued = Session(shop, "queued", WEB, duration="1s")
    assert queued.showing("TooManySessions")["phase"] == "Pending"

    status = timed.finished("PartiallySucceeded", "BudgetExceeded")
    assert "object store" in status["message"] and stored_bytes(timed) == status["artifacts"]["bytes"] <= BUDGET
    queued.finished()

    def past_the_budget(status):
        assert stored_bytes(always) <= BUDGET
        return status["artifacts"].get("bytes", 0) > 1.5 * BUDGET

    assert always.until(past_the_budget, "more than its budget")["Ready"]
    status = always.stop()
    assert 0 < len(windows(always.profiles(), "node2")) < status["artifacts"]["total"]
    assert status["artifacts"]["items"][-1]["name"] in [each["metadata"]["name"] for each in always.config_maps()]


def test_limits_cap_frequency_and_pods(installation, shop):
    installation.upgrade(limits=LIMITS)
    fast = Session(shop, "fast", WEB, frequency=1000)
    assert "997 or less" in fast.finished("Failed", "LimitExceeded")["message"]
    status = Session(shop, "both", {"pods": ["web", "wide"]}, duration="1s").finished()
    assert status["pods"] == 1 and "PodLimitReached" in [each["reason"] for each in status["quality"]["notices"]]


def test_paused_stops_all_capture(installation, shop):
    installation.upgrade(limits=LIMITS)
    timed = Session(shop, "interrupted", WEB, duration="1h", window="1s")
    always = Session(shop, "resumed", WEB, duration="continuous", window="1s")
    timed.stored(), always.stored()

    installation.upgrade(paused=True)
    timed.finished("PartiallySucceeded", "Paused")
    assert not always.showing("Paused")["Ready"]
    waiting = Session(shop, "waiting", WEB, duration="1s")
    waiting.showing("Paused")
    wait_until(lambda: not installation.pods("agent"), "the agents to go")

    installation.upgrade()
    waiting.finished()
    always.stored()
    assert [gap["reason"] for gap in always.stop()["quality"]["gaps"]] == ["Paused"]
