"""The conditional edges: pure functions of the thresholds and remaining budgets in the state."""

from typing import Literal

from surefoot.nodes.situation import MAX_MISFIRES, STEPS_TO_ANSWER, Situation

ToTake = Literal["search", "decompose", "answer", "approve", "tool"]


def route_begin(now: Situation) -> Literal["act", "finalize"]:
    return "act" if now.has_graph_steps(STEPS_TO_ANSWER) else "finalize"


def route_proposal(now: Situation) -> Literal["verbalize_confidence", "act", "finalize"]:
    """With no proposal, `act` goes again: it rewrote a follow-up, graded a search, or misfired."""
    if now.state["proposal"]:
        return "verbalize_confidence"
    return route_begin(now) if now.state["misfires"] < MAX_MISFIRES else "finalize"


def route_confidence(now: Situation) -> Literal["reflect", ToTake]:
    return "reflect" if _worth_reflecting(now) else _to_take(now)


def route_reflection(now: Situation) -> Literal["retrieve_context", ToTake]:
    can_see_more = now.settings.context_retrieval and now.is_windowed
    return "retrieve_context" if can_see_more and _worth_reflecting(now) else _to_take(now)


def route_search(now: Situation) -> Literal["act", "search"]:
    """A search has no observation while it is being retried."""
    return "act" if now.step["observation"] else "search"


def route_approval(now: Situation) -> Literal["tool", "act"]:
    """A call that was declined has its observation already."""
    return "act" if now.step["observation"] else "tool"


def route_answer(now: Situation) -> Literal["finalize", "act"]:
    return "act" if now.doubt_buys_search else "finalize"


def _to_take(now: Situation) -> ToTake:
    return "approve" if now.step["action"] == "tool" and now.needs_approval else now.step["action"]


def _worth_reflecting(now: Situation) -> bool:
    return now.is_doubtful and now.can_reflect and not now.doubt_buys_search
