"""What a run was made from, in a form that changes when the content does and only then."""

import hashlib
import json
from pathlib import Path
from typing import Any

from langchain_core.runnables import Runnable

from surefoot.evals.log import Source
from surefoot.tools.documents import Documents
from surefoot.tools.documents.files import find_files


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def short_name(path: Path) -> str:
    """With its folder, since benchmarks all call their files "dev" or "test"."""
    return "/".join(path.expanduser().absolute().parts[1:][-2:])


def search_source(search: Any, backend: Runnable[str, Any]) -> Source:
    """Documents are known by their content. Of any other search we can know only the name."""
    if not isinstance(search, Documents):
        return Source(name=backend.get_name(), fingerprint=fingerprint(backend.get_name()))
    files, _ = find_files(search.path.expanduser().resolve())
    digests = sorted(
        _digest(file.path) for name, file in files.items() if name not in search.skipped
    )
    return Source(name=short_name(search.path), fingerprint=fingerprint([search.k, digests]))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
