import pytest

from surefoot import UsageError
from surefoot.cli import main
from surefoot.evals import Prices, evaluate, summarize
from surefoot.evals.bootstrap import estimate
from surefoot.evals.report import report
from surefoot.testing import ScriptedModel
from tests.servers.openai import OpenAIServer


@pytest.fixture
def run(tmp_path):
    def run(method, marks, file="a", **options):
        """`marks` has a 1 for each question that the model gets right."""
        path = tmp_path / f"{file}.csv"
        path.write_text("question,answer\n" + "".join(f"{file} {n},Tartu\n" for n in range(4)))
        model = ScriptedModel(lambda r: "Tartu" if marks[int(r.prompt[-1])] == "1" else "Narva")
        out = tmp_path / "runs" / f"{method}-{file}-{len(options)}"
        options |= {"method": method, "out": out, "limit": len(marks)}
        return evaluate(path, model, lambda query: "Tartu or Narva.", **options)

    return run


def tables(text):
    """Each table as {method: {column: cell}}."""
    found = []
    for block in text.split("\n\n"):
        if block.startswith("|"):
            head, _, *rows = (line[2:-2].split(" | ") for line in block.splitlines())
            found.append({row[0]: dict(zip(head, row, strict=True)) for row in rows})
    return found


def test_the_interval_is_close_to_the_textbook_one():
    assert estimate([[0, 1] * 200]) == pytest.approx((0.5, 0.451, 0.549), abs=0.006)


def test_strata_weigh_the_same_and_are_resampled_apart():
    assert estimate([[1] * 9, [0]]) == (0.5, 0.5, 0.5)


def test_cost_per_correct_answer(run):
    of = summarize(run("rag", "1000").rows)
    assert of.tokens_per_correct == 4 * (of.input_tokens + 1)
    assert of.cost_per_correct(Prices(output_price=1e6, tool_price=2)) == 12


def test_methods_are_compared_on_shared_questions_and_paired(run):
    [table] = tables(report([run("rag", "1011"), run("react", "10")]))
    assert table["rag"]["EM"] == table["react"]["EM"] == "0.500"
    assert table["react"]["F1 less rag"] == "+0.000 (+0.000 to +0.000)"


def test_the_mean_is_over_the_files_that_every_method_ran(run):
    runs = [run("rag", "0000"), run("rag", "11", "b"), run("rag", "1", "c")]
    mean, *each = tables(report([*runs, run("react", "1111"), run("react", "11", "b")], "react"))
    assert mean["rag"]["F1 less react"] == "-0.500 (-0.500 to -0.500)"
    assert [list(table) for table in each] == [["rag", "react"], ["rag", "react"], ["rag"]]


def test_changed_settings_make_their_own_row(run):
    [table] = tables(report([run("rag", "11"), run("rag", "01", step_tokens=50)]))
    assert list(table) == ["rag", "rag step_tokens=50"]


def test_names_stay_text(run):
    assert r"\<b\>\|x.csv" in report([run("rag", "1", "<b>|x")])


def test_an_unknown_reference_and_a_doubled_run_are_refused(run):
    with pytest.raises(UsageError, match="Choose from: rag"):
        report([run("rag", "1")], "bavt")
    with pytest.raises(UsageError, match="same run"):
        report([run("rag", "1"), run("rag", "1", workers=1)])


def test_eval_then_report_from_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quiz.csv").write_text("Question;Answer\nWhere is the mill?;Tartu\n")
    (tmp_path / "notes.txt").write_text("The mill is in Tartu.")
    with OpenAIServer("Tartu") as server:
        monkeypatch.setenv("OPENAI_API_KEY", server.api_key)
        command = f"eval quiz.csv --docs notes.txt --model m --base-url {server.url} --method rag"
        for calls in "12":
            options = f"--tool-calls {calls} --out runs/{calls} --tool-price 0.25"
            assert main(f"{command} {options}".split()) == 0
        assert "costing 0.25" in capsys.readouterr().out
        server.reset(500)
        assert main(f"{command} --out failed".split()) == 1
        assert "First error" in capsys.readouterr().out
    assert main(["report", "runs"]) == 0
    assert len(tables(capsys.readouterr().out)) == 3
    assert (tmp_path / "runs/quality.png").read_bytes().startswith(b"\x89PNG")
    assert main(["report", "nowhere"]) == 2


def test_runs_under_other_deadlines_or_input_limits_are_told_apart(run):
    limited = run("rag", "11", budget={"seconds": 60, "input_tokens": 9000})
    [table] = tables(report([run("rag", "11"), limited]))
    assert list(table) == ["rag", "rag input_tokens=9000 seconds=60.0"]
