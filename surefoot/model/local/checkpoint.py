"""Read the description of a Transformers checkpoint, and refuse what cannot be converted."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surefoot.errors import UsageError

DESCRIPTION_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
)

_LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows pre-tokenizers by name. The wrong one loads, but garbles the prompt.
_PRE_TOKENIZERS: dict[tuple[str, ...], str] = {
    ("Digits", "ByteLevel"): "smollm",
    (_LLAMA3_SPLIT, "ByteLevel"): "llama-bpe",
}


@dataclass(frozen=True)
class Checkpoint:
    """Everything about a model but its tensors."""

    config: dict[str, Any]
    rope: dict[str, Any]
    tokenizer: dict[str, Any]
    tokenizer_config: dict[str, Any]
    pre_tokenizer: str
    chat_template: str


def read_checkpoint(folder: Path) -> Checkpoint:
    config = _read_json(folder / "config.json")
    if not config:
        raise UsageError(f"{folder} holds neither a GGUF file nor a config.json.")
    if config.get("model_type") != "llama":
        raise unconvertible(f"its architecture is {config.get('model_type')}, not llama")
    if "quantization_config" in config:
        raise unconvertible("it is already quantised in another format")
    tokenizer = _read_json(folder / "tokenizer.json")
    tokenizer_config = _read_json(folder / "tokenizer_config.json")
    return Checkpoint(
        config=config,
        rope=_rope(config),
        tokenizer=tokenizer,
        tokenizer_config=tokenizer_config,
        pre_tokenizer=_pre_tokenizer(tokenizer),
        chat_template=_chat_template(folder, tokenizer_config),
    )


def unconvertible(reason: str) -> UsageError:
    return UsageError(f"Cannot convert this model: {reason}. Use a GGUF file or repository.")


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    """Gather the rotary embedding settings, which Transformers 4 and 5 store differently."""
    stated = config.get("rope_parameters") or config.get("rope_scaling") or {}
    kind = stated.get("rope_type") or stated.get("type") or "default"
    if kind not in ("default", "llama3"):
        raise unconvertible(f"it uses {kind} position scaling")
    return {"rope_theta": config.get("rope_theta", 10_000), **stated, "rope_type": kind}


def _pre_tokenizer(tokenizer: dict[str, Any]) -> str:
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    signature = tuple(step.get("pattern", {}).get("Regex", step["type"]) for step in steps)
    if signature not in _PRE_TOKENIZERS:
        raise unconvertible("its tokenizer is neither SmolLM's nor Llama 3's")
    return _PRE_TOKENIZERS[signature]


def _chat_template(folder: Path, tokenizer_config: dict[str, Any]) -> str:
    file = folder / "chat_template.jinja"
    template = file.read_text("utf-8") if file.exists() else tokenizer_config.get("chat_template")
    if isinstance(template, list):
        template = next((t["template"] for t in template if t["name"] == "default"), None)
    if not isinstance(template, str):
        raise UsageError("This model has no chat template: use its instruction-tuned version.")
    return template


def _read_json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.exists() else {}
