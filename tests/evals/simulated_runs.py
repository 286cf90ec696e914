"""Run folders from a simulated model that always states 0.95, and is right as its signals say."""

import json
import random

from surefoot.evals.log import FORMAT_VERSION, Header, Row


def simulated_rows(count, seed=0):
    draw = random.Random(seed)
    rows = []
    for number in range(count):
        probability, chain = draw.random(), draw.random()
        guess = "Paris" if draw.random() < 0.7 * probability + 0.3 * chain else "Rome"
        signals = {"stated": 0.95, "token_probability": probability, "agreement": None}
        rows.append(
            dict.fromkeys(Row.__required_keys__)
            | {
                "id": str(number),
                "question": f"Question {seed}.{number}?",
                "gold": ["Paris"],
                "best_guess": guess,
                "confidence": 0.95,
                "signals": signals | {"support": 1.0, "chain": chain},
                "repair": {"before": guess, "after": guess, "rule": None, "declined": None},
            }
        )
    return rows


def write_run(folder, rows, model="m", method="surefoot"):
    folder.mkdir(exist_ok=True)
    header = {"version": FORMAT_VERSION, "model": model, "method": method}
    (folder / "run.json").write_text(json.dumps(dict.fromkeys(Header.__required_keys__) | header))
    (folder / "runs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(folder)
