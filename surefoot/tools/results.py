"""Turns whatever a search backend returns into passages, or into an error the meter can act on."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from surefoot.encoding import encodable
from surefoot.errors import CredentialsError, SearchError, SurefootError
from surefoot.state.records import Passage

MAX_PASSAGE_CHARS = 20_000
MAX_LABEL_CHARS = 2_000

TEXT_FIELDS = (
    "text",
    "content",
    "page_content",
    "contents",
    "body",
    "passage",
    "paragraph_text",
    "snippet",
    "raw_content",
    "abstract",
    "summary",
    "description",
)
TITLE_FIELDS = ("title", "name", "heading", "headline")
SOURCE_FIELDS = ("url", "source", "link", "href", "uri", "path", "id")
LIST_FIELDS = ("results", "documents", "passages", "organic", "organic_results", "items", "hits")


def to_passages(found: object, backend: str, *, strict: bool = True) -> list[Passage]:
    """Passages without a source are credited to `backend`.

    If `strict`, a reply in which no text can be located is an error, not an empty result.
    """
    records = list(_records(found, backend))
    if strict and records and not any(map(_has_text_field, records)):
        fields = ", ".join(map(str, records[0]))[:200]
        raise SearchError(
            f"{backend} returned results with no text field (found: {fields}). "
            "Return strings, Documents, or dicts with 'text' and 'source'."
        )
    return [
        Passage(
            source=first_field(record, SOURCE_FIELDS)[:MAX_LABEL_CHARS] or backend,
            title=first_field(record, TITLE_FIELDS)[:MAX_LABEL_CHARS],
            text=text[:MAX_PASSAGE_CHARS],
        )
        for record in records
        if (text := first_field(record, TEXT_FIELDS))
    ]


def first_field(record: Mapping[str, Any], names: Iterable[str]) -> str:
    """The first of the named fields that is not blank, as text."""
    for name in names:
        value = record.get(name)
        if isinstance(value, list):
            value = " ".join(part.strip() for part in value if isinstance(part, str))
        if value is not None and (text := str(value).strip()):
            return encodable(text)
    return ""


def status_error(backend: str, status: int, detail: str) -> SurefootError:
    """What an HTTP status means for the run. 432 and 433 are Tavily's spent-plan codes."""
    message = f"{backend} failed with HTTP {status}: {detail}"
    if status == 401:
        return CredentialsError(f"{backend} refused the API key: {detail}")
    retryable = status in (408, 429) or status >= 500
    return SearchError(message, retryable=retryable, final=status in (403, 432, 433))


def _has_text_field(record: Mapping[str, Any]) -> bool:
    return any(name in record for name in TEXT_FIELDS)


def _records(found: object, backend: str) -> Iterator[Mapping[str, Any]]:
    match found:
        case None:
            return
        case str():
            yield from _json_records(found, backend) or [{"text": found}]
        case Document():
            yield {"id": found.id, **_lowered(found.metadata), "text": found.page_content}
        case (Document() as document, int() | float()):  # A vector store's (document, score).
            yield from _records(document, backend)
        case BaseMessage():
            yield from _records(str(found.text), backend)
        case BaseModel():
            yield from _records(dict(found), backend)
        case Mapping():
            yield from _mapping_records(_lowered(found), backend)
        case bytes():
            yield {"text": found.decode(errors="replace")}
        case Iterable():
            for item in found:
                yield from _records(item, backend)
        case _ if hasattr(found, "__dict__"):
            yield from _records(vars(found), backend)
        case _:
            yield {"text": str(found)}


def _mapping_records(found: dict[str, Any], backend: str) -> Iterator[Mapping[str, Any]]:
    lists = [found[name] for name in LIST_FIELDS if name in found]
    if found.get("error") and not any(lists) and not first_field(found, TEXT_FIELDS):
        raise _reported_error(found["error"], backend)
    if any(lists) or (lists and not _has_text_field(found)):
        yield from _records(next(filter(None, lists), None), backend)
    elif isinstance(metadata := found.get("metadata"), Mapping):
        yield {**_lowered(metadata), **found}
    elif found:
        yield found


def _json_records(text: str, backend: str) -> list[Mapping[str, Any]]:
    """Tools often serialise their results. JSON of any other shape is kept as text."""
    if text.lstrip().startswith(("[", "{")):
        with suppress(json.JSONDecodeError):
            records = list(_records(json.loads(text), backend)) or [{"text": ""}]
            return records if all(map(_has_text_field, records)) else []
    return []


def _lowered(record: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(name).lower(): value for name, value in record.items()}


def _reported_error(error: object, backend: str) -> SurefootError:
    """langchain-tavily returns its failures, with the status only in the message."""
    if isinstance(error, SurefootError):
        return error
    detail = " ".join(str(error).split())[:300] or type(error).__name__
    if status := re.search(r"\b(?:Error|HTTP|status)\W{1,3}([45]\d\d)\b", detail, re.IGNORECASE):
        return status_error(backend, int(status[1]), detail)
    return SearchError(f"{backend} failed: {detail}", retryable=isinstance(error, OSError))
