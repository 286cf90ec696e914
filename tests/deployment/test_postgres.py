"""Kill a worker in the middle of a call, and finish its thread in another process."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from uuid import uuid4

import pytest

from tests.servers.openai import OpenAIServer, Say
from tests.servers.tavily import TavilyServer

ROOT = Path(__file__).parents[2]
QUESTION = "Where was the captain of the Grey Petrel born?"
TEXT = "The captain of the Grey Petrel is Ilsa Varrow. Ilsa Varrow was born in Quillhaven."
RESULTS = [{"url": "https://example.org/petrel", "title": "Grey Petrel", "content": TEXT}]
ANSWER = "Answer: Quillhaven\nConfidence: 0.99"
# Both run to whatever cap they are given, so a call left uncharged would break the budget.
WORDY_ANSWER = f"{ANSWER}\nExplanation: {'It says so. ' * 5000}"
NEVER_ARRIVES = Say(WORDY_ANSWER, fault="hang")


@pytest.fixture
def model(monkeypatch):
    with OpenAIServer(ANSWER) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", server.api_key)
        yield server


@pytest.fixture
def search(monkeypatch):
    with TavilyServer(RESULTS, pages={RESULTS[0]["url"]: TEXT}) as server:
        monkeypatch.setenv("SEARCH_URL", server.url)
        monkeypatch.setenv("TAVILY_API_KEY", server.api_key)
        yield server


@pytest.fixture(autouse=True)
def _database(database_url, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", database_url)


def kill_and_resume(builder, budget, *, when):
    """Only the first worker is told the question and the budget."""
    thread = uuid4().hex

    def command(input):
        job = json.dumps({"builder": builder, "thread": thread, "input": input})
        return [sys.executable, Path(__file__).with_name("worker.py"), job]

    deadline = time.monotonic() + 120
    with subprocess.Popen(command({"question": QUESTION, "budget": budget})) as first:
        try:
            while not when():
                assert first.poll() is None, "The worker ended before the call was made."
                assert time.monotonic() < deadline, "The call was never made."
                time.sleep(0.05)
        finally:
            first.kill()
    return json.loads(subprocess.check_output(command(None), timeout=120))


def assert_budget_held(result, budget, model, search):
    spent = result["spent"]
    assert result["limits"] == budget
    assert "lost" in [charge["outcome"] for charge in result["ledger"]]
    assert len(search.requests) <= spent["tool_calls"] <= budget["tool_calls"]
    assert model.output_tokens <= spent["output_tokens"] <= budget["output_tokens"]
    assert model.most_committed <= budget["output_tokens"]


def test_a_model_call_in_flight_is_charged(model, search):
    model.reset([NEVER_ARRIVES, WORDY_ANSWER])
    budget = {"tool_calls": 1, "output_tokens": 400}
    result = kill_and_resume("build_agent", budget, when=lambda: model.output_tokens)
    assert_budget_held(result, budget, model, search)
    assert model.requests[0].output_tokens == model.requests[0].cap
    assert result["answer"] == "Quillhaven"
    assert search.queries == [QUESTION]  # What was done before the crash is not done again.


def test_a_search_in_flight_is_charged_and_not_sent_again_past_the_budget(model, search):
    model.reset(["Search: Ilsa Varrow born\nConfidence: 0.99", ANSWER])
    search.script.extend([200, "hang"])
    budget = {"tool_calls": 2, "output_tokens": 400}
    result = kill_and_resume("build_agent", budget, when=lambda: not search.script)
    assert_budget_held(result, budget, model, search)
    assert result["answer"] == "Quillhaven"
    assert search.queries == [QUESTION, "Ilsa Varrow born"]


def test_a_researcher_killed_inside_a_section_keeps_to_the_report_s_budget(model, search):
    def reply(request):
        is_first_after_a_search = search.requests and not in_flight
        if is_first_after_a_search:
            in_flight.append(request)
            return NEVER_ARRIVES
        return WORDY_ANSWER

    in_flight = []
    model.reset(reply)
    budget = {"tool_calls": 4, "output_tokens": 4000}
    result = kill_and_resume("build_researcher", budget, when=lambda: in_flight)
    assert_budget_held(result, budget, model, search)
    assert "Quillhaven" in result["report"]


def test_the_code_in_the_deployment_guide_runs(model, search, monkeypatch):
    monkeypatch.setenv("SEARCH_TOKEN", search.api_key)
    guide = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL))
    for _ in range(2):  # The second time, the thread is already finished.
        printed = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120)
        assert printed.strip() == "Quillhaven"
        assert search.queries == [QUESTION]
