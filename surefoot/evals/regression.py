"""Fitting a calibrator's curves by regularised logistic regression."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from surefoot.errors import UsageError
from surefoot.policy.calibrator import Curve, Curves, Term, log_odds

MIN_OF_EACH_OUTCOME = 5
# scikit-learn's C, on standardised features. Most fits have a few hundred rows.
INVERSE_PENALTY = 0.3

Labelled = tuple[Mapping[str, Any], bool]
"""A run's signals, and whether its answer was right."""


def fit_curves(rows: Sequence[Labelled]) -> Curves:
    if not _has_both_outcomes(rows):
        raise UsageError(
            f"The questions drawn for a fit hold fewer than {MIN_OF_EACH_OUTCOME} right or "
            f"{MIN_OF_EACH_OUTCOME} wrong answers. Evaluate more questions."
        )
    names = sorted({name for signals, _ in rows for name in signals if signals[name] is not None})
    scored = [row for row in rows if row[0].get("token_probability") is not None]
    others = [name for name in names if name != "token_probability"]
    return Curves(
        with_token_probability=_fit(scored, names) if _has_both_outcomes(scored) else None,
        without_token_probability=_fit(rows, others),
    )


def _has_both_outcomes(rows: Sequence[Labelled]) -> bool:
    rights = sum(right for _, right in rows)
    return min(rights, len(rows) - rights) >= MIN_OF_EACH_OUTCOME


def _fit(rows: Sequence[Labelled], names: Sequence[str]) -> Curve:
    columns = [_features([signals.get(name) for signals, _ in rows]) for name in names]
    scaler = StandardScaler()
    features = scaler.fit_transform(np.hstack([column for column, _ in columns]))
    fit = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000)
    fit.fit(features, [right for _, right in rows])
    # Folding the scaling into the weights leaves a formula that can be read, and run, as it stands.
    weights = fit.coef_[0] / scaler.scale_
    terms = {
        name: Term(
            linear=_tidy(weight[0]),
            log_odds=_tidy(weight[1]),
            missing=_tidy(weight @ when_missing),
        )
        for name, weight, (_, when_missing) in zip(
            names, weights.reshape(-1, 3), columns, strict=True
        )
    }
    return Curve(intercept=_tidy(fit.intercept_[0] - weights @ scaler.mean_), terms=terms)


def _features(values: Sequence[float | None]) -> tuple[list[list[float]], list[float]]:
    """A row of (value, log odds, is missing) for each value, and the row for a missing one.

    A missing value counts as average, plus whatever its absence is found to mean.
    """
    known = {value: [value, log_odds(value), 0.0] for value in values if value is not None}
    present = [known[value] for value in values if value is not None] or [[0.0, 0.0, 0.0]]
    when_missing = [*np.mean(present, axis=0)[:2], 1.0]
    return [when_missing if value is None else known[value] for value in values], when_missing


def _tidy(weight: float) -> float:
    return round(float(weight), 5) or 0.0  # never -0.0
