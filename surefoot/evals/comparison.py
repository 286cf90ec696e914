"""Line runs up against each other, on the questions that they share."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from surefoot.errors import UsageError
from surefoot.evals.bootstrap import Estimate, estimate
from surefoot.evals.log import HEADER_FILE, Header, Row, Run, read_run
from surefoot.evals.methods import METHODS


class Level(NamedTuple):
    """A budget. Unlimited is infinity, so that levels sort."""

    tool_calls: float
    output_tokens: float

    def __str__(self) -> str:
        calls, tokens = ("unlimited" if n == math.inf else f"{n:,}" for n in self)
        return f"{calls} tool call{'s' * (self.tool_calls != 1)}, {tokens} output tokens"


class Entry(NamedTuple):
    """A method, with any settings that set it apart, at one budget."""

    label: str
    level: Level


Results = dict[Entry, dict[str, list[Row]]]  # the rows of each entry, by question set


def find_runs(folders: Iterable[str | os.PathLike[str]]) -> list[Run]:
    """The runs in or under these folders that have any rows."""
    found: dict[Path, Run] = {}
    for folder in folders:
        headers = sorted(Path(folder).expanduser().rglob(HEADER_FILE))
        if not headers:
            raise UsageError(f"There is no run in {folder}. `surefoot eval --out DIR` writes one.")
        found |= {path.resolve(): read_run(path.parent) for path in headers}
    if not (runs := [run for run in found.values() if run.rows]):
        raise UsageError("No run has finished a question yet.")
    return runs


def tabulate(runs: Sequence[Run]) -> Results:
    headers = [run.header for run in runs]
    names = _set_names(headers)
    results: Results = {}
    folders: dict[tuple[Entry, str], Path] = {}
    for run in sorted(runs, key=lambda run: _order(run.header)):
        limits = (run.header["settings"]["budget"][name] for name in Level._fields)
        level = Level(*(math.inf if limit is None else limit for limit in limits))
        entry, name = Entry(_label(run.header, headers), level), names[_set_key(run.header)]
        if (twin := folders.setdefault((entry, name), run.folder)) != run.folder:
            raise UsageError(f"{twin} and {run.folder} hold the same run. Leave one out.")
        results.setdefault(entry, {})[name] = run.rows
    return results


def shared(results: Results) -> Results:
    """In each question set, only the questions that every entry which ran that set has done."""
    common: dict[str, set[str]] = {}
    for sets in results.values():
        for name, rows in sets.items():
            ids = {row["id"] for row in rows}
            common[name] = common.get(name, ids) & ids

    def kept(name: str, rows: list[Row]) -> list[Row]:
        return sorted((row for row in rows if row["id"] in common[name]), key=lambda r: r["id"])

    return {
        entry: {name: kept(name, rows) for name, rows in sets.items() if common[name]}
        for entry, sets in results.items()
    }


def sets_in_common(results: Results) -> list[str]:
    first, *others = results.values()
    return sorted(set(first).intersection(*others))


def paired_difference(
    ours: Mapping[str, Sequence[Row]], theirs: Mapping[str, Sequence[Row]], names: Sequence[str]
) -> Estimate:
    """Our F1 less theirs, on rows that `shared` has lined up, resampled within each set."""
    pairs = (zip(ours[name], theirs[name], strict=True) for name in names)
    return estimate([[one["f1"] - other["f1"] for one, other in rows] for rows in pairs])


def _order(header: Header) -> tuple[int, int]:
    method = header["method"]
    return METHODS.index(method) if method in METHODS else len(METHODS), len(header["changes"])


def _label(header: Header, everyone: Sequence[Header]) -> str:
    """The method, its changed settings, and the model and limits where runs differ in them."""
    notes = dict(header["changes"])
    if any(other["model"] != header["model"] for other in everyone):
        notes["model"] = header["model"]
    for name, limit in header["settings"]["budget"].items():
        others = (other["settings"]["budget"].get(name) for other in everyone)
        if name not in Level._fields and any(other != limit for other in others):
            notes[name] = limit
    for name, value in header["model_options"].items():
        if any(other["model_options"].get(name) != value for other in everyone):
            notes[name] = value
    shown = (f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in notes.items())
    return " ".join([header["method"], *shown])


def _set_key(header: Header) -> tuple[str, str]:
    return header["questions"]["fingerprint"], header["search"]["fingerprint"]


def _set_names(headers: Sequence[Header]) -> dict[tuple[str, str], str]:
    """A question set is a file of questions together with what was searched for them."""
    sets = {_set_key(header): header for header in headers}
    pairs = {(header["questions"]["name"], header["search"]["name"]) for header in sets.values()}
    files = [file for file, _ in pairs]
    names: dict[tuple[str, str], str] = {}
    for key, header in sets.items():
        name = header["questions"]["name"]
        if files.count(name) > 1:
            name += f" over {header['search']['name']}"
        names[key] = f"{name} (set {len(names) + 1})" if name in names.values() else name
    return names
