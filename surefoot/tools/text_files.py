"""What the readers of documents, questions and tasks have in common."""

import re

import chardet

# Naming the likely encodings stops a short Western text from being taken for a rare code page.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256"),
    *("cp874", "cp932", "cp949", "cp950", "gb18030"),
)
# A line that opens or closes a Markdown code block, as data copied from a chat has.
FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)


def encoding_of(sample: bytes) -> str | None:
    """None if it is not text. ASCII counts as UTF-8, since more may follow the sample."""
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=ENCODINGS)
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]
