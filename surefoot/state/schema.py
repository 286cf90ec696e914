"""The graph's input, working state and result."""

import pickle
from functools import lru_cache
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph.message import add_messages
from langgraph.managed import RemainingSteps
from typing_extensions import TypedDict

from surefoot.config import Budget, Settings
from surefoot.errors import UsageError
from surefoot.state.records import (
    Charge,
    Citation,
    Clock,
    Hold,
    Passage,
    Repair,
    Signals,
    Spend,
    Step,
    StopReason,
)

STATE_VERSION = 1


class Input(TypedDict, total=False):
    # Ephemeral, so that neither lingers into the next turn of a checkpointed thread.
    question: Annotated[str, EphemeralValue]
    budget: Annotated[Budget | dict[str, float | None], EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]


class Result(TypedDict):
    answer: str | None
    best_guess: str | None
    confidence: float
    calibrated: bool
    signals: Signals | None
    concerns: list[str]
    citations: list[Citation]
    evidence: list[Passage]
    spent: Spend
    limits: dict[str, float | None]
    stop_reason: StopReason | None
    steps: list[Step]
    repair: Repair | None
    ledger: list[Charge]
    asked: str  # the question as the user put it
    run_settings: dict[str, Any]  # a Settings as JSON: context is not checkpointed, and this is
    messages: Annotated[list[AnyMessage], add_messages]


class State(Input, Result):  # type: ignore[misc]  # `messages` is optional only as input
    version: int
    today: str
    tools: list[str]  # their names
    has_search: bool
    task: str | None  # the question made self-contained; None until a follow-up is rewritten
    conversation: str
    proposal: Step | None  # written by `act`, and not yet in memory
    misfires: int  # replies in a row that held no usable action
    full_history: bool
    hold: Hold
    clock: Clock | None  # None without a deadline
    remaining_steps: RemainingSteps


Update = dict[str, Any]


def check_version(written: int, readable: int) -> None:
    if written > readable:
        raise UsageError("A newer surefoot wrote this checkpoint. Upgrade to resume it.")


def settings_of(stored: dict[str, Any]) -> Settings:
    """Every node and edge reads the settings back from state, so they are validated only once."""
    return _validated(pickle.dumps(stored))  # a dict cannot be a cache key


@lru_cache(maxsize=256)
def _validated(stored: bytes) -> Settings:
    return Settings(**pickle.loads(stored))
