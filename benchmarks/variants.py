"""Write harder copies of question sets, which lack the cues that our rules could lean on.

    python benchmarks/variants.py OUT DATA/hotpotqa DATA/2wikimultihopqa DATA/musique

`OUT/chunks/SET` has the corpus without titles, cut with no regard for sentences. `OUT/lower/SET`
has the test questions in lower case.
"""

import json
import shutil
import sys
import textwrap
from pathlib import Path

CHUNK_CHARS = 400


def plain_chunks(corpus: Path, into: Path) -> Path:
    records = map(json.loads, corpus.read_bytes().splitlines())
    chunks = (chunk for record in records for chunk in textwrap.wrap(record["text"], CHUNK_CHARS))
    into.write_text("\n".join(json.dumps({"text": chunk}) for chunk in chunks))
    return into


def lower_case(questions: Path, into: Path) -> None:
    rows = map(json.loads, questions.read_bytes().splitlines())
    into.write_text("\n".join(json.dumps(r | {"question": r["question"].lower()}) for r in rows))


def main() -> None:
    out, *folders = map(Path, sys.argv[1:])
    for folder in folders:
        chunks, lower = out / "chunks" / folder.name, out / "lower" / folder.name
        for variant in (chunks, lower):
            variant.mkdir(parents=True, exist_ok=True)
        plain_chunks(folder / "corpus.jsonl", chunks / "corpus.jsonl")
        shutil.copyfile(folder / "test.jsonl", chunks / "test.jsonl")
        shutil.copyfile(folder / "corpus.jsonl", lower / "corpus.jsonl")
        lower_case(folder / "test.jsonl", lower / "test.jsonl")


if __name__ == "__main__":
    main()
