"""Every method of acting, as settings and prompts for the one agent graph."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from surefoot.config import Settings, preset_settings
from surefoot.errors import UsageError
from surefoot.prompts import Prompt, Prompts

COMMON: dict[str, Any] = {
    "budget": {"tool_calls": 50, "output_tokens": 200_000},
    "max_steps": 200,
    "tool_calling": "text",
}

LESSON = Prompt(
    "You failed at this task. In two sentences, say what went wrong and what to do next time."
)


class Method(NamedTuple):
    preset: str
    changes: dict[str, Any]
    reflect: str = Prompts.reflect
    thinks: bool = True
    trials: int = 1


_AUQ = {"memory_window": None}
_REACT = _AUQ | {"verbalize": False, "memory": False, "reflection": False}
# With no confidence stated, every step is doubtful, and the vote goes by numbers alone.
_ALWAYS = _REACT | {"reflection": True, "reflection_depth": 1, "context_retrieval": False}
_CRITIQUE = (
    "You proposed this:\n{proposal}\nCriticise it in your Thought, then keep or change the action."
)

METHODS: dict[str, Method] = {
    "surefoot": Method("surefoot", {}, thinks=False),
    "auq": Method("auq", _AUQ),
    "memory-only": Method("auq", _AUQ | {"reflection": False}),
    "reflection-only": Method("auq", _AUQ | {"memory": False}),
    "react": Method("auq", _REACT),
    "cot-sc": Method("auq", _ALWAYS | {"critique": False}),
    "self-reflection": Method("auq", _ALWAYS | {"reflection_samples": 1}, _CRITIQUE),
    "reflexion": Method("auq", _REACT, trials=3),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        known = ", ".join(METHODS)
        raise UsageError(f"Unknown method {name!r} for an environment. Choose from: {known}.")
    return METHODS[name]


def settings_of(method: Method, changes: Mapping[str, Any], *, local: bool) -> Settings:
    own = preset_settings(method.preset, local=local, acting=True).updated(COMMON | method.changes)
    settings = own.updated(changes)
    if settings.ask_below:
        raise UsageError("ask_below needs a person, and an evaluation has none.")
    return settings
