"""Many async questions at once on a slow server: throughput, memory, overspend and cross-talk."""

import argparse
import asyncio
import gc
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import psutil

from benchmarks.speed import workload
from benchmarks.speed.tables import print_table
from benchmarks.speed.workload import LATENCY, SMALL, TAG, Case, Server
from tests.servers.openai import Say

RAMBLE = "Ramble."


def script(texts: Sequence[str], has_tools: bool) -> Say:
    """When asked to ramble, the model writes until it is cut off."""
    said = workload.three_hops(texts, has_tools)
    return Say(said.text + " and so on" * 200) if RAMBLE in texts[-1] else said


async def timed_round(agent: Any, server: Server, questions: int) -> list[str]:
    cases = [Case.new(SMALL) for _ in range(questions)]
    wall, cpu = time.perf_counter(), time.process_time()
    results = await asyncio.gather(*(agent.ainvoke(case.input) for case in cases))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    for case, result in zip(cases, results, strict=True):
        case.check(result)
    crossed = cross_talk(cases, results, server.requests())
    del results
    gc.collect()
    megabytes = psutil.Process().memory_info().rss / 1e6
    figures = f"{questions / wall:.1f}", f"{1000 * cpu / questions:.1f}", f"{megabytes:.0f}"
    return [*figures, str(crossed)]


async def tight_round(agent: Any, server: Server, questions: int) -> list[int]:
    """Each question has its own budget, which the model would overrun. The server counts."""
    cases = [Case.new(SMALL) for _ in range(questions)]
    budgets = [{"tool_calls": 1 + n % 2, "output_tokens": 100 + n % 200} for n in range(questions)]
    runs = (
        agent.ainvoke({"question": f"{RAMBLE} {case.question}", "budget": budget})
        for case, budget in zip(cases, budgets, strict=True)
    )
    results, requests = await asyncio.gather(*runs), server.requests()
    written: Counter[str] = Counter()
    for tags, tokens in requests:
        written.update(dict.fromkeys(tags, tokens))
    overspent = misreported = 0
    for case, budget, result in zip(cases, budgets, results, strict=True):
        counted = {"tool_calls": workload.SEARCHES[case.tag], "output_tokens": written[case.tag]}
        overspent += any(counted[name] > budget[name] for name in budget)
        misreported += any(counted[name] != result["spent"][name] for name in budget)
    return [questions, overspent, misreported, cross_talk(cases, results, requests)]


def cross_talk(cases: list[Case], results: list[Any], requests: list[tuple[set[str], int]]) -> int:
    """The prompts and results that hold a name from another question."""
    mixed = [set(TAG.findall(str(r))) != {c.tag} for c, r in zip(cases, results, strict=True)]
    return sum(mixed) + sum(len(tags) != 1 for tags, _ in requests)


async def measure(server: Server, questions: int, repeats: int) -> None:
    ours = workload.surefoot_agent(server.model())
    theirs = workload.limited_agent(server.model())
    for agent in (ours, theirs):
        await timed_round(agent, server, 2)
    turns = [(f"surefoot, round {n + 1}", ours) for n in range(repeats)]
    turns.append(("`create_agent` with limits", theirs))
    print_table(
        f"{questions} questions at once at {1000 * LATENCY:.0f} ms latency",
        ["Agent", "Questions a second", "CPU each, ms", "Memory after, MB", "Cross-talk"],
        [[name, *await timed_round(agent, server, questions)] for name, agent in turns],
    )
    print_table(
        "The same, with tight budgets and a model that writes to its cap",
        ["Questions", "Overspent", "`spent` differs from the servers' count", "Cross-talk"],
        [await tight_round(ours, server, questions)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with workload.serving(script, LATENCY) as server:
        asyncio.run(measure(server, arguments.questions, arguments.repeats))


if __name__ == "__main__":
    main()
