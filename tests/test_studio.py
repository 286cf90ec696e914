"""The real `langgraph dev`, with no keys and no flag for blocking calls, driven as Studio does."""

import os
import runpy
import select
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from surefoot import Documents, Settings, Tavily, UsageError
from surefoot.model.providers import DEFAULT_HOSTED_MODEL
from surefoot.research.settings import ResearchSettings
from tests.servers.openai import OpenAIServer

ROOT = Path(__file__).parents[1]
QUESTION = {"question": "Where was the captain of the Grey Petrel born?"}
SEARCH = "Search: Ilsa Varrow born\nConfidence: 0.95"
ANSWER = "Answer: Quillhaven\nConfidence: 0.99"
QUIET = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}


@pytest.fixture(scope="module")
def model_server():
    with OpenAIServer() as server:
        server.api_key = "no-key"  # what the client sends when there is none
        yield server


@pytest.fixture
def model(model_server):
    model_server.reset([SEARCH, ANSWER])
    return model_server


@pytest.fixture(scope="module")
def proxy():
    """Where any request for the internet ends up. Nothing answers it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture(scope="module")
def client(model_server, proxy, tmp_path_factory):
    # A folder of its own keeps the developer's .env and saved threads out of it.
    folder = tmp_path_factory.mktemp("studio")
    shutil.copy(ROOT / "langgraph.json", folder)
    shutil.copytree(ROOT / "examples/docs", folder / "examples/docs")
    proxy_url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
    variables = {
        "SUREFOOT_MODEL": "loopback",
        "SUREFOOT_BASE_URL": model_server.url,
        "SUREFOOT_CACHE_DIR": str(folder / "cache"),
        "http_proxy": proxy_url,
        "https_proxy": proxy_url,
        "no_proxy": "127.0.0.1,localhost",
    }
    port, log = free_port(), folder / "server.log"
    command = ["dev", "--no-browser", "--no-reload", "--port", str(port)]
    with log.open("w") as output:
        server = subprocess.Popen(
            [Path(sys.executable).with_name("langgraph"), *command],
            cwd=folder,
            env=os.environ | QUIET | variables,
            stdout=output,
            stderr=output,
        )
    try:
        url = f"http://127.0.0.1:{port}"
        wait_until_up(url, server, log)
        with get_sync_client(url=url, api_key=None) as client:
            yield client
    finally:
        server.kill()
        server.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_up(url, server, log):
    deadline = time.monotonic() + 180
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/ok", trust_env=False).is_success:
                return
        time.sleep(0.2)
    pytest.fail(f"langgraph dev did not start:\n{log.read_text()}")


def assistant(client, graph):
    return client.assistants.search(graph_id=graph)[0]["assistant_id"]


def new_thread(client):
    return client.threads.create()["thread_id"]


def test_a_whole_run_finishes_and_is_counted_as_the_model_counted_it(client, model):
    result = client.runs.wait(None, "agent", input=QUESTION)
    assert result["answer"] == "Quillhaven"
    assert "ilsa-varrow.md" in {citation["source"] for citation in result["citations"]}
    assert result["spent"]["tool_calls"] == 2
    assert result["spent"]["output_tokens"] == model.output_tokens


def test_the_drawing_has_the_real_edges(client):
    drawing = client.assistants.get_graph(assistant(client, "agent"))
    edges = {(edge["source"], edge["target"]) for edge in drawing["edges"]}
    assert {target for source, target in edges if source == "verbalize_confidence"} == {
        "reflect",
        "search",
        "decompose",
        "answer",
    }
    assert {source for source, target in edges if target == "__end__"} == {"finalize"}
    assert ("retrieve_context", "reflect") in edges


@pytest.mark.parametrize(
    ("graph", "settings"), [("agent", Settings), ("researcher", ResearchSettings)]
)
def test_every_setting_is_published_with_its_default_and_bounds(client, graph, settings):
    schemas = client.assistants.get_schemas(assistant(client, graph))
    context = schemas["context_schema"]
    assert context["properties"].keys() == settings.model_fields.keys()
    assert all("default" in setting for setting in context["properties"].values())
    assert context["properties"]["confidence_threshold"]["maximum"] == 1
    assert context["$defs"]["Budget"]["properties"].keys() == {
        "tool_calls",
        "output_tokens",
        "input_tokens",
        "seconds",
    }
    for kind in ("input_schema", "output_schema", "state_schema"):
        assert "messages" in schemas[kind]["properties"]  # which is what turns chat mode on


def test_chat_streams_only_the_answer_and_each_turn_has_a_full_budget(client, model):
    thread = new_thread(client)
    turn = {"messages": [{"role": "user", "content": QUESTION["question"]}]}
    parts = client.runs.stream(thread, "agent", input=turn, stream_mode="messages-tuple")
    [shown] = [part.data[0]["content"] for part in parts if part.event == "messages"]
    assert shown.startswith("Quillhaven")

    model.reset(["What did Ilsa Varrow's parents keep?", "Answer: bees\nConfidence: 0.99"])
    turn = {"messages": [{"role": "user", "content": "What did her parents keep?"}]}
    result = client.runs.wait(thread, "agent", input=turn)
    assert [message["type"] for message in result["messages"]] == ["human", "ai", "human", "ai"]
    assert result["answer"] == "bees"
    assert result["spent"]["output_tokens"] == model.output_tokens


@pytest.mark.parametrize("channel", ["context", "configurable"])
def test_settings_apply_to_one_run_and_foreign_keys_do_no_harm(client, model, channel):
    settings = {"budget": {"tool_calls": 1}, "abstain_below": 1, "user_id": "someone"}
    sent = {"context": settings} if channel == "context" else {"config": {channel: settings}}
    thread = new_thread(client)
    result = client.runs.wait(thread, "agent", input=QUESTION, **sent)
    assert result["limits"] == Settings().budget.model_dump() | {"tool_calls": 1}
    assert (result["spent"]["tool_calls"], result["answer"]) == (1, None)

    model.reset([ANSWER])
    result = client.runs.wait(thread, "agent", input=QUESTION)
    assert result["limits"] == Settings().budget.model_dump()


def test_an_assistant_keeps_its_settings(client, model):
    thrifty = client.assistants.create("agent", context={"budget": {"output_tokens": 200}})
    result = client.runs.wait(None, thrifty["assistant_id"], input=QUESTION)
    client.assistants.delete(thrifty["assistant_id"])
    assert result["limits"]["output_tokens"] == 200
    assert 0 < model.most_committed <= 200


def test_a_bad_setting_is_named_before_anything_is_spent(client, model):
    with pytest.raises(Exception, match="confidence_threshold"):
        client.runs.wait(None, "agent", input=QUESTION, context={"confidence_threshold": 2})
    assert not model.requests


def test_a_pause_keeps_the_limits_and_the_spend(client, model):
    thread = new_thread(client)
    limits = {"tool_calls": 2, "output_tokens": 400}
    client.runs.wait(
        thread, "agent", input=QUESTION, context={"budget": limits}, interrupt_before=["search"]
    )
    assert client.threads.get_state(thread)["next"] == ["search"]

    result = client.runs.wait(thread, "agent", input=None)
    assert (result["answer"], result["limits"]) == ("Quillhaven", limits)
    assert result["spent"]["tool_calls"] == 2
    assert result["spent"]["output_tokens"] == model.output_tokens


def test_a_fork_runs_on_from_an_edited_checkpoint(client, model):
    thread = new_thread(client)
    original = client.runs.wait(thread, "agent", input=QUESTION)
    history = client.threads.get_history(thread, limit=100)
    before = next(state for state in history if state["next"] == ["finalize"])
    stricter = before["values"]["run_settings"] | {"abstain_below": 1}
    fork = client.threads.update_state(
        thread, {"run_settings": stricter}, checkpoint=before["checkpoint"]
    )

    result = client.runs.wait(thread, "agent", input=None, checkpoint=fork["checkpoint"])
    assert (result["answer"], result["best_guess"]) == (None, "Quillhaven")
    assert result["spent"] == original["spent"]
    kept = client.threads.get_state(thread, checkpoint=history[0]["checkpoint"])
    assert kept["values"]["answer"] == "Quillhaven"


def test_a_fork_before_a_paid_step_pays_for_the_first_attempt_too(client, model):
    thread = new_thread(client)
    client.runs.wait(thread, "agent", input=QUESTION)
    history = client.threads.get_history(thread, limit=100)
    before = next(state for state in history if state["next"] == ["act"])

    result = client.runs.wait(thread, "agent", input=None, checkpoint=before["checkpoint"])
    assert result["answer"] == "Quillhaven"
    assert [charge["outcome"] for charge in result["ledger"]].count("lost") == 1
    assert model.output_tokens <= result["spent"]["output_tokens"]


def test_the_researcher_writes_a_report_within_the_run_s_budget(client, model):
    model.reset([ANSWER])
    brief = {"messages": [{"role": "user", "content": "Where was Ilsa Varrow born?"}]}
    limits = {"tool_calls": 4, "output_tokens": 3000}
    result = client.runs.wait(
        new_thread(client), "researcher", input=brief, context={"budget": limits}
    )
    assert "Quillhaven" in result["report"]
    assert [message["type"] for message in result["messages"]] == ["human", "ai"]
    assert result["limits"] == limits
    assert result["spent"]["output_tokens"] == model.output_tokens
    assert model.most_committed <= limits["output_tokens"]


def test_the_researcher_is_drawn_with_its_real_edges(client):
    drawing = client.assistants.get_graph(assistant(client, "researcher"), xray=True)
    edges = {(edge["source"], edge["target"]) for edge in drawing["edges"]}
    assert {("begin", "plan"), ("plan", "reflect_on_plan"), ("collect", "write")} <= edges
    assert {source for source, target in edges if target == "__end__"} == {"finalize"}


def test_the_server_asks_the_internet_for_nothing(client, model, proxy):
    client.runs.wait(None, "agent", input=QUESTION)
    waiting, _, _ = select.select([proxy], [], [], 0)
    assert not waiting


@pytest.fixture
def load(monkeypatch):
    def load(folder=ROOT, **variables):
        monkeypatch.chdir(folder)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return runpy.run_module("surefoot.studio")

    return load


def test_with_nothing_set_the_local_model_reads_the_examples(load):
    studio = load(SUREFOOT_MODEL="", OPENAI_API_KEY="")
    assert studio["model"].local
    assert studio["search"].path == Path("examples/docs")


def test_keys_choose_the_hosted_services(load):
    studio = load(OPENAI_API_KEY="sk-unused", TAVILY_API_KEY="tvly-unused")
    assert f"openai:{studio['model'].name}" == DEFAULT_HOSTED_MODEL
    assert isinstance(studio["search"], Tavily)


def test_named_choices_win_over_keys(load):
    keys = {"OPENAI_API_KEY": "sk-unused", "TAVILY_API_KEY": "tvly-unused"}
    studio = load(SUREFOOT_MODEL="local", SUREFOOT_DOCS="examples/docs/grey-petrel.md", **keys)
    assert studio["model"].local
    assert isinstance(studio["search"], Documents)


def test_a_base_url_needs_a_model(load, model_server):
    with pytest.raises(UsageError, match="needs SUREFOOT_MODEL"):
        load(SUREFOOT_BASE_URL=model_server.url)


def test_away_from_the_examples_a_search_must_be_named(load, tmp_path):
    with pytest.raises(UsageError, match="SUREFOOT_DOCS or TAVILY_API_KEY"):
        load(tmp_path)
