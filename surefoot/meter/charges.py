"""What a reply or a failure costs."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.exceptions import (
    ContextOverflowError,
    ModelAuthenticationError,
    ModelError,
    ModelInvalidRequestError,
    ModelNotFoundError,
    ModelPermissionDeniedError,
    ModelRateLimitError,
)
from langchain_core.messages import AIMessage

from surefoot.errors import CredentialsError, SearchError
from surefoot.model.reply import Reply
from surefoot.state.records import Charge, ChargeKind, Outcome

# The provider turned these away before generating anything.
_REFUSALS = (
    ContextOverflowError,
    ModelAuthenticationError,
    ModelInvalidRequestError,
    ModelNotFoundError,
    ModelPermissionDeniedError,
    ModelRateLimitError,
)
_REFUSAL_BY_STATUS: dict[object, type[ModelError]] = {
    400: ModelInvalidRequestError,
    401: ModelAuthenticationError,
    402: ModelInvalidRequestError,  # no credit
    403: ModelPermissionDeniedError,
    404: ModelNotFoundError,
    413: ModelInvalidRequestError,
    422: ModelInvalidRequestError,
    429: ModelRateLimitError,
}
_KEY = re.compile(r"\b(?:sk|tvly)-[\w*.-]{4,}|(?<=Bearer )\S+|(?<=key=)[^\s&'\"]+", re.IGNORECASE)
_CONTEXT = re.compile(r"context (?:length|size|window)", re.IGNORECASE)
_END_KEYS = ("finish_reason", "stop_reason", "done_reason", "status")
_STOP_TOKENS = 4  # end-of-turn markers, which are counted but not shown


class BrokenReply(ConnectionError):
    """Only a part of the reply arrived."""


def charge(node: str, kind: ChargeKind, outcome: Outcome, **fields: Any) -> Charge:
    blank = Charge(
        node=node,
        kind=kind,
        outcome=outcome,
        attempt=1,
        cap=0,
        tool_calls=int(kind in ("tool", "action")),
        output_tokens=0,
        input_tokens=0,
        reasoning_tokens=0,
        unseen_tokens=0,
        estimated=False,
        error=None,
    )
    return blank | fields  # type: ignore[return-value]


def in_full(node: str, outcome: Outcome, cap: int, input_cap: int | None = None) -> Charge:
    """A model call that may have run to its caps."""
    booked = charge(node, "model", outcome, cap=cap, output_tokens=cap, estimated=True)
    return within_input_cap(booked, input_cap)


def within_input_cap(booked: Charge, input_cap: int | None) -> Charge:
    """Under an input limit, a prompt that may have been read, and was not counted, costs it all."""
    if input_cap is None:
        return booked
    uncounted = input_cap if booked["output_tokens"] else 0
    return booked | {"input_cap": input_cap, "input_tokens": booked["input_tokens"] or uncounted}


def breakage(message: AIMessage, *, streamed: bool = False) -> BrokenReply | None:
    """Some failures come with a status of 200 and the first part of a reply."""
    facts = message.response_metadata
    if (reason := facts.get("finish_reason")) in ("error", "content_filter"):
        return BrokenReply(f"The provider ended its reply with {reason!r}.")
    if facts.get("status") == "failed":
        return BrokenReply("The provider marked its reply as failed.")
    has_end = message.usage_metadata or any(map(facts.get, _END_KEYS))
    # A model of the user's own, which names no provider, may mark no end at all.
    if streamed and facts.get("model_provider") and not has_end:
        return BrokenReply("The stream ended before the reply did.")
    return None


def for_reply(node: str, reply: Reply, cap: int) -> Charge:
    usage: Any = reply.message.usage_metadata or {}
    counted = max(0, usage.get("output_tokens") or 0)
    details = usage.get("output_token_details") or {}
    reasoning = sum(count or 0 for name, count in details.items() if name.endswith("reasoning"))
    # A token is at least one byte, so this never mistakes visible text for reasoning.
    calls = [*reply.message.tool_calls, *reply.message.invalid_tool_calls]
    shown = reply.text + "".join(map(str, calls))
    unseen = max(reasoning, counted - len(shown.encode(errors="replace")) - _STOP_TOKENS)
    return charge(
        node,
        "model",
        ("cut" if shown else "starved") if reply.cut else "ok",
        cap=cap,
        output_tokens=max(counted, reasoning) or cap,
        input_tokens=usage.get("input_tokens") or 0,
        reasoning_tokens=reasoning,
        unseen_tokens=unseen,
        estimated=not counted,
    )


def classified(error: Exception) -> Exception:
    """A refusal as LangChain's error for it. Ollama, for one, raises its own."""
    refusal = _REFUSAL_BY_STATUS.get(getattr(error, "status_code", None))
    return refusal(str(error)) if refusal and not isinstance(error, ModelError) else error


def for_model_error(node: str, error: Exception, cap: int, secrets: Sequence[str]) -> Charge:
    """A call whose outcome is unknown may have run to its cap, and is charged that."""
    unknown = not (isinstance(error, _REFUSALS) or _never_connected(error))
    transient = error.is_retryable if isinstance(error, ModelError) else True
    outcome: Outcome = "overflow" if _is_overflow(error) else "transient" if transient else "fatal"
    return charge(
        node,
        "model",
        outcome,
        cap=cap,
        output_tokens=cap if unknown else 0,
        estimated=unknown,
        error=describe(error, secrets),
    )


def _is_overflow(error: Exception) -> bool:
    """LangChain knows the hosted providers' words for it, but not vLLM's or llama.cpp's."""
    if isinstance(error, ContextOverflowError):
        return True
    return isinstance(error, ModelInvalidRequestError) and bool(_CONTEXT.search(str(error)))


def _never_connected(error: BaseException | None) -> bool:
    # By name, since the SDKs wrap the errors of more than one httpx.
    return error is not None and (
        type(error).__name__ in ("ConnectError", "ConnectTimeout")
        or _never_connected(error.__cause__)
    )


def for_tool_error(node: str, error: Exception) -> Charge:
    outcome: Outcome = "failed"
    if isinstance(error, CredentialsError) or (isinstance(error, SearchError) and error.final):
        outcome = "fatal"
    elif isinstance(error, TimeoutError | ConnectionError) or getattr(error, "retryable", False):
        outcome = "transient"
    return charge(node, "tool", outcome, error=describe(error))


def describe(error: Exception, secrets: Sequence[str] = ()) -> str:
    """One line for the ledger. Services sometimes echo the key they were sent."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    for secret in secrets:
        if len(secret) >= 8:  # shorter ones are placeholders, and would match ordinary words
            text = text.replace(secret, "[key]")
    return _KEY.sub("[key]", text)[:400]
