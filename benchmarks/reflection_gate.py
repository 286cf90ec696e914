"""Compare gated reflection with never, always and random reflection at the same cost.

    python benchmarks/reflection_gate.py NEVER ALWAYS

NEVER holds eval runs with `--set reflection=false`, and ALWAYS the same questions with
`--set reflection=true --set confidence_threshold=1`. A gate only chooses, for each question, which
of those two outcomes it gets, so every gate can be scored without calling the model again.
"""

import sys
from pathlib import Path
from statistics import fmean

from surefoot.evals import read_run

THRESHOLDS = (0.3, 0.5, 0.85)


def rows_under(folder):
    runs = (read_run(header.parent) for header in Path(folder).rglob("run.json"))
    return {row["question"]: row for run in runs for row in run.rows}


def tokens(row):
    return row["spent"]["input_tokens"] + row["spent"]["output_tokens"]


def means(rows):
    return fmean(row["f1"] for row in rows), fmean(map(tokens, rows))


def main():
    never, always = map(rows_under, sys.argv[1:])
    pairs = [(never[question], row) for question, row in always.items() if question in never]
    (low_f1, low_cost), (high_f1, high_cost) = (means(side) for side in zip(*pairs, strict=True))
    print(f"{len(pairs)} questions\n")
    print("| Reflect | Tokens | F1 | F1 at random, for the same tokens |\n|---|---|---|---|")
    print(f"| never | {low_cost:.0f} | {low_f1:.3f} | |")
    for threshold in THRESHOLDS:
        f1, cost = means([b if a["confidence"] < threshold else a for a, b in pairs])
        at_random = low_f1 + (high_f1 - low_f1) * (cost - low_cost) / (high_cost - low_cost)
        print(f"| below {threshold} | {cost:.0f} | {f1:.3f} | {at_random:.3f} |")
    print(f"| always | {high_cost:.0f} | {high_f1:.3f} | |")


if __name__ == "__main__":
    main()
