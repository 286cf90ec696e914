"""The figures that describe a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from pydantic import Field

from surefoot.config import Checked
from surefoot.errors import UsageError
from surefoot.evals.bootstrap import Estimate, estimate
from surefoot.evals.log import Row


class Prices(Checked):
    """In any one currency."""

    input_price: float = Field(default=0, ge=0, allow_inf_nan=False)
    """Per million input tokens."""
    output_price: float = Field(default=0, ge=0, allow_inf_nan=False)
    """Per million output tokens."""
    tool_price: float = Field(default=0, ge=0, allow_inf_nan=False)
    """Per tool call."""


@dataclass(frozen=True)
class Summary:
    """Means are per question. A correct answer is an exact match."""

    questions: int
    failed: int
    over_budget: int
    em: float
    f1: Estimate
    tool_calls: float
    model_calls: float
    input_tokens: float
    output_tokens: float
    timed: int  # the questions that neither failed nor had a call replayed
    seconds: float | None

    @property
    def tokens(self) -> float:
        return self.input_tokens + self.output_tokens

    @property
    def f1_per_1000_tokens(self) -> float | None:
        return 1000 * self.f1.mean / self.tokens if self.tokens else None

    @property
    def tokens_per_correct(self) -> float | None:
        return self.tokens / self.em if self.em else None

    def cost(self, prices: Prices) -> float:
        tokens = self.input_tokens * prices.input_price + self.output_tokens * prices.output_price
        return tokens / 1e6 + self.tool_calls * prices.tool_price

    def cost_per_correct(self, prices: Prices) -> float | None:
        return self.cost(prices) / self.em if self.em else None


def summarize(*sets: Sequence[Row]) -> Summary:
    """Given the rows of several question sets, each set has the same weight."""
    if not sets or not all(sets):
        raise UsageError("There are no rows to summarize.")

    def mean(value: Callable[[Row], float]) -> float:
        return fmean(fmean(map(value, rows)) for rows in sets)

    timings = [[r["seconds"] for r in rows if not (r["replayed"] or r["error"])] for rows in sets]
    return Summary(
        questions=sum(map(len, sets)),
        failed=sum(bool(row["error"]) for rows in sets for row in rows),
        over_budget=sum(row["over_budget"] for rows in sets for row in rows),
        em=mean(lambda row: row["em"]),
        f1=estimate([[row["f1"] for row in rows] for rows in sets]),
        tool_calls=mean(lambda row: row["spent"]["tool_calls"]),
        model_calls=mean(lambda row: row["model_calls"]),
        input_tokens=mean(lambda row: row["spent"]["input_tokens"]),
        output_tokens=mean(lambda row: row["spent"]["output_tokens"]),
        timed=sum(map(len, timings)),
        seconds=fmean(map(fmean, timings)) if all(timings) else None,
    )
