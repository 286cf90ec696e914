"""One reader for each file type: given a path and the name to cite, it yields passages."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import TextIO

from surefoot.encoding import encodable
from surefoot.state.records import Passage
from surefoot.tools.documents.chunking import chunks, sections
from surefoot.tools.documents.tables import table_rows
from surefoot.tools.results import TEXT_FIELDS, TITLE_FIELDS, first_field
from surefoot.tools.text_files import FENCE, encoding_of

MAX_FILE_BYTES = 100_000_000  # For the types that are read whole.
MAX_LINE_CHARS = 10_000_000
MAX_TITLE_CHARS = 300
WHOLE_RECORD_CHARS = 2_500
ENCODING_SAMPLE_BYTES = 4_000_000
ID_FIELDS = ("id", "_id", "doc_id", "docid", "pid", "url")
FRONT_MATTER_TITLE = re.compile(r"\s*---[ \t]*\n(?:(?!---).*\n){0,50}?title:(.+)\n")
# What Word and PowerPoint put in a PDF when the author gave no title.
STOCK_PDF_TITLE = re.compile(r"Microsoft \w+ - |PowerPoint Presentation$|untitled$", re.IGNORECASE)
HTML_BLOCKS = "p div li dt dd tr h1 h2 h3 h4 h5 h6 pre blockquote section article caption"


class Unreadable(Exception):
    """A file, or part of one, was not read. `temporary`: the cause lies outside the file."""

    def __init__(self, reason: str, *, temporary: bool = False) -> None:
        super().__init__(reason)
        self.temporary = temporary


def read(path: Path, name: str) -> Iterator[Passage]:
    """Yield the passages that can be read, then raise `Unreadable` if anything could not."""
    reader = READERS[path.suffix.lower()]
    try:
        if reader not in (read_jsonl, read_csv) and path.stat().st_size > MAX_FILE_BYTES:
            raise Unreadable(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        passages = reader(path, name)
        if (first := next(passages, None)) is None:
            hint = " (a scan needs OCR first)" if reader is read_pdf else ""
            raise Unreadable(f"it holds no text{hint}")
        yield from chain([first], passages)
    except Unreadable:
        raise
    except ImportError as error:
        remedy = f"{path.suffix} files need: pip install 'surefoot[documents]'"
        raise Unreadable(remedy, temporary=True) from error
    except UnicodeDecodeError as error:
        raise Unreadable(f"not all of it is {error.encoding}: save it as UTF-8") from error
    except Exception as error:  # Parsers raise all kinds, and one bad file must not stop the rest.
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise Unreadable(reason, temporary=isinstance(error, OSError)) from error


def read_text(path: Path, name: str) -> Iterator[Passage]:
    return _passages(name, path.stem, _whole_text(path))


def read_markdown(path: Path, name: str) -> Iterator[Passage]:
    markdown = _whole_text(path)
    declared = FRONT_MATTER_TITLE.match(markdown)
    for title, text in sections(markdown, declared[1].strip(" '\"") if declared else path.stem):
        yield from _passages(name, title, text)


def read_jsonl(path: Path, name: str) -> Iterator[Passage]:
    bad_lines = first_bad_line = 0
    with _open_text(path) as file:
        for number, line in enumerate(_lines(file), start=1):
            record = _json_record(line)
            if any(field in record for field in TEXT_FIELDS):
                source = f"{name}#{first_field(record, ID_FIELDS) or f'line={number}'}"
                title, text = first_field(record, TITLE_FIELDS), first_field(record, TEXT_FIELDS)
                yield from _record_passages(source, title, text)
            elif line.strip() and not FENCE.match(line):
                bad_lines += 1
                first_bad_line = first_bad_line or number
    if bad_lines:
        raise Unreadable(
            f"left out {bad_lines} line(s), starting at line {first_bad_line}: "
            'each line must be one JSON object with a "text" field'
        )


def read_csv(path: Path, name: str) -> Iterator[Passage]:
    """A row is one passage of "column: value" lines, since a value means little on its own."""
    with _open_text(path) as file:
        for number, header, cells in table_rows(_lines(file)):
            pairs = [(key, cell) for key, cell in zip_longest(header, cells) if cell]
            title = first_field({str(key).lower(): cell for key, cell in pairs}, TITLE_FIELDS)
            text = "\n".join(f"{key}: {cell}" if key else cell for key, cell in pairs)
            yield from _record_passages(f"{name}#row={number}", title or path.stem, text)


def read_pdf(path: Path, name: str) -> Iterator[Passage]:
    from pypdf import PdfReader

    with PdfReader(path) as pdf:
        if pdf.is_encrypted and not pdf.decrypt(""):
            raise Unreadable("it needs a password: save a copy without one")
        title = str((pdf.metadata and pdf.metadata.title) or "").strip()
        if not title or STOCK_PDF_TITLE.match(title):
            title = path.stem
        for number, page in enumerate(pdf.pages, start=1):
            yield from _passages(f"{name}#page={number}", title, page.extract_text())


def read_word(path: Path, name: str) -> Iterator[Passage]:
    from surefoot.tools.documents.word import title_and_text

    title, text = title_and_text(path, MAX_FILE_BYTES)
    return _passages(name, title or path.stem, text)


def read_html(path: Path, name: str) -> Iterator[Passage]:
    from bs4 import BeautifulSoup

    # Line breaks in the source mean nothing; those of the page are put in below.
    page = BeautifulSoup(" ".join(_whole_text(path).split()), "lxml")
    headings = (heading.get_text().strip() for heading in (page.title, page.h1) if heading)
    title = next(filter(None, headings), "")
    for unseen in page(["title", "script", "style", "template", "noscript", "nav"]):
        unseen.extract()
    for block in page(HTML_BLOCKS.split()):
        block.insert(0, "\n")
        block.append("\n")
    for gap in page(["br", "td", "th"]):
        gap.append("\n" if gap.name == "br" else " ")
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.strip, page.get_text().split("\n"))))
    return _passages(name, title or path.stem, text)


READERS: dict[str, Callable[[Path, str], Iterator[Passage]]] = {
    ".txt": read_text,
    ".rst": read_text,
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".csv": read_csv,
    ".tsv": read_csv,
    ".pdf": read_pdf,
    ".docx": read_word,
    ".html": read_html,
    ".htm": read_html,
}


def _open_text(path: Path) -> TextIO:
    with path.open("rb") as file:
        sample = file.read(ENCODING_SAMPLE_BYTES)
    if (encoding := encoding_of(sample)) is None:
        raise Unreadable("not a text file")
    return path.open(encoding=encoding)


def _whole_text(path: Path) -> str:
    with _open_text(path) as file:
        return file.read()


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARS + 1):
        if len(line) > MAX_LINE_CHARS:
            raise Unreadable(f"stopped at a line over the limit of {MAX_LINE_CHARS:,} characters")
        yield line


def _json_record(line: str) -> dict[str, object]:
    try:
        return {key.strip().lower(): value for key, value in json.loads(line).items()}
    except (ValueError, AttributeError, RecursionError):
        return {}


def _record_passages(source: str, title: str, text: str) -> Iterator[Passage]:
    if 0 < len(text) <= WHOLE_RECORD_CHARS:
        return iter([_passage(source, title, text)])
    return _passages(source, title, text)


def _passages(source: str, title: str, text: str) -> Iterator[Passage]:
    return (_passage(source, title, chunk) for chunk in chunks(text))


def _passage(source: str, title: str, text: str) -> Passage:
    return Passage(source=source, title=encodable(title[:MAX_TITLE_CHARS]), text=encodable(text))
