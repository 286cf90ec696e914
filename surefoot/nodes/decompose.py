"""Adopt the step's sub-questions as the plan. They set how many hops VOI counts as open."""

from surefoot.meter import Meter
from surefoot.nodes.kit import Kit
from surefoot.nodes.memory import completed
from surefoot.nodes.situation import Situation
from surefoot.policy import tree
from surefoot.state.schema import Update


async def decompose(now: Situation, meter: Meter, kit: Kit) -> Update:
    value = tree.value_of(now.steps, now.step["parent"])
    return completed(now, meter, observation="Plan adopted.", value=value)
