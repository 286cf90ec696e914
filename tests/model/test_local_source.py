import subprocess
import sys

import pytest

from surefoot.errors import UsageError
from surefoot.model.local import LocalModel
from surefoot.model.local.source import HubSource, choose_gguf, parse_source

SHARDS = ["Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"]
FILES = ["README.md", "a-mmproj-f16.gguf", "m-bf16.gguf", "m-f16.gguf", "m-q4_k_m.gguf", *SHARDS]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("o/m-1.7B", None), ("o/m-1.7B:Q8_0", "Q8_0"), ("o/m-1.7B/sub/m.gguf", "sub/m.gguf")],
)
def test_hub_sources(text, wanted):
    assert parse_source(text) == HubSource("o/m-1.7B", wanted)


@pytest.mark.parametrize(
    "text", ["", "m.gguf", "models/m.gguf", "./models", "/no/such", "~/no-such", "a/b/m.gguf"]
)
def test_a_missing_path_is_refused_at_once(text, tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="No model at"):
        LocalModel(text)


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [(None, ["m-q4_k_m.gguf"]), ("F16", ["m-f16.gguf"]), ("q8_0", SHARDS), (SHARDS[1], SHARDS)],
)
def test_choosing_a_gguf(wanted, chosen):
    assert choose_gguf(FILES, wanted) == chosen


def test_an_absent_quantisation_lists_those_present():
    with pytest.raises(UsageError, match="m-q4_k_m"):
        choose_gguf(FILES, "Q2_K")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(UsageError, match=r"surefoot\[local\]"):
        LocalModel()
    LocalModel(base_url="http://localhost:8080/v1")


def test_constructing_imports_none_of_the_extra():
    script = (
        "import sys; from surefoot.model.local import LocalModel; LocalModel();"
        "assert not {'gguf', 'huggingface_hub', 'xllamacpp'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
