"""Seeded episodes against services that misbehave and keep their own count.

SUREFOOT_TEST_EPISODES sets how many. A failure names its seed. The seed fixes the limits and the
faults on offer; threads and deadlines decide which request meets which.
"""

import asyncio
import itertools
import json
import os
import random
import signal
import socket
import threading
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import ModelError
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from openai import APIError

from surefoot import Budget, SearchError, Tavily, UsageError, build_agent, build_researcher
from surefoot.config import PRESETS
from surefoot.middleware import BudgetMiddleware, ConfidenceMiddleware
from tests.servers.openai import CAP_KEYS, Say
from tests.world import FOUR_HOPS, MARKED, ONE_HOP, TWO_HOPS, endless, says

EPISODES = int(os.environ.get("SUREFOOT_TEST_EPISODES", "200"))
SHARES = {"surefoot": 6, "voi": 2, "auq": 2, "acting": 2, "researcher": 1}
SHARES |= {"middleware": 5, "both middlewares": 2}
QUESTIONS = [ONE_HOP, TWO_HOPS, FOUR_HOPS, {"question": "Why does Amsel flow into Lake Teal?"}]
TIMEOUT_SECONDS = 0.3
HANG_SECONDS = 120
MAX_RESUMES = 6
FAILED = "Wrecked"  # said only in replies that the provider did not finish
BREAKS = ["drop", "junk", "empty", "torn", "unfinished", "errored"]
JUNK = ["", "Korvik", '{"search": "Ko', "<think>Well", "\ud800", "::", "Call: look({"]


class Killed(BaseException):
    """As Ctrl-C is to `invoke`."""


class Hung(BaseException):
    pass


class Episode:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.mode = rng.choice(["invoke", "ainvoke", "stream", "astream"])
        self.fault_rate = rng.choice([0, 0.15, 0.15, 0.5])
        self.cancel_at = rng.choice([None, None, None, rng.randrange(4)])  # the nth request
        self.budget = Budget(
            tool_calls=rng.choice([0, 1, 2, 3, 5, 8]),
            output_tokens=rng.randrange(rng.choice([40, 300, 1000, 5000, 30_000, 60_000])),
            input_tokens=rng.choice([None, rng.randrange(rng.choice([2000, 8000, 30_000]))]),
            seconds=rng.choice([None, None, None, 60, rng.uniform(0, 0.3)]),
        )
        self.cancel = lambda: None
        self.seen = Counter()
        self._requests = itertools.count()

    def reply(self, request):
        rng = self.rng
        if next(self._requests) == self.cancel_at:
            self.cancel()
        text, calls = self._move(request)
        if rng.random() >= self.fault_rate:
            return Say(text, tool_calls=calls)
        odd = [429, 429, 500, 503, "no_usage", "zero_usage", "thought", *BREAKS]
        fault = "hang" if rng.random() < 0.03 else rng.choice(odd)
        self.seen["model faults"] += 1
        if fault == "thought":
            return Say(text, thinking=rng.randrange(6000))
        if fault in ("hang", *BREAKS):
            return Say(says(f"Answer: {FAILED} Korvik."), fault)
        return fault if isinstance(fault, int) else Say(text, fault, tool_calls=calls)

    def results(self, query):
        if next(self._requests) == self.cancel_at:
            self.cancel()
        self.seen["searches served"] += 1
        return endless(query)

    def search_faults(self):
        kinds, weights = [429, 500, 400, 432, "drop", "junk", "hang"], [9, 9, 4, 2, 9, 9, 1]
        faults = self.rng.choices(kinds, weights, k=8)
        return [fault if self.rng.random() < self.fault_rate else 200 for fault in faults]

    def _move(self, request):
        rng = self.rng
        confidence = rng.choice([0.1, 0.95, 0.95, "high"])
        leads = [f"Korvik Amsel 강 {rng.random()}" for _ in range(rng.randint(1, 4))]
        if request.body.get("tools") and rng.random() < 0.7:
            return "", tuple(("look", {"query": lead}) for lead in leads)
        moves = [
            *["\n".join(f"Search: {lead}" for lead in leads)] * 2,
            "Plan: Who wrote Salt Road? | Where is Amsel?",
            f"Answer: {rng.choice(['Korvik', 'Amsel', 'unknown'])}",
            f"Answer: Korvik\nExplanation: {'It goes on. ' * 500}",
        ]
        return rng.choice([*(says(move, confidence) for move in moves), rng.choice(JUNK)]), ()


def a_token_a_byte(request):
    """The worst that a tokenizer can do."""
    texts = [*request.texts, json.dumps(request.body.get("tools", ""), ensure_ascii=False)]
    return sum(4 + len(text.encode(errors="replace")) for text in texts)


class KillAtAReply(BaseCallbackHandler):
    """Stops a blocking run once a request has been served, and before it is booked."""

    raise_error = True
    is_due = False

    def on_llm_end(self, *args, **kwargs):
        if self.is_due:
            self.is_due = False
            raise Killed

    on_retriever_end = on_llm_end


def run_once(agent, given, config, episode, loop):
    options = {"durability": "sync"} if agent.checkpointer else {}
    streamed = options | {"stream_mode": ["messages", "values"]}

    async def awaited():
        task = asyncio.current_task()
        episode.cancel = lambda: task.get_loop().call_soon_threadsafe(task.cancel)
        if episode.mode == "ainvoke":
            return await agent.ainvoke(given, config, **options)
        return last_values([event async for event in agent.astream(given, config, **streamed)])

    if episode.mode.startswith("a"):
        return loop.run(awaited())
    killer = KillAtAReply()
    episode.cancel = lambda: setattr(killer, "is_due", True)
    config = config | {"callbacks": [killer]}
    if episode.mode == "invoke":
        return agent.invoke(given, config, **options)
    return last_values(list(agent.stream(given, config, **streamed)))


def last_values(events):
    return [value for mode, value in events if mode == "values"][-1]


def run(agent, given, config, episode, loop, raises):
    """Resumes after a cancellation, or after one of `raises`. None if it never got through."""
    for _ in range(MAX_RESUMES):
        try:
            return run_once(agent, given, config, episode, loop)
        except (Killed, asyncio.CancelledError):
            episode.seen["cancellations"] += 1
        except raises as error:
            assert not isinstance(error, UsageError)
            episode.seen["failures raised"] += 1
        given = None
    return None


@contextmanager
def watchdog():
    def bark(*_):
        raise Hung

    before = signal.signal(signal.SIGALRM, bark)
    signal.alarm(HANG_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


def settle(*servers):
    """Ends any hang, and waits until abandoned requests are in the servers' counts too."""

    def join(name):
        for thread in threading.enumerate():
            if name in thread.name:
                with suppress(RuntimeError):  # not started yet
                    thread.join()

    for server in servers:
        server.closing.set()
    join("surefoot-call")
    for server in servers:
        with socket.create_connection(server.server_address) as last_in_line:
            last_in_line.shutdown(socket.SHUT_WR)
            last_in_line.recv(1)
    join("process_request")
    for server in servers:
        server.closing.clear()


class Graphs:
    """The agent in each preset, the acting agent and the researcher. They never raise."""

    raises = ()

    def __init__(self, kind, models, web, look):
        def build(model, checkpointer):
            if kind == "researcher":
                return build_researcher(model, web.invoke, checkpointer=checkpointer)
            options = {"preset": kind} if kind in PRESETS else {"tools": [look]}
            return build_agent(model, web, prompts=MARKED, checkpointer=checkpointer, **options)

        self.saver = InMemorySaver()
        self.plain = [build(model, None) for model in models]
        self.saved = [build(model, self.saver) for model in models]

    def prepare(self, episode, question):
        agent = episode.rng.choice(self.plain if episode.cancel_at is None else self.saved)
        steps = episode.rng.choice([episode.rng.randrange(3, 25), 1000, 1000])
        return agent, question | {"budget": episode.budget.model_dump()}, steps

    def check(self, result, episode):
        parts = result["sections"] if "report" in result else result["steps"]
        kept = {passage["title"] for passage in result["evidence"]}
        assert kept - {""} == {query for part in parts for query in part["searched"]}
        paid = sum(c["kind"] != "model" and c["outcome"] == "ok" for c in result["ledger"])
        outputs = [p for p in parts if p.get("action") == "tool" and p["passages"]]
        assert paid == len(outputs) + sum(len(part["searched"]) for part in parts)
        # What the server answered is kept, unless the answer never reached a finished step.
        unheard = ("lost", "late", "transient", "failed")
        missed = sum(c["tool_calls"] for c in result["ledger"] if c["outcome"] in unheard)
        assert episode.seen["searches served"] <= paid + missed
        answer = result.get("report") or result["answer"]
        assert answer or (result["stop_reason"] != "answered" and result["concerns"])
        assert FAILED not in json.dumps([answer, parts], allow_nan=False)
        assert 0 <= result["confidence"] <= 1


class Middleware:
    """A failure that retries do not cure is raised, as `create_agent` does, and resumed."""

    def __init__(self, kind, models, web, look):
        # What the client makes of a junk or torn body is among them.
        junk = (ValueError, AttributeError, LookupError, TypeError)
        self.raises = (ModelError, APIError, SearchError, ConnectionError, *junk)
        self.saver, self.budget = InMemorySaver(), BudgetMiddleware()
        middleware = [self.budget, *[ConfidenceMiddleware()] * (kind != "middleware")]
        self.agent = create_agent(models[0], [look], middleware=middleware, checkpointer=self.saver)

    def prepare(self, episode, question):
        self.budget.settings = BudgetMiddleware(episode.budget).settings
        return self.agent, {"messages": [("user", question["question"])]}, 1000

    def check(self, result, episode):
        messages = result["messages"]
        kept = sum(message.type == "tool" and message.status == "success" for message in messages)
        paid = sum(c["kind"] == "tool" and c["outcome"] == "ok" for c in result["ledger"])
        was_stopped = episode.seen["cancellations"] or episode.seen["failures raised"]
        assert (kept <= paid) if was_stopped else (kept == paid)
        assert not any(FAILED in message.text for message in messages)
        assert messages[-1].type == "ai"
        is_notice = messages[-1].text.startswith("No answer could be written")
        assert not (is_notice and result["stop_reason"] == "answered")


def check_spend(result, budget, openai, tavily):
    served = {
        "tool_calls": len(tavily.requests),
        "output_tokens": openai.output_tokens,
        "input_tokens": openai.input_tokens,
    }
    for name, count in served.items():
        if (limit := getattr(budget, name)) is not None:
            assert count <= (result["spent"][name] if result else limit) <= limit, name
    assert openai.most_committed <= budget.output_tokens
    assert all(request.cap >= 16 for request in openai.requests)


@pytest.mark.parametrize("kind", SHARES)
def test_no_episode_overspends_hangs_loses_evidence_or_answers_with_a_failure(openai, tavily, kind):
    web = Tavily(api_key=tavily.api_key, base_url=tavily.url, timeout=TIMEOUT_SECONDS)
    models = [openai.model(timeout=TIMEOUT_SECONDS, use_responses_api=use) for use in (False, True)]

    def look(query: str) -> str:
        """Look something up."""
        return web.invoke(query)[0].page_content * 20

    async def alook(query: str) -> str:
        return (await web.ainvoke(query))[0].page_content * 20

    looker = tool(look)
    looker.coroutine = alook
    subject = (Middleware if "middleware" in kind else Graphs)(kind, models, web, looker)
    seen = Counter()
    with asyncio.Runner() as loop:
        for number in range(EPISODES * SHARES[kind] // sum(SHARES.values())):
            episode = Episode(seed := f"{kind} {number}")
            rng = episode.rng
            openai.reset(episode.reply)
            openai.thinking = rng.choice([0, 0, 50, 1200])
            openai.honours = rng.choice([CAP_KEYS, ("max_tokens",)])
            openai.count = rng.choice([a_token_a_byte, lambda r: a_token_a_byte(r) // 4])
            tavily.results = episode.results
            tavily.script.clear()
            tavily.script += episode.search_faults()
            tavily.requests.clear()
            agent, given, steps = subject.prepare(episode, rng.choice(QUESTIONS))
            config = {"recursion_limit": steps, "configurable": {"thread_id": seed}}
            try:
                with watchdog():
                    result = run(agent, given, config, episode, loop, subject.raises)
                    settle(openai, tavily)
                check_spend(result, episode.budget, openai, tavily)
                if result:
                    assert result["stop_reason"] not in (None, "overrun")
                    subject.check(result, episode)
                assert result or episode.seen["failures raised"]
            except BaseException as failure:
                failure.add_note(f"Seed {seed!r}: {episode.mode}, {episode.budget!r}")
                raise
            subject.saver.delete_thread(seed)
            seen += episode.seen
            seen.update(["episodes", result["stop_reason"] if result else "still failing"])
            seen.update(requests=len(openai.requests) + len(tavily.requests))
    print(f"\n{kind}: {dict(seen.most_common())}")
