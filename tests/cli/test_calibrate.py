from surefoot.cli import main
from surefoot.policy.calibrator import weighing_for
from tests.evals.simulated_runs import simulated_rows, write_run


def test_the_saved_file_keeps_the_printed_threshold(tmp_path, capsys):
    folder, out = write_run(tmp_path, simulated_rows(600)), str(tmp_path / "c.json")
    assert main(["calibrate", folder, "--out", out, "--risk", "0.35", "--max-harm", "0.001"]) == 0
    printed, settings = capsys.readouterr().out, weighing_for("m", out).settings
    (chosen,) = [line.split() for line in printed.splitlines() if "(chosen)" in line]
    assert settings == {"abstain_below": float(chosen[1]), "finalizer": False}
    assert "after, cross-validated" in printed
    assert "turns the finalizer off" in printed


def test_a_risk_out_of_reach_is_one_line_and_leaves_the_old_file(tmp_path, capsys):
    folder, out = write_run(tmp_path, simulated_rows(100)), tmp_path / "c.json"
    out.write_text("earlier")
    assert main(["calibrate", folder, "--out", str(out), "--risk", "0.01"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "the lowest risk that can is" in line
    assert out.read_text() == "earlier"
