"""The last request of a run that must stop: no tools, and a request for the answer."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    ToolMessage,
    merge_message_runs,
)

from surefoot.middleware.base import Request
from surefoot.state.records import StopReason

_CAUSES: dict[StopReason, str] = {
    "overrun": "the model's server went over a cap",
    "model_error": "the model kept failing",
    "recursion_limit": "the run reached its step limit",
    "tool_budget": "the tool calls are spent, and the model wrote no answer",
    "token_budget": "too few output tokens were left, hidden reasoning included",
    "input_budget": "too few input tokens were left",
    "deadline": "the time ran out",
}


def without_tools(request: Request, answer_now: str, cap: int, chars: int | None) -> Request:
    """Earlier calls become plain text, with each result cut to `chars`.

    Some providers refuse a history of tool calls with no tools declared, and others ignore
    `tool_choice="none"`. Text is the one form that they all accept.
    """
    ask = HumanMessage(answer_now.format(words=cap // 2))
    messages = merge_message_runs([*_as_text(request.messages, chars), ask])
    settings = {k: v for k, v in request.model_settings.items() if k != "parallel_tool_calls"}
    return request.override(
        messages=cast(list[AnyMessage], messages),
        tools=[],
        tool_choice=None,
        model_settings=settings,
    )


def notice(reason: StopReason) -> AIMessage:
    return AIMessage(f"No answer could be written: {_CAUSES[reason]}.")


def _as_text(messages: Sequence[AnyMessage], chars: int | None) -> Iterator[AnyMessage]:
    calls: dict[str | None, str] = {}
    for message in messages:
        if isinstance(message, AIMessage):
            calls |= {call["id"]: f"{call['name']}({call['args']})" for call in message.tool_calls}
            if message.text.strip():
                yield AIMessage(str(message.text))
        elif isinstance(message, ToolMessage):
            heading = f"Tool result of {calls.get(message.tool_call_id, message.name)}:"
            is_cut = chars is not None and len(message.text) > chars
            content = f"{message.text[:chars]}… (cut)" if is_cut else message.content
            yield HumanMessage(_headed(heading, content))
        else:
            yield message


def _headed(heading: str, content: str | list[Any]) -> str | list[Any]:
    if isinstance(content, str):
        return f"{heading}\n{content}"
    return [{"type": "text", "text": b} if isinstance(b, str) else b for b in [heading, *content]]
