import traceback

import pytest
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from surefoot.errors import CredentialsError, SearchError, UsageError
from surefoot.tools.base import as_search
from surefoot.tools.tavily import Tavily
from tests.servers.tavily import TavilyServer

FERRY = {
    "source": "https://example.org/ferry",
    "title": "Ferry",
    "text": "The ferry sails at noon.",
}


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with TavilyServer(pages={"https://example.org/a": "The whole page."}) as server:
        monkeypatch.setenv("TAVILY_API_KEY", server.api_key)
        monkeypatch.setenv("TAVILY_BASE_URL", server.url + "/")
        yield server


def test_each_search_is_one_request_even_across_event_loops(server, call):
    search = as_search(Tavily())
    assert [call(search, query) for query in "abc"] == [[FERRY]] * 3
    assert server.queries == ["a", "b", "c"]


def test_options_reach_the_server(server, call):
    domains = {"include_domains": ["a.org"], "exclude_domains": ["b.org"]}
    call(Tavily(k=2, recency="week", depth="advanced", topic="news", **domains), "ferry")
    assert server.requests[0].body == domains | {
        "query": "ferry",
        "max_results": 2,
        "time_range": "week",
        "search_depth": "advanced",
        "topic": "news",
    }


def test_reader_reads_one_page_a_request(server, call):
    reader = Tavily().reader
    assert call(reader, "https://example.org/a") == [
        {"source": "https://example.org/a", "title": "", "text": "The whole page."}
    ]
    assert call(reader, "https://example.org/missing") == []
    assert [request.path for request in server.requests] == ["/extract"] * 2


@pytest.mark.parametrize(
    ("failure", "retryable", "final"),
    [
        *((status, False, False) for status in (400, 422)),
        *((status, False, True) for status in (403, 432, 433)),
        *((failure, True, False) for failure in (429, 500, 503, "hang", "drop", "junk")),
    ],
)
def test_failures_are_classified_and_not_retried(server, call, failure, retryable, final):
    server.script.append(failure)
    with pytest.raises(SearchError) as raised:
        call(Tavily(timeout=0.5 if failure == "hang" else 30), "ferry")
    assert (raised.value.retryable, raised.value.final) == (retryable, final)
    assert len(server.requests) == 1


def test_a_refused_key_is_shown_nowhere(call):
    key = "tvly-wrong"
    tavily, collector = Tavily(api_key=key), RunCollectorCallbackHandler()
    with pytest.raises(CredentialsError) as raised:
        call(tavily, "ferry", {"callbacks": [collector]})
    shown = [tavily, tavily.model_dump(), tavily.to_json(), vars(collector.traced_runs[0])]
    assert key not in repr([*shown, traceback.format_exception(raised.value)])


@pytest.mark.parametrize("key", ["", " ", "tvly-a\nb"])
def test_no_usable_key_fails_at_construction(monkeypatch, key):
    monkeypatch.setenv("TAVILY_API_KEY", key)
    with pytest.raises(CredentialsError):
        Tavily()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"apikey": "tvly-secret"}, "apikey.*no such option; choose from api_key, "),
        ({"recency": "hour"}, "'day', 'week', 'month' or 'year'"),
        ({"include_domains": "a.org"}, "valid list"),
        ({"k": 0}, "greater than or equal to 1"),
        ({"base_url": "localhost"}, "must start with http"),
    ],
)
def test_bad_options_are_one_line_errors(options, message):
    with pytest.raises(UsageError, match=message) as raised:
        Tavily(**options)
    assert "tvly-secret" not in str(raised.value)
    assert "\n" not in str(raised.value)
