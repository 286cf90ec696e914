import pytest

from surefoot import UsageError
from surefoot.evals.research import Task, read_tasks


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        '{"id": 7, "prompt": "Où est  le café?"}\r\n\r\n',
        '[\n {"ID": "7",\n  "Prompt": "Où est  le café?"}\n]',
        '```jsonl\n{"id": 7.0, "prompt": "Où est  le café?"}\n```\n',
    ],
)
def test_task_files_as_people_save_them(tmp_path, text, encoding):
    (path := tmp_path / "query.jsonl").write_bytes(text.encode(encoding))
    assert read_tasks(path) == [Task(id=7, prompt="Où est  le café?")]


def test_an_id_that_is_no_plain_number_stays_text():
    assert [Task(id=given, prompt="a").id for given in ("007", "7b", "7")] == ["007", "7b", 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no tasks"),
        ("[3]", "Record 1 is not an object"),
        (f'{{"id": 1, "prompt": "{"x" * 20_001}"}}', "Line 1, prompt: .* 20,000 characters"),
    ],
    ids=range(3),
)
def test_a_bad_task_file_is_refused(tmp_path, text, message):
    (path := tmp_path / "query.jsonl").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_tasks(path)
