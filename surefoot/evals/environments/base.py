"""What an environment must offer."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Observation(NamedTuple):
    text: str
    actions: Sequence[str] = ()  # those that are valid now; every method is shown them
    reward: float = 0.0  # of the episode so far, from 0 to 1. 1 is a success
    done: bool = False


class Turn(NamedTuple):
    """One step of a walkthrough. The first thing `seen` is the task."""

    seen: str
    reason: str
    action: str
    confidence: float = 0.9


_WATERING = (
    Turn(
        "Water the fern.",
        "I need something to carry water, and a shed may have it.",
        "enter shed",
        0.8,
    ),
    Turn("You see a can.", "A can will carry water.", "lift can"),
)


class Guide(NamedTuple):
    """What every method is told of an environment, before its task."""

    rules: str = ""
    walkthroughs: Sequence[Sequence[Turn]] = (_WATERING,)


class Game(Protocol):
    """One task. Several games may be played at once, on different threads."""

    def reset(self) -> Observation:
        """Start afresh. The text states the goal, and stays in view for the whole episode."""

    def step(self, action: str) -> Observation:
        """An invalid action is an observation too, not an exception."""


class Environment(Protocol):
    """It may also have a `guide`."""

    @property
    def name(self) -> str: ...

    @property
    def tasks(self) -> Sequence[str]:
        """Ids, ordered so that the first N are a fair sample."""

    def game(self, task: str) -> Game: ...
