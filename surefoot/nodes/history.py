"""Earlier steps as the model is shown them: as a log, or as the turns of a chat."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from surefoot.policy.calls import abridged
from surefoot.policy.text import one_line, shorten
from surefoot.prompts import Example
from surefoot.state.records import Action, Move, Step

LABELS: dict[Action, str] = {
    "search": "Search",
    "decompose": "Plan",
    "answer": "Answer",
    "tool": "Call",
}
MAX_MEMORY_FIELD_CHARS = 400


class Recalled(NamedTuple):
    """AUQ's memory of a step: its action, observation, confidence and explanation."""

    number: int
    step: Step
    result: str  # its observation, or the whole output that the observation sums up
    with_confidence: bool

    @property
    def line(self) -> str:
        step, is_summary = self.step, self.result == self.step["observation"]
        fields = [written(step), self.result if is_summary else ""]
        if self.with_confidence and step["confidence"] is not None:
            fields.append(f"Confidence {step['confidence']:.2f}. {step['explanation']}")
        line = f"{self.number}. {' / '.join(_field(each) for each in fields if each)}"
        return line if is_summary else f"{line}\n{quoted(self.result)}"

    def turn(self, request: str) -> Example:
        step = self.step
        thought = f"Thought: {_field(step['thought'])}\n" if step.get("thought") else ""
        confidence = step["confidence"] if self.with_confidence else None
        move = _field(written(step))
        if step["action"] == "tool":
            move = f"{LABELS['tool']}: {abridged(step['content'][0], MAX_MEMORY_FIELD_CHARS)}"
        shown = confidence and round(confidence, 2)
        return Example(request, thought + move, shown, _field(step["explanation"]))


def as_log(lines: Sequence[str]) -> str:
    return "\n".join(["Steps so far:", *lines]) if lines else ""


def as_turns(opening: str, steps: Sequence[Recalled]) -> tuple[list[Example], str]:
    """The exchanges so far, and the request that awaits a reply."""
    if hidden := steps[0].number - 1:
        opening += f"\nSteps taken before these, and no longer shown: {hidden}."
    *answered, last = opening, *(quoted(step.result) for step in steps)
    return [step.turn(request) for step, request in zip(steps, answered, strict=True)], last


def written(move: Move) -> str:
    return f"{LABELS[move['action']]}: {' | '.join(move['content'])}"


def quoted(output: str) -> str:
    """Every line is marked, so that no output can pose as a part of the prompt."""
    return textwrap.indent(output, "> ", lambda line: True)


def latest(texts: Iterable[str], limit: int | None) -> list[str]:
    """As many of the last texts as fit. The very last is shortened if it must be."""
    kept: list[str] = []
    for text in reversed(list(texts)):
        if limit is not None:
            if len(text) > limit:
                return kept or [f"{text[:limit]}…"]
            limit -= len(text)
        kept.insert(0, text)
    return kept


def _field(text: str) -> str:
    return shorten(one_line(text), MAX_MEMORY_FIELD_CHARS)
