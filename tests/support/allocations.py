"""What the `allocate` workloads are known to allocate."""

import math

import pytest

ROUNDS = 8000  # enough stacks for 5 points and 10% to be five standard deviations
TRUTH = {"large": (14_000, 2), "medium": (4000, 8), "small": (2000, 10)}  # bytes and calls in a round


def total_in(profile, function, sample_type):
    return profile.total(sample_type, lambda sample: sample.whole and function in sample.names)


def assert_truth(profile, prefix="", rounds=ROUNDS):
    assert not profile.notices
    error = 0.05 * math.sqrt(ROUNDS / rounds)
    for column, sample_type in enumerate(["alloc_space", "alloc_objects"]):
        expected = sum(truth[column] for truth in TRUTH.values())
        found = {function: total_in(profile, prefix + function, sample_type) for function in TRUTH}
        assert sum(found.values()) == pytest.approx(expected * rounds, rel=2 * error), profile.commonest(sample_type)
        for function, truth in TRUTH.items():
            assert found[function] / sum(found.values()) == pytest.approx(truth[column] / expected, abs=error), found
