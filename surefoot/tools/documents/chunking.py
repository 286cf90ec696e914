"""Cuts long text into passages, each a verbatim slice of it."""

import re
from collections.abc import Iterator

CHUNK_CHARS = 800
# Best first: paragraph, sentence, line, word. A full stop after an initial ends no sentence.
BOUNDARIES = (
    re.compile(r"\n[ \t]*\n"),
    re.compile(r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St))[.!?][\"'”’)]*\s|[。！？]"),
    re.compile(r"\n"),
    re.compile(r"\s"),
)
HEADING_OR_FENCE = re.compile(
    r"^(?P<fence>```|~~~)(?s:.*?)(?:^(?P=fence)|\Z)"
    r"|^(?P<marks>#{1,6})[ \t\u00a0]+(?P<heading>\S.*)"
    r"|^(?P<underlined>\S.*)\n={3,}[ \t]*$",
    re.MULTILINE,
)


def chunks(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        # A short tail stays with its paragraph rather than becoming a passage with no context.
        end = len(text) if len(text) - start <= CHUNK_CHARS * 1.25 else _cut(text, start)
        if chunk := text[start:end].strip():
            yield chunk
        start = end


def _cut(text: str, start: int) -> int:
    earliest, latest = start + CHUNK_CHARS // 3, start + CHUNK_CHARS
    for boundary in BOUNDARIES:
        if ends := [found.end() for found in boundary.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest


def sections(markdown: str, title: str) -> Iterator[tuple[str, str]]:
    """(title, text) for each section, where `title` holds until the first top-level heading.

    Lower headings stay in the text: "History" says less about a passage than the name above it.
    """
    headings = [found for found in HEADING_OR_FENCE.finditer(markdown) if not found["fence"]]
    top_level = min(map(_level, headings), default=1)
    start = body_start = 0
    for heading in headings:
        is_top = _level(heading) == top_level
        if markdown[body_start : heading.start()].strip():
            yield title, markdown[start : heading.start()]
            start = heading.start()
        elif is_top and body_start:  # A heading with nothing under it is still searchable.
            yield title, markdown[start:body_start].strip() or title
        if is_top:
            title = (heading["heading"] or heading["underlined"]).strip().removesuffix(" #")
            start = heading.end()
        body_start = heading.end()
    yield title, markdown[start:].strip() or (title if headings else "")


def _level(heading: re.Match[str]) -> int:
    return len(heading["marks"] or "#")
