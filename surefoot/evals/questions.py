"""Read questions and their accepted answers from JSON, JSONL, CSV or TSV."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import chardet

from surefoot.config import MAX_QUESTION_CHARS
from surefoot.errors import UsageError
from surefoot.tools.documents.readers import ENCODINGS

MAX_FILE_BYTES = 1_000_000_000
DELIMITERS = ",;\t|"

ID_FIELDS = ("id", "_id", "question_id", "qid", "idx")
QUESTION_FIELDS = ("question", "questions", "query")
ANSWER_FIELDS = ("answer", "answers", "golden_answers", "gold", "expected_answer")
ALIAS_FIELDS = ("answer_aliases", "aliases")

Located = tuple[str, Any]  # where a record is, in words, and the record


class Question(NamedTuple):
    id: str
    text: str
    gold: tuple[str, ...]


def read_questions(path: str | os.PathLike[str]) -> list[Question]:
    """The file's questions, in order. The format is told from the content, not the name."""
    try:
        text = _text(Path(path).expanduser())
        records = _json_records(text) if re.match(r"\s*(\{|\[\s*[{\]])", text) else _rows(text)
        return parse_questions(records)
    except (UsageError, UnicodeError) as error:
        raise UsageError(f"{path}: {error}") from None


def parse_questions(records: Iterable[Located]) -> list[Question]:
    """A missing id becomes the question's position, and a repeated one gains that as a suffix."""
    questions: dict[str, Question] = {}
    for position, (where, record) in enumerate(records, 1):
        question = _question(where, record)
        name = question.id or str(position)
        while name in questions:
            name += f"#{position}"
        questions[name] = question._replace(id=name)
    if not questions:
        raise UsageError("There are no questions.")
    return list(questions.values())


def _question(where: str, record: Any) -> Question:
    if not isinstance(record, Mapping):
        raise UsageError(f"{where} is not an object with a question and an answer.")
    fields = {_field_name(name): value for name, value in record.items()}

    def first(names: tuple[str, ...]) -> list[str]:
        return next(filter(None, (_strings(where, fields.get(name)) for name in names)), [])

    texts, answers = first(QUESTION_FIELDS), first(ANSWER_FIELDS)
    if len(texts) != 1:
        raise UsageError(f"{where} needs one question, in a field named 'question'.")
    if len(texts[0]) > MAX_QUESTION_CHARS:
        raise UsageError(f"{where} has a question of over {MAX_QUESTION_CHARS:,} characters.")
    if not answers:
        raise UsageError(f"{where} has no answer to score against, in a field named 'answer'.")
    gold = dict.fromkeys(answers + first(ALIAS_FIELDS))
    return Question("".join(first(ID_FIELDS)), texts[0], tuple(gold))


def _field_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def _strings(where: str, value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [text for item in value for text in _strings(where, item)]
    if isinstance(value, Mapping):
        raise UsageError(f"{where} has an object where text or a list of texts belongs.")
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    text = "" if value is None else " ".join(str(value).split())
    return [text] if text else []


def _text(path: Path) -> str:
    if not path.exists() or path.is_dir():
        raise UsageError("There is no such file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"The file is over the limit of {MAX_FILE_BYTES:,} bytes.")
    data = path.read_bytes()
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS.split())
    if found["encoding"] is None:
        raise UsageError("This is not a text file. Save it as CSV or JSONL.")
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"]).read()


def _json_records(text: str) -> Iterator[Located]:
    """One array, or objects one after another. Numbers keep their spelling: 2.50 is not 2.5."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)
    content, end, line = re.compile(r"\S"), 0, 1
    while found := content.search(text, end):
        first_line = line + text.count("\n", end, found.start())
        try:
            value, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise UsageError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
        if isinstance(value, list):
            yield from ((f"Record {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"Line {first_line}", value
        line = first_line + text.count("\n", found.start(), end)


def _rows(text: str) -> Iterator[Located]:
    lines = io.StringIO(text).readlines()
    above, delimiter, header = _header(lines)
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    for cells in _checked(reader, above):
        where = f"Line {above + reader.line_num}"
        if any(cell.strip() for cell in cells[len(header) :]):
            raise UsageError(f"{where} has more cells than the header. Quote any {delimiter!r}.")
        if any(map(str.strip, cells)) and list(map(_field_name, cells)) != header:
            record: dict[str, list[str]] = {}
            for name, cell in zip(header, cells, strict=False):
                record.setdefault(name, []).append(cell)
            yield where, record


def _checked(reader: Any, above: int) -> Iterator[list[str]]:
    try:
        yield from reader
    except csv.Error as error:
        raise UsageError(f"Line {above + reader.line_num} is not valid CSV: {error}.") from None


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and names. Whatever is above it is a title."""
    for number, line in enumerate(lines[:100], 1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            names = list(map(_field_name, cells))
            if set(names) & set(QUESTION_FIELDS) and set(names) & set(ANSWER_FIELDS):
                return number, delimiter, names
    raise UsageError("Expected JSON, JSONL, or a table with the columns 'question' and 'answer'.")
