"""Keyword search over a file or folder, from an index kept on disk."""

from surefoot.tools.documents.retriever import Documents

__all__ = ["Documents"]
