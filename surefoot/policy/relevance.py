"""Which passages, names and sentences matter to a question, judged from their words alone.

Three small logistic models, each feeding the next: a passage that the question points at, a name
in it that may be the bridge to the next hop, and a sentence worth reading. No cue depends on the
question's capitals, and a passage without a title is taken to be about its first name.
`benchmarks/fit_relevance.py` fits the weights.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from surefoot.policy.name_cues import Cues, new_names
from surefoot.policy.pages import Page, is_about, page_of, same_name, subjects
from surefoot.policy.question import FRAME, Question
from surefoot.policy.relevance_weights import BRIDGE, PASSAGE, SENTENCE
from surefoot.policy.text import (
    RELATIONS,
    coverage,
    mentions,
    terms,
    words,
)
from surefoot.policy.values import SLOTS
from surefoot.state.records import Passage

Scores = dict[tuple[int, int], float]  # by page and sentence

LEAD_PASSAGES = 4  # names are taken from this many of the best passages
_IN_A_PLACE = re.compile(r"\b(?:in|at|near|from) (?:the )?[A-Z]")


class Bridge(NamedTuple):
    name: str
    page: int
    sentence: int
    cues: Cues
    score: float


class Line(NamedTuple):
    page: int
    sentence: int
    of_page: Cues  # shared by the page's lines, and weighed once
    of_sentence: Cues
    score: float

    @property
    def cues(self) -> Cues:
        return self.of_page | self.of_sentence


def relevance(question: Question, evidence: Sequence[Passage]) -> "Relevance":
    return _relevance(question, tuple(page_of(p["title"], p["text"]) for p in evidence))


@lru_cache(maxsize=64)
def _relevance(question: Question, pages: tuple[Page, ...]) -> "Relevance":
    return Relevance(question, pages)


def probability(weights: Mapping[str, float], cues: Cues) -> float:
    return _logistic(weights["bias"] + _weighed(weights, cues))


def _weighed(weights: Mapping[str, float], cues: Cues) -> float:
    return sum([weights.get(name, 0) * value for name, value in cues.items() if value])


def _logistic(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


class Relevance:
    def __init__(self, question: Question, pages: Sequence[Page]) -> None:
        self.question = question
        self.pages = pages
        holders = Counter(term for page in pages for term in page.terms & question.terms)
        self._rarity = {
            t: math.log(1 + (len(pages) + 1) / (holders[t] + 1)) for t in question.terms
        }

    def text(self, place: Bridge | Line) -> str:
        return self.pages[place.page].sentences[place.sentence]

    def match(self, found: frozenset[str], wanted: frozenset[str] | None = None) -> float:
        """The share of the question's words that were found, rare ones counting for more."""
        wanted = self.question.terms if wanted is None else wanted
        return self._weight(shared) / self._weight(wanted) if (shared := wanted & found) else 0.0

    def _weight(self, asked: frozenset[str]) -> float:
        return math.fsum(map(self._rarity.__getitem__, asked))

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
        pairs = {f" {first} {second} " for first, second in pairwise(words(self.question.text))}
        pair_counts = [sum(pair in page.wording for pair in pairs) for page in self.pages]
        any_named = any(self.named)
        best_match, most_pairs = max(matches, default=0) or 1, max(pair_counts, default=0) or 1
        return [
            {
                "named": self.named[index],
                "named_at_length": self.named[index] * min(len(terms(page.subject)), 3) / 3,
                "others_named": any_named and not self.named[index],
                "subject_asked": coverage(terms(page.subject), self.question.terms),
                "match": matches[index],
                "match_to_best": matches[index] / best_match,
                "opening_match": self.match(terms(page.sentences[0])) if page.sentences else 0,
                "phrases_to_best": pair_counts[index] / most_pairs,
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
        found = [bridge for index in self.leads for bridge in self._bridges_in(index)]
        return sorted(found, key=lambda bridge: -bridge.score)

    def best_bridge(self, index: int) -> Bridge | None:
        """The likeliest name on one page, other than its own subject."""
        others = (bridge for bridge in self._bridges_in(index) if bridge.cues["own_subject"] < 1)
        return max(others, key=lambda bridge: bridge.score, default=None)

    def _bridges_in(self, index: int) -> Iterator[Bridge]:
        page = self.pages[index]
        relation = self.question.terms - terms(page.subject)
        matches = [self.match(terms(sentence), relation) for sentence in page.sentences]
        of_page: Cues = {
            "page": math.log(self.page_scores[index]),
            "best_page": index == self.leads[0],
            "page_named": self.named[index],
        }
        for name, position, of_name in new_names(self.question, page, self.named[index]):
            cues = {**of_page, "sentence_match": matches[position], **of_name}
            yield Bridge(name, index, position, cues, probability(BRIDGE, cues))

    @cached_property
    def links(self) -> list[Bridge | None]:
        """For each page, the best bridge on another page that names its subject."""
        return [None if named else self._link_to(index) for index, named in enumerate(self.named)]

    def _link_to(self, index: int) -> Bridge | None:
        page = self.pages[index]
        subject = terms(" ".join(subjects(page)))
        sharing_a_term = {rank for term in subject for rank in self._ranks_by_term.get(term, ())}
        naming = (
            bridge
            for bridge in (self.bridges[rank] for rank in sorted(sharing_a_term))
            if bridge.page != index
            and is_about(page, bridge.name)
            and not same_name(bridge.name, self.pages[bridge.page].subject)
        )
        return next(naming, None)

    @cached_property
    def _ranks_by_term(self) -> dict[str, list[int]]:
        """Where each term occurs in `bridges`."""
        ranks: dict[str, list[int]] = {}
        for rank, bridge in enumerate(self.bridges):
            for term in terms(bridge.name):
                ranks.setdefault(term, []).append(rank)
        return ranks

    @cached_property
    def lines(self) -> list[Line]:
        """Every sentence, best first."""
        leads_on, offers = _best_scores(filter(None, self.links)), _best_scores(self.bridges)
        indexes = range(len(self.pages))
        found = [line for index in indexes for line in self._lines_in(index, leads_on, offers)]
        return sorted(found, key=lambda line: -line.score)

    def _lines_in(self, index: int, leads_on: Scores, offers: Scores) -> Iterator[Line]:
        question, page, link = self.question, self.pages[index], self.links[index]
        lead = self.pages[self.leads[0]]
        relation = question.terms - terms(page.subject) - terms(lead.subject)
        unmet = question.terms - lead.terms
        best_link = max(leads_on.values(), default=0)
        matches = [self.match(terms(sentence), relation) for sentence in page.sentences]
        best_match = max(matches, default=0) or 1
        strong = [b for b in self.bridges[:3] if b.page != index and terms(b.name) <= page.terms]
        onward = (link.score / best_link) * question.compositional if link else 0
        is_new = index != self.leads[0]
        slot = SLOTS.get(question.kind, _IN_A_PLACE if question.kind == "place" else None)
        of_page: Cues = {
            "page": self.page_scores[index],
            "page_named": self.named[index],
            "linked": link is not None,
            "link": math.sqrt(link.score) if link else 0,
            "link_to_best": link.score / best_link if link else 0,
            "page_names_bridge": strong[0].score ** 0.5 if strong else 0,
            "page_unmet": is_new * self.match(page.terms, unmet),
            "linked_page": onward,
        }
        page_logit = SENTENCE["bias"] + _weighed(SENTENCE, of_page)
        for position, sentence in enumerate(page.sentences):
            place, found = (index, position), terms(sentence)
            has_slot = bool(slot and slot.search(sentence))
            mentioned = [b for b in strong if mentions(sentence, b.name)]
            cues: Cues = {
                "names_bridge": mentioned[0].score ** 0.5 if mentioned else 0,
                "leads_on": math.sqrt(leads_on.get(place, 0)),
                "offers": math.sqrt(offers.get(place, 0)),
                "match": self.match(found),
                "relation": matches[position],
                "relation_to_best": matches[position] / best_match,
                "unmet": is_new * self.match(found, unmet),
                "opening": position == 0,
                "opening_of_compared": position == 0 and question.comparative,
                "early": 1 / (1 + position),
                "linked_relation": onward * matches[position] / best_match,
                "linked_opening": onward * (position == 0),
                "linked_slot": onward * has_slot,
                "superseded": not is_new and place not in leads_on and math.sqrt(best_link),
                "has_slot": has_slot,
                "lacks_slot": slot is not None and not has_slot,
            }
            score = _logistic(page_logit + _weighed(SENTENCE, cues))
            yield Line(index, position, of_page, cues, score)


def _best_scores(bridges: Iterable[Bridge]) -> Scores:
    rising = sorted(bridges, key=lambda bridge: bridge.score)
    return {(bridge.page, bridge.sentence): bridge.score for bridge in rising}
