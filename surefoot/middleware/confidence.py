"""AUQ for `create_agent`: remember how sure each action was, and reflect before an unsure one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, NotRequired, Protocol

from langchain.agents.middleware import AgentState, ExtendedModelResponse
from langchain.agents.middleware.types import ModelCallResult, OmitFromInput
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command
from typing_extensions import TypedDict

from surefoot.concurrency import gather
from surefoot.config import Settings
from surefoot.middleware.base import DualMiddleware, Handler, Request, Response, State
from surefoot.middleware.model_step import paid_model_step
from surefoot.middleware.proposals import Proposal, is_record, read, same_move
from surefoot.middleware.rounds import current_round
from surefoot.model.reply import Reply
from surefoot.model.tool_calls import Stated, showing_confidence, with_confidence
from surefoot.policy.consistency import is_prose, verdict, vote
from surefoot.prompts import Prompts

_DEFAULTS = Settings()
_PROMPTS = Prompts()

NOT_STATED = "The model stated no confidence."
REPEATED = "This call was already made, and repeating it has brought nothing new."
NO_ANSWER = "No answer could be written."
DISAGREED = "The reflections disagreed."


class Reflected(TypedDict):
    proposal: str
    confidence_before: float
    samples: list[str]
    score: float | None
    agreement: float | None
    full_history: bool


class ConfidenceStep(TypedDict):
    action: str
    call_ids: list[str | None]
    stated_confidence: float | None
    confidence: float
    explanation: str
    reflections: list[Reflected]


class ConfidenceState(AgentState[Any]):
    confidence: NotRequired[Annotated[float, OmitFromInput]]
    concerns: NotRequired[Annotated[list[str], OmitFromInput]]
    confidence_steps: NotRequired[Annotated[list[ConfidenceStep], OmitFromInput]]


class Source(Protocol):
    """Where replies come from: a budget's purse, or the model directly."""

    async def ask(self, request: Request) -> Response | None: ...

    async def sample(self, request: Request, wanted: int) -> list[Response | None]: ...


class ConfidenceMiddleware(DualMiddleware):
    """Has the model state a confidence with each action, and reflect on those below `threshold`.

    The result gains `confidence`, `concerns` and `confidence_steps`. Beside a BudgetMiddleware, in
    either order, reflections are paid for from its budget.

    Args:
        samples: Parallel reflections on an unsure action.
        window: How many earlier confidences the model is shown. `None` shows them all.
    """

    state_schema = ConfidenceState

    def __init__(
        self,
        *,
        threshold: float = _DEFAULTS.confidence_threshold,
        samples: int = _DEFAULTS.reflection_samples,
        window: int | None = _DEFAULTS.memory_window,
        prompts: Prompts = _PROMPTS,
    ) -> None:
        self.settings = Settings(
            confidence_threshold=threshold, reflection_samples=samples, memory_window=window
        )
        self.prompts = prompts

    def before_agent(self, state: State, runtime: Any) -> State:
        return {"confidence": 0.0, "concerns": [], "confidence_steps": []}

    async def around_model(self, request: Request, handler: Handler) -> ModelCallResult[Any]:
        with _unstreamed():
            if round := current_round(dict(request.state)):
                decide = partial(self._decide, request)
                no_answer = {"confidence": 0.0, "concerns": [NO_ANSWER]}
                return await paid_model_step(round, request, handler, decide, if_nothing=no_answer)
            response, update = await self._decide(request, _Unmetered(handler))
        assert response is not None
        return ExtendedModelResponse(response, Command(update=update))

    async def _decide(self, request: Request, source: Source) -> tuple[Response | None, State]:
        state: State = dict(request.state)
        steps: list[ConfidenceStep] = state.get("confidence_steps", [])
        window = self.settings.memory_window
        memories = [steps[-window:], steps] if window and len(steps) > window else [steps]
        if (response := await source.ask(self._briefed(request, memories[0]))) is None:
            return None, {}
        turn = _this_turn(state["messages"])
        first = chosen = read(response, turn)
        confidence, reflections = first.confidence, list[Reflected]()
        for full_history, memory in enumerate(memories):
            if confidence >= self.settings.confidence_threshold:
                break
            doubting = self._doubting(self._briefed(request, memory), chosen, bool(full_history))
            if not (drawn := await source.sample(doubting, self.settings.reflection_samples)):
                break
            samples = [each for r in drawn if r and (each := read(r, turn)).text.strip()]
            record = Reflected(
                proposal=chosen.text,
                confidence_before=confidence,
                samples=[sample.text for sample in samples],
                score=None,
                agreement=None,
                full_history=bool(full_history),
            )
            if samples:
                chosen, confidence, record = _voted(first, samples, len(drawn), record)
            reflections.append(record)
        step = ConfidenceStep(
            action=chosen.text,
            call_ids=[call["id"] for call in chosen.calls],
            stated_confidence=chosen.stated.confidence,
            confidence=round(confidence, 4),
            explanation=chosen.stated.explanation,
            reflections=reflections,
        )
        unsure = confidence < self.settings.confidence_threshold
        return chosen.response, {
            "confidence": step["confidence"],
            "concerns": _concerns(chosen, reflections) if unsure else [],
            "confidence_steps": [*steps, step],
        }

    def _briefed(self, request: Request, memory: Sequence[ConfidenceStep]) -> Request:
        """Ask for a confidence, and show the remembered ones on the calls that they belong to."""
        system = request.system_message
        if not request.response_format:  # closing lines would break a structured answer
            system = _extended(system, f"{self.prompts.final_answer} {self.prompts.verbalize}")
        return request.override(
            system_message=system,
            tools=[with_confidence(tool) for tool in request.tools],
            messages=_remembering(request.messages, memory),
        )

    def _doubting(self, request: Request, proposal: Proposal, full_history: bool) -> Request:
        stated = proposal.stated.confidence
        task = self.prompts.reflect.format(
            proposal=proposal.text,
            confidence="unknown" if stated is None else stated,
            concern=" ".join(_concerns(proposal, [])) or "It may be wrong.",
        )
        hint = f"\n{self.prompts.full_history}" if full_history else ""
        form = f"\n{self.prompts.reply_afresh}"
        return request.override(messages=[*request.messages, HumanMessage(task + hint + form)])


class _Unmetered:
    def __init__(self, handler: Handler) -> None:
        self._handler = handler

    async def ask(self, request: Request) -> Response:
        return await self._handler(request)

    async def sample(self, request: Request, wanted: int) -> list[Response | None]:
        return await gather([self._one(request) for _ in range(wanted)])

    async def _one(self, request: Request) -> Response | None:
        try:
            response = await self._handler(request)
        except GraphBubbleUp:
            raise
        except Exception:
            return None  # a failed sample is a lost vote; the proposal stands
        message = response.result[0]
        return None if isinstance(message, AIMessage) and Reply.of(message).cut else response


def _voted(
    first: Proposal, samples: Sequence[Proposal], asked: int, record: Reflected
) -> tuple[Proposal, float, Reflected]:
    moves = [sample.move for sample in samples]
    result = vote(moves, asked, same_move)
    winner = samples[moves.index(result.winner)]
    before = None if first.stated.confidence is None else first.confidence
    score, agreement, confidence = verdict(
        result,
        moves,
        before,
        is_kept=same_move(first.move, result.winner),
        prose=is_prose(result.winner) and not is_record(result.winner),
    )
    return winner, confidence, record | {"score": score, "agreement": agreement}


def _concerns(proposal: Proposal, reflections: Sequence[Reflected]) -> list[str]:
    agreement = reflections[-1]["agreement"] if reflections else None
    checks = {
        proposal.stated.explanation: bool(proposal.stated.explanation),
        NOT_STATED: proposal.stated.confidence is None,
        REPEATED: proposal.repeats > 0,
        DISAGREED: agreement is not None and agreement < 1,
    }
    return [concern for concern, applies in checks.items() if applies]


def _remembering(
    messages: Sequence[AnyMessage], memory: Sequence[ConfidenceStep]
) -> list[AnyMessage]:
    # Matched from the end, as some providers reuse call ids.
    unshown, shown = [step for step in memory if step["call_ids"]], []
    for message in reversed(messages):
        wanted = unshown[-1]["call_ids"] if unshown else None
        if isinstance(message, AIMessage) and [c["id"] for c in message.tool_calls] == wanted:
            step = unshown.pop()
            message = showing_confidence(message, Stated(step["confidence"], step["explanation"]))
        shown.append(message)
    return shown[::-1]


def _this_turn(messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    starts = [index for index, message in enumerate(messages) if message.type == "human"]
    return messages[max(starts, default=0) :]


def _extended(system: SystemMessage | None, text: str) -> SystemMessage:
    if system is None:
        return SystemMessage(text)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{text}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": text}]})


@contextmanager
def _unstreamed() -> Iterator[None]:
    """A proposal may yet be dropped, so only the chosen message reaches the message stream."""
    config = var_child_runnable_config.get() or {}
    tags = [*config.get("tags", []), TAG_NOSTREAM]
    token = var_child_runnable_config.set(config | {"tags": tags})
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)
