"""A run's folder: `run.json` says what was run, and `runs.jsonl` has a row for each question."""

import json
import os
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, TypeGuard

from filelock import FileLock, Timeout

from surefoot.errors import UsageError
from surefoot.state.records import Repair, Signals, Spend

FORMAT_VERSION = 1
HEADER_FILE = "run.json"
ROWS_FILE = "runs.jsonl"


class Source(TypedDict):
    name: str
    fingerprint: str


class Header(TypedDict):
    version: int
    model: str
    model_options: dict[str, Any]
    method: str
    settings: dict[str, Any]
    changes: dict[str, Any]  # the settings, budget aside, that differ from the method's own
    questions: Source
    search: Source


class Attempt(TypedDict):
    """What a method made of one question."""

    answer: str | None
    best_guess: str | None
    confidence: float | None
    calibrated: bool
    signals: Signals | None
    step_confidences: list[float | None]
    repair: Repair | None
    spent: Spend
    model_calls: int
    stop_reason: str | None
    error: str | None
    actions: list[str]
    retrieved: list[str]


class Row(Attempt):
    id: str
    question: str
    gold: list[str]
    method: str
    em: float
    f1: float
    over_budget: bool
    seconds: float
    replayed: int  # model calls that the cache answered


class EpisodeRow(Row):
    """A task of an environment. `em` and `f1` repeat `success` and `reward`, for the reports."""

    success: bool
    reward: float
    steps: int
    trials: int


def is_episode(row: Row) -> TypeGuard[EpisodeRow]:
    return "success" in row


@dataclass(frozen=True)
class Run:
    folder: Path
    header: Header
    rows: list[Row]


def read_run(folder: str | os.PathLike[str]) -> Run:
    """Safe to call while the run is being written."""
    path = Path(folder)
    return Run(path, _read_header(path / HEADER_FILE), _read_rows(path / ROWS_FILE))


class Log:
    """Appends rows, each on disk before the next. Get one from `open_log`."""

    def __init__(self, path: Path) -> None:
        self.rows = {row["id"]: row for row in _read_rows(path)}
        self._path = path
        self._lock = threading.Lock()

    def add(self, row: Row) -> None:
        with self._lock, self._path.open("ab") as file:
            file.write(_encode(row) + b"\n")
            file.flush()
            os.fsync(file.fileno())
            self.rows[row["id"]] = row

    def keep(self, ids: Iterable[str]) -> None:
        """Rewrite the file with these rows alone, in this order."""
        with self._lock:
            self.rows = {name: self.rows[name] for name in ids if name in self.rows}
            _replace(self._path, b"".join(_encode(row) + b"\n" for row in self.rows.values()))

    def forget_failures(self, ids: Collection[str]) -> None:
        """Make way for another try at these questions. A torn last line goes too."""
        self.keep([name for name, row in self.rows.items() if not (row["error"] and name in ids)])


@contextmanager
def open_log(folder: Path, header: Header) -> Iterator[Log]:
    """Start a run in `folder`, or resume the same run there, as its only writer."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise UsageError(f"Another evaluation is writing to {folder}.") from None
    with lock:
        log = Log(folder / ROWS_FILE)
        if log.rows or (folder / HEADER_FILE).exists():
            earlier = _read_header(folder / HEADER_FILE)
            # A run that never got a row, say for a misspelt model, has nothing to be mixed with.
            if log.rows and (difference := _difference(earlier, header)):
                raise UsageError(f"{folder} holds a run with {difference}. Use another folder.")
        _replace(folder / HEADER_FILE, _encode(header, indent=2) + b"\n")
        yield log


def _difference(earlier: Header, header: Header) -> str | None:
    for part in ("questions", "search"):
        if earlier[part]["fingerprint"] != header[part]["fingerprint"]:
            what = "questions" if part == "questions" else "documents or search"
            return f"other {what} ({earlier[part]['name']}, as it was then)"
    before, now = _choices(earlier), _choices(header)
    changed = (name for name in before if name in now and before[name] != now[name])
    return next((f"{name}={before[name]}, not {now[name]}" for name in changed), None)


def _choices(header: Header) -> dict[str, Any]:
    return {
        "method": header["method"],
        "model": header["model"],
        "model_options": header["model_options"],
        **header["settings"]["budget"],
        **header["settings"],
    }


def _read_header(path: Path) -> Header:
    try:
        header: Header = json.loads(path.read_bytes())
        if header["version"] > FORMAT_VERSION:
            raise UsageError(f"A newer surefoot wrote {path}. Upgrade to read it.")
        _require(header, Header.__required_keys__)
    except FileNotFoundError:
        raise UsageError(f"{path.parent} has no {HEADER_FILE}, so it is not a run.") from None
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        raise UsageError(f"{path} is damaged, or was not written by surefoot eval.") from None
    return header


def _read_rows(path: Path) -> list[Row]:
    rows: list[Row] = []
    lines = path.read_bytes().split(b"\n") if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                rows.append(_require(json.loads(line), Row.__required_keys__))
        except (ValueError, KeyError, TypeError):
            if number < len(lines):  # Only a line with no newline can have been torn by a kill.
                raise UsageError(f"Line {number} of {path} is not a row of a run.") from None
    return rows


def _require(record: Any, keys: frozenset[str]) -> Any:
    if missing := keys.difference(record):
        raise KeyError(missing)
    return record


def _encode(record: Mapping[str, Any], indent: int | None = None) -> bytes:
    # A lone surrogate becomes the JSON escape that stands for it.
    return json.dumps(record, ensure_ascii=False, indent=indent).encode(errors="backslashreplace")


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
