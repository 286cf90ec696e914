"""Why a run ended. A failure comes first, and a limit counts only if it left the answer short."""

from surefoot.nodes.situation import STEPS_TO_ANSWER, STEPS_TO_SEARCH, Situation
from surefoot.policy.confidence import lacks_a_fact
from surefoot.state.budget import failures_in_a_row, has_overrun, is_down
from surefoot.state.records import StopReason


def stop_reason(now: Situation, *, withheld: bool) -> StopReason:
    """`withheld`: there is an answer, but its confidence is too low to give it."""
    if failure := _failure(now):
        return failure
    if not now.drafts:
        return _why_nothing_was_written(now)
    if withheld:
        return "abstained"
    # A report of what was done can be true of a task that a limit cut short.
    if _is_grounded(now) and not now.is_instructed:
        return "answered"
    return _why_no_further_call(now) or ("answered" if now.best_draft else "abstained")


def _failure(now: Situation) -> StopReason | None:
    """A service that is down, or whose last call failed and was not made up for."""
    ledger = now.state["ledger"]
    if has_overrun(ledger):
        return "overrun"
    if is_down(ledger, "model") or (failures_in_a_row(ledger, "model") and not now.drafts):
        return "model_error"
    if is_down(ledger, "tool") or (failures_in_a_row(ledger, "tool") and not _is_grounded(now)):
        return "search_error"
    return None


def _is_grounded(now: Situation) -> bool:
    signals = now.best_draft["signals"] if now.best_draft else None
    return signals is not None and not lacks_a_fact(signals, explanation="")


def _why_nothing_was_written(now: Situation) -> StopReason:
    outcomes = [charge["outcome"] for charge in now.state["ledger"] if charge["kind"] == "model"]
    if outcomes[-1:] == ["late"]:
        return "deadline"
    if not now.balance.answer_cap or outcomes[-1:] in (["cut"], ["starved"]):
        return now.balance.answer_obstacle or "token_budget"
    return "stalled" if now.has_graph_steps(STEPS_TO_ANSWER) else "recursion_limit"


def _why_no_further_call(now: Situation) -> StopReason | None:
    obstacle_to = now.tool_obstacle if now.has_tools else now.search_obstacle
    obstacle = obstacle_to(graph_steps=STEPS_TO_SEARCH)
    return (
        obstacle or now.balance.step_obstacle or (None if now.balance.step_cap else "token_budget")
    )
