"""Turns text into search terms, the same way for passages and for queries."""

import re
import unicodedata

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

ACCENTS = re.compile("[\u0300-\u036f\u00ad]")  # And the soft hyphen.
# Thai, kana, Han and Hangul: scripts that join words, or words and particles, without spaces.
UNSPACED = re.compile(
    "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af]+"
)
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an and are as at be been by did do does for from had has have how in is it its of on
        or s that the their this to was were what when where which who whom whose why with""",
    )
)


def _analyzer(*, stemmed: bool) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    builder = builder.filter(Filter.remove_long(100)).filter(Filter.ascii_fold())
    builder = builder.filter(Filter.lowercase())
    return (builder.filter(Filter.stemmer("english")) if stemmed else builder).build()


STEMS = _analyzer(stemmed=True)
WORDS = _analyzer(stemmed=False)


def fold(text: str) -> str:
    """Do what tantivy's filters do not: fold any script's accents and split unspaced scripts."""
    if text.isascii():
        return text
    bare = ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return UNSPACED.sub(_characters_and_pairs, unicodedata.normalize("NFC", bare))


def words(text: str) -> list[str]:
    return WORDS.analyze(fold(text))


def query_stems(query_words: list[str]) -> list[str]:
    """Stop words are indexed, and dropped only here, so a query of nothing else still works."""
    telling = [word for word in query_words if word not in STOP_WORDS] or query_words
    return list(dict.fromkeys(STEMS.analyze(" ".join(telling))))


def _characters_and_pairs(run: re.Match[str]) -> str:
    """Pairs stand in for words. Single characters are kept too, since many are whole words."""
    text = run[0]
    grams = (text[start:end] for end in range(1, len(text) + 1) for start in (end - 2, end - 1))
    return f" {' '.join(filter(None, grams))} "
