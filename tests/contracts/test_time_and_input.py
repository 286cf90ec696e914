"""The deadline and the input limit, through each kind of agent."""

import asyncio
import threading
import time

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import Budget, CappedModel, UsageError, build_agent, build_researcher
from surefoot.evals.methods import BASELINES, build_method
from surefoot.meter.sizes import prompt_bound
from surefoot.middleware import BudgetMiddleware
from surefoot.state import budget as balances
from surefoot.testing import ScriptedModel
from surefoot.tools.base import as_search
from tests.middleware.harness import ANSWER, Rig, greedy, tool_results
from tests.servers.openai import Say
from tests.world import (
    FACTS,
    FOUR_HOPS,
    ONE_HOP,
    agent_for,
    endless,
    follows_chain,
    kind_of,
    never_satisfied,
    says,
)

THREAD = {"configurable": {"thread_id": "1"}}
PADDING = " ".join(f"Gull number {n} nests on a rock." for n in range(300))
LONG_PASSAGE = f"{PADDING} The author of Salt Road is Ilse Brandt. {PADDING}"


@pytest.fixture
def wait(monkeypatch):
    """`wait(seconds)` moves the clock on, and takes no time."""
    real, waited = time.monotonic, []
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(waited))
    return waited.append


@pytest.fixture
def short_steps(monkeypatch):
    """Of 50 seconds, a step may take one. The answer then has time however slow the machine."""
    monkeypatch.setattr(balances, "ASSUMED_ANSWER_TIME", 0.98)
    monkeypatch.setattr(balances, "LEAST_ANSWER_TIME", 0.98)
    return {"seconds": 50}


@pytest.fixture
def hang():
    """A function that blocks until the test is over, or for long enough to be abandoned."""
    over = threading.Event()
    yield lambda query: over.wait(2) and "Too late."
    over.set()


def taking(seconds, wait, script):
    def slow(request):
        wait(seconds)
        return script(request)

    return slow


def outcomes(result):
    return [(charge["kind"], charge["outcome"]) for charge in result["ledger"]]


def reads_notes(request):
    return says("Answer: Ilse Brandt" if "Ilse Brandt" in request.prompt else "Answer: unknown")


def test_it_answers_while_a_reply_still_fits_in_the_time(call, wait):
    model = ScriptedModel(taking(100, wait, never_satisfied))
    result = call(agent_for(model, endless, tool_calls=50), ONE_HOP | {"budget": {"seconds": 500}})
    assert [kind_of(request) for request in model.requests] == ["act", "act", "act", "answer"]
    assert (result["answer"], result["stop_reason"]) == ("Atlantis", "deadline")


def test_a_hung_search_is_charged_and_leaves_time_to_answer(call, short_steps, hang):
    result = call(agent_for([says("Answer: Atlantis")], hang), ONE_HOP | {"budget": short_steps})
    assert outcomes(result) == [("tool", "late"), ("model", "ok")]
    assert (result["answer"], result["stop_reason"]) == ("Atlantis", "deadline")
    assert result["spent"]["tool_calls"] == 1


def test_a_hung_step_is_charged_in_full_and_the_answer_follows(call, short_steps, openai):
    openai.reset(
        lambda r: says("Answer: Ilse Brandt") if kind_of(r) == "answer" else Say("", "hang")
    )
    limits = short_steps | {"input_tokens": 50_000}
    result = call(agent_for(openai.model()), ONE_HOP | {"budget": limits})
    _, abandoned, _ = result["ledger"]
    assert abandoned["output_tokens"] == abandoned["cap"] == 4096
    assert abandoned["input_tokens"] == abandoned["input_cap"] > 0
    assert result["answer"] == "Ilse Brandt"
    assert any("abandoned" in concern for concern in result["concerns"])


def test_a_model_that_never_replies_ends_at_the_deadline_with_the_evidence(call, openai):
    openai.reset(Say("", "hang"))
    result = call(agent_for(openai.model()), ONE_HOP | {"budget": {"seconds": 1}})
    assert (result["answer"], result["stop_reason"]) == (None, "deadline")
    assert result["evidence"][0]["text"] == FACTS["Salt Road"]


def test_a_hung_tool_has_an_unknown_outcome(call, short_steps, hang):
    def book(seat: str) -> str:
        """Book a seat."""
        return hang(seat)

    model = ScriptedModel(
        [says('Call: book({"seat": "4"})'), says("Answer: The booking timed out.")]
    )
    agent = build_agent(model, tools=[book], tool_calling="text", reflection=False)
    result = call(agent, {"question": "Book seat 4.", "budget": short_steps})
    assert "outcome is unknown" in result["steps"][0]["observation"]
    assert (result["answer"], result["stop_reason"]) == ("The booking timed out.", "deadline")


def test_the_clock_stops_for_a_pause_and_keeps_what_was_used(wait):
    model = ScriptedModel(taking(100, wait, never_satisfied))
    agent = agent_for(model, endless, tool_calls=50, checkpointer=InMemorySaver())
    given = ONE_HOP | {"budget": {"seconds": 500}}
    while not (result := agent.invoke(given, THREAD, interrupt_before=["search"]))["stop_reason"]:
        wait(3600)
        given = None
    assert (len(model.requests), result["stop_reason"]) == (4, "deadline")


def test_time_between_nodes_counts(wait):
    agent, given = agent_for(follows_chain(4)), FOUR_HOPS | {"budget": {"seconds": 500}}
    for state in agent.stream(given, stream_mode="values"):
        wait(600 * bool(state.get("evidence")))
    assert state["stop_reason"] == "deadline"
    assert state["spent"]["output_tokens"] == 0


@pytest.mark.parametrize(
    ("name", "reason"), [("seconds", "deadline"), ("input_tokens", "input_budget")]
)
def test_a_limit_of_zero_is_named_and_a_call_can_lift_it(name, reason):
    model = ScriptedModel(reads_notes)
    agent = build_agent(model, lambda query: FACTS["Salt Road"], budget=Budget(**{name: 0}))
    assert (agent.invoke(ONE_HOP)["stop_reason"], model.requests) == (reason, [])
    assert agent.invoke(ONE_HOP | {"budget": Budget(**{name: None})})["answer"] == "Ilse Brandt"


def test_limits_that_are_never_near_change_no_request():
    plain, limited = ScriptedModel(follows_chain(4)), ScriptedModel(follows_chain(4))
    agent_for(plain).invoke(FOUR_HOPS)
    agent_for(limited).invoke(FOUR_HOPS | {"budget": {"seconds": 3600, "input_tokens": 10**6}})
    assert plain.requests == limited.requests


@pytest.mark.parametrize("limit", [1500, 2500, 4000, 10_000])
def test_evidence_is_trimmed_to_what_the_input_limit_can_pay_for(limit):
    model = ScriptedModel(reads_notes)
    agent = build_agent(model, lambda query: LONG_PASSAGE, budget=Budget(input_tokens=limit))
    assert agent.invoke(ONE_HOP)["answer"] == "Ilse Brandt"
    assert all(prompt_bound(request.messages) <= limit for request in model.requests)


@pytest.mark.parametrize("name", BASELINES)
def test_every_baseline_answers_within_an_input_limit(name):
    model, settings = ScriptedModel(reads_notes), {"budget": {"input_tokens": 2000, "seconds": 600}}
    solve = build_method(name, CappedModel(model), as_search(lambda q: LONG_PASSAGE), settings)
    made = solve(ONE_HOP["question"])
    assert made["answer"]
    assert made["spent"]["input_tokens"] <= 2000
    assert all(prompt_bound(request.messages) <= 2000 for request in model.requests)


def test_a_report_is_written_within_both_limits(call, wait):
    def script(request):
        wait(100)
        is_section = "[1]" in request.prompt
        return "The author of Salt Road is Ilse Brandt [1]." if is_section else reads_notes(request)

    limits = Budget(input_tokens=8000, seconds=1000)
    researcher = build_researcher(ScriptedModel(script), lambda q: LONG_PASSAGE, budget=limits)
    result = call(researcher, ONE_HOP)
    assert result["sections"][0]["draft"]
    assert result["spent"]["input_tokens"] <= 8000


def test_a_report_survives_a_hung_search(call, short_steps, hang):
    researcher = build_researcher(ScriptedModel(reads_notes), hang)
    assert call(researcher, ONE_HOP | {"budget": short_steps})["stop_reason"] == "deadline"


def test_a_server_that_counts_more_than_the_bound_is_not_called_again(openai):
    openai.count = lambda request: 5000
    result = agent_for(openai.model()).invoke(FOUR_HOPS | {"budget": {"input_tokens": 50_000}})
    assert (result["stop_reason"], len(openai.requests)) == ("overrun", 1)
    assert result["spent"]["input_tokens"] == 5000


def test_a_cancelled_answer_costs_only_its_own_prompt():
    async def cancelled_then_resumed():
        with pytest.raises(asyncio.CancelledError):
            await running
        return await agent.ainvoke(None, THREAD)

    def script(request):
        if len(model.requests) == 1:
            loop.get_loop().call_soon_threadsafe(running.cancel)
        return reads_notes(request)

    model = ScriptedModel(script)
    agent = agent_for(model, tool_calls=1, checkpointer=InMemorySaver())
    given = ONE_HOP | {"budget": {"input_tokens": 5000}}
    with asyncio.Runner() as loop:
        running = loop.get_loop().create_task(agent.ainvoke(given, THREAD, durability="sync"))
        result = loop.run(cancelled_then_resumed())
    assert result["ledger"][1]["input_tokens"] == prompt_bound(model.requests[0].messages)
    assert result["answer"] == "Ilse Brandt"


def test_the_bound_is_in_bytes_after_normalising():
    empty = prompt_bound([HumanMessage("")])
    assert [prompt_bound([HumanMessage(text)]) - empty for text in "a강ﷺ"] == [1, 3, 33]
    call = {"name": "look", "args": {"query": "x" * 500}, "id": "1"}
    assert prompt_bound([AIMessage("", tool_calls=[call])]) > empty + 500
    with pytest.raises(UsageError, match="image_url"):
        prompt_bound([HumanMessage([{"type": "image_url", "image_url": {"url": "x"}}])])


@pytest.mark.parametrize("mode", ["sync", "async"])
class TestMiddleware:
    def test_it_answers_while_a_reply_still_fits(self, mode, wait):
        limits = BudgetMiddleware(Budget(tool_calls=50, seconds=500))
        rig = Rig(taking(100, wait, greedy()), limits, mode=mode)
        result = rig.run()
        assert (result["messages"][-1].text, result["stop_reason"]) == (ANSWER, "deadline")
        assert len(rig.model.requests) == 4

    def test_a_hung_tool_is_abandoned(self, mode, short_steps, hang):
        result = Rig(greedy(), BudgetMiddleware(Budget(**short_steps)), mode=mode, body=hang).run()
        assert "outcome is unknown" in tool_results(result)[0].text
        assert (result["messages"][-1].text, result["stop_reason"]) == (ANSWER, "deadline")
        assert result["spent"]["tool_calls"] == 1

    def test_a_hung_step_is_abandoned(self, mode, short_steps, openai):
        openai.reset(lambda request: Say("", "hang") if request.body.get("tools") else ANSWER)
        result = Rig(openai.model(), BudgetMiddleware(Budget(**short_steps)), mode=mode).run()
        assert outcomes(result) == [("model", "late"), ("model", "ok")]
        assert (result["messages"][-1].text, result["stop_reason"]) == (ANSWER, "deadline")

    def test_waiting_for_approval_takes_no_time(self, mode, wait):
        approval = HumanInTheLoopMiddleware({"look": True})
        rig = Rig(greedy(), approval, BudgetMiddleware(Budget(tool_calls=1, seconds=60)), mode=mode)
        rig.run()
        wait(3600)
        result = rig.run(Command(resume={"decisions": [{"type": "approve"}]}))
        assert (len(rig.ran), result["messages"][-1].text) == (1, ANSWER)

    def test_results_are_cut_to_fit_the_answer(self, mode):
        limits = BudgetMiddleware(Budget(input_tokens=4000))
        rig = Rig(greedy(2), limits, mode=mode, body=lambda query: PADDING)
        result = rig.run()
        assert (result["messages"][-1].text, result["stop_reason"]) == (ANSWER, "input_budget")
        assert rig.model.requests[-1].prompt.count("(cut)") == 2
        assert [message.text for message in tool_results(result)] == [PADDING] * 2

    def test_later_middleware_cannot_lengthen_a_prompt_unseen(self, mode):
        def longer(request):
            return request.override(messages=[*request.messages, HumanMessage(PADDING)])

        async def pad_async(request, handler):
            return await handler(longer(request))

        def pad(request, handler):
            return handler(longer(request))

        later = wrap_model_call(pad if mode == "sync" else pad_async)
        rig = Rig(greedy(), BudgetMiddleware(Budget(input_tokens=4000)), later, mode=mode)
        with pytest.raises(UsageError, match="listed after"):
            rig.run()
        assert rig.model.requests == []


@pytest.mark.parametrize("fault", ["unfinished", "torn", "errored"])
def test_half_a_streamed_reply_is_retried_and_never_kept(openai, fault):
    openai.reset([Say("It leaves at", fault), ANSWER])
    rig = Rig(openai.model(), BudgetMiddleware())
    rig.streamed()
    assert rig.state["messages"][-1].text == ANSWER
    assert outcomes(rig.state) == [("model", "transient"), ("model", "ok")]
