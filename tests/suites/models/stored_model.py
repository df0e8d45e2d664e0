"""stored_model.py EXAMPLE: a file in version 1 of the format still gives what NumPy gives.

clb.export wrote it, from random weights. Never write it again: a new version gets its own file.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors_by_hand import load

MODEL = Path(__file__).parents[2] / "data/model-version-1.safetensors"


def expected(ids, tensors):
    """Embedding, causal attention, a layer norm, the embedding again, and a count of the calls."""
    x = tensors["head.weight"][ids].astype(np.float64)
    scores = np.exp(x @ x.swapaxes(1, 2) / 2) * np.tri(ids.shape[1])
    x = x + scores / scores.sum(-1, keepdims=True) @ x
    x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    x = x * tensors["norm.weight"] + tensors["norm.bias"]
    return x @ tensors["head.weight"].T * (tensors["calls"] + 1)


def main(example):
    with tempfile.TemporaryDirectory() as folder:
        command = [example, MODEL, f"{folder}/in.npy", f"{folder}/out.npy"]
        for ids in np.array([[4]]), np.arange(18).reshape(3, 6) % 5:
            np.save(command[2], ids)
            subprocess.run(command, check=True)
            np.testing.assert_allclose(np.load(command[3]), expected(ids, load(MODEL)), 1e-5, 1e-5)
        np.save(command[2], np.zeros((1, 9), np.int64))
        refused = subprocess.run(command, capture_output=True, text=True)
        assert refused.returncode == 1 and "length <= 8" in refused.stderr, refused


if __name__ == "__main__":
    main(sys.argv[1])
