"""How far the evidence bears an answer out, and the sentences that do so."""

from collections.abc import Sequence
from typing import NamedTuple

from surefoot.policy.question import Question
from surefoot.policy.text import coverage, mentions, names, sentences, shorten, terms
from surefoot.policy.values import polarity
from surefoot.state.records import Citation, Passage

MAX_CITATIONS = 4
MAX_QUOTE_CHARS = 600


class Grounding(NamedTuple):
    support: float  # how much of the answer the quoted sentences contain
    chain: float  # how much of the question their passages account for
    citations: list[Citation]


class _Line(NamedTuple):
    passage: Passage
    text: str


def cite(passage: Passage, sentence: str) -> Citation:
    quote = shorten(sentence, MAX_QUOTE_CHARS)
    return Citation(source=passage["source"], title=passage["title"], quote=quote)


def ground(question: Question, answer: str, evidence: Sequence[Passage]) -> Grounding:
    claim = _claim(question, answer)
    lines = [_Line(passage, text) for passage in evidence for text in sentences(passage["text"])]
    stating = _cover(claim, lines, question, answer)
    support = coverage(claim, {term for line in stating for term in _terms(line)})
    if support < 0.5:
        return Grounding(support, 0.0, [])
    quoted = [*_bridges(question, stating, lines), *stating][-MAX_CITATIONS:]
    known = {term for line in quoted for term in passage_terms(line.passage)}
    citations = [cite(line.passage, line.text) for line in quoted]
    return Grounding(support, coverage(question.terms, known), citations)


def passage_terms(passage: Passage) -> frozenset[str]:
    return terms(passage["title"]) | terms(passage["text"])


def _terms(line: _Line) -> frozenset[str]:
    return terms(line.passage["title"]) | terms(line.text)


def _claim(question: Question, answer: str) -> frozenset[str]:
    """The words to look for. A yes, or one of two options, needs evidence on all it is about."""
    if question.options:
        return terms(" ".join(question.options))
    if question.kind == "polar" and polarity(answer):
        return question.terms
    return terms(answer) - question.terms or terms(answer)


def _cover(
    claim: frozenset[str], lines: Sequence[_Line], question: Question, answer: str
) -> list[_Line]:
    """The fewest sentences that hold the claim. A name or a value must stand in a single one."""
    is_one_fact = question.kind not in ("explain", "polar", "choice") and len(claim) <= 3
    chosen: list[_Line] = []
    while lines and len(chosen) < (1 if is_one_fact else MAX_CITATIONS):
        best = max(
            lines,
            key=lambda line: (
                len(claim & _terms(line)),
                mentions(line.text, answer),
                len(question.terms & _terms(line)) + len(_bridges(question, [line], lines)) * 2
                if claim & _terms(line)
                else 0,
            ),
        )
        if not claim & _terms(best):
            break
        chosen.append(best)
        claim -= _terms(best)
    return chosen


def _bridges(question: Question, stating: Sequence[_Line], lines: Sequence[_Line]) -> list[_Line]:
    """The sentence of another passage that leads from the question to the answer's passage."""
    missing = question.terms.difference(*(passage_terms(line.passage) for line in stating))
    if not missing:
        return []
    about = [name for line in stating for name in (line.passage["title"], *names(line.text))]
    links = [name for name in about if not terms(name) <= question.terms]
    leading = [
        line
        for line in lines
        if missing & _terms(line) and any(mentions(line.text, name) for name in links)
    ]
    return [max(leading, key=lambda line: len(question.terms & _terms(line)))] if leading else []
