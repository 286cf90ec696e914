"""What came back from a model, whichever provider sent it."""

import math
import re
from dataclasses import dataclass

from langchain_core.messages import AIMessage

_FINISH_KEYS = ("normalized_finish_reason", "finish_reason", "done_reason", "stop_reason")


@dataclass(frozen=True)
class Reply:
    message: AIMessage
    text: str  # without any think block
    cut: bool
    token_probability: float | None  # of the first line, where the model gives logprobs

    @classmethod
    def of(cls, message: AIMessage) -> "Reply":
        reasons = {str(message.response_metadata.get(key)).lower() for key in _FINISH_KEYS}
        cut = bool(reasons & {"length", "max_tokens"})
        return cls(message, _visible(message.text), cut, _first_line_probability(message))


def _visible(text: str) -> str:
    after_thinking = re.split(r"</think(?:ing)?>", text)[-1]
    return re.split(r"<think(?:ing)?>", after_thinking)[0].strip()


def _first_line_probability(message: AIMessage) -> float | None:
    tokens = (message.response_metadata.get("logprobs") or {}).get("content") or []
    logprobs: list[float] = []
    for token in tokens:
        if "\n" in token["token"] and logprobs:
            break
        logprobs.append(token["logprob"])
    return math.exp(min(0, sum(logprobs))) if logprobs else None
