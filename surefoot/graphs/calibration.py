"""Give an agent its calibrator, or refuse one whose promise the agent could not keep."""

import os
from collections.abc import Container
from dataclasses import replace

from surefoot.errors import UsageError
from surefoot.nodes.kit import Kit, Policies, suits_shipped
from surefoot.policy.calibrator import Calibrator, weighing_for


def calibrated(
    kit: Kit,
    model: str,
    preset: str,
    calibration: str | os.PathLike[str] | Calibrator | None,
    risk: float | None,
    given: Container[str],
) -> Kit:
    """`given` names the settings that the user chose, which win over the calibrator's."""
    weighs = kit.settings.confidence == "weighed" and kit.policies.weigh is Policies().weigh
    is_standard = weighs and preset == "surefoot" and not kit.toolbox
    if not (calibration or is_standard or risk is not None):
        return kit
    weigh, certified = weighing_for(model, calibration, risk)
    if not weighs:
        raise UsageError(
            "A calibrator or a risk needs confidence='weighed' and the default Policies.weigh."
        )
    if risk is not None and not calibration and not (is_standard and suits_shipped(kit.settings)):
        raise UsageError(
            "The shipped calibrator's risks hold only for the default preset with no tools, "
            "verbalize or reflection. Make your own with `surefoot calibrate`."
        )
    return replace(
        kit,
        settings=kit.settings.updated({k: v for k, v in certified.items() if k not in given}),
        policies=replace(kit.policies, weigh=weigh),
        has_own_calibrator=bool(calibration),
    )
