"""Finds the files to index."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from surefoot.encoding import encodable
from surefoot.tools.documents.readers import READERS

UNSUPPORTED = "not a supported file type"
HIDDEN_PREFIXES = (".", "~$")  # Word keeps a "~$" lock file beside an open document.


class File(NamedTuple):
    path: Path
    stamp: str  # Changes whenever the content does.


def find_files(root: Path) -> tuple[dict[str, File], dict[str, str]]:
    """The files to read, and the reason for passing over each other one, by relative name."""
    files: dict[str, File] = {}
    skipped: dict[str, str] = {}

    def name_of(path: Path) -> str:
        return encodable(path.name if path == root else path.relative_to(root).as_posix())

    def note(error: OSError) -> None:
        skipped[name_of(Path(error.filename))] = error.strerror or str(error)

    for path in _walk(root, note) if root.is_dir() else [root]:
        try:
            status = path.stat()
        except OSError as error:
            note(error)
            continue
        if stat.S_ISDIR(status.st_mode):
            skipped[name_of(path)] = "links to folders are not followed"
        elif stat.S_ISREG(status.st_mode) and path.suffix.lower() in READERS:
            # ctime catches an edit whose mtime was put back, as `cp -p` and `rsync -t` do.
            stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            files[name_of(path)] = File(path, stamp)
        else:
            skipped[name_of(path)] = UNSUPPORTED
    return files, skipped


def _walk(root: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    for parent, folders, names in os.walk(root, onerror=on_error):
        folders[:] = _visible(folders)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in _visible(names) + links)


def _visible(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith(HIDDEN_PREFIXES))
