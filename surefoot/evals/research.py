"""DeepResearch Bench: from its task file to the `{id, prompt, article}` lines its scorers take."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from langchain_core.runnables import Runnable
from pydantic import BaseModel, ValidationError, field_validator

from surefoot.config import MAX_QUESTION_CHARS
from surefoot.errors import UsageError
from surefoot.evals.record_files import field_name, json_records, text_of

FAILURES = ("model_error", "search_error", "overrun")


class Task(BaseModel):
    id: int | str
    prompt: str
    article: str | None = None

    @field_validator("id", mode="before")
    @classmethod
    def _whole_number(cls, given: Any) -> Any:
        """The benchmark's ids are numbers, which an export may write as "7" or 7.0."""
        number = re.fullmatch(r"\s*(0|-?[1-9][0-9]*)(\.0+)?\s*", str(given))
        return int(number[1]) if number else given

    @field_validator("prompt")
    @classmethod
    def _can_be_asked(cls, prompt: str) -> str:
        if not prompt.strip() or len(prompt) > MAX_QUESTION_CHARS:
            raise ValueError(f"it must have 1 to {MAX_QUESTION_CHARS:,} characters")
        return prompt


def read_tasks(path: Path) -> list[Task]:
    """Prompts stay as typed, since the scorers find an article by its prompt."""
    tasks: dict[int | str, Task] = {}
    with text_of(path) as text:
        for where, record in json_records(text):
            task = _task(where, record)
            if tasks.setdefault(task.id, task) is not task:
                raise UsageError(f"{where} uses the id {task.id!r} a second time.")
        if not tasks:
            raise UsageError("There are no tasks.")
    return list(tasks.values())


def _task(where: str, record: Any) -> Task:
    if not isinstance(record, Mapping):
        raise UsageError(f"{where} is not an object with an id and a prompt.")
    try:
        return Task.model_validate({field_name(name): value for name, value in record.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"{where}, {problem['loc'][0]}: {problem['msg']}.") from None


def write_articles(
    researcher: Runnable[Any, Any], tasks: Sequence[Task], out: Path
) -> Iterator[tuple[Task, dict[str, Any]]]:
    """Research each task that `out` lacks, and yield it with its result once it is saved.

    A task that a model or search failure cut short is yielded but not saved, so the next run
    tries it again.
    """
    has_articles = out.exists() and out.stat().st_size > 0
    saved = {task.id: task for task in read_tasks(out)} if has_articles else {}
    for task in tasks:
        if (old := saved.get(task.id)) and (old.prompt != task.prompt or old.article is None):
            raise UsageError(f"{out} holds something else under the id {task.id!r}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    for task in tasks:
        if task.id not in saved:
            result = researcher.invoke({"question": task.prompt})
            if result["stop_reason"] not in FAILURES:
                saved[task.id] = Task(id=task.id, prompt=task.prompt, article=result["report"])
                _replace(out, list(saved.values()))
            yield task, result


def _replace(out: Path, articles: Sequence[Task]) -> None:
    """All at once, so that a crash never leaves half a line."""
    partial = out.with_name(f"{out.name}.partial")
    partial.write_text("".join(f"{json.dumps(article.model_dump())}\n" for article in articles))
    partial.replace(out)
