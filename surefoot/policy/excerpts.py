"""Which sentences of the evidence to send, when not all of it fits."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from surefoot.policy.question import Question
from surefoot.policy.relevance import relevance
from surefoot.policy.text import shorten
from surefoot.state.records import Passage

MANY_PASSAGES = 50


def excerpts(
    question: Question, evidence: Sequence[Passage], limit: int | None, floor: float = 0
) -> list[Passage]:
    """The evidence within `limit` characters: whole if it fits, or else its best sentences."""
    if limit is None or sum(len(passage["text"]) for passage in evidence) <= limit:
        return list(evidence)
    if len(evidence) <= MANY_PASSAGES:
        return _best(question, evidence, limit, floor)
    # A long run ranks again only when a quarter of the room has filled with new passages. Until
    # then they are sent whole, after a part that stays the same and that providers can cache.
    for_new = limit // 4
    ends = list(accumulate(len(passage["text"]) for passage in evidence))
    ranked = bisect_left(ends, ends[-1] - ends[-1] % for_new) + 1
    return [*_best(question, evidence[:ranked], limit - for_new, floor), *evidence[ranked:]]


def _best(
    question: Question, evidence: Sequence[Passage], limit: int, floor: float
) -> list[Passage]:
    view = relevance(question, evidence)
    kept: dict[int, dict[int, str]] = {}
    for line in view.lines:
        text = view.text(line)
        if line.score < floor * view.lines[0].score:
            break
        if len(text) <= limit or not kept:
            kept.setdefault(line.page, {})[line.sentence] = shorten(text, limit)
            limit -= len(text)
    in_hop_order = sorted(kept, key=lambda page: view.links[page] is not None)
    return [
        evidence[page] | {"text": " ".join(text for _, text in sorted(kept[page].items()))}
        for page in in_hop_order
    ]
