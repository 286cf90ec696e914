"""Read a reply as a proposed action: tool calls or a final answer, with a confidence."""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage
from pydantic_core import to_jsonable_python

from surefoot.middleware.base import Response
from surefoot.model.tool_calls import (
    Stated,
    call_key,
    read_confidence,
    stated_in,
    without_confidence,
    written,
)
from surefoot.policy.calls import REPEAT_PENALTY, fruitless_repeats
from surefoot.policy.consistency import equivalent
from surefoot.policy.markup import from_the_number, without_divider
from surefoot.policy.replies import parse_confidence
from surefoot.policy.text import one_line
from surefoot.state.records import Move

# The two closing lines, in either order. Such labels earlier in an answer belong to the answer.
_CONFIDENCE = (
    r"(?:^[ \t>#*_-]{0,8}|(?<=[.!?] ))confidence(?: level| score)?"
    r"[*_]{0,2} ?[:：][*_ ]*([^\n]{0,2000}?)"
)
_EXPLANATION = r"[\s>#*_-]{0,12}explanation[*_]{0,2} ?[:：][*_ ]*((?:[^\n]|\n(?!\n)){0,2000}?)"
_FLAGS = re.IGNORECASE | re.MULTILINE
_USUAL = re.compile(rf"{_CONFIDENCE}(?:{_EXPLANATION})?\Z", _FLAGS)
_EXPLANATION_FIRST = re.compile(rf"^{_EXPLANATION}\Z", _FLAGS)


class Proposal(NamedTuple):
    response: Response  # free of the confidence, and ready to be returned
    calls: list[ToolCall]  # empty for a final answer
    text: str
    stated: Stated
    repeats: int

    @property
    def confidence(self) -> float:
        """Unknown counts as none, and each fruitless repeat halves it."""
        return (self.stated.confidence or 0.0) * REPEAT_PENALTY**self.repeats

    @property
    def move(self) -> Move:
        """The form that the vote takes."""
        return Move(
            action="search" if self.calls else "answer",
            content=sorted(map(call_key, self.calls)) or [self.text],
            stated_confidence=self.confidence,
            explanation=self.stated.explanation,
            token_probability=None,
        )


def read(response: Response, turn: Sequence[AnyMessage]) -> Proposal:
    """`turn` is the messages since the user's last."""
    message, *rest = response.result
    assert isinstance(message, AIMessage)
    message, stated = _without_closing_lines(message)
    calls, text = message.tool_calls, str(message.text)
    if (structured := response.structured_response) is not None:
        fields = to_jsonable_python(structured, fallback=str)
        own = fields if isinstance(fields, Mapping) else {}
        calls, text = [], json.dumps(fields, ensure_ascii=False, sort_keys=True)
        stated = stated_in(own, "confidence", "explanation")
    elif calls:
        in_arguments = read_confidence(calls)
        stated = stated if in_arguments.confidence is None and stated.confidence else in_arguments
        text = "\n".join(map(written, calls))
    clean: Response = dataclasses.replace(response, result=[without_confidence(message), *rest])
    repeats = min((_fruitless_repeats(call, turn) for call in calls), default=0)
    return Proposal(clean, calls, text, stated, repeats)


def same_move(first: Move, second: Move) -> bool:
    """Similar arguments are not the same call, nor are similar records the same answer."""
    if first["action"] == "answer" and not is_record(first):
        return equivalent(first, second)
    return first["content"] == second["content"]


def is_record(move: Move) -> bool:
    return move["content"][0].startswith(("{", "["))


def _fruitless_repeats(call: ToolCall, turn: Sequence[AnyMessage]) -> int:
    key, results = call_key(call), []
    ids: set[str | None] = set()
    for message in turn:
        if isinstance(message, AIMessage):
            ids = {each["id"] for each in message.tool_calls if call_key(each) == key}
        elif isinstance(message, ToolMessage) and message.tool_call_id in ids:
            results.append(message.content)
    return fruitless_repeats(results)


def _without_closing_lines(message: AIMessage) -> tuple[AIMessage, Stated]:
    text = str(message.text).rstrip()
    if not (found := _USUAL.search(text)):
        return message, Stated(None, "")
    answer, explanation = text[: found.start()].rstrip(), found[2]
    if explanation is None and (earlier := _EXPLANATION_FIRST.search(answer)):
        answer, explanation = answer[: earlier.start()].rstrip(), earlier[1]
    confidence = parse_confidence(from_the_number(found[1]))
    answer, stated = without_divider(answer), Stated(confidence, one_line(explanation or ""))
    return message.model_copy(update={"content": _prefix(message.content, len(answer))}), stated


def _prefix(content: str | list[Any], length: int) -> str | list[Any]:
    """The first `length` characters of text. Blocks of other kinds are all kept."""
    if isinstance(content, str):
        return content[:length]
    kept = []
    for block in content:
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        if block.get("type") != "text":
            kept.append(block)
        elif text := block["text"][:length]:
            kept.append(block | {"text": text})
            length -= len(text)
    return kept
