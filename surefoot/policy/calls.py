"""Tool calls as text, in the one form `name({"argument": value})`, and repeats among them."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from surefoot.encoding import encodable
from surefoot.policy.replies import MAX_REPLY_CHARS, parse_stated
from surefoot.state.records import Move

REPEAT_PENALTY = 0.5
NO_TIME = "Not run: no time was left."
LATE = "The call was abandoned when its time ran out. Its outcome is unknown."
REPEAT_DOUBT = "That call was made before. Unless something has changed, it will bring nothing new."

_LABEL = r"^[ \t#*-]{0,8}"  # not ">", which marks a result that the model quotes
_COLON = r"\**[ ]?[:：][* `]*+"
_CALL = re.compile(
    rf"(?:(?P<label>{_LABEL}(?:call|action){_COLON})|{_LABEL}search{_COLON}|\A)"
    r"(?P<name>[\w.-]+)"
    r"(?:\s+action input)?:?[ ]*",
    re.IGNORECASE | re.MULTILINE,
)
_OTHER_MOVE = re.compile(rf"{_LABEL}(?:(?:final )?answer|search)\**[ ]?[:：]", re.I | re.M)
_THOUGHT = re.compile(rf"{_LABEL}thought{_COLON}(.+)", re.I | re.M)
_RUN_ON_CALL = re.compile(rf"\A({_LABEL}thought{_COLON}.*?[.!?]) (?=call:)", re.IGNORECASE)
_REACT_VERBS = ("search", "answer", "plan")  # `parse_move` reads these
_STATED = re.compile(r"\s(?=confidence\W{1,5}\d)|\n|\Z", re.IGNORECASE)


def parse_call(
    text: str, parameters: Mapping[str, Sequence[str]], *, cut: bool = False
) -> Move | None:
    """The call that a reply leads with. `parameters` names each tool's arguments, in order.

    Arguments that cannot be read are kept as written, for the model to be told so. A call that the
    cap cut short is no call.
    """
    cut, text = cut or len(text) > MAX_REPLY_CHARS, text[:MAX_REPLY_CHARS]
    text = _RUN_ON_CALL.sub(r"\1\n", text)
    found = next((m for m in _CALL.finditer(text) if _is_call(m, parameters)), None)
    if found is None or _OTHER_MOVE.search(text, 0, found.start()):
        return None
    name, rest = found["name"], text[found.end() :]
    arguments, end = _arguments(rest, parameters.get(name, ()))
    if cut and (isinstance(arguments, str) or "\n" not in rest[end:]):
        return None
    move = call_move(name, arguments, *parse_stated(rest[end:]))
    if thought := _THOUGHT.search(text, 0, found.start()):
        move["thought"] = encodable(thought[1].strip())
    return move


def call_move(
    name: str, arguments: Mapping[str, Any] | str, confidence: float | None, explanation: str
) -> Move:
    if not isinstance(arguments, str):
        try:
            arguments = json.dumps(arguments, ensure_ascii=False, sort_keys=True, allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            arguments = "…"  # not JSON, so the call is refused and the model is told
    return Move(
        action="tool",
        content=[encodable(f"{name}({arguments})")],
        stated_confidence=confidence,
        explanation=explanation,
        token_probability=None,
    )


def abridged(call: str, limit: int) -> str:
    """The call with each long argument cut to `limit`, so that it is still well formed."""
    if len(call) <= limit or (arguments := arguments_of(call)) is None:
        return call[:limit]
    short = {k: f"{str(v)[:limit]}…" if len(str(v)) > limit else v for k, v in arguments.items()}
    return call_move(name_of(call), short, None, "")["content"][0]


def name_of(call: str) -> str:
    return call.partition("(")[0]


def arguments_of(call: str) -> dict[str, Any] | None:
    """None if they are not a JSON object."""
    try:
        arguments = json.loads(call.partition("(")[2].removesuffix(")"))
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def fruitless_repeats(results: Sequence[object]) -> int:
    """How often one call has given its latest result. 0 while the result keeps changing."""
    if not results or (len(results) > 1 and results[-1] != results[-2]):
        return 0
    return results.count(results[-1])


def _is_call(found: re.Match[str], parameters: Mapping[str, Sequence[str]]) -> bool:
    is_known = found["name"] in parameters
    if found["label"]:
        return is_known or found["name"].lower() not in _REACT_VERBS
    return is_known and found.string.startswith("(", found.end("name"))


def _arguments(text: str, names: Sequence[str]) -> tuple[dict[str, Any] | str, int]:
    """From JSON, a Python call, or a lone argument in brackets. Also where they end."""
    if opening := re.match(r"\(?\s*(?=\{)", text):
        try:
            arguments, end = json.JSONDecoder(strict=False).raw_decode(text, opening.end())
            return arguments, end
        except (ValueError, RecursionError):
            pass
    end = next(_STATED.finditer(text)).start()
    line = text[:end].strip(" `*\r")
    is_bracketed = line[:1] + line[-1:] in ("()", "[]")
    inner = line[1:-1] if is_bracketed else line
    if (literal := _literal_arguments(inner, names)) is not None:
        return literal, end
    is_lone = is_bracketed and len(names) == 1 and not re.search(r"[{=\"]", inner)
    return ({names[0]: inner.strip()} if is_lone else inner), end


def _literal_arguments(inner: str, names: Sequence[str]) -> dict[str, Any] | None:
    try:
        call = ast.parse(f"f({inner})", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            return None
        values = [ast.literal_eval(value) for value in call.args]
        named = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
    except (SyntaxError, ValueError, TypeError, OverflowError, MemoryError, RecursionError):
        return None
    if len(values) == 1 and isinstance(values[0], dict) and not named:
        values, named = [], values[0]
    if len(values) > len(names) or not all(isinstance(name, str) for name in named):
        return None
    return dict(zip(names, values, strict=False)) | {str(k): v for k, v in named.items()}
