"""What a question's wording says about its answer.

The cues are English, with a few in Korean and Chinese. A question that shows none is of kind
"other", and no rule that depends on a kind applies to it.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from surefoot.policy.text import STOP_WORDS, names, one_line, shorten, terms

Kind = Literal["explain", "choice", "polar", "year", "date", "number", "place", "person", "other"]

_AUXILIARY = "is|are|was|were|do|does|did|has|have|had|can|could|will|would|should"
_KINDS: tuple[tuple[Kind, str], ...] = (
    (
        "explain",
        rf"(?:^|[,.?] |^(?:and|so|but) )(?:why|how (?:{_AUXILIARY}|to|come|might|must)|explain|describe|"
        r"summari[sz]e|compare|tell me about|what (?:is|are) the differences?)\b|"
        r"(?:^| )왜 |어떻게|설명해|为什么|為什麼|如何|怎么|なぜ",
    ),
    ("polar", rf"^(?:{_AUXILIARY})\b(?!.*\b(?:what|tell me|you know)\b)"),
    ("year", r"\b(?:what|which) year\b(?! and)|몇 ?년|哪一?年"),
    (
        "number",
        r"\bhow (?:many|much|tall|high|old|far|large|big)\b|\b(?:what|the) population\b|몇|多少",
    ),
    (
        "date",
        r"^when\b(?!.*, (?:what|who|which|where))|\b(?:what|which) (?:date|day)\b|\bdate of \w+ of\b|\bwhen\W*$|언제",
    ),
    (
        "place",
        r"^where\b|\bwhere\W*$|^what (?:is|was) the (?:place of|birthplace)|어디|"
        r"\b(?:what|which) (?:city|town|village|county|state|province|country|region|district)\b",
    ),
    ("person", r"^whom?\b|\bwhom?\W*$|누구|谁"),
)
_COMPARATIVE = re.compile(
    r"\b(?:more|less|fewer|same|both|in common|than|(?:earli|lat|old|young|new|long|short|larg|bigg|"
    r"small|tall|high|low|furth|farth|clos)er)\b|\b(?:first|last|earliest|oldest|youngest)\b.*\bor\b|"
    r"\bor\b.*\b(?:first|last)\b"
)
# Each of these hangs one description on another: "the author of", "the firm that", "her son's".
_LINK = re.compile(
    r"(?<=\w )(?:who|whose|whom|that|where)\b|(?<!\bin)(?<=\w) which\b|\w['’]s\b|\w의 |的|"
    r"\bthe (?!(?:name|place|date|type|kind|number)\b)\w+ of\b|\b\w+ed (?:by|in|after)\b"
)
_PAIR = re.compile(r"\b(?:between|out of|of these)\b:? (.+?) and (.+?)(?:,|\?|$)", re.IGNORECASE)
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
        text, "choice" if options else kind, options, comparative, compositional, terms(text)
    )


def _options(wording: str, kind: Kind, comparative: bool) -> tuple[str, ...]:
    asks_which = re.search(r"\b(?:which|who)\b", wording, re.IGNORECASE)
    wording = wording.removesuffix("?")
    if wording.count(" or ") == 1:
        before, after = wording.split(" or ")
        clause = re.split(r"[,:?] ", before.rstrip(", "), maxsplit=1)
        if len(clause) == 2 and asks_which and not re.search(r"\b(?:which|who)\b", clause[1]):
            return _trimmed(clause[1]), _trimmed(after)
        if (asks_which or (kind == "polar" and comparative)) and (left := names(before)):
            right = names(after)
            if right and before.endswith(left[-1]) and after.startswith(right[0]):
                return left[-1], right[0]
    elif asks_which and comparative and (pair := _PAIR.search(wording)):
        return _trimmed(pair[1]), _trimmed(pair[2])
    return ()


def _trimmed(option: str) -> str:
    first, _, rest = option.strip().partition(" ")
    return (rest if rest and first in STOP_WORDS and rest[0].isupper() else option).strip(' ,"')
