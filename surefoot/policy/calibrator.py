"""A fitted map from a run's signals to the chance that its answer is right.

`surefoot.evals.calibration` fits one. Using one needs no numerical library.
"""

import json
import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, FiniteFloat

from surefoot.config import Checked
from surefoot.errors import UsageError
from surefoot.policy import confidence
from surefoot.state.records import Signals

FORMAT = "surefoot-calibrator"
VERSION = 1
MAX_FILE_BYTES = 1_000_000
SHIPPED = Path(__file__).parent.parent / "calibrations"

# Models state exactly 0 and 1, whose log odds are infinite.
NEAR_CERTAIN = 0.995

Share = Annotated[float, Field(ge=0, le=1)]


def log_odds(value: float) -> float:
    clipped = min(max(value, 1 - NEAR_CERTAIN), NEAR_CERTAIN)
    return math.log(clipped / (1 - clipped))


class Term(Checked):
    """What one signal adds to the log odds that the answer is right."""

    linear: FiniteFloat
    log_odds: FiniteFloat
    """Tells 0.9 from 0.99, which is where overconfident models put their information."""
    missing: FiniteFloat
    """Added in place of the other two when the run lacks the signal."""

    def __call__(self, value: float | None) -> float:
        if value is None:
            return self.missing
        return self.linear * value + self.log_odds * log_odds(value)


class Curve(Checked):
    """One logistic regression."""

    intercept: FiniteFloat
    terms: dict[str, Term]

    def __call__(self, signals: Mapping[str, Any]) -> float:
        total = self.intercept + sum(term(signals.get(name)) for name, term in self.terms.items())
        return (1 + math.tanh(total / 2)) / 2  # the logistic function, in a form with no overflow


class Curves(Checked):
    """Token probability is a strong signal that many runs lack, so those get their own fit."""

    with_token_probability: Curve | None
    without_token_probability: Curve

    def __call__(self, signals: Signals) -> float:
        if self.with_token_probability and signals.get("token_probability") is not None:
            return self.with_token_probability(signals)
        return self.without_token_probability(signals)


class Threshold(Checked):
    """At most `risk` of the answers at or above `abstain_below` are wrong."""

    risk: Share
    abstain_below: Share
    coverage: Share
    """The share of held-out answers that reached the threshold."""


class Calibrator(Checked):
    """Serves as `Policies.weigh`, and carries what was certified along with it."""

    calibrated: ClassVar[bool] = True

    format: Literal["surefoot-calibrator"] = "surefoot-calibrator"
    version: Literal[1] = 1
    model: str = Field(min_length=1)
    questions: int = Field(ge=0)
    """How many it was made from."""
    risk: Share | None = None
    """The risk that applies unless the caller names another. `None` never abstains."""
    assurance: Share
    """The chance that any one bound in this file holds."""
    finalizer: bool = True
    """False if a bound on its harm was requested and could not be certified."""
    harm_bound: Share = 1.0
    """The finalizer lowers the F1 of at most this share of answers."""
    curves: Curves
    thresholds: tuple[Threshold, ...] = ()

    def __call__(self, signals: Signals) -> float:
        return self.curves(signals)

    def threshold_for(self, risk: float) -> Threshold | None:
        """The certified threshold that answers most, or None if none is as safe as `risk`."""
        safe = (threshold for threshold in self.thresholds if threshold.risk <= risk)
        return min(safe, key=lambda threshold: threshold.abstain_below, default=None)

    def settings(self, risk: float | None = None) -> dict[str, Any]:
        """The changes to `Settings` that keep its promises. Refuses a risk that it cannot keep."""
        changes: dict[str, Any] = {} if self.finalizer else {"finalizer": False}
        risk = self.risk if risk is None else risk
        if risk is None:
            return changes
        check_share("risk", risk)
        if threshold := self.threshold_for(risk):
            return changes | {"abstain_below": threshold.abstain_below}
        lowest = min((threshold.risk for threshold in self.thresholds), default=1.0)
        raise UsageError(
            f"No threshold can be certified for a risk of {risk:g} from {self.questions} "
            f"questions; the lowest risk that can is {lowest:g}. Accept more, or add questions."
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls(**_read_fields(Path(path).expanduser()))
        except OSError as error:
            raise UsageError(f"Cannot read the calibrator {path}: {error.strerror}.") from None
        except json.JSONDecodeError as error:
            cause = f"line {error.lineno} is not valid JSON ({error.msg})."
            raise UsageError(f"{path} is not a usable calibrator: {cause}") from None
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is not a usable calibrator: {error}") from None


def _read_fields(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes.")
    fields = json.loads(path.read_bytes())
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError("it was not written by `surefoot calibrate`.")
    if fields.get("version") not in (VERSION, str(VERSION)):  # As text, it is a fault of type.
        raise ValueError(
            f"it has version {fields.get('version')!r} and this release reads version {VERSION}. "
            "Upgrade surefoot, or calibrate again."
        )
    return fields


def check_share(name: str, value: float) -> None:
    if not isinstance(value, int | float) or not 0 < value < 1:
        raise UsageError(f"{name}={value!r}: give a share above 0 and below 1, such as 0.2.")


class Weighing(NamedTuple):
    weigh: Callable[[Signals], float]
    settings: dict[str, Any]


def weighing_for(
    model: str,
    calibration: str | os.PathLike[str] | Calibrator | None = None,
    risk: float | None = None,
) -> Weighing:
    """How an agent on `model` weighs its answers, and the settings that go with that.

    With no `calibration` it takes the one shipped for the model, or else the uncalibrated default.
    """
    if calibration is None:
        calibration = _shipped(model)
    if calibration is None:
        if risk is not None:
            raise UsageError(
                f"A risk needs a calibrator, and none ships for {model!r}. "
                "Make one with `surefoot calibrate`."
            )
        return Weighing(confidence.weigh, {})
    calibrator = calibrator_for(model, calibration)
    return Weighing(calibrator, calibrator.settings(risk))


def calibrator_for(model: str, calibration: str | os.PathLike[str] | Calibrator) -> Calibrator:
    if not isinstance(calibration, Calibrator):
        calibration = Calibrator.load(calibration)
    if calibration.model != model:
        raise UsageError(
            f"The calibrator was made for {calibration.model!r}, not {model!r}. "
            "Make one for this model with `surefoot calibrate`."
        )
    return calibration


def _shipped(model: str) -> Calibrator | None:
    calibrators = map(Calibrator.load, sorted(SHIPPED.glob("*.json")))
    return next((each for each in calibrators if each.model == model), None)
