"""What a node is handed beside the state."""

from collections.abc import Callable
from dataclasses import dataclass

from surefoot.config import Settings
from surefoot.nodes.toolbox import Toolbox
from surefoot.policy import confidence, consistency, finalizer, voi
from surefoot.prompts import Prompts
from surefoot.state.records import Decision, Move, Repair, Signals


@dataclass(frozen=True)
class Policies:
    """The pure functions that steer a run. Replace one with another of the same signature."""

    decide: Callable[..., Decision] = voi.decide
    weigh: Callable[[Signals], float] = confidence.weigh
    equivalent: Callable[[Move, Move], bool] = consistency.equivalent
    finalize: Callable[..., Repair] = finalizer.finalize_answer


@dataclass(frozen=True)
class Kit:
    """The same for every run of an agent. The model and the search are behind the meter."""

    settings: Settings
    prompts: Prompts
    policies: Policies
    sets_temperature: bool
    toolbox: Toolbox | None
