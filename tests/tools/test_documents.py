import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from surefoot.errors import UsageError
from surefoot.tools.base import as_search
from surefoot.tools.documents import Documents, cache, index

EXAMPLES = Path(__file__).parents[2] / "examples" / "docs"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def sources(documents, query):
    return [found.metadata["source"] for found in documents.invoke(query)]


@pytest.fixture
def files_read(monkeypatch):
    names, read = [], cache.read
    monkeypatch.setattr(cache, "read", lambda path, name: names.append(name) or read(path, name))
    return names


def test_passages_cite_their_file_and_leave_the_folder_alone(tmp_path, call):
    write(tmp_path, {"ships/wren.md": "# Wren\nShe sailed north.", "b.txt": "Bread."})
    assert call(as_search(Documents(tmp_path)), "sailing") == [
        {"source": "ships/wren.md", "title": "Wren", "text": "She sailed north."}
    ]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["b.txt", "ships", "wren.md"]
    assert sources(Documents(tmp_path / "b.txt"), "bread") == ["b.txt"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("서울의 인구", ["ko.txt"]),
        ("北京在哪里", ["zh.txt"]),
        ("猫", ["zh.txt"]),
        ("ZOE odegard", ["eu.txt"]),
        ("Zoe\u0308", ["eu.txt"]),
        ("strasse", ["eu.txt"]),
        ("αθηνα", ["eu.txt"]),
        ("the who", ["en.txt"]),
        ('-band AND title:"( [* TO', ["en.txt"]),
        ("band \ud800", ["en.txt"]),
        ("*", []),
        ("", []),
    ],
    ids=ascii,
)
def test_queries_are_words_in_any_script(tmp_path, query, expected):
    files = {
        "ko.txt": "서울은 대한민국의 수도이다.",
        "zh.txt": "北京是中国的首都，有很多猫。",
        "eu.txt": "Zoë Ødegård, Straße, Αθήνα",
        "en.txt": "The Who: a band.",
    }
    assert sources(Documents(write(tmp_path, files)), query) == expected


def test_a_name_finds_its_own_passage_first(tmp_path):
    records = [
        {"id": "fan", "title": "Fans", "text": "Ada Reed, Ada Reed and Bo Lund, Bo Lund."},
        {"id": "ada", "title": "Ada Reed (pilot)", "text": "She flew for many long years."},
        {"id": "bo", "title": "Bo Lund", "text": "He baked for many long years."},
    ]
    documents = Documents(write(tmp_path, {"c.jsonl": "\n".join(map(json.dumps, records))}))
    assert sources(documents, "ada reed")[0] == "c.jsonl#ada"
    assert set(sources(documents, "Ada Reed Bo Lund")[:2]) == {"c.jsonl#ada", "c.jsonl#bo"}


def test_the_longest_title_in_a_query_gets_the_bonus(tmp_path):
    titles = ["Red", "Red Sea Gull", "Sea Gull", "Gull Rock Light", "Oss"]
    records = (json.dumps({"title": title, "text": "Words."}) for title in titles)
    snapshot = Documents(write(tmp_path, {"c.jsonl": "\n".join(records)}))._snapshot

    def names(query):
        return [term for field, term, _ in snapshot.terms_for(query) if field == "name"]

    assert names("Did the Red Sea Gull reach Oss") == ["red sea gull", "oss"]
    assert names("Red Sea fog at Gull Rock") == ["red"]


def test_ties_do_not_depend_on_indexing_order(tmp_path_factory):
    files = {f"{number}.txt": "Same words." for number in range(10, 50)}
    at_once, in_steps = tmp_path_factory.mktemp("a"), tmp_path_factory.mktemp("b")
    Documents(write(in_steps, dict(list(files.items())[25:])))
    write(in_steps, dict(list(files.items())[:25]))
    expected = sources(Documents(write(at_once, files), k=3), "same")
    assert len(expected) == 3
    assert sources(Documents(in_steps, k=3), "same") == expected


def test_only_changes_are_read_again(tmp_path, files_read):
    before = Documents(write(tmp_path, {"a.txt": "apple", "b.txt": "berry", "c.txt": "cherry"}))
    files_read.clear()
    Documents(tmp_path)
    assert files_read == []
    (write(tmp_path, {"b.txt": "banana", "d.txt": "date"}) / "c.txt").unlink()
    after = Documents(tmp_path)
    assert files_read == ["b.txt", "d.txt"]
    assert sources(after, "berry cherry") == []
    assert sorted(sources(after, "apple banana date")) == ["a.txt", "b.txt", "d.txt"]
    assert sources(before, "cherry") == ["c.txt"]


def test_hidden_files_are_ignored_and_bad_ones_named_on_every_open(tmp_path, caplog):
    hidden = {".env": "secret", ".notes.md": "secret", ".git/a.txt": "secret"}
    bad = {"a.docx": "broken", "b.png": "", "c.jsonl": '{oops\n{"text": "good"}\n[1]'}
    write(tmp_path, hidden | bad | {"ok.txt": "good"})
    for _ in range(2):
        caplog.clear()
        documents = Documents(tmp_path)
        assert sorted(documents.skipped) == sorted(bad)
        assert "2 line(s), starting at line 1" in documents.skipped["c.jsonl"]
        assert all(name in caplog.text for name in bad)
        assert sorted(sources(documents, "good secret")) == ["c.jsonl#line=2", "ok.txt"]


def test_a_file_is_read_once_its_extra_is_installed(tmp_path, monkeypatch):
    write(tmp_path, {"a.html": "<p>apple", "b.txt": "berry"})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "bs4", None)
        assert list(Documents(tmp_path).skipped) == ["a.html"]
    assert sources(Documents(tmp_path), "apple") == ["a.html"]


def test_misuse_is_a_usage_error(tmp_path, monkeypatch):
    for path in (tmp_path / "missing", ""):
        with pytest.raises(UsageError, match="No such file or folder"):
            Documents(path)
    with pytest.raises(UsageError, match=r"Nothing to search in .*a\.txt: it holds no text"):
        Documents(write(tmp_path, {"a.txt": ""}))
    with pytest.raises(UsageError, match="top_k"):
        Documents(tmp_path, top_k=3)
    monkeypatch.setenv("SUREFOOT_CACHE_DIR", str(tmp_path / "a.txt"))
    with pytest.raises(UsageError, match="Set SUREFOOT_CACHE_DIR"):
        Documents(tmp_path)


@pytest.mark.parametrize("before_commit", [True, False])
def test_an_interrupted_run_leaves_nothing_behind(tmp_path, monkeypatch, before_commit):
    Documents(write(tmp_path, {"a.txt": "fruit"}))
    write(tmp_path, {"b.txt": "fruit", "c.txt": "fruit"})
    module, step = (index, "add") if before_commit else (cache, "_save")
    steps = iter([getattr(module, step)])

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, step, lambda *arguments: next(steps, interrupt)(*arguments))
        Documents(tmp_path)
    (tmp_path / "b.txt").unlink()
    assert sorted(sources(Documents(tmp_path), "fruit")) == ["a.txt", "c.txt"]


def test_a_killed_process_leaves_a_usable_index(tmp_path):
    write(tmp_path, {"a.txt": "fruit"})
    program = (
        "import os, sys; from surefoot.tools.documents import Documents, index;"
        "index.add = lambda *_: os._exit(9); Documents(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == 9
    assert sources(Documents(tmp_path), "fruit") == ["a.txt"]


def test_concurrent_runs_index_once(tmp_path, files_read):
    write(tmp_path, {"a.txt": "fruit"})
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(Documents, [tmp_path] * 4))
    assert [sources(documents, "fruit") for documents in opened] == [["a.txt"]] * 4
    assert files_read == ["a.txt"]


@pytest.mark.parametrize("pattern", ["manifest.json", "meta.json", "*.store"])
def test_a_damaged_cache_is_rebuilt(tmp_path, index_cache, pattern):
    Documents(write(tmp_path, {"a.txt": "fruit"}))
    os.truncate(next(index_cache.rglob(pattern)), 3)
    assert sources(Documents(tmp_path), "fruit") == ["a.txt"]


def test_the_example_question_takes_two_hops():
    documents = Documents(EXAMPLES)
    first_hop = sources(documents, "In which town was the captain of the Grey Petrel born?")
    assert first_hop[0] == "grey-petrel.md"
    assert "ilsa-varrow.md" not in first_hop
    assert sources(documents, "Ilsa Varrow")[0] == "ilsa-varrow.md"
