"""The text of a Word document, as it reads with all tracked changes accepted."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from docx import Document
from docx.oxml.ns import qn
from docx.table import Table
from docx.text.paragraph import Paragraph
from lxml import etree  # type: ignore[import-untyped]

REMOVED = ("w:del", "w:moveFrom")
# Tracked insertions, form controls and fields: python-docx does not look inside them.
WRAPPERS = ("w:ins", "w:moveTo", "w:sdt", "w:sdtContent", "w:smartTag", "w:fldSimple")


def title_and_text(path: Path, max_bytes: int) -> tuple[str, str]:
    _check_archive(path, max_bytes)
    document = Document(str(path))
    etree.strip_elements(document.element, *map(qn, REMOVED))
    etree.strip_tags(document.element, *map(qn, WRAPPERS))
    return document.core_properties.title.strip(), _text(document.iter_inner_content(), "\n\n")


def _check_archive(path: Path, max_bytes: int) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        raise ValueError(
            "it is damaged, has a password or is in the old .doc format: save it again as .docx"
        ) from None
    if unpacked > max_bytes:
        raise ValueError(f"larger, once unpacked, than the limit of {max_bytes // 10**6} MB")


def _text(blocks: Iterable[Paragraph | Table], gap: str) -> str:
    return gap.join(_table(block) if isinstance(block, Table) else block.text for block in blocks)


def _table(table: Table) -> str:
    rows = (dict.fromkeys(row.cells) for row in table.rows)  # A merged cell comes once per column.
    return "\n".join(
        " | ".join(_text(cell.iter_inner_content(), "\n").strip() for cell in row) for row in rows
    )
