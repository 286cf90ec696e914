import random

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    ToolRetryMiddleware,
    dynamic_prompt,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.exceptions import ModelAPIError, ModelAuthenticationError
from langchain_core.messages import AIMessage, AIMessageChunk
from pydantic import BaseModel

from surefoot import UsageError
from surefoot.middleware import BudgetMiddleware, ConfidenceMiddleware
from surefoot.model.tool_calls import CONFIDENCE
from surefoot.testing import ScriptedModel
from tests.middleware.harness import ANSWER, QUESTION, Rig, budget, calls, greedy, tool_results
from tests.servers.openai import Say

LOOK = Say(tool_calls=(("look", {"query": "ferry"}),))


class Departure(BaseModel):
    time: str


def failing(query):
    raise ConnectionError("down")


def test_an_ample_budget_changes_nothing_and_reports_the_spend(mode):
    rig = Rig([calls("a"), ANSWER], budget(), mode=mode)
    result = rig.run()
    assert [m.type for m in result["messages"]] == ["human", "ai", "tool", "ai"]
    assert result["stop_reason"] == "answered"
    assert (result["spent"]["tool_calls"], result["spent"]["output_tokens"]) == (1, 12)
    assert rig.state["spent"] == result["spent"]
    assert set(result) == {"messages", "spent", "stop_reason", "ledger"}


def test_parallel_calls_past_the_budget_are_answered_and_not_run(mode):
    rig = Rig([calls(*"abcde"), ANSWER], budget(2), mode=mode)
    result = rig.run()
    assert sorted(rig.ran) == ["a", "b"]
    assert [m.status for m in tool_results(result)] == ["success"] * 2 + ["error"] * 3
    assert (result["messages"][-1].text, result["stop_reason"]) == (ANSWER, "tool_budget")


def test_a_new_turn_has_a_full_budget():
    rig = Rig(greedy(), budget(2))
    assert rig.run()["spent"]["tool_calls"] == rig.run()["spent"]["tool_calls"] == 2
    assert len(rig.ran) == 4


def test_the_closing_request_has_the_results_and_no_trace_of_tool_calling(server):
    server.reset([LOOK, ANSWER])
    Rig(server.model(), budget(1)).run()
    closing = server.requests[-1]
    assert not closing.body.keys() & {"tools", "tool_choice"}
    assert [turn["role"] for turn in closing.body["messages"]] == ["user"]
    assert "found ferry" in closing.prompt


def test_the_reserve_pays_for_prose():
    prose = "word " * 250 + "end"
    rig = Rig(lambda r: calls("a") if r.options.get("tools") else prose, budget(None, 400))
    result = rig.run()
    assert rig.ran
    assert (result["messages"][-1].text, result["stop_reason"]) == (prose, "token_budget")


@pytest.mark.parametrize("tokens", [0, 15])
def test_no_tokens_still_returns(tokens, mode):
    rig = Rig(greedy(), budget(0, tokens), mode=mode)
    result = rig.run()
    assert not rig.model.requests
    assert result["stop_reason"] == "token_budget"
    assert "No answer" in result["messages"][-1].text


def test_a_model_that_calls_withdrawn_tools_is_stopped():
    rig = Rig(lambda request: calls("a"), budget(1))
    result = rig.run()
    assert (rig.ran, result["stop_reason"]) == (["a"], "tool_budget")
    assert [m.type for m in result["messages"]] == ["human", "ai", "tool", "ai"]


def test_a_cut_off_call_that_looks_whole_is_not_run():
    class Repairing(ScriptedModel):
        def _capped(self, message, prompt):
            reply = super()._capped(message, prompt)
            if reply.tool_calls:
                reply.response_metadata["finish_reason"] = "length"
            return reply

    rig = Rig(Repairing(greedy()), budget())
    result = rig.run()
    assert not rig.ran
    assert [m.text for m in result["messages"][1:]] == [ANSWER]


def test_a_reasoning_model_answers_by_default():
    result = Rig(ScriptedModel(greedy(), thinking_tokens=3000), BudgetMiddleware()).run()
    assert result["messages"][-1].text == ANSWER
    assert result["spent"]["tool_calls"] > 2
    assert result["spent"]["output_tokens"] <= 24_000


def test_a_server_that_ignores_caps_is_not_called_again(server):
    server.reset([Say("word " * 900, "uncapped", tool_calls=LOOK.tool_calls)])
    result = Rig(server.model(), budget(8, 600)).run()
    assert (len(server.requests), result["stop_reason"]) == (1, "overrun")


def test_structured_answer_by_tool():
    def script(request):
        if len(request.options["tools"]) > 1:
            return calls("a")
        return AIMessage("", tool_calls=[{"name": "Departure", "args": {"time": "12"}, "id": "d"}])

    result = Rig(script, budget(2), response_format=ToolStrategy(Departure)).run()
    assert result["structured_response"] == Departure(time="12")
    assert result["spent"]["tool_calls"] == 2


def test_structured_answer_by_provider_after_one_is_cut_off(server):
    server.reset([LOOK, '{"time": "' + "very " * 5000, '{"time": "12"}'])
    result = Rig(server.model(), budget(), response_format=ProviderStrategy(Departure)).run()
    assert result["structured_response"] == Departure(time="12")
    assert result["spent"]["output_tokens"] == server.output_tokens


def test_a_structured_agent_without_tools_returns_on_a_zero_budget():
    agent = create_agent(ScriptedModel("x"), middleware=[budget(0, 0)], response_format=Departure)
    assert agent.invoke(QUESTION)["structured_response"] is None


def test_tokens_stream_and_are_still_counted(server):
    server.reset([LOOK, ANSWER])
    rig = Rig(server.model(), budget())
    assert "".join(m.text for m in rig.streamed() if isinstance(m, AIMessageChunk)) == ANSWER
    assert rig.state["spent"]["output_tokens"] == server.output_tokens


def test_a_tool_exception_is_raised_and_counted(mode):
    rig = Rig(greedy(), budget(1), body=failing, mode=mode)
    with pytest.raises(ConnectionError):
        rig.run()
    result = rig.run(None)
    assert len(rig.ran) == result["spent"]["tool_calls"] == 1
    assert "down" in tool_results(result)[0].text


@pytest.mark.parametrize("order", [1, -1])
def test_tool_retries_on_either_side_are_counted(order, mode):
    stack = [ToolRetryMiddleware(max_retries=9, initial_delay=0), budget(4)][::order]
    rig = Rig(greedy(), *stack, body=failing, mode=mode)
    assert rig.run()["spent"]["tool_calls"] == len(rig.ran) == 4


@pytest.mark.parametrize("order", [1, -1])
def test_model_retries_on_either_side_are_counted(order, mode):
    stack = [ModelRetryMiddleware(initial_delay=0), budget()][::order]
    rig = Rig([ModelAPIError("down"), ANSWER], *stack, mode=mode)
    result = rig.run()
    assert result["messages"][-1].text == ANSWER
    assert result["spent"]["output_tokens"] == rig.model.requests[0].cap + 4


def test_a_failure_that_other_middleware_swallows_is_still_charged():
    stack = ModelRetryMiddleware(max_retries=0, on_failure="continue"), budget()
    rig = Rig([ModelAPIError("down")], *stack)
    result = rig.run()
    assert result["spent"]["output_tokens"] == sum(r.cap for r in rig.model.requests)
    assert result["stop_reason"] == "model_error"


@pytest.mark.parametrize("error", [ModelAPIError("down"), ModelAuthenticationError("no")])
def test_a_fallback_before_ours_is_capped(error, mode):
    spare = ScriptedModel(ANSWER)
    result = Rig([error], ModelFallbackMiddleware(spare), budget(), mode=mode).run()
    assert (result["messages"][-1].text, result["stop_reason"]) == (ANSWER, "answered")
    assert spare.requests[0].cap <= 4096


def test_a_fallback_after_ours_is_refused_before_it_spends(mode):
    spare = ScriptedModel(ANSWER)
    with pytest.raises(UsageError, match="surefoot's last"):
        Rig([ModelAPIError("down")], budget(), ModelFallbackMiddleware(spare), mode=mode).run()
    assert not spare.requests


def test_a_bug_in_later_middleware_is_raised_once_and_costs_nothing():
    bugs = [KeyError("typo")]

    @dynamic_prompt
    def buggy(request):
        if bugs:
            raise bugs.pop()
        return "Be brief."

    rig = Rig(ANSWER, budget(1, 500), buggy)
    with pytest.raises(KeyError):
        rig.run()
    assert rig.run(None)["spent"]["output_tokens"] == 4


def test_harmless_middleware_may_follow_ours():
    rig = Rig(greedy(), budget(1), dynamic_prompt(lambda request: "Be brief."))
    assert rig.run()["messages"][-1].text == ANSWER
    assert rig.model.requests[-1].messages[0].text == "Be brief."


def test_the_implicit_step_limit_ends_in_an_answer():
    rig = Rig(greedy(), budget(100))
    [result] = rig.agent.batch([QUESTION], rig.config)
    assert (result["messages"][-1].text, result["stop_reason"]) == (ANSWER, "recursion_limit")


@pytest.mark.parametrize("limit", range(6, 16))
def test_any_step_limit_ends_in_an_answer(limit):
    result = Rig(greedy(), budget(100)).run(recursion_limit=limit)
    assert result["messages"][-1].text == ANSWER


def test_bad_arguments_are_named():
    with pytest.raises(UsageError, match="budget=3"):
        BudgetMiddleware(3)
    with pytest.raises(UsageError, match="step_tokens"):
        budget(step_tokens=1)


def test_no_seeded_run_overspends(server):
    model = server.model()
    for seed in range(60):
        dice = random.Random(seed)
        tool_calls, tokens = dice.randrange(6), dice.choice([0, 20, 100, 400, 900, 3000, 9000])

        def script(request, dice=dice):
            look = ("look", {"query": dice.choice("abc"), CONFIDENCE: dice.random()})
            return dice.choices(
                [
                    Say(tool_calls=(look,) * dice.randint(1, 4), thinking=dice.choice([0, 0, 300])),
                    Say("word " * dice.choice([3, 200, 5000]), dice.choice([None, "no_usage"])),
                    dice.choice([429, 500, Say("lost " * 50, "drop")]),
                ],
                [6, 2, 1],
            )[0]

        def flaky(query, dice=dice):
            return failing(query) if dice.random() < 0.3 else query

        server.reset(script)
        stack = [
            budget(tool_calls, tokens),
            ToolRetryMiddleware(initial_delay=0),
            *[ConfidenceMiddleware(window=1)] * (seed % 2),
        ]
        dice.shuffle(stack)
        rig = Rig(model, ModelRetryMiddleware(initial_delay=0), *stack, body=flaky)
        result = rig.run()
        assert len(rig.ran) == result["spent"]["tool_calls"] <= tool_calls, seed
        assert server.output_tokens <= result["spent"]["output_tokens"] <= tokens, seed
        assert server.most_committed <= tokens, seed
        assert result["messages"][-1].text, seed
