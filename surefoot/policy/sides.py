"""The two things that a question compares, and the passage that describes each."""

import re
from typing import NamedTuple

from surefoot.policy.pages import is_about
from surefoot.policy.relevance import Bridge, Relevance
from surefoot.policy.text import mentions, terms, words

# "whose author", "has the coach", "the founders of": the things compared are one hop away.
_ONE_HOP_AWAY = re.compile(
    r"\b(?:whose|s|(?:has|have|had|with) (?:the|an?)|(?:the|both) \w+(?:er|or)s? of)\b"
)


class Side(NamedTuple):
    name: str
    page: int  # where its value is to be read
    bridge: Bridge | None  # how that page was reached, if it is not the side's own


class Sides(NamedTuple):
    pair: tuple[Side, Side]
    wording: str  # the question's words without the two names, which could pass for cues


def compares_directly(view: Relevance) -> bool:
    """Whether the question compares two things whose own passages are both at hand."""
    found = sides(view) if view.question.comparative or view.question.options else None
    return found is not None and found.pair[0].bridge is None


def sides(view: Relevance) -> Sides | None:
    compared = compared_pages(view)
    if len(compared) != 2:
        return None
    wording = " ".join(words(view.question.text))
    for name in compared:
        wording = wording.replace(" ".join(words(name)), "", 1)
    find = _hopped if _ONE_HOP_AWAY.search(wording) else _own
    first, second = (find(view, name, page) for name, page in compared.items())
    return Sides((first, second), wording) if first and second else None


def compared_pages(view: Relevance) -> dict[str, int]:
    """Each name's own page, in the order of the question."""
    question = view.question
    named = [
        page.subject for page, is_named in zip(view.pages, view.named, strict=True) if is_named
    ]
    in_order = sorted(
        set(named), key=lambda name: " ".join(words(question.text)).find(" ".join(words(name)))
    )
    pages = {name: _page_of(view, name) for name in question.options or in_order}
    found = {name: page for name, page in pages.items() if page is not None}
    return found if len(set(found.values())) == len(found) else {}


def _page_of(view: Relevance, name: str) -> int | None:
    bare = name.split(" (")[0]

    def fit(index: int) -> tuple[bool, bool, float]:
        page = view.pages[index]
        opens_with_it = bool(page.sentences) and mentions(page.sentences[0][: len(bare) + 10], bare)
        return (
            words(page.subject) == words(bare),
            opens_with_it or is_about(page, bare),
            len(terms(name) & page.terms) + view.page_scores[index],
        )

    best = max(range(len(view.pages)), key=fit)
    return best if any(fit(best)[:2]) and view.pages[best].sentences else None


def _own(view: Relevance, name: str, page: int) -> Side:
    return Side(name, page, None)


def _hopped(view: Relevance, name: str, page: int) -> Side | None:
    bridge = view.best_bridge(page)
    if bridge is None:
        return None
    reached = _page_of(view, bridge.name)
    return Side(name, reached, bridge) if reached not in (None, page) else None
