import json

import pytest

from surefoot.cli import main
from surefoot.state.schema import Result
from tests.servers.openai import OpenAIServer
from tests.servers.tavily import TavilyServer
from tests.world import FACTS, TWO_HOPS, says

QUESTION = TWO_HOPS["question"]


@pytest.fixture
def openai(monkeypatch):
    with OpenAIServer([says("Search: Ilse Brandt"), says("Answer: Korvik")]) as server:
        monkeypatch.setenv("OPENAI_API_KEY", server.api_key)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


@pytest.fixture
def tavily(monkeypatch):
    results = [{"url": "https://example.org/k", "title": "K", "content": FACTS["Ilse Brandt"]}]
    with TavilyServer(results) as server:
        monkeypatch.setenv("TAVILY_API_KEY", server.api_key)
        monkeypatch.setenv("TAVILY_BASE_URL", server.url)
        yield server


@pytest.fixture
def docs(tmp_path):
    for title, text in FACTS.items():
        (tmp_path / f"{title}.txt").write_text(text)
    return str(tmp_path)


@pytest.fixture
def ask(capsys):
    def run(*arguments):
        try:
            status = main(["ask", *arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_it_shows_the_steps_and_then_the_result(ask, openai, tavily, docs):
    status, out, err = ask(QUESTION, "--docs", docs, "--tool-calls", "2", "--output-tokens", "900")
    assert status == 0
    assert f"1. search: {QUESTION}" in err
    assert "3. answer: Korvik" in err
    for part in ("Answer:     Korvik", "Confidence: 0.", "Doubt:", FACTS["Ilse Brandt"]):
        assert part in out
    assert f"2 of 2 tool calls, {openai.output_tokens} of 900 output tokens" in out
    assert "Stopped:    answered" in out
    assert not tavily.requests


def test_with_both_keys_it_needs_no_flags(ask, openai, tavily):
    status, out, _ = ask(QUESTION)
    assert (status, tavily.queries[0]) == (0, QUESTION)
    assert "https://example.org/k" in out


def test_json_is_the_result_alone(ask, openai, tavily):
    _, out, err = ask(QUESTION, "--json")
    assert json.loads(out).keys() == Result.__annotations__.keys()
    assert (json.loads(out)["answer"], err) == ("Korvik", "")


def test_flags_beat_the_environment_and_join_other_settings(ask, openai, tavily, monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOOL_CALLS", "5")
    _, out, _ = ask(QUESTION, "--json", "--tool-calls", "1", "--set", 'budget={"output_tokens":0}')
    assert json.loads(out)["limits"] == {"tool_calls": 1, "output_tokens": 0}


def test_running_out_is_success_and_a_failing_provider_is_not(ask, openai, tavily):
    assert ask(QUESTION, "--output-tokens", "0")[0] == 0
    openai.reset(500)
    status, out, _ = ask(QUESTION)
    assert status == 1
    assert "model_error" in out


def test_text_cannot_drive_the_terminal_or_pose_as_the_report(ask, openai, tavily):
    openai.reset(says("Answer: Korvik\x1b[2J\nStopped:    forged"))
    tavily.results = [{"url": "u\x1b]0;x", "content": "Korvik 2J stopped forged \x1b[31m."}]
    _, out, err = ask(QUESTION)
    assert "\x1b" not in out + err
    assert out.count("\nStopped:") == 1


def test_a_question_with_undecodable_bytes_is_still_asked(ask, openai, tavily):
    assert ask(QUESTION + "\udcff")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "unset", "cause"),
    [
        ([" "], None, "empty"),
        ([], None, "question"),
        ([QUESTION], "TAVILY_API_KEY", "--docs"),
        ([QUESTION, "--docs", "no/such/folder"], None, "no/such/folder"),
        ([QUESTION, "--tool-calls", "-1"], None, "tool_calls"),
        ([QUESTION, "--output-tokens", "many"], None, "--output-tokens"),
        ([QUESTION, "--model", "mystery"], None, "mystery"),
        ([QUESTION, "--base-url", "nowhere"], None, "--model"),
        ([QUESTION, "--base-url", "nowhere", "--model", "m"], None, "http://"),
        ([QUESTION, "--preset", "best"], None, "voi"),
        ([QUESTION, "--set", "speed=9"], None, "speed"),
        ([QUESTION, "--set", "speed"], None, "NAME=VALUE"),
        ([QUESTION], "OPENAI_API_KEY", "refused the key"),
    ],
)
def test_a_mistake_gets_one_line(ask, openai, tavily, monkeypatch, arguments, unset, cause):
    if unset:
        monkeypatch.delenv(unset)
    status, out, err = ask("--json", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_without_a_key_it_says_what_to_set(ask, docs):
    status, _, err = ask(QUESTION, "--docs", docs)
    assert (status, err.count("\n")) == (2, 1)
    assert "OPENAI_API_KEY" in err


def test_none_lifts_a_setting_as_the_docs_spell_it(ask, openai, docs):
    _, out, _ = ask(QUESTION, "--docs", docs, "--set", "memory_window=None", "--json")
    assert json.loads(out)["run_settings"]["memory_window"] is None
