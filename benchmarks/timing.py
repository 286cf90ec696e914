"""Seconds a question on the default local runtime, with the methods taking turns.

    python benchmarks/timing.py DATA/hotpotqa DATA/2wikimultihopqa DATA/musique

Run it on idle cores.
"""

import sys
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from surefoot import Budget, Documents
from surefoot.evals import evaluate

METHODS = ("surefoot", "rag", "bavt")
QUESTIONS = 2  # of each set
BUDGET = Budget(tool_calls=2, output_tokens=300)


def main():
    seconds = defaultdict(list)
    turns = product(range(1, QUESTIONS + 1), map(Path, sys.argv[1:]), METHODS)
    with TemporaryDirectory() as scratch:
        for limit, folder, method in turns:
            # Each call resumes the last, and so answers one more question.
            options = {"out": Path(scratch, method, folder.name), "method": method, "limit": limit}
            search = Documents(folder / "corpus.jsonl")
            run = evaluate(folder / "test.jsonl", "local", search, budget=BUDGET, **options)
            seconds[method].append(run.rows[-1]["seconds"])
            print(f"{folder.name} {limit} {method}: {seconds[method][-1]:.1f} s", flush=True)
    for method, times in seconds.items():
        print(f"{method}: {fmean(times):.1f} s a question")


if __name__ == "__main__":
    main()
