"""The base of our retrievers, on which a misspelt or invalid option is a one-line error."""

from typing import Any

from langchain_core.retrievers import BaseRetriever
from pydantic import ConfigDict, ValidationError

from surefoot.errors import UsageError


class StrictRetriever(BaseRetriever):
    model_config = ConfigDict(extra="forbid")

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            # Pydantic's own message quotes the value given, which may be a key.
            problem = error.errors()[0]
            option, reason = problem["loc"][0], problem["msg"]
            if problem["type"] == "extra_forbidden":
                own = [name for name in type(self).model_fields if name not in _INHERITED]
                reason = f"no such option; choose from {', '.join(own)}"
            raise UsageError(f"{type(self).__name__}({option}=...): {reason}.") from None


_INHERITED = frozenset(BaseRetriever.model_fields)
