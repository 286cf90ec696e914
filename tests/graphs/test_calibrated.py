import pytest

from surefoot import Policies, Prompts, UsageError, build_agent, build_researcher
from surefoot.model.capped import CappedModel
from surefoot.model.local.chat import DEFAULT_SOURCE
from surefoot.testing import ScriptedModel
from tests.world import ONE_HOP, library, says


def local_agent(**options):
    model = CappedModel(ScriptedModel([says("Answer: Ines Corvane")]), local=True)
    model.name = DEFAULT_SOURCE
    return build_agent(model, library(), **options)


@pytest.mark.parametrize("change", [{"verbalize": True}, {"reflection": True}])
def test_the_shipped_calibrator_stands_aside_for_signals_it_never_saw(change):
    assert local_agent().invoke(ONE_HOP)["calibrated"]
    assert not local_agent(**change).invoke(ONE_HOP)["calibrated"]
    assert not local_agent().invoke(ONE_HOP, context=change)["calibrated"]


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "auq"},
        {"preset": "voi"},
        {"confidence": "stated"},
        {"verbalize": True},
        {"policies": Policies(weigh=lambda signals: 1.0)},
    ],
)
def test_a_risk_that_could_not_be_kept_is_refused(options):
    with pytest.raises(UsageError, match="risk"):
        local_agent(risk=0.2, **options)


def test_a_risk_sets_the_threshold_unless_the_user_has():
    assert local_agent(risk=0.2).invoke(ONE_HOP)["run_settings"]["abstain_below"] > 0.5
    own = local_agent(risk=0.2, abstain_below=0.1)
    assert own.invoke(ONE_HOP)["run_settings"]["abstain_below"] == 0.1


def test_policies_and_prompts_of_the_wrong_type_are_named():
    with pytest.raises(UsageError, match="Policies"):
        local_agent(policies={"weigh": max})
    with pytest.raises(UsageError, match="ResearchPrompts"):
        build_researcher(ScriptedModel(["x"]), library(), prompts=Prompts())
