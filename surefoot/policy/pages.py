"""A passage taken apart, and whom or what it is about."""

from functools import lru_cache
from typing import NamedTuple

from surefoot.policy.text import names, sentences, spaced, terms


class Page(NamedTuple):
    """A passage, taken apart."""

    subject: str
    sentences: tuple[str, ...]
    terms: frozenset[str]
    wording: str  # the words of the title and of the text, for finding phrases


@lru_cache(maxsize=512)
def page_of(title: str, text: str) -> Page:
    parts = sentences(text)
    subject = title.split(" (")[0] or next(iter(names(parts[0]) if parts else ()), "")
    return Page(subject, parts, terms(title) | terms(text), spaced(title) + spaced(text))


def same_name(first: str, second: str) -> float:
    """1 for the same words, and less for a shorter form, such as one without the middle name."""
    one, other = terms(first), terms(second)
    shared = len(one & other)
    if shared < min(2, max(len(one), len(other))) or not shared:
        return 0.0
    return shared / max(len(one), len(other)) if one <= other or other <= one else 0.0


def is_about(page: Page, name: str) -> bool:
    return any(same_name(name, subject) >= 0.5 for subject in subjects(page))


def subjects(page: Page) -> tuple[str, ...]:
    opening_name = names(page.sentences[0])[:1] if page.sentences else ()
    return page.subject, page.subject.split(",")[0], *opening_name
