"""`surefoot calibrate`: fit a calibrator on eval runs, and say what it can promise."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from surefoot.cli.terminal import plain
from surefoot.errors import UsageError

if TYPE_CHECKING:
    from surefoot.evals.calibration import Calibration
    from surefoot.policy.calibrator import Calibrator

SHOWN_RISKS = (0.05, 0.1, 0.2, 0.3, 0.4)


def register(commands: Any) -> None:
    parser = commands.add_parser("calibrate", help="fit confidence to a model's eval runs")
    parser.add_argument("folders", metavar="DIR", nargs="+", help="written by surefoot eval")
    parser.add_argument("--out", metavar="FILE", required=True, help="where to save it, as JSON")

    def share(flag: str, help: str, default: float | None = None) -> None:
        parser.add_argument(flag, metavar="SHARE", type=float, default=default, help=help)

    share("--risk", "abstain so that at most this share of the answers given is wrong")
    share("--max-harm", "turn the finalizer off unless it harms at most this share of answers")
    share("--assurance", "the chance that each bound holds (default %(default)s)", 0.9)
    parser.add_argument(
        "--keep-weights",
        metavar="FILE",
        help="fit nothing: certify this calibrator again, on new questions that were run with it",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    try:
        from surefoot.evals.calibration import calibrate
    except ModuleNotFoundError as error:
        raise UsageError(f"Calibrating needs {error.name}: pip install 'surefoot[eval]'.") from None

    result = calibrate(
        *arguments.folders,
        risk=arguments.risk,
        max_harm=arguments.max_harm,
        assurance=arguments.assurance,
        keep_weights=arguments.keep_weights,
    )
    calibrator = result.calibrator
    calibrator.save(arguments.out)
    print(f"Calibrated {plain(calibrator.model)} on {calibrator.questions:,} questions.")
    for section in (_quality(result), _risks(calibrator), _finalizer(result)):
        print("", *section, sep="\n")
    print(f"\nSaved to {plain(arguments.out)}.")
    return 0


def _quality(result: "Calibration") -> Iterator[str]:
    yield f"{'Confidence':<24}{'Answers':>8}{'AUROC':>8}{'ECE':>8}{'Brier':>8}"
    rows = {
        "before": result.before,
        "after, cross-validated": result.cross_validated,
        "as saved, held out": result.held_out,
    }
    for name, row in rows.items():
        if row is None:
            continue
        auroc = "n/a" if row["auroc"] is None else f"{row['auroc']:.3f}"
        yield f"{name:<24}{row['count']:>8}{auroc:>8}{row['ece']:>8.3f}{row['brier']:>8.3f}"


def _risks(calibrator: "Calibrator") -> Iterator[str]:
    yield f"{'Risk':<8}{'Abstain below':>14}{'Answered':>10}"
    for risk in sorted({*SHOWN_RISKS, *filter(None, [calibrator.risk])}):
        found = calibrator.threshold_for(risk)
        cells = f"{found.abstain_below:>14.4f}{found.coverage:>10.0%}" if found else f"{'none':>14}"
        yield f"{risk:<8g}{cells}{'  (chosen)' if risk == calibrator.risk else ''}"
    yield f"Each threshold keeps its risk with probability {calibrator.assurance:g}."


def _finalizer(result: "Calibration") -> Iterator[str]:
    if result.rules:
        yield f"{'Finalizer rule':<16}{'Fired':>8}{'Helped':>8}{'Harmed':>8}"
    for rule, effect in result.rules.items():
        yield f"{plain(rule):<16}{effect.fired:>8}{effect.helped:>8}{effect.harmed:>8}"
    if (bound := result.calibrator.harm_bound) < 1:
        yield f"The finalizer harms at most {bound:.2%} of answers, with the same probability."
    else:
        yield "These runs put no bound on the finalizer's harm."
    if not result.calibrator.finalizer:
        yield "That does not meet --max-harm, so this calibrator turns the finalizer off."
