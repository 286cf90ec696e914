"""What a question's wording says about its answer.

The cues are English, with a few in Korean and Chinese. A question that shows none is of kind
"other", and no rule that depends on a kind applies to it.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from surefoot.policy.text import names, one_line, shorten, terms

Kind = Literal["explain", "choice", "polar", "year", "date", "number", "place", "person", "other"]

_AUXILIARY = "is|are|was|were|do|does|did|has|have|had|can|could|will|would|should"
_KINDS: tuple[tuple[Kind, str], ...] = (
    (
        "explain",
        rf"(?:^|[,.?] |^(?:and|so|but) )(?:why|how (?:{_AUXILIARY}|to|come|might|must)|"
        r"explain|describe|summari[sz]e|compare|tell me about|what (?:is|are) the differences?)\b|"
        r"(?:^| )왜 |어떻게|설명해|为什么|為什麼|如何|怎么|なぜ",
    ),
    ("polar", rf"^(?:(?:in|for|on|at|as|with) [^,]+, )?(?:{_AUXILIARY})\b(?! you\b|.*\bwhat\b)"),
    ("year", r"\b(?:what|which) year\b(?! and)|몇 ?년|哪一?年"),
    (
        "number",
        r"\bhow (?:many|much|tall|high|old|far|large|big)\b|\b(?:what|the) population\b|몇|多少",
    ),
    (
        "date",
        r"^when\b(?!.*, (?:what|who|which|where))|"
        r"\b(?:what|which) (?:date|day)\b|\bdate of \w+ of\b|\bwhen\W*$|언제",
    ),
    (
        "place",
        r"^where\b|\bwhere\W*$|^what (?:is|was) the (?:place of|birthplace)|어디|"
        r"\b(?:what|which) (?:city|town|village|county|state|province|country|region|district)\b",
    ),
    ("person", r"^whom?\b|\bwhom?\W*$|누구|谁"),
)
_COMPARATIVE = re.compile(
    r"\b(?:more|less|fewer|same|both|in common|than|(?:earli|lat|old|young|new|long|short|"
    r"larg|bigg|small|tall|high|low|furth|farth|clos)er)\b|"
    r"\b(?:first|last|earliest|oldest|youngest)\b.*\bor\b|"
    r"\bor\b.*\b(?:first|last)\b|\b(?:first|last) (?:out of|between)\b"
)
# Each of these hangs one description on another: "the author of", "the firm that", "her son's".
_LINK = re.compile(
    r"(?<=\w )(?:who|whose|whom|that|where)\b|(?<!\bin)(?<=\w) which\b|\w['’]s\b|\w의 |的|"
    r"\bthe (?!(?:name|place|date|type|kind|number)\b)\w+ of\b|\b\w+ed (?:by|in|after)\b"
)
_PAIR = re.compile(r"\b(?:between|out of|of these)\b:? (.+?) and (.+?)(?:,|\?|$)", re.IGNORECASE)
_WHICH = re.compile(r"\b(?:which|who|whose)\b", re.IGNORECASE)
_CLOSING_NAME = re.compile(r" ([A-Z]\S*(?: (?:of|the|and|de|la|van|von|[^a-z\s]\S*))*)$")
_PREDICATE = re.compile(
    rf",? (?:{_AUXILIARY}|who|which|born|died|came|first|[a-z]{{3,}}ed|[a-z]{{3,}}er)\b|, (?=[a-z])"
)
# These say what kind of answer is wanted, and are seldom in the sentence that gives it.
FRAME = terms("place name type kind date year")
_ANALYSED_CHARS = 600


@dataclass(frozen=True)
class Question:
    text: str
    kind: Kind
    options: tuple[str, ...]  # the two that a choice offers
    comparative: bool
    compositional: float  # 0.1 for a plain lookup, up to 0.9 for a chain or a comparison
    terms: frozenset[str]


@lru_cache(maxsize=1024)
def analyse(text: str) -> Question:
    wording = shorten(one_line(text), _ANALYSED_CHARS)
    lowered = wording.lower()
    kind: Kind = next((kind for kind, cue in _KINDS if re.search(cue, lowered)), "other")
    comparative = bool(_COMPARATIVE.search(lowered))
    options = () if kind == "explain" else _options(wording, kind, comparative)
    links = len(_LINK.findall(lowered)) + 2 * (comparative or bool(options))
    compositional = min(0.9, 0.1 + 0.4 * links)
    return Question(
        text,
        "choice" if options else kind,
        options,
        comparative,
        compositional,
        terms(text) - FRAME,
    )


def _options(wording: str, kind: Kind, comparative: bool) -> tuple[str, ...]:
    wording = wording.removesuffix("?").strip()
    asks_which = _WHICH.search(wording)
    if wording.count(" or ") == 1 and (asks_which or kind == "polar"):
        before, after = wording.split(" or ")
        before = before.rstrip(", ")
        set_off = re.split(r"[,:?] ", before[asks_which.end() :], maxsplit=1) if asks_which else []
        if len(set_off) == 2:
            return _option(set_off[1]), _option(after)
        # With no comma to mark where the first option starts, its capitals must.
        if (asks_which or comparative) and (first := _CLOSING_NAME.search(before)) and names(after):
            return _option(first[1]), _option(after)
    elif asks_which and comparative and (pair := _PAIR.search(wording)):
        return _option(pair[1]), _option(pair[2])
    return ()


def _option(text: str) -> str:
    """Without the article before it, or the rest of the question after it."""
    if not text.islower():
        text = _PREDICATE.split(re.sub(r"^(?:the|an?) ", "", text.strip()))[0]
    return text.strip(' ,"')
