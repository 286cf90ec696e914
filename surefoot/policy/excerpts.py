"""Which sentences of the evidence to send, when not all of it fits."""

from collections.abc import Sequence

from surefoot.policy.question import Question
from surefoot.policy.text import coverage, sentences, terms
from surefoot.state.records import Passage


def excerpts(
    question: Question, evidence: Sequence[Passage], limit: int | None, queries: Sequence[str] = ()
) -> list[Passage]:
    """The evidence within `limit` characters: whole if it fits, or else its best sentences."""
    if limit is None or sum(len(passage["text"]) for passage in evidence) <= limit:
        return list(evidence)
    lines = [(i, j, s) for i, p in enumerate(evidence) for j, s in enumerate(sentences(p["text"]))]
    kept = []
    for line in sorted(lines, key=lambda x: -coverage(question.terms, terms(x[2]))):
        if len(line[2]) <= limit:
            kept.append(line)
            limit -= len(line[2])
    texts = {i: " ".join(s for k, _, s in sorted(kept) if k == i) for i, _, _ in kept}
    return [evidence[i] | {"text": text} for i, text in texts.items()]
