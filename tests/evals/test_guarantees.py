import numpy as np
import pytest
from scipy.stats import binom

from surefoot.evals.guarantees import candidate_thresholds, certify_thresholds, upper_bound


@pytest.mark.parametrize(("events", "trials"), [(0, 10), (3, 40), (150, 500)])
def test_the_bound_is_the_lowest_rate_that_a_binomial_test_rejects(events, trials):
    bound = upper_bound(events, trials, 0.9)
    assert binom.cdf(events, trials, bound) <= 0.1 < binom.cdf(events, trials, bound - 1e-4)


def test_no_trials_or_no_successes_bound_nothing():
    assert upper_bound(0, 0, 0.9) == upper_bound(7, 7, 0.9) == 1


def test_a_threshold_is_no_safer_than_those_tested_before_it():
    held_out = [(0.9, False)] * 5 + [(0.9, True)] * 5 + [(0.5, True)] * 990
    (only,) = certify_thresholds([0.9, 0.5], held_out, 0.9)
    assert (only.abstain_below, only.coverage, only.risk) == (0.5, 1, upper_bound(5, 10, 0.9))


def test_the_true_risk_is_kept_as_often_as_promised_while_still_answering():
    # Confidence is uniform and honest, so the true risk at threshold t is (1 - t) / 2.
    draw, chosen = np.random.default_rng(0), []
    candidates = candidate_thresholds(draw.random(200).tolist(), 300, 0.9)
    for _ in range(150):
        confidences = draw.random(300)
        rights = draw.random(300) < confidences
        held_out = list(zip(confidences.tolist(), rights.tolist(), strict=True))
        passed = [t for t in certify_thresholds(candidates, held_out, 0.9) if t.risk <= 0.2]
        chosen.append(passed[-1].abstain_below if passed else 1.0)
    assert np.mean([(1 - threshold) / 2 <= 0.2 for threshold in chosen]) >= 0.9
    assert 1 - np.mean(chosen) > 0.18  # Knowing the truth would give 0.4.
