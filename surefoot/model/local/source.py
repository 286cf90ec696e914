"""What a source string names: a path on disk or a Hugging Face repository."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from surefoot.errors import UsageError

_HUB_SOURCE = re.compile(
    r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?<!\.gguf)(?::(?P<quantisation>[\w.-]+)|/(?P<file>.+\.gguf))?"
)
_SHARD_SUFFIX = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
# Four-bit files first: on a CPU they are the fastest that still answer well.
_PREFERRED_QUANTISATIONS = ("Q4_K_M", "Q4_0", "Q4_K_S", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16")


@dataclass(frozen=True)
class HubSource:
    """A repository, and optionally the quantisation or file wanted from it."""

    repo: str
    wanted: str | None = None


Source = Path | HubSource


def parse_source(text: str) -> Source:
    """Read a source without using the network. A path that exists wins over a repository."""
    path = Path(text).expanduser()
    if text and path.exists():
        return path.resolve()
    match = _HUB_SOURCE.fullmatch(text)
    if not match or (match["file"] and path.parent.is_dir()):
        raise UsageError(
            f"No model at {text!r}: give a GGUF file, a model folder, "
            "or a Hugging Face repository as OWNER/NAME."
        )
    return HubSource(match["repo"], match["quantisation"] or match["file"])


def choose_gguf(files: Iterable[str], wanted: str | None = None) -> list[str]:
    """Return the shards of one GGUF model in order, or nothing if `files` holds no model."""
    # An mmproj file is the image encoder that accompanies a model.
    models = sorted(f for f in files if f.endswith(".gguf") and "mmproj" not in f.lower())
    if wanted:
        matches = [f for f in models if f == wanted or _has_quantisation(f, wanted)]
        if not matches:
            raise UsageError(
                f"No GGUF file matches {wanted!r}. Available: {', '.join(models) or 'none'}."
            )
    else:
        matches = [f for q in _PREFERRED_QUANTISATIONS for f in models if _has_quantisation(f, q)]
    if not models:
        return []
    chosen = _SHARD_SUFFIX.sub("", (matches or models)[0])
    return [f for f in models if _SHARD_SUFFIX.sub("", f) == chosen]


def _has_quantisation(file: str, quantisation: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(quantisation)}[-./]", file, re.IGNORECASE))
