import pytest

from surefoot import Policies, UsageError, build_agent
from surefoot.evals import evaluate
from surefoot.evals.calibration import calibrate, forecasts
from surefoot.evals.examples import read_examples
from surefoot.evals.guarantees import upper_bound
from surefoot.evals.regression import fit_curves
from surefoot.policy.calibrator import weighing_for
from surefoot.policy.confidence import UNSUPPORTED_CEILING
from surefoot.testing import CannedRetriever, ScriptedModel
from tests.evals.simulated_runs import simulated_rows, write_run


def test_the_fit_recovers_the_true_chances_with_and_without_token_probability(tmp_path):
    result = calibrate(write_run(tmp_path, simulated_rows(1500)))
    assert result.before["auroc"] == 0.5
    assert result.cross_validated["auroc"] > 0.7
    assert result.held_out["ece"] < 0.07 < 0.4 < result.before["ece"]
    assert result.held_out["count"] == 900
    for probability, chance in ((0.1, 0.22), (0.9, 0.78), (None, 0.5)):
        signals = {"stated": 0.95, "token_probability": probability, "support": 1.0, "chain": 0.5}
        assert result.calibrator(signals) == pytest.approx(chance, abs=0.08)


def test_a_new_signal_and_its_absence_are_both_learned():
    rows = [({"new": 0.9}, True), ({"new": 0.1}, False), ({"new": None}, False)] * 50
    curves = fit_curves(rows)
    assert curves.with_token_probability is None
    assert curves({"new": 0.9}) > 0.9 > 0.1 > max(curves({"new": 0.1}), curves({}))


def test_a_signal_never_seen_missing_counts_as_average():
    curves = fit_curves([({"stated": 0.9}, True), ({"stated": 0.6}, False)] * 50)
    assert curves({"stated": None}) == pytest.approx(0.5, abs=0.01)


def test_the_chosen_risk_holds_on_new_questions(tmp_path):
    calibrator = calibrate(write_run(tmp_path / "a", simulated_rows(1500)), risk=0.3).calibrator
    _, fresh = read_examples([write_run(tmp_path / "b", simulated_rows(2000, seed=1))])
    threshold = calibrator.settings()["abstain_below"]
    given = [right for value, right in forecasts(calibrator.curves, fresh) if value >= threshold]
    assert len(given) > 400
    assert given.count(False) / len(given) <= 0.3


def test_thresholds_see_the_ceiling_on_unsupported_answers(tmp_path):
    rows = simulated_rows(200)
    for row in rows:
        row["signals"]["support"] = 0.0
    thresholds = calibrate(write_run(tmp_path, rows)).calibrator.thresholds
    assert max(each.abstain_below for each in thresholds) <= UNSUPPORTED_CEILING


def test_repeating_questions_does_not_add_evidence(tmp_path):
    folder = write_run(tmp_path, simulated_rows(100))
    once, thrice = calibrate(folder), calibrate(folder, folder, folder)
    assert thrice.held_out["count"] == once.held_out["count"]
    assert thrice.calibrator.harm_bound == once.calibrator.harm_bound == upper_bound(0, 100, 0.9)


def test_kept_weights_are_certified_on_new_runs(tmp_path):
    first = calibrate(write_run(tmp_path / "a", simulated_rows(100))).calibrator
    again = calibrate(write_run(tmp_path / "b", simulated_rows(600, seed=1)), keep_weights=first)
    assert again.calibrator.curves == first.curves
    assert again.calibrator.thresholds[0].risk < first.thresholds[0].risk
    assert again.cross_validated is None


def test_a_harmful_finalizer_is_counted_and_turned_off(tmp_path):
    rows = simulated_rows(200)
    wrong = [row for row in rows if row["best_guess"] == "Rome"]
    for row in wrong[:40]:
        row["repair"] |= {"before": "Paris", "rule": "completion"}
    next(row for row in rows if row not in wrong)["repair"] |= {
        "before": "It is Paris",
        "rule": "x",
    }
    folder = write_run(tmp_path, rows)
    on, off = calibrate(folder, max_harm=0.3), calibrate(folder, max_harm=0.01)
    assert on.rules == {"completion": (40, 0, 40), "x": (1, 1, 0)}
    assert on.calibrator.harm_bound == upper_bound(40, 200, 0.9)
    assert (on.calibrator.settings(), off.calibrator.settings()) == ({}, {"finalizer": False})
    assert off.before["ece"] == pytest.approx(on.before["ece"] - 40 / 200)


@pytest.mark.parametrize(
    ("count", "change", "options", "cause"),
    [
        (49, {}, {}, "at least 50 different questions, and these runs have 49"),
        (60, {"best_guess": "Paris"}, {}, "60 right and 0 wrong. Add harder"),
        (60, {"best_guess": "Rome"}, {}, "0 right and 60 wrong. Add easier"),
        (60, {"signals": None}, {}, "No answer in .* has confidence signals"),
        (60, {}, {"risk": 0.01}, "No threshold can be certified for a risk of 0.01"),
        (60, {}, {"risk": 20}, "risk=20: give a share"),
        (60, {}, {"assurance": float("nan")}, "assurance=nan"),
    ],
)
def test_what_cannot_be_calibrated_is_explained(tmp_path, count, change, options, cause):
    with pytest.raises(UsageError, match=cause):
        calibrate(write_run(tmp_path, [row | change for row in simulated_rows(count)]), **options)


@pytest.mark.parametrize("name", ["model", "method"])
def test_mixed_runs_are_refused(tmp_path, name):
    folders = [write_run(tmp_path / each, simulated_rows(60), **{name: each}) for each in "ab"]
    with pytest.raises(UsageError, match=rf"mix {name}s \(a, b\)"):
        calibrate(*folders)


def test_an_agent_reports_the_confidence_that_its_eval_run_was_certified_with(tmp_path):
    model = ScriptedModel(["Paris"])
    search = CannedRetriever({"France": "The capital of France is Paris."})
    settings = {"chooser": "voi", "verbalize": False, "reflection": False}
    questions = [
        {"question": f"What is the capital of France{'?' * n}", "answer": ["Paris", "Rome"][n % 2]}
        for n in range(1, 51)
    ]
    evaluate(questions, model, search, out=tmp_path, workers=1, **settings)
    weigh, _ = weighing_for("ScriptedModel", calibrate(tmp_path).calibrator)
    agent = build_agent(model, search, policies=Policies(weigh=weigh), **settings)
    result = agent.invoke({"question": questions[0]["question"]})
    assert result["calibrated"]
    assert result["confidence"] == forecasts(weigh.curves, read_examples([tmp_path])[1])[0][0]
