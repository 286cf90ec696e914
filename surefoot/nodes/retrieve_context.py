"""AUQ's memory expansion: lift the window for one more reflection on this step."""

from surefoot.meter import Meter
from surefoot.nodes.kit import Kit
from surefoot.nodes.situation import Situation
from surefoot.state.schema import Update


async def retrieve_context(now: Situation, meter: Meter, kit: Kit) -> Update:
    return {"full_history": True}
