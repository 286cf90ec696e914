"""Tasks that ask for something to be done. Their answer is a report, which no passage states."""

import re
from collections.abc import Sequence

from surefoot.policy.text import words

_POLITE = re.compile(r"\A\W*(?:please\b|(?:can|could|will|would) you\b(?: please\b)?)", re.I)
_ASKING = re.compile(
    r"\W*(?:wh(?:at|ich|o|om|ose|en|ere|y)|how|is|are|was|were|does|did|has|have|can|could|"
    r"will|would|should|tell me|show|give me|find|get|look up|list|name|check|count|calculate|"
    r"compute|explain|describe|summari[sz]e|compare|i (?:want|need) to know)\b",
    re.IGNORECASE,
)


def is_instruction(task: str) -> bool:
    """It has no question mark, and does not open by asking for a fact. The cues are English."""
    bare = _POLITE.sub("", task)
    if bare != task:
        bare = bare.removesuffix("?")
    return not (_ASKING.match(bare) or re.search(r"[?？](?:\s|\Z)", bare))


def invents_a_number(report: str, known: Sequence[str]) -> bool:
    return bool(_numbers(report).difference(*map(_numbers, known)))


def _numbers(text: str) -> set[str]:
    return {word for word in words(text) if any(map(str.isdigit, word))}
