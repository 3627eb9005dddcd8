"""Compares podprof's hottest functions with another profiler's."""

import json
import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from measure import ROOT, output


def self_samples(path: Path, comparable: Callable[[str], str], *filters: str) -> Counter[str]:
    top = output(ROOT / "build/bin/podprof", "top", path, "--type=samples", "--limit=100000", "--output=json", *filters)
    counts: Counter[str] = Counter()
    for function in json.loads(top)["functions"]:
        counts[comparable(function["name"])] += function["self"]
    return counts


def report_agreement(peer: str, ours: Counter[str], theirs: Counter[str]) -> None:
    """Two shares agree if they are within three standard errors of their difference."""
    agreeing = 0
    for name, count in theirs.most_common(10):
        our, their = ours[name] / ours.total(), count / theirs.total()
        error = math.sqrt(our * (1 - our) / ours.total() + their * (1 - their) / theirs.total())
        agreeing += abs(our - their) <= 3 * error
        print(f"    {our:6.2%} {their:6.2%} {name}")
    print(f"  {agreeing} of the ten hottest by {peer} agree within sampling error, on {ours.total()} and"
          f" {theirs.total()} samples; target 10")
