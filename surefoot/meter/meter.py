"""Cap each call before it is sent, and book it whatever happens."""

import copy
import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, Literal, TypeVar, get_args

from langchain_core.exceptions import (
    ModelAuthenticationError,
    ModelInvalidRequestError,
    ModelNotFoundError,
    ModelPermissionDeniedError,
)
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp

from surefoot.concurrency import Late, call, gather, pause, until
from surefoot.errors import CredentialsError, SurefootError, UsageError
from surefoot.meter import charges
from surefoot.meter.holds import redeem, reopen
from surefoot.meter.sizes import context_fit, fitted, prompt_bound
from surefoot.model.capped import CappedModel, Chat
from surefoot.model.reply import Reply
from surefoot.state.budget import (
    ANSWERED,
    MIN_CAP,
    even_share,
    failures_in_a_row,
    has_overrun,
    is_down,
    largest_starved_cap,
)
from surefoot.state.records import Charge, ChargeKind, Hold, Passage

T = TypeVar("T")
Messages = Sequence[BaseMessage]
Search = Runnable[str, list[Passage]]

BACKOFF_SECONDS = 0.5
_KEY_REFUSED = ("unsupported", "not supported", "unknown", "unrecognized", "both", "same time")


class Meter:
    """Spends one hold and no more. A call that is refused, or that fails, returns None.

    `ledger` is the run so far; it grows as calls are made. Failures are retried while the hold
    lasts. Bad credentials raise if the service has never answered, and are booked otherwise.
    The hold's seconds run from `since`, a `time.monotonic()`, or else from now.
    """

    def __init__(
        self,
        model: CappedModel,
        search: Search | None,
        *,
        hold: Hold,
        ledger: Sequence[Charge] = (),
        node: str,
        since: float | None = None,
    ) -> None:
        self.ledger = list(ledger)
        self.node = node
        self.tool_calls_left = hold["tool_calls"]
        self.output_tokens_left = hold["output_tokens"]
        self.input_tokens_left: float = hold.get("input_tokens", math.inf)
        self.deadline = (since or time.monotonic()) + hold.get("seconds", math.inf)
        self._model = model
        self._search = search
        self._hold = hold
        self._hold_is_suspect = not redeem(hold)
        self._earlier_charges = len(ledger)
        self._sent_at: float | None = None
        self._failures = {kind: failures_in_a_row(ledger, kind) for kind in get_args(ChargeKind)}

    async def generate(
        self,
        prompt: Messages | Callable[[int | None], Messages],
        cap: int,
        *,
        keep: int = 0,
        temperature: float | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Reply | None:
        """One reply of at most `cap` tokens. Retries leave `keep` tokens of the hold untouched.

        A prompt that can be shortened is given as a function, which `fitted` describes.
        """
        bound, input_room = partial(prompt_bound, options=options), self.input_tokens_left

        @cache
        def within(room: float) -> Messages:
            return fitted(prompt, bound, room) if callable(prompt) else prompt

        def messages() -> Messages:
            return within(min(input_room, context_fit(self.ledger, self.node).prompt))

        def send(model: Chat) -> Awaitable[AIMessage]:
            return call(model, messages(), {"tags": [TAG_NOSTREAM]}, **(options or {}))

        first = messages()  # outside `send`, where a fault would pass for the provider's
        size = bound(first) if input_room < math.inf else None
        return await self.pay_for_reply(send, cap, size, keep=keep, temperature=temperature)

    async def search(self, query: str) -> list[Passage] | None:
        if (backend := self._search) is None:
            raise UsageError("This agent has no search backend.")
        return await self.pay_for_tool(lambda: call(backend, query))

    async def search_all(self, queries: Sequence[str]) -> list[list[Passage] | None]:
        shares = self.split(len(queries))
        return await gather([share.search(q) for share, q in zip(shares, queries, strict=True)])

    def split(self, count: int) -> list["Meter"]:
        """Divide what is left among parallel branches. They book into the same ledger."""
        self._charge_if_lost()
        shares = [copy.copy(self) for _ in range(count)]
        for index, share in enumerate(shares):
            share.tool_calls_left = even_share(self.tool_calls_left, count, index)
            share.output_tokens_left = self.output_tokens_left // count
            share.input_tokens_left = self.input_tokens_left / count
            share._failures = dict(self._failures)
        self.tool_calls_left = self.output_tokens_left = self.input_tokens_left = 0
        return shares

    def release(self) -> None:
        """For a node that stops with nothing in flight: an unspent hold then survives a resume."""
        if not self._hold_is_suspect and len(self.ledger) == self._earlier_charges:
            reopen(self._hold)

    def close(self) -> None:
        """For a node that has finished. Resumed with more graph steps, it may have chosen a move
        that needs no model call, where its first run made one."""
        if self._hold["output_tokens"]:
            self._charge_if_lost()

    async def pay_for_reply(
        self,
        send: Callable[[Chat], Awaitable[AIMessage]],
        cap: int,
        input_cap: int | None,
        *,
        keep: int = 0,
        temperature: float | None = None,
    ) -> Reply | None:
        """`send` makes one request, of at most `input_cap` tokens, with the model it is handed."""
        self._charge_if_lost()
        self._sent_at = None
        while cap := self._allowed_cap(min(cap, self.output_tokens_left - keep)):
            if not (self._has_room(input_cap) and await self._is_in_time("model")):
                break
            legacy_cap = self._model.legacy_cap
            try:
                model = self._model.with_cap(cap, temperature=temperature)
                reply = Reply.of(await self._timed(partial(send, model)))
                if broken := charges.breakage(reply.message):
                    raise broken
            except (GraphBubbleUp, SurefootError):
                raise
            except Late:
                self._book(charges.in_full(self.node, "late", cap, input_cap))
                break
            except Exception as raised:
                error = charges.classified(raised)
                booked = charges.for_model_error(self.node, error, cap, self._model.secrets)
                if legacy_cap and _refuses_legacy_cap(error):
                    self._model.legacy_cap = False
                    booked["outcome"] = "transient"
                self._raise_if_misconfigured(error, booked)
                self._book(charges.within_input_cap(booked, input_cap))
            else:
                booked = charges.for_reply(self.node, reply, cap)
                self._book(charges.within_input_cap(booked, input_cap))
                return reply
        return None

    async def pay_for_tool(self, send: Callable[[], Awaitable[T]]) -> T | None:
        """`send` makes one request to a tool."""
        self._charge_if_lost()
        while self.tool_calls_left >= 1 and not is_down(self.ledger, "tool"):
            if not await self._is_in_time("tool"):
                break
            try:
                result = await self._timed(send)
            except GraphBubbleUp:
                raise
            except Late:
                self._book(charges.charge(self.node, "tool", "late"))
                break
            except Exception as error:
                if isinstance(error, CredentialsError) and not self._has_worked("tool"):
                    raise
                self._book(booked := charges.for_tool_error(self.node, error))
                if booked["outcome"] != "transient":
                    break
            else:
                self._book(charges.charge(self.node, "tool", "ok"))
                return result
        return None

    async def pay_for_action(self, send: Callable[[], Awaitable[T]]) -> T | None:
        """`send` may have side effects, so it is never retried, nor sent under a lost hold."""
        self._charge_if_lost("action")
        if self.tool_calls_left < 1 or not await self._is_in_time("action"):
            return None
        try:
            result = await self._timed(send)
        except GraphBubbleUp:
            raise
        except Late:
            self._book(charges.charge(self.node, "action", "late"))
            return None
        except Exception as error:
            described = charges.describe(error, self._model.secrets)
            self._book(charges.charge(self.node, "action", "failed", error=described))
            return None
        self._book(charges.charge(self.node, "action", "ok"))
        return result

    def _allowed_cap(self, cap: int) -> int:
        """`cap`, within the model's own. 0 if no request may be made, or none could help."""
        cap = int(min(cap, context_fit(self.ledger, self.node).cap))
        if own_cap := self._model.own_cap:
            cap = min(cap, own_cap) if own_cap > largest_starved_cap(self.ledger) else 0
        is_unusable = has_overrun(self.ledger) or is_down(self.ledger, "model")
        return 0 if is_unusable or cap < MIN_CAP else cap

    def _has_room(self, input_cap: int | None) -> bool:
        if input_cap is None or input_cap <= self.input_tokens_left:
            return True
        if self._sent_at is None:  # a retry that does not fit says nothing about later prompts
            room = int(self.input_tokens_left)
            self._book(charges.charge(self.node, "unsent", "too_long", input_cap=room))
        return False

    async def _is_in_time(self, kind: ChargeKind) -> bool:
        """Backs off after a failure, but never past the deadline."""
        if (failures := self._failures[kind]) and kind != "action":
            left = max(0, self.deadline - time.monotonic())
            await pause(min(BACKOFF_SECONDS * 2 ** (failures - 1), left))
        if not (in_time := time.monotonic() < self.deadline):
            self._book(charges.charge(self.node, "unsent", "late"))
        return in_time

    def _timed(self, send: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        self._sent_at = time.monotonic()
        return until(self.deadline, send)

    def _book(self, charge: Charge) -> None:
        if self.deadline < math.inf and self._sent_at and charge["kind"] != "unsent":
            charge["seconds"] = round(time.monotonic() - self._sent_at, 6)
        charge["attempt"] = self._failures[charge["kind"]] + 1
        self._failures[charge["kind"]] = charge["attempt"] if charge["error"] else 0
        self.ledger.append(charge)
        self.tool_calls_left -= charge["tool_calls"]
        self.output_tokens_left -= charge["output_tokens"]
        self.input_tokens_left -= charge["input_tokens"]

    def _charge_if_lost(self, call_kind: ChargeKind = "tool") -> None:
        # Deferred to the first request: a step that needs none had none in flight before, either.
        if self._hold_is_suspect:
            self._hold_is_suspect = False
            tokens, calls = self._hold["output_tokens"], self._hold["tool_calls"]
            held = {"cap": tokens, "output_tokens": tokens, "tool_calls": calls, "estimated": True}
            lost = charges.charge(self.node, call_kind if calls else "model", "lost", **held)
            self._book(charges.within_input_cap(lost, self._hold.get("input_tokens")))

    def _has_worked(self, kind: Literal["model", "tool"]) -> bool:
        return any(c["kind"] == kind and c["outcome"] in ANSWERED for c in self.ledger)

    def _raise_if_misconfigured(self, error: Exception, booked: Charge) -> None:
        # Raised without its cause, whose text may hold the key.
        if self._has_worked("model"):
            return
        if isinstance(error, ModelAuthenticationError | ModelPermissionDeniedError):
            raise CredentialsError(
                f"The model's provider refused the key. {booked['error']}"
            ) from None
        if isinstance(error, ModelNotFoundError):
            raise UsageError(f"No model {self._model.name!r} there. {booked['error']}") from None


def _refuses_legacy_cap(error: Exception) -> bool:
    """A proxy for OpenAI refuses the key `max_tokens` itself, and not merely its value."""
    text = str(error).lower()
    return (
        isinstance(error, ModelInvalidRequestError)
        and "max_tokens" in text
        and any(phrase in text for phrase in _KEY_REFUSED)
    )
