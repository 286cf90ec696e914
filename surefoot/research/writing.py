"""Choose the notes for each part of the report, and have the model write from them."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from surefoot.concurrency import gather
from surefoot.meter import Meter
from surefoot.policy.excerpts import excerpts
from surefoot.policy.markup import unemphasised
from surefoot.policy.question import analyse
from surefoot.policy.support import cite
from surefoot.policy.text import one_line, sentences
from surefoot.prompts import Prompt, request
from surefoot.research.allowance import Allowance
from surefoot.research.claims import is_finished, without_references
from surefoot.research.prompts import ResearchPrompts
from surefoot.research.state import Section
from surefoot.state.records import Citation, Passage
from surefoot.state.schema import Update

_LIST_ITEM = re.compile(r"^[ \t]{0,8}[-*•] .*[^\s:](?=[ \t]{0,8}\n)", re.MULTILINE)


class _Part(NamedTuple):
    prompt: Prompt
    question: str
    notes: list[Citation]
    context: str


def notes_from(question: str, passages: Sequence[Passage], limit: int | None) -> list[Citation]:
    """The sentences that matter most, within `limit` characters."""
    chosen = " ".join(passage["text"] for passage in excerpts(analyse(question), passages, limit))
    return [
        note
        for passage in passages
        for sentence in sentences(passage["text"])
        if not sentence.startswith("#") and (note := cite(passage, sentence))["quote"] in chosen
    ]


def section_notes(now: Allowance, section: Section) -> list[Citation]:
    """The agent's own quotes come first."""
    passages = [now.state["evidence"][index] for index in section["passages"]]
    others = notes_from(section["question"], passages, now.settings.evidence_chars)
    return distinct([*_quotes(section), *others])


def summary_notes(now: Allowance) -> list[Citation]:
    return distinct(note for section in now.state["sections"] for note in _quotes(section))


def distinct(notes: Iterable[Citation]) -> list[Citation]:
    return list({tuple(note.values()): note for note in notes}.values())


def parts_to_write(now: Allowance) -> list[int | None]:
    """Sections with evidence, in the plan's order of importance; then None, for the summary."""
    sections = now.state["sections"]
    parts: list[int | None] = [at for at, section in enumerate(sections) if section["passages"]]
    has_summary = now.settings.summary and sum(bool(_quotes(s)) for s in sections) > 1
    return [*parts, None] if has_summary else parts


async def write(now: Allowance, meter: Meter, prompts: ResearchPrompts) -> Update:
    parts = parts_to_write(now)[: now.parts_within(meter.output_tokens_left)]
    shares = zip(meter.split(len(parts)), parts, strict=True)
    written = await gather([_draft(now, share, _part(now, prompts, at)) for share, at in shares])
    drafts = dict(zip(parts, written, strict=True))
    sections = [s | {"draft": drafts.get(at, "")} for at, s in enumerate(now.state["sections"])]
    return {"sections": sections, "summary_draft": drafts.get(None, "")}


def _part(now: Allowance, prompts: ResearchPrompts, index: int | None) -> _Part:
    state = now.state
    if index is None:
        return _Part(prompts.summary, state["asked"], summary_notes(now), state["conversation"])
    section = state["sections"][index]
    notes, finding = section_notes(now, section), section["finding"]
    if now.settings.unmatched == "drop":
        return _Part(prompts.plain_section, section["question"], notes, "")
    doubts = [state["plan"]["concern"], *(finding["concerns"] if finding else [])]
    context = f"The report is about: {state['asked']}\nDoubts so far: {one_line(' '.join(doubts))}"
    return _Part(prompts.section, section["question"], notes, context)


async def _draft(now: Allowance, meter: Meter, part: _Part) -> str:
    lines = [
        f"{'-' if now.settings.unmatched == 'drop' else f'[{number}]'} "
        + one_line(f"{note['title']}: {note['quote']}".removeprefix(": "))
        for number, note in enumerate(part.notes, 1)
    ]

    def with_notes(chars: int | None) -> list[BaseMessage]:
        # The last ones go, so that the rest keep their numbers.
        count = chars and max(1, sum(end <= chars for end in accumulate(map(len, lines))))
        asked = request(part.question, (), "\n".join(["Notes:", *lines[:count]]), part.context)
        return part.prompt.messages(asked, today=now.state["today"])

    reply = await meter.generate(with_notes, now.settings.section_tokens)
    if reply is None:
        return ""
    text = _LIST_ITEM.sub(lambda m: _finished(m[0]), unemphasised(reply.text))
    if not reply.cut:
        return _finished(text)
    # Even a last sentence that ends in a full stop may be cut, as in "It costs 3."
    unfinished = sentences(text)[-1:]
    return text.rpartition(unfinished[0])[0] if unfinished else ""


def _finished(text: str) -> str:
    """Only finished sentences are checked, and models leave the stop off items of a list."""
    return f"{text}." if text and not is_finished(without_references(text)) else text


def _quotes(section: Section) -> list[Citation]:
    return section["finding"]["citations"] if section["finding"] else []
