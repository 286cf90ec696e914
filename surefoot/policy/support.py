"""How far the evidence bears an answer out, and the sentences that do so."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from surefoot.policy.name_cues import nearness
from surefoot.policy.pages import same_name
from surefoot.policy.question import Question
from surefoot.policy.relevance import Line, Relevance, relevance
from surefoot.policy.text import coverage, mentions, names, shorten, terms
from surefoot.policy.values import polarity, says_yes_or_no
from surefoot.policy.voi import WEAK_SUPPORT
from surefoot.state.records import Citation, Passage

MAX_CITATIONS = 4
MAX_QUOTE_CHARS = 600
ONE_FACT_WORDS = 3
AT_ODDS = 0.4  # the most support for an answer whose other words match

# One of these changed is another answer, however many words around it are the same.
_EXACT = re.compile(r"\d+(?:\.\d+)?|\b\w[+#]+")
_DENIED = re.compile(r"(?:\bnot|\bnever|\bno longer|n['’]t) ((?:\w+ )?\w+)", re.IGNORECASE)


class Grounding(NamedTuple):
    support: float  # how much of the answer the quoted sentences contain
    citations: list[Citation]
    chain: float = 0.0  # how much of the question their passages account for
    relevance: float = 0.0  # how much the sentence that states the answer matters to the question
    linked: float = 0.0  # how surely a hop from the question leads to that sentence's passage
    in_place: float = 0.0  # how closely the answer stands there to the words of the question
    stopped_short: float = 0.0  # how much the answer looks like a bridge to a further passage


def cite(passage: Passage, sentence: str) -> Citation:
    quote = shorten(sentence, MAX_QUOTE_CHARS)
    return Citation(source=passage["source"], title=passage["title"], quote=quote)


def passage_terms(passage: Passage) -> frozenset[str]:
    return terms(passage["title"]) | terms(passage["text"])


def ground(question: Question, answer: str, evidence: Sequence[Passage]) -> Grounding:
    view = relevance(question, evidence)
    claim = _claim(question, answer)
    stating = _cover(view, claim, answer)
    support = coverage(claim, {term for line in stating for term in _terms(view, line)})
    if _is_at_odds(view, answer, stating):
        support = min(support, AT_ODDS)
    if (
        support < 1
        and not says_yes_or_no(answer)
        and not question.options
        and (literal := _literal(view, answer))
    ):
        stating, support = [literal], 1.0
    if support < WEAK_SUPPORT:
        return Grounding(support, [])
    quoted = [*_lead_in(view, stating), *stating][-MAX_CITATIONS:]
    followed = (link for link in view.links if link and same_name(link.name, answer) >= 0.5)
    link, subject = view.links[stating[0].page], terms(view.pages[stating[0].page].subject)
    is_stated = question.kind not in ("polar", "choice")  # a verdict stands in no one sentence
    return Grounding(
        support=support,
        chain=coverage(question.terms, {t for line in quoted for t in view.pages[line.page].terms}),
        relevance=stating[0].score,
        linked=link.score**0.5 if link and is_stated else 0.0,
        in_place=is_stated * nearness(view.text(stating[0]), answer, question.terms, subject),
        stopped_short=max((bridge.score for bridge in followed), default=0.0),
        citations=[cite(evidence[line.page], view.text(line)) for line in quoted],
    )


def _terms(view: Relevance, line: Line) -> frozenset[str]:
    return terms(view.pages[line.page].subject) | terms(view.text(line))


def _claim(question: Question, answer: str) -> frozenset[str]:
    """The words to look for. A yes, or one of two options, needs evidence on all it is about."""
    if question.options and any(terms(answer) & terms(option) for option in question.options):
        return terms(" ".join(question.options))
    if says_yes_or_no(answer):
        return question.terms
    return terms(answer) - question.terms or terms(answer)


def _cover(view: Relevance, claim: frozenset[str], answer: str) -> list[Line]:
    """The fewest sentences that hold the claim. A name or a value must stand in a single one."""
    is_one_fact = view.question.kind not in ("explain", "polar", "choice")
    most = 1 if is_one_fact and len(claim) <= ONE_FACT_WORDS else MAX_CITATIONS
    chosen: list[Line] = []
    while len(chosen) < most and (holding := [n for n in view.lines if claim & _terms(view, n)]):
        # `lines` is best first, so a tie goes to the sentence that matters most.
        best = max(
            holding, key=lambda n: (len(claim & _terms(view, n)), mentions(view.text(n), answer))
        )
        chosen.append(best)
        claim -= _terms(view, best)
    return chosen


def _is_at_odds(view: Relevance, answer: str, stating: Sequence[Line]) -> bool:
    """Whether the quotes lack a figure or a name that the answer rests on, or deny a yes."""
    question = view.question
    quoted = " ".join(f"{view.pages[line.page].subject} {view.text(line)}" for line in stating)
    if polarity(answer):
        asked_about = terms(" ".join(names(question.text.partition(" ")[2])))
        denied = terms(" ".join(_DENIED.findall(quoted))) & question.terms
        is_denied = polarity(answer) == "yes" and denied and not _DENIED.search(question.text)
        return bool(is_denied or asked_about & question.terms - terms(quoted))
    if question.kind == "explain":  # prose numbers its points, and does sums
        return False
    stated, known = (
        set(_EXACT.findall(t.replace(",", ""))) for t in (answer, f"{quoted} {question.text}")
    )
    return not stated <= known


def _literal(view: Relevance, answer: str) -> Line | None:
    """For answers that have no words to match, such as "US", "€" or one Chinese character."""
    wanted = answer.strip(" .")
    whole = re.compile(
        rf"(?<![A-Za-z\d]){re.escape(wanted)}(?![A-Za-z\d+#]|[.,]\d)",
        re.IGNORECASE if wanted.istitle() and len(wanted) > 1 else 0,
    )
    return next((line for line in view.lines if wanted and whole.search(view.text(line))), None)


def _lead_in(view: Relevance, stating: Sequence[Line]) -> list[Line]:
    """The sentence of another passage that leads from the question to the answer's passage."""
    pages = [view.pages[line.page] for line in stating]
    missing = view.question.terms.difference(*(page.terms for page in pages))
    about = [page.subject for page in pages] + [
        n for line in stating for n in names(view.text(line))
    ]
    links = [name for name in about if not terms(name) <= view.question.terms]
    leading = [
        line
        for line in view.lines
        if missing & _terms(view, line) and any(mentions(view.text(line), name) for name in links)
    ]
    return [max(leading, key=lambda line: len(missing & _terms(view, line)))] if leading else []
