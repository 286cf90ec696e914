"""What a node is handed beside the state."""

from collections.abc import Callable
from dataclasses import dataclass

from surefoot.config import Settings
from surefoot.errors import UsageError
from surefoot.nodes.toolbox import Toolbox
from surefoot.policy import confidence, consistency, finalizer, voi
from surefoot.policy.question import Question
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

    def __post_init__(self) -> None:
        if not isinstance(self.prompts, Prompts):
            raise UsageError(f"prompts must be Prompts(...), not a {type(self.prompts).__name__}.")
        for name, usual in vars(Prompts()).items():
            if not isinstance(getattr(self.prompts, name), type(usual)):
                raise UsageError(f"Prompts({name}=...) takes a {type(usual).__name__}.")

    def weigher(self, question: Question) -> Callable[[Signals], float]:
        """Calibrators are fitted on short answers, the only ones that F1 can judge."""
        is_misfit = question.kind == "explain" and is_calibrated(self.policies.weigh)
        return Policies().weigh if is_misfit else self.policies.weigh


def is_calibrated(weigh: Callable[[Signals], float]) -> bool:
    return getattr(weigh, "calibrated", False)
