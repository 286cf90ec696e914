"""The worked examples that step prompts draw on, and a lenient reader for the replies."""

import re

from surefoot.state.records import Passage

BIRTHPLACE = "Where was the author of Grey Tide born?"
NOVEL = Passage(source="", title="Grey Tide", text="Grey Tide is a 1988 novel by Mara Voss.")
AUTHOR = Passage(source="", title="Mara Voss", text="Mara Voss (born in Tartu) is a writer.")
FOUNDING = "When was the firm that makes the Kite 4 founded?"
GLIDER = Passage(source="", title="Kite 4", text="The Kite 4 is a glider made by Arno Works.")

_SYNONYMS = {"query": "search", "finish": "answer", "reasoning": "thought"}
_LABEL = re.compile(
    r"\b(thought|reasoning|search|query|answer|finish|plan|fact|critique|verdict|action|observation)"
    r"(?: \d)?\**(?: ?[:：]\**|(?=\[))",
    re.IGNORECASE,
)


def fields(reply: str, unlabelled: str) -> dict[str, str]:
    """The first line under each label, in the order written. Takes `Search[x]` for `Search: x`."""
    opening, *rest = _LABEL.split(reply)
    found: dict[str, str] = {}
    for label, value in [*zip(rest[::2], rest[1::2], strict=True), (unlabelled, opening)]:
        if line := value.strip().partition("\n")[0].strip(' *[]"'):
            found.setdefault(_SYNONYMS.get(label.lower(), label.lower()), line)
    return found


def section(label: str, *lines: str) -> str:
    """A line of a request, or nothing if there is nothing to say."""
    return f"{label}: {text}" if (text := " ".join(filter(None, lines))) else ""
