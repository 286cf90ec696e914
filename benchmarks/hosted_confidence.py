"""Held-out ECE of hosted models' stated confidence, before and after surefoot's calibrator.

CSV is llm-confidence-correct.csv from github.com/NoamMichael/Comparing-Confidence-in-LLMs.
"""

import argparse
import csv
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from surefoot.evals.regression import fit_curves
from surefoot.evals.trajectory import quality

# These rows appear to rate a supplied answer, which is another task.
RATED = "halu_eval_qa"


def read(path):
    """{task: {model: [(question, signals, right)]}}"""
    tasks = defaultdict(lambda: defaultdict(list))
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            rated = row["qset"] == RATED
            # Ids such as 9993_r and 9993_h are two answers to one question.
            question = (row["qset"], row["question_id"].partition("_")[0])
            signals = {"stated": float(row["stated_confidence"])}
            task = "Rating a supplied answer" if rated else "Answering"
            tasks[task][row["llm"]].append((question, signals, row["correct"] == "TRUE"))
    return tasks


def one_split(rows, seed, fit_questions):
    """Quality before and after on half the questions, with the fit made on the others."""
    questions = sorted({question for question, _, _ in rows})
    random.Random(seed).shuffle(questions)
    half = len(questions) // 2
    fitted, held_out = set(questions[:half][:fit_questions]), set(questions[half:])
    curves = fit_curves([row[1:] for row in rows if row[0] in fitted])
    unseen = [row[1:] for row in rows if row[0] in held_out]
    before = quality([(signals["stated"], right) for signals, right in unseen])
    return before, quality([(curves(signals), right) for signals, right in unseen])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--fit-questions", type=int, help="fit on no more than this many")
    arguments = parser.parse_args()
    for task, models in sorted(read(arguments.csv).items()):
        print(f"\n{task}\n")
        print("| Model | Rows | ECE before | ECE after | Ratio | Brier before | Brier after |")
        print("|---" * 7 + "|")
        table = []
        for model, rows in sorted(models.items(), key=lambda item: item[0].lower()):
            splits = [
                one_split(rows, seed, arguments.fit_questions) for seed in range(arguments.splits)
            ]
            table.append(
                [
                    fmean(s[side][name] for s in splits)
                    for name in ("ece", "brier")
                    for side in (0, 1)
                ]
            )
            print_row(model, f"{len(rows):,}", *table[-1])
        print_row("Mean", "", *map(fmean, zip(*table, strict=True)))


def print_row(model, rows, before, after, brier_before, brier_after):
    print(
        f"| {model} | {rows} | {before:.3f} | {after:.3f} | {after / before:.2f} "
        f"| {brier_before:.3f} | {brier_after:.3f} |"
    )


if __name__ == "__main__":
    main()
