"""Weigh the proposed step's stated confidence against the evidence, and put it in memory."""

from surefoot.meter import Meter
from surefoot.nodes.kit import Kit
from surefoot.nodes.memory import assessed
from surefoot.nodes.situation import Situation
from surefoot.state.schema import Update


async def verbalize_confidence(now: Situation, meter: Meter, kit: Kit) -> Update:
    proposal = now.state["proposal"]
    assert proposal is not None
    step = assessed(now, kit, proposal, proposal["stated_confidence"])
    return {"steps": [*now.steps, step], "proposal": None}
