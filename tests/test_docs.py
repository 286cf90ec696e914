"""The Python in the README and the docs runs as written, with a tiny model for the local one."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
# `make test-postgres` runs the deployment page, which needs a database.
PAGES = [ROOT / "README.md", *sorted({*ROOT.glob("docs/*.md")} - {ROOT / "docs/deployment.md"})]


def code_of(page):
    return "\n".join(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    )


def case(page):
    marks = [pytest.mark.local_model] if re.search('"local"|LocalModel', code_of(page)) else []
    return pytest.param(page, id=page.name, marks=marks)


@pytest.mark.parametrize("page", [case(page) for page in PAGES if code_of(page)])
def test_the_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    code = code_of(page).replace('"local"', f'"local:{TINY}"')
    code = code.replace("LocalModel()", f'LocalModel("{TINY}")')
    exec(compile(code, page.name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("page", [*PAGES, ROOT / "docs/deployment.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
