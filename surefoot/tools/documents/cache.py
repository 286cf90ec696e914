"""Keeps a folder's index on disk in step with its files.

A manifest beside the index lists the files it holds. One process updates the pair at a time.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import TypedDict

import platformdirs
import tantivy
from filelock import FileLock

from surefoot.errors import UsageError
from surefoot.tools.documents import index
from surefoot.tools.documents.files import File
from surefoot.tools.documents.readers import Unreadable, read

# Raise this when the schema, the terms or the passages cut from a file change.
FORMAT_VERSION = 3
WRITER_HEAP_BYTES = 128_000_000


class Entry(TypedDict):
    stamp: str | None  # None: read the file again, whether or not it changes.
    problem: str | None


Manifest = dict[str, Entry]


def open_index(root: Path, files: dict[str, File]) -> tuple[index.Snapshot, dict[str, str]]:
    """The up-to-date index of `files`, and the problem with each that was not read in full."""
    folder = _folder_for(root)
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            engine, manifest = _load(folder)
            manifest = _update(engine, manifest, files, folder)
            snapshot = index.Snapshot(engine)
    except (OSError, ValueError) as error:  # tantivy reports I/O failures as ValueError.
        raise UsageError(
            f"Cannot keep the index in {folder}: {error}. "
            "Set SUREFOOT_CACHE_DIR to a writable folder."
        ) from error
    problems = {name: entry["problem"] for name, entry in manifest.items() if entry["problem"]}
    return snapshot, dict(sorted(problems.items()))


def _folder_for(root: Path) -> Path:
    cache = os.getenv("SUREFOOT_CACHE_DIR") or platformdirs.user_cache_dir("surefoot")
    digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
    # Hidden, so that indexing a folder which contains the cache passes over it.
    return Path(cache).expanduser() / ".indexes" / f"v{FORMAT_VERSION}-{digest}"


def _load(folder: Path) -> tuple[tantivy.Index, Manifest]:
    """What is missing or damaged is started afresh: it is only a cache."""
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        return index.load(folder), manifest
    except (FileNotFoundError, ValueError):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        return index.create(folder), {}


def _update(
    engine: tantivy.Index, manifest: Manifest, files: dict[str, File], folder: Path
) -> Manifest:
    current = {
        name: entry
        for name, entry in manifest.items()
        if name in files and entry["stamp"] == files[name].stamp
    }
    stale = sorted((manifest.keys() | files.keys()) - current.keys())
    if not stale:
        return current
    # Listed as unfinished first, so that wherever a crash falls the next run redoes or drops them.
    _save(current | {name: Entry(stamp=None, problem=None) for name in stale}, folder)
    writer = engine.writer(WRITER_HEAP_BYTES, num_threads=1)
    try:
        for name in stale:
            index.forget(writer, name)
            if name in files:
                current[name] = _add_file(writer, name, files[name])
        writer.commit()
    finally:
        writer.wait_merging_threads()  # Releases tantivy's lock and drops what is uncommitted.
    _save(current, folder)
    return current


def _add_file(writer: tantivy.IndexWriter, name: str, file: File) -> Entry:
    try:
        for position, passage in enumerate(read(file.path, name)):
            index.add(writer, name, position, passage)
    except Unreadable as problem:
        return Entry(stamp=None if problem.temporary else file.stamp, problem=str(problem))
    return Entry(stamp=file.stamp, problem=None)


def _save(manifest: Manifest, folder: Path) -> None:
    draft = folder / "manifest.draft"
    draft.write_text(json.dumps(manifest), encoding="utf-8")
    draft.replace(folder / "manifest.json")
