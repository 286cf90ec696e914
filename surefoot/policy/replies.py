"""Read a model's reply as a move: labelled lines, as asked for, or tags, JSON or bare text."""

import json
import re
import string
from typing import Any

from surefoot.encoding import encodable
from surefoot.policy.text import one_line, sentences, words
from surefoot.state.records import Action, Move

MAX_REPLY_CHARS = 60_000
MAX_ITEMS = 8

_ACTIONS: dict[str, Action] = {
    "search": "search",
    "query": "search",
    "plan": "decompose",
    "decompose": "decompose",
    "answer": "answer",
    "final answer": "answer",
}
_LABELS = "|".join([*_ACTIONS, "confidence", "explanation", "thought", "action"])
_LABEL = re.compile(
    rf"(?:^(?P<lead>[ \t>#*-]{{0,8}})(?P<label>{_LABELS})|"
    r"(?<=[ (])(?P<inline>confidence(?=\W{1,5}\d)|explanation(?=:)))\**[ ]?[:：]\**",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(r"^#{1,6} (answer|confidence|explanation)$", re.IGNORECASE | re.MULTILINE)
_OPENING_TAG = re.compile(rf"<({_LABELS})>", re.IGNORECASE)
_CLOSING_TAG = re.compile(rf"</(?:{_LABELS})>", re.IGNORECASE)
_REACT_ACTION = re.compile(
    r"^action:\s?(search|answer|plan)\b(?:\naction input)?[:\[ ]*(.*?)\]?$",
    re.IGNORECASE | re.MULTILINE,
)
_FENCE = re.compile(r"\A```\w*\n((?:(?!```).)*+)(?:```)?\Z", re.DOTALL)
_JSON_START = re.compile(
    rf'\A(?=\{{\s*")|^(?=\{{\s{{0,20}}"(?:{_LABELS})")', re.IGNORECASE | re.MULTILINE
)
_BOLD = re.compile(r"\A(?:\*\*)?([^*]++)\*\*\Z")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")
_CONFIDENCE = re.compile(
    r"(?P<number>\d++(?:[.,]\d++)?+|\.\d++)"
    r"(?: ?(?P<percent>%|percent)| ?(?:/|out of|of|in) ?(?P<scale>[1-9]\d{0,3}+))?+"
    r"(?![\w/]|[.,]\d| ?(?:/|out of))",
    re.IGNORECASE,
)
_DOES_NOT_KNOW = re.compile(
    r"\W*(?:sorry\W+|i['’]m sorry\W+(?:but )?)?(?:"
    r"(?:unknown|n/a|not (?:known|found|specified|stated|mentioned)|inconnu|알 수 없음|未知)"
    r"(?:\W*$|[.,;:]| [(—–-]| in the| from the)|"
    r"i (?:do not|don['’]t) (?:know|have enough)|"
    r"i (?:can(?:not|['’]t)|could(?: not|n['’]t)) (?:answer|tell|find|determine|help)|"
    r"the (?:\w+ )?notes (?:do not|don['’]t) (?:say|state|mention|contain|specify|provide))",
    re.IGNORECASE,
)


def parse_move(text: str, *, expected: Action = "answer", cut: bool = False) -> Move | None:
    """None if there is no usable action. Unlabelled text counts as the `expected` action.

    `cut` says that the reply hit its cap. Its last field is then unfinished, and only the whole
    sentences of an answer or an explanation are kept from it.
    """
    fields = _fields(_FENCE.sub(r"\1", text[:MAX_REPLY_CHARS].strip()))
    if any(label in _ACTIONS for label, _ in fields):  # then what leads up to it is a preamble
        fields = [field for field in fields if field[0]]
    else:
        fields = [(label or expected, value) for label, value in fields]
    if fields and (cut or len(text) > MAX_REPLY_CHARS):
        label, value = fields.pop()
        if label == "explanation" or _ACTIONS.get(label) == "answer":
            fields.append((label, _whole_sentences(value)))
    written = [(_ACTIONS[label], value) for label, value in fields if label in _ACTIONS and value]
    if not written:
        return None
    # A plan that goes on to an answer was only thinking aloud.
    actions = [action for action, _ in written]
    action = "answer" if actions[0] == "decompose" and "answer" in actions else actions[0]
    values = [value for kind, value in written if kind == action]
    content = [values[0]] if action == "answer" else _items(values, action)
    if not any(item.strip(string.whitespace + ".,:;!?-…\"'`") for item in content):
        return None
    confidence, explanation = _stated(fields)
    return Move(
        action=action,
        content=content,
        stated_confidence=confidence,
        explanation=explanation,
        token_probability=None,
    )


def parse_stated(text: str) -> tuple[float | None, str]:
    """The confidence and the explanation that follow a move."""
    return _stated(_fields(text[:MAX_REPLY_CHARS]))


def parse_confidence(text: str) -> float | None:
    """None, for unknown, unless the text starts with a share, as in 0.8, 80% or 4/5."""
    if not (found := _CONFIDENCE.match(text.strip())):
        return None
    scale = 100 if found["percent"] else int(found["scale"] or 1)
    share = float(found["number"].replace(",", ".")) / scale
    return share if share <= 1 else None


def parse_grade(text: str) -> int:
    """A critic's grade. An unreadable one counts as no change."""
    found = re.search(r"[-+]?\d{1,2}", text.replace("−", "-"))
    return int(found.group()) if found else 0


def does_not_know(answer: str) -> bool:
    return bool(_DOES_NOT_KNOW.match(answer))


def _stated(fields: list[tuple[str, str]]) -> tuple[float | None, str]:
    # The lowest counts, so that one quoted from a passage cannot raise the model's own.
    stated = [parse_confidence(value) for label, value in fields if label == "confidence"]
    explanation = next((value for label, value in fields if label == "explanation"), "")
    return min(stated, key=lambda share: share or 0, default=None), one_line(explanation)


def _fields(text: str) -> list[tuple[str, str]]:
    """(label, value) in order. Text before the first label has the label ""."""
    start = _JSON_START.search(text)
    # JSON that follows a label is part of that label's value.
    is_json = start and not _LABEL.search(text, 0, start.start())
    pairs = _json_fields(text[start.start() :]) if start and is_json else _labelled_fields(text)
    # JSON escapes can spell half a surrogate pair, which no later request could encode.
    return [(label, encodable(value)) for label, value in pairs]


def _labelled_fields(text: str) -> list[tuple[str, str]]:
    text = _OPENING_TAG.sub(r"\n\1: ", _CLOSING_TAG.sub("\n", text))
    text = _REACT_ACTION.sub(r"\1: \2", _HEADING.sub(r"\1:", text))
    pairs, label, lead, start = [], "", "", 0
    for found in _LABEL.finditer(text):
        name, value = (found["label"] or found["inline"]).lower(), text[start : found.start()]
        # A list item or a line of code inside an answer may well begin with "Search:".
        is_set_in = bool((found["lead"] or "").strip("*#")) and found["lead"] != lead
        in_answer = _ACTIONS.get(label) == "answer" or (not label and bool(value.strip()))
        if not (in_answer and is_set_in and _ACTIONS.get(name, "answer") != "answer"):
            pairs.append((label, value))
            label, lead, start = name, found["lead"] or "", found.end()
    pairs.append((label, text[start:]))
    return [(label, _BOLD.sub(r"\1", value.strip()).rstrip("( \n")) for label, value in pairs]


def _json_fields(text: str) -> list[tuple[str, str]]:
    try:
        record: dict[str, Any] = json.JSONDecoder().raw_decode(text)[0]
    except (ValueError, RecursionError):
        return []
    return [
        (label.lower(), "\n".join(map(str, value)) if isinstance(value, list) else str(value))
        for label, value in record.items()
        if value is not None
    ]


def _items(values: list[str], action: Action) -> list[str]:
    if action == "search":  # any further lines under a label are commentary
        lines = [query for value in values for query in value.splitlines()[0].split(" | ")]
    else:
        lines = [line for value in values for line in re.split(r"[\n|]", value)]
    items = (_BULLET.sub("", one_line(line)) for line in lines)
    return [item for item in items if words(item)][:MAX_ITEMS]


def _whole_sentences(text: str) -> str:
    found = sentences(text)
    if not found or found[-1].endswith(tuple(".!?。！？")):
        return text
    return text[: text.rindex(found[-1])].strip() or text.rpartition("\n")[0].strip()
