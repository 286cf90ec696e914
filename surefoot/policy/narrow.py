"""Reduce a two-hop question to its last hop, once the evidence has settled the first.

"Where was the author of Grey Tide born?" becomes "Where was Mara Voss born?". A small model that
is given both hops at once tends to answer the first.
"""

import re
from collections.abc import Sequence

from surefoot.policy.question import Question, analyse
from surefoot.policy.relevance import is_about, relevance
from surefoot.policy.text import terms, words
from surefoot.state.records import Passage

_BRACKETS = r"(?: \([^()]*\))?"


def last_hop(
    question: Question, evidence: Sequence[Passage]
) -> tuple[Question, list[Passage]] | None:
    """The simpler question and the passages about its subject, or None if the first hop is unsure."""
    if not evidence or question.comparative or question.kind in ("explain", "choice", "polar"):
        return None
    view = relevance(question, evidence)
    for lead in (index for index in view.leads if view.named[index]):
        subject = (
            r"\W+".join(map(re.escape, re.findall(r"\w+", view.pages[lead].subject))) + _BRACKETS
        )
        described = re.search(
            rf"\bthe (?P<role>\w+) of (?:the )?(?:[a-z]+ )?\W?{subject}|(?:\bthe )?{subject}['’]s? (?P<owned>\w+)",
            question.text,
            re.IGNORECASE,
        )
        if not described:
            continue
        role = described["role"] or described["owned"]
        rest = question.text[: described.start()], question.text[described.end() :]
        if not (terms(" ".join(rest)) or question.kind in ("place", "date")):
            continue
        stated = [
            b
            for b in view.bridges
            if b.page == lead
            and b.cues["own_subject"] < 1
            and terms(role)
            & terms(
                " ".join(words(view.pages[lead].sentences[b.sentence].partition(b.name)[0])[-6:])
            )
        ]
        if not stated:
            continue
        bridge = stated[0]
        about = [
            p
            for p, page in zip(evidence, view.pages, strict=True)
            if page is not view.pages[lead] and is_about(page, bridge.name)
        ]
        if about:
            return analyse(bridge.name.join(rest)), about
    return None
