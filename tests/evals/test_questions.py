import json

import pytest

from surefoot import UsageError
from surefoot.evals import Question, read_questions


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
    ],
)
def test_files_as_people_save_them(read, text, encoding):
    assert read(text, encoding) == [Question("q", "Où est le café, alors?", ("Zürich",))]


def test_musique_aliases_are_accepted_answers(read):
    record = {"id": "2hop", "question": "Where?", "answer": "Tartu", "answer_aliases": ["Dorpat"]}
    assert read(json.dumps(record))[0].gold == ("Tartu", "Dorpat")


def test_numbers_keep_their_spelling(read):
    assert read('{"idx": 0, "question": "Price?", "answer": 2.50}') == [("0", "Price?", ("2.50",))]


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
        ('question,answer\nA?,"a\nB?,b\n', "not valid CSV"),
        ('{"question": "A?", "answer": "a"}\n\n{"answer": "b"}', "Line 3 needs one question"),
        ('{"question": "A?", "answer": "a"}\n{"question": ', "Line 2 is not valid JSON"),
        ('[{"question": "A?", "answer": "a"}, 3]', "Record 2 is not an object"),
        (f"question,answer\n{'x' * 20_001},a\n", "over 20,000 characters"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_the_place_and_cause(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)
