import json

import pytest

from surefoot import UsageError
from surefoot.evals import Question, read_questions, record_files


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (path := tmp_path / "questions.txt").write_bytes(text.encode(encoding))
        return read_questions(path)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'id,question,answer\nq,"Où est le café, alors?",Zürich\n',
        "Quiz, round 1\r\n\r\nID; Question ;ANSWER\r\n;;\r\nq;Où est le café, alors?;Zürich\r\n",
        "sep=\t\ranswer\tquestion\tid\t\rZürich\tOù est le café, alors?\tq\t\r",
        '\n{"Id": "q", "Question": "Où est le café, alors?", "Answer": "Zürich"}\n\n',
        '[\n {"_id": "q",\n "question": "Où est le café, alors?", "answer": ["Zürich"]}\n]',
        '```csv\r\nid,question,answer\r\nq,"Où est le café, alors?",Zürich\r\n```\r\n',
        '```json\n{"id": "q", "question": "Où est le café, alors?", "answer": "Zürich"}\n```',
    ],
)
def test_files_as_people_save_them(read, text, encoding):
    assert read(text, encoding) == [Question("q", "Où est le café, alors?", ("Zürich",))]


def test_musique_aliases_are_accepted_answers(read):
    record = {"id": "2hop", "question": "Where?", "answer": "Tartu", "answer_aliases": ["Dorpat"]}
    assert read(json.dumps(record))[0].gold == ("Tartu", "Dorpat")


def test_numbers_keep_their_spelling(read):
    assert read('{"idx": 0, "question": "Price?", "answer": 2.50}') == [("0", "Price?", ("2.50",))]


@pytest.mark.parametrize(
    ("cell", "gold"),
    [
        ('["Tartu", "D\\u00f6rpt"]', ("Tartu", "Dörpt")),
        ("""['Tartu', "L'Isle"]""", ("Tartu", "L'Isle")),
        ("['Tartu' 'Dorpat']", ("Tartu", "Dorpat")),
        ("[0, 1]", ("[0, 1]",)),
        ("[REC]", ("[REC]",)),
    ],
)
def test_a_list_exported_to_one_cell(read, cell, gold):
    quoted = cell.replace('"', '""')
    assert read(f'question,answers,aliases\nWhere?,"{quoted}",[]\n')[0].gold == gold


def test_half_an_emoji_and_nul_padding_are_cleaned(read):
    assert read('{"question": "Who \\ud83d\\u0000", "answer": "a"}')[0].text == "Who ?"


def test_an_oversized_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(record_files, "MAX_FILE_BYTES", 10)
    with pytest.raises(UsageError, match="over the limit of 10 bytes"):
        read("question,answer\nA?,a\n")


def test_missing_and_repeated_ids_are_made_unique(read):
    questions = read("id,question,answer\n2,A?,a\n,B?,b\n2,C?,c\n,D?,d\n")
    assert [question.id for question in questions] == ["2", "2#2", "2#3", "4"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,answer\n", "no questions"),
        ("prompt,reply\nA?,a\n", "columns 'question' and 'answer'"),
        ("question,answer\nA?,a\nB?,\n", "Line 3 has no answer"),
        ("question,answer\nWhere, then?,Tartu\n", "Line 2 has more cells"),
        ('question,answer\nA?,"a\nB?,b\n', "Line 2 is not valid CSV: a quote"),
        ('{"question": "A?", "answer": "a"}\n\n{"answer": "b"}', "Line 3 needs one question"),
        ('{"question": "A?", "answer": "a"}\n{"question": ', "Line 2 is not valid JSON"),
        ('[{"question": "A?", "answer": "a"}, 3]', "Record 2 is not an object"),
        (f"question,answer\n{'x' * 20_001},a\n", "over 20,000 characters"),
        (f"question,answer\n{'x' * 200_000},a\n", "Line 2 has a cell of over 131,072"),
        ("", "empty"),
        ("question,answer,\nWhere, then?,Tartu\n", "Line 2 has more cells"),
        ("question,answer\nA?,#NAME?\n", "Line 2 has the spreadsheet error #NAME"),
        ('{"question": "A?", "answer": NaN}', "Line 1 has no answer"),
        ('{"question": "A?", "answer": "a",}', "Line 1 .* a comma with nothing after"),
        ('// mine\n{"question": "A?", "answer": "a"}', "Line 1 .* no comments"),
        ('{"question": "A?"\n{"question": "B?"}', "begins on line 1"),
        ('{"data": []}', "Its fields: data"),
        ('{"a": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_the_place_and_cause(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)
