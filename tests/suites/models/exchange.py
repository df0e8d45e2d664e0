"""exchange.py CLB: every dtype goes from the safetensors package through the command, and back."""

import subprocess
import sys
import tempfile

import torch
from safetensors.torch import load_file, save_file

DTYPES = ["bool", "float16", "bfloat16", "float32", "float64"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
SHAPES = [(3, 5), (), (0, 2)]


def main(clb):
    torch.manual_seed(0)
    given = {
        f"{dtype}.é:{shape}": (torch.rand(shape) * 100).to(getattr(torch, dtype))
        for dtype in DTYPES
        for shape in SHAPES
    }
    results = [f"x{i}.flip(0)" if t.ndim else f"x{i}" for i, t in enumerate(given.values())]
    words = [", ".join(results)]
    with tempfile.TemporaryDirectory() as folder:
        save_file(given, f"{folder}/in.safetensors", {"format": "pt"})
        for i, key in enumerate(given):
            words += [f"x{i}={folder}/in.safetensors:{key}", "-o", f"{folder}/o.safetensors:{key}"]
        subprocess.run([clb, "eval", "--device=ref", *words], check=True)
        returned = load_file(f"{folder}/o.safetensors")
    assert returned.keys() == given.keys()
    for key, t in given.items():
        assert (returned[key].dtype, returned[key].shape) == (t.dtype, t.shape), key
        assert returned[key].tolist() == (t.tolist()[::-1] if t.ndim else t.item()), key
    print(f"{len(given)} tensors went both ways")


if __name__ == "__main__":
    main(sys.argv[1])
