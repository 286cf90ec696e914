"""Read a model's reply as a move: labelled lines, as asked for, or tags, JSON or bare text."""

import json
import re
from typing import Any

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
    rf"(?:^[ \t>#*-]{{0,8}}({_LABELS})|"
    r"(?<=[ (])(confidence(?=\W{{1,5}}\d)|explanation(?=:)))\**[ ]?[:：]\**",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING_TAG = re.compile(rf"<({_LABELS})>", re.IGNORECASE)
_CLOSING_TAG = re.compile(rf"</(?:{_LABELS})>", re.IGNORECASE)
_FENCE = re.compile(r"\A```\w*\n|\n?```\Z")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")
_CONFIDENCE = re.compile(r"(\d{0,3}[.,]?\d{1,6})\s?(%|/\s?100?\b)?(?![\d/]|e\d)")
_DOES_NOT_KNOW = re.compile(
    r"(?:unknown|not known|n/a|i (?:do not|don't) know|i (?:cannot|can't) (?:answer|tell))\W*",
    re.IGNORECASE,
)


def parse_move(text: str, *, expected: Action = "answer", cut: bool = False) -> Move | None:
    """None if there is no usable action. Unlabelled text counts as the `expected` action.

    `cut` says that the reply hit its cap. Its last field is then unfinished, and only the whole
    sentences of an answer or an explanation are kept from it.
    """
    fields = _fields(_FENCE.sub("", text[:MAX_REPLY_CHARS].strip()))
    if cut and fields:
        label, value = fields.pop()
        if label == "explanation" or _ACTIONS.get(label, expected) == "answer":
            fields.append((label, _whole_sentences(value) if label != "confidence" else ""))
    written = [(_ACTIONS[label], value) for label, value in fields if label in _ACTIONS and value]
    written = written or [(expected, value) for label, value in fields if not label and value]
    if not written:
        return None
    action = written[0][0]
    values = [value for kind, value in written if kind == action]
    content = [values[0]] if action == "answer" else _items(values, action)
    if not any(map(words, content)):
        return None
    named = dict(reversed(fields))
    return Move(
        action=action,
        content=content,
        stated_confidence=parse_confidence(named.get("confidence", "")),
        explanation=one_line(named.get("explanation", "")),
        token_probability=None,
    )


def parse_confidence(text: str) -> float | None:
    """None, for unknown, unless the text starts with a share from 0 to 1 or a percentage."""
    if not (found := _CONFIDENCE.match(text.strip())):
        return None
    scale = {"": 1, "%": 100, "/100": 100, "/10": 10}[(found[2] or "").replace(" ", "")]
    share = float(found[1].replace(",", ".")) / scale
    return share if share <= 1 else None


def parse_grade(text: str) -> int:
    """A critic's grade. An unreadable one counts as no change."""
    found = re.search(r"[-+]?\d{1,2}", text.replace("−", "-"))
    return int(found.group()) if found else 0


def does_not_know(answer: str) -> bool:
    return bool(_DOES_NOT_KNOW.fullmatch(answer))


def _fields(text: str) -> list[tuple[str, str]]:
    """(label, value) in order. Text before the first label has the label ""."""
    if re.match(r"\{\s*\"", text):
        return _json_fields(text)
    text = _OPENING_TAG.sub(r"\n\1: ", _CLOSING_TAG.sub("\n", text))
    text = re.sub(r"(?im)^action:\s?(search|answer|plan)\b[:\[ ]*(.*?)\]?$", r"\1: \2", text)
    first, *rest = _LABEL.split(text)
    labelled = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    pairs = [("", first), *(((a or b).lower(), value) for a, b, value in labelled)]
    return [(label, value.strip().removesuffix("(").strip()) for label, value in pairs]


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
    if action == "search":  # one query a label: any further lines are commentary
        lines = [value.splitlines()[0] for value in values]
    else:
        lines = [line for value in values for line in re.split(r"[\n|]", value)]
    items = (_BULLET.sub("", one_line(line)) for line in lines)
    return [item for item in items if words(item)][:MAX_ITEMS]


def _whole_sentences(text: str) -> str:
    found = sentences(text)
    if not found or found[-1].endswith(tuple(".!?。！？")):
        return text
    return text[: text.rindex(found[-1])].strip() or text.rpartition("\n")[0].strip()
