"""The report as Markdown. Only this module writes reference numbers and links."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from surefoot.policy.text import one_line, shorten
from surefoot.research.allowance import WEAK
from surefoot.research.claims import without_references
from surefoot.research.labels import Labels, labels_for
from surefoot.research.state import Claim, Section
from surefoot.research.writing import distinct
from surefoot.state.records import Citation, Spend

MAX_HEADING_CHARS = 300
SENTENCES_PER_PARAGRAPH = 5
MARK = "†"

_MARKUP = re.compile(r"[\\`*_\[\]<>~$]|&(?=#?\w+;)|^[#+=-]|(?<=^\d)[.)](?= )")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render(
    question: str,
    summary: Sequence[Claim],
    sections: Sequence[Section],
    spent: Spend,
    limits: Mapping[str, float | None],
) -> tuple[str, list[Citation]]:
    """The report, and its citations in the order of their numbers."""
    labels = labels_for(question)
    disagreements = [claim for section in sections for claim in section["disagreements"]]
    claims = [*summary, *(c for section in sections for c in section["claims"]), *disagreements]
    cited = distinct(citation for claim in claims for citation in claim["citations"])
    weak = [section for section in sections if section["confidence"] < WEAK]
    blocks = [f"# {_heading(question)}", *_paragraphs(summary, cited)]
    for section in sections:
        if len(sections) > 1 or section["question"] != one_line(question):
            blocks.append(f"## {_heading(section['question'])}")
        label = labels.guess if section in weak else labels.answer
        answers = (claim for claim in section["claims"] if claim["kind"] == "answer")
        blocks += (f"**{label}:** {_cited(answer, cited)}" for answer in answers)
        blocks += _paragraphs(section["claims"], cited) if section["claims"] else [labels.nothing]
        blocks.append(f"*{labels.confidence}: {section['confidence']:.2f}*")
    if any(claim["kind"] == "unmatched" for claim in claims):
        blocks.append(f"{MARK} {labels.unmatched}")
    closing = {
        labels.disagreements: [f"- {_cited(claim, cited)}" for claim in disagreements],
        labels.open_questions: [f"- {_heading(section['question'])}" for section in weak],
        labels.sources: [f"- [{n}] {_source(citation)}" for n, citation in enumerate(cited, 1)],
        labels.spend: [_spend(spent, limits, labels)],
    }
    for heading, lines in closing.items():
        blocks += [f"## {heading}", "\n".join(lines)] if lines else []
    return "\n\n".join(blocks) + "\n", cited


def _paragraphs(claims: Sequence[Claim], cited: list[Citation]) -> Iterator[str]:
    prose = [_cited(c, cited) for c in claims if c["kind"] in ("matched", "unmatched")]
    for start in range(0, len(prose), SENTENCES_PER_PARAGRAPH):
        yield " ".join(prose[start : start + SENTENCES_PER_PARAGRAPH])
    yield from (f"> {_cited(c, cited)}" for c in claims if c["kind"] == "quote")


def _cited(claim: Claim, cited: list[Citation]) -> str:
    # A source's own footnote numbers would pass for ours.
    text = _escaped(without_references(claim["text"]))
    if claim["kind"] == "quote" and text[-1:].isalnum():
        text += "…"
    numbers = sorted({cited.index(citation) + 1 for citation in claim["citations"]})
    return f"{text} {''.join(f'[{n}]' for n in numbers)}{MARK * (claim['kind'] == 'unmatched')}"


def _source(citation: Citation) -> str:
    source, title = citation["source"], citation["title"]
    if source.startswith(("http://", "https://")):
        name = f"[{_escaped(title or source)}]({quote(source, safe=':/?#@!$&+,;=%')})"
    else:
        name = _escaped(", ".join(dict.fromkeys(filter(None, [title, source]))))
    return f"{name}: “{_escaped(citation['quote'])}”".removeprefix(": ")


def _spend(spent: Spend, limits: Mapping[str, float | None], labels: Labels) -> str:
    amounts = {
        name: f"{amount:,}" + ("" if limits.get(name) is None else f" / {limits[name]:,}")
        for name, amount in spent.items()
    }
    return labels.spent.format(**amounts)


def _heading(text: str) -> str:
    whole = one_line(text)
    short = shorten(whole, MAX_HEADING_CHARS)
    return _escaped(short) + "…" * (short != whole)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _CONTROL.sub("", one_line(text)))
