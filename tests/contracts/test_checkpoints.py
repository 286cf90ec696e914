import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import Command, interrupt

from surefoot import Budget, CredentialsError, UsageError
from surefoot.meter import holds
from surefoot.testing import ScriptedModel
from tests.world import FACTS, ONE_HOP, TWO_HOPS, agent_for, follows_chain, kind_of, library

THREAD = {"configurable": {"thread_id": "1"}}


class Crash(BaseException):
    """Like a kill: nothing in the agent may catch it."""


def crashing_once(function, *, at=1):
    calls = []

    def crashing(argument):
        calls.append(argument)
        if len(calls) == at:
            raise Crash
        return function(argument)

    return crashing


def saved(model, search=None, **options):
    return agent_for(model, search, **{"checkpointer": InMemorySaver()} | options)


def test_22_a_new_question_after_an_exhausted_turn_has_a_full_budget():
    agent = saved(follows_chain(2))
    first = agent.invoke(TWO_HOPS | {"budget": {"tool_calls": 1, "output_tokens": 0}}, THREAD)
    second = agent.invoke(TWO_HOPS, THREAD)
    assert (first["answer"], second["answer"]) == (None, "Korvik")
    assert second["limits"] == {"tool_calls": 8, "output_tokens": 24_000}
    assert second["spent"]["tool_calls"] == 2


def test_22_a_new_question_shows_nothing_of_the_last_answer():
    agent = saved(follows_chain(2))
    assert agent.invoke(TWO_HOPS, THREAD)["answer"] == "Korvik"
    result = agent.invoke(ONE_HOP | {"budget": {"tool_calls": 0, "output_tokens": 0}}, THREAD)
    assert [result[key] for key in ("answer", "best_guess", "signals", "repair")] == [None] * 4
    assert [result[key] for key in ("citations", "evidence", "steps", "ledger")] == [[]] * 4


def test_22_a_new_question_after_a_crashed_turn_has_a_full_budget():
    agent = saved(crashing_once(follows_chain(2)))
    with pytest.raises(Crash):
        agent.invoke(TWO_HOPS, THREAD)
    result = agent.invoke(TWO_HOPS, THREAD)
    assert result["ledger"] == agent_for(follows_chain(2)).invoke(TWO_HOPS)["ledger"]


def test_22_a_refused_question_does_not_linger():
    agent = saved(follows_chain(1))
    with pytest.raises(UsageError):
        agent.invoke(TWO_HOPS | {"budget": {"tool_calls": -1}}, THREAD)
    result = agent.invoke({"messages": [ONE_HOP["question"]]}, THREAD)
    assert result["steps"][0]["content"] == [ONE_HOP["question"]]


def test_22_a_resume_keeps_the_limits_and_the_spend():
    search = library()
    agent = saved(follows_chain(4), search)
    context = {"budget": {"tool_calls": 2}}
    agent.invoke(TWO_HOPS, THREAD, context=context, interrupt_after=["search"])
    result = agent.invoke(None, THREAD)
    assert result["limits"]["tool_calls"] == result["spent"]["tool_calls"] == 2
    assert len(search.queries) == 2


def test_a_resume_after_a_crash_charges_the_model_call_in_flight():
    model = ScriptedModel(crashing_once(follows_chain(2)))
    agent = saved(model)
    with pytest.raises(Crash):
        agent.invoke(TWO_HOPS, THREAD, durability="sync")
    result = agent.invoke(None, THREAD, durability="sync")
    [lost] = [charge for charge in result["ledger"] if charge["outcome"] == "lost"]
    assert lost["output_tokens"] >= model.requests[0].cap
    assert result["answer"] == "Korvik"


def test_a_call_in_flight_is_charged_even_if_the_resumed_step_makes_none():
    agent = saved(ScriptedModel(crashing_once(follows_chain(1))))
    with pytest.raises(Crash):  # with no graph steps for a search, it went straight to answering
        agent.invoke(ONE_HOP, THREAD | {"recursion_limit": 7}, durability="sync")
    result = agent.invoke(None, THREAD, durability="sync")
    assert [charge["outcome"] for charge in result["ledger"]] == ["lost", "ok", "ok"]


@pytest.mark.parametrize(("budget", "answer"), [(2, None), (3, "Korvik")])
def test_a_resume_after_a_crash_charges_the_search_in_flight(budget, answer):
    search = library()
    agent = saved(follows_chain(2), crashing_once(search.invoke, at=2), tool_calls=budget)
    with pytest.raises(Crash):
        agent.invoke(TWO_HOPS, THREAD, durability="sync")
    result = agent.invoke(None, THREAD, durability="sync")
    assert result["spent"]["tool_calls"] == len(search.queries) + 1 == budget
    assert result["answer"] == answer


def test_a_resume_after_a_crash_charges_every_reflection_in_flight():
    def script(request):
        if kind_of(request) == "reflect":
            raise Crash
        return "Answer: Ilse Brandt\nConfidence: 0.2"

    model = ScriptedModel(script)
    agent = saved(model)
    with pytest.raises(Crash):
        agent.invoke(ONE_HOP, THREAD)
    result = agent.invoke(None, THREAD)
    assert result["ledger"][-1]["output_tokens"] == sum(r.cap for r in model.requests[1:])
    assert result["answer"] == "Ilse Brandt"


def test_a_pause_resumed_in_another_process_is_charged_its_hold():
    agent = saved(follows_chain(1))
    agent.invoke(ONE_HOP, THREAD, interrupt_before=["search"])
    holds._open_tickets.clear()
    result = agent.invoke(None, THREAD)
    assert [c["outcome"] for c in result["ledger"] if c["kind"] == "tool"] == ["lost", "ok"]


def test_a_fork_is_charged_the_hold_that_the_first_branch_used():
    agent = saved(follows_chain(1))
    agent.invoke(ONE_HOP, THREAD)
    [before] = [state for state in agent.get_state_history(THREAD) if state.next == ("search",)]
    assert agent.invoke(None, before.config)["spent"]["tool_calls"] == 2


def test_a_search_that_asks_for_approval_is_charged_once(call):
    def approved(query):
        interrupt(query)
        return FACTS["Salt Road"]

    agent = saved(follows_chain(1), approved, tool_calls=1)
    assert call(agent, ONE_HOP, THREAD)["__interrupt__"][0].value == ONE_HOP["question"]
    result = call(agent, Command(resume=True), THREAD)
    assert (result["answer"], result["spent"]["tool_calls"]) == ("Ilse Brandt", 1)


def test_a_refused_key_costs_nothing_on_resume(openai):
    openai.reset([401, "Ilse Brandt"])
    agent = saved(openai.model())
    with pytest.raises(CredentialsError):
        agent.invoke(ONE_HOP, THREAD)
    assert agent.invoke(None, THREAD)["spent"]["output_tokens"] == openai.output_tokens


def test_a_checkpoint_from_a_newer_version_is_refused():
    agent = saved(follows_chain(1))
    agent.invoke(ONE_HOP, THREAD, interrupt_before=["search"])
    agent.update_state(THREAD, {"version": 10**6})
    with pytest.raises(UsageError, match="Upgrade"):
        agent.invoke(None, THREAD)


class Parent(TypedDict):
    messages: Annotated[list, add_messages]
    log: Annotated[list, operator.add]
    steps: Annotated[list, operator.add]
    visits: Annotated[int, operator.add]
    budget: int
    answer: str


def test_23_as_a_node_it_adds_one_message_and_duplicates_nothing(call):
    parent = StateGraph(Parent).add_node("ask", agent_for(follows_chain(2))).add_edge(START, "ask")
    before = {"log": ["mine"], "steps": ["mine"], "visits": 10, "budget": 500}
    result = call(parent.compile(), before | {"messages": [TWO_HOPS["question"]]}, context={"a": 1})
    assert [message.type for message in result["messages"]] == ["human", "ai"]
    assert (result["log"], result["visits"], result["budget"]) == (["mine"], 10, 500)
    assert result["steps"].count("mine") == 1
    assert result["answer"] == "Korvik"


@pytest.mark.parametrize(
    "serde",
    [{}, {"allowed_msgpack_modules": None}, {"allowed_msgpack_modules": [("their", "Type")]}],
    ids=["default", "strict", "unrelated"],
)
def test_24_pausing_at_every_step_changes_nothing(serde, caplog):
    question = TWO_HOPS | {"budget": Budget(tool_calls=3)}
    agent = saved(follows_chain(2), checkpointer=InMemorySaver(serde=JsonPlusSerializer(**serde)))
    result = agent.invoke(question, THREAD, interrupt_after="*")
    while agent.get_state(THREAD).next:
        result = agent.invoke(None, THREAD, interrupt_after="*")
    unpaused = agent_for(follows_chain(2)).invoke(question)
    assert result | {"messages": []} == unpaused | {"messages": []}
    assert not caplog.records
