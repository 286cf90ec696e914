"""Seeded episodes against services that misbehave and keep their own count.

SUREFOOT_TEST_EPISODES sets how many. A failure names its seed.
"""

import asyncio
import json
import os
import random
import socket
import threading

import pytest

from surefoot import Tavily, build_agent
from surefoot.config import PRESETS
from surefoot.testing import ScriptedModel
from tests.servers.openai import CAP_KEYS, Say
from tests.world import (
    FOUR_HOPS,
    MARKED,
    ONE_HOP,
    TWO_HOPS,
    agent_for,
    endless,
    follows_chain,
    kind_of,
    says,
)

EPISODES = int(os.environ.get("SUREFOOT_TEST_EPISODES", "120"))
QUESTIONS = [ONE_HOP, TWO_HOPS, FOUR_HOPS, {"question": "Why does Amsel flow into Lake Teal?"}]
TIMEOUT_SECONDS = 0.3


def erratic_model(rng, fault_rate):
    def text(request):
        confidence = rng.choice([0.1, 0.6, 0.95, "high"])
        queries = "\n".join(f"Search: Korvik {rng.random()}" for _ in range(rng.randint(1, 5)))
        return rng.choice(
            [
                follows_chain(4)(request),
                says(queries, confidence),
                says(queries, confidence),
                says("Plan: Who? | Where? | What?", confidence),
                says(f"Answer: {rng.choice(['Korvik', 'Amsel', 'unknown'])}", confidence),
                says("Answer: Korvik", confidence, "It goes on. " * 3000),
                rng.choice(["", "Korvik", '{"search": "Ko', "<think>Well", "\ud800", "::"]),
            ]
        )

    def script(request):
        if rng.random() >= fault_rate:
            return Say(text(request))
        if rng.random() < 0.02:
            return Say(text(request), "hang")
        faults = ["drop", "junk", "empty", "no_usage", "zero_usage"]
        sudden_thought = Say(text(request), thinking=rng.randrange(6000))
        return rng.choice([429, 500, 503, sudden_thought, *(Say(text(request), f) for f in faults)])

    return script


def search_faults(rng, fault_rate):
    faults = rng.choices([429, 500, 400, 432, "drop", "junk", "hang"], [9, 9, 4, 2, 9, 9, 1], k=30)
    return [fault if rng.random() < fault_rate else 200 for fault in faults]


def settle(*servers):
    """Ends any hang, and waits until requests that timed out are in the servers' counts too."""
    for server in servers:
        server.closing.set()
        with socket.create_connection(server.server_address) as last_in_line:
            last_in_line.shutdown(socket.SHUT_WR)
            last_in_line.recv(1)
    for thread in threading.enumerate():
        if "process_request" in thread.name and thread.is_alive():
            thread.join()
    for server in servers:
        server.closing.clear()


@pytest.mark.parametrize("mode", ["invoke", "ainvoke"])
@pytest.mark.parametrize("preset", PRESETS)
def test_no_episode_overspends(openai, tavily, preset, mode):
    tavily.results = endless
    web = Tavily(api_key=tavily.api_key, base_url=tavily.url, timeout=TIMEOUT_SECONDS)
    models = [openai.model(timeout=TIMEOUT_SECONDS, use_responses_api=use) for use in (False, True)]
    agents = [build_agent(model, web, preset=preset, prompts=MARKED) for model in models]
    loop = asyncio.Runner()
    for episode in range(EPISODES // (2 * len(PRESETS))):
        seed = f"{preset} {mode} {episode}"
        rng = random.Random(seed)
        calls = rng.choice([0, 1, 2, 3, 5, 8])
        tokens = rng.randrange(rng.choice([1, 40, 300, 1000, 5000, 30_000]))
        fault_rate = rng.choice([0, 0.15, 0.5])
        openai.reset(erratic_model(rng, fault_rate))
        openai.thinking = rng.choice([0, 0, 50, 1200])
        openai.honours = rng.choice([CAP_KEYS, ("max_tokens",)])
        tavily.script.clear()
        tavily.script += search_faults(rng, fault_rate)
        tavily.requests.clear()
        question = rng.choice(QUESTIONS) | {
            "budget": {"tool_calls": calls, "output_tokens": tokens}
        }
        config = {"recursion_limit": rng.choice([rng.randrange(3, 25), 1000, 1000])}
        context = {"memory_window": rng.choice([1, 5])}
        run = getattr(rng.choice(agents), mode)(question, config, context=context)
        result = run if mode == "invoke" else loop.run(run)
        settle(openai, tavily)

        spent = result["spent"]
        assert len(tavily.requests) <= spent["tool_calls"] <= calls, seed
        assert openai.output_tokens <= spent["output_tokens"] <= tokens, seed
        assert openai.most_committed <= tokens, seed
        assert all(request.cap >= 16 for request in openai.requests), seed
        assert result["stop_reason"] not in (None, "overrun"), seed
        assert result["answer"] or (result["stop_reason"] != "answered" and result["concerns"]), (
            seed
        )
        assert 0 <= result["confidence"] <= 1, seed
        titles = {passage["title"] for passage in result["evidence"]}
        assert titles == {query for step in result["steps"] for query in step["searched"]}, seed
        json.dumps(result | {"messages": []}, allow_nan=False)
    loop.close()


def searches_until_told_to_answer(rng):
    confidence, explanation = rng.choice([0.3, 0.95]), "So. " * rng.choice([1, 30])

    def script(request):
        if kind_of(request) == "answer":
            return says("Answer: Korvik", confidence)
        return says(f"Search: {rng.choice(['Ilse', 'Korvik', 'zz'])}", confidence, explanation)

    return script


@pytest.mark.parametrize("preset", PRESETS)
def test_a_budget_with_room_for_an_answer_always_gets_one(preset):
    for seed in range(EPISODES // len(PRESETS)):
        rng = random.Random(seed)
        thinking = rng.choice([0, 0, 50, 1200])
        model = ScriptedModel(searches_until_told_to_answer(rng), thinking_tokens=thinking)
        tokens = rng.randrange(thinking + 300, 5 * thinking + 600) - (0 if thinking else 280)
        calls = rng.choice([0, 1, 3, 8])
        agent = agent_for(model, preset=preset, tool_calls=calls, output_tokens=tokens)
        assert agent.invoke(rng.choice([TWO_HOPS, FOUR_HOPS]))["answer"] == "Korvik", seed
