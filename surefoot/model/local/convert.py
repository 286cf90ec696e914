"""Convert a Llama-architecture safetensors checkpoint to a 4-bit GGUF file, without torch."""

from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Encoding
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from surefoot.errors import UsageError
from surefoot.model.local import q4k
from surefoot.model.local.checkpoint import Checkpoint, read_checkpoint, unconvertible

Floats = NDArray[np.float32]

_QUANTISATION_BLOCK = 32


def convert(folder: Path, destination: Path) -> None:
    checkpoint = read_checkpoint(folder)
    tensors = _open_tensors(folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, checkpoint.config["num_hidden_layers"])
    with closing(gguf.GGUFWriter(destination, "llama")) as writer:
        _add_architecture(writer, checkpoint)
        _add_tokenizer(writer, checkpoint)
        for key in track(tensors, "Converting to GGUF", console=Console(stderr=True)):
            name = names.get_name(key, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise unconvertible(f"it has an unknown tensor, {key}")
            values = _reorder_for_rope(name, _read_floats(tensors[key]), checkpoint.config)
            encoding = _encoding(name, values.shape)
            is_q4k = encoding == Encoding.Q4_K
            encoded = q4k.encode(values) if is_q4k else gguf.quantize(values, encoding)
            writer.add_tensor(name, encoded, raw_dtype=encoding)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()


def _open_tensors(folder: Path) -> dict[str, LocalTensor]:
    tensors: dict[str, LocalTensor] = {}
    for file in sorted(folder.glob("model*.safetensors")):
        tensors |= SafetensorsLocal(file).tensors
    if not tensors:
        raise UsageError(f"{folder} holds neither a GGUF file nor model.safetensors.")
    # Older checkpoints store the rotary frequencies, which llama.cpp computes itself.
    return {key: tensor for key, tensor in tensors.items() if not key.endswith(".inv_freq")}


def _read_floats(tensor: LocalTensor) -> Floats:
    if tensor.dtype not in ("BF16", "F16", "F32"):
        raise unconvertible(f"its weights are stored as {tensor.dtype}")
    rows = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1)
    return gguf.dequantize(rows, Encoding[tensor.dtype])


def _reorder_for_rope(name: str, values: Floats, config: dict[str, Any]) -> Floats:
    """Transformers rotates the two halves of each head; llama.cpp rotates adjacent pairs."""
    if ".attn_q." not in name and ".attn_k." not in name:
        return values
    halves = values.reshape(-1, 2, _head_width(config) // 2, *values.shape[1:])
    return halves.swapaxes(1, 2).reshape(values.shape)


def _encoding(name: str, shape: tuple[int, ...]) -> Encoding:
    if len(shape) == 1:
        return Encoding.F32
    if shape[-1] % _QUANTISATION_BLOCK:
        return Encoding.F16
    # These two feed the logits directly, so their rounding errors cost the most.
    if name in ("token_embd.weight", "output.weight"):
        return Encoding.Q8_0
    return Encoding.Q4_0 if shape[-1] % q4k.BLOCK else Encoding.Q4_K


def _head_width(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _add_architecture(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    config = checkpoint.config
    head_width = _head_width(config)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_S)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(head_width)
    writer.add_value_length(head_width)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(head_width)
    writer.add_rope_freq_base(checkpoint.rope["rope_theta"])
    if checkpoint.rope["rope_type"] == "llama3":
        writer.add_tensor("rope_freqs.weight", llama3_rope_divisors(checkpoint.rope, head_width))


def llama3_rope_divisors(rope: dict[str, Any], head_width: int) -> Floats:
    """Llama 3 slows its slow rotations by `factor`, keeps the fast ones, and blends between."""
    frequencies = float(rope["rope_theta"]) ** -(np.arange(0, head_width, 2) / head_width)
    turns = rope["original_max_position_embeddings"] * frequencies / (2 * np.pi)
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), dtype=np.float32)


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    tokens, kinds = _vocabulary(checkpoint.tokenizer, checkpoint.config["vocab_size"])
    merges = checkpoint.tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(checkpoint.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    for role, add in ("bos_token", writer.add_bos_token_id), ("eos_token", writer.add_eos_token_id):
        if token := checkpoint.tokenizer_config.get(role):
            add(tokens.index(token if isinstance(token, str) else token["content"]))
    writer.add_add_bos_token(False)  # The chat template writes it, if the model wants one.
    writer.add_chat_template(checkpoint.chat_template)


def _vocabulary(tokenizer: dict[str, Any], size: int) -> tuple[list[str], list[gguf.TokenType]]:
    """List tokens and their kinds by id, padded to the height of the embedding matrix."""
    tokens = [f"[PAD{index}]" for index in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for token, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = token, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    return tokens, kinds
