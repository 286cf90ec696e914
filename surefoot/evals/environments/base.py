"""What an environment must offer."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Observation(NamedTuple):
    text: str
    actions: Sequence[str] = ()  # those that are valid now; every method is shown them
    reward: float = 0.0  # of the episode so far, from 0 to 1. 1 is a success
    done: bool = False


class Game(Protocol):
    """One task. Several games may be played at once, on different threads."""

    def reset(self) -> Observation:
        """Start afresh. The text states the goal, and stays in view for the whole episode."""

    def step(self, action: str) -> Observation:
        """An invalid action is an observation too, not an exception."""


class Environment(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def tasks(self) -> Sequence[str]:
        """Ids, ordered so that the first N are a fair sample."""

    def game(self, task: str) -> Game: ...
