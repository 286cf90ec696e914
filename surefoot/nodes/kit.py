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
    has_own_calibrator: bool = True  # as against the one that ships for the model

    def __post_init__(self) -> None:
        if not isinstance(self.prompts, Prompts):
            raise UsageError(f"prompts must be Prompts(...), not a {type(self.prompts).__name__}.")
        if not isinstance(self.policies, Policies):
            given = type(self.policies).__name__
            raise UsageError(f"policies must be Policies(...), not a {given}.")
        for name, usual in vars(Prompts()).items():
            if not isinstance(getattr(self.prompts, name), type(usual)):
                raise UsageError(f"Prompts({name}=...) takes a {type(usual).__name__}.")

    def weigher(self, question: Question, settings: Settings) -> Callable[[Signals], float]:
        """Calibrators are fitted on short answers, the only ones that F1 can judge."""
        fits = question.kind != "explain" and (self.has_own_calibrator or suits_shipped(settings))
        is_misfit = is_calibrated(self.policies.weigh) and not fits
        return Policies().weigh if is_misfit else self.policies.weigh


def suits_shipped(settings: Settings) -> bool:
    """The shipped calibrator has never seen a stated confidence, or an agreement."""
    return not (settings.verbalize or settings.reflection)


def is_calibrated(weigh: Callable[[Signals], float]) -> bool:
    return getattr(weigh, "calibrated", False)
