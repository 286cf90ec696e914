"""AUQ's consistency-weighted selection (arXiv 2601.15703).

    S(a) = 1/N * the sum of the confidences of the samples equivalent to a

The paper matches normalised strings. Matching queries by word overlap, and the tie rule, are ours.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from surefoot.policy.text import jaccard, normalize_answer
from surefoot.state.records import Move

SIMILAR = 0.6
SHORT_ANSWER_WORDS = 12


class Vote(NamedTuple):
    winner: Move
    score: float
    agreement: float  # the share of the samples that back the winner


def equivalent(first: Move, second: Move) -> bool:
    if first["action"] != second["action"]:
        return False
    one, other = " ".join(first["content"]), " ".join(second["content"])
    if normalize_answer(one) == normalize_answer(other):
        return True
    free_text = first["action"] != "answer" or len(one.split()) > SHORT_ANSWER_WORDS
    return free_text and jaccard(one, other) >= SIMILAR


def vote(
    samples: Sequence[Move], asked: int, same: Callable[[Move, Move], bool] = equivalent
) -> Vote:
    """`asked` counts unreadable samples too. Ties go to size, then confidence, then order."""

    def standing(sample: Move) -> tuple[float, int, float]:
        backers = [_confidence(other) for other in samples if same(sample, other)]
        return round(sum(backers) / asked, 9), len(backers), _confidence(sample)

    winner = max(samples, key=standing)
    score, backers, _ = standing(winner)
    return Vote(winner, score, backers / asked)


def _confidence(sample: Move) -> float:
    return sample["stated_confidence"] or 0.0
