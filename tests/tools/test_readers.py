import json
import sys

import docx
import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from surefoot.tools.documents import readers
from surefoot.tools.documents.chunking import chunks
from surefoot.tools.documents.readers import Unreadable


@pytest.fixture
def read(tmp_path):
    def read(name, content=None, encoding="utf-8"):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode(encoding))
        return [tuple(passage.values()) for passage in readers.read(tmp_path / name, name)]

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_files_from_windows(read, encoding):
    assert read("a.md", "# Café\r\n\r\nZoë’s tea\r\ncosts €5.\r\n", encoding) == [
        ("a.md", "Café", "Zoë’s tea\ncosts €5.")
    ]


@pytest.mark.parametrize("filler", ["plain", "한국어", "x한국어", "xx한국어"])
def test_utf8_beyond_the_encoding_sample(read, monkeypatch, filler):
    monkeypatch.setattr(readers, "ENCODING_SAMPLE_BYTES", 1000)
    assert read("a.txt", filler[:2] + filler[2:] * 1000 + " café")[-1][2].endswith("café")


def test_markdown_titles_come_from_top_level_headings(read):
    markdown = (
        "Intro.\n# Wren\n## Past\nBuilt.\n```\n# code\n```\n## Crew\nSix.\n\nTern\n===\nSunk."
    )
    assert [passage[1:] for passage in read("ships.md", markdown)] == [
        ("ships", "Intro."),
        ("Wren", "## Past\nBuilt.\n```\n# code\n```"),
        ("Wren", "## Crew\nSix."),
        ("Tern", "Sunk."),
    ]


@pytest.mark.parametrize(
    ("text", "ending"),
    [("Dr. J. Smith sailed far away. " * 200, "away."), ("他乘船去了北京。" * 500, "。")],
    ids=["English", "Chinese"],
)
def test_chunks_are_verbatim_and_end_on_sentences(text, ending):
    pieces = list(chunks(text))
    assert all(piece in text and piece.endswith(ending) for piece in pieces)
    assert all(700 < len(piece) <= 800 for piece in pieces[:-1])
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")


def test_text_with_no_boundary_is_still_cut():
    assert [len(piece) for piece in chunks("x" * 2000)] == [800, 800, 400]


def test_jsonl_records(read):
    paragraph = "Word. " * 400 + "End."
    records = [
        {"id": 0, "title": "Wren", "text": paragraph},
        {"_id": "b", "contents": "Untitled."},
        {"Name": "Tern", "body": ["One.", " Two \ud800"]},
    ]
    assert read("c.jsonl", "\n".join(map(json.dumps, records)) + "\n\n") == [
        ("c.jsonl#0", "Wren", paragraph),
        ("c.jsonl#b", "", "Untitled."),
        ("c.jsonl#line=3", "Tern", "One. Two ?"),
    ]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("preamble", ["", "sep=,\n", "Fleet list\n\n", "Fleet list,,\n,,\n"])
def test_csv_rows_carry_their_column_names(read, delimiter, preamble):
    table = (preamble + "name,built,port\nWren,1901,Oss\nTern,,Vik\n").replace(",", delimiter)
    row = preamble.count("\n") + 2 - preamble.count("sep=")
    assert read("f.csv", table)[-2:] == [
        (f"f.csv#row={row}", "Wren", "name: Wren\nbuilt: 1901\nport: Oss"),
        (f"f.csv#row={row + 1}", "Tern", "name: Tern\nport: Vik"),
    ]


def test_html_gives_the_visible_text(read):
    page = """<title>Wren</title><script>x()</script><p>A <b>fast</b>
        ship &amp; old.<p>Sold.<table><tr><td>Crew<td>6</table>"""
    assert read("a.html", page) == [("a.html", "Wren", "A fast ship & old.\n\nSold.\n\nCrew 6")]


def test_word_paragraphs_and_tables(read, tmp_path):
    document = docx.Document()
    document.add_paragraph("A fast ship.")
    left, right = document.add_table(1, 2).rows[0].cells
    left.text, right.text = "Crew", "6"
    document.core_properties.title = "Wren"
    document.save(tmp_path / "a.docx")
    assert read("a.docx") == [("a.docx", "Wren", "A fast ship.\n\nCrew | 6")]


def write_pdf(path, pages):
    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    font = dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    writer = PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(300, 300), StreamObject()
        content.set_data(f"BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
        page.replace_contents(content)
    writer.write(path)


def test_pdf_cites_pages(read, tmp_path):
    write_pdf(tmp_path / "log.pdf", ["Left port.", "", "Came home."])
    assert read("log.pdf") == [
        ("log.pdf#page=1", "log", "Left port."),
        ("log.pdf#page=3", "log", "Came home."),
    ]


def test_a_pdf_with_no_text_is_reported(read, tmp_path):
    write_pdf(tmp_path / "scan.pdf", [""])
    with pytest.raises(Unreadable, match="OCR"):
        read("scan.pdf")


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(Unreadable, match=r"pip install 'surefoot\[documents\]'"):
        read("a.pdf", "%PDF")


@pytest.mark.parametrize(
    ("limit", "name"), [("MAX_FILE_BYTES", "a.txt"), ("MAX_LINE_CHARS", "a.jsonl")]
)
def test_size_limits(read, monkeypatch, limit, name):
    monkeypatch.setattr(readers, limit, 10)
    with pytest.raises(Unreadable, match="the limit of"):
        read(name, '{"text": "too long"}')
