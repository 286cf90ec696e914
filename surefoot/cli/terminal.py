"""Text that is safe to print."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Without the control characters by which retrieved text could drive the terminal."""
    return _CONTROL.sub("", text)


def plain(text: str) -> str:
    """Printable, and on one line."""
    return " ".join(printable(text).split())


def brief(text: str) -> str:
    line = plain(text)
    return line if len(line) <= 100 else line[:99] + "…"
