"""Wall time for N reflections or sub-questions side by side, against one call's."""

import asyncio
import gc
import time
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import median
from typing import Any

from benchmarks.speed.tables import print_table
from benchmarks.speed.workload import LATENCY, SEARCH, SMALL, SURE, Case, serving
from surefoot import Budget, build_agent, build_researcher
from surefoot.research.prompts import ResearchPrompts
from tests.servers.openai import Say

ROUNDS = 3
AMPLE = Budget(tool_calls=100, output_tokens=1_000_000)
UNSURE = "\nConfidence: 0.3\nExplanation: I may have misread it."
_loop = asyncio.new_event_loop()


def script(texts: Sequence[str], has_tools: bool) -> Say:
    """Only an answer to be reflected on is unsure. Sections and the like get one sentence."""
    if texts[0].startswith(ResearchPrompts().section.instructions):
        return Say("Nothing more is known.")
    is_unsure = "Think twice." in texts[-1] and "You proposed" not in texts[-1]
    return Say(f"Answer: {Case.named_in(texts[-1]).names[1]}{UNSURE if is_unsure else SURE}")


def node_seconds(graph: Any, question: str, node: str, is_async: bool) -> tuple[float, Any]:
    """From the start of the node's first task to the end of its last, and the run's result."""
    moments: list[float] = []
    result: dict[str, Any] = {}

    def note(mode: str, event: dict[str, Any]) -> None:
        if mode == "values":
            result.update(event)
        elif event["name"] == node:
            moments.append(time.perf_counter())

    async def listen() -> None:
        async for mode, event in graph.astream(asked, stream_mode=modes):
            note(mode, event)

    asked, modes = {"question": question}, ["tasks", "values"]
    if is_async:
        _loop.run_until_complete(listen())
    else:
        for mode, event in graph.stream(asked, stream_mode=modes):
            note(mode, event)
    return moments[-1] - moments[0], result


def author_question() -> str:
    return f"Who is the author of {Case.new(SMALL).names[0]}?"


def reflections(model: Any, count: int, is_async: bool) -> float:
    agent = build_agent(model, SEARCH, budget=AMPLE, reflection_samples=count)
    seconds, result = node_seconds(agent, f"Think twice. {author_question()}", "reflect", is_async)
    assert len(result["steps"][-1]["reflections"][0]["samples"]) == count
    return seconds


def sub_questions(model: Any, count: int, is_async: bool) -> float:
    """Each is a whole run of the agent: one search, and one call for the answer."""
    options = {"split_questions": True, "max_sections": count, "max_rounds": 1, "summary": False}
    researcher = build_researcher(model, SEARCH, budget=AMPLE, **options)
    brief = " ".join(author_question() for _ in range(count))
    seconds, result = node_seconds(researcher, brief, "investigate", is_async)
    assert [charge["node"] for charge in result["ledger"]].count("act") == count
    return seconds


def bare_calls(model: Any, count: int, is_async: bool) -> float:
    """What the client alone costs."""
    questions = [author_question() for _ in range(count)]
    started = time.perf_counter()
    if is_async:
        _loop.run_until_complete(model.abatch(questions))
    else:
        model.batch(questions, {"max_concurrency": count})
    return time.perf_counter() - started


def rows(model: Any) -> Iterator[list[str]]:
    for is_async in (False, True):
        sub_questions(model, 2, is_async)
    gc.freeze()
    single = median(bare_calls(model, 1, False) for _ in range(ROUNDS))
    yield ["One call", "1", f"{1000 * single:.0f}", ""]
    for name, work, counts in (
        ("Bare calls", bare_calls, (16,)),
        ("Reflection samples", reflections, (3, 16)),
        ("Sub-questions", sub_questions, (3, 8)),
    ):
        for count in counts:
            runs = (partial(work, model, count, is_async) for is_async in (False, True))
            times = [median(run() for _ in range(ROUNDS)) for run in runs]
            yield [name, str(count), *(f"{1000 * t:.0f} ({t / single:.2f}x)" for t in times)]


def main() -> None:
    with serving(script, LATENCY) as server:
        title = f"Wall time side by side at {1000 * LATENCY:.0f} ms latency, ms"
        print_table(title, ["Work", "N", "Sync", "Async"], rows(server.model()))


if __name__ == "__main__":
    main()
