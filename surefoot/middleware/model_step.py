"""Turn a round's model step into a message and a state update, whatever came of it."""

from collections.abc import Awaitable, Callable

from langchain.agents.middleware import ExtendedModelResponse, ModelResponse
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Command

from surefoot.meter import clock
from surefoot.middleware.base import Handler, Request, Response, State
from surefoot.middleware.closing import notice
from surefoot.middleware.purse import Purse
from surefoot.middleware.rounds import EXIT_STEPS, Round
from surefoot.middleware.tool_step import NODE as TOOLS_NODE
from surefoot.state.budget import STOPPED, has_overrun, total
from surefoot.state.records import Charge, StopReason

Decide = Callable[[Purse], Awaitable[tuple[Response | None, State]]]


async def paid_model_step(
    round: Round, request: Request, handler: Handler, decide: Decide, if_nothing: State
) -> ExtendedModelResponse[object]:
    """`decide` gives a reply and its update. `if_nothing` replaces that if the reply is no use."""
    state: State = dict(request.state)
    purse = Purse(round, state["ledger"], handler)
    response, update = await decide(purse)
    ledger, closing = purse.ledger, round["closing"]
    if round["clock"]:  # read now, since a pause for approval may follow
        round = round | {"clock": clock.read(round["clock"])}
    reason: StopReason | None = closing if request.tools or closing != "tool_budget" else None
    if response and closing:
        response = _as_answer(response)
    if response is None:
        update = dict(if_nothing)
        reason = _trouble(ledger) or closing
        again = round["cap"] > 0 and state["remaining_steps"] > round["loop_steps"] + EXIT_STEPS
        # An empty message ends the loop. `after_agent` takes it away and starts another round,
        # whose hold is then checkpointed before it is spent.
        response = ModelResponse([AIMessage("") if again else notice(reason or "recursion_limit")])
        round = round | {"again": again, "closing": reason}
        reason = reason or "recursion_limit"
    else:
        round = round | {"calls": _unanswered(response)}
        reason = _trouble(ledger[-1:] if ledger[-1]["node"] == "model" else []) or reason
    update |= {
        "budget_round": round,
        "ledger": ledger,
        "spent": total(ledger),
        "stop_reason": "overrun" if has_overrun(ledger) else reason,
    }
    return ExtendedModelResponse(response, Command(update=update))


def _trouble(ledger: list[Charge]) -> StopReason | None:
    """What the last model request says about why the run cannot go on as it was."""
    last = next((charge for charge in reversed(ledger) if charge["node"] != TOOLS_NODE), None)
    if last and last["outcome"] in STOPPED:
        return STOPPED[last["outcome"]]
    if last and last["error"]:
        return "model_error"
    return "token_budget" if last and last["outcome"] in ("cut", "starved") else None


def _as_answer(response: Response) -> Response | None:
    """A model may call a tool that it was not offered. Only its words are kept."""
    message = response.result[0]
    if not _unanswered(response) and (len(response.result) > 1 or message.text.strip()):
        return response
    words = AIMessage(str(message.text), id=message.id, name=message.name)
    return ModelResponse([words], response.structured_response) if words.text.strip() else None


def _unanswered(response: Response) -> list[str | None]:
    """The calls left to run: the agent answers those that carry a structured response itself."""
    answered = {m.tool_call_id for m in response.result if isinstance(m, ToolMessage)}
    calls = (call for m in response.result if isinstance(m, AIMessage) for call in m.tool_calls)
    return [call["id"] for call in calls if call["id"] not in answered]
