"""From a model's eval runs to a calibrator, with figures on how well it does."""

import os
import random
from collections.abc import Sequence
from typing import NamedTuple

from surefoot.errors import UsageError
from surefoot.evals.examples import Example, read_examples
from surefoot.evals.guarantees import candidate_thresholds, certify_thresholds, upper_bound
from surefoot.evals.regression import fit_curves
from surefoot.evals.trajectory import Forecast, Quality, quality
from surefoot.policy.calibrator import Calibrator, Curves, calibrator_for, check_share
from surefoot.policy.confidence import limit_unsupported

ASSURANCE = 0.9
FOLDS = 5
# A few weights settle on fewer questions than a tight bound needs.
FIT_SHARE = 0.4
# With the weights given, all that is left to choose is which thresholds to test.
CANDIDATE_SHARE = 0.15
MIN_QUESTIONS = 50
MIN_OF_EACH_OUTCOME = 15


class RuleEffect(NamedTuple):
    """How often one of the finalizer's rules changed an answer, and raised or lowered its F1."""

    fired: int
    helped: int
    harmed: int


class Calibration(NamedTuple):
    calibrator: Calibrator
    before: Quality
    """Of the confidence that the runs reported."""
    cross_validated: Quality | None
    """None if the weights were kept, not fitted."""
    held_out: Quality
    """Of the saved weights, on the questions that they were not fitted on."""
    rules: dict[str, RuleEffect]


def calibrate(
    *folders: str | os.PathLike[str],
    risk: float | None = None,
    max_harm: float | None = None,
    assurance: float = ASSURANCE,
    keep_weights: str | os.PathLike[str] | Calibrator | None = None,
) -> Calibration:
    """Fit a calibrator on folders written by `surefoot eval`, and certify its thresholds.

    `risk`: the share of the answers given that may be wrong. Raises if it cannot be certified.
    `max_harm`: the share of answers that the finalizer may make worse, or else it is turned off.
    `assurance`: the chance that each of those bounds holds.
    `keep_weights`: the calibrator that these runs, on new questions, were made with. Confidence
    steers a run, so bounds are exact only when certified on runs that the same weights steered.
    """
    for name, share in {"risk": risk, "max_harm": max_harm, "assurance": assurance}.items():
        if share is not None:
            check_share(name, share)
    model, examples = read_examples(folders)
    kept = None if keep_weights is None else calibrator_for(model, keep_weights).curves
    calibrator = fit_calibrator(model, examples, max_harm=max_harm, assurance=assurance, kept=kept)
    calibrator.settings(risk)  # Refuses now a risk that would be refused on loading.
    judged = _as_run(examples, finalizer=calibrator.finalizer)
    return Calibration(
        calibrator.updated({"risk": risk}),
        before=quality([(example.confidence, example.right) for example in judged]),
        cross_validated=None if kept else quality(_cross_validated(judged)),
        held_out=quality(
            forecasts(calibrator.curves, judged if kept else _split(judged, FIT_SHARE)[1])
        ),
        rules=rule_effects(examples),
    )


def fit_calibrator(
    model: str,
    examples: Sequence[Example],
    *,
    max_harm: float | None = None,
    assurance: float = ASSURANCE,
    kept: Curves | None = None,
) -> Calibrator:
    """Weights from some questions and thresholds from the rest. A refit would void the bounds."""
    harm = harm_bound(examples, assurance)
    finalizer = max_harm is None or harm <= max_harm
    examples = _as_run(examples, finalizer=finalizer)
    _check_enough(examples)
    fitted, held_out = _split(examples, CANDIDATE_SHARE if kept else FIT_SHARE)
    curves = kept or _fit(fitted)
    # If these same questions decide the finalizer's fate, the bounds must hold for either fate.
    level = assurance if max_harm is None else (1 + assurance) / 2
    confidences = [confidence for confidence, _ in forecasts(curves, fitted)]
    candidates = candidate_thresholds(confidences, len(held_out), level)
    return Calibrator(
        model=model,
        questions=len(by_question(examples)),
        assurance=assurance,
        finalizer=finalizer,
        harm_bound=harm,
        curves=curves,
        thresholds=certify_thresholds(candidates, forecasts(curves, held_out), level),
    )


def forecasts(curves: Curves, examples: Sequence[Example]) -> list[Forecast]:
    """Each confidence as the agent would report it: capped where unsupported, and rounded."""
    return [
        (round(limit_unsupported(curves(example.signals), example.signals), 4), example.right)
        for example in examples
    ]


def harm_bound(examples: Sequence[Example], assurance: float) -> float:
    """An upper bound on the share of answers whose F1 the finalizer lowers."""
    finalized = _one_each(by_question([example for example in examples if example.finalized]))
    harmed = sum(example.f1 < example.f1_unrepaired for example in finalized)
    return upper_bound(harmed, len(finalized), assurance)


def rule_effects(examples: Sequence[Example]) -> dict[str, RuleEffect]:
    effects = {}
    for rule in sorted({example.rule for example in examples if example.rule}):
        gains = [each.f1 - each.f1_unrepaired for each in examples if each.rule == rule]
        effects[rule] = RuleEffect(len(gains), sum(g > 0 for g in gains), sum(g < 0 for g in gains))
    return effects


def by_question(examples: Sequence[Example], seed: int = 0) -> list[list[Example]]:
    """The runs of each question, shuffled by `seed` alone. No split may part a question's runs."""
    runs: dict[str, list[Example]] = {}
    for example in examples:
        runs.setdefault(example.question, []).append(example)
    groups = [runs[question] for question in sorted(runs)]
    random.Random(seed).shuffle(groups)
    return groups


def _one_each(groups: Sequence[Sequence[Example]]) -> list[Example]:
    """Two runs of one question are not independent trials, so a bound counts one, at random."""
    return list(map(random.Random(0).choice, groups))


def _split(examples: Sequence[Example], share: float) -> tuple[list[Example], list[Example]]:
    groups = by_question(examples)
    cut = round(share * len(groups))
    return [example for group in groups[:cut] for example in group], _one_each(groups[cut:])


def _cross_validated(examples: Sequence[Example]) -> list[Forecast]:
    groups, unseen = by_question(examples), []
    for fold in range(FOLDS):
        others = [each for i, group in enumerate(groups) if i % FOLDS != fold for each in group]
        unseen += forecasts(_fit(others), [each for group in groups[fold::FOLDS] for each in group])
    return unseen


def _fit(examples: Sequence[Example]) -> Curves:
    return fit_curves([(example.signals, example.right) for example in examples])


def _as_run(examples: Sequence[Example], *, finalizer: bool) -> list[Example]:
    """With the finalizer off, it is the unrepaired answer that users get."""
    return [each if finalizer else each._replace(f1=each.f1_unrepaired) for each in examples]


def _check_enough(examples: Sequence[Example]) -> None:
    questions = _one_each(by_question(examples))
    if len(questions) < MIN_QUESTIONS:
        raise UsageError(
            f"Calibration needs answers to at least {MIN_QUESTIONS} different questions, and "
            f"these runs have {len(questions)}. Evaluate more; a few hundred work well."
        )
    rights = sum(example.right for example in questions)
    wrongs = len(questions) - rights
    if min(rights, wrongs) < MIN_OF_EACH_OUTCOME:
        raise UsageError(
            f"Calibration needs at least {MIN_OF_EACH_OUTCOME} right and {MIN_OF_EACH_OUTCOME} "
            f"wrong answers, and these runs have {rights} right and {wrongs} wrong. "
            f"Add {'harder' if rights > wrongs else 'easier'} questions."
        )
