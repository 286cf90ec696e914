"""How long a run has been running. The clock stops while no call to `invoke` or `stream` is open.

A reading is kept in state, so that routes stay pure functions of it and a resume carries it on.
"""

import time
from functools import lru_cache

from langgraph.runtime import get_runtime

from surefoot.state.records import Clock


def start() -> Clock:
    _invoked_at(get_runtime().control)
    return Clock(used=0.0, at=time.monotonic())


def read(clock: Clock) -> Clock:
    since, now = running_since(clock), time.monotonic()
    return Clock(used=clock["used"] + now - since, at=now)


def running_since(clock: Clock | None) -> float:
    """When the clock was read, or when the run was resumed if that came later."""
    if clock is None:
        return time.monotonic()
    invoked = _invoked_at(get_runtime().control)
    # Another machine's reading may lie in our future.
    return clock["at"] if invoked <= clock["at"] <= time.monotonic() else invoked


@lru_cache(maxsize=10_000)
def _invoked_at(control: object) -> float:
    """When we first saw it. LangGraph makes one control for each call, subgraphs included."""
    return time.monotonic()
