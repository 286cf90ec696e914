"""Finds the separator, the header and the rows of a CSV file."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import multimode

from surefoot.tools.text_files import FENCE

SAMPLE_LINES = 50


def table_rows(lines: Iterator[str]) -> Iterator[tuple[int, list[str], list[str]]]:
    """(row number, column names, cells). Title rows, above the header, have no column names."""
    sample = list(islice(lines, SAMPLE_LINES))
    if sample and sample[0].startswith("sep="):  # Excel's hint, which it shows as no row.
        del sample[0]
    delimiter = max(",;\t|", key=lambda mark: _table_score(sample, mark))
    header_row = _header_row(_sample_rows(sample, delimiter))
    header: list[str] = []
    for number, row in _numbered_rows(chain(sample, lines), delimiter):
        cells = [cell.strip() for cell in row]
        if number == header_row:
            header = cells
        elif cells != header and not (len(cells) == 1 and FENCE.fullmatch(cells[0])):
            yield number, header, cells


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _numbered_rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """A stray quote is harmless within a line, but one left open would swallow the rows below."""
    row_lines: list[str] = []

    def noted(line: str) -> str:
        row_lines.append(line)
        return line

    number = 1
    try:
        for row in _reader(map(noted, lines), delimiter):
            if len(row_lines) > 1:
                list(_reader(row_lines, delimiter, strict=True))
            yield number, row
            number += 1
            row_lines.clear()
    except csv.Error:
        raise ValueError(
            f"stopped at row {number}, which has a quote left open or a cell over the limit of "
            f"{csv.field_size_limit():,} characters"
        ) from None


def _sample_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    """The rows above any fault, which is reported when it is reached."""
    rows = []
    with suppress(csv.Error):
        for row in _reader(lines, delimiter):
            rows.append(row)
    return rows


def _table_score(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows share a width above one, and that width. csv.Sniffer fails on title rows."""
    widths = [len(row) for row in _sample_rows(lines, delimiter) if len(row) > 1]
    return max(((widths.count(width), width) for width in widths), default=(0, 0))


def _header_row(rows: list[list[str]]) -> int:
    """The first row that is more than half as full as most: title rows above it are sparse."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = max(multimode(filter(None, filled)), default=0)
    return next((number for number, count in enumerate(filled, 1) if count > usual / 2), 0)
