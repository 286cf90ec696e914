"""Read questions and their accepted answers from JSON, JSONL, CSV or TSV."""

import ast
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from surefoot.config import MAX_QUESTION_CHARS
from surefoot.encoding import encodable
from surefoot.errors import UsageError
from surefoot.evals.record_files import (
    JSON_START,
    Located,
    field_name,
    json_records,
    table_records,
    text_of,
)

ID_FIELDS = ("id", "_id", "question_id", "qid", "idx")
QUESTION_FIELDS = ("question", "questions", "query")
ANSWER_FIELDS = ("answer", "answers", "golden_answers", "gold", "expected_answer")
ALIAS_FIELDS = ("answer_aliases", "aliases")
QUOTED = "|".join(rf"{mark}(?:[^{mark}\\]|\\.)*{mark}" for mark in "\"'")
LIST_OF_TEXTS = re.compile(rf"\[\s*(?:(?:{QUOTED})[,\s]*)*\]")
SPREADSHEET_ERRORS = ("#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#N/A")


class Question(NamedTuple):
    id: str
    text: str
    gold: tuple[str, ...]


def read_questions(path: str | os.PathLike[str]) -> list[Question]:
    """The file's questions, in order. The format is told from the content, not the name."""
    with text_of(path) as text:
        if not text.strip():
            raise UsageError("The file is empty.")
        return parse_questions(json_records(text) if JSON_START.match(text) else _rows(text))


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
    fields = {field_name(name): value for name, value in record.items()}

    def first(names: tuple[str, ...]) -> list[str]:
        return next(filter(None, (_strings(where, fields.get(name)) for name in names)), [])

    texts, answers = first(QUESTION_FIELDS), first(ANSWER_FIELDS)
    if len(texts) != 1:
        found = ", ".join(fields)[:200] or "none"
        raise UsageError(
            f"{where} needs one question, in a field named 'question'. Its fields: {found}."
        )
    if len(texts[0]) > MAX_QUESTION_CHARS:
        raise UsageError(f"{where} has a question of over {MAX_QUESTION_CHARS:,} characters.")
    if not answers:
        raise UsageError(f"{where} has no answer to score against, in a field named 'answer'.")
    gold = dict.fromkeys(answers + first(ALIAS_FIELDS))
    return Question("".join(first(ID_FIELDS)), texts[0], tuple(gold))


def _strings(where: str, value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [text for item in value for text in _strings(where, item)]
    if isinstance(value, Mapping):
        raise UsageError(f"{where} has an object where text or a list of texts belongs.")
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    text = "" if value is None else " ".join(encodable(str(value)).replace("\0", " ").split())
    return [text] if text else []


def _rows(text: str) -> Iterator[Located]:
    for where, row in table_records(text, [QUESTION_FIELDS, ANSWER_FIELDS]):
        for name in row.keys() & {*QUESTION_FIELDS, *ANSWER_FIELDS, *ALIAS_FIELDS}:
            cells = [cell.strip() for cell in row[name]]
            if error := next((cell for cell in cells if cell in SPREADSHEET_ERRORS), None):
                raise UsageError(
                    f"{where} has the spreadsheet error {error} under {name!r}. "
                    "Format the column as text, and enter the value again."
                )
            row[name] = cells if name in QUESTION_FIELDS else list(map(_answers_in, cells))
        yield where, row


def _answers_in(cell: str) -> list[str]:
    """A list of texts exported to a table lands in one cell, as JSON or as pandas prints it."""
    if LIST_OF_TEXTS.fullmatch(cell):
        # One by one, since an array is printed without commas.
        with suppress(ValueError, SyntaxError):
            return [
                json.loads(text) if text[0] == '"' else ast.literal_eval(text)
                for text in re.findall(QUOTED, cell)
            ]
    return [cell]
