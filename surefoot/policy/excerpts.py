"""Which sentences of the evidence to send, when not all of it fits."""

from collections.abc import Sequence

from surefoot.policy.question import Question
from surefoot.policy.relevance import relevance
from surefoot.policy.text import shorten
from surefoot.state.records import Passage


def excerpts(
    question: Question, evidence: Sequence[Passage], limit: int | None, floor: float = 0
) -> list[Passage]:
    """The evidence within `limit` characters: whole if it fits, or else its best sentences."""
    if limit is None or sum(len(passage["text"]) for passage in evidence) <= limit:
        return list(evidence)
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
