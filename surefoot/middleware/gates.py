"""See each request as it starts, and stop any that was not paid for.

Middleware listed after ours may repeat a request or swap the model, out of a wrapper's sight.
LangChain's callbacks fire beneath all middleware, and one that raises stops the request.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.exceptions import ModelError
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from surefoot.concurrency import Late
from surefoot.meter.sizes import prompt_bound, size_of
from surefoot.model.capped import CAP_FIELDS

CAP_MARK = "surefoot_cap"  # in the metadata of the model that we capped

_gate: ContextVar[BaseCallbackHandler | None] = ContextVar("surefoot_gate", default=None)
register_configure_hook(_gate, inheritable=False)


class NotPaidFor(ModelError):
    """A ModelError because LangChain's retry middleware, for tools too, gives up on those."""

    is_retryable = False


class Gate(BaseCallbackHandler):
    raise_error = True
    run_inline = True

    @contextmanager
    def watching(self) -> Iterator[None]:
        token = _gate.set(self)
        try:
            yield
        finally:
            _gate.reset(token)


class ModelGate(Gate):
    """Lets one request through, to the capped model, and keeps its outcome as it arrived."""

    def __init__(self, input_cap: int | None, deadline: float) -> None:
        self._input_cap, self._deadline = input_cap, deadline
        self.used = False
        self.streamed = False
        self.bypassed = False
        self.reply: AIMessage | None = None
        self.error: BaseException | None = None

    def on_chat_model_start(self, serialized: Any, messages: Any, **run: Any) -> None:
        cap = (run.get("metadata") or {}).get(CAP_MARK)
        sent = run.get("invocation_params") or {}
        capped = cap and all((sent.get(name) or 0) <= cap for name in CAP_FIELDS)
        if capped and self._input_cap is not None:
            capped = prompt_bound(messages[0]) + size_of(sent.get("tools") or "") <= self._input_cap
        if capped and not self.used:
            self.used = True
            return
        # Retrying a failure is harmless to stop: the meter makes its own, counted, retries.
        self.bypassed |= not (capped and self.error)
        raise NotPaidFor("This model request is outside the budget.")

    def on_llm_new_token(self, token: Any, **run: Any) -> None:
        self.streamed = True
        if time.monotonic() > self._deadline:  # or an abandoned thread would stream on
            raise Late

    def on_llm_end(self, response: LLMResult, **run: Any) -> None:
        self.reply = getattr(response.generations[0][0], "message", None)

    def on_llm_error(self, error: BaseException, **run: Any) -> None:
        self.error = error


class ToolGate(Gate):
    """Asks `admit` before each attempt at one tool call. Tools that it calls in turn are free."""

    def __init__(
        self, call_id: str | None, admit: Callable[[], bool], fail: Callable[[Exception], None]
    ) -> None:
        self._call_id, self._admit, self._fail = call_id, admit, fail
        self.running: Any = None  # the id of the attempt under way

    def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
        if self.running is None and run.get("tool_call_id") == self._call_id:
            if not self._admit():
                raise NotPaidFor("The budget for this tool call is spent.")
            self.running = run["run_id"]

    def on_tool_end(self, output: Any, **run: Any) -> None:
        if run["run_id"] == self.running:
            self.running = None

    def on_tool_error(self, error: BaseException, **run: Any) -> None:
        if run["run_id"] == self.running:
            self.running = None
            if isinstance(error, Exception):
                self._fail(error)
