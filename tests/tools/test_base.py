import asyncio

import pytest
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool, Tool, ToolException, create_retriever_tool, tool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from surefoot.errors import CredentialsError, SearchError, UsageError
from surefoot.tools.base import as_search
from surefoot.tools.results import MAX_PASSAGE_CHARS, to_passages


def echo(query):
    return [Document(f"about {query}", metadata={"source": "a.md", "title": "A"})]


async def async_echo(query):
    await asyncio.sleep(0)
    return echo(query)


def generating_echo(query):
    yield from echo(query)


class EchoRetriever(BaseRetriever):
    def _get_relevant_documents(self, query):
        return echo(query)


@tool
def with_options(limit: int = 3, query: str = ""):
    """Search."""
    return echo(query)


@tool
async def async_tool(topic: str):
    """Search."""
    return echo(topic)


BACKENDS = {
    "function": echo,
    "async function": async_echo,
    "generator": generating_echo,
    "lambda returning a coroutine": lambda query: async_echo(query),
    "retriever": EchoRetriever(),
    "runnable": RunnableLambda(echo),
    "async runnable": RunnableLambda(async_echo),
    "tool with options": with_options,
    "async tool": async_tool,
    "single-input tool": Tool("find", echo, "Search."),
    "JSON-schema tool": StructuredTool(
        name="find", func=echo, args_schema={"properties": {"query": {"type": "string"}}}
    ),
    "artifact tool": create_retriever_tool(
        EchoRetriever(), "find", "Search.", response_format="content_and_artifact"
    ),
}


@pytest.mark.parametrize("kind", BACKENDS)
def test_every_backend_gives_passages_in_one_visible_run(kind, call):
    collector = RunCollectorCallbackHandler()
    passages = call(as_search(BACKENDS[kind]), "owls", {"callbacks": [collector]})
    assert passages == [{"source": "a.md", "title": "A", "text": "about owls"}]
    assert len(collector.traced_runs) == 1


def test_async_function_works_under_invoke_inside_a_running_loop():
    async def notebook_cell():
        return as_search(async_echo).invoke("owls")

    assert asyncio.run(notebook_cell())[0]["text"] == "about owls"


def test_a_failure_is_raised_and_not_retried(call):
    queries = []

    def failing(query):
        queries.append(query)
        raise ConnectionError("down")

    with pytest.raises(ConnectionError):
        call(as_search(failing), "owls")
    assert queries == ["owls"]


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (None, []),
        (["", "  ", None, {"content": None}, {}], []),
        ({"query": "q", "results": []}, []),
        ("[]", []),
        ("plain", [("backend", "", "plain")]),
        ("[1] cited", [("backend", "", "[1] cited")]),
        ('{"height": 3}', [("backend", "", '{"height": 3}')]),
        ('[{"snippet": "s", "link": "u"}]', [("u", "", "s")]),
        ({"results": [{"content": "c", "url": "u", "title": None}]}, [("u", "", "c")]),
        ([{"page_content": "p", "metadata": {"source": 7, "Title": "T"}}], [("7", "T", "p")]),
        ([(Document("scored", id="d1"), 0.5)], [("d1", "", "scored")]),
        ("x" * 30_000, [("backend", "", "x" * MAX_PASSAGE_CHARS)]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_results_are_normalised(found, expected):
    assert [tuple(passage.values()) for passage in to_passages(found, "backend")] == expected


def test_results_of_unknown_shape_are_not_mistaken_for_none():
    with pytest.raises(SearchError, match=r"no text field \(found: blurb\)"):
        to_passages([{"blurb": "hello"}], "backend")


@pytest.mark.parametrize(
    ("error", "retryable", "final"),
    [
        (ValueError("Error 429: slow down"), True, False),
        (ValueError("Error 432: plan spent"), False, True),
        (ValueError("Error 400: too long"), False, False),
        (TimeoutError(), True, False),
    ],
)
def test_returned_errors_are_raised(error, retryable, final):
    with pytest.raises(SearchError) as raised:
        to_passages({"error": error}, "backend")
    assert (raised.value.retryable, raised.value.final) == (retryable, final)


def test_returned_401_is_a_credentials_error():
    with pytest.raises(CredentialsError):
        to_passages({"error": ValueError("Error 401: Unauthorized")}, "backend")


@pytest.mark.parametrize("handled", [True, False])
def test_a_tool_exception_is_never_evidence(handled, call):
    def complain(query):
        raise ToolException(query)

    search = as_search(Tool("find", complain, "Search.", handle_tool_error=handled))
    assert call(search, "No search results found for 'owls'.") == []
    with pytest.raises(SearchError, match="find failed: Index offline"):
        call(search, "Index offline")


@tool
def two_arguments(query: str, site: str):
    """Search."""


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("./docs", r"Documents\(path\).* not str"),
        (None, "not NoneType"),
        (EchoRetriever, "not the class EchoRetriever"),
        (FakeListChatModel(responses=[]), "not FakeListChatModel"),
        (lambda: ["no query"], "one query string"),
        (two_arguments, r"takes \(query, site\)"),
    ],
)
def test_anything_else_is_refused(search, message):
    with pytest.raises(UsageError, match=message):
        as_search(search)
