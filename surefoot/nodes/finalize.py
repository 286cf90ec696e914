"""Turn the best draft into the result. Makes no model or tool call."""

from langchain_core.messages import AIMessage

from surefoot.meter import Meter
from surefoot.nodes.kit import Kit
from surefoot.nodes.situation import STEPS_TO_SEARCH, Situation
from surefoot.policy.compare import compare
from surefoot.policy.confidence import OPEN_CHAIN, doubts
from surefoot.policy.support import ground
from surefoot.policy.text import one_line
from surefoot.state.budget import failures_in_a_row, has_overrun
from surefoot.state.records import Charge, Citation, Step, StopReason
from surefoot.state.schema import Update


async def finalize(now: Situation, meter: Meter, kit: Kit) -> Update:
    result: Update = {"answer": None, "confidence": 0.0, "citations": [], "concerns": []}
    if draft := now.best_draft:
        result |= _from_draft(now, kit, draft)
    elif now.drafts:
        result["concerns"] = [
            "The model found no answer.",
            *filter(None, [now.drafts[-1]["explanation"]]),
        ]
    result["stop_reason"] = _stop_reason(now, result["confidence"])
    if draft and result["confidence"] < now.settings.abstain_below:
        result |= {"answer": None, "stop_reason": "abstained"}
    result["concerns"] += _incidents(now.state["ledger"])
    if not now.drafts:
        result["concerns"].append(f"No answer could be written ({result['stop_reason']}).")
    ours = {"question": now.state["asked"], "answer": result["answer"]}
    text = _readable(result["answer"], result["citations"], result["concerns"])
    return result | {"messages": [AIMessage(text, response_metadata={"surefoot": ours})]}


def _from_draft(now: Situation, kit: Kit, draft: Step) -> Update:
    question, evidence, signals = now.question, now.state["evidence"], draft["signals"]
    assert signals is not None
    text, repair = draft["content"][0], None
    if now.settings.finalizer:
        bridge_open = signals["chain"] < OPEN_CHAIN and signals["support"] >= 0.5
        repair = kit.policies.finalize(
            question, text, evidence, support=signals["support"], bridge_open=bridge_open
        )
        text = repair["after"]
    computed = compare(question, evidence) if draft["author"] == "rule" else None
    confidence = draft["confidence"] or 0.0
    concerns = doubts(signals)
    if confidence < now.settings.confidence_threshold and draft["explanation"] and not computed:
        concerns.append(draft["explanation"])
    if draft["confidence"] is None:
        concerns.append("The model stated no confidence.")
    return {
        "answer": text,
        "best_guess": text,
        "confidence": round(confidence, 4),
        "calibrated": now.settings.confidence == "weighed"
        and getattr(kit.policies.weigh, "calibrated", False),
        "signals": signals,
        "concerns": concerns,
        "citations": (computed or ground(question, text, evidence)).citations,
        "repair": repair,
    }


def _stop_reason(now: Situation, confidence: float) -> StopReason:
    """ "answered" unless a limit or a failure left the run short of a grounded answer."""
    ledger, draft = now.state["ledger"], now.best_draft
    if has_overrun(ledger):
        return "overrun"
    if failures_in_a_row(ledger, "model") and not (
        draft and confidence >= now.settings.confidence_threshold
    ):
        return "model_error"
    if failures_in_a_row(ledger, "tool") or any(
        c["outcome"] == "fatal" and c["kind"] == "tool" for c in ledger
    ):
        return "search_error"
    if draft and draft["signals"] and not _is_short(now, draft):
        return "answered"
    if not now.drafts and not now.balance.answer_cap:
        return "token_budget"
    if obstacle := now.search_obstacle(graph_steps=STEPS_TO_SEARCH - 3):
        return obstacle
    if not now.balance.step_cap:
        return "token_budget"
    return "answered" if draft else "abstained" if now.drafts else "stalled"


def _is_short(now: Situation, draft: Step) -> bool:
    """Whether the draft was forced: written with no search to be had, and hops or doubts left."""
    if draft["scores"]["search"]["feasible"]:
        return bool(draft["signals"] and doubts(draft["signals"]))
    return draft["features"]["open"] > 0 or bool(draft["signals"] and doubts(draft["signals"]))


def _incidents(ledger: list[Charge]) -> list[str]:
    """What went wrong on the way, each kind of thing once."""
    notes = []
    for charge in ledger:
        if charge["error"]:
            notes.append(f"A {charge['kind']} call failed: {charge['error']}")
        elif charge["outcome"] == "starved":
            notes.append(
                "A reply spent its whole cap on reasoning tokens. "
                "Raise the output-token budget or lower the model's reasoning effort."
            )
        elif charge["outcome"] == "lost":
            notes.append(
                "The run was resumed, and a call that may have been in flight was charged."
            )
        if charge["output_tokens"] > charge["cap"]:
            notes.append(
                f"The server ignored a cap of {charge['cap']} tokens and wrote "
                f"{charge['output_tokens']}, so the model was not called again."
            )
    return list(dict.fromkeys(notes))


def _readable(answer: str | None, citations: list[Citation], concerns: list[str]) -> str:
    if answer is None:
        return " ".join(["I could not find an answer that I trust.", *concerns])
    sources = dict.fromkeys(
        one_line(
            f"{c['title']} ({c['source']})"
            if c["title"] and c["source"]
            else c["title"] or c["source"]
        )
        for c in citations
    )
    if not citations:
        return f"{answer}\n\nNo retrieved source supports this."
    listed = "".join(f"\n- {source}" for source in sources if source)
    return f"{answer}\n\nSources:{listed}" if listed else answer
