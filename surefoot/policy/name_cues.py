"""What the words around a name say about whether the question leads to it."""

from collections.abc import Sequence
from functools import lru_cache

from surefoot.policy.pages import Page, same_name
from surefoot.policy.question import Question
from surefoot.policy.text import STOP_WORDS, coverage, names, one_line, spaced, stem, terms, words
from surefoot.policy.values import is_month

Cues = dict[str, float]

MAX_NAMES = 100  # from one passage, which may be one long list


@lru_cache(maxsize=32)
def new_names(question: Question, page: Page, is_named: bool) -> list[tuple[str, int, Cues]]:
    """The names on a page, each with its sentence and the cues that no other page can change."""
    subject = terms(page.subject)
    relation = question.terms - subject
    # "The song Grey Tide" says what the subject is, and is no relation to follow.
    lead_in, is_asked, _ = spaced(question.text).partition(spaced(page.subject))
    kind = terms(lead_in.rpartition(" ")[2] if is_asked else "")
    found: list[tuple[str, int, Cues]] = []
    for position, sentence in enumerate(page.sentences):
        for order, name in enumerate(names(sentence)):
            own, is_one_word = terms(name), len(words(name)) == 1
            if own <= question.terms or is_month(name):
                continue
            before, _, after = sentence.partition(name)
            backwards = words(before)[::-1]
            preceding, following = _nearest(backwards, subject), _nearest(words(after), subject)
            cues: Cues = {
                "asked_before": _nearness(preceding, relation),
                "asked_just_before": _nearness(preceding[:1], relation - kind) == 1,
                "asked_after": _nearness(following, relation),
                "after_by": backwards[:1] == ("by",),
                "opening": position == 0,
                "early": 1 / (1 + order),
                "one_word": is_one_word,
                "own_subject": coverage(own, subject),
                "described_subject": same_name(name, page.subject) * (not is_named),
                "partly_asked": coverage(own, question.terms),
                "adjective": is_one_word and name.endswith(("an", "ish", "ese", "ch")),
            }
            found.append((one_line(name), position, cues))
            if len(found) == MAX_NAMES:
                return found
    return found


def nearness(sentence: str, phrase: str, wanted: frozenset[str], skip: frozenset[str]) -> float:
    """How closely a wanted term stands to the phrase, on either side of it."""
    before, is_there, after = spaced(sentence).partition(spaced(phrase))
    sides = before.split()[::-1], after.split()
    return max(_nearness(_nearest(side, skip), wanted) for side in sides) if is_there else 0.0


def _nearest(neighbours: Sequence[str], skip: frozenset[str]) -> list[str]:
    """The terms of the nearest content words, in order."""
    return [
        t for word in neighbours[:12] if word not in STOP_WORDS and (t := stem(word)) not in skip
    ]


def _nearness(nearest: Sequence[str], wanted: frozenset[str]) -> float:
    """1 if the nearest term is wanted, and fading with distance."""
    for distance, term in enumerate(nearest, 1):
        if term in wanted:
            return 1 / distance
    return 0.0
