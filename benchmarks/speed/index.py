"""Time the local index on a seeded synthetic corpus, and its searches against bare tantivy.

Passages have a title of one to three words and about 90 words of text, drawn by Zipf's law from
500,000. A query is a passage's title and eight of its words, as a question has, or the title alone,
as a follow-up has. Bare tantivy gets the same index and the same terms, ready made, and fetches the
same number of passages. "Index" is our search, from the query's text. "Retriever" adds LangChain's
callbacks and documents, and is what the agent calls. Building and searching each run in a fresh
process. Peak memory is its resident set, with the mapped pages of the index. CPU time counts every
thread.
"""

import argparse
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

SEED = 0
VOCABULARY = 500_000
BATCH = 10_000
QUERIES = 300
ROUNDS = 5
K = 5


def write_corpus(path, passages):
    """Write the passages, and return queries about some of them by kind."""
    import numpy as np

    from surefoot.tools.documents.terms import STOP_WORDS

    random = np.random.default_rng(SEED)
    letters = random.integers(ord("a"), ord("z") + 1, (VOCABULARY, 10), dtype=np.uint8)
    lengths = random.integers(4, 11, VOCABULARY)
    made_up = [
        row[:length].tobytes().decode() for row, length in zip(letters, lengths, strict=True)
    ]
    vocabulary = np.array(sorted(STOP_WORDS) + made_up, dtype=object)
    zipf = np.cumsum(1 / np.arange(1, len(vocabulary) + 1))
    asked = set(random.choice(passages, min(QUERIES, passages), replace=False).tolist())
    queries = {"Question": [], "Title": []}
    with path.open("w", encoding="utf-8") as file:
        for first in range(0, passages, BATCH):
            sizes = 10 + random.gamma(2, 40, min(BATCH, passages - first)).astype(int)
            drawn = vocabulary[np.searchsorted(zipf, random.random(sizes.sum()) * zipf[-1])]
            names = random.choice(vocabulary[1_000:50_000], (len(sizes), 3))
            for row, words in enumerate(np.split(drawn, np.cumsum(sizes)[:-1])):
                title = " ".join(names[row, : 1 + row % 3]).title()
                # Real prose is often not pure ASCII, which takes the slower path.
                text = f"{title}{'’s' if row % 2 else ''} {' '.join(words.tolist())}."
                record = {"id": first + row, "title": title, "text": text}
                file.write(json.dumps(record, ensure_ascii=False) + "\n")
                if first + row in asked:
                    queries["Question"].append(f"{' '.join(words[:8])} {title}?")
                    queries["Title"].append(title)
    return queries


def timed(work, *arguments):
    """The result, and the (wall, CPU) seconds that it took."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments)
    return result, (time.perf_counter() - wall, time.process_time() - cpu)


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def build(corpus):
    from surefoot.tools.documents import Documents

    return timed(Documents, corpus)[1], peak_megabytes()


def bare_search(folder):
    from tantivy import Index, Occur, Query

    engine = Index.open(str(folder))
    engine.config_reader("manual")
    schema, searcher = engine.schema, engine.searcher()

    def search(terms):
        clauses = [
            (Occur.Should, Query.boost_query(Query.term_query(schema, field, term, "freq"), boost))
            for field, term, boost in terms
        ]
        hits = searcher.search(Query.boolean_query(clauses), K, count=False).hits
        return [json.loads(searcher.doc(address)["passage"][0]) for _, address in hits]

    return search


def reopen_and_search(corpus, folder, queries):
    """Seconds to reopen; and by kind, the seconds per query: bare, index and retriever."""
    from surefoot.tools.base import as_search
    from surefoot.tools.documents import Documents, index

    documents, reopening = timed(Documents, corpus, K)
    retriever = as_search(documents).invoke
    for texts in queries.values():
        per_query(retriever, texts)
    peak = peak_megabytes()  # Taken now: each further mapping of the index would count again.
    bare, snapshot = bare_search(folder), index.Snapshot(index.load(folder))
    searches = {}
    for kind, texts in queries.items():
        sides = [
            (bare, [snapshot.terms_for(text) for text in texts]),
            (partial(snapshot.search, k=K), texts),
            (retriever, texts),
        ]
        # The sides take turns, so that other load falls on both. Each one's best round counts.
        rounds = [[per_query(*side) for side in sides] for _ in range(ROUNDS)]
        searches[kind] = [min(side) for side in zip(*rounds, strict=True)]
    return reopening, searches, peak


def per_query(search, queries):
    answered, seconds = timed(sum, (bool(search(query)) for query in queries))
    assert answered == len(queries)
    return tuple(each / len(queries) for each in seconds)


def in_fresh_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def stamps(folder):
    """Lock files are left out: opening touches them."""
    files = (path for path in folder.iterdir() if path.suffix != ".lock")
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in files}


def measure(passages):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SUREFOOT_CACHE_DIR"] = scratch
        corpus = Path(scratch, "corpus.jsonl")
        queries = in_fresh_process(write_corpus, corpus, passages)
        building, build_peak = in_fresh_process(build, corpus)
        folder = next(Path(scratch).rglob("meta.json")).parent
        built = stamps(folder)
        reopening, searches, peak = in_fresh_process(reopen_and_search, corpus, folder, queries)
        sizes = corpus.stat().st_size, sum(size for size, _ in built.values())
        column = {
            "Corpus / index, MB": pair(sizes, 1e-6, 0),
            "Build, s (wall / CPU)": pair(building, 1, 1),
            "Build per passage, µs (wall / CPU)": pair(building, 1e6 / passages, 0),
            "Peak memory, MB (building / searching)": pair((build_peak, peak), 1, 0),
            "Reopen, ms (wall / CPU)": pair(reopening, 1e3, 1),
            "Reopening wrote to the index": "no" if stamps(folder) == built else "yes",
        }
    for kind, (bare, *ours) in searches.items():
        column[f"{kind}: bare tantivy, ms (wall / CPU)"] = pair(bare, 1e3, 2)
        for side, seconds in zip(("index", "retriever"), ours, strict=True):
            ratios = seconds[0] / bare[0], seconds[1] / bare[1]
            column[f"{kind}: {side}, times bare (wall / CPU)"] = pair(ratios, 1, 2)
    return column


def pair(values, scale, digits):
    return " / ".join(f"{value * scale:,.{digits}f}" for value in values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = parser.parse_args().passages
    columns = [measure(size) for size in sizes]
    print("| Passages |", " | ".join(f"{size:,}" for size in sizes), "|")
    print("|---" * (len(sizes) + 1) + "|")
    for row in columns[0]:
        print(f"| {row} |", " | ".join(column[row] for column in columns), "|")


if __name__ == "__main__":
    main()
