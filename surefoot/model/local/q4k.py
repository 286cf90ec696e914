"""Encode weights as Q4_K, which the gguf library reads but does not write.

llama.cpp has a tiled matrix product for this encoding and not for Q4_0, and reads prompts much
faster with it. A block is 8 groups of 32 weights, and a weight is `step * code - offset`, with a
4-bit code and, per group, a 6-bit step and offset that multiply two half-floats of the block.
"""

import numpy as np
from numpy.typing import NDArray

BLOCK = 256

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]


def encode(weights: Floats) -> Bytes:
    groups = weights.reshape(-1, 8, 32)
    offsets = -np.minimum(groups.min(axis=2), 0)
    steps = (groups.max(axis=2) + offsets) / 15
    # The extremes give a first set of codes; a least-squares line through those fits better.
    steps, offsets = _refit(groups, _codes(groups, steps, offsets))
    step_unit, step_bits, steps = _six_bits(steps)
    offset_unit, offset_bits, offsets = _six_bits(offsets)
    codes = _codes(groups, steps, offsets)
    pairs = codes.astype(np.uint8).reshape(-1, 4, 2, 32)
    fields = (
        step_unit.view(np.uint8),
        offset_unit.view(np.uint8),
        step_bits[:, :4] | step_bits[:, 4:] >> 4 << 6,
        offset_bits[:, :4] | offset_bits[:, 4:] >> 4 << 6,
        step_bits[:, 4:] & 15 | offset_bits[:, 4:] << 4,
        (pairs[:, :, 0] | pairs[:, :, 1] << 4).reshape(-1, BLOCK // 2),
    )
    return np.hstack(fields).astype(np.uint8).reshape(*weights.shape[:-1], -1)


def _codes(groups: Floats, steps: Floats, offsets: Floats) -> Floats:
    codes: Floats = groups + offsets[..., None]
    codes /= np.maximum(steps, 1e-12)[..., None]
    return np.rint(codes, out=codes).clip(0, 15, out=codes)


def _refit(groups: Floats, codes: Floats) -> tuple[Floats, Floats]:
    mean_code = codes.mean(axis=2)
    centred = codes - mean_code[..., None]
    spread = np.einsum("bgi,bgi->bg", centred, centred)
    steps = np.einsum("bgi,bgi->bg", centred, groups) / np.maximum(spread, 1)
    # A constant group has no slope to fit, and an offset cannot be negative.
    offsets = np.maximum(steps * mean_code - groups.mean(axis=2), 0)
    through_zero = groups.max(axis=2).clip(0) / 15
    return np.where(offsets > 0, steps, through_zero), offsets


def _six_bits(values: Floats) -> tuple[NDArray[np.float16], Bytes, Floats]:
    """Each block's unit, the values in that unit, and what those decode to."""
    unit = (values.max(axis=1, keepdims=True) / 63).astype(np.float16)
    bits = np.rint(values / np.maximum(unit.astype(np.float32), 1e-12)).clip(0, 63)
    return unit, bits.astype(np.uint8), bits * unit.astype(np.float32)
