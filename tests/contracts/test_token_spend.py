import pytest

from surefoot import build_agent
from tests.servers.openai import Say
from tests.world import ONE_HOP, TWO_HOPS, agent_for, follows_chain, kind_of, library, says

RAMBLING = says("Answer: Ilse Brandt", 0.2, "Hard to say. " * 400)


def test_05_spend_and_caps_in_flight_never_exceed_the_budget(openai, call):
    openai.reset([says("Answer: Ilse Brandt", 0.2), RAMBLING])
    openai.latency = 0.02
    result = call(agent_for(openai.model(), output_tokens=600), ONE_HOP)
    assert len(result["steps"][-1]["reflections"][0]["samples"]) == 3
    assert all(request.cap for request in openai.requests)
    assert openai.output_tokens <= openai.most_committed <= 600


@pytest.mark.parametrize("use_responses_api", [False, True])
def test_06_the_ledger_equals_the_servers_count(openai, use_responses_api):
    openai.thinking = 30
    openai.reset(says("Answer: Ilse Brandt", 0.2))
    result = agent_for(openai.model(use_responses_api=use_responses_api)).invoke(ONE_HOP)
    charges = [charge for charge in result["ledger"] if charge["kind"] == "model"]
    assert [charge["node"] for charge in charges] == ["act", "reflect", "reflect", "reflect"]
    assert [charge["reasoning_tokens"] for charge in charges] == [30] * 4
    assert result["spent"]["output_tokens"] == openai.output_tokens
    assert result["spent"]["input_tokens"] == openai.input_tokens


@pytest.mark.parametrize("tokens", [0, 1, 15, 16, 17, 40, 64, 100, 150, 300])
@pytest.mark.parametrize("calls", [0, 1, 2])
def test_07_every_budget_gives_an_answer_or_says_why_not(calls, tokens):
    def script(request):
        closing = kind_of(request) == "answer"
        return says("Answer: Korvik") if closing else says("Search: Ilse Brandt", 0.9, "So. " * 400)

    result = agent_for(script, tool_calls=calls, output_tokens=tokens).invoke(TWO_HOPS)
    assert result["spent"]["output_tokens"] <= tokens
    if tokens >= 16:
        assert result["answer"] == "Korvik"
    else:
        assert (result["answer"], result["stop_reason"]) == (None, "token_budget")
        assert result["concerns"]


def test_08_a_server_that_reads_only_max_tokens_is_capped(openai):
    openai.honours = ("max_tokens",)
    openai.reset(RAMBLING)
    result = agent_for(openai.model(), output_tokens=200).invoke(ONE_HOP)
    assert 0 < openai.output_tokens <= 200
    assert result["answer"] == "Ilse Brandt"


def test_09_an_ignored_cap_is_recorded_flagged_and_the_last_call(openai):
    openai.honours = ()
    openai.reset(RAMBLING)
    result = agent_for(openai.model(), output_tokens=200).invoke(ONE_HOP)
    assert len(openai.requests) == 1
    assert result["spent"]["output_tokens"] == openai.output_tokens > 200
    assert result["stop_reason"] == "overrun"


@pytest.mark.parametrize("tokens", [15, 16, 30, 79, 90])
def test_10_no_cap_is_below_the_providers_floor(openai, tokens):
    openai.reset(RAMBLING)
    agent_for(openai.model(use_responses_api=True), output_tokens=tokens).invoke(ONE_HOP)
    assert bool(openai.requests) == (tokens >= 16)
    assert all(16 <= request.cap <= tokens for request in openai.requests)


def test_11_a_huge_budget_keeps_each_cap_under_its_ceiling(openai):
    limits = {"tool_calls": 2, "output_tokens": 10**6, "step_tokens": 200, "answer_tokens": 500}
    agent_for(openai.model(), **limits).invoke(TWO_HOPS)
    caps = {(kind_of(request), request.cap) for request in openai.requests}
    assert caps - {("reflect", 200)} == {("act", 200), ("answer", 500)}


@pytest.mark.parametrize("own_cap", [None, 400])
def test_12_a_cap_lost_to_reasoning_is_charged_named_and_not_tried_again(openai, own_cap):
    openai.thinking = 10**6
    result = agent_for(openai.model(max_tokens=own_cap)).invoke(TWO_HOPS)
    caps = [request.cap for request in openai.requests]
    assert caps == sorted(set(caps))
    assert result["spent"]["output_tokens"] == sum(caps) > 0
    assert (result["answer"], result["stop_reason"]) == (None, "token_budget")
    assert any("reasoning tokens" in concern for concern in result["concerns"])


def test_13_streaming_messages_leaves_the_ledger_unchanged(openai):
    agent = agent_for(openai.model(streaming=True))
    *_, (_, streamed) = agent.stream(TWO_HOPS, stream_mode=["messages", "values"])
    assert streamed["spent"]["output_tokens"] == openai.output_tokens
    assert streamed["ledger"] == agent.invoke(TWO_HOPS)["ledger"]


@pytest.mark.parametrize("fault", ["no_usage", "zero_usage"])
def test_14_a_reply_without_a_count_is_charged_its_cap(openai, fault):
    openai.reset(lambda request: Say(follows_chain(1)(request), fault))
    result = agent_for(openai.model()).invoke(ONE_HOP)
    assert result["answer"] == "Ilse Brandt"
    assert result["spent"]["output_tokens"] == sum(request.cap for request in openai.requests)
    assert all(charge["estimated"] for charge in result["ledger"] if charge["kind"] == "model")


@pytest.mark.parametrize("preset", ["surefoot", "voi", "auq"])
@pytest.mark.parametrize("use_responses_api", [False, True])
def test_a_model_that_thinks_1200_tokens_answers_by_default(openai, preset, use_responses_api):
    openai.thinking = 1200
    openai.reset(lambda request: says("Answer: Ilse Brandt"))
    model = openai.model(use_responses_api=use_responses_api)
    assert build_agent(model, library(), preset=preset).invoke(ONE_HOP)["answer"] == "Ilse Brandt"


@pytest.mark.parametrize("tokens", [1500, 2000, 3000, 5000, 24_000])
def test_a_thinking_model_keeps_room_for_its_answer(openai, tokens):
    def script(request):
        return says("Answer: Korvik" if kind_of(request) == "answer" else "Search: Ilse", 0.5)

    openai.thinking = 1200
    openai.reset(script)
    assert agent_for(openai.model(), output_tokens=tokens).invoke(TWO_HOPS)["answer"] == "Korvik"
