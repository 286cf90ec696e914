"""Comparisons settled in code, since small models compare at chance.

Each side is looked up alone and gives a typed value: a date, a lifespan, a quantity or a place of
origin. If a value is missing or the two tie, there is no verdict and the model reads as usual.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from surefoot.policy.pages import Page
from surefoot.policy.question import Question
from surefoot.policy.relevance import Relevance, relevance
from surefoot.policy.sides import Side, sides
from surefoot.policy.support import cite
from surefoot.policy.text import names, terms, words
from surefoot.policy.values import DATE, date_parts, is_month
from surefoot.state.records import Citation, Passage

TYPED_CONFIDENCE = 0.95
ORIGIN_CONFIDENCE = 0.8  # matching words is weaker than ordering values

_EARLIER = re.compile(r"\b(?:earlier|earliest|first|older|oldest|elder|before|sooner)\b")
_LATER = re.compile(r"\b(?:later|latest|last|younger|youngest|newer|newest|recent(?:ly)?|after)\b")
_MORE = re.compile(r"\b(?:more|most|larger|bigger|higher|taller|longer|greater)\b")
_FEWER = re.compile(r"\b(?:fewer|fewest|less|least|smaller|lower|shorter)\b")
_LIFESPAN = re.compile(r"\bliv\w+ (?:longer|longest|shorter)\b")
_SAME_ORIGIN = re.compile(r"\bsame (?:country|nationality|nation)\b")
_NATIONAL = re.compile(
    r"\b(?:is|was) an? (?:[a-z\d]+ ){0,2}[A-Z]\w+(?:an|ish|ese|nch|tch|ech|i|iss|ek)\b"
)
_NEGATION = re.compile(r"\b(?:not|never|different)\b|n['’]t\b|\bhow\b")
# "Who published a novel first" is about the novels, whose dates are not the ones at hand.
_HAS_OBJECT = re.compile(r"\b(?:a|an|his|her|its|their)\b")
# "Mara Voss (3 May 1921 to 1990)", or "Grey Tide is a 1988 novel".
_OPENING_DATE = re.compile(
    r"\((?!\s*(?:died|d\.))[^()]*\d{4}[^()]*\)|\b(?:is|was) (?:an? (?:\S+ )?)?\d{4}\b"
)
_FIGURE = re.compile(r"(?<![\d.,])(\d+(?:,\d{3})*(?:\.\d+)?)(?: (thousand|million|billion))? (\w+)")
_SCALES = {None: 1, "thousand": 1e3, "million": 1e6, "billion": 1e9}
# Wording that asks about a thing's own beginning or end, where its opening dates apply.
_BEGINNING = terms(
    "born released came come made founded formed created built opened published started "
    "begin began debuted aired premiered launched older oldest elder younger youngest newer newest "
    "occurred happened"
)


class Value(NamedTuple):
    key: tuple[float, ...]
    shown: str
    sentence: str


class Comparison(NamedTuple):
    answer: str
    confidence: float
    explanation: str
    citations: list[Citation]


Reader = Callable[[Page], Value | None]


def compare(question: Question, evidence: Sequence[Passage]) -> Comparison | None:
    if not evidence or question.kind not in ("choice", "polar"):
        return None
    view = relevance(question, evidence)
    if not (found := sides(view)) or _NEGATION.search(found.wording):
        return None
    if question.kind == "polar" and _SAME_ORIGIN.search(found.wording):
        return _same_origin(view, found.pair, evidence)
    if not (measure := _measure(found.wording)):
        return None
    read, wants_smaller = measure
    first, second = (read(view.pages[side.page]) for side in found.pair)
    if first is None or second is None:
        return None
    precision = min(len(first.key), len(second.key))
    if first.key[:precision] == second.key[:precision]:
        return None
    first_wins = (first.key < second.key) == wants_smaller
    verdicts = ("yes", "no") if question.kind == "polar" else [side.name for side in found.pair]
    return _verdict(verdicts[not first_wins], view, found.pair, (first, second), evidence)


def _measure(wording: str) -> tuple[Reader, bool] | None:
    """How to read each side's value, and whether the smaller one is asked for."""
    asked = terms(wording)
    if _LIFESPAN.search(wording):
        return _lifespan, "shorter" in wording
    earlier, later = bool(_EARLIER.search(wording)), bool(_LATER.search(wording))
    if earlier != later:
        if "die" in asked or "passed away" in wording:
            return _death, earlier
        if asked & _BEGINNING and not _HAS_OBJECT.search(wording):
            return (lambda page: _beginning(page, asked & _BEGINNING)), earlier
        return None
    more, fewer = bool(_MORE.search(wording)), bool(_FEWER.search(wording))
    if more != fewer and not earlier:
        counted = terms(re.split(f"{_MORE.pattern}|{_FEWER.pattern}", wording)[1])
        return (lambda page: _count(page, counted)), fewer
    return None


def _dates(sentence: str) -> list[Value]:
    return [Value(date_parts(date), date, sentence) for date in DATE.findall(sentence)]


def _beginning(page: Page, event: frozenset[str]) -> Value | None:
    """The date that opens a description, or else the first one told of as a beginning."""
    opening = page.sentences[0]
    if (given := _OPENING_DATE.search(opening)) and (dates := _dates(given.group())):
        return dates[0]._replace(sentence=opening)
    for wanted in (event, _BEGINNING):
        for sentence in page.sentences:
            told = next(
                (w for w in re.finditer(r"\w+", sentence) if terms(w.group()) & wanted), None
            )
            if told and (dates := _dates(sentence[told.end() :]) or _dates(sentence)):
                return dates[0]._replace(sentence=sentence)
    return None


def _death(page: Page) -> Value | None:
    opening = page.sentences[0]
    if span := re.search(r"\d{4}[^()]{0,60}?[–—-]([^()]{0,60}?\d{4})", opening):
        return next((date._replace(sentence=opening) for date in _dates(span[1])), None)
    for sentence in page.sentences:
        if dates := _dates(sentence.partition("died")[2]):
            return dates[0]._replace(sentence=sentence)
    return None


def _lifespan(page: Page) -> Value | None:
    birth, death = _beginning(page, terms("born")), _death(page)
    if birth is None or death is None or birth.key >= death.key:
        return None
    years = sum(
        (end - start) / per
        for start, end, per in zip(birth.key, death.key, (1, 12, 365), strict=False)
    )
    return Value((years,), f"{birth.shown} to {death.shown}", death.sentence)


def _count(page: Page, counted: frozenset[str]) -> Value | None:
    """A page's one figure for the thing counted, as in "about 120 species"."""
    found = [
        Value((float(figure[1].replace(",", "")) * _SCALES[figure[2]],), figure[0], sentence)
        for sentence in page.sentences
        for figure in _FIGURE.finditer(sentence)
        if terms(figure[3]) & counted and not DATE.fullmatch(figure[1])
    ]
    return found[0] if len({value.key for value in found}) == 1 else None


def _same_origin(
    view: Relevance, pair: Sequence[Side], evidence: Sequence[Passage]
) -> Comparison | None:
    """Two things share an origin if their opening sentences share a place or its adjective."""
    pages = [view.pages[side.page] for side in pair]
    first, second = map(_origins, pages)
    shared = first.keys() & second.keys()
    # Munich is not Berlin, yet they share a country. Only "a French" against "a Dutch" is a no.
    if not (shared or all(_NATIONAL.search(page.sentences[0]) for page in pages)) or not (
        first and second
    ):
        return None
    values = [
        Value((), ", ".join(origins.values()), page.sentences[0])
        for origins, page in zip((first, second), pages, strict=True)
    ]
    return _verdict("yes" if shared else "no", view, pair, values, evidence)


def _origins(page: Page) -> dict[str, str]:
    """The proper words that say what or where the subject is, keyed so that Iran meets Iranian."""
    predicate = re.split(r"\b(?:is|was|are|were)\b", page.sentences[0], maxsplit=1)[-1]
    predicate = re.split(r"\b(?:by|starring|who)\b", predicate)[0]
    predicate = re.sub(r"United States|U\.S\.|USA", "American", predicate)
    predicate = re.sub(
        r"United Kingdom|\bUK\b|England|English|Scottish|Welsh", "British", predicate
    )
    found = [word for name in names(predicate) for word in name.replace("-", " ").split()]
    return {words(word)[0][:4]: word for word in found if word[0].isupper() and not is_month(word)}


def _verdict(
    answer: str,
    view: Relevance,
    pair: Sequence[Side],
    values: Sequence[Value],
    evidence: Sequence[Passage],
) -> Comparison:
    citations, facts = [], []
    for side, value in zip(pair, values, strict=True):
        if bridge := side.bridge:
            citations.append(cite(evidence[bridge.page], view.text(bridge)))
        citations.append(cite(evidence[side.page], value.sentence))
        facts.append(f"{bridge.name if bridge else side.name}: {value.shown}")
    confidence = TYPED_CONFIDENCE if values[0].key else ORIGIN_CONFIDENCE
    return Comparison(answer, confidence, f"Compared in code. {'; '.join(facts)}.", citations)
