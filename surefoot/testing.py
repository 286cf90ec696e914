"""A scripted model and a canned retriever, for testing your app without a network."""

import re
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, PrivateAttr

from surefoot.policy.text import terms

Line = str | AIMessage | Exception


class Request(NamedTuple):
    messages: list[BaseMessage]
    cap: int | None
    options: dict[str, Any]

    @property
    def prompt(self) -> str:
        """The text of the last message."""
        return str(self.messages[-1].text)


class ScriptedModel(BaseChatModel):
    """Replies from a list, repeating the last, or from a function of the `Request`.

    Like a real model it reports usage and is cut off at its cap; a word counts as a token. An
    exception in the script is raised. `requests` records every call.
    """

    script: Any
    thinking_tokens: int = 0
    max_tokens: int | None = None
    requests: list[Request] = Field(default_factory=list, exclude=True, repr=False)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, script: Sequence[Line] | Callable[[Request], Line], **fields: Any) -> None:
        super().__init__(script=[script] if isinstance(script, str) else script, **fields)  # type: ignore[call-arg]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        request = Request(messages, self.max_tokens, kwargs)
        with self._lock:
            turn = len(self.requests)
            self.requests.append(request)
        script = self.script
        line = script(request) if callable(script) else script[min(turn, len(script) - 1)]
        if isinstance(line, Exception):
            raise line
        message = AIMessage(line) if isinstance(line, str) else line
        return ChatResult(generations=[ChatGeneration(message=self._capped(message, messages))])

    def _capped(self, message: AIMessage, prompt: list[BaseMessage]) -> AIMessage:
        tokens = re.findall(r"\s*\S+", message.text)
        wanted = self.thinking_tokens + len(tokens) + 8 * len(message.tool_calls)
        output = wanted if self.max_tokens is None else min(wanted, self.max_tokens)
        read = sum(len(each.text.split()) for each in prompt)
        return AIMessage(
            "".join(tokens[: max(0, output - self.thinking_tokens)]),
            tool_calls=message.tool_calls if output == wanted else [],
            response_metadata=message.response_metadata
            | {"finish_reason": "stop" if output == wanted else "length"},
            usage_metadata={
                "input_tokens": read,
                "output_tokens": output,
                "total_tokens": read + output,
                "output_token_details": {"reasoning": min(output, self.thinking_tokens)},
            },
        )


class CannedRetriever(BaseRetriever):
    """Finds the `k` of `{title: text}` closest in words to a query. `queries` records each."""

    passages: dict[str, str]
    k: int = 2
    queries: list[str] = Field(default_factory=list)

    def __init__(self, passages: dict[str, str], **fields: Any) -> None:
        super().__init__(passages=passages, **fields)  # type: ignore[call-arg]

    def _get_relevant_documents(self, query: str, *, run_manager: Any) -> list[Document]:
        self.queries.append(query)
        wanted = terms(query)
        shared = {
            title: 2 * len(wanted & terms(title)) + len(wanted & terms(text))
            for title, text in self.passages.items()
        }
        ranked = sorted(filter(shared.get, shared), key=lambda title: -shared[title])
        return [
            Document(self.passages[title], metadata={"title": title, "source": title})
            for title in ranked[: self.k]
        ]
