import json
import threading

import pytest
from filelock import FileLock

from surefoot import UsageError, build_researcher
from surefoot.cli import main, research
from surefoot.evals.research import read_tasks, write_articles
from surefoot.meter import holds
from surefoot.testing import ScriptedModel
from tests.research import scripts
from tests.research.scripts import BRIEF, model, retriever


class Crash(BaseException):
    pass


class World:
    """Counts what was really spent. From request number `dies_at` on, every request crashes."""

    def __init__(self, monkeypatch):
        self.requests = self.calls = self.tokens = 0
        self.dies_at = None
        self.lock = threading.Lock()
        monkeypatch.setattr(research, "model_from", lambda _: ScriptedModel(self.reply))
        monkeypatch.setattr(research, "search_from", lambda _: self.search)

    def reply(self, request):
        text = scripts.reply(request)
        self._spend(tokens=request.cap if self._is_dying else min(request.cap, len(text.split())))
        return text

    def search(self, query):
        self._spend(calls=1)
        return retriever().invoke(query)

    @property
    def _is_dying(self):
        return self.dies_at is not None and self.requests >= self.dies_at

    def _spend(self, calls=0, tokens=0):
        with self.lock:
            dies = self._is_dying
            self.requests += 1
            self.calls += calls
            self.tokens += tokens
        if dies:
            raise Crash


@pytest.fixture
def world(monkeypatch):
    return World(monkeypatch)


def test_the_report_goes_to_stdout_and_progress_to_stderr(world, capsys):
    assert main(["research", BRIEF, "--set", "max_sections=1"]) == 0
    out, err = capsys.readouterr()
    assert out.startswith(f"# {BRIEF}")
    assert "Section 1: Quillhaven" in err


@pytest.mark.parametrize("dies_at", range(8))
def test_a_crash_and_resume_never_overspends(world, capsys, tmp_path, dies_at):
    command = ["research", BRIEF, "--tool-calls=4", "--output-tokens=2000", "--json"]
    command += ["--checkpoint", str(tmp_path / "run.sqlite")]
    world.dies_at = dies_at
    with pytest.raises(Crash):
        main(command)
    world.dies_at = None
    holds._open_tickets.clear()  # as in a new process
    main(command)
    result = json.loads(capsys.readouterr().out)
    assert world.calls <= result["spent"]["tool_calls"] <= 4
    assert world.tokens <= result["spent"]["output_tokens"] <= 2000
    assert "Quillhaven" in result["report"]
    assert "1931" in result["report"]


def test_a_finished_run_is_printed_again_for_nothing(world, capsys, tmp_path):
    command = ["research", BRIEF, "--checkpoint", str(tmp_path / "run.sqlite")]
    main(command)
    report, requests = capsys.readouterr().out, world.requests
    main(command)
    assert (capsys.readouterr().out, world.requests) == (report, requests)


def test_an_unusable_checkpoint_is_named_and_left_alone(world, capsys, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes, which are no database")
    assert main(["research", BRIEF, "--checkpoint", str(path)]) == 2
    with FileLock(f"{path}.lock"):
        assert main(["research", BRIEF, "--checkpoint", str(path)]) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert "not a database" in first
    assert "Another run" in second
    assert path.read_text() == "my notes, which are no database"


def test_articles_are_written_once_and_failures_tried_again(tmp_path):
    source, out = tmp_path / "query.jsonl", tmp_path / "out" / "articles.jsonl"
    source.write_text("".join(json.dumps({"id": n, "prompt": BRIEF}) + "\n" for n in (1, 2)))
    tasks, working = read_tasks(source), build_researcher(model(), retriever())
    broken = build_researcher(ScriptedModel([ConnectionError("down")]), retriever())

    def ran(researcher, tasks):
        return [task.id for task, _ in write_articles(researcher, tasks, out)]

    assert (ran(working, tasks[:1]), ran(broken, tasks), ran(working, tasks)) == ([1], [2], [2])
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert [list(row) for row in rows] == [["id", "prompt", "article"]] * 2
    assert "Quillhaven" in rows[1]["article"]
    with pytest.raises(UsageError, match="something else"):
        next(write_articles(working, tasks, source))


@pytest.mark.parametrize(
    "line", ["{", '{"id": 2}', '{"id": 2, "prompt": " "}', '{"id": 1, "prompt": "b"}']
)
def test_a_bad_task_is_named_by_its_line(tmp_path, line):
    path = tmp_path / "query.jsonl"
    path.write_text(f'{{"id": 1, "prompt": "a"}}\n{line}\n')
    with pytest.raises(UsageError, match=r"[Ll]ine 2"):
        read_tasks(path)
