"""Run the step's tool call, once. Whatever comes of it is an observation."""

import uuid
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, ToolException

from surefoot.concurrency import call
from surefoot.encoding import encodable
from surefoot.meter import Meter
from surefoot.nodes.history import MAX_MEMORY_FIELD_CHARS
from surefoot.nodes.kit import Kit
from surefoot.nodes.memory import completed
from surefoot.nodes.situation import Situation
from surefoot.policy import tree
from surefoot.policy.calls import LATE, NO_TIME, arguments_of, name_of
from surefoot.policy.text import one_line, shorten
from surefoot.state.records import Charge, Passage
from surefoot.state.schema import Update

MAX_OUTPUT_CHARS = 20_000
LOST = (
    "The run crashed while this call may have been under way, so it was not run again. "
    "Its outcome is unknown: check before you repeat it."
)
NEWS_GRADE = 1  # a long task has many steps, so each new result counts for little


async def tool(now: Situation, meter: Meter, kit: Kit) -> Update:
    assert kit.toolbox is not None
    if problem := now.call_problem:
        return observed(now, meter, problem)
    written = now.step["content"][0]
    chosen, arguments = kit.toolbox.tools[name_of(written)], arguments_of(written) or {}
    output = await meter.pay_for_action(lambda: _output_of(chosen, arguments))
    if output is None:
        return observed(now, meter, _why_no_output(meter.ledger[-1]))
    passage = Passage(source=shorten(written, MAX_MEMORY_FIELD_CHARS), title="", text=output)
    known = now.state["evidence"]
    evidence = known if passage in known else [*known, passage]
    summary = one_line(output)
    if len(summary) > MAX_MEMORY_FIELD_CHARS:
        summary = f"{summary[: MAX_MEMORY_FIELD_CHARS - 1]}…"
    return {"evidence": evidence, **observed(now, meter, summary, evidence.index(passage))}


def observed(now: Situation, meter: Meter, observation: str, *passages: int) -> Update:
    is_repeat = (observation, list(passages)) in now.results_of(now.step, now.steps[:-1])
    grade = NEWS_GRADE if passages and not is_repeat else 0
    return completed(
        now,
        meter,
        observation=observation,
        passages=list(passages),
        overlap=float(is_repeat),
        value=tree.graded_value(tree.value_of(now.steps, now.step["parent"]), grade),
    )


def _why_no_output(charge: Charge) -> str:
    if charge["outcome"] == "late":
        return NO_TIME if charge["kind"] == "unsent" else LATE
    return f"Failed: {charge['error']}" if charge["error"] else LOST


async def _output_of(chosen: BaseTool, arguments: dict[str, Any]) -> str:
    request = ToolCall(name=chosen.name, args=arguments, id=uuid.uuid4().hex, type="tool_call")
    result = await call(chosen, request)
    text = str(result.text if isinstance(result, ToolMessage) else result).strip()
    if isinstance(result, ToolMessage) and result.status == "error":
        raise ToolException(text)
    if len(text) > MAX_OUTPUT_CHARS:
        text = f"{text[:MAX_OUTPUT_CHARS]}\n(Cut at {MAX_OUTPUT_CHARS:,} characters.)"
    return encodable(text) or "(no text)"
