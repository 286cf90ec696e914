"""Which passages, names and sentences matter to a question, judged from their words alone.

Three small logistic models, each feeding the next: a passage that the question points at, a name
in it that may be the bridge to the next hop, and a sentence worth reading. No cue depends on the
question's capitals, and a passage without a title is taken to be about its first name.
`benchmarks/fit_relevance.py` fits the weights.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from surefoot.policy.question import FRAME, Question
from surefoot.policy.relevance_weights import BRIDGE, PASSAGE, SENTENCE
from surefoot.policy.text import (
    RELATIONS,
    STOP_WORDS,
    coverage,
    mentions,
    names,
    one_line,
    sentences,
    spaced,
    stem,
    terms,
    words,
)
from surefoot.policy.values import SLOTS, is_month
from surefoot.state.records import Passage

Cues = dict[str, float]

LEAD_PASSAGES = 4  # names are taken from this many of the best passages
MAX_NAMES = 100  # from one passage, which may be one long list
_IN_A_PLACE = re.compile(r"\b(?:in|at|near|from) (?:the )?[A-Z]")


class Page(NamedTuple):
    """A passage, taken apart."""

    subject: str
    sentences: tuple[str, ...]
    terms: frozenset[str]
    word_pairs: frozenset[tuple[str, str]]


class Bridge(NamedTuple):
    name: str
    page: int
    sentence: int
    cues: Cues
    score: float


class Line(NamedTuple):
    page: int
    sentence: int
    cues: Cues
    score: float


@lru_cache(maxsize=512)
def _page(title: str, text: str) -> Page:
    parts = sentences(text)
    subject = title.split(" (")[0] or next(iter(names(parts[0]) if parts else ()), "")
    pairs = frozenset([*pairwise(words(title)), *pairwise(words(text))])
    return Page(subject, parts, terms(title) | terms(text), pairs)


def relevance(question: Question, evidence: Sequence[Passage]) -> "Relevance":
    return _relevance(question, tuple(_page(p["title"], p["text"]) for p in evidence))


@lru_cache(maxsize=64)
def _relevance(question: Question, pages: tuple[Page, ...]) -> "Relevance":
    return Relevance(question, pages)


def probability(weights: Mapping[str, float], cues: Cues) -> float:
    logit = weights["bias"] + sum(weights.get(name, 0) * value for name, value in cues.items())
    return 1 / (1 + math.exp(-logit))


def same_name(first: str, second: str) -> float:
    """1 for the same words, and less for a shorter form, such as one without the middle name."""
    one, other = terms(first), terms(second)
    shared = len(one & other)
    if shared < min(2, max(len(one), len(other))) or not shared:
        return 0.0
    return shared / max(len(one), len(other)) if one <= other or other <= one else 0.0


class Relevance:
    def __init__(self, question: Question, pages: Sequence[Page]) -> None:
        self.question = question
        self.pages = pages
        self.asked = spaced(question.text)
        holders = Counter(term for page in pages for term in page.terms & question.terms)
        self._rarity = {
            t: math.log(1 + (len(pages) + 1) / (holders[t] + 1)) for t in question.terms
        }

    def text(self, place: Bridge | Line) -> str:
        return self.pages[place.page].sentences[place.sentence]

    def match(self, found: frozenset[str], wanted: frozenset[str] | None = None) -> float:
        """The share of the question's words that were found, rare ones counting for more."""
        wanted = self.question.terms if wanted is None else wanted
        whole = sum(self._rarity[term] for term in wanted)
        return sum(self._rarity[term] for term in wanted & found) / whole if whole else 0.0

    @cached_property
    def named(self) -> list[bool]:
        """Whether the question names each page's subject, other than inside a longer subject."""
        hits = [
            p.subject
            for p in self.pages
            if terms(p.subject) - FRAME - RELATIONS and mentions(self.question.text, p.subject)
        ]
        return [
            page.subject in hits
            and not any(
                mentions(hit, page.subject) and words(hit) != words(page.subject) for hit in hits
            )
            for page in self.pages
        ]

    @cached_property
    def page_cues(self) -> list[Cues]:
        matches = [self.match(page.terms) for page in self.pages]
        asked_pairs = frozenset(pairwise(words(self.question.text)))
        pair_counts = [len(asked_pairs & page.word_pairs) for page in self.pages]
        return [
            {
                "named": self.named[index],
                "named_at_length": self.named[index] * min(len(terms(page.subject)), 3) / 3,
                "others_named": any(self.named) and not self.named[index],
                "subject_asked": coverage(terms(page.subject), self.question.terms),
                "match": matches[index],
                "match_to_best": matches[index] / (max(matches) or 1),
                "opening_match": self.match(terms(page.sentences[0])) if page.sentences else 0,
                "phrases_to_best": pair_counts[index] / (max(pair_counts) or 1),
                "rank": 1 / (1 + index),
            }
            for index, page in enumerate(self.pages)
        ]

    @cached_property
    def page_scores(self) -> list[float]:
        return [probability(PASSAGE, cues) for cues in self.page_cues]

    @cached_property
    def leads(self) -> list[int]:
        """The pages that the question itself points at, best first."""
        return sorted(range(len(self.pages)), key=lambda i: -self.page_scores[i])[:LEAD_PASSAGES]

    @cached_property
    def bridges(self) -> list[Bridge]:
        """Names that the evidence adds to the question, best first."""
        found = [
            bridge for index in self.leads for bridge in islice(self._bridges_in(index), MAX_NAMES)
        ]
        return sorted(found, key=lambda bridge: -bridge.score)

    def best_bridge(self, index: int) -> Bridge | None:
        """The likeliest name on one page, other than its own subject."""
        bridges = islice(self._bridges_in(index), MAX_NAMES)
        others = (bridge for bridge in bridges if bridge.cues["own_subject"] < 1)
        return max(others, key=lambda bridge: bridge.score, default=None)

    def _bridges_in(self, index: int) -> Iterator[Bridge]:
        page = self.pages[index]
        subject = terms(page.subject)
        relation = self.question.terms - subject
        # "The song Grey Tide" says what the subject is, and is no relation to follow.
        lead_in, is_asked, _ = self.asked.partition(spaced(page.subject))
        kind = terms(lead_in.rpartition(" ")[2] if is_asked else "")
        for position, sentence in enumerate(page.sentences):
            for order, name in enumerate(names(sentence)):
                if terms(name) <= self.question.terms or is_month(name):
                    continue
                before, _, after = sentence.partition(name)
                cues: Cues = {
                    "page": math.log(self.page_scores[index]),
                    "best_page": index == self.leads[0],
                    "page_named": self.named[index],
                    "sentence_match": self.match(terms(sentence), relation),
                    "asked_before": _nearness(words(before)[::-1], relation, subject),
                    "asked_just_before": _nearness(words(before)[::-1], relation - kind, subject)
                    == 1,
                    "asked_after": _nearness(words(after), relation, subject),
                    "after_by": words(before)[-1:] == ("by",),
                    "opening": position == 0,
                    "early": 1 / (1 + order),
                    "one_word": len(words(name)) == 1,
                    "own_subject": coverage(terms(name), subject),
                    "described_subject": same_name(name, page.subject) * (not self.named[index]),
                    "partly_asked": coverage(terms(name), self.question.terms),
                    "adjective": len(words(name)) == 1
                    and name.endswith(("an", "ish", "ese", "ch")),
                }
                yield Bridge(one_line(name), index, position, cues, probability(BRIDGE, cues))

    @cached_property
    def links(self) -> list[Bridge | None]:
        """For each page, the best bridge on another page that names its subject."""
        return [
            next(
                (
                    b
                    for b in self.bridges
                    if b.page != index
                    and not self.named[index]
                    and is_about(page, b.name)
                    and not same_name(b.name, self.pages[b.page].subject)
                ),
                None,
            )
            for index, page in enumerate(self.pages)
        ]

    @cached_property
    def lines(self) -> list[Line]:
        """Every sentence, best first."""
        found = [line for index in range(len(self.pages)) for line in self._lines_in(index)]
        return sorted(found, key=lambda line: -line.score)

    def _lines_in(self, index: int) -> Iterator[Line]:
        question, page, link = self.question, self.pages[index], self.links[index]
        lead = self.pages[self.leads[0]]
        relation = question.terms - terms(page.subject) - terms(lead.subject)
        unmet = question.terms - lead.terms
        best_link = max((other.score for other in self.links if other), default=0)
        matches = [self.match(terms(sentence), relation) for sentence in page.sentences]
        strong = [b for b in self.bridges[:3] if b.page != index]
        onward = (link.score / best_link) * question.compositional if link else 0
        is_new = index != self.leads[0]
        for position, sentence in enumerate(page.sentences):
            leads_on = [
                b.score for b in self.links if b and (b.page, b.sentence) == (index, position)
            ]
            offers = [b.score for b in self.bridges if (b.page, b.sentence) == (index, position)]
            slot = SLOTS.get(question.kind, _IN_A_PLACE if question.kind == "place" else None)
            cues: Cues = {
                "page": self.page_scores[index],
                "page_named": self.named[index],
                "linked": link is not None,
                "link": math.sqrt(link.score) if link else 0,
                "link_to_best": link.score / best_link if link else 0,
                "names_bridge": max(
                    (b.score**0.5 for b in strong if mentions(sentence, b.name)), default=0
                ),
                "page_names_bridge": max(
                    (b.score**0.5 for b in strong if terms(b.name) <= page.terms), default=0
                ),
                "leads_on": math.sqrt(max(leads_on, default=0)),
                "offers": math.sqrt(max(offers, default=0)),
                "match": self.match(terms(sentence)),
                "relation": matches[position],
                "relation_to_best": matches[position] / (max(matches) or 1),
                "unmet": is_new * self.match(terms(sentence), unmet),
                "page_unmet": is_new * self.match(page.terms, unmet),
                "opening": position == 0,
                "opening_of_compared": position == 0 and question.comparative,
                "early": 1 / (1 + position),
                "linked_relation": onward * matches[position] / (max(matches) or 1),
                "linked_opening": onward * (position == 0),
                "linked_slot": onward * bool(slot and slot.search(sentence)),
                "linked_page": onward,
                "superseded": index == self.leads[0] and not leads_on and math.sqrt(best_link),
                "has_slot": bool(slot and slot.search(sentence)),
                "lacks_slot": bool(slot and not slot.search(sentence)),
            }
            yield Line(index, position, cues, probability(SENTENCE, cues))


def is_about(page: Page, name: str) -> bool:
    opening_name = names(page.sentences[0])[:1] if page.sentences else ()
    subjects = (page.subject, page.subject.split(",")[0], *opening_name)
    return any(same_name(name, subject) >= 0.5 for subject in subjects)


def _nearness(neighbours: Sequence[str], wanted: frozenset[str], skip: frozenset[str]) -> float:
    """1 if the nearest content word is wanted, and fading with distance."""
    content = (stem(word) for word in neighbours[:12] if word not in STOP_WORDS)
    others = enumerate((term for term in content if term not in skip), 1)
    return next((1 / distance for distance, term in others if term in wanted), 0.0)
