"""Exact match and F1, as HotpotQA's official script defines them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from surefoot.policy.text import normalize_answer

_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f]")  # kana, Han, Hangul
_ALL_OR_NOTHING = (["yes"], ["no"], ["noanswer"])


class Score(NamedTuple):
    em: float
    f1: float


def score(answer: str | None, gold: Sequence[str]) -> Score:
    """The best EM and the best F1 over the accepted answers. No answer scores zero."""
    if not answer:
        return Score(0.0, 0.0)
    given, accepted = _tokens(answer), [_tokens(each) for each in gold]
    return Score(float(given in accepted), max(_f1(given, each) for each in accepted))


def _tokens(text: str) -> list[str]:
    """Words. Chinese, Japanese and Korean count by character, as in CMRC and KorQuAD."""
    text = unicodedata.normalize("NFC", text)
    if _CJK.search(text):
        folded = unicodedata.normalize("NFKC", text)
        bare = "".join(char for char in folded if not unicodedata.category(char).startswith("P"))
        text = _CJK.sub(r" \g<0> ", bare)
    return normalize_answer(text).split()


def _f1(given: list[str], gold: list[str]) -> float:
    if given == gold:
        return 1.0
    if given in _ALL_OR_NOTHING or gold in _ALL_OR_NOTHING:
        return 0.0
    shared = (Counter(given) & Counter(gold)).total()
    return 2 * shared / (len(given) + len(gold))
