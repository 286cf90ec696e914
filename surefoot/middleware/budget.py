"""A hard budget for `create_agent`."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentState, ToolCallRequest, hook_config
from langchain.agents.middleware.types import ModelCallResult, OmitFromInput, PrivateStateAttr
from langchain_core.messages import RemoveMessage
from langgraph.managed.is_last_step import RemainingStepsManager

from surefoot.concurrency import run_awaiting, run_blocking
from surefoot.config import Budget, Settings
from surefoot.errors import UsageError
from surefoot.middleware.base import DualMiddleware, Handler, Request, Response, State, awaitable
from surefoot.middleware.model_step import paid_model_step
from surefoot.middleware.purse import Purse
from surefoot.middleware.rounds import Round, close_tab, current_round, open_round
from surefoot.middleware.tool_step import Result, paid_tool_call, tool_charges
from surefoot.prompts import Prompts
from surefoot.state.budget import failures_in_a_row, total
from surefoot.state.records import Charge, Spend, StopReason

_DEFAULTS = Settings()
_PROMPTS = Prompts()


class BudgetState(AgentState[Any]):
    spent: NotRequired[Annotated[Spend, OmitFromInput]]
    stop_reason: NotRequired[Annotated[StopReason | None, OmitFromInput]]
    ledger: NotRequired[Annotated[list[Charge], OmitFromInput]]
    budget_round: NotRequired[Annotated[Round | None, PrivateStateAttr]]
    remaining_steps: Annotated[int, PrivateStateAttr, RemainingStepsManager]


class BudgetMiddleware(DualMiddleware):
    """Keeps each turn within `budget`, and ends it with an answer paid for from a reserve.

    The result gains `spent`, `stop_reason` and `ledger`. List it after other middleware.

    Args:
        step_tokens: The largest cap on one reply while the tools are on offer.
        answer_tokens: The largest cap on the answer once they are withdrawn.
        prompts: Its `answer_now` asks for that answer.
    """

    state_schema = BudgetState

    def __init__(
        self,
        budget: Budget = _DEFAULTS.budget,
        *,
        step_tokens: int = _DEFAULTS.step_tokens,
        answer_tokens: int = _DEFAULTS.answer_tokens,
        prompts: Prompts = _PROMPTS,
    ) -> None:
        if not isinstance(budget, Budget):
            raise UsageError(f"budget={budget!r}: pass Budget(tool_calls=..., output_tokens=...).")
        self.settings = Settings(
            budget=budget, step_tokens=step_tokens, answer_tokens=answer_tokens
        )
        self.prompts = prompts

    def before_agent(self, state: State, runtime: Any) -> State:
        return {"budget_round": None, "ledger": [], "spent": total([]), "stop_reason": None}

    def before_model(self, state: State, runtime: Any) -> State:
        ledger = _settled(state)
        last, steps_left = current_round(state), state["remaining_steps"]
        round = open_round(self.settings, self.prompts.answer_now, ledger, last, steps_left)
        return {"budget_round": round, "ledger": ledger, "spent": total(ledger)}

    async def around_model(self, request: Request, handler: Handler) -> ModelCallResult[Any]:
        round = current_round(dict(request.state))
        # ConfidenceMiddleware makes several requests a step, and pays for them from this round.
        if round is None or "confidence_steps" in request.state:
            return await handler(request)

        async def ask_once(purse: Purse) -> tuple[Response | None, State]:
            return await purse.ask(request, stream=True), {}

        return await paid_model_step(round, request, handler, ask_once, if_nothing={})

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        return run_blocking(paid_tool_call(request, awaitable(handler)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        return await run_awaiting(paid_tool_call(request, handler))

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: State, runtime: Any) -> State:
        round = current_round(state)
        if round and round["again"]:
            return {"messages": [RemoveMessage(state["messages"][-1].id)], "jump_to": "model"}
        ledger = _settled(state)
        usual = "model_error" if failures_in_a_row(ledger, "model") else "answered"
        return {
            "budget_round": None,
            "ledger": ledger,
            "spent": total(ledger),
            "stop_reason": state.get("stop_reason") or usual,
        }


def _settled(state: State) -> list[Charge]:
    """The ledger, with everything that the round just ended has spent."""
    ledger: list[Charge] = state.get("ledger", [])
    if (round := current_round(state)) is None:
        return ledger
    tab, booked = close_tab(round), round["booked"]
    # The tab knows more than the state if other middleware swallowed a failure of ours.
    replies = max(ledger[booked:], tab.model, key=len)
    return [*ledger[:booked], *replies, *tool_charges(round, tab, state)]
