import json
import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from surefoot.errors import SurefootError, UsageError
from surefoot.model.local import weights
from surefoot.model.local.convert import llama3_rope_divisors
from surefoot.model.local.source import HubSource

SOURCE = HubSource("owner/model-GGUF")


class Hub:
    def __init__(self):
        self.downloads = []
        self.failure = None

    def list_files(self, repo):
        return ["m-Q4_0.gguf", "m-Q8_0.gguf"]

    def download(self, repo, file, local_dir):
        self.downloads.append(file)
        (local_dir / file).write_text("half")
        time.sleep(0.05)
        if self.failure:
            raise self.failure
        (local_dir / file).write_text("whole")


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    hub = Hub()
    monkeypatch.setenv("SUREFOOT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(weights, "list_repo_files", hub.list_files)
    monkeypatch.setattr(weights, "hf_hub_download", hub.download)
    return hub


def test_racing_callers_download_once_and_later_ones_need_no_network(hub, monkeypatch):
    with ThreadPoolExecutor() as pool:
        (file,) = set(pool.map(weights.gguf_for, [SOURCE] * 3))
    monkeypatch.delattr(weights, "list_repo_files")
    assert weights.gguf_for(SOURCE) == file
    assert hub.downloads == ["m-Q4_0.gguf"]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError("disk full"), SurefootError)],
)
def test_an_unfinished_download_is_never_used(hub, failure, raised):
    hub.failure = failure
    with pytest.raises(raised):
        weights.gguf_for(SOURCE)
    hub.failure = None
    assert weights.gguf_for(SOURCE).read_text() == "whole"


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"model_type": "qwen2"}, "qwen2"),
        ({"model_type": "llama"}, "tokenizer"),
        ({"model_type": "llama", "rope_scaling": {"type": "yarn"}}, "yarn"),
    ],
)
def test_an_unsupported_model_says_to_use_a_gguf(tmp_path, config, reason):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(UsageError, match=f"{reason}.*Use a GGUF"):
        weights.gguf_for(tmp_path)


def test_llama3_scaling_keeps_fast_rotations_and_slows_slow_ones():
    rope = {
        "rope_theta": 1000,
        "original_max_position_embeddings": 25 * 2 * math.pi,  # 25, 2.5 and 0.25 turns
        "low_freq_factor": 1,
        "high_freq_factor": 4,
        "factor": 8,
    }
    assert llama3_rope_divisors(rope, 6) == pytest.approx([1, 1 / (0.5 + 0.5 / 8), 8])
