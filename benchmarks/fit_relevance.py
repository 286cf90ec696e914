"""Fit the weights of surefoot.policy.relevance on tuning questions with gold sentences.

    python benchmarks/fit_relevance.py DATA/hotpotqa DATA/2wikimultihopqa DATA/musique

Each folder holds `tune.jsonl` in its official format, and `corpus.jsonl`. Every third question is
shown without titles, so that the weights do not lean on them. No model is called.
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from surefoot import Documents
from surefoot.policy import hop, relevance, relevance_weights
from surefoot.policy.question import Question, analyse
from surefoot.policy.text import mentions, sentences, words
from surefoot.state.records import Passage
from surefoot.tools.base import as_search

Examples = Iterator[tuple[relevance.Cues, bool]]


class Case(NamedTuple):
    question: Question
    answer: str
    gold: list[tuple[str, str]]  # (title, sentence)
    search: Callable[[str], list[Passage]]

    def is_gold(self, text: str) -> bool:
        return any(overlaps(text, sentence) for _, sentence in self.gold)

    def evidence(self, calls: int) -> list[Passage]:
        tried = [self.question.text]
        found = self.search(tried[0])
        while len(tried) < calls and (query := hop.next_query(self.question, found, tried)):
            tried.append(query)
            found = found + [passage for passage in self.search(query) if passage not in found]
        return found


def overlaps(text: str, sentence: str) -> bool:
    return mentions(text, sentence) or (len(words(text)) > 5 and mentions(sentence, text))


def gold_sentences(row: dict) -> list[tuple[str, str]]:
    if "supporting_facts" in row:
        context = dict(row["context"])
        return [(t, context[t][n]) for t, n in row["supporting_facts"] if n < len(context[t])]
    return [  # MuSiQue marks paragraphs: take the sentence that holds each hop's answer
        (paragraph["title"], found[0])
        for step in row["question_decomposition"]
        for paragraph in row["paragraphs"]
        if paragraph["idx"] == step["paragraph_support_idx"]
        if (
            found := [
                s for s in sentences(paragraph["paragraph_text"]) if mentions(s, step["answer"])
            ]
        )
    ]


def cases(folder: Path, untitled_every: int = 3) -> Iterator[Case]:
    search = as_search(Documents(folder / "corpus.jsonl")).invoke

    def untitled(query: str) -> list[Passage]:
        return [passage | {"title": ""} for passage in search(query)]

    for number, line in enumerate((folder / "tune.jsonl").read_text().splitlines(), 1):
        row = json.loads(line)
        backend = search if number % untitled_every else untitled
        yield Case(analyse(row["question"]), row["answer"], gold_sentences(row), backend)


def passage_examples(case: Case) -> Examples:
    evidence = case.evidence(calls=1)
    view = relevance.relevance(case.question, evidence)
    for cues, passage in zip(view.page_cues, evidence, strict=True):
        yield cues, case.is_gold(passage["text"])


def bridge_examples(case: Case) -> Examples:
    """A bridge stands in one gold sentence, and names another gold passage or occurs in it."""
    view = relevance.relevance(case.question, case.evidence(calls=1))
    for bridge in view.bridges:
        sentence = view.text(bridge)
        here = {title for title, gold in case.gold if overlaps(sentence, gold)}
        yield (
            bridge.cues,
            bool(here)
            and any(
                relevance.same_name(bridge.name, title.split(" (")[0].split(",")[0]) >= 0.5
                or (" " in bridge.name and mentions(gold, bridge.name))
                for title, gold in case.gold
                if title not in here
            ),
        )


def sentence_examples(case: Case) -> Examples:
    view = relevance.relevance(case.question, case.evidence(calls=2))
    for line in view.lines:
        sentence = view.text(line)
        is_gold = case.is_gold(sentence)
        # Losing the sentence that holds the answer costs more than losing one on the way to it.
        holds_answer = is_gold and not case.question.options and mentions(sentence, case.answer)
        yield from [(line.cues, is_gold)] * (3 if holds_answer else 1)


def fit(examples: list[tuple[relevance.Cues, bool]]) -> dict[str, float]:
    vectorizer = DictVectorizer(sort=False)
    rows = vectorizer.fit_transform(
        [{k: float(v) for k, v in cues.items()} for cues, _ in examples]
    )
    model = LogisticRegression(C=0.5, max_iter=1000).fit(rows.toarray(), [y for _, y in examples])
    weights = {
        "bias": model.intercept_[0],
        **dict(zip(vectorizer.feature_names_, model.coef_[0], strict=True)),
    }
    return {name: round(float(weight), 2) for name, weight in weights.items()}


def main() -> None:
    tuning = [case for folder in sys.argv[1:] for case in cases(Path(folder))]
    source = '"""Written by benchmarks/fit_relevance.py."""\n'
    stages = {"PASSAGE": passage_examples, "BRIDGE": bridge_examples, "SENTENCE": sentence_examples}
    for name, examples in stages.items():
        weights = getattr(relevance_weights, name)
        fitted = fit([example for case in tuning for example in examples(case)])
        weights.clear()
        weights.update(fitted)  # in place: the next stage builds on this one
        source += f"\n{name} = {json.dumps(fitted, indent=4).removesuffix('}').rstrip()},\n}}\n"
    Path(relevance_weights.__file__).write_text(source)


if __name__ == "__main__":
    main()
