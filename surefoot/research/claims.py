"""Attach citations to sentences, and check them, in code.

A note is one verbatim sentence of a retrieved passage. A citation is always a note, so whatever the
model writes, it cannot cite what was not retrieved. The check compares words, not meanings.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from surefoot.policy.text import coverage, names, one_line, sentences, stem, terms, words
from surefoot.research.state import Claim
from surefoot.state.records import Citation

MATCHED = 0.8  # the share of a sentence's terms that its quotes must hold
SAME_STATEMENT = 0.75

_REFERENCE = re.compile(r"\s?[\[【]\^?(\d{1,4}(?:\s?[,，–-]\s?\d{1,4})*)[\]】]")
_LATE_REFERENCES = re.compile(rf"([.!?。！？][\"”)]?)((?:{_REFERENCE.pattern})+)")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_URL = re.compile(
    r"\s?[(<]?(?:\b[a-z]{2,8}://|\bwww\.|\b[a-z0-9.-]{1,80}\.[a-z]{2,6}/)[!-~]*[\w/][)>]?",
    re.IGNORECASE | re.ASCII,
)
_DECORATION = re.compile(r"^\s*(?:[-*•>]|\d{1,2}[.)])\s+|\*\*|^Answer:\s*")
_CONFLICT = re.compile(r"^conflict\s?[:：]\s*", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NEGATION = re.compile(r"\b(?:not|no|never|neither|nor|none|cannot)\b|n['’]t\b|[不没未]|않|없")
_CLAUSE_BREAK = re.compile(r"[,;] |[，；]| (?:and|but|while|whereas|who|which) ")


class Checked(NamedTuple):
    claims: list[Claim]
    disagreements: list[Claim]
    dropped: int


def without_references(text: str) -> str:
    """Model-written text, less the reference numbers and URLs that it may have made up."""
    return one_line(_URL.sub("", _REFERENCE.sub("", _LINK.sub(r"\1", text))))


def is_finished(sentence: str) -> bool:
    return sentence.rstrip("\"'”)").endswith(tuple(".!?。！？"))


def check(draft: str, notes: Sequence[Citation], *, keep_unmatched: bool) -> Checked:
    """The sentences of `draft` that the notes bear out. In the draft, [n] means notes[n - 1]."""
    kept: dict[str, Claim] = {}
    disagreements, dropped = [], 0
    # A writer told to use only the notes' words adds one to claim what they do not say.
    share = MATCHED if keep_unmatched else 1.0
    for written, is_conflict in _sentences(draft):
        text, pointed = without_references(written), _pointed_at(written, notes)
        if quotes := matching(text, [*pointed, *notes], share):
            claim = Claim(text=text, kind="matched", citations=quotes)
        elif keep_unmatched and pointed and _numbers(text) <= _numbers(_content(*pointed)):
            claim = Claim(text=text, kind="unmatched", citations=pointed)
        else:
            dropped += 1
            continue
        if is_conflict and len({note["source"] for note in claim["citations"]}) > 1:
            disagreements.append(claim)
        else:
            kept.setdefault(text, claim)
    return Checked(list(kept.values()), disagreements, dropped)


def matching(text: str, notes: Sequence[Citation], share: float) -> list[Citation]:
    """One note that states the sentence, or else connected notes that each state a clause."""
    if whole := _stating(text, notes, share):
        return [whole]
    quotes: list[Citation] = []
    for clause in filter(terms, _CLAUSE_BREAK.split(text)):
        # Unconnected notes would lend one subject's facts to another.
        connected = [n for n in notes if not quotes or any(_connected(n, q) for q in quotes)]
        if (note := _stating(clause, [*quotes, *connected], share)) is None:
            return []
        quotes += [note] * (note not in quotes)
    return quotes


def contradictions(cited: Sequence[Citation], notes: Sequence[Citation]) -> list[Claim]:
    """Pairs of sources that make the same statement about the same names, with other numbers."""
    found: list[Claim] = []
    for one in cited:
        for other in notes:
            is_known = any(one in c["citations"] and other in c["citations"] for c in found)
            if not is_known and _contradict(one, other):
                text = f"“{one['quote']}” / “{other['quote']}”"
                found.append(Claim(text=text, kind="quote", citations=[one, other]))
    return found


def holds(notes: Sequence[Citation], text: str, share: float = MATCHED) -> bool:
    """Whether the notes have every number, name and relative of `text`, and `share` of it all."""
    content = _content(*notes)
    # A capital says nothing about a sentence's first word.
    named = terms(" ".join(name for name in names(text) if " " in name or text.find(name) > 0))
    return (
        coverage(terms(text), terms(content)) >= share
        and named <= terms(content)
        and _numbers(text) <= _numbers(content)
        and _relatives(text) <= _relatives(content)
    )


def _stating(text: str, notes: Sequence[Citation], share: float) -> Citation | None:
    stating = (n for n in notes if holds([n], text, share) and _agree_in_sign(text, n["quote"]))
    return max(stating, key=lambda note: len(terms(text) & terms(_content(note))), default=None)


def _agree_in_sign(text: str, quote: str) -> bool:
    """A denial needs a denial, and an assertion must not come from a clause that denies it."""
    if _NEGATION.search(text):
        return bool(_NEGATION.search(quote))
    denied = (_NEGATION.split(clause, maxsplit=1)[1:] for clause in _CLAUSE_BREAK.split(quote))
    return not any(terms(text) & terms(rest) for parts in denied for rest in parts)


def _sentences(draft: str) -> Iterator[tuple[str, bool]]:
    """Each finished sentence with its references, and whether it reports a conflict."""
    for raw in draft.splitlines():
        line = _DECORATION.sub("", _LATE_REFERENCES.sub(r"\2\1", raw)).strip()
        if not line.startswith("#"):
            for sentence in sentences(_CONFLICT.sub("", line)):
                if is_finished(sentence):
                    yield sentence, bool(_CONFLICT.match(line))


def _pointed_at(sentence: str, notes: Sequence[Citation]) -> list[Citation]:
    numbers = map(int, re.findall(r"\d+", " ".join(_REFERENCE.findall(sentence))))
    return [notes[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(notes)]


def _content(*notes: Citation) -> str:
    return " ".join(f"{note['title']}. {note['quote']}" for note in notes)


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in _NUMBER.findall(text)}


def _relatives(text: str) -> set[str]:
    """Search counts these words as one, but a son is no father."""
    return {word.removesuffix("s") for word in words(text) if stem(word) == stem("child")}


def _connected(one: Citation, other: Citation) -> bool:
    same_page = (one["source"], one["title"]) == (other["source"], other["title"])
    return same_page or not set(names(_content(one))).isdisjoint(names(_content(other)))


def _contradict(one: Citation, other: Citation) -> bool:
    first, second = _numbers(one["quote"]), _numbers(other["quote"])
    if one["source"] == other["source"] or first <= second or second <= first:
        return False
    subjects = [set(names(note["quote"])) or {note["title"]} for note in (one, other)]
    wording, other_wording = (terms(_NUMBER.sub(" ", note["quote"])) for note in (one, other))
    shared = coverage(wording | other_wording, wording & other_wording)
    return subjects[0] == subjects[1] and shared >= SAME_STATEMENT
