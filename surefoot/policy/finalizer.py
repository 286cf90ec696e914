"""VOI stage 2: repair the form of an answer by rule, with no model or tool call.

The four repairs and the three reasons to decline are the paper's (arXiv 2605.05701). The rules are
ours, and stricter: they never flip a yes or a no, and never swap one option for the other.
"""

import re
from collections.abc import Sequence

from surefoot.policy.question import Question
from surefoot.policy.text import mentions, names, sentences, terms, words
from surefoot.policy.values import DATE, SLOTS, named_options, polarity
from surefoot.policy.voi import WEAK_SUPPORT
from surefoot.state.records import Passage, Repair

MAX_ADDED_WORDS = 3

# Words that frame an answer and claim nothing.
_FRAME = frozenset(
    words("a an the it he she they there in on of answer year")
    + words("is are was were have has had do does did")
)
# Cutting one of these away from a value changes it, even if the question has the same word.
_QUALIFIER = re.compile(
    r"\b(?:not?|before|after|until|since|by|from|between|or|than|over|under|least|most|about|"
    r"around)\b|[<>~≈≤≥+±%°]",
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
        texts = [text for passage in evidence for text in (passage["title"], passage["text"])]
        for rule in (yes_no, two_options, typed_slot, completion):
            if (repaired := rule(question, answer, texts)) and repaired != answer:
                return Repair(before=answer, after=repaired, rule=rule.__name__, declined=None)
    return Repair(before=answer, after=answer, rule=None, declined=declined)


def _reason_to_decline(
    question: Question, answer: str, support: float, bridge_open: bool
) -> str | None:
    if bridge_open:
        return "open_bridge"
    if question.comparative and not _is_verdict(question, answer):
        return "comparative"
    if support < WEAK_SUPPORT:
        return "missing_support"
    return None


def _is_verdict(question: Question, answer: str) -> bool:
    """Whether the answer says outright how a comparison came out."""
    return bool(yes_no(question, answer) or two_options(question, answer))


def _adds_no_claim(question: Question, text: str) -> bool:
    return _FRAME.union(words(question.text)).issuperset(words(text))


def yes_no(question: Question, answer: str, texts: Sequence[str] = ()) -> str | None:
    """The bare verdict, if the rest only restates it. "Yes, but only if..." keeps its condition."""
    if question.kind != "polar" or not (verdict := polarity(answer)):
        return None
    rest = " ".join(word for word in words(answer)[1:] if word not in ("not", "both"))
    restates = _adds_no_claim(question, rest) or (question.comparative and len(terms(rest)) == 1)
    return verdict if restates else None


def two_options(question: Question, answer: str, texts: Sequence[str] = ()) -> str | None:
    """Naming an option is not choosing it: "Lenn came later" may well mean Orla."""
    named = named_options(question, answer)
    return named[0] if len(named) == 1 and _adds_no_claim(question, answer) else None


def typed_slot(question: Question, answer: str, texts: Sequence[str]) -> str | None:
    """The value alone, if the rest only echoes the question. "12 km" keeps its unit."""
    if question.kind not in SLOTS:
        return None
    spans = {s for s in SLOTS[question.kind].findall(answer) if not mentions(question.text, s)}
    if len(spans) != 1:
        return None
    span = spans.pop()
    # Asked for a year, the day and month may go too.
    rest = DATE.sub(" ", answer) if question.kind == "year" else answer.replace(span, " ")
    is_whole = _adds_no_claim(question, rest) and not _QUALIFIER.search(rest)
    return span if is_whole and any(mentions(text, span) for text in texts) else None


def completion(question: Question, answer: str, texts: Sequence[str]) -> str | None:
    """A surname becomes the full name, if the evidence knows exactly one such person."""
    if question.kind != "person" or len(surname := words(answer)) != 1:
        return None
    found = [
        (name, sentence)
        for text in texts
        for sentence in sentences(text)
        for name in names(sentence)
        if words(name)[-1:] == surname
    ]
    # A word that the evidence also uses alone may be a name of its own: Ford is not Henry Ford.
    if len({name for name, _ in found}) != 1:
        return None
    name = found[0][0]
    # A sentence's first capital proves nothing ("Yesterday Voss"), and "Bank of Voss" is no person.
    is_name = name.istitle() and any(s == name or not s.startswith(name) for _, s in found)
    is_short = 1 < len(words(name)) <= 1 + MAX_ADDED_WORDS
    return name if is_name and is_short and not mentions(question.text, name) else None
