"""Finite-sample bounds, by Learn then Test (Angelopoulos et al., arXiv 2110.01052).

Thresholds are tested in a fixed order, and the first failure ends the search. That keeps the whole
search at the error level of a single test, so nothing is lost to a correction for multiplicity.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import beta

from surefoot.evals.trajectory import Forecast
from surefoot.policy.calibrator import Threshold

CANDIDATES = 50


def upper_bound(events: float, trials: float, assurance: float) -> float:
    """The exact one-sided (Clopper-Pearson) bound on a rate, rounded up to four places."""
    if events >= trials:
        return 1.0
    bound = float(beta.ppf(assurance, events + 1, trials - events))
    return math.ceil(bound * 10_000) / 10_000


def candidate_thresholds(
    confidences: Sequence[float], trials: int, assurance: float
) -> list[float]:
    """The thresholds to test on `trials` unseen answers, in order, chosen without seeing them.

    The strictest thresholds admit too few answers to pass any test, and one failure ends the
    search. So it starts where the `confidences`, taken at their word, promise the lowest bound.
    """
    values = np.array(confidences)
    cuts = np.quantile(values, np.arange(1, CANDIDATES) / CANDIDATES, method="lower")
    thresholds = sorted({0.0, *map(float, cuts)}, reverse=True)

    def promised_bound(threshold: float) -> float:
        given, scale = values[values >= threshold], trials / len(values)
        return upper_bound(scale * float(np.sum(1 - given)), scale * len(given), assurance)

    return thresholds[thresholds.index(min(thresholds, key=promised_bound)) :]


def certify_thresholds(
    candidates: Sequence[float], held_out: Sequence[Forecast], assurance: float
) -> tuple[Threshold, ...]:
    """For every risk at once, the last candidate that the search would pass.

    A candidate passes at a risk only if all before it did, so its risk is the worst bound so far.
    """
    risk, last_passed = 0.0, {}
    for threshold in candidates:
        given = [right for confidence, right in held_out if confidence >= threshold]
        risk = max(risk, upper_bound(len(given) - sum(given), len(given), assurance))
        coverage = round(len(given) / len(held_out), 4)
        last_passed[risk] = Threshold(risk=risk, abstain_below=threshold, coverage=coverage)
    return tuple(last_passed.values())
