"""Measure answer quality against budget, on your own questions or on public benchmarks."""

from surefoot.evals.log import Run, read_run
from surefoot.evals.methods import METHODS
from surefoot.evals.questions import Question, read_questions
from surefoot.evals.runner import evaluate
from surefoot.evals.scoring import score
from surefoot.evals.summary import Prices, Summary, summarize

__all__ = [
    "METHODS",
    "Prices",
    "Question",
    "Run",
    "Summary",
    "evaluate",
    "read_questions",
    "read_run",
    "score",
    "summarize",
]
