"""The researcher against one-shot retrieve-and-write, on briefs joined from known questions.

    python benchmarks/research_briefs.py run QUESTIONS --docs CORPUS --model local --out DIR
    python benchmarks/research_briefs.py judge --out DIR    # optional: needs torch, transformers
    python benchmarks/research_briefs.py table --out DIR

QUESTIONS has one JSON object a line, with `question`, `answer` and perhaps `answer_aliases`. `run`
and `judge` skip what DIR already holds.

A gold fact is covered if the answer occurs in a sentence of the report; headings and the list of
sources do not count. Questions whose answer is yes, no or a part of the question are left out,
since finding such a string shows nothing. "Stated" leaves out sentences quoted from a source.

The baseline has the same limits and the same citation code. Its one search returns as many passages
as all of the researcher's searches could, and its prompt holds as much evidence as the researcher's
answering and writing prompts together. Its coverage is that of its whole text, before any check.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import date
from itertools import accumulate, cycle, islice
from pathlib import Path
from statistics import fmean

from surefoot import Budget, Documents, Prompt, build_researcher
from surefoot.concurrency import run_blocking
from surefoot.meter import Meter, new_hold
from surefoot.model.providers import load_model
from surefoot.policy.support import cite
from surefoot.policy.text import mentions, sentences
from surefoot.prompts import request
from surefoot.research.claims import check
from surefoot.research.settings import default_settings
from surefoot.state.budget import total
from surefoot.tools.base import as_search

VERSION = 1
JUDGE = "facebook/bart-large-mnli"
PASSAGES_PER_SEARCH = 5
KEPT = ("report", "claims", "body", "stated", "spent", "stop_reason")
ONE_SHOT = Prompt(
    "Write a short report from the notes. Answer every one of the questions, in order, each in "
    "one or two full sentences. Use only the words of the notes."
)


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def saved(path):
    return read_lines(path) if path.exists() else []


def save(path, rows):
    partial = path.with_suffix(".partial")
    partial.write_text("".join(json.dumps(row) + "\n" for row in rows))
    partial.replace(path)


def briefs(path, count):
    """Three and four questions in turn, in the file's order."""
    usable = (
        row
        for row in read_lines(path)
        if row["answer"].lower() not in ("yes", "no")
        and not mentions(row["question"], row["answer"])
    )
    for size in islice(cycle((3, 4)), count):
        rows = list(islice(usable, size))
        if len(rows) < size:
            raise SystemExit(f"{path} has too few usable questions for {count} briefs.")
        text = "\n".join(f"- {row['question'].strip().rstrip('?. ')}?" for row in rows)
        yield text, [[row["answer"], *row.get("answer_aliases", [])] for row in rows]


def with_researcher(model, docs, budget, brief, parts):
    search = Documents(docs, k=PASSAGES_PER_SEARCH)
    result = build_researcher(model, search, budget=budget).invoke({"question": brief})
    sections = result["sections"]
    claims = [*result["summary"], *(claim for s in sections for claim in s["claims"])]
    return result | {
        "claims": claims,
        "body": " ".join(claim["text"] for claim in claims),
        "stated": " ".join(claim["text"] for claim in claims if claim["kind"] != "quote"),
    }


def one_shot(model, docs, budget, brief, parts):
    search = as_search(Documents(docs, k=PASSAGES_PER_SEARCH * budget.tool_calls))
    meter = Meter(model, search, hold=new_hold(**budget.model_dump()), node="one_shot")
    found = run_blocking(meter.search(brief)) or []
    room = 2 * parts * default_settings(local=model.local).evidence_chars
    lengths = accumulate(len(passage["text"]) for passage in found)
    shown = found[: max(1, sum(length <= room for length in lengths))]
    messages = ONE_SHOT.messages(request(brief, shown), today=date.today().isoformat())
    reply = run_blocking(meter.generate(messages, budget.output_tokens))
    text = reply.text if reply else ""
    notes = [cite(passage, line) for passage in shown for line in sentences(passage["text"])]
    return {
        "report": text,
        "claims": check(text, notes, keep_unmatched=False).claims,
        "body": text,
        "stated": text,
        "evidence": found,
        "spent": total(meter.ledger),
        "stop_reason": "answered" if reply else "model_error",
    }


METHODS = {"researcher": with_researcher, "one-shot": one_shot}


def resolves(citation, evidence):
    return any(
        passage["source"] == citation["source"] and citation["quote"] in passage["text"]
        for passage in evidence
    )


def run(arguments):
    arguments.out.mkdir(parents=True, exist_ok=True)
    path = arguments.out / "briefs.jsonl"
    budget = Budget(tool_calls=arguments.tool_calls, output_tokens=arguments.output_tokens)
    setup = {"version": VERSION, "model": arguments.model, "limits": budget.model_dump()}
    rows = saved(path)
    if any(row["setup"] != setup for row in rows):
        raise SystemExit(f"{path} was made with another model or budget. Choose another --out.")
    model = load_model(arguments.model, arguments.base_url)

    def attempt(brief, golds, method):
        result = METHODS[method](model, arguments.docs, budget, brief, len(golds))
        cited = [citation for claim in result["claims"] for citation in claim["citations"]]
        return {
            "setup": setup,
            "brief": brief,
            "method": method,
            "golds": golds,
            "resolved": [resolves(citation, result["evidence"]) for citation in cited],
            **{key: result[key] for key in KEPT},
        }

    done = {(row["brief"], row["method"]) for row in rows}
    with ThreadPoolExecutor(arguments.workers) as pool:
        jobs = [
            pool.submit(attempt, brief, golds, method)
            for brief, golds in briefs(arguments.questions, arguments.briefs)
            for method in METHODS
            if (brief, method) not in done
        ]
        for row in (job.result() for job in as_completed(jobs)):
            if row["stop_reason"] in ("model_error", "search_error"):
                print(f"{row['method']}: {row['stop_reason']}. Run again to retry it.")
            else:
                save(path, rows := [*rows, row])
                print(row["method"], f"{covered(row, 'body')}/{len(row['golds'])}", flush=True)


def covered(row, part):
    return sum(any(mentions(row[part], answer) for answer in gold) for gold in row["golds"])


def written(row):
    """The model's own cited sentences. A quote entails itself, and a bare answer is no sentence."""
    return [claim for claim in row["claims"] if claim["kind"] in ("matched", "unmatched")]


def judge(arguments):
    from transformers import pipeline

    classify = pipeline("text-classification", model=JUDGE, truncation="only_first")
    path = arguments.out / "briefs.jsonl"
    rows = read_lines(path)
    for row in rows:
        for claim in written(row):
            if "entailed" not in claim:
                premise = " ".join(f"{c['title']}: {c['quote']}" for c in claim["citations"])
                (verdict,) = classify([{"text": premise, "text_pair": claim["text"]}])
                claim["entailed"] = verdict["label"] == "entailment"
        save(path, rows)
    table(arguments)


def share(count, of):
    return f"{count}/{of} ({count / of:.0%})" if of else "none"


def summary(rows):
    facts = sum(len(row["golds"]) for row in rows)
    resolved = [each for row in rows for each in row["resolved"]]
    verdicts = [claim.get("entailed") for row in rows for claim in written(row)]
    return {
        "Briefs": len(rows),
        "Gold facts covered": share(sum(covered(row, "body") for row in rows), facts),
        "Gold facts stated": share(sum(covered(row, "stated") for row in rows), facts),
        "Citations that resolve": share(sum(resolved), len(resolved)),
        "Cited sentences entailed (model-labelled)": "not judged"
        if None in verdicts
        else share(sum(verdicts), len(verdicts)),
        **{
            f"Mean {name.replace('_', ' ')}": f"{fmean(row['spent'][name] for row in rows):.1f}"
            for name in ("tool_calls", "output_tokens", "input_tokens")
        },
    }


def table(arguments):
    rows = read_lines(arguments.out / "briefs.jsonl")
    paired = set.intersection(*({r["brief"] for r in rows if r["method"] == m} for m in METHODS))
    if not paired:
        raise SystemExit("No brief has been run by both methods yet.")
    columns = [
        summary([row for row in rows if row["method"] == method and row["brief"] in paired])
        for method in METHODS
    ]
    print(f"| | {' | '.join(METHODS)} |\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(str(column[name]) for column in columns)} |")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for stage in (run, judge, table):
        command = commands.add_parser(stage.__name__)
        command.add_argument("--out", type=Path, required=True)
        command.set_defaults(stage=stage)
    running = commands.choices["run"]
    running.add_argument("questions", type=Path)
    running.add_argument("--docs", required=True)
    running.add_argument("--model", default="local")
    running.add_argument("--base-url")
    running.add_argument("--briefs", type=int, default=15)
    running.add_argument("--workers", type=int, default=1)
    running.add_argument("--tool-calls", type=int, default=12)
    running.add_argument("--output-tokens", type=int, default=1000)
    arguments = parser.parse_args()
    arguments.stage(arguments)


if __name__ == "__main__":
    main()
