"""Percentile bootstrap intervals."""

import random
from collections.abc import Sequence
from statistics import fmean, quantiles
from typing import NamedTuple

RESAMPLES = 2000


class Estimate(NamedTuple):
    """A mean, and its 95% interval."""

    mean: float
    low: float
    high: float


def estimate(strata: Sequence[Sequence[float]]) -> Estimate:
    """The mean of the strata's means, each resampled on its own. The same input, the same output.

    For a paired interval, pass the differences between two methods, question by question.
    """
    choices = random.Random(0).choices
    means = [
        fmean(fmean(choices(values, k=len(values))) for values in strata) for _ in range(RESAMPLES)
    ]
    low, *_, high = quantiles(means, n=40, method="inclusive")
    return Estimate(fmean(map(fmean, strata)), low, high)
