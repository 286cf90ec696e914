"""The records in a JSON, JSONL or CSV file, each with the place where it stands."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from surefoot.errors import UsageError
from surefoot.tools.text_files import FENCE, encoding_of

MAX_FILE_BYTES = 1_000_000_000
DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 100
JSON_START = re.compile(r"\s*(\{|\[\s*[{\]]|/[/*])")
QUOTING = 'Put a cell that holds a separator or a " in quotes, and write each " in it as "".'

Located = tuple[str, Any]  # where a record is, in words, and the record


@contextmanager
def text_of(path: str | os.PathLike[str]) -> Iterator[str]:
    """The file's text. Whatever is found wrong with it inside the block is told with its name."""
    try:
        yield _text(Path(path).expanduser())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.") from None
    except UnicodeError as error:
        raise UsageError(f"{path}: {error}. Save it as UTF-8.") from None
    except RecursionError:
        raise UsageError(f"{path}: The JSON is nested too deeply.") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _text(path: Path) -> str:
    if not path.exists() or path.is_dir():
        raise UsageError("There is no such file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"The file is over the limit of {MAX_FILE_BYTES:,} bytes.")
    data = path.read_bytes()
    if (encoding := encoding_of(data)) is None:
        raise UsageError("This is not a text file. Save it as CSV or JSONL.")
    text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    return FENCE.sub("", text) if text.lstrip().startswith("```") else text


def field_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def json_records(text: str) -> Iterator[Located]:
    """One array, or objects one after another.

    Numbers keep their spelling: 2.50 is not 2.5. NaN is how pandas writes a missing value.
    """
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)
    content, end, line = re.compile(r"\S"), 0, 1
    while found := content.search(text, end):
        first_line = line + text.count("\n", end, found.start())
        try:
            value, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise UsageError(_json_problem(error, first_line)) from None
        if isinstance(value, list):
            yield from ((f"Record {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"Line {first_line}", value
        line = first_line + text.count("\n", found.start(), end)


def _json_problem(error: json.JSONDecodeError, first_line: int) -> str:
    """A record that was cut short is noticed only on a later line, so both lines are named."""
    cause = error.msg.removesuffix(" at")
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        cause = "JSON has no comments"
    elif error.doc[: error.pos + 1].rstrip("]}").rstrip().endswith(","):
        cause = "there is a comma with nothing after it"
    start = "" if error.lineno == first_line else f" The value begins on line {first_line}."
    return f"Line {error.lineno} is not valid JSON: {cause}.{start}"


def table_records(text: str, required: Sequence[Sequence[str]]) -> Iterator[Located]:
    """Each row as a list of cells by column name. The header has one name of each `required`."""
    lines = io.StringIO(text).readlines()
    above, delimiter, header = _header(lines, required)
    for where, cells in _rows(lines, above, delimiter):
        if any(cell.strip() for cell in cells[len(header) :]):
            raise UsageError(f"{where} has more cells than the header has names. {QUOTING}")
        if any(map(str.strip, cells)) and _names(cells) != header:
            record: dict[str, list[str]] = {}
            for name, cell in zip(header, cells, strict=False):
                record.setdefault(name, []).append(cell)
            yield where, record


def _rows(lines: list[str], above: int, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    where = f"Line {above + 1}"
    try:
        for cells in reader:
            yield where, cells
            where = f"Line {above + reader.line_num + 1}"
    except csv.Error as error:
        if "field limit" in str(error):
            limit = f"{csv.field_size_limit():,} characters"
            raise UsageError(f"{where} has a cell of over {limit}, or an open quote.") from None
        raise UsageError(f"{where} is not valid CSV: a quote is out of place. {QUOTING}") from None


def _header(lines: list[str], required: Sequence[Sequence[str]]) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and names. Whatever is above it is a title."""
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            names = _names(cells)
            if all(set(names) & set(choices) for choices in required):
                return number, delimiter, names
    columns = " and ".join(repr(choices[0]) for choices in required)
    raise UsageError(f"Expected JSON, JSONL, or a table with the columns {columns}.")


def _names(cells: list[str]) -> list[str]:
    """Separators at the end name no column: a cell under them has spilled from its own."""
    names = list(map(field_name, cells))
    while names and not names[-1]:
        names.pop()
    return names
