"""Frozen, validated settings, and the presets built from them."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from surefoot.errors import UsageError

MAX_QUESTION_CHARS = 20_000

Guard = Literal["weak_evidence", "simple_question", "repeated_plan", "search_first"]


class Checked(BaseModel):
    """Reports a bad value in one line that names the setting."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def __init__(self, /, *unnamed: object, **values: Any) -> None:
        if unnamed:
            known = ", ".join(f"{name}=" for name in type(self).model_fields)
            raise UsageError(f"{type(self).__name__} takes its values by name: {known}.")
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            if isinstance(nested := problem.get("ctx", {}).get("error"), UsageError):
                raise nested from None
            if problem["type"] == "extra_forbidden" and name in Budget.model_fields:
                raise UsageError(f"{name} is a limit: pass budget=Budget({name}=...).") from None
            if problem["type"] == "extra_forbidden":
                known = ", ".join(type(self).model_fields)
                raise UsageError(f"Unknown setting {name!r}. Choose from: {known}.") from None
            raise UsageError(f"{name}={problem['input']!r}: {problem['msg']}.") from None

    @property
    def stated(self) -> dict[str, Any]:
        """The values that were given, without the defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def updated(self, changes: "Mapping[str, Any] | Checked") -> Self:
        """A copy with only what `changes` states, so a partial budget keeps its other limits."""
        if isinstance(changes, Checked):
            changes = changes.stated
        values = dict(self)
        for name, value in changes.items():
            nested = isinstance(values.get(name), Checked) and isinstance(value, Mapping | Checked)
            values[name] = values[name].updated(value) if nested else value
        return type(self)(**values)

    def as_defaults(self) -> type[Self]:
        """This class with these values as its defaults, which is what Studio shows."""
        fields: dict[str, Any] = {
            name: (
                field.rebuild_annotation(),
                Field(getattr(self, name), description=field.description),
            )
            for name, field in type(self).model_fields.items()
        }
        return create_model(type(self).__name__, __base__=type(self), **fields)


def _is_none(value: object) -> bool:
    return value is None


class Budget(Checked):
    """Hard limits for one question. `None` means unlimited."""

    tool_calls: int | None = Field(
        default=8, ge=0, description="Requests to the search backend or to tools, retries included."
    )
    output_tokens: int | None = Field(
        default=24_000,
        ge=0,
        description="Tokens the model may generate, hidden reasoning included.",
    )
    input_tokens: int | None = Field(
        default=None,
        ge=0,
        exclude_if=_is_none,
        description="Tokens the model may read, over all its requests.",
    )
    seconds: float | None = Field(
        default=None,
        ge=0,
        le=1_000_000,
        exclude_if=_is_none,
        description="Wall-clock time, not counting pauses. A call still under way at the end is "
        "abandoned.",
    )


class Settings(Checked):
    """Everything that steers a run. Any of it can be changed per call through `context=`."""

    budget: Budget = Budget()
    step_tokens: int = Field(
        default=4096,
        ge=16,
        description="The largest cap on one call that writes a query, a plan, a grade or a "
        "reflection.",
    )
    answer_tokens: int = Field(
        default=8192, ge=16, description="The largest cap on the call that writes the answer."
    )
    max_steps: int = Field(
        default=50,
        ge=1,
        description="Actions per question, which bounds a run whose budget is unlimited.",
    )
    evidence_chars: int | None = Field(
        default=24_000,
        ge=100,
        description="Evidence per prompt. Past it, only the sentences that matter most are sent.",
    )

    evidence_floor: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="When trimming, drop sentences that matter less than this share of the best "
        "one.",
    )

    chooser: Literal["voi", "model", "both"] = Field(
        default="both",
        description='Who picks each action. With "both", VOI recommends and the model may '
        "overrule it.",
    )
    critic: Literal["evidence", "model"] = Field(
        default="evidence",
        description="What grades a search: the words it found, at no cost, or a model call.",
    )
    progress: bool = Field(
        default=True, description="VOI term: the progress expected from an action."
    )
    structure: bool = Field(
        default=True, description="VOI term: open bridges, loops and the risk of answering early."
    )
    penalty: bool = Field(
        default=True, description="VOI term: the price of spending under budget pressure."
    )
    cost_scale: bool = Field(default=True, description="VOI term: division by the action's cost.")
    guards: tuple[Guard, ...] = Field(
        default=get_args(Guard), description="The VOI guards in force."
    )
    plan_first: bool = Field(
        default=False,
        description="Let VOI pay for a plan even while a search that costs no tokens is at hand.",
    )
    free_hop: bool = Field(
        default=False,
        description="Follow names in the evidence before asking the model for a query.",
    )
    narrow: bool = Field(
        default=False,
        description="Once the evidence settles the first hop, ask the model only the last.",
    )
    compare: bool = Field(
        default=False, description="Settle comparisons of dates and quantities in code."
    )
    finalizer: bool = Field(default=True, description="Repair the answer's form by rule.")

    verbalize: bool = Field(
        default=True,
        description="Ask the model to state a confidence and an explanation with each action.",
    )
    confidence: Literal["weighed", "stated"] = Field(
        default="weighed",
        description="Weigh the stated confidence against what the run shows, or pass it on as "
        "it is.",
    )
    confidence_threshold: float = Field(
        default=0.85,
        ge=0,
        le=1,
        description="A step below this is doubtful: it buys a search or a reflection, if the "
        "budget allows.",
    )
    abstain_below: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="Below this confidence `answer` is None; the guess stays in `best_guess`.",
    )
    memory: bool = Field(
        default=True, description="Show the model its earlier confidences and explanations."
    )
    memory_window: int | None = Field(
        default=5, ge=1, description="Steps the model sees. `None` shows them all."
    )
    keep_evidence: bool = Field(
        default=True, description="Keep showing the evidence of steps that have left the window."
    )
    reflection: bool = Field(default=True, description="Reflect on doubtful steps.")
    reflection_samples: int = Field(
        default=3, ge=1, le=16, description="Parallel reflections on one step."
    )
    reflection_depth: int = Field(
        default=1,
        ge=1,
        le=8,
        description="Revisions within one reflection, which stops early once it is confident.",
    )
    critique: bool = Field(
        default=True,
        description="Show a reflection the proposal and the concern. Without them it is a fresh "
        "sample.",
    )
    context_retrieval: bool = Field(
        default=True,
        description="Reflect once more, with the whole history, on a step that is still doubtful.",
    )

    tool_calling: Literal["auto", "native", "text"] = Field(
        default="auto",
        description='How the model calls `tools`. "auto" is native where the model has that, '
        "and else text.",
    )
    ask_below: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="Pause for a person before a tool call that is less sure than this. 1 asks "
        "before all.",
    )


# What suits a small model on a CPU. docs/benchmarks.md has the ablations behind it.
LOCAL: dict[str, Any] = {"step_tokens": 96, "answer_tokens": 256}
LOCAL_SUREFOOT: dict[str, Any] = {
    "chooser": "voi",
    "free_hop": True,
    "narrow": True,
    "compare": True,
    "verbalize": False,
    "reflection": False,
    "evidence_chars": 600,
    "evidence_floor": 0.25,
}
LOCAL_ACTING: dict[str, Any] = {"step_tokens": 160, "evidence_chars": 4500}
LOCAL_SUREFOOT_ACTING: dict[str, Any] = {"verbalize": False, "critique": False}

PRESETS: dict[str, dict[str, Any]] = {
    "surefoot": {},
    "voi": {
        "chooser": "voi",
        "critic": "model",
        "plan_first": True,
        "verbalize": False,
        "confidence_threshold": 0.0,
        "memory": False,
        "memory_window": None,
        "reflection": False,
    },
    "auq": {
        "chooser": "model",
        "guards": (),
        "finalizer": False,
        "confidence": "stated",
        "keep_evidence": False,
        "reflection_depth": 3,
    },
}


def preset_settings(preset: str, *, local: bool, acting: bool = False) -> Settings:
    if preset not in PRESETS:
        raise UsageError(f"Unknown preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    values = PRESETS[preset]
    if local and acting:
        values = LOCAL | LOCAL_ACTING | (LOCAL_SUREFOOT_ACTING if preset == "surefoot" else values)
    elif local:
        values = LOCAL | (LOCAL_SUREFOOT if preset == "surefoot" else values)
    return Settings(**values)
