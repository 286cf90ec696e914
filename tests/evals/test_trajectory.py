import io
import math
import random
from statistics import fmean

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, precision_recall_curve, roc_auc_score

from surefoot.evals import trajectory


def runs(count=300):
    draw = random.Random(1)
    steps = [[draw.random() for _ in range(draw.randint(1, 4))] for _ in range(count)]
    return [(each, draw.random() < each[-1]) for each in steps]


@pytest.mark.parametrize(
    ("name", "aggregate"),
    [("last", lambda steps: steps[-1]), ("mean", fmean), ("min", min), ("product", math.prod)],
)
def test_metrics_agree_with_scikit_learn(name, aggregate):
    scores, truth = [aggregate(steps) for steps, _ in runs()], [right for _, right in runs()]
    accuracy, confidence = calibration_curve(truth, scores, n_bins=10)
    sizes = [size for size in np.histogram(scores, bins=10, range=(0, 1))[0] if size]
    assert trajectory.trajectory_metrics(runs())[name] == pytest.approx(
        {
            "count": 300,
            "ece": np.average(abs(accuracy - confidence), weights=sizes),
            "brier": brier_score_loss(truth, scores),
            "auroc": roc_auc_score(truth, scores),
        }
    )


def test_ties_agree_with_scikit_learn():
    tied = [(round(steps[-1], 1), right) for steps, right in runs()]
    scores, truth = zip(*tied, strict=True)
    assert trajectory.auroc(tied) == pytest.approx(roc_auc_score(truth, scores))
    precision = precision_recall_curve(truth, scores)[0][-2::-1]
    assert [1 - risk for _, risk in trajectory.risk_coverage(tied)] == pytest.approx(precision)


def test_bins_include_their_lower_edge_and_the_last_includes_one():
    bins = trajectory.reliability([(0.89, True), (0.9, True), (1.0, False)])
    assert bins == [(1, 0.89, 1.0), (2, 0.95, 0.5)]


@pytest.mark.parametrize("right", [True, False])
def test_auroc_is_undefined_with_one_class(right):
    assert trajectory.auroc([(0.2, right), (0.9, right)]) is None


def test_steps_and_runs_with_no_confidence_are_skipped():
    metrics = trajectory.trajectory_metrics([([None, 0.8, None], True), ([None], False)])
    assert metrics["last"] == pytest.approx({"count": 1, "ece": 0.2, "brier": 0.04, "auroc": None})
    assert trajectory.trajectory_metrics([([], True)]) == {}


@pytest.mark.parametrize(
    ("plot", "points"),
    [
        (trajectory.reliability_plot, [[0.2, 0.0], [0.9, 1.0]]),
        (trajectory.risk_coverage_plot, [[0.5, 0.0], [1.0, 0.5]]),
    ],
)
def test_plots_draw_each_series_under_its_literal_name(plot, points):
    figure = plot({r"$\nosuch$": [(0.9, True), (0.2, False)], "empty": []})
    figure.savefig(io.BytesIO(), format="svg")
    assert figure.axes[0].lines[-1].get_xydata().tolist() == points
    (label,) = figure.legends[0].get_texts()
    assert label.get_text().startswith(r"$\nosuch$")


def test_rows_are_judged_on_their_best_guess():
    def row(guess, confidence):
        steps = [] if confidence is None else [0.5, confidence]
        values = {"best_guess": guess, "confidence": confidence, "step_confidences": steps}
        return values | {"answer": None, "f1": 0.0, "gold": ["Ada Lovelace"]}

    rows = [row("Lovelace", 0.8), row("Babbage", 0.4), row(None, 0.0), row("Ada", None)]
    assert trajectory.answer_forecasts(rows) == [(0.8, True), (0.4, False)]
    counts = {name: each["count"] for name, each in trajectory.confidence_metrics(rows).items()}
    assert counts == {"final": 2, "last": 3, "mean": 3, "min": 3, "product": 3}
    assert trajectory.confidence_metrics(rows[3:]) == {}
