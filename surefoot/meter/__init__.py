"""The one meter that stands before every model and tool call."""

from surefoot.meter.holds import new_hold
from surefoot.meter.meter import Meter

__all__ = ["Meter", "new_hold"]
