import json
import threading

import pytest

from surefoot import CredentialsError, Documents, UsageError
from surefoot.evals import evaluate, read_run, runner, summarize
from surefoot.testing import CannedRetriever, ScriptedModel
from tests.servers.openai import OpenAIServer, Say

QUESTIONS = [{"question": f"Where is mill {number}?", "answer": "Tartu"} for number in range(4)]


@pytest.fixture
def run(tmp_path):
    def run(model=None, questions=QUESTIONS, search=None, **options):
        return evaluate(
            questions,
            model or ScriptedModel("Tartu"),
            search or CannedRetriever({"Mills": "Every mill is in Tartu."}),
            **{"out": tmp_path / "run", "method": "rag"} | options,
        )

    return run


def test_rows_and_header_are_what_the_folder_holds(run):
    result = run(method="surefoot", budget={"tool_calls": 2}, penalty=False)
    assert read_run(result.folder) == result
    assert result.header["changes"] == {"penalty": False}
    assert [(row["id"], row["em"]) for row in result.rows] == [(name, 1) for name in "1234"]
    row = result.rows[0]
    assert row["actions"][0] == "search: Where is mill 0?"
    assert len(row["step_confidences"]) == len(row["actions"])
    assert row["signals"]["support"] > 0


def test_a_larger_limit_pays_only_for_new_questions_and_a_smaller_loses_nothing(run):
    model = ScriptedModel("Tartu")
    run(model, limit=2)
    run(model, limit=3)
    result = run(model, limit=1)
    assert (len(model.requests), len(result.rows), len(read_run(result.folder).rows)) == (3, 1, 3)


@pytest.mark.parametrize(("lost_bytes", "calls"), [(1, 2), (30, 3)])
def test_resumes_after_a_torn_last_line(run, lost_bytes, calls):
    path = run(limit=2).folder / "runs.jsonl"
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    run(model := ScriptedModel("Tartu"))
    assert len(model.requests) == calls
    assert [json.loads(line)["id"] for line in path.read_text().splitlines()] == list("1234")


def test_a_damaged_row_or_a_newer_format_is_refused_and_left_alone(run):
    folder = run().folder
    damaged = b"oops\n" + (folder / "runs.jsonl").read_bytes()
    (folder / "runs.jsonl").write_bytes(damaged)
    with pytest.raises(UsageError, match="Line 1"):
        run()
    assert (folder / "runs.jsonl").read_bytes() == damaged
    (folder / "run.json").write_text('{"version": 99}')
    with pytest.raises(UsageError, match="newer"):
        read_run(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "react"}, "method=rag, not react"),
        ({"budget": {"tool_calls": 1}}, "tool_calls=8, not 1"),
        ({"step_tokens": 50}, "step_tokens"),
        ({"questions": QUESTIONS[::-1]}, "other questions"),
    ],
)
def test_refuses_to_mix_runs(run, change, message):
    run(limit=1)
    with pytest.raises(UsageError, match=message):
        run(**change)


def test_refuses_to_resume_over_changed_documents(run, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Every mill is in Tartu.")
    run(search=Documents(notes), limit=1)
    notes.write_text("Every mill is in Narva.")
    with pytest.raises(UsageError, match="other documents"):
        run(search=Documents(notes))


def test_refuses_a_second_writer(run):
    def second_writer(rows, total):
        with pytest.raises(UsageError, match="Another evaluation"):
            run()

    assert len(run(on_progress=second_writer).rows) == 4


def test_a_failing_question_is_recorded_and_retried_on_resume(run):
    flaky = ScriptedModel(
        lambda request: OSError("down") if "mill 1" in request.prompt else "Tartu"
    )
    assert [row["error"] for row in run(flaky).rows] == [None, "OSError: down", None, None]
    result = run(model := ScriptedModel("Tartu"))
    assert len(model.requests) == 1
    assert [row["em"] for row in read_run(result.folder).rows] == [1] * 4


def test_a_failure_counts_if_it_used_up_budget(run):
    with OpenAIServer([429, "Tartu", Say(fault="drop"), "Tartu"]) as server:
        rows = run(server.model(), limit=2, workers=1).rows
    assert [(row["em"], bool(row["error"])) for row in rows] == [(1, False), (1, True)]


def test_a_crash_in_a_method_costs_one_question(run, monkeypatch):
    monkeypatch.setattr(runner, "build_method", lambda *_: lambda question: 1 / 0)
    assert summarize(run().rows).failed == 4


def test_a_bad_key_stops_the_run_at_once(run, tmp_path):
    with OpenAIServer() as server, pytest.raises(CredentialsError):
        run(server.model(api_key="sk-wrong-key"), workers=1)
    assert len(server.requests) == 1
    assert read_run(tmp_path / "run").rows == []


def test_an_over_budget_answer_scores_zero(run):
    with OpenAIServer([Say("Tartu", fault="uncapped", thinking=200)]) as server:
        [row] = run(server.model(), budget={"output_tokens": 100}, limit=1).rows
    assert (row["answer"], row["over_budget"], row["f1"]) == ("Tartu", True, 0)


def test_questions_run_side_by_side(run):
    together = threading.Barrier(4, timeout=10)
    model = ScriptedModel(lambda request: f"Tartu {together.wait()}")
    assert summarize(run(model, workers=4).rows).failed == 0


def test_an_interrupt_keeps_every_answer_that_was_paid_for(run, tmp_path):
    def interrupt(rows, total):
        if rows:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(model := ScriptedModel("Tartu"), on_progress=interrupt)
    assert len(read_run(tmp_path / "run").rows) == len(model.requests) > 0


@pytest.mark.parametrize(
    "options", [{"method": "aflow"}, {"limit": 0}, {"workers": 0}, {"penalty": False}]
)
def test_bad_options_are_refused_before_anything_is_written(run, tmp_path, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        run(**options)
    assert not (tmp_path / "run").exists()
