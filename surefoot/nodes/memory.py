"""Writing to the memory: a step's confidence before it is taken, and its outcome after."""

from statistics import fmean
from typing import Any

from langgraph.config import get_stream_writer

from surefoot.meter import Meter
from surefoot.nodes.grounding import grounding_of
from surefoot.nodes.kit import Kit
from surefoot.nodes.situation import Situation
from surefoot.policy.calls import REPEAT_PENALTY
from surefoot.policy.confidence import limit_unsupported
from surefoot.policy.queries import new_queries
from surefoot.policy.replies import does_not_know
from surefoot.policy.values import fits_type
from surefoot.state.budget import total
from surefoot.state.records import Signals, Spend, Step, StepEvent
from surefoot.state.schema import Update

LONG_QUESTION_TERMS = 15


def assessed(
    now: Situation, kit: Kit, step: Step, belief: float | None, agreement: float | None = None
) -> Step:
    """The step with its confidence: the model's `belief`, weighed against what the run shows."""
    weighed = now.settings.confidence == "weighed"
    if step["action"] == "tool":
        confidence = _call_confidence(now, step, belief) if weighed else belief
        return step | {"confidence": confidence, "signals": None, "citations": []}
    if step["action"] != "answer":
        repeats = step["action"] == "search" and not new_queries(step["content"], now.searched)
        confidence = belief / 2 if weighed and repeats and belief else belief
        return step | {"confidence": confidence, "signals": None, "citations": []}
    answer = step["content"][0]
    grounding = grounding_of(now, answer)
    signals = Signals(
        stated=belief,
        token_probability=None if now.question.kind == "explain" else step["token_probability"],
        agreement=agreement,
        support=0.0 if does_not_know(answer) else grounding.support,
        chain=grounding.chain,
        relevance=grounding.relevance,
        linked=grounding.linked,
        in_place=grounding.in_place,
        stopped_short=grounding.stopped_short,
        two_way=float(now.question.kind in ("polar", "choice")),
        compositional=now.question.compositional,
        wordiness=min(1.0, len(now.question.terms) / LONG_QUESTION_TERMS),
        type_fit=float(now.is_instructed or fits_type(now.question, answer)),
        computed=float(step["author"] == "rule"),
    )
    weigh = kit.weigher(now.question, now.settings)
    confidence = limit_unsupported(weigh(signals), signals) if weighed else belief
    return step | {"confidence": confidence, "signals": signals, "citations": grounding.citations}


def _call_confidence(now: Situation, step: Step, belief: float | None) -> float | None:
    """The model's belief, halved for each time that this call has brought nothing new."""
    beliefs = [each for each in (belief, step["token_probability"]) if each is not None]
    return fmean(beliefs) * REPEAT_PENALTY ** now.repeats_of(step) if beliefs else None


def completed(now: Situation, meter: Meter, **outcome: Any) -> Update:
    """Record the latest step's outcome and spend, and announce it on the custom stream."""
    *earlier, step = now.steps
    so_far, before = total(meter.ledger), total([other["spent"] for other in earlier])
    spent = Spend(
        tool_calls=so_far["tool_calls"] - before["tool_calls"],
        output_tokens=so_far["output_tokens"] - before["output_tokens"],
        input_tokens=so_far["input_tokens"] - before["input_tokens"],
    )
    done: Step = step | outcome | {"spent": spent}  # type: ignore[assignment]
    get_stream_writer()(StepEvent(event="step", index=len(earlier), step=done, spent=so_far))
    return {"steps": [*earlier, done]}
