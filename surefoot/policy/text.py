"""Words, sentences and names. Matching works in any script; names need one that has capitals."""

import re
import string
import unicodedata
from collections.abc import Collection
from functools import lru_cache

STOP_WORDS = frozenset(
    """a about after also an and any are as at be been before being between both but by can could
    did do does during for from had has have he her hers him his how i if in into is it its many
    me more most much my no nor not of on one or other our out over s same she should so some such
    than that the their them then there these they this those to under us was we were what when
    where which while who whom whose why will with would you your""".split()  # noqa: SIM905
)

# Questions and documents often use different words of one family.
_FAMILIES = (
    "born birth birthplace birthday native",
    "die died dies death dead killed",
    "spouse wife husband married marry marries marriage wed consort widow",
    "child children son sons daughter daughters father mother parent parents grandfather "
    "grandmother grandson granddaughter",
    "sibling brother sister brothers sisters",
    "write wrote written writes writer author authored",
    "sing sang sung singer performer performed recorded",
    "build built builder builds",
    "founded founder founding established formed",
    "lead led leader leads",
    "own owns owned owner",
    "film films movie movies",
    "star stars starred starring actor actress",
    "headquarters headquarter headquartered based",
    "study studied student educated education graduated graduate attended attend",
    "composer composed music",
    "host hosted hosts presenter presented",
    "win wins won winner",
)
_FAMILY_OF = {word: family.split()[0] for family in _FAMILIES for word in family.split()}

RELATIONS = frozenset(_FAMILY_OF.values())

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # kana, Han, Hangul
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ASCII_GAPS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
_THOUSANDS_COMMA = re.compile(r",(?<=\d,)(?=\d{3}\b)")
_ACCENT = re.compile("[\u0300-\u036f]")
_SENTENCE_END = re.compile(
    # Every branch opens on one plain character, which lets the engine skip to the next of them.
    r"\.[\"')”]?\s+|![\"')”]?\s+(?![a-z(])|\?[\"')”]?\s+(?![a-z(])|。|！|？|"
    r"\n\s*\n|\n(?=\s*[-*#|])"
)
_ABBREVIATION = re.compile(
    r"(?:^|\W)(?:[^\W\d_\uac00-\ud7af]|Mr|Mrs|Ms|Dr|St|Jr|Sr|No|Mt|Lt|Gen|Col|Rev|Prof|Inc|Co|Bros|vs|ca)$"
)
_NAME_TOKEN = re.compile(r"[^\W_]+(?:[-'’&][^\W_]{2,})*(?:(?<=\b\w)\.)?")
_WORD_GAPS = (" ", "\n", "\r\n", "\xa0")  # a name may be wrapped across lines
_NAME_JOINERS = frozenset(
    {"of", "the", "de", "la", "le", "du", "da", "di", "del", "van", "von", "der"}
)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def normalize_answer(text: str) -> str:
    """The SQuAD normalisation: lower case, with no punctuation, articles or extra spaces."""
    return " ".join(_ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split())


@lru_cache(maxsize=4096)
def words(text: str) -> tuple[str, ...]:
    """Folded words. Korean, Chinese and Japanese give overlapping pairs of characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    text = _THOUSANDS_COMMA.sub("", text.casefold())
    if text.isascii():  # the same words, several times faster
        return tuple(text.encode().translate(_ASCII_GAPS).decode().split())
    if not _IS_UNSPACED.search(text):
        return tuple(_WORD.findall(text))
    found: list[str] = []
    for word in _WORD.findall(text):
        if len(word) > 2 and _IS_UNSPACED.match(word):
            found += (word[start : start + 2] for start in range(len(word) - 1))
        else:
            found.append(word)
    return tuple(found)


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    """Crude, and so the same in every language: director and directed both become "direct"."""
    return word if word.isdigit() else _FAMILY_OF.get(word) or word.removesuffix("s")[:6]


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    return frozenset(map(stem, set(words(text)) - STOP_WORDS))


def coverage(wanted: frozenset[str], found: Collection[str]) -> float:
    return len(wanted.intersection(found)) / len(wanted) if wanted else 0.0


def jaccard(first: str, second: str) -> float:
    union = terms(first) | terms(second)
    return len(terms(first) & terms(second)) / len(union) if union else 0.0


@lru_cache(maxsize=4096)
def spaced(text: str) -> str:
    """The folded words with a space on each side, for finding whole phrases."""
    return f" {' '.join(words(text))} "


def mentions(text: str, phrase: str) -> bool:
    """Whether `phrase` occurs as whole words, whatever the case, accents and punctuation."""
    return bool(words(phrase)) and spaced(phrase) in spaced(text)


@lru_cache(maxsize=512)
def sentences(text: str) -> tuple[str, ...]:
    """Verbatim slices of `text`."""
    found, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        before = text[max(0, end.start() - 5) : end.start()]
        if not (end.group().startswith(".") and _ABBREVIATION.search(before)):
            found.append(text[start : end.end()].strip())
            start = end.end()
    return tuple(sentence for sentence in (*found, text[start:].strip()) if words(sentence))


@lru_cache(maxsize=2048)
def names(text: str) -> tuple[str, ...]:
    """Runs of capitalised words, such as "Bank of England" or "J. M. W. Turner", in order."""
    spans: list[list[int]] = []
    reach = -2  # where the current run ends, counting joiners that may yet lead nowhere
    for token in _NAME_TOKEN.finditer(text):
        word = token.group()
        if not (word[0].isupper() or word in _NAME_JOINERS):
            continue
        if reach > 0 and text[reach : token.start()] in _WORD_GAPS:
            reach = token.end()
            if word not in _NAME_JOINERS:
                spans[-1][1] = reach
        elif word[0].isupper() and word.casefold() not in STOP_WORDS:
            spans.append([token.start(), reach := token.end()])
    return tuple(text[start:end] for start, end in spans)


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    """A prefix of at most `limit` characters, ending between words where there are any."""
    return text if len(text) <= limit else text[: limit + 1].rsplit(" ", 1)[0][:limit]
