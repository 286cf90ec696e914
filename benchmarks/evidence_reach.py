"""How often the gold sentences reach the model's prompt. No language model is called.

    python benchmarks/evidence_reach.py DATA/hotpotqa DATA/2wikimultihopqa DATA/musique

Each folder holds `test.jsonl` in its official format, and `corpus.jsonl`. A probe takes the model's
place and records what it is shown. On MuSiQue a second probe plays a strong model that knows the
gold sub-questions, but may use a hop's answer only once it has been shown it.
"""

import json
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from fit_relevance import gold_sentences
from variants import plain_chunks

from surefoot import Budget, Documents, build_agent
from surefoot.config import LOCAL_SUREFOOT
from surefoot.policy.text import coverage, mentions, terms
from surefoot.prompts import notes
from surefoot.testing import ScriptedModel
from surefoot.tools.base import as_search

QUESTIONS = 100


def reach(rows: list[dict], search: Documents, *, lower: bool = False) -> list[float]:
    """The share of gold sentences in one search's results, in two, and in the local prompt."""
    probe = ScriptedModel(["unknown"])
    budget = Budget(tool_calls=2, output_tokens=32)  # too few tokens for any query to be written
    agent = build_agent(probe, search, budget=budget, **LOCAL_SUREFOOT)
    shares = []
    for row in rows:
        probe.requests.clear()
        result = agent.invoke({"question": row["question"].lower() if lower else row["question"]})
        first = [result["evidence"][index] for index in result["steps"][0]["passages"]]
        # A comparison settled in code has no prompt; what it read is what it cites.
        cited = " ".join(citation["quote"] for citation in result["citations"])
        shown = probe.requests[0].prompt if probe.requests else cited
        for _, gold in gold_sentences(row):
            texts = (notes(first), notes(result["evidence"]), shown)
            shares.append([coverage(terms(gold), terms(text)) >= 0.9 for text in texts])
    return [fmean(column) for column in zip(*shares, strict=True)]


def sub_question(hop: dict, hops: list[dict]) -> str:
    return re.sub(r"#(\d)", lambda n: hops[int(n[1]) - 1]["answer"], hop["question"])


def is_findable(row: dict, search: Documents) -> bool:
    """Whether the same queries, sent with no agent in between, find every hop's answer."""
    hops, find = row["question_decomposition"], as_search(search).invoke
    found = notes(find(row["question"]))
    for hop in hops:
        if not mentions(found, hop["answer"]):
            found += f"\n{notes(find(sub_question(hop, hops)))}"
        if not mentions(found, hop["answer"]):
            return False
    return True


def completes_chain(row: dict, search: Documents) -> bool:
    hops = row["question_decomposition"]

    def strong_model(request) -> str:
        shown = request.prompt.partition("Steps so far:")[0]
        for hop in hops:
            if not mentions(shown, hop["answer"]):
                return f"Search: {sub_question(hop, hops)}\nConfidence: 0.9"
        return f"Answer: {hops[-1]['answer']}\nConfidence: 0.95"

    result = build_agent(ScriptedModel(strong_model), search).invoke({"question": row["question"]})
    return result["answer"] is not None


def main() -> None:
    print("| Set | Documents and questions | One search | With the free hop | In the prompt |")
    for folder in map(Path, sys.argv[1:]):
        rows = [json.loads(line) for line in (folder / "test.jsonl").read_text().splitlines()]
        search = Documents(folder / "corpus.jsonl")
        with tempfile.TemporaryDirectory() as scratch:
            chunks = Documents(
                plain_chunks(folder / "corpus.jsonl", Path(scratch) / "chunks.jsonl")
            )
            variants = {
                "as published": reach(rows[:QUESTIONS], search),
                "plain chunks": reach(rows[:QUESTIONS], chunks),
                "lower case": reach(rows[:QUESTIONS], search, lower=True),
            }
        for name, shares in variants.items():
            print(f"| {folder.name} | {name} | {' | '.join(f'{s:.2f}' for s in shares)} |")
        by_hops = defaultdict(list)
        for row in rows:
            if hops := row.get("question_decomposition"):
                by_hops[len(hops)].append((completes_chain(row, search), is_findable(row, search)))
        for count, chains in sorted(by_hops.items()):
            done, findable = map(sum, zip(*chains, strict=True))
            print(f"{count} hops: {done} of {len(chains)} chains completed; {findable} findable")


if __name__ == "__main__":
    main()
