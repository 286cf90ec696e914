import json
import math
import subprocess
import sys

import pytest

from surefoot import CappedModel, Policies, UsageError, build_agent
from surefoot.policy import calibrator as module
from surefoot.policy import confidence
from surefoot.policy.calibrator import SHIPPED, Calibrator, weighing_for
from surefoot.testing import CannedRetriever, ScriptedModel


def curve(intercept, name):
    return {"intercept": intercept, "terms": {name: {"linear": 2, "log_odds": 1, "missing": -1}}}


CALIBRATOR = Calibrator(
    model="m",
    questions=100,
    assurance=0.9,
    curves={
        "with_token_probability": curve(0, "token_probability"),
        "without_token_probability": curve(-1, "stated"),
    },
    thresholds=[
        {"risk": 0.15, "abstain_below": 0.8, "coverage": 0.2},
        {"risk": 0.3, "abstain_below": 0.5, "coverage": 0.6},
    ],
)


@pytest.mark.parametrize(
    ("signals", "log_odds"),
    [
        ({"token_probability": 0.75, "stated": 0.1}, 1.5 + math.log(3)),
        ({"token_probability": 1.0}, 2 + math.log(199)),
        ({"token_probability": None, "stated": 0.5, "new_signal": 1.0}, 0),
        ({"token_probability": None, "stated": None}, -2),
        ({}, -2),
    ],
)
def test_confidence_is_the_logistic_of_the_terms(signals, log_odds):
    assert CALIBRATOR(signals) == pytest.approx(1 / (1 + math.exp(-log_odds)))


def test_a_saved_file_loads_without_a_numerical_library(tmp_path):
    path = tmp_path / "new" / "c.json"
    CALIBRATOR.save(path)
    assert Calibrator.load(path) == CALIBRATOR
    code = (
        "import sys; from surefoot.policy.calibrator import Calibrator;"
        "Calibrator.load(sys.argv[1])({}); assert not {'sklearn', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_on_windows(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("HOME", str(tmp_path))
    CALIBRATOR.save("~/c.json")
    path = tmp_path / "c.json"
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert Calibrator.load("~/c.json") == CALIBRATOR


def changed(**fields):
    return json.dumps(CALIBRATOR.model_dump() | fields)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("{", "line 1 is not valid JSON", id="cut"),
        pytest.param(changed(version="1"), "version='1'.* should be 1", id="quoted"),
        pytest.param("[]", "not written by", id="other"),
        pytest.param(" " * 1_000_001, "larger than", id="large"),
        pytest.param(changed(version=2), "version 2 .* Upgrade", id="newer"),
        pytest.param(changed(risk=7), "risk=7", id="range"),
        pytest.param(changed().replace('"linear": 2.0', '"linear": NaN'), "finite", id="nan"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, cause):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(UsageError, match=f"c.json is not a usable calibrator.*{cause}"):
        Calibrator.load(tmp_path / "c.json")


def test_a_missing_file_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="Cannot read"):
        weighing_for("m", tmp_path / "none.json")


def test_the_callers_risk_wins_over_the_stored_one():
    stored = CALIBRATOR.updated({"risk": 0.2, "finalizer": False})
    assert weighing_for("m", CALIBRATOR) == (CALIBRATOR, {})
    assert weighing_for("m", stored).settings == {"abstain_below": 0.8, "finalizer": False}
    assert weighing_for("m", stored, 0.3).settings["abstain_below"] == 0.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("other", CALIBRATOR), "made for 'm', not 'other'"),
        (("m", CALIBRATOR, 0.1), "lowest risk that can is 0.15"),
        (("m", CALIBRATOR, 20), "above 0 and below 1"),
        (("m", None, 0.2), "needs a calibrator"),
    ],
)
def test_what_cannot_be_promised_is_refused(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        weighing_for(*arguments)


def test_a_shipped_calibrator_is_found_by_its_model(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "SHIPPED", tmp_path)
    CALIBRATOR.save(tmp_path / "any-name.json")
    assert weighing_for("m", risk=0.3) == (CALIBRATOR, {"abstain_below": 0.5})
    assert weighing_for("other") == (confidence.weigh, {})


def test_an_agent_abstains_below_the_threshold_and_keeps_its_guess():
    doubter = CALIBRATOR.updated({"curves": {"without_token_probability": {"intercept": -9}}})
    weigh, settings = weighing_for("m", doubter, 0.3)
    agent = build_agent(
        ScriptedModel(["Paris"]),
        CannedRetriever({"France": "The capital of France is Paris."}),
        policies=Policies(weigh=weigh),
        chooser="voi",
        verbalize=False,
        reflection=False,
        **settings,
    )
    result = agent.invoke({"question": "What is the capital of France?"})
    assert (result["answer"], result["best_guess"], result["calibrated"]) == (None, "Paris", True)
    assert result["confidence"] == round(doubter(result["signals"]), 4)


def test_prose_is_not_weighed_by_a_calibrator():
    fact = "The pier was closed because a storm broke its railing."
    shipped = Calibrator.load(next(SHIPPED.glob("*.json")))

    def confidence(is_calibrated):
        model = CappedModel(ScriptedModel([f"Answer: {fact}\nConfidence: 0.9"]))
        calibration = shipped.updated({"model": model.name}) if is_calibrated else None
        agent = build_agent(model, lambda query: [fact], calibration=calibration)
        return agent.invoke({"question": "Why was the pier closed?"})["confidence"]

    assert confidence(True) == confidence(False) > 0.8
