"""DeepResearch Bench: from its task file to the `{id, prompt, article}` lines its scorers take."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from langchain_core.runnables import Runnable
from pydantic import BaseModel, ValidationError, field_validator

from surefoot.config import MAX_QUESTION_CHARS
from surefoot.errors import UsageError

FAILURES = ("model_error", "search_error", "overrun")


class Task(BaseModel):
    id: int | str
    prompt: str
    article: str | None = None

    @field_validator("prompt")
    @classmethod
    def _can_be_asked(cls, prompt: str) -> str:
        if not prompt.strip() or len(prompt) > MAX_QUESTION_CHARS:
            raise ValueError(f"it must have 1 to {MAX_QUESTION_CHARS:,} characters")
        return prompt


def read_tasks(path: Path) -> list[Task]:
    tasks: dict[int | str, Task] = {}
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            task = Task.model_validate_json(line)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ", ".join([f"{path}, line {number}", *map(str, problem["loc"][:1])])
            raise UsageError(f"{where}: {problem['msg']}.") from None
        if tasks.setdefault(task.id, task) is not task:
            raise UsageError(f"{path}, line {number}: the id {task.id!r} is used twice.")
    return list(tasks.values())


def write_articles(
    researcher: Runnable[Any, Any], tasks: Sequence[Task], out: Path
) -> Iterator[tuple[Task, dict[str, Any]]]:
    """Research each task that `out` lacks, and yield it with its result once it is saved.

    A task that a model or search failure cut short is yielded but not saved, so the next run
    tries it again.
    """
    saved = {task.id: task for task in read_tasks(out)} if out.exists() else {}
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
