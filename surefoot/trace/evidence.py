"""Passages as the page shows them: quotes marked, and sources linked only where that is safe."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from surefoot.state.records import Citation, Passage

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)


class Span(NamedTuple):
    text: str
    quoted: bool


def marked(passage: Passage, citations: Sequence[Citation]) -> list[Span]:
    """The passage's text, cut where its quotes start and end. Quotes that overlap are merged."""
    text, origin = passage["text"], (passage["source"], passage["title"])
    quoted: set[int] = set()
    for citation in citations:
        start = text.find(citation["quote"])
        if start >= 0 and (citation["source"], citation["title"]) == origin:
            quoted.update(range(start, start + len(citation["quote"])))
    return [
        Span("".join(text[index] for index in run), is_quoted)
        for is_quoted, run in groupby(range(len(text)), quoted.__contains__)
    ]


def is_web_address(source: str) -> bool:
    return bool(_WEB_ADDRESS.fullmatch(source))
