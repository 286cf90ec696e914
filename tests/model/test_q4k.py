import gguf
import numpy as np
import pytest

from surefoot.model.local import q4k

Q4_K, Q4_0 = gguf.GGMLQuantizationType.Q4_K, gguf.GGMLQuantizationType.Q4_0


def test_it_decodes_closer_to_the_weights_than_q4_0():
    weights = np.random.default_rng(0).normal(0, 0.02, (16, 512)).astype(np.float32)
    ours = gguf.dequantize(q4k.encode(weights), Q4_K) - weights
    theirs = gguf.dequantize(gguf.quantize(weights, Q4_0), Q4_0) - weights
    assert ours.std() < theirs.std()


@pytest.mark.parametrize("value", [0.0, 0.5, -0.5])
def test_constant_rows_survive(value):
    weights = np.full((2, 256), value, dtype=np.float32)
    assert gguf.dequantize(q4k.encode(weights), Q4_K) == pytest.approx(weights, abs=0.01)
