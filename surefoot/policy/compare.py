"""Comparisons settled in code."""

from collections.abc import Sequence
from typing import NamedTuple

from surefoot.policy.question import Question
from surefoot.state.records import Citation, Passage


class Comparison(NamedTuple):
    answer: str
    explanation: str
    citations: list[Citation]


def compare(question: Question, evidence: Sequence[Passage]) -> Comparison | None:
    return None
