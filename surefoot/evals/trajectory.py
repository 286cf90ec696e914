"""How well confidence predicts success: AUQ's trajectory metrics (arXiv 2601.15703), and plots.

The product aggregator, the ten bins and the handling of ties are our choices.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from surefoot.evals.log import Row, is_episode
from surefoot.evals.scoring import score

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

BINS = 10
CORRECT_F1 = 0.5

Forecast = tuple[float, bool]
"""A confidence, and whether the answer was right."""

AGGREGATORS: dict[str, Callable[[Sequence[float]], float]] = {
    "last": itemgetter(-1),
    "mean": fmean,
    "min": min,
    "product": math.prod,
}


class Quality(TypedDict):
    count: int
    ece: float
    brier: float
    auroc: float | None


class Bin(NamedTuple):
    size: int
    confidence: float
    accuracy: float


def reliability(forecasts: Sequence[Forecast]) -> list[Bin]:
    """The occupied bins among [0, 0.1), [0.1, 0.2) ... [0.9, 1]."""
    bins: dict[int, list[Forecast]] = defaultdict(list)
    for forecast in forecasts:
        bins[min(int(forecast[0] * BINS), BINS - 1)].append(forecast)
    return [
        Bin(len(members), fmean(c for c, _ in members), fmean(right for _, right in members))
        for _, members in sorted(bins.items())
    ]


def ece(forecasts: Sequence[Forecast]) -> float:
    """Expected calibration error: the gap between confidence and accuracy, averaged over bins."""
    gaps = (each.size * abs(each.accuracy - each.confidence) for each in reliability(forecasts))
    return sum(gaps) / len(forecasts)


def brier(forecasts: Sequence[Forecast]) -> float:
    return fmean((confidence - right) ** 2 for confidence, right in forecasts)


def auroc(forecasts: Sequence[Forecast]) -> float | None:
    """The chance that a right answer outranks a wrong one, a tie being half. None for one class."""
    rights, wrongs, wins = 0, 0, 0.0
    for right, wrong in _tallies(forecasts):
        wins += wrong * (rights + right / 2)
        rights, wrongs = rights + right, wrongs + wrong
    return wins / (rights * wrongs) if rights and wrongs else None


def risk_coverage(forecasts: Sequence[Forecast]) -> list[tuple[float, float]]:
    """For each threshold, highest first: the share answered, and the share of those wrong."""
    given, wrongs, points = 0, 0, []
    for right, wrong in _tallies(forecasts):
        given, wrongs = given + right + wrong, wrongs + wrong
        points.append((given / len(forecasts), wrongs / given))
    return points


def _tallies(forecasts: Sequence[Forecast]) -> Iterable[tuple[int, int]]:
    """Right and wrong answers at each distinct confidence, highest first."""
    for _, tied in groupby(sorted(forecasts, reverse=True), key=itemgetter(0)):
        outcomes = [right for _, right in tied]
        yield sum(outcomes), len(outcomes) - sum(outcomes)


def quality(forecasts: Sequence[Forecast]) -> Quality:
    return Quality(
        count=len(forecasts), ece=ece(forecasts), brier=brier(forecasts), auroc=auroc(forecasts)
    )


def trajectory_metrics(runs: Iterable[tuple[Sequence[float | None], bool]]) -> dict[str, Quality]:
    """T-ECE, Brier and AUROC under each aggregator, from (step confidences, success) pairs.

    Steps with no confidence are skipped, and so are runs with none. If all are, this is empty.
    """
    rated = [(known, right) for steps, right in runs if (known := _known(steps))]
    return {
        name: quality([(aggregate(steps), right) for steps, right in rated])
        for name, aggregate in AGGREGATORS.items()
        if rated
    }


def _known(steps: Sequence[float | None]) -> list[float]:
    return [confidence for confidence in steps if confidence is not None]


def answer_forecasts(rows: Iterable[Row]) -> list[Forecast]:
    """The final confidence of each guess. A run with no guess is too easy to call to count."""
    guessed = (row for row in rows if row["best_guess"] or is_episode(row))
    return [(row["confidence"], _right(row)) for row in guessed if row["confidence"] is not None]


def confidence_metrics(rows: Sequence[Row]) -> dict[str, Quality]:
    """Of the "final" confidence, then under each aggregator. Empty if the method reports none."""
    # An episode has no confidence but its steps', so its final one would repeat "last".
    forecasts = answer_forecasts(row for row in rows if not is_episode(row))
    final = {"final": quality(forecasts)} if forecasts else {}
    return final | trajectory_metrics((row["step_confidences"], _right(row)) for row in rows)


def _right(row: Row) -> bool:
    if is_episode(row):
        return row["success"]
    return score(row["best_guess"], row["gold"]).f1 >= CORRECT_F1


def reliability_plot(series: Mapping[str, Sequence[Forecast]]) -> "Figure":
    """Accuracy against confidence for each named series. A dot's area is its share of answers."""
    figure, axes = _unit_square("Reliability", "Confidence", "Share correct")
    axes.plot([0, 1], [0, 1], color="0.6", linestyle="--", linewidth=1)
    labels = {}
    for name, forecasts in series.items():
        if forecasts:
            sizes, confidences, accuracies = zip(*reliability(forecasts), strict=True)
            (line,) = axes.plot(confidences, accuracies, linewidth=1.2)
            areas = [8 + 400 * size / len(forecasts) for size in sizes]
            axes.scatter(confidences, accuracies, areas, color=line.get_color(), clip_on=False)
            labels[line] = f"{name} (ECE {ece(forecasts):.3f})"
    return _with_legend(figure, labels)


def risk_coverage_plot(series: Mapping[str, Sequence[Forecast]]) -> "Figure":
    """The error rate left as the least confident answers are withheld, for each named series."""
    figure, axes = _unit_square("Risk and coverage", "Share answered", "Share of those wrong")
    labels = {}
    for name, forecasts in series.items():
        if forecasts:
            coverages, risks = zip(*risk_coverage(forecasts), strict=True)
            # The last point is marked, since a constant confidence has no other.
            (line,) = axes.plot(coverages, risks, marker="o", markevery=[-1], clip_on=False)
            labels[line] = name
    return _with_legend(figure, labels)


def _unit_square(title: str, x: str, y: str) -> tuple["Figure", "Axes"]:
    from matplotlib.figure import Figure  # Only the plots need the `eval` extra.

    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel=x, ylabel=y, xlim=(0, 1), ylim=(0, 1))
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _with_legend(figure: "Figure", labels: Mapping["Line2D", str]) -> "Figure":
    if labels:
        legend = figure.legend(labels, labels.values(), loc="outside lower center", frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)  # A name with dollar signs is not a formula.
    return figure
