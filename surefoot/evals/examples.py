"""The answers in eval runs that a calibrator can learn from."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from surefoot.errors import UsageError
from surefoot.evals.log import Row, Run, read_run
from surefoot.evals.scoring import score
from surefoot.evals.trajectory import CORRECT_F1
from surefoot.state.records import Signals


class Example(NamedTuple):
    """One run's best guess, whether or not the run abstained."""

    question: str
    signals: Signals
    confidence: float
    f1: float
    f1_unrepaired: float
    finalized: bool
    rule: str | None

    @property
    def right(self) -> bool:
        return self.f1 >= CORRECT_F1


def read_examples(folders: Sequence[str | os.PathLike[str]]) -> tuple[str, list[Example]]:
    """The model that the runs share, and their examples."""
    runs = [read_run(folder) for folder in folders]
    if not runs:
        raise UsageError("Give at least one folder written by `surefoot eval`.")
    examples = [example for run in runs for example in _examples(run)]
    _check_same("models", {run.header["model"] for run in runs})
    _check_same("methods", {run.header["method"] for run in runs})
    return runs[0].header["model"], examples


def _check_same(what: str, found: set[str]) -> None:
    if len(found) > 1:
        raise UsageError(
            f"These runs mix {what} ({', '.join(sorted(found))}). Calibrate each alone."
        )


def _examples(run: Run) -> list[Example]:
    examples = [_example(row, row["signals"]) for row in run.rows if row["signals"]]
    if not examples:
        raise UsageError(
            f"No answer in {run.folder} has confidence signals. "
            "Use a finished run of the method 'surefoot'; baselines record none."
        )
    return examples


def _example(row: Row, signals: Signals) -> Example:
    repair, f1 = row["repair"], score(row["best_guess"], row["gold"]).f1
    return Example(
        question=row["question"],
        signals=signals,
        confidence=row["confidence"] or 0.0,
        f1=f1,
        f1_unrepaired=score(repair["before"], row["gold"]).f1 if repair else f1,
        finalized=repair is not None,
        rule=repair["rule"] if repair else None,
    )
