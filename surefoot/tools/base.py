"""One interface over every kind of search: a query in, passages out, one backend request."""

import asyncio
import inspect
import re
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import run_in_executor
from langchain_core.tools import BaseTool, StructuredTool, Tool, ToolException
from langchain_core.utils.function_calling import convert_to_json_schema

from surefoot.errors import SearchError, UsageError
from surefoot.state.records import Passage
from surefoot.tools.results import to_passages

QUERY_ARGUMENTS = ("query", "q", "search_query", "question", "search_term", "keywords", "input")
NO_RESULTS = re.compile(r"\bno (?:\w+ ){0,3}results?\b", re.IGNORECASE)


def as_search(search: object) -> Runnable[str, list[Passage]]:
    """Adapt a retriever, tool, Runnable or function. Nothing is retried here."""
    if isinstance(search, Search):
        return search
    if isinstance(search, BaseTool):
        return Search(_Tool(search))
    if isinstance(search, Runnable) and not isinstance(search, BaseLanguageModel):
        return Search(search)
    if callable(search) and not isinstance(search, type | Runnable):
        return Search(_Function(search))
    if hasattr(search, "as_retriever") and not isinstance(search, type):
        raise UsageError(f"search is a store. Pass {type(search).__name__}.as_retriever().")
    given = f"the class {search.__name__}" if isinstance(search, type) else type(search).__name__
    raise UsageError(
        "search must be Documents(path), Tavily(), a LangChain retriever, tool or Runnable, "
        f"or a function of one query string, not {given}."
    )


class Search(Runnable[str, list[Passage]]):
    """Calls the backend once. Callbacks see the backend's run, with no wrapper run around it."""

    def __init__(self, backend: Runnable[str, Any]) -> None:
        self.backend = backend
        self.name: str = backend.get_name()
        self.async_only = _is_async_only(backend.tool if isinstance(backend, _Tool) else backend)

    def invoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Passage]:
        if self.async_only:
            return _wait_for(self.ainvoke(input, config, **kwargs))  # type: ignore[no-any-return]
        try:
            found = self.backend.invoke(input, config, **kwargs)
        except NotImplementedError:  # How an async-only subclass refuses a sync call.
            found = _wait_for(self.backend.ainvoke(input, config, **kwargs))
        return to_passages(found, self.name)

    async def ainvoke(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[Passage]:
        return to_passages(await self.backend.ainvoke(input, config, **kwargs), self.name)


class _Tool(Runnable[str, Any]):
    def __init__(self, tool: BaseTool) -> None:
        # A tool that handles its own errors returns them as text, which would pass for evidence.
        unhandled = {"handle_tool_error": False, "handle_validation_error": False}
        handles_errors = tool.handle_tool_error or tool.handle_validation_error
        self.tool = tool.model_copy(update=unhandled) if handles_errors else tool
        self.name: str = tool.name
        self.argument = _query_argument(tool)
        self.has_artifact = tool.response_format == "content_and_artifact"

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with _tool_errors(self.name):
            return self._unpack(self.tool.invoke(self._call(input), config, **kwargs))
        return None

    async def ainvoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with _tool_errors(self.name):
            return self._unpack(await self.tool.ainvoke(self._call(input), config, **kwargs))
        return None

    def _call(self, query: str) -> dict[str, Any]:
        arguments = {self.argument: query}
        if not self.has_artifact:
            return arguments
        # Only a full tool call returns the artifact, which is where the sources are.
        return {"type": "tool_call", "id": uuid4().hex, "name": self.name, "args": arguments}

    def _unpack(self, reply: Any) -> Any:
        if not self.has_artifact:
            return reply
        return to_passages(reply.artifact, self.name, strict=False) or reply.content


class _Function(Runnable[str, Any]):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name: str = getattr(function, "__name__", type(function).__name__)
        try:
            inspect.signature(function).bind("query")
        except TypeError:
            raise UsageError(f"search function {self.name} must take one query string.") from None

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self._call_with_config(self._call, input, config)

    async def ainvoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await self._acall_with_config(self._acall, input, config)

    def _call(self, query: str) -> Any:
        found = self.function(query)
        return _wait_for(found) if inspect.isawaitable(found) else _drained(found)

    async def _acall(self, query: str) -> Any:
        if inspect.iscoroutinefunction(self.function):
            return await self.function(query)
        found = await run_in_executor(None, lambda: _drained(self.function(query)))
        return await found if inspect.isawaitable(found) else found


def _is_async_only(backend: object) -> bool:
    wraps_function = isinstance(backend, RunnableLambda | StructuredTool | Tool)
    return wraps_function and getattr(backend, "func", None) is None


def _drained(found: Any) -> Any:
    """A generator does its work as it is read, and that work belongs inside the traced call."""
    return list(found) if isinstance(found, Iterator) else found


def _query_argument(tool: BaseTool) -> str:
    arguments = tool.args
    schema = tool.tool_call_schema
    described = schema if isinstance(schema, dict) else convert_to_json_schema(schema)
    query_like = [name for name in QUERY_ARGUMENTS if name in arguments]
    match described.get("required") or query_like[:1] or list(arguments):
        case [str(name)] if arguments.get(name, {}).get("type", "string") == "string":
            return name
    raise UsageError(
        f"search tool {tool.name} must need only one string, the query, but takes "
        f"({', '.join(arguments)}). Wrap it in a function that fills in the rest."
    )


@contextmanager
def _tool_errors(name: str) -> Iterator[None]:
    """Some tools, langchain-tavily's among them, raise when they merely find nothing."""
    try:
        yield
    except ToolException as error:
        if not NO_RESULTS.search(str(error)):
            raise SearchError(f"{name} failed: {' '.join(str(error).split())}") from error


def _wait_for(pending: Awaitable[Any]) -> Any:
    async def wait() -> Any:
        return await pending

    return asyncio.run_coroutine_threadsafe(wait(), _background_loop()).result()


@cache
def _background_loop() -> asyncio.AbstractEventLoop:
    """One lasting loop, since async clients keep connections that die with their loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="surefoot-search", daemon=True).start()
    return loop
