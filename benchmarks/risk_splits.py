"""How often a requested risk holds on unseen questions, over random splits of eval runs.

Each split calibrates on one part, as `surefoot calibrate` would, and answers the rest. The promise
is about the true risk. The rest is only a sample, so even a kept promise is sometimes seen broken.
The second table has no such noise: it calibrates on draws with replacement, and judges on all.
"""

import argparse
import random
from statistics import fmean

from surefoot.errors import UsageError
from surefoot.evals.calibration import ASSURANCE, by_question, fit_calibrator, forecasts
from surefoot.evals.examples import read_examples

HEADER = """\
| Risk | Held | Coverage | Certified | Held if certified | Coverage if certified |
|---|---|---|---|---|---|"""


def split(examples, seed, share):
    groups = by_question(examples, seed)
    cut = round(share * len(groups))
    return (
        [example for group in part for example in group] for part in (groups[:cut], groups[cut:])
    )


def resample(examples, seed, share):
    """Independent draws from the answers, which thereby become a population of known risk."""
    drawn = random.Random(seed).choices(examples, k=round(share * len(by_question(examples))))
    return [example._replace(question=str(i)) for i, example in enumerate(drawn)], examples


def table_row(splits, risk):
    """A split with no threshold answers nothing: its risk holds, and its coverage is 0."""
    held, coverages = [], []
    for calibrator, unseen in splits:
        if threshold := calibrator.threshold_for(risk):
            given = [right for confidence, right in unseen if confidence >= threshold.abstain_below]
            held.append(given.count(False) <= risk * len(given))
            coverages.append(len(given) / len(unseen))
    overall = (1 - held.count(False) / len(splits), sum(coverages) / len(splits))
    certified = [f"{fmean(values):.1%}" if values else "n/a" for values in (held, coverages)]
    shares = [f"{share:.1%}" for share in (*overall, len(held) / len(splits))]
    return "| " + " | ".join([f"{risk:g}", *shares, *certified]) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="DIR", nargs="+")
    parser.add_argument("--risks", type=float, nargs="+", default=[0.1, 0.2, 0.3, 0.4])
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--share", type=float, default=0.5, help="of questions to calibrate on")
    parser.add_argument("--assurance", type=float, default=ASSURANCE)
    arguments = parser.parse_args()
    try:
        model, examples = read_examples(arguments.folders)
        print(f"{model}: {len(examples):,} answers, {arguments.splits} splits.")
        print(f"The true risk is promised to hold in {arguments.assurance:.0%} of them.")
        for title, draw in (("Risk on the unseen part", split), ("True risk", resample)):
            splits = []
            for seed in range(arguments.splits):
                seen, judged = draw(examples, seed, arguments.share)
                calibrator = fit_calibrator(model, seen, assurance=arguments.assurance)
                splits.append((calibrator, forecasts(calibrator.curves, judged)))
            print(f"\n{title}\n\n{HEADER}")
            print(*(table_row(splits, risk) for risk in arguments.risks), sep="\n")
    except UsageError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
