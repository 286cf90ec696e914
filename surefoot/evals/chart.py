"""Draw quality against the budget allowed, and against the tokens actually spent."""

import os
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surefoot.errors import UsageError
from surefoot.evals.comparison import shared, tabulate
from surefoot.evals.log import Run
from surefoot.evals.report import curve_points
from surefoot.evals.trajectory import answer_forecasts, reliability_plot, risk_coverage_plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Seven shapes against ten colours, so that 70 methods look different.
MARKERS = "osD^vPX"
SPREAD = 0.4  # The width, in budget levels, over which methods are moved apart.


def draw(runs: Sequence[Run], path: str | os.PathLike[str]) -> None:
    """Write a PNG. Every point is measured on the same questions."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise UsageError("The chart needs an extra: pip install 'surefoot[eval]'.") from None
    if not (points := curve_points(tabulate(runs))):
        raise UsageError("There is nothing to draw: no question is shared by every run.")
    labels = list(dict.fromkeys(entry.label for entry in points))
    levels = sorted({entry.level for entry in points})

    figure = Figure(figsize=(12, 4.8), layout="constrained")
    allowed, spent = figure.subplots(1, 2, sharey=True)
    for index, (label, marker) in enumerate(zip(labels, cycle(MARKERS))):
        own = sorted(entry for entry in points if entry.label == label)
        f1 = [points[entry].f1 for entry in own]
        shift = SPREAD * ((index + 0.5) / len(labels) - 0.5)
        x = [levels.index(entry.level) + shift for entry in own]
        style: dict[str, Any] = {"color": f"C{index}", "marker": marker}
        allowed.plot(x, [each.mean for each in f1], label=_literal(label), **style)
        lows, highs = [each.low for each in f1], [each.high for each in f1]
        allowed.vlines(x, lows, highs, color=style["color"], alpha=0.35)
        spent.plot([points[entry].tokens for entry in own], [each.mean for each in f1], **style)

    allowed.set_xticks(range(len(levels)), [str(level).replace(", ", "\n") for level in levels])
    allowed.tick_params("x", labelsize=8.5)
    allowed.set(xlabel="Budget", ylabel="F1", xlim=(-0.5, len(levels) - 0.5), ylim=(0, None))
    spent.set_xlabel("Tokens spent per question, input plus output")
    spent.set_xlim(0, 1.08 * max(1, *(point.tokens for point in points.values())))
    _tidy(allowed)
    _tidy(spent)
    questions = next(iter(points.values())).questions
    figure.suptitle(f"Quality against budget (n = {questions:,}; bars are 95% intervals)")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, format="png", dpi=130)


def draw_confidence(runs: Sequence[Run], folder: Path) -> list[Path]:
    """Write the reliability and risk-coverage plots, unless no method states a confidence."""
    results = shared(tabulate(runs))
    one_budget = len({entry.level for entry in results}) == 1
    series = {
        entry.label if one_budget else f"{entry.label}, {entry.level}": answer_forecasts(
            row for rows in sets.values() for row in rows
        )
        for entry, sets in results.items()
    }
    if not any(series.values()):
        return []
    plots = {"reliability.png": reliability_plot, "risk-coverage.png": risk_coverage_plot}
    for name, plot in plots.items():
        figure = plot(series)
        figure.set_figheight(5 + 0.2 * len(series))  # room for the legend
        figure.savefig(folder / name, dpi=130)
    return [folder / name for name in plots]


def _tidy(axes: "Axes") -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)


def _literal(label: str) -> str:
    """One setting a line, and no dollar sign read as mathematics."""
    return label.replace("$", r"\$").replace(" ", "\n  ")
