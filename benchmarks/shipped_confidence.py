"""How the calibrator that ships for a model does on eval runs that it was not fitted on.

python benchmarks/shipped_confidence.py DIR...
"""

import sys

from surefoot.evals.calibration import forecasts, harm_bound, rule_effects
from surefoot.evals.examples import read_examples
from surefoot.evals.trajectory import quality
from surefoot.policy.calibrator import weighing_for
from surefoot.policy.confidence import weigh
from surefoot.policy.question import analyse

RISKS = (0.1, 0.2, 0.3, 0.4)


def as_the_agent(calibrator, examples):
    """Prose is left to the rule of thumb."""
    return [
        forecasts(weigh if analyse(each.question).kind == "explain" else calibrator, [each])[0]
        for each in examples
    ]


def main():
    model, examples = read_examples(sys.argv[1:])
    calibrator = weighing_for(model).weigh
    blind = [e._replace(signals=e.signals | {"token_probability": None}) for e in examples]
    calibrated = as_the_agent(calibrator, examples)
    rows = {
        "Calibrated (the default)": calibrated,
        "Calibrated, without token probabilities": as_the_agent(calibrator, blind),
        "Uncalibrated rule of thumb": forecasts(weigh, examples),
    }
    print(f"{len(examples)} answers\n\n| Confidence | AUROC | ECE | Brier |\n|---|---|---|---|")
    for name, scored in rows.items():
        print("| {} | {auroc:.3f} | {ece:.3f} | {brier:.3f} |".format(name, **quality(scored)))
    print("\n| Risk asked for | Abstains below | Answered | Wrong among those |\n|---|---|---|---|")
    for risk in filter(calibrator.threshold_for, RISKS):
        least = calibrator.threshold_for(risk).abstain_below
        given = [right for confidence, right in calibrated if confidence >= least]
        answered, wrong = len(given) / len(examples), given.count(False) / len(given)
        print(f"| {risk} | {least:.2f} | {answered:.0%} | {wrong:.1%} |")
    bound = harm_bound(examples, calibrator.assurance)
    print(f"\nFinalizer: {rule_effects(examples)}; harms at most {bound:.2%}")


if __name__ == "__main__":
    main()
