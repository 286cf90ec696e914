"""VOI stage 2: repair the form of an answer by rule, with no model or tool call.

The four repairs and the three reasons to decline are the paper's (arXiv 2605.05701). The rules are
ours, and stricter: they never flip a yes or a no, and never swap one option for the other.
"""

import re
from collections.abc import Sequence

from surefoot.policy.question import Question
from surefoot.policy.text import mentions, names, sentences, words
from surefoot.policy.values import SLOTS, named_options, polarity
from surefoot.policy.voi import WEAK_SUPPORT
from surefoot.state.records import Passage, Repair

MAX_ADDED_WORDS = 3

# Cutting any of these away would change what the answer says.
_QUALIFIER = re.compile(
    r"\b(?:not|no|never|neither|nor|n't|before|after|until|since|between|than|over|under|least|most|"
    r"about|around|nearly|almost|approximately|roughly|circa|up to|bc|bce|but|unless)\b|n['’]t\b",
    re.IGNORECASE,
)


def finalize_answer(
    question: Question,
    answer: str,
    evidence: Sequence[Passage],
    *,
    support: float,
    bridge_open: bool,
) -> Repair:
    declined = _reason_to_decline(question, answer, support, bridge_open)
    if not declined and question.kind != "explain":
        texts = [passage["text"] for passage in evidence]
        for rule in (yes_no, two_options, typed_slot, completion):
            if (repaired := rule(question, answer, texts)) and repaired != answer:
                return Repair(before=answer, after=repaired, rule=rule.__name__, declined=None)
    return Repair(before=answer, after=answer, rule=None, declined=declined)


def _reason_to_decline(
    question: Question, answer: str, support: float, bridge_open: bool
) -> str | None:
    if bridge_open:
        return "open_bridge"
    # "A came after B" names an option without choosing it. A bare name or a yes is safe.
    plain = polarity(answer) or (
        question.options
        and len(named_options(question, answer)) == 1
        and not _QUALIFIER.search(answer)
        and _adds_no_claim(question, answer)
    )
    if question.comparative and not plain:
        return "comparative"
    return "missing_support" if support < WEAK_SUPPORT else None


def _adds_no_claim(question: Question, answer: str) -> bool:
    return set(words(answer)) <= {*words(question.text), "is", "was", "the", "it", "answer"}


def yes_no(question: Question, answer: str, texts: Sequence[str]) -> str | None:
    return polarity(answer) if question.kind == "polar" else None


def two_options(question: Question, answer: str, texts: Sequence[str]) -> str | None:
    named = named_options(question, answer)
    return named[0] if len(named) == 1 and not _QUALIFIER.search(answer) else None


def typed_slot(question: Question, answer: str, texts: Sequence[str]) -> str | None:
    if question.kind not in SLOTS or _QUALIFIER.search(answer):
        return None
    spans = {s for s in SLOTS[question.kind].findall(answer) if not mentions(question.text, s)}
    if len(spans) != 1:
        return None
    span = spans.pop()
    unit = words(answer.partition(span)[2])[:1]
    # "12 km" needs its unit, and "spring 1990" its season; "12 ships" for "how many ships" does not.
    rest = set(words(answer)) - set(words(span))
    if question.kind == "number" and unit and unit[0] not in words(question.text):
        return None
    if question.kind == "date" and not rest <= {*words(question.text), *_DATE_FILLER}:
        return None
    return span if any(mentions(text, span) for text in texts) else None


_DATE_FILLER = ("in", "on", "it", "he", "she", "they", "was", "were", "is", "the", "year")


def completion(question: Question, answer: str, texts: Sequence[str]) -> str | None:
    """ "Lovelace" becomes "Ada Lovelace", if the evidence knows exactly one such person."""
    if question.kind != "person":
        return None
    longer = {
        name
        for text in texts
        for sentence in sentences(text)
        for name in names(sentence)
        if mentions(name, answer) and len(words(name)) > len(words(answer))
    }
    if len(longer) != 1:
        return None
    name = longer.pop()
    added = len(words(name)) - len(words(answer))
    # Only a lone word is incomplete, and "Bank of Ada" is no longer a person.
    is_name = len(words(answer)) == 1 and name.istitle() and not mentions(question.text, name)
    return name if is_name and added <= MAX_ADDED_WORDS else None
