"""A hop that costs no tokens."""

from collections.abc import Sequence

from surefoot.policy.question import Question
from surefoot.state.records import Passage


def next_query(
    question: Question, evidence: Sequence[Passage], searched: Sequence[str]
) -> str | None:
    return None
