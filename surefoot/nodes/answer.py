"""Keep the step's answer as a draft, with the doubts that the evidence leaves about it."""

from surefoot.meter import Meter
from surefoot.nodes.kit import Kit
from surefoot.nodes.memory import completed
from surefoot.nodes.situation import Situation
from surefoot.policy.confidence import doubts
from surefoot.state.schema import Update


async def answer(now: Situation, meter: Meter, kit: Kit) -> Update:
    signals = now.step["signals"]
    assert signals is not None
    return completed(now, meter, observation=" ".join(doubts(signals)))
