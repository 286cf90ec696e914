"""The user's tools: how they are offered to the model, and how a call is read from its reply."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, cast

from langchain_core.tools import BaseTool
from langchain_core.tools import tool as as_tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from surefoot.config import Settings
from surefoot.errors import UsageError
from surefoot.model.capped import CappedModel
from surefoot.model.reply import Reply
from surefoot.model.tool_calls import stated_in, with_confidence, without_confidence
from surefoot.policy.calls import call_move, name_of, parse_call
from surefoot.policy.replies import parse_stated
from surefoot.policy.text import one_line
from surefoot.state.records import Move


class Toolbox:
    def __init__(self, tools: Sequence[Any], model: CappedModel) -> None:
        if not isinstance(tools, list | tuple):
            raise UsageError(f"tools must be a list, not a {type(tools).__name__}.")
        checked = [_checked(each) for each in tools]
        name, count = Counter(each.name for each in checked).most_common(1)[0]
        if count > 1:
            raise UsageError(f"Two tools are named {name!r}. Rename one.")
        self.tools = {each.name: each for each in checked}
        self._schemas = [convert_to_openai_tool(each)["function"] for each in checked]
        self._parameters = {
            name: list(schema.get("parameters", {}).get("properties", {}))
            for name, schema in zip(self.tools, self._schemas, strict=True)
        }
        self._model = model
        self._plain = model.tool_options(checked)
        self._with_confidence = model.tool_options([with_confidence(each) for each in checked])

    def is_native(self, settings: Settings) -> bool:
        if settings.tool_calling == "auto":
            return bool(self._plain) and self._model.calls_tools
        if settings.tool_calling == "native" and not self._plain:
            raise UsageError(
                f"{self._model.name} has no native tool calls. Use tool_calling='text'."
            )
        return settings.tool_calling == "native"

    def request_options(self, *, verbalize: bool) -> dict[str, Any]:
        """What puts the tools on a native request."""
        return self._with_confidence if verbalize else self._plain

    @property
    def listing(self) -> str:
        """The tools, for a model that calls them in text."""
        return "\n".join(["Tools:", *map(_described, self._schemas)])

    def is_call(self, text: str) -> bool:
        """Whether the text is nothing but a call to one of the tools."""
        return name_of(text) in self.tools and text.endswith(")")

    def read(self, reply: Reply) -> Move | None:
        """The reply's first call, native or written. One step runs one call."""
        message = reply.message
        if not (message.tool_calls or message.invalid_tool_calls):
            return parse_call(reply.text, self._parameters, cut=reply.cut)
        if reply.cut:  # clients complete cut-off JSON, so these arguments may be partial
            return None
        if not message.tool_calls:
            broken = message.invalid_tool_calls[0]
            return call_move(broken["name"] or "", broken["args"] or "", None, "")
        stated = stated_in(message.tool_calls[0]["args"])
        confidence, explanation = parse_stated(reply.text) if stated.confidence is None else stated
        call = without_confidence(message).tool_calls[0]
        return call_move(call["name"], call["args"], confidence, explanation or stated.explanation)


def _checked(given: Any) -> BaseTool:
    if isinstance(given, BaseTool):
        return given
    if callable(given) and getattr(given, "__name__", "").isidentifier() and given.__doc__:
        return cast(BaseTool, as_tool(given))
    raise UsageError(f"A tool is a LangChain tool or a function with a docstring, not {given!r}.")


def _described(schema: dict[str, Any]) -> str:
    parameters = schema.get("parameters", {})
    arguments = ", ".join(
        f"{name}{'' if name in parameters.get('required', ()) else '?'}: "
        + (
            str(shape["type"])
            if shape.keys() == {"type"}
            else json.dumps(shape, ensure_ascii=False)
        )
        for name, shape in parameters.get("properties", {}).items()
    )
    return f"- {schema['name']}({arguments}): {one_line(schema.get('description', ''))}"
