"""Changed copies of a chat model, kept for reuse.

LangChain serialises each copy for its callbacks on the copy's first call, which is slow.
"""

from collections import deque
from typing import Any

from langchain_core.language_models import BaseChatModel

_recent: deque[tuple[BaseChatModel, dict[str, Any], BaseChatModel]] = deque(maxlen=16)


def copy_with(model: BaseChatModel, changes: dict[str, Any]) -> BaseChatModel:
    """The same copy for the same model and changes, so `model` must not change afterwards."""
    for original, made, copy in tuple(_recent):  # a snapshot, as other threads add to it
        if original is model and made == changes:
            return copy
    copy = model.model_copy(update=changes)
    _recent.appendleft((model, changes, copy))
    return copy
