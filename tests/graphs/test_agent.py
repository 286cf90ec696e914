import asyncio
import threading

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import Budget, Policies, Settings, UsageError
from surefoot.config import MAX_QUESTION_CHARS, PRESETS
from surefoot.state.schema import Result
from surefoot.testing import ScriptedModel
from tests.world import (
    FACTS,
    FOUR_HOPS,
    ONE_HOP,
    TWO_HOPS,
    actions,
    agent_for,
    follows_chain,
    kind_of,
    library,
    says,
    visited,
)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_answers_two_hops(preset, call):
    result = call(agent_for(follows_chain(2), preset=preset), TWO_HOPS)
    assert (result["answer"], result["stop_reason"]) == ("Korvik", "answered")
    assert result.keys() == Result.__annotations__.keys()
    assert FACTS["Ilse Brandt"] in [citation["quote"] for citation in result["citations"]]


@pytest.mark.parametrize("preset", ["surefoot", "auq"])
def test_a_model_that_knows_a_four_hop_chain_completes_it(preset):
    search = library()
    result = agent_for(follows_chain(4), search, preset=preset).invoke(FOUR_HOPS)
    assert search.queries[1:] == ["Ilse Brandt", "Korvik", "Amsel"]
    assert result["answer"] == "Lake Teal"


def test_the_voi_preset_plans_grades_and_never_reflects():
    model = ScriptedModel(follows_chain(2))
    result = agent_for(model, preset="voi", tool_calls=2).invoke(FOUR_HOPS)
    assert actions(result)[0] == "decompose"
    assert "critic" in {kind_of(request) for request in model.requests}
    assert all(step["action"] == step["recommended"] for step in result["steps"])
    assert not any("<verbalize>" in request.messages[0].text for request in model.requests)


def test_the_auq_preset_passes_the_stated_confidence_on_and_repairs_nothing():
    result = agent_for([says("Answer: Atlantis", 0.9)], preset="auq").invoke(ONE_HOP)
    assert (result["confidence"], result["repair"]) == (0.9, None)


def test_the_steps_spends_add_up():
    result = agent_for(follows_chain(2), preset="voi").invoke(TWO_HOPS)
    for name, spent in result["spent"].items():
        assert sum(step["spent"][name] for step in result["steps"]) == spent > 0


@pytest.mark.parametrize(
    ("extra", "context"),
    [
        ({"budget": Budget(tool_calls=1)}, None),
        ({"budget": {"tool_calls": 1}}, {"budget": {"tool_calls": 5}}),
        ({}, {"budget": {"tool_calls": 1}}),
        ({}, Budget(tool_calls=1)),
        ({}, Settings(budget=Budget(tool_calls=1))),
    ],
)
def test_a_budget_for_one_call_changes_only_what_it_states(extra, context):
    agent = agent_for(follows_chain(2), output_tokens=900)
    result = agent.invoke(TWO_HOPS | extra, context=context)
    assert result["limits"] == {"tool_calls": 1, "output_tokens": 900}
    assert agent.invoke(TWO_HOPS)["limits"]["tool_calls"] == 8


def test_a_threshold_for_one_call_keeps_the_agents_other_settings():
    agent = agent_for([says("Answer: Ilse Brandt", 0.9)], confidence="stated", reflection_samples=2)
    assert "reflect" not in visited(agent, ONE_HOP)
    result = agent.invoke(ONE_HOP, context={"confidence_threshold": 0.95})
    assert len(result["steps"][-1]["reflections"][0]["samples"]) == 2


@pytest.mark.parametrize(
    ("given", "context", "message"),
    [
        ({}, None, "empty"),
        ({"question": " \n"}, None, "empty"),
        ({"messages": [AIMessage("Hello")]}, None, "empty"),
        ({"question": "x" * (MAX_QUESTION_CHARS + 1)}, None, "limit"),
        (ONE_HOP | {"budget": {"tool_calls": -1}}, None, "tool_calls"),
        (ONE_HOP | {"budget": {"tokens": 5}}, None, "tokens"),
        (ONE_HOP | {"budget": 300}, None, "budget"),
        (ONE_HOP, {"confidence_threshold": 2}, "confidence_threshold"),
    ],
)
def test_bad_input_is_refused_before_anything_is_spent(given, context, message):
    search = library()
    with pytest.raises(UsageError, match=message):
        agent_for(follows_chain(1), search).invoke(given, context=context)
    assert not search.queries


def test_questions_in_a_batch_keep_their_own_budgets():
    questions = [TWO_HOPS | {"budget": {"tool_calls": calls}} for calls in (0, 1, 2, 1)]
    agent = agent_for(follows_chain(2))
    for results in (agent.batch(questions), asyncio.run(agent.abatch(questions))):
        assert [result["spent"]["tool_calls"] for result in results] == [0, 1, 2, 1]
        assert [result["answer"] for result in results] == [None, None, "Korvik", None]


def test_invoke_works_inside_a_running_event_loop():
    async def cell():
        return agent_for([says("Answer: Ilse Brandt", 0.2)]).invoke(ONE_HOP)

    assert asyncio.run(cell())["answer"] == "Ilse Brandt"


def test_the_queries_of_one_step_are_sent_side_by_side(call):
    together = threading.Barrier(2, timeout=10)

    def search(query):
        if query in FACTS:
            together.wait()
        return FACTS.get(query, FACTS["Salt Road"])

    script = [says("Search: Korvik\nSearch: Ilse Brandt"), says("Answer: Korvik")]
    result = call(agent_for(script, search), TWO_HOPS)
    assert result["steps"][1]["searched"] == ["Korvik", "Ilse Brandt"]


def test_the_custom_stream_has_one_event_a_step():
    agent = agent_for(follows_chain(2))
    events, result = list(agent.stream(TWO_HOPS, stream_mode="custom")), agent.invoke(TWO_HOPS)
    assert [event["step"] for event in events] == result["steps"]
    assert events[-1]["spent"] == result["spent"]


def test_the_message_stream_has_only_the_final_answer():
    async def streamed(agent):
        return [item async for item in agent.astream(TWO_HOPS, stream_mode="messages")]

    agent = agent_for(follows_chain(2))
    for items in (
        list(agent.stream(TWO_HOPS, stream_mode="messages")),
        asyncio.run(streamed(agent)),
    ):
        [(message, _)] = items
        assert message.text.startswith("Korvik")
        assert "Ilse Brandt" in message.text


def test_callbacks_see_every_call(call):
    seen = []

    class Watcher(BaseCallbackHandler):
        def on_chat_model_start(self, *args, **kwargs):
            seen.append("model")

        def on_retriever_start(self, *args, **kwargs):
            seen.append("tool")

    result = call(
        agent_for([says("Answer: Ilse Brandt", 0.2)]), ONE_HOP, {"callbacks": [Watcher()]}
    )
    assert seen == [charge["kind"] for charge in result["ledger"]] == ["tool", *["model"] * 4]


def test_a_policy_can_be_replaced():
    agent = agent_for(follows_chain(1), policies=Policies(weigh=lambda signals: 0.875))
    assert agent.invoke(ONE_HOP)["confidence"] == 0.875


CHAT = [HumanMessage(ONE_HOP["question"]), AIMessage("Ilse Brandt"), HumanMessage("Where born?")]


def rewriting_to(question):
    return ScriptedModel(lambda r: question if kind_of(r) == "rewrite" else says("Answer: Korvik"))


def test_a_follow_up_is_made_self_contained_before_it_is_searched():
    search = library()
    result = agent_for(rewriting_to("Where was Ilse Brandt born?"), search).invoke(
        {"messages": CHAT}
    )
    assert search.queries == ["Where was Ilse Brandt born?"]
    assert [message.type for message in result["messages"]] == ["human", "ai", "human", "ai"]


@pytest.mark.parametrize("tokens", [40, 24_000])
def test_a_follow_up_that_is_not_rewritten_is_searched_with_the_last_turn(tokens):
    search = library()
    agent_for(rewriting_to("Korvik"), search, output_tokens=tokens).invoke({"messages": CHAT})
    assert "Where born?" in search.queries[0]
    assert "Ilse Brandt" in search.queries[0]


def test_a_thread_remembers_questions_that_were_not_messages():
    model, thread = rewriting_to("Where was she born?"), {"configurable": {"thread_id": "1"}}
    agent = agent_for(model, checkpointer=InMemorySaver())
    agent.invoke(ONE_HOP, thread)
    agent.invoke({"question": "Where born?"}, thread)
    [rewrite] = [request for request in model.requests if kind_of(request) == "rewrite"]
    assert ONE_HOP["question"] in rewrite.prompt


def test_a_system_message_is_shown_and_needs_no_rewrite():
    model = ScriptedModel(follows_chain(1))
    agent_for(model).invoke({"messages": [SystemMessage("Be formal."), CHAT[0]]})
    assert "Be formal." in model.requests[0].prompt
    assert kind_of(model.requests[0]) != "rewrite"
