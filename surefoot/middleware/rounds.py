"""A round is one pass of the agent's loop: a model step, and the tool calls it asks for.

What a round may spend is checkpointed before it starts. What it does spend goes on a tab in this
process, which outlives an exception where a state update would not. A process that finds a round
without its tab has taken over from another, and assumes the worst of whatever was in flight.
"""

import math
import threading
import uuid
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langgraph.config import get_config
from typing_extensions import TypedDict

from surefoot.config import Settings
from surefoot.meter import clock
from surefoot.middleware.base import State
from surefoot.state.budget import Balance, has_overrun
from surefoot.state.records import Charge, Clock, StopReason
from surefoot.state.schema import check_version, settings_of

ROUND_VERSION = 1
MAX_CLOSINGS = 2
CAPS_PER_STEP = 4  # room for retries, a fallback or reflections; also the most a crash can cost
CAPS_PER_CLOSING = 2
SHORTEST_LOOP = 3  # graph steps: our hook, the model, the tools
EXIT_STEPS = 3  # allowed for `after_agent` hooks
_MAX_OPEN_TABS = 10_000  # abandoned runs never close theirs; dropping one errs toward charging


class Round(TypedDict):
    version: int
    id: str
    settings: dict[str, Any]
    booked: int  # the length of the ledger when the round began
    cap: int  # on one reply; 0 if none can be afforded
    held: int  # output tokens for the whole round
    input_held: int | None  # None without a limit
    clock: Clock | None  # None without a deadline
    closing: StopReason | None  # why the tools are withdrawn
    answer_now: str  # the prompt that goes with that
    closings: int  # rounds so far that had to answer, this one included
    graph_step: int
    loop_steps: int
    calls: list[str | None]  # the ids of the tool calls that the model left to run
    again: bool  # the model step came to nothing, and another round must follow


@dataclass
class Tab:
    inherited: bool
    model: list[Charge] = field(default_factory=list)
    tools: dict[str | None, list[Charge]] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


_tabs: OrderedDict[str, Tab] = OrderedDict()


def open_round(
    settings: Settings,
    answer_now: str,
    ledger: Sequence[Charge],
    last: Round | None,
    remaining_steps: int,
) -> Round:
    reading = None
    if settings.budget.seconds is not None:
        reading = clock.read(last["clock"]) if last and last["clock"] else clock.start()
    balance = balance_of(settings, ledger, reading)
    step = get_config()["metadata"]["langgraph_step"]
    loop = max(last["loop_steps"], step - last["graph_step"]) if last else SHORTEST_LOOP
    closing = (last and last["closing"]) or _obstacle(balance, remaining_steps - 2 * loop)
    closings = (last["closings"] if last else 0) + bool(closing)
    if closing:
        cap = balance.answer_cap if closings <= MAX_CLOSINGS else 0
        held = min(balance.output_tokens_left, CAPS_PER_CLOSING * cap)
    else:
        cap = balance.step_cap
        held = min(balance.spare_tokens, CAPS_PER_STEP * cap)
    input_held = balance.room(closing=bool(closing))["input_tokens"]
    opened = Round(
        version=ROUND_VERSION,
        id=uuid.uuid4().hex,
        settings=settings.model_dump(mode="json", exclude_defaults=True),
        booked=len(ledger),
        cap=cap,
        held=int(held),
        input_held=int(input_held) if input_held < math.inf else None,
        clock=reading,
        closing=closing,
        answer_now=answer_now,
        closings=closings,
        graph_step=step,
        loop_steps=loop,
        calls=[],
        again=False,
    )
    _tabs[opened["id"]] = Tab(inherited=False)
    while len(_tabs) > _MAX_OPEN_TABS:
        _tabs.popitem(last=False)
    return opened


def current_round(state: State) -> Round | None:
    found: Round | None = state.get("budget_round")
    if found:
        check_version(found["version"], ROUND_VERSION)
    return found


def tab_of(round: Round) -> Tab:
    return _tabs.setdefault(round["id"], Tab(inherited=True))


def close_tab(round: Round) -> Tab:
    return _tabs.pop(round["id"], Tab(inherited=True))


def balance_of(
    settings: Settings, ledger: Sequence[Charge], reading: Clock | None = None
) -> Balance:
    return Balance(settings, forgiven(ledger), reading, long_answer=True)


def deadline_of(round: Round, ledger: Sequence[Charge]) -> float:
    """The `time.monotonic()` at which the round's calls are abandoned."""
    if not round["clock"]:
        return math.inf
    balance = balance_of(settings_of(round["settings"]), ledger, round["clock"])
    room = balance.room(closing=bool(round["closing"]))
    return clock.running_since(round["clock"]) + room["seconds"]


def forgiven(ledger: Sequence[Charge]) -> list[Charge]:
    """Failures keep their cost but close no door: the next try may go to another model or tool."""
    return [
        charge | {"outcome": "failed", "error": None, "estimated": True}
        if charge["error"]
        else charge
        for charge in ledger
    ]


def _obstacle(balance: Balance, spare_steps: int) -> StopReason | None:
    if has_overrun(balance.ledger):
        return "overrun"
    if not balance.step_cap:
        return balance.step_obstacle or "token_budget"
    if balance.tool_calls_left < 1:
        return "tool_budget"
    return "recursion_limit" if spare_steps < EXIT_STEPS else None
