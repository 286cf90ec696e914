"""The tantivy index: what is stored for a passage, and how passages are ranked for a query."""

import json
import re
import zlib
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from surefoot.encoding import encodable
from surefoot.state.records import Passage
from surefoot.tools.documents import terms

NAME_BOOST = 1.5
LOOKUP_BOOST = 5.0  # For a query made of titles and nothing else.
MAX_NAME_WORDS = 12
MAX_QUERY_CHARS = 2_000
QUALIFIER = re.compile(r"\([^()]*\)$")  # As in "Mercury (planet)".


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("file", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("name", tokenizer_name="raw", index_option="freq")
    builder.add_text_field("name_start", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("text", tokenizer_name="stems", index_option="freq")
    builder.add_unsigned_field("order", fast=True)
    builder.add_bytes_field("passage", stored=True)
    return builder.build()


SCHEMA = _schema()


def create(folder: Path) -> tantivy.Index:
    return _configured(tantivy.Index(SCHEMA, str(folder)))


def load(folder: Path) -> tantivy.Index:
    return _configured(tantivy.Index.open(str(folder)))


def _configured(engine: tantivy.Index) -> tantivy.Index:
    engine.register_tokenizer("stems", terms.STEMS)
    engine.config_reader("manual")  # The default starts a thread that polls the folder.
    return engine


def add(writer: tantivy.IndexWriter, file: str, position: int, passage: Passage) -> None:
    document = tantivy.Document()
    document.add_text("file", file)
    name = terms.words(QUALIFIER.sub("", passage["title"]))
    document.add_text("name", " ".join(name))
    if len(name) <= MAX_NAME_WORDS:
        for end in range(1, len(name)):
            document.add_text("name_start", " ".join(name[:end]))
    document.add_text("text", terms.fold(f"{passage['title']}\n{passage['text']}"))
    document.add_unsigned("order", zlib.crc32(file.encode()) << 31 | position)
    document.add_bytes("passage", json.dumps(passage).encode())
    writer.add_document(document)


def forget(writer: tantivy.IndexWriter, file: str) -> None:
    writer.delete_documents_by_term("file", file)


class Snapshot:
    """A view of the index that later updates, by any process, leave as it is."""

    def __init__(self, engine: tantivy.Index) -> None:
        engine.reload()
        self._searcher = engine.searcher()
        self.size = self._searcher.num_docs

    def search(self, query: str, k: int) -> list[Passage]:
        """BM25 over text and title, with a bonus for a title that the query spells out in full."""
        clauses = [_clause(*term) for term in self.terms_for(query)]
        best = self._best(Query.boolean_query(clauses), min(k, self.size))
        return [json.loads(self._searcher.doc(address)["passage"][0]) for address in best]

    def terms_for(self, query: str) -> list[tuple[str, str, float]]:
        """The (field, term, boost) of each thing to look for."""
        words = terms.words(encodable(query[:MAX_QUERY_CHARS]))
        names = self._names_in(words)
        is_lookup = set(words) <= terms.STOP_WORDS.union(*map(str.split, names))
        return [
            *(("text", stem, 1.0) for stem in terms.query_stems(words)),
            *(("name", name, LOOKUP_BOOST if is_lookup else NAME_BOOST) for name in names),
        ]

    def _names_in(self, words: list[str]) -> list[str]:
        """The titles among `words`, leaving out any that is only part of a longer one."""
        names = []
        covered = 0
        for start in range(len(words)):
            for end in range(self._furthest_end(words, start), max(start, covered), -1):
                name = " ".join(words[start:end])
                if self._searcher.doc_freq("name", name):
                    names.append(name)
                    covered = end
                    break
        return [name for name in dict.fromkeys(names) if name not in terms.STOP_WORDS]

    def _furthest_end(self, words: list[str], start: int) -> int:
        """Where a title that begins at `start` ends at the latest. Saves trying every length."""
        end = start + 1
        while end < len(words) and self._searcher.doc_freq(
            "name_start", " ".join(words[start:end])
        ):
            end += 1
        return end

    def _best(self, query: Query, k: int) -> list[tantivy.DocAddress]:
        """tantivy breaks ties by indexing history, so fetch all that tie and order them here."""
        limit = 2 * k
        hits = self._searcher.search(query, limit, count=False).hits
        while len(hits) == limit and hits[-1][0] == hits[k - 1][0]:
            limit *= 16
            hits = self._searcher.search(query, limit, count=False).hits
        leading = [score for score, _ in hits[: k + 1]]
        if len(set(leading)) == len(leading):
            return [address for _, address in hits[:k]]
        orders = self._searcher.fast_field_values("order", [address for _, address in hits])
        ranked = sorted(zip(hits, orders, strict=True), key=lambda pair: (-pair[0][0], pair[1]))
        return [address for (_, address), _ in ranked[:k]]


def _clause(field: str, term: str, boost: float) -> tuple[Occur, Query]:
    """Built from terms, never parsed, so nothing in a query can act as syntax."""
    return Occur.Should, Query.boost_query(Query.term_query(SCHEMA, field, term, "freq"), boost)
