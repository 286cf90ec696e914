"""CPU for each step of a long run against a short one, with and without a checkpointer."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from statistics import fmean
from typing import Any

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks.speed.tables import print_table
from benchmarks.speed.workload import (
    SMALL,
    SURE,
    InstantModel,
    as_tool,
    limited_agent,
    made_up,
    prose,
)
from surefoot import Budget, build_agent
from surefoot.middleware import BudgetMiddleware
from tests.servers.openai import Say

SHORT, LONG = 20, 200
SAVERS: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "none": nullcontext,
    "in memory": InMemorySaver,
    "SQLite": partial(SqliteSaver.from_conn_string, ":memory:"),
}


def searching(model: Any, tool: Any, calls: int, **options: Any) -> Any:
    return build_agent(model, tool, budget=Budget(tool_calls=calls + 1), max_steps=1000, **options)


def acting(model: Any, tool: Any, calls: int, **options: Any) -> Any:
    budget = Budget(tool_calls=calls + 1)
    return build_agent(model, tools=[tool], budget=budget, max_steps=1000, **options)


def budgeted(model: Any, tool: Any, calls: int, **options: Any) -> Any:
    budget = BudgetMiddleware(Budget(tool_calls=calls + 1))
    return create_agent(model, [tool], middleware=[budget], **options)


AGENTS = {
    "surefoot, `search=`": searching,
    "surefoot, `tools=`": acting,
    "`BudgetMiddleware`": budgeted,
    "`create_agent` with limits": limited_agent,
}


def seconds(build: Callable[..., Any], saver: Any, steps: int) -> float:
    """For a run in which each step finds one new passage, and the model then answers."""
    unread = [prose(SMALL - 60) for _ in range(steps)]

    def find(query: str) -> list[dict[str, str]]:
        return [{"title": query.title(), "url": query, "text": f"{query}.{unread.pop()}"}]

    def script(texts: Sequence[str], has_tools: bool) -> Say:
        if not unread:
            return Say(f"Answer: Korvik{SURE}")
        if has_tools:
            return Say(SURE, tool_calls=(("search", {"query": made_up(8)}),))
        return Say(f"Search: {made_up(8)}{SURE}")

    with saver() as checkpointer:
        agent = build(InstantModel(script=script), as_tool(find), steps, checkpointer=checkpointer)
        question = f"Where was the author of {made_up(8).title()} born?"
        config = {"configurable": {"thread_id": "1"}, "recursion_limit": 10_000}
        started = time.process_time()
        result = agent.invoke({"messages": [("user", question)]}, config)
        elapsed = time.process_time() - started
    assert not unread and "Korvik" in result["messages"][-1].text, result["messages"][-1]
    return elapsed


def rows() -> Iterator[list[str]]:
    for name, build in AGENTS.items():
        for kind, saver in SAVERS.items():
            seconds(build, saver, 2)
            gc.freeze()
            runs = [seconds(build, saver, steps) for steps in (SHORT, SHORT, LONG, SHORT, SHORT)]
            long, short = 1000 * runs.pop(2) / LONG, 1000 * fmean(runs) / SHORT
            yield [name, kind, f"{short:.1f}", f"{long:.1f}", f"{long / short:.2f}x"]


def main() -> None:
    header = ["Agent", "Checkpointer", f"{SHORT} steps", f"{LONG} steps", "Ratio"]
    print_table("CPU for each step, ms", header, rows())


if __name__ == "__main__":
    main()
