"""Pause for a person before an unsure call. It pays for nothing, since a resume runs it again."""

from langgraph.types import interrupt

from surefoot.meter import Meter
from surefoot.nodes.kit import Kit
from surefoot.nodes.situation import Situation
from surefoot.nodes.tool import observed
from surefoot.policy.calls import arguments_of, name_of
from surefoot.policy.text import one_line
from surefoot.state.schema import Update


async def approve(now: Situation, meter: Meter, kit: Kit) -> Update:
    step = now.step
    verdict = interrupt(
        {
            "tool": name_of(step["content"][0]),
            "arguments": arguments_of(step["content"][0]),
            "confidence": step["confidence"],
            "explanation": step["explanation"],
        }
    )
    if verdict is True:
        return {}
    reason = one_line(verdict) if isinstance(verdict, str) else ""
    return observed(now, meter, f"Not run: a person declined it. {reason}".strip())
