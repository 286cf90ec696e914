"""Turn the best draft into the result. Makes no model or tool call."""

import math

from langchain_core.messages import AIMessage

from surefoot.meter import Meter
from surefoot.nodes.grounding import grounding_of
from surefoot.nodes.kit import Kit, is_calibrated
from surefoot.nodes.situation import Situation
from surefoot.nodes.stop_reason import stop_reason
from surefoot.policy.compare import compare
from surefoot.policy.confidence import OPEN_CHAIN, doubts
from surefoot.policy.text import one_line
from surefoot.policy.voi import WEAK_SUPPORT
from surefoot.state.records import Charge, Citation, Step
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
    withheld = draft is not None and result["confidence"] < now.settings.abstain_below
    if withheld:
        result["answer"] = None
        result["concerns"].append(f"The confidence is below {now.settings.abstain_below}.")
    result["stop_reason"] = stop_reason(now, withheld=withheld)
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
    if now.settings.finalizer and not now.is_instructed:
        bridge_open = signals["chain"] < OPEN_CHAIN and signals["support"] >= WEAK_SUPPORT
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
        and is_calibrated(kit.weigher(question, now.settings)),
        "signals": signals,
        "concerns": concerns,
        "citations": computed.citations if computed else _citations(now, draft, text),
        "repair": repair,
    }


def _citations(now: Situation, draft: Step, text: str) -> list[Citation]:
    """The draft's own, unless it was repaired or later steps may have added to the evidence."""
    is_current = draft is now.step and text == draft["content"][0]
    return draft["citations"] if is_current else grounding_of(now, text).citations


def _incidents(ledger: list[Charge]) -> list[str]:
    """What went wrong on the way, each kind of thing once."""
    notes = []
    for charge in ledger:
        if charge["error"]:
            called = "model" if charge["kind"] == "model" else "tool"
            notes.append(f"A {called} call failed: {charge['error']}")
        elif charge["outcome"] == "starved":
            notes.append(
                "A reply spent its whole cap on reasoning tokens. "
                "Raise the output-token budget or lower the model's reasoning effort."
            )
        elif charge["outcome"] == "lost":
            notes.append(
                "The run was resumed, and a call that may have been in flight was charged."
            )
        elif charge["outcome"] == "late" and charge["kind"] != "unsent":
            called = "model" if charge["kind"] == "model" else "tool"
            notes.append(f"A {called} call was abandoned when its time ran out, and was charged.")
        if charge["input_tokens"] > charge.get("input_cap", math.inf):
            notes.append(
                f"The server counted {charge['input_tokens']} input tokens in a prompt of at most "
                f"{charge['input_cap']}, so the model was not called again."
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
