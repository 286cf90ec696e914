"""Client CPU for one question, through each interface, against `create_agent` with its limits."""

import argparse
import asyncio
import gc
import time
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

from benchmarks.speed import workload
from benchmarks.speed.tables import print_table
from benchmarks.speed.workload import LARGE, SMALL, Case

Inputs = list[dict[str, Any]]
Interface = Callable[[Any, Inputs], Inputs]

QUESTIONS = 5  # in a round
_loop = asyncio.new_event_loop()  # one for all, since a client's connections belong to it


def invoke(agent: Any, inputs: Inputs) -> Inputs:
    return [agent.invoke(each) for each in inputs]


def ainvoke(agent: Any, inputs: Inputs) -> Inputs:
    return [_loop.run_until_complete(agent.ainvoke(each)) for each in inputs]


def batch(agent: Any, inputs: Inputs) -> Inputs:
    return agent.batch(inputs)


def stream(agent: Any, inputs: Inputs) -> Inputs:
    return [list(agent.stream(each, stream_mode=["updates", "values"]))[-1][1] for each in inputs]


def milliseconds(interface: Interface, agent: Any, chars: int) -> float:
    cases = [Case.new(chars) for _ in range(QUESTIONS)]
    inputs = [case.input for case in cases]
    started = time.process_time()
    results = interface(agent, inputs)
    seconds = time.process_time() - started
    for case, result in zip(cases, results, strict=True):
        case.check(result)
    return 1000 * seconds / QUESTIONS


def rows(name: str, model: Any, rounds: int) -> Iterator[list[str]]:
    builders = (workload.limited_agent, workload.surefoot_agent, workload.budgeted_agent)
    agents = [build(model) for build in builders]
    for chars in (SMALL, LARGE):
        for interface in (invoke, ainvoke, batch, stream):
            for agent in agents:
                interface(agent, [Case.new(chars).input])
            gc.freeze()  # or one side is charged for a collection's walk over every import
            # The agents take turns, so that other load falls on all.
            timed = [[milliseconds(interface, a, chars) for a in agents] for _ in range(rounds)]
            theirs, *ours = map(fmean, zip(*timed, strict=True))
            cells = [f"{each:.1f} ({each / theirs:.2f}x)" for each in ours]
            yield [name, f"{chars:,}", f"`{interface.__name__}`", f"{theirs:.1f}", *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    rounds = parser.parse_args().rounds
    header = ["Model", "Passage, characters", "Interface"]
    header += ["`create_agent` with limits", "surefoot", "`BudgetMiddleware`"]
    with workload.serving() as server:
        models = {"in process": workload.InstantModel(), "`ChatOpenAI`": server.model()}
        found = (row for name, model in models.items() for row in rows(name, model, rounds))
        print_table("Client CPU for one question, ms", header, found)


if __name__ == "__main__":
    main()
