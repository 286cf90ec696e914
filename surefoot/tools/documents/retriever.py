"""The `Documents` retriever."""

import logging
import os
from pathlib import Path
from typing import Any

from langchain_core.documents import Document
from pydantic import Field, PrivateAttr

from surefoot.errors import UsageError
from surefoot.tools.documents.cache import open_index
from surefoot.tools.documents.files import UNSUPPORTED, find_files
from surefoot.tools.documents.index import Snapshot
from surefoot.tools.documents.readers import READERS
from surefoot.tools.options import StrictRetriever

logger = logging.getLogger("surefoot.documents")


class Documents(StrictRetriever):
    """Searches the files at `path` as they were when it was constructed, `k` passages a query."""

    path: Path
    k: int = Field(default=5, ge=1)

    _snapshot: Snapshot = PrivateAttr()
    _skipped: dict[str, str] = PrivateAttr()

    def __init__(self, path: str | os.PathLike[str], k: int = 5, **options: Any) -> None:
        super().__init__(path=path, k=k, **options)
        root = Path(os.path.realpath(self.path.expanduser()))
        if path == "" or not os.path.exists(root):  # noqa: PTH110 - Path.exists can raise.
            raise UsageError(f"No such file or folder: {str(path)!r}.")
        files, passed_over = find_files(root)
        self._snapshot, unread = open_index(root, files)
        self._skipped = dict(sorted(passed_over.items())) | unread
        if not self._snapshot.size:
            raise UsageError(_nothing_readable(self.path, unread or passed_over))
        _warn_about(self._skipped)

    @property
    def skipped(self) -> dict[str, str]:
        """Each file that could not be read, wholly or in part, with the reason."""
        return dict(self._skipped)

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        return [
            Document(found["text"], metadata={"source": found["source"], "title": found["title"]})
            for found in self._snapshot.search(query, self.k)
        ]


def _nothing_readable(path: Path, skipped: dict[str, str]) -> str:
    example = next((f" ({name}: {reason})" for name, reason in skipped.items()), "")
    return f"Nothing to search in {path}{example}. Supported: {' '.join(READERS)}"


def _warn_about(skipped: dict[str, str]) -> None:
    """Files of other types share a line, since a folder may hold thousands of images."""
    others = [name for name, reason in skipped.items() if reason == UNSUPPORTED]
    if others:
        more = f" and {len(others) - 10} more" if len(others) > 10 else ""
        logger.warning("Skipped %s%s: %s", ", ".join(others[:10]), more, UNSUPPORTED)
    for name, reason in skipped.items():
        if reason != UNSUPPORTED:
            logger.warning("Could not read %s: %s", name, reason)
