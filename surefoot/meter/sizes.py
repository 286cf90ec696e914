"""The most input tokens that a request can come to, whatever the tokenizer.

A token stands for at least one byte, so the UTF-8 bytes of all that is sent bound its tokens. The
constants allow for what a chat template adds.
"""

import json
import math
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from langchain_core.messages import BaseMessage

from surefoot.errors import UsageError
from surefoot.state.records import Charge

T = TypeVar("T")

REQUEST_TOKENS = 64
MESSAGE_TOKENS = 8
TOOL_USE_TOKENS = 512  # for the provider's own instructions on calling tools
FEWEST_CHARS = 100  # less evidence than this is not worth sending
_CHARS_STEP = 50
_MEDIA = ("image", "audio", "video", "file", "document", "media")


class Fit(NamedTuple):
    prompt: float  # as a bound
    cap: float


# No limit at first. Then what suits a context of 4,000 tokens, and of 2,000.
_FITS = (Fit(math.inf, math.inf), Fit(10_000, 1024), Fit(4000, 256))


def context_fit(ledger: Sequence[Charge], node: str) -> Fit:
    """Smaller for each time in a row that the node's requests overflowed the model's context."""
    own = [charge for charge in ledger if charge["node"] == node]
    tries = max((charge["attempt"] for charge in own if charge["outcome"] == "overflow"), default=0)
    fit = _FITS[min(tries, len(_FITS) - 1)]
    # The prompt alone may have been at fault, so a cap that proves too small is lifted again.
    is_outgrown = any(c["cap"] == fit.cap and c["outcome"] in ("cut", "starved") for c in own)
    return fit._replace(cap=math.inf) if is_outgrown else fit


def prompt_bound(messages: Sequence[BaseMessage], options: Mapping[str, Any] | None = None) -> int:
    """`options` is what goes beside the messages, such as the tools' schemas."""
    beside = TOOL_USE_TOKENS + size_of(options) if options else 0
    return REQUEST_TOKENS + beside + sum(map(_message_bound, messages))


def size_of(value: object) -> int:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    # Some tokenizers normalise first, which can lengthen a text.
    forms = (text, unicodedata.normalize("NFKC", text))
    return max(len(form.encode(errors="replace")) for form in forms)


def fitted(write: Callable[[int | None], T], bound: Callable[[T], int], room: float) -> T:
    """The fullest prompt within `room`, or else the barest, which the meter will then refuse.

    `write` makes one with so many characters of evidence, or with all of it for None.
    """
    whole = write(None)
    if room == math.inf or bound(whole) <= room:
        return whole
    lengths = range(FEWEST_CHARS, max(int(room), FEWEST_CHARS) + 1, _CHARS_STEP)
    fitting = bisect_right(lengths, room, key=lambda chars: bound(write(chars)))
    return write(lengths[max(0, fitting - 1)])


def _message_bound(message: BaseMessage) -> int:
    blocks = [message.content] if isinstance(message.content, str) else message.content
    fields = ("name", "tool_call_id", "tool_calls", "invalid_tool_calls")
    extras = [
        *(getattr(message, name, None) for name in fields),
        *message.additional_kwargs.values(),
    ]
    parts = [*map(_written, blocks), *filter(None, extras)]
    return MESSAGE_TOKENS + sum(map(size_of, parts))


def _written(block: str | dict[str, Any]) -> object:
    if isinstance(block, str):
        return block
    kind = str(block.get("type"))
    if set(kind.split("_")) & set(_MEDIA) and not kind.endswith("_call"):
        raise UsageError(f"The tokens of a {kind!r} block cannot be bounded. Unset input_tokens.")
    return block.get("text", block) if kind == "text" else block
