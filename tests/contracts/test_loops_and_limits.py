import asyncio

import pytest
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool

from tests.servers.openai import Say
from tests.world import (
    FOUR_HOPS,
    TWO_HOPS,
    agent_for,
    endless,
    follows_chain,
    kind_of,
    never_satisfied,
    says,
)


@pytest.mark.parametrize("fault", [None, "zero_usage"])
@pytest.mark.parametrize(
    "script", [never_satisfied, lambda request: says("Answer: Atlantis", 0.1)], ids=["more", "shy"]
)
def test_01_a_model_that_is_never_done_ends_with_a_stop_reason(openai, script, fault):
    openai.reset(lambda request: Say(script(request), fault))
    agent = agent_for(openai.model(), endless, tool_calls=None, output_tokens=None, max_steps=6)
    result = agent.invoke(TWO_HOPS)
    assert result["answer"] == "Atlantis"
    assert result["stop_reason"] == ("max_steps" if script is never_satisfied else "answered")
    assert len(result["steps"]) <= 6


async def _last_event(agent):
    events = [event async for event in agent.astream_events(TWO_HOPS)]
    return events[-1]["data"]["output"]


def _as_tool(agent):
    @tool
    def research(question: str) -> dict:
        """Answer a question."""
        return agent.invoke({"question": question})

    return research.invoke(TWO_HOPS)


WAYS_IN = {
    "invoke": lambda agent: agent.invoke(TWO_HOPS),
    "batch": lambda agent: agent.batch([TWO_HOPS])[0],
    "abatch": lambda agent: asyncio.run(agent.abatch([TWO_HOPS]))[0],
    "astream_events": lambda agent: asyncio.run(_last_event(agent)),
    "pipe": lambda agent: (RunnableLambda(dict) | agent).invoke(TWO_HOPS),
    "with_config": lambda agent: agent.with_config(tags=["mine"]).batch([TWO_HOPS])[0],
    "tool": _as_tool,
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_02_a_run_of_more_than_25_graph_steps_finishes(way):
    result = WAYS_IN[way](agent_for(never_satisfied, endless, tool_calls=10))
    assert (result["spent"]["tool_calls"], result["stop_reason"]) == (10, "tool_budget")


@pytest.mark.parametrize("limit", range(3, 16))
def test_02_under_a_hosts_step_limit_it_finalizes_early(limit):
    result = agent_for(never_satisfied, endless).invoke(TWO_HOPS, {"recursion_limit": limit})
    assert result["stop_reason"] == "recursion_limit"
    assert result["answer"] == ("Atlantis" if limit >= 6 else None)


def test_03_a_repeated_query_is_not_sent_again(openai, tavily, web):
    spellings = iter(["Ilse Brandt", "ilse  BRANDT"] * 10)
    openai.reset(
        lambda request: (
            "Korvik" if kind_of(request) == "answer" else says(f"Search: {next(spellings)}")
        )
    )
    result = agent_for(openai.model(), web, reflection=False).invoke(TWO_HOPS)
    assert tavily.queries == [TWO_HOPS["question"], "Ilse Brandt"]
    assert result["answer"] == "Korvik"
    assert len(result["steps"]) <= 8


def test_04_five_queries_with_two_calls_left_make_two_requests(openai, tavily, web, call):
    openai.reset([says("\n".join(f"Search: clue {n}" for n in range(5))), "Korvik"])
    result = call(agent_for(openai.model(), web, tool_calls=3), TWO_HOPS)
    assert sorted(tavily.queries[1:]) == ["clue 0", "clue 1"]
    assert result["spent"]["tool_calls"] == 3
    assert "clue 2 | clue 3 | clue 4" in result["steps"][1]["observation"]


def test_04_a_plan_of_five_with_two_calls_makes_two_requests(openai, tavily, web):
    def script(request):
        planning = kind_of(request) == "decompose"
        return "Plan: a? | b? | c? | d? | e?" if planning else follows_chain(4)(request)

    openai.reset(script)
    result = agent_for(openai.model(), web, tool_calls=2, preset="voi").invoke(FOUR_HOPS)
    assert len(result["steps"][0]["content"]) == 5
    assert len(tavily.queries) == 2
