"""Reduce a two-hop question to its last hop, once the evidence has settled the first.

"Where was the author of Grey Tide born?" becomes "Where was Mara Voss born?". A small model that
is given both hops at once tends to answer the first.
"""

import re
from collections.abc import Iterator, Sequence

from surefoot.policy.pages import is_about
from surefoot.policy.question import Question, analyse
from surefoot.policy.relevance import Relevance, relevance
from surefoot.policy.text import one_line, terms, words
from surefoot.state.records import Passage

NEARBY_WORDS = 6
_MAKERS = terms("author performer creator composer artist")


def last_hop(
    question: Question, evidence: Sequence[Passage]
) -> tuple[Question, list[Passage]] | None:
    """The simpler question and the passages on its subject. None if the first hop is unsettled."""
    if not evidence or question.comparative or question.kind in ("explain", "choice", "polar"):
        return None
    view = relevance(question, evidence)
    for lead in (index for index in view.leads if view.named[index]):
        if not (described := _description(question.text, view.pages[lead].subject)):
            continue
        rest = question.text[: described.start()], question.text[described.end() :]
        if not terms(" ".join(rest)) and question.kind not in ("place", "date"):
            continue  # the description was the whole question
        if re.search(r"\w (?:where|that|which|who) $", rest[0]):
            continue  # another hop remains, and needs the other passages
        for name in _holders(view, lead, (described["of"] or described["owned"]).lower()):
            about = [
                evidence[i]
                for i, page in enumerate(view.pages)
                if i != lead and is_about(page, name)
            ]
            if about:
                return analyse(name.join(rest)), about
    return None


def _description(question: str, subject: str) -> re.Match[str] | None:
    """Finds "the author of the novel SUBJECT" or "SUBJECT's author"."""
    name = r"\W+".join(re.findall(r"\w+", subject)) + r"[!\"”]?(?: \([^()]*\))?"
    of = rf"\bthe (?P<of>\w+) of (?:the )?(?:\w+ )?\W?{name}"
    owned = rf"(?:\bthe )?{name}['’]s? (?P<owned>\w+)\b(?!-)"
    return re.search(f"{of}|{owned}", question, re.IGNORECASE)


def _holders(view: Relevance, lead: int, role: str) -> Iterator[str]:
    """The names that the page gives for a role, likeliest first."""
    for bridge in view.bridges:
        if bridge.page != lead or bridge.cues["own_subject"] == 1:
            continue
        sentence = one_line(view.text(bridge))
        before = words(sentence.partition(bridge.name)[0])
        # "A son of A and B" names the father first, and "a novel by A" names the author.
        if role == "mother":
            is_stated = {"and", "mother", "wife"} & set(before[-2:]) and terms(role) & terms(
                sentence
            )
        else:
            is_stated = terms(role) & terms(" ".join(before[-NEARBY_WORDS:]))
        is_credited = terms(role) & _MAKERS and "by" in before[-4:] and bridge is view.bridges[0]
        if is_stated or is_credited:
            yield bridge.name
