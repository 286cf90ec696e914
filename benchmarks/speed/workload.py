"""Three-hop questions that never repeat, a model that answers them at once, and the agents.

Every name in a question's world ends in that question's tag, so the model needs no memory, and a
prompt or a result shows whose it is. Each agent makes three model calls and three searches, through
the same tool. Surefoot's first search needs no model call, so the others send two in one turn.
"""

import multiprocessing
import random
import re
import string
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, count
from multiprocessing.connection import Connection
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolCallLimitMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_openai import ChatOpenAI

from surefoot import Budget, build_agent
from surefoot.middleware import BudgetMiddleware
from surefoot.policy.text import STOP_WORDS
from tests.servers.openai import OpenAIServer, Request, Say

CALLS = 3
PASSAGES = 5
SMALL, LARGE = 300, 4000  # characters in a passage
LATENCY = 0.2
SURE = "\nConfidence: 0.95\nExplanation: The notes lead to it."
TAG = re.compile(r"\b(?:Mor|Kel|Vor|Ams)q([a-z]{7})\b")

# From the texts of a request's messages, and whether it offers tools, to the reply.
Script = Callable[[Sequence[str], bool], Say]

SEARCHES: Counter[str] = Counter()  # by tag

_random = random.Random(0)
_calls = count()
_shelf: dict[str, list[dict[str, str]]] = {}


def made_up(letters: int) -> str:
    return "".join(_random.choices(string.ascii_lowercase, k=letters))


_VOCABULARY = sorted(STOP_WORDS) + [made_up(_random.randint(4, 10)) for _ in range(30_000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_VOCABULARY) + 1)))


def prose(chars: int) -> str:
    """Sentences of 20 words drawn by Zipf's law, with two names in each."""
    text = ""
    while len(text) < chars:
        words = _random.choices(_VOCABULARY, cum_weights=_ZIPF, k=17)
        words.insert(5, f"{made_up(5)} {made_up(7)}".title())
        words.insert(12, f"{made_up(6).title()},")
        text += f" {words[0].title()} {' '.join(words[1:])}."
    return text


@dataclass(frozen=True)
class Case:
    tag: str

    @classmethod
    def new(cls, chars: int) -> "Case":
        case = cls(made_up(7))
        case.stock(chars)
        return case

    def stock(self, chars: int) -> None:
        """Write its passages, ready to be found once."""
        book, author, town, river = self.names
        facts = {
            book: f"{book} is a novel by the author {author}.",
            author: f"{author} was born in {town}.",
            town: f"{town} is a town on the river {river}.",
        }
        for query, (title, fact) in zip(self.queries, facts.items(), strict=True):
            others = [made_up(8).title() for _ in range(PASSAGES - 1)]
            pages = {title: fact} | {name: f"{name} is a town." for name in others}
            _shelf[query] = [
                {"title": name, "url": name, "text": text + prose(chars - len(text) - 60)}
                for name, text in pages.items()
            ]

    @classmethod
    def named_in(cls, text: str) -> "Case":
        return cls(TAG.findall(text)[-1])

    @property
    def names(self) -> list[str]:
        return [f"{start}q{self.tag}" for start in ("Mor", "Kel", "Vor", "Ams")]

    @property
    def question(self) -> str:
        return f"On which river is the town where the author of {self.names[0]} was born?"

    @property
    def queries(self) -> list[str]:
        return [self.question, f"{self.names[1]} born", f"{self.names[2]} river"]

    @property
    def input(self) -> dict[str, Any]:
        return {"messages": [{"role": "user", "content": self.question}]}

    def check(self, result: dict[str, Any]) -> None:
        assert result["messages"][-1].text.startswith(self.names[-1]), result["messages"][-1]
        assert SEARCHES.pop(self.tag) == CALLS
        assert len(result.get("ledger", range(2 * CALLS))) == 2 * CALLS, result["ledger"]


def three_hops(texts: Sequence[str], has_tools: bool) -> Say:
    if has_tools:
        case = Case.named_in(texts[0])
        due = {1: case.queries[:2], 4: case.queries[2:]}.get(len(texts), [])
        calls = tuple(("search", {"query": query}) for query in due)
        return Say("" if due else case.names[-1], tool_calls=calls)
    ending = texts[-1][-1000:]
    case, searched = Case.named_in(ending), ending.count(". Search: ")
    due = case.queries[searched:]
    return Say((f"Search: {due[0]}" if due else f"Answer: {case.names[-1]}") + SURE)


def as_tool(find: Callable[[str], Any]) -> StructuredTool:
    def search(query: str) -> Any:
        """Search the documents."""
        return find(query)

    async def asearch(query: str) -> Any:
        return find(query)

    return StructuredTool.from_function(search, asearch)


def find(query: str) -> list[dict[str, str]]:
    case = Case.named_in(query)
    query = query if query in case.queries else case.question
    SEARCHES[case.tag] += 1
    if query not in _shelf:  # the case was made in another process
        case.stock(SMALL)
    return _shelf.pop(query)


SEARCH = as_tool(find)


class InstantModel(BaseChatModel):
    """Unlike `ScriptedModel`, it neither reads the whole prompt nor keeps it."""

    script: Script = three_hops
    max_tokens: int | None = None

    @property
    def _llm_type(self) -> str:
        return "instant"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        said = self.script([str(each.content) for each in messages], "tools" in options)
        message = AIMessage(
            said.text,
            tool_calls=[
                {"name": name, "args": arguments, "id": str(next(_calls))}
                for name, arguments in said.tool_calls
            ],
            usage_metadata={"input_tokens": 500, "output_tokens": 12, "total_tokens": 512},
        )
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _agenerate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        return self._generate(messages, **options)


@dataclass(frozen=True)
class Server:
    """The tests' OpenAI server, in a process of its own."""

    url: str
    pipe: Connection

    def model(self) -> ChatOpenAI:
        return ChatOpenAI(model="loopback", base_url=self.url, api_key=OpenAIServer.api_key)

    def requests(self) -> list[tuple[set[str], int]]:
        """For each request since the last call: the tags in it, and the tokens generated."""
        self.pipe.send(None)
        return self.pipe.recv()


@contextmanager
def serving(script: Script = three_hops, latency: float = 0) -> Iterator[Server]:
    ours, theirs = multiprocessing.Pipe()
    arguments = (theirs, script, latency)
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=arguments)
    process.start()
    theirs.close()
    try:
        yield Server(ours.recv(), ours)
    finally:
        process.terminate()
        process.join()


def _serve(pipe: Connection, script: Script, latency: float) -> None:
    def reply(request: Request) -> Say:
        return script(request.texts, "tools" in request.body)

    with OpenAIServer(reply, latency=latency) as server:
        pipe.send(server.url)
        while True:
            pipe.recv()
            seen = [(set(TAG.findall(" ".join(r.texts))), r.output_tokens) for r in server.requests]
            server.reset(reply)
            pipe.send(seen)


def surefoot_agent(model: BaseChatModel) -> Any:
    return build_agent(model, SEARCH)


def limited_agent(model: BaseChatModel, tool: Any = SEARCH, calls: int = 8, **options: Any) -> Any:
    limits = [
        ModelCallLimitMiddleware(run_limit=calls + 1),
        ToolCallLimitMiddleware(run_limit=calls),
    ]
    return create_agent(model, [tool], middleware=limits, **options)


def budgeted_agent(model: BaseChatModel) -> Any:
    return create_agent(model, [SEARCH], middleware=[BudgetMiddleware(Budget())])
