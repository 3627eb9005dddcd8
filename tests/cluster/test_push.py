"""output.push, against a receiver that stands in for Pyroscope and an OTLP collector."""

from collections import Counter

import pytest

from support import otlp
from support.backend import HEADERS, MAX_SAMPLES, Receiver
from support.cluster import Namespace
from support.sessions import Session, busy_pod, run_pods, total

PODS = {"pods": ["wide", "allocating"]}


@pytest.fixture(scope="module")
def receiver(cluster, installation):
    with Receiver(cluster).serving() as receiver:
        backends = {name: receiver.settings(name, "otlp") for name in ("otlp", "down", "refusing", "picky")} | {
            "pyroscope": receiver.settings("pyroscope", "pyroscope"),
            "untrusted": receiver.settings("untrusted", "otlp", caBundle=""),
            "anonymous": receiver.settings("anonymous", "pyroscope", headersSecret=""),
            "no-secret": receiver.settings("no-secret", "pyroscope", headersSecret="absent"),
            "private": receiver.settings("private", "otlp") | {"namespaces": ["elsewhere"]},
        }
        installation.upgrade(backends=backends)
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "backend-headers"}}
        installation.apply(secret | {"stringData": HEADERS})
        yield receiver


@pytest.fixture(scope="module")
def sessions(cluster, receiver):
    rejection = otlp.schema()[1](partial_success={"rejected_profiles": 1, "error_message": "not today"})
    receiver.answers = {
        "pyroscope": lambda count: count in (2, 3) and (429, b"slow down"),
        "otlp": lambda count: count in (2, 3) and (503, b""),
        "down": lambda count: (503, b"no healthy upstream"),
        "refusing": lambda count: (400, b"bad profile"),
        "picky": lambda count: (200, rejection.SerializeToString()),
    }
    with Namespace.created(cluster, "pushing") as shop:
        wide = busy_pod("wide", "node1", "/workloads/many_stacks", "100000", cpu="100m")
        allocating = busy_pod("allocating", "node2", "/workloads/allocate", "100000000")
        run_pods(shop, wide, allocating)
        failing = ["down", "refusing", "picky", "untrusted", "anonymous", "no-secret", "private", "unknown"]
        usual = {"duration": "2s", "window": "1s", "frequency": 499}
        everything = ["cpu", "off-cpu", "alloc"]
        yield {
            "taken": Session(shop, "taken", PODS, types=everything, output={"push": ["pyroscope", "otlp"]}, **usual),
            "failing": Session(shop, "failing", {"pods": ["wide"]}, output={"push": failing}, **usual),
        }


def count_windows(profiles):
    return sum(each.wire.podprof.origin.part == 1 for each in profiles)


def by_stack(samples, kind, pod_label):
    sums = Counter()
    for sample in samples:
        sums[sample.labels[pod_label], *sample.names] += sample.values.get(kind, 0)
    return +sums


@pytest.mark.parametrize(("name", "pod_label"), [("pyroscope", "k8s_pod_name"), ("otlp", "k8s.pod.name")])
def test_a_backend_gets_exactly_what_is_stored_through_splits_and_retries(receiver, sessions, name, pod_label):
    status = sessions["taken"].finished(reason="Completed")
    profiles = sessions["taken"].profiles()
    assert {"name": name, "pushed": count_windows(profiles), "failed": 0} in status["push"]
    assert max(sum(sample.values["samples"] > 0 for sample in each.samples) for each in profiles) > MAX_SAMPLES
    stored = [sample for profile in profiles for sample in profile.samples]
    pushed = receiver.samples(name)
    for kind in ("samples", "off_cpu", "alloc_objects", "alloc_space"):
        assert by_stack(pushed, kind, pod_label) == by_stack(stored, kind, "k8s.pod.name") != {}


def test_pyroscope_gets_each_type_under_its_own_name(receiver, sessions):
    sessions["taken"].finished()
    samples = receiver.samples("pyroscope")
    assert {(each.labels["__name__"], *each.values) for each in samples} == {
        ("process_cpu", "samples", "cpu"),
        ("off_cpu", "off_cpu"),
        ("memory", "alloc_objects", "alloc_space"),
    }
    assert {each.labels["service_name"] for each in samples} == set(PODS["pods"])
    assert not any({"thread_id", "process_pid"} & each.labels.keys() for each in samples)


def test_failing_backends_cost_no_result_and_each_says_why(receiver, sessions):
    status = sessions["failing"].finished(reason="Completed")
    assert status["Ready"] and "status.push" in status["message"]
    profiles = sessions["failing"].profiles()
    assert status["samples"] == total(profiles) > 0 and "gaps" not in status["quality"]
    expected = {
        "down": ("PushUnavailable", "no healthy upstream"),
        "refusing": ("PushRefused", "bad profile"),
        "picky": ("PushRefused", "not today"),
        "untrusted": ("CertificateRejected", "caBundle"),
        "anonymous": ("PushRefused", "headersSecret"),
        "no-secret": ("PushSecretInvalid", "podprof-system/absent"),
        "private": ("BackendNotAllowed", "pyroscope"),
        "unknown": ("UnknownBackend", "pyroscope"),
    }
    assert [each["name"] for each in status["push"]] == list(expected)
    for each in status["push"]:
        reason, words = expected[each["name"]]
        assert (each["reason"], each["pushed"]) == (reason, 0) and words in each["message"], each
        assert each["failed"] == (0 if "Backend" in reason else count_windows(profiles))
    assert receiver.requests["refusing"] == count_windows(profiles), "a refused request was sent again"
    assert not {"private", "untrusted", "no-secret"} & receiver.requests.keys()
