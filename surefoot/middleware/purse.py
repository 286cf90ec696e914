"""Pay for a round's model requests through the meter."""

import math
import sys
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp
from openai import LengthFinishReasonError

from surefoot.concurrency import gather
from surefoot.errors import SurefootError, UsageError
from surefoot.meter import Meter, charges, clock, new_hold
from surefoot.meter.sizes import fitted, prompt_bound
from surefoot.middleware.base import Handler, Request, Response
from surefoot.middleware.closing import without_tools
from surefoot.middleware.gates import CAP_MARK, ModelGate
from surefoot.middleware.rounds import Round, balance_of, deadline_of, forgiven, tab_of
from surefoot.model.capped import CAP_FIELDS, CappedModel, Chat
from surefoot.model.copies import copy_with
from surefoot.model.providers import load_model
from surefoot.model.reply import Reply
from surefoot.policy.consistency import TEMPERATURE
from surefoot.state.budget import MAX_ATTEMPTS, MIN_CAP, total
from surefoot.state.records import Charge
from surefoot.state.schema import settings_of

NODE = "model"
MISORDERED = (
    "Middleware listed after surefoot's made a model request that the budget cannot cap. "
    "List fallback, routing, prompt and tool-selection middleware first, and surefoot's last."
)
_MAX_MODELS = 32
_models: OrderedDict[tuple[int, str], tuple[Any, CappedModel]] = OrderedDict()


class Purse:
    """What is left of one round's hold. A reply that cannot be afforded or used is None."""

    def __init__(self, round: Round, ledger: Sequence[Charge], handler: Handler) -> None:
        self.round = round
        self.tab = tab_of(round)
        self._before = ledger[: round["booked"]]
        self._handler = handler
        if self.tab.inherited and not self.tab.model and round["held"]:
            self.tab.model.append(charges.in_full(NODE, "lost", round["held"], round["input_held"]))

    @property
    def ledger(self) -> list[Charge]:
        return [*self._before, *self.tab.model]

    @property
    def left(self) -> int:
        return max(0, self.round["held"] - total(self.tab.model)["output_tokens"])

    @property
    def input_left(self) -> float:
        held = self.round["input_held"]
        return math.inf if held is None else max(0, held - total(self.tab.model)["input_tokens"])

    async def ask(self, request: Request, *, stream: bool = False) -> Response | None:
        """The step itself. A failure is raised, unless it left nothing to pay for another try."""
        cap = self.round["cap"]
        if self.round["closing"] and (request.tools or self.round["closing"] != "tool_budget"):
            closing = partial(without_tools, request, self.round["answer_now"], cap)
            request = fitted(closing, _bound, self.input_left)
        size = self._size(request)
        exchange = _Exchange(request, self._handler, size, stream=stream)
        # Our retries leave one cap for a fallback model.
        tokens = min(self.left, max(cap, self.left - cap))
        most_read = (size or 0) * (1 if tokens <= cap else MAX_ATTEMPTS)
        with self._meter(request, tokens, most_read, NODE) as meter:
            reply = await exchange.through(meter, cap)
        could_retry = (
            self.left >= MIN_CAP
            and self.input_left >= (size or 0)
            and time.monotonic() < meter.deadline
        )
        if exchange.error and (could_retry or reply):
            raise exchange.error
        if reply and reply.cut and not self._may_keep_cut(request, reply):
            return None
        return exchange.response if reply else None

    async def sample(self, request: Request, wanted: int) -> list[Response | None]:
        """Up to `wanted` parallel replies: as many as fit beside the answer's reserve."""
        settings = settings_of(self.round["settings"]).updated({"reflection_samples": wanted})
        reading = self.round["clock"] and clock.read(self.round["clock"])
        balance, size = balance_of(settings, self.ledger, reading), self._size(request)
        count = min(balance.affordable_samples, self.left // balance.sample_tokens)
        count = int(min(count, self.input_left / (size or 1)))
        if self.round["closing"] or not count:
            return []

        async def one(share: Meter) -> Response | None:
            exchange = _Exchange(request, self._handler, size, stream=False)
            reply = await exchange.through(share, self.round["cap"], TEMPERATURE)
            return exchange.response if reply and not reply.cut else None

        with self._meter(request, self.left, self.input_left, "reflect") as meter:
            return await gather([one(share) for share in meter.split(count)])

    def _size(self, request: Request) -> int | None:
        return None if self.round["input_held"] is None else _bound(request)

    def _may_keep_cut(self, request: Request, reply: Reply) -> bool:
        """Unfinished prose is kept when no later reply could be longer."""
        calls = reply.message.tool_calls or reply.message.invalid_tool_calls
        if calls or request.response_format or not reply.text:
            return False
        return bool(self.round["closing"]) or _capped(request).own_cap == self.ledger[-1]["cap"]

    @contextmanager
    def _meter(self, request: Request, tokens: int, most_read: float, node: str) -> Iterator[Meter]:
        """The tokens count as lost until the meter is done, in case the run is cancelled."""
        known, place = forgiven(self.ledger), len(self.tab.model)
        hold = new_hold(
            output_tokens=tokens,
            input_tokens=math.inf
            if self.input_left == math.inf
            else min(self.input_left, most_read),
            seconds=deadline_of(self.round, self.ledger) - time.monotonic(),
        )
        meter = Meter(_capped(request), None, hold=hold, ledger=known, node=node)
        self.tab.model.append(charges.in_full(NODE, "lost", tokens, hold.get("input_tokens")))
        try:
            yield meter
        except GraphBubbleUp:
            self.tab.model[place:] = meter.ledger[len(known) :]
            raise
        self.tab.model[place:] = meter.ledger[len(known) :]


class _Exchange:
    """One reply, by way of the middleware beneath ours and the agent's own parsing."""

    def __init__(
        self, request: Request, handler: Handler, size: int | None, *, stream: bool
    ) -> None:
        self._request, self._handler, self._size, self._stream = request, handler, size, stream
        self.response: Response | None = None
        self.error: Exception | None = None

    async def through(
        self, meter: Meter, cap: int, temperature: float | None = None
    ) -> Reply | None:
        send = partial(self._send, meter.deadline)
        try:
            return await meter.pay_for_reply(send, cap, self._size, temperature=temperature)
        except SurefootError:
            if self.error is None:
                raise
            return None  # the caller raises the original, which fallback middleware recognises

    async def _send(self, deadline: float, model: Chat) -> AIMessage:
        gate = ModelGate(self._size, deadline)
        self.response = self.error = None
        raised: Exception | None = None
        try:
            with gate.watching():
                response = await self._handler(self._addressed_to(model))
        except GraphBubbleUp:
            raise
        except Exception as error:
            raised = error
        if gate.bypassed:
            raise UsageError(MISORDERED)
        if raised and not gate.used:
            self.error = raised
            raise SurefootError("Nothing was sent, so there is nothing to charge or retry.")
        if isinstance(gate.error, LengthFinishReasonError):
            return AIMessage("{", response_metadata={"finish_reason": "length"})  # cut-off JSON
        if gate.reply is not None and (
            broken := charges.breakage(gate.reply, streamed=gate.streamed)
        ):
            self.error = broken
            raise broken
        if gate.reply is not None and raised:  # it arrived, and could not be parsed
            self.error = None if Reply.of(gate.reply).cut else raised
            return gate.reply
        if failure := (gate.error if isinstance(gate.error, Exception) else raised):
            self.error = failure
            raise failure
        self.response = response
        return gate.reply or AIMessage("")

    def _addressed_to(self, model: Any) -> Request:
        settings: dict[str, Any] = {}
        while isinstance(model, RunnableBindingBase):  # `bind_tools` would forget a binding
            settings, model = {**model.kwargs, **settings}, model.bound
        cap = next(filter(None, (getattr(model, name, None) for name in CAP_FIELDS)), sys.maxsize)
        changes = {"metadata": {**(model.metadata or {}), CAP_MARK: cap}}
        if self._stream:
            changes |= _streaming(model, like=self._request.model)
        model = copy_with(model, changes)
        if "disable_streaming" in changes and "streaming" not in changes:
            # An explicit False forbids what a default allows.
            model.model_fields_set.discard("streaming")
        return self._request.override(model=model, model_settings=settings)


def _streaming(model: Any, like: Any) -> dict[str, Any]:
    """Give back the streaming that capping took away, provided that usage can come with it."""
    if getattr(like, "stream_usage", None) is False:
        return {}
    changes = {"disable_streaming": getattr(like, "disable_streaming", True), "stream_usage": True}
    if getattr(like, "streaming", False):
        changes["streaming"] = True
    return {name: changes[name] for name in changes if name in type(model).model_fields}


def _capped(request: Request) -> CappedModel:
    """Kept between steps, as it learns which cap its server takes."""
    model, settings = request.model, request.model_settings
    key = (id(model), repr(settings))
    if (entry := _models.get(key)) is None:
        # Holding the model keeps its id from being reused.
        entry = _models[key] = (model, load_model(model.bind(**settings) if settings else model))
        if len(_models) > _MAX_MODELS:
            _models.popitem(last=False)
    return entry[1]


def _bound(request: Request) -> int:
    schemas = [t if isinstance(t, dict) else convert_to_openai_tool(t) for t in request.tools]
    if request.response_format:
        for spec in ToolStrategy(request.response_format.schema).schema_specs:
            schemas.append({spec.name: spec.description, "parameters": spec.json_schema})
    messages = [*filter(None, [request.system_message]), *request.messages]
    return prompt_bound(messages, request.model_settings | ({"tools": schemas} if schemas else {}))
