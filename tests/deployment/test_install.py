"""Install as a user does, with no extras and away from the checkout, and answer a question."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIRST_QUESTION = """
import sys
import surefoot
from surefoot.testing import ScriptedModel

assert surefoot.__file__.startswith(sys.prefix), surefoot.__file__
model = ScriptedModel("Answer: Quillhaven\\nConfidence: 0.99")
agent = surefoot.build_agent(model, surefoot.Documents("docs"))
*_, result = agent.stream({"question": "Where was Ilsa Varrow born?"}, stream_mode="values")
surefoot.trace_view(result).save("trace.html")
print(result["answer"], result["citations"][0]["source"])
"""


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


def built_wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=folder)
    [wheel] = folder.glob("surefoot-*.whl")
    return wheel


def git_url(folder):
    """This installs the last commit, so it also finds files that were never added."""
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_a_fresh_install_answers_a_question(source, tmp_path):
    programs = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(programs / "pip", "install", "--quiet", "--no-compile", source(tmp_path), cwd=tmp_path)
    shutil.copytree(ROOT / "examples/docs", tmp_path / "docs")

    printed = run(programs / "python", "-c", FIRST_QUESTION, cwd=tmp_path)
    assert printed.split() == ["Quillhaven", "ilsa-varrow.md"]
    assert "<mark>" in (tmp_path / "trace.html").read_text(encoding="utf-8")
    assert "answer one question" in run(programs / "surefoot", "--help", cwd=tmp_path)
