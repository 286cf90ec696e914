"""Every method, by name, as a function from a question to an attempt."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

from surefoot.concurrency import run_blocking
from surefoot.config import LOCAL, PRESETS, Settings, preset_settings
from surefoot.errors import UsageError
from surefoot.evals.baselines.episode import Episode
from surefoot.evals.log import Attempt
from surefoot.graphs.agent import build_agent
from surefoot.meter.meter import Search
from surefoot.model.capped import CappedModel
from surefoot.policy.calibrator import Calibrator
from surefoot.state.budget import total
from surefoot.state.records import Charge

Method = Callable[[str], Attempt]

BASELINES = ("rag", "iter-rag", "react", "cot-sc", "self-reflection", "search-o1", "bats", "bavt")
METHODS = (*PRESETS, *BASELINES)
BASELINE_SETTINGS = ("budget", "step_tokens", "answer_tokens", "max_steps")
ACTING_SETTINGS = {"tool_calling", "ask_below"}
FAILURES = ("model_error", "search_error")


def check_method(name: str, changes: Mapping[str, Any]) -> None:
    if name not in METHODS:
        raise UsageError(f"Unknown method {name!r}. Choose from: {', '.join(METHODS)}.")
    if name in BASELINES and (unused := sorted(set(changes) - set(BASELINE_SETTINGS))):
        known = ", ".join(BASELINE_SETTINGS)
        raise UsageError(f"{name} has no setting {unused[0]!r}. It takes: {known}.")


def method_settings(name: str, changes: Mapping[str, Any], *, local: bool) -> dict[str, Any]:
    """Every setting that the method obeys, as JSON."""
    check_method(name, changes)
    if name in PRESETS:
        return (
            preset_settings(name, local=local)
            .updated(changes)
            .model_dump(mode="json", exclude=ACTING_SETTINGS)
        )
    settings = Settings(**(LOCAL if local else {})).updated(changes)
    return settings.model_dump(mode="json", include=set(BASELINE_SETTINGS))


def build_method(
    name: str,
    model: CappedModel,
    search: Search,
    settings: dict[str, Any],
    calibrator: Calibrator | None = None,
) -> Method:
    if name in PRESETS:
        agent = build_agent(model, search, preset=name, calibration=calibrator, **settings)
        return lambda question: _from_result(agent.invoke({"question": question}))
    solve = import_module(f"surefoot.evals.baselines.{name.replace('-', '_')}").solve
    limits = Settings(**settings, verbalize=False)

    def run(question: str) -> Attempt:
        episode = Episode(question, model, search, limits)
        answer = run_blocking(solve(episode))
        return attempt(
            episode.meter.ledger,
            episode.stop_reason(answer),
            answer=answer,
            best_guess=answer,
            confidence=episode.probabilities.get(answer),
            actions=episode.actions,
            retrieved=[passage["title"] or passage["source"] for passage in episode.evidence],
        )

    return run


def attempt(ledger: Sequence[Charge], stop_reason: str | None, **fields: Any) -> Attempt:
    # A failure that used up budget handicaps the method, even if it went on to answer.
    errors = [
        charge["error"]
        for charge in ledger
        if charge["error"]
        and (stop_reason in FAILURES or charge["tool_calls"] or charge["output_tokens"])
    ]
    blank = Attempt(
        answer=None,
        best_guess=None,
        confidence=None,
        calibrated=False,
        signals=None,
        step_confidences=[],
        repair=None,
        spent=total(ledger),
        model_calls=sum(charge["kind"] == "model" for charge in ledger),
        stop_reason=stop_reason,
        error=errors[-1] if errors else None,
        actions=[],
        retrieved=[],
    )
    return blank | fields  # type: ignore[return-value]


def _from_result(result: Mapping[str, Any]) -> Attempt:
    copied = ("answer", "best_guess", "confidence", "calibrated", "signals", "repair")
    steps = result["steps"]
    return attempt(
        result["ledger"],
        result["stop_reason"],
        **{name: result[name] for name in copied},
        step_confidences=[step["confidence"] for step in steps],
        actions=[f"{step['action']}: {' | '.join(step['content'])}" for step in steps],
        retrieved=[passage["title"] or passage["source"] for passage in result["evidence"]],
    )
