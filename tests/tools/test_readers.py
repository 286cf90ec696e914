import json
import sys

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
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


def test_a_file_that_starts_as_ascii_is_utf8_or_refused(read, monkeypatch):
    monkeypatch.setattr(readers, "ENCODING_SAMPLE_BYTES", 1000)
    text = "plain words. " * 100 + "café"
    assert read("a.txt", text)[-1][2].endswith("café")
    with pytest.raises(Unreadable, match="save it as UTF-8"):
        read("a.txt", text + ".", "cp1252")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Łódź jest miastem, żółć i gęś. Przystań leży nad rzeką."),
        ("cp1253", "Η Αθήνα είναι η πρωτεύουσα της Ελλάδας."),
        ("cp1255", "ירושלים היא עיר עתיקה מאוד"),
        ("cp1256", "القاهرة هي عاصمة مصر وأكبر مدنها"),
        ("cp874", "กรุงเทพเป็นเมืองหลวงของประเทศไทย"),
        ("cp950", "臺北是一個很大的城市，人口眾多。"),
    ],
    ids=range(6),
)
def test_other_windows_code_pages(read, encoding, text):
    assert read("a.txt", text, encoding) == [("a.txt", "a", text)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "--- \n\ntitle: Wren \n--- \nFast."),
        ("a.md", "#\u00a0Wren\nFast."),
        ("a.html", "<title> </title><h1>Wren</h1>"),
        ("a.jsonl", '```json\n{"title": "Wren", "text": "Fast."}\n```\n'),
    ],
)
def test_titles_as_people_type_them(read, name, text):
    assert [title for _, title, _ in read(name, text)] == ["Wren"]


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


@pytest.mark.parametrize(
    "table",
    [
        'name, note\nWren, "Fast, old"\nTern, Slow\n',
        '```csv\nname,note\nWren,"Fast, old"\nTern,Slow\n```\n',
        'name,note\nWren,"Fast, old"\nname,note\nTern,Slow\n',
    ],
)
def test_csv_as_people_type_and_paste_it(read, table):
    texts = [text for *_, text in read("f.csv", table)]
    assert texts == ["name: Wren\nnote: Fast, old", "name: Tern\nnote: Slow"]


@pytest.mark.parametrize("cell", ['"Slow', "x" * 200_000], ids=["open quote", "oversized"])
def test_a_csv_row_that_cannot_be_read_is_named(tmp_path, cell):
    (path := tmp_path / "f.csv").write_text(f'name,note\nWren,"A\nB"\nTern,{cell}\nAuk,Old\n')
    passages = readers.read(path, "f.csv")
    assert next(passages)["text"] == "name: Wren\nnote: A\nB"
    with pytest.raises(Unreadable, match=r"row 3, .* quote left open .* 131,072"):
        next(passages)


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


def test_word_tracked_changes_controls_and_nested_tables(read, tmp_path):
    def element(tag, content):
        return parse_xml(f"<w:{tag} {nsdecls('w')}>{content}</w:{tag}>")

    document = docx.Document()
    paragraph = document.add_paragraph("Built in ")._p
    paragraph.append(element("del", "<w:r><w:delText>1899</w:delText></w:r>"))
    paragraph.append(element("ins", "<w:r><w:t>1901</w:t></w:r>"))
    control = "<w:sdtContent><w:p><w:r><w:t>Sold.</w:t></w:r></w:p></w:sdtContent>"
    paragraph.addnext(element("sdt", control))
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Crew"
    table.cell(1, 0).add_table(1, 1).cell(0, 0).text = "Cooks"
    table.cell(1, 1).text = "2"
    document.save(tmp_path / "a.docx")
    assert read("a.docx") == [("a.docx", "a", "Built in 1901\n\nSold.\n\nCrew\nCooks | 2")]


def test_word_files_that_are_refused(read, tmp_path, monkeypatch):
    with pytest.raises(Unreadable, match=r"save it again as \.docx"):
        read("old.docx", "no archive")
    docx.Document().save(tmp_path / "a.docx")
    monkeypatch.setattr(readers, "MAX_FILE_BYTES", (tmp_path / "a.docx").stat().st_size)
    with pytest.raises(Unreadable, match="once unpacked"):
        read("a.docx")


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


def test_a_protected_pdf_exported_from_word(read, tmp_path):
    write_pdf(tmp_path / "plain.pdf", ["Left port."])
    for name, password in (("log.pdf", ""), ("locked.pdf", "secret")):
        writer = PdfWriter(clone_from=tmp_path / "plain.pdf")
        writer.add_metadata({"/Title": "Microsoft Word - Document1"})
        writer.encrypt(password, "owner", algorithm="AES-128")
        writer.write(tmp_path / name)
    assert read("log.pdf") == [("log.pdf#page=1", "log", "Left port.")]
    with pytest.raises(Unreadable, match="needs a password"):
        read("locked.pdf")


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
