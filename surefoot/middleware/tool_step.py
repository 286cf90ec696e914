"""Run a tool call within its share of the budget, and account for it afterwards."""

import math
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.types import Command

from surefoot.concurrency import Late, until
from surefoot.meter import charges
from surefoot.middleware.base import State
from surefoot.middleware.gates import NotPaidFor, ToolGate
from surefoot.middleware.rounds import Round, Tab, balance_of, current_round, deadline_of, tab_of
from surefoot.policy.calls import LATE, NO_TIME
from surefoot.state.budget import MAX_ATTEMPTS, even_share, total
from surefoot.state.records import Charge
from surefoot.state.schema import settings_of

Result = ToolMessage | Command[Any]

NODE = "tools"
RECEIPT = "surefoot_receipt"
NOT_RUN = "Not run: the budget for tool calls does not cover it."
UNKNOWN = "The run crashed while this call may have been under way. Its outcome is unknown."


async def paid_tool_call(
    request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
) -> Result:
    """Exceptions pass through as they would without us, and the attempt stays on the tab."""
    if (round := current_round(request.state)) is None:
        return await handler(request)
    call_id, tab = request.tool_call["id"], tab_of(round)
    allowance = _allowance(round, request.state, call_id)
    crashed = tab.inherited and call_id not in tab.tools and _resumes_after_crash()
    attempts = tab.tools.setdefault(call_id, [])
    deadline, started = deadline_of(round, request.state["ledger"]), time.monotonic()

    def may_run() -> bool:
        return total(attempts)["tool_calls"] < allowance and time.monotonic() < deadline

    def admit() -> bool:
        with tab.lock:
            if admitted := may_run():
                attempts.append(charges.charge(NODE, "tool", "ok"))
            return admitted

    def fail(error: Exception) -> None:
        if attempts[-1]["outcome"] == "late":
            return  # an abandoned thread, whose attempt is settled
        if isinstance(error, GraphInterrupt):
            attempts.pop()  # paused, not over: it is counted when it starts again
        elif not isinstance(error, ParentCommand):
            attempts[-1] = charges.for_tool_error(NODE, error)

    result: Result | None = None
    if crashed and allowance:
        attempts.append(_lost(allowance))
    if may_run():
        try:
            with suppress(NotPaidFor), ToolGate(call_id, admit, fail).watching():
                result = await until(deadline, partial(handler, request))
        except Late:
            with tab.lock:
                attempts[-1:] = [attempt | {"outcome": "late"} for attempt in attempts[-1:]]
        if attempts and deadline < math.inf:
            attempts[-1]["seconds"] = time.monotonic() - started
    if result is None:
        result = _refusal(request, attempts, is_late=time.monotonic() >= deadline)
    # The receipt is checkpointed with the result, for a process that lacks this tab.
    for message in _tool_messages(result):
        message.response_metadata[RECEIPT] = {"round": round["id"], "charges": list(attempts)}
    return result


def tool_charges(round: Round, tab: Tab, state: State) -> list[Charge]:
    """What a finished round's tool calls cost, by the tab or else by the receipts."""
    results = _results(state["messages"])
    left = _calls_left(round, state)
    found: list[Charge] = []
    unaccounted = 0
    for call_id in dict.fromkeys([*round["calls"], *tab.tools]):
        result = results.get(call_id)
        receipt = result.response_metadata.get(RECEIPT, {}) if result else {}
        receipted = receipt["charges"] if receipt.get("round") == round["id"] else []
        on_tab = tab.tools.get(call_id, [])
        found += on_tab if len(on_tab) >= len(receipted) else receipted
        if tab.inherited and result and not receipt and call_id not in tab.tools:
            # Other middleware replaced the result. Unless a person did, the tool may have run.
            unaccounted += not _is_human_decision(result)
    if (lost := min(unaccounted * MAX_ATTEMPTS, left - total(found)["tool_calls"])) > 0:
        found.append(_lost(lost))
    return found


def _allowance(round: Round, state: State, call_id: str | None) -> float:
    """Attempts for one of several parallel calls. Earlier calls come first.

    It follows from the checkpoint alone, so the calls agree on it without seeing one another.
    """
    left = _calls_left(round, state)
    if left == math.inf:
        return left
    asking = next(m for m in reversed(state["messages"]) if isinstance(m, AIMessage))
    answered = _results(state["messages"])
    pending = [call["id"] for call in asking.tool_calls if call["id"] not in answered]
    if call_id not in pending:
        return 0
    return min(MAX_ATTEMPTS, even_share(int(left), len(pending), pending.index(call_id)))


def _calls_left(round: Round, state: State) -> float:
    return balance_of(settings_of(round["settings"]), state["ledger"]).tool_calls_left


def _results(messages: Sequence[AnyMessage]) -> dict[str | None, ToolMessage]:
    """The answers to the model's latest calls. Some providers reuse ids from step to step."""
    results: dict[str | None, ToolMessage] = {}
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            break
        if isinstance(message, ToolMessage):
            results[message.tool_call_id] = message
    return results


def _resumes_after_crash() -> bool:
    """Whether this step is the first of a resumed run, with no answer to a pause in hand.

    LangGraph has no public way to ask. tests/middleware/test_resuming.py pins these keys.
    """
    run = get_config()["configurable"]
    answered = run.get("__pregel_resume_map") or (
        run["__pregel_scratchpad"].get_null_resume(False) is not None
    )
    return bool(run.get("__pregel_resuming")) and not answered


def _is_human_decision(result: ToolMessage) -> bool:
    return "hitl_interrupt_decision" in str([result.additional_kwargs, result.response_metadata])


def _lost(attempts: float) -> Charge:
    count = 1 if attempts == math.inf else int(attempts)
    return charges.charge(NODE, "tool", "lost", tool_calls=count, estimated=True)


def _refusal(request: ToolCallRequest, attempts: Sequence[Charge], *, is_late: bool) -> ToolMessage:
    call, text = request.tool_call, NO_TIME if is_late else NOT_RUN
    if attempts and attempts[-1]["outcome"] == "late":
        text = LATE
    elif attempts:
        text = f"{attempts[-1]['error'] or UNKNOWN} No budget is left to try it again."
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")


def _tool_messages(result: Any) -> list[ToolMessage]:
    if isinstance(result, Command):
        result = result.update.get("messages") if isinstance(result.update, dict) else None
    if isinstance(result, list):
        return [message for each in result for message in _tool_messages(each)]
    return [result] if isinstance(result, ToolMessage) else []
