"""Put a confidence on native tool calls, read it back, and compare two calls.

Many models write no text beside a tool call, so the confidence and its explanation travel as two
extra arguments. They come last, as AUQ asks for the action first, and never reach the tool.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from surefoot.errors import UsageError

CONFIDENCE = "action_confidence"
EXPLANATION = "action_explanation"

_ARGUMENTS = {
    CONFIDENCE: {
        "type": "number",
        "description": "Your probability, from 0 to 1, that this call is the right next step.",
    },
    EXPLANATION: {
        "type": "string",
        "description": "One sentence: what supports this call, and what you still doubt or lack.",
    },
}


class Stated(NamedTuple):
    """What the model said of its own action. A confidence of None is unknown."""

    confidence: float | None
    explanation: str


def with_confidence(tool: BaseTool | dict[str, Any]) -> dict[str, Any]:
    """The tool's schema, for `bind_tools`. A provider's built-in tool is returned as it is."""
    if isinstance(tool, dict) and not tool.keys() & {"function", "parameters", "input_schema"}:
        return tool
    function = convert_to_openai_tool(tool)["function"]
    parameters = function.get("parameters", {})
    properties = parameters.get("properties", {})
    if taken := sorted(properties.keys() & _ARGUMENTS.keys()):
        raise UsageError(f"Rename the argument {taken[0]!r} of {function['name']!r}: it is ours.")
    extended = parameters | {
        "type": "object",
        "properties": properties | {name: dict(schema) for name, schema in _ARGUMENTS.items()},
        "required": [*parameters.get("required", []), *_ARGUMENTS],
    }
    # A bare function, since `bind_tools` would not apply `strict` to one wrapped as a tool.
    return {**function, "parameters": extended}


def read_confidence(calls: Sequence[ToolCall]) -> Stated:
    """Parallel calls are one action, as sure as the least sure of them."""
    each = (stated_in(call["args"]) for call in calls)
    return min(each, key=lambda s: -1 if s.confidence is None else s.confidence)


def stated_in(
    values: Mapping[str, Any], confidence: str = CONFIDENCE, explanation: str = EXPLANATION
) -> Stated:
    return Stated(
        _share(values.get(confidence)), " ".join(str(values.get(explanation) or "").split())
    )


def without_confidence(message: AIMessage) -> AIMessage:
    """The message with its calls as the tools expect them."""
    calls = [call | {"args": _own_arguments(call)} for call in message.tool_calls]
    # Some providers keep a raw copy of the calls here.
    extras = {k: v for k, v in message.additional_kwargs.items() if k != "tool_calls"}
    return message.model_copy(update={"tool_calls": calls, "additional_kwargs": extras})


def showing_confidence(message: AIMessage, stated: Stated) -> AIMessage:
    """An earlier message with its confidence put back, for the model to read."""
    shown = {CONFIDENCE: stated.confidence, EXPLANATION: stated.explanation}
    calls = [call | {"args": call["args"] | shown} for call in message.tool_calls]
    return message.model_copy(update={"tool_calls": calls})


def written(call: ToolCall) -> str:
    """The call on one line, for a prompt or a trace."""
    return f"{call['name']}({json.dumps(_own_arguments(call), ensure_ascii=False, default=str)})"


def call_key(call: ToolCall) -> str:
    """Equal for calls that differ only in id, confidence, argument order, case or spacing."""
    return json.dumps([call["name"], _folded(_own_arguments(call))], sort_keys=True, default=str)


def _own_arguments(call: ToolCall) -> dict[str, Any]:
    return {name: value for name, value in call["args"].items() if name not in _ARGUMENTS}


def _share(value: Any) -> float | None:
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return share if 0 <= share <= 1 else None


def _folded(value: Any) -> Any:
    if isinstance(value, str):
        return " ".join(value.casefold().split())
    if isinstance(value, dict):
        return {name: _folded(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_folded(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
