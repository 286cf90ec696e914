"""The conditional edges: pure functions of the thresholds and remaining budgets in the state."""

from typing import Literal

from surefoot.nodes.situation import MAX_MISFIRES, STEPS_TO_ANSWER, Situation


def route_begin(now: Situation) -> Literal["act", "finalize"]:
    return "act" if now.has_graph_steps(STEPS_TO_ANSWER) else "finalize"


def route_proposal(now: Situation) -> Literal["verbalize_confidence", "act", "finalize"]:
    """With no proposal, `act` goes again: it rewrote a follow-up, graded a search, or misfired."""
    if now.state["proposal"]:
        return "verbalize_confidence"
    return route_begin(now) if now.state["misfires"] < MAX_MISFIRES else "finalize"


def route_confidence(now: Situation) -> Literal["reflect", "search", "decompose", "answer"]:
    return "reflect" if _worth_reflecting(now) else now.step["action"]


def route_reflection(
    now: Situation,
) -> Literal["retrieve_context", "search", "decompose", "answer"]:
    return "retrieve_context" if now.is_windowed and _worth_reflecting(now) else now.step["action"]


def route_search(now: Situation) -> Literal["act", "search"]:
    """A search has no observation while it is being retried."""
    return "act" if now.step["observation"] else "search"


def route_answer(now: Situation) -> Literal["finalize", "act"]:
    return "act" if now.doubt_buys_search else "finalize"


def _worth_reflecting(now: Situation) -> bool:
    return now.is_doubtful and now.can_reflect and not now.doubt_buys_search
