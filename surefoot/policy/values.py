"""Typed values in text: years, dates and numbers."""

import re

from surefoot.policy.question import Question
from surefoot.policy.text import mentions, names, words

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|"
    r"Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"(?<![\d.,])(?:1\d{3}|20\d{2})(?!\d|[.,]\d|s\b)"
_NUMBER_WORDS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|hundred"

YEAR = re.compile(_YEAR)
DATE = re.compile(
    rf"\b\d{{4}}-\d\d-\d\d\b|\b(?:{_DAY} {_MONTH}|{_MONTH}(?: {_DAY})?),? \d{{3,4}}\b|{_YEAR}"
)
NUMBER = re.compile(
    rf"(?<![\w.,])[-−$€£]?\d+(?:[.,]\d+)*(?:%| (?:thousand|million|billion|trillion)\b)?|"
    rf"\b(?:{_NUMBER_WORDS})\b",
    re.IGNORECASE,
)
_TIME_WORD = re.compile(rf"{_MONTH}|(?:days?|ly|Never|None|Now|Tomorrow|Noon|Midnight|Unlimited)\b")
_YES_OR_NO = (
    "oui",
    "non",
    "ja",
    "nein",
    "sí",
    "是",
    "是的",
    "不是",
    "네",
    "예",
    "아니요",
    "はい",
    "いいえ",
)
SLOTS = {"year": YEAR, "date": DATE, "number": NUMBER}


def is_month(word: str) -> bool:
    return bool(re.fullmatch(_MONTH, word))


def date_parts(date: str) -> tuple[int, ...]:
    """A match of DATE as (year,), (year, month) or (year, month, day)."""
    numbers = [int(digits) for digits in re.findall(r"\d+", date)]
    month = next((n for n, name in enumerate(_MONTHS, 1) if name in date.lower()), None)
    return tuple(numbers) if month is None else (numbers[-1], month, *numbers[:-1])


def polarity(answer: str) -> str | None:
    """The yes or no that an answer opens with, unless it goes on to say the other as well."""
    found = re.match(r"\W*(yes|no)\s*(?:[,.!;:–—-]|$)", answer, re.IGNORECASE)
    said = {"yes", "no"}.intersection(words(answer))
    return found[1].lower() if found and len(said) == 1 else None


def named_options(question: Question, answer: str) -> list[str]:
    return [o for o in question.options if mentions(answer, o) or mentions(o, answer)]


def says_yes_or_no(answer: str) -> bool:
    return bool(polarity(answer)) or answer.strip(" .!。").casefold() in _YES_OR_NO


def fits_type(question: Question, answer: str) -> bool:
    """False only where the answer is plainly not the kind of thing that was asked for."""
    if question.kind == "choice":
        return len(named_options(question, answer)) == 1
    if question.kind == "explain" or " or " in question.text:
        return True
    # A lone name is no verdict, date or amount. Other wordings may be: "After a breach".
    is_name = names(answer) == (answer.strip(" ."),)
    if question.kind == "polar":
        return says_yes_or_no(answer) or not is_name
    if mentions(question.text, answer):
        return False
    if question.kind in SLOTS:
        return not is_name or bool(NUMBER.search(answer) or _TIME_WORD.search(answer))
    if question.kind in ("place", "person"):
        return not DATE.fullmatch(answer.strip(" .")) and polarity(answer) is None
    return True
