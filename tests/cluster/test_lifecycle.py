"""Runs, stopping, readiness, retention, deletion and schedules."""

import time

import pytest

from support.cluster import Namespace, wait_until
from support.sessions import Session, busy_pod, holes, labelled, manifest, pods_in, run_pods, seconds, total, windows

WEB = labelled("web")


def schedule(name, **spec):
    return manifest(name, None) | {"kind": "ProfileSchedule", "spec": spec}


@pytest.fixture(scope="module")
def shop(cluster, installation):
    installation.upgrade()
    with Namespace.created(cluster, "shop") as namespace:
        run_pods(namespace, busy_pod("web", "node1"))
        # Made first and checked last, as the wait for a whole minute can overlap the other tests.
        template = {
            "metadata": {"labels": {"from": "cron"}},
            "spec": {"target": WEB, "duration": "1s", "frequency": 199},
        }
        namespace.apply(
            schedule("minutely", schedule="* * * * *", timeZone="Asia/Kathmandu", template=template),
            schedule("suspended", schedule="* * * * *", suspend=True, template=template),
            schedule("lost", schedule="@daily", timeZone="Mars/Olympus", template=template),
        )
        yield namespace


def test_stop_keeps_the_results_and_cannot_be_taken_back(shop):
    session = Session(shop, "stop", WEB, duration="1h")
    assert session.capturing()["Reconciling"]
    time.sleep(0.5)
    status = session.stop()
    assert status["reason"] == "Stopped" and total(session.profiles()) == status["samples"] > 0
    session.edit(stop=False)
    after = session.status()
    assert (after["run"], after["completionTime"], after["Ready"]) == (1, status["completionTime"], True)


def test_a_settled_session_costs_nothing_and_only_a_new_meaning_starts_a_run(podprof, shop):
    session = Session(shop, "runs", WEB, duration="1s", types=["cpu"], runKey="v1", window="1s")
    first = session.finished()
    same = {"selector": {"matchExpressions": [{"key": "app", "operator": "In", "values": ["web"]}]}}
    session.edit(duration="1000ms", types=["cpu", "cpu"], target=same, window="1m")
    assert session.finished()["completionTime"] == first["completionTime"]

    wait_until(lambda: [each["kind"] for each in podprof.leftovers(session)] == ["RunRecord"], "the captures to go")

    def versions():
        return [each["metadata"]["resourceVersion"] for each in [session.get(), *podprof.leftovers(session)]]

    before = versions()
    shop.apply(session.manifest)
    shop.kubectl("label", "pod/web", "poked=yes")
    time.sleep(1)
    assert versions() == before

    session.edit(runKey="v2")
    assert session.finished()["run"] == 2
    assert {each.wire.podprof.origin.run for each in session.profiles()} == {1, 2}


def test_a_new_run_keeps_the_last_window_of_the_one_that_it_ends(shop):
    session = Session(shop, "superseded", WEB, duration="1h", window="1h")
    session.capturing()
    time.sleep(0.5)
    session.edit(duration="1s")
    assert session.finished()["run"] == 2
    wait_until(lambda: {each.wire.podprof.origin.run for each in session.profiles()} == {1, 2}, "both runs' results")


def test_a_session_waits_for_a_pod_that_comes_in_time(shop):
    session = Session(shop, "patient", labelled("late"), duration="1s", window="1s")
    assert session.showing("NoMatchingPods")["phase"] == "Pending"
    run_pods(shop, busy_pod("late", "node2"))
    session.finished(reason="Completed")
    assert pods_in(session.profiles()) == {"late"}
    shop.kubectl("delete", "pod/late", "--wait=false")


def test_accepted_readiness_never_holds_up_or_fails_a_rollout(shop):
    session = Session(shop, "accepted", labelled("absent"), readiness="Accepted")
    assert session.showing("NoMatchingPods")["Ready"]
    session.edit(startDeadline="1s")
    assert session.finished("Failed")["Ready"]


def test_continuous_windows_follow_the_clock_and_the_old_ones_expire(shop):
    session = Session(shop, "always", WEB, duration="continuous", window="1s")
    status = session.stored(3)
    assert status["Ready"] and not status["Finished"]
    spans = windows(session.profiles(), "node1")
    assert not holes(spans)
    assert min(end % 1 for _, end in spans) < 0.2

    session.edit(output={"retention": "2s"})
    wait_until(
        lambda: (left := windows(session.profiles(), "node1")) and left[0][0] > spans[-1][0],
        "the first windows to expire",
    )
    session.stop()
    status = session.until(lambda status: status["artifacts"].get("expired"), "every result to expire")
    assert status["Ready"] and "items" not in status["artifacts"] and not session.config_maps()


def test_retained_results_outlive_their_session_until_they_expire(podprof, shop):
    output = {"deletionPolicy": "Retain", "retention": "6s"}
    session = Session(shop, "retained", WEB, duration="1s", ttlAfterFinished="1s", output=output, window="1s")
    shop.wait("prof/retained", "delete")
    [kept] = session.config_maps()
    assert "ownerReferences" not in kept["metadata"]
    wait_until(lambda: not session.config_maps(), "the result to expire")
    assert time.time() >= seconds(kept["metadata"]["creationTimestamp"]) + 6
    wait_until(lambda: not podprof.leftovers(session), "the record to go")


def test_a_session_made_again_under_its_name_starts_afresh(podprof, shop):
    old = Session(shop, "twice", WEB, duration="1h", window="1s")
    old.stored()
    old.delete()
    new = Session(shop, "twice", WEB, duration="1s", window="1s")
    status = new.finished()
    assert status["run"] == 1 and status["samples"] == total(new.profiles())
    wait_until(lambda: not old.config_maps() and not podprof.leftovers(old), "the old session's objects to go")


def test_a_schedule_starts_sessions_on_time(shop):
    [session, *_] = wait_until(lambda: shop.list("prof", "--selector=from=cron"), "the minute to turn")
    shop.wait(f"prof/{session['metadata']['name']}", "jsonpath={.status.phase}=Succeeded")
    due = seconds(session["metadata"]["annotations"]["podprof.dev/scheduled-time"])
    assert due % 60 == 0 and seconds(session["metadata"]["creationTimestamp"]) >= due
    assert session["metadata"]["name"] == f"minutely-{int(due / 60)}"
    assert session["spec"]["output"]["deletionPolicy"] == "Retain"

    shop.wait("profsched/minutely", "jsonpath={.status.lastSuccessfulTime}")
    shop.wait("profsched/lost", "condition=Stalled")
    assert "Europe/Oslo" in shop.kubectl("describe", "profsched/lost").stdout
    assert "lastScheduleTime" not in shop.get("profsched/suspended")["status"]

    shop.kubectl("patch", "profsched/minutely", "--type=merge", '--patch={"spec": {"historyLimit": 0}}')
    shop.wait(f"prof/{session['metadata']['name']}", "delete")
    assert shop.list("configmaps", f"--selector=podprof.dev/session-uid={session['metadata']['uid']}")
