"""Reservations that survive a crash.

A node that dies commits nothing, so what it may spend is written to state one step earlier, as a
hold. The hold's ticket is redeemed once, in the process that issued it, as the node starts.
A hold whose ticket is gone may already have been spent, and is charged in full.
"""

import math
import uuid
from collections import OrderedDict

from surefoot.state.records import Hold

# Abandoned runs never redeem theirs. Dropping the oldest errs on the side of charging.
_MAX_OPEN_TICKETS = 50_000
_open_tickets: OrderedDict[str, bool] = OrderedDict()


def new_hold(
    *,
    tool_calls: int = 0,
    output_tokens: int = 0,
    input_tokens: float = math.inf,
    seconds: float = math.inf,
) -> Hold:
    ticket = ""
    if tool_calls or output_tokens:
        ticket = uuid.uuid4().hex
        _open_tickets[ticket] = True
        if len(_open_tickets) > _MAX_OPEN_TICKETS:
            _open_tickets.popitem(last=False)
    hold = Hold(ticket=ticket, tool_calls=tool_calls, output_tokens=output_tokens)
    if input_tokens < math.inf:
        hold["input_tokens"] = int(input_tokens) if output_tokens else 0
    if seconds < math.inf:
        hold["seconds"] = seconds
    return hold


def redeem(hold: Hold) -> bool:
    """True the first time only."""
    return not hold["ticket"] or _open_tickets.pop(hold["ticket"], False)


def reopen(hold: Hold) -> None:
    """Undo `redeem`, for a hold that is known to be unspent."""
    _open_tickets[hold["ticket"]] = True
