"""One budget, step by step, as the columns of a chart."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple


class Column(NamedTuple):
    label: str
    cost: int
    reading: int  # what is left after the step; with no limit, what has been spent
    base: float  # the share of the chart's height that lies under the cost
    top: float  # the share that the cost takes


def burn_down(costs: Sequence[int], spent: int, limit: int | None) -> list[Column]:
    """`costs` are the steps'. Replies that never became a step get a last column, "end"."""
    labelled = {str(number): cost for number, cost in enumerate(costs, 1)}
    if rest := spent - sum(costs):
        labelled["end"] = rest
    scale = max(spent, limit or 0, 1)
    columns = []
    for (label, cost), so_far in zip(labelled.items(), accumulate(labelled.values()), strict=True):
        reading = so_far if limit is None else limit - so_far
        base = so_far - cost if limit is None else max(0, reading)
        columns.append(Column(label, cost, reading, base / scale, cost / scale))
    return columns
