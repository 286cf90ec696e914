import json

import pytest

from surefoot.cli import eval as evaluate
from surefoot.cli import eval_research, main
from surefoot.evals import read_run
from surefoot.model.capped import CappedModel
from surefoot.testing import ScriptedModel
from tests.evals.simulated_runs import simulated_rows, write_run
from tests.research import scripts
from tests.world import ONE_HOP, library, says


@pytest.fixture
def quiz(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quiz.jsonl").write_text(json.dumps(ONE_HOP | {"answer": "Ilse Brandt"}))
    model = CappedModel(ScriptedModel([says("Answer: Ilse Brandt")]))
    model.name = "m"
    monkeypatch.setattr(evaluate, "model_from", lambda _: model)
    monkeypatch.setattr(evaluate, "search_from", lambda _: library())
    return ["eval", "quiz.jsonl", "--out", "run"]


def test_confidence_is_summarized_and_plotted(quiz, tmp_path, capsys):
    assert main(quiz) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    rated = [line[1] for line in lines if line[0] == "Confidence:"]
    assert rated == ["final", "last", "mean", "min", "product"]
    assert main(["report", "run"]) == 0
    for name in ("reliability.png", "risk-coverage.png"):
        assert (tmp_path / "run" / name).read_bytes().startswith(b"\x89PNG")


def test_a_calibration_is_applied_and_not_mixed_with_another_run(quiz, tmp_path, capsys):
    fitted = write_run(tmp_path, simulated_rows(600))
    assert main(["calibrate", fitted, "--out", "c.json", "--risk", "0.35"]) == 0
    quiz = [*quiz[:-1], "calibrated"]
    assert main([*quiz, "--calibration", "c.json"]) == 0
    run = read_run("calibrated")
    assert run.rows[0]["calibrated"]
    assert run.header["settings"]["abstain_below"] > 0
    assert main(quiz) == 2
    assert "calibration" in capsys.readouterr().err
    assert main([*quiz, "--calibration", "c.json", "--method", "rag"]) == 2


def test_research_writes_articles_and_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tasks = [{"id": number, "prompt": scripts.BRIEF} for number in (1, 2)]
    (tmp_path / "query.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    model = ScriptedModel(scripts.reply)
    monkeypatch.setattr(eval_research, "model_from", lambda _: model)
    monkeypatch.setattr(eval_research, "search_from", lambda _: scripts.retriever())
    command = ["eval", "query.jsonl", "--method", "research", "--out", "run"]
    assert main([*command, "--limit", "1"]) == 0
    for_one = len(model.requests)
    assert main(command) == 0
    assert len(model.requests) == 2 * for_one
    articles = map(json.loads, (tmp_path / "run/articles.jsonl").read_text().splitlines())
    assert [article["id"] for article in articles if article["article"]] == [1, 2]
    assert main([*command, "--workers", "2"]) == 2
