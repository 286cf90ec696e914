"""AUQ's consistency-weighted selection (arXiv 2601.15703).

    S(a) = 1/N * the sum of the confidences of the samples equivalent to a

The paper matches normalised strings. Matching queries by word overlap, and the tie rule, are ours.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from surefoot.policy.confidence import discount_rise
from surefoot.policy.text import jaccard, normalize_answer, words
from surefoot.state.records import Move

TEMPERATURE = 0.7  # the paper's, for reflections; sent only to models known to take one
SIMILAR = 0.6
SHORT_ANSWER_WORDS = 12

# Normalising drops these, yet 3.5 is not 35, nor C++ C#, nor "is not" "is".
_DECISIVE = re.compile(r"(?:(?<!\w)-)?\d+(?:\.\d+)?|(?<=\w)[+#]+|\b(?:not|never)\b")


class Vote(NamedTuple):
    winner: Move
    score: float
    agreement: float  # the share of the samples that back the winner


class Verdict(NamedTuple):
    score: float
    agreement: float | None  # None where the samples cannot show any
    belief: float  # in the winner


def equivalent(first: Move, second: Move) -> bool:
    if first["action"] != second["action"]:
        return False
    one, other = " ".join(first["content"]), " ".join(second["content"])
    if first["action"] == "tool":  # similar arguments are not the same call
        return one.casefold().split() == other.casefold().split()
    if _decisive_parts(one) != _decisive_parts(other):
        return False
    if (normalize_answer(one) or one) == (normalize_answer(other) or other):
        return True
    if first["action"] == "answer" and _gist(one) and _gist(one) == _gist(other):
        return True
    is_long = min(len(one.split()), len(other.split())) > SHORT_ANSWER_WORDS
    return (is_long or first["action"] != "answer") and jaccard(one, other) >= SIMILAR


def vote(
    samples: Sequence[Move],
    asked: int,
    same: Callable[[Move, Move], bool] = equivalent,
    weight: Callable[[Move], float] = lambda move: 1.0,
) -> Vote:
    """`asked` counts unreadable samples too. Ties go to size, then confidence, then order.

    `weight` scales a move's votes for the choice of winner, and leaves its score as it is.
    """

    def backing(sample: Move) -> tuple[float, int]:
        backers = [_confidence(other) for other in samples if same(sample, other)]
        return round(sum(backers) / asked, 9), len(backers)

    def standing(sample: Move) -> tuple[float, ...]:
        (score, backers), scale = backing(sample), weight(sample)
        return scale * score, scale * backers, score, _confidence(sample), scale

    winner = max(samples, key=standing)
    score, backers = backing(winner)
    return Vote(winner, score, backers / asked)


def verdict(
    result: Vote,
    samples: Sequence[Move],
    before: float | None,
    *,
    is_kept: bool,
    prose: bool,
    heated: bool = False,
) -> Verdict:
    """What a vote is worth. `before` is the proposal's confidence, and `is_kept` says that it won.

    Unless they were drawn at a known temperature (`heated`), samples alike to the letter may be one
    deterministic reply, counted several times. Prose is scored as if every sample had backed it.
    """
    shows_agreement = not prose and (heated or any(sample != samples[0] for sample in samples))
    score = result.score / result.agreement if prose else result.score
    belief = discount_rise(before, score)
    if is_kept and not shows_agreement and before is not None:
        belief = min(belief, before)
    return Verdict(score, result.agreement if shows_agreement else None, belief)


def is_prose(move: Move) -> bool:
    """Two right explanations may share few words, so a vote cannot tell that they agree."""
    return move["action"] == "answer" and len(move["content"][0].split()) > SHORT_ANSWER_WORDS


def _gist(answer: str) -> tuple[str, ...]:
    """The same for "Tartu", "In Tartu" and "Tartu, Estonia". A list has none."""
    head, *rest = answer.split(", ")
    is_list = len(rest) > 1 or " and " in answer
    return () if is_list else tuple(w for w in words(head) if w not in ("in", "at", "on", "the"))


def _decisive_parts(text: str) -> set[str]:
    return set(_DECISIVE.findall(text.lower().replace(",", "").replace("n't", " not")))


def _confidence(sample: Move) -> float:
    return sample["stated_confidence"] or 0.0
