"""Start a turn: check the question, fix the limits in state, and clear the last turn away."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.config import get_config
from langgraph.runtime import get_runtime

from surefoot.config import MAX_QUESTION_CHARS, Budget, Settings
from surefoot.encoding import encodable
from surefoot.errors import UsageError
from surefoot.meter import clock
from surefoot.policy.text import one_line, shorten
from surefoot.state.budget import total
from surefoot.state.schema import STATE_VERSION, State, Update

REMEMBERED_MESSAGES = 6
MAX_MESSAGE_CHARS = 1000


def begin(state: State, defaults: Settings) -> Update:
    settings = _settings(state, defaults)
    asked, earlier = _question(state)
    return {
        "version": STATE_VERSION,
        "run_settings": settings.model_dump(mode="json"),
        "limits": settings.budget.model_dump(),
        "clock": None if settings.budget.seconds is None else clock.start(),
        "today": date.today().isoformat(),
        "asked": asked,
        "task": None if any(message.type == "ai" for message in earlier) else asked,
        "conversation": _conversation(earlier),
        "spent": total([]),
        "confidence": 0.0,
        "misfires": 0,
        "calibrated": False,
        "full_history": False,
        **dict.fromkeys(("answer", "best_guess", "signals", "stop_reason", "repair", "proposal")),
        **{name: [] for name in ("concerns", "citations", "evidence", "steps", "ledger")},
    }


def _settings(state: State, settings: Settings) -> Settings:
    # As a subgraph we are handed the parent's context and state, which may be about other things.
    context: Any = get_runtime().context
    if isinstance(context, Settings):
        settings = settings.updated(context)
    elif isinstance(context, Budget):
        settings = settings.updated({"budget": context})
    budget = state.get("budget")
    if isinstance(budget, Budget | Mapping):
        return settings.updated({"budget": budget})
    if budget is not None and not _is_subgraph():
        raise UsageError(f"budget must be a Budget or a dict of its limits, not {budget!r}.")
    return settings


def _is_subgraph() -> bool:
    return "|" in get_config()["configurable"]["checkpoint_ns"]


def _question(state: State) -> tuple[str, Sequence[AnyMessage]]:
    """The question, and the messages that came before it."""
    messages, asked = state["messages"], state.get("question")
    if messages and messages[-1].type == "human" and (not asked or asked == messages[-1].text):
        asked, messages = str(messages[-1].text), messages[:-1]
    if not isinstance(asked, str) or not asked.strip():
        raise UsageError(
            "The question is empty. Pass {'question': TEXT}, or messages ending in the user's."
        )
    if len(asked) > MAX_QUESTION_CHARS:
        raise UsageError(
            f"The question has {len(asked):,} characters; the limit is {MAX_QUESTION_CHARS:,}."
        )
    return encodable(asked.strip()), messages


def _conversation(messages: Sequence[AnyMessage]) -> str:
    instructions = [("System", m.text) for m in messages if m.type == "system"]
    turns: list[tuple[str, str]] = []
    for message in messages:
        if message.type == "human":
            turns.append(("User", message.text))
        elif message.type == "ai":
            # Our own replies carry their question, which `question=` puts in no message.
            ours = message.response_metadata.get("surefoot", {})
            if ours and turns[-1:] != [("User", ours["question"])]:
                turns.append(("User", ours["question"]))
            turns.append(("Assistant", ours.get("answer") or message.text))
    kept = [*instructions, *turns[-REMEMBERED_MESSAGES:]]
    lines = [f"{who}: {shorten(one_line(text), MAX_MESSAGE_CHARS)}" for who, text in kept if text]
    return "\n".join(["Conversation:", *lines]) if lines else ""
