"""clb run."""

import json
import os
import unittest
from pathlib import Path

import numpy as np
from harness import CommandTest
from safetensors_by_hand import load, save_raw

MODEL = "model.safetensors"
PROGRAM = """
def forward(x, n, w):
    assert x.ndim == 1, "x must be a row"
    x *= w
    return x + n, x[:n].sum()
"""
SIGNATURE = {
    "inputs": [
        {"name": "x", "dtype": "float32", "shape": ["size"], "written": True},
        {"name": "n", "dtype": "int64", "shape": [], "number": True},
    ],
    "outputs": [
        {"name": "y", "dtype": "float32", "shape": ["size"]},
        {"name": "total", "dtype": "float32", "shape": []},
    ],
    "tensors": [{"name": "w", "dtype": "uint8", "shape": []}],
}


@unittest.skipUnless(os.environ["CLB_HAVE_JANSSON"] == "1", "built without Jansson")
class Running(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        fields = {"version": "1", "program": PROGRAM, "signature": json.dumps(SIGNATURE)}
        metadata = {f"clbroadcast.{key}": value for key, value in fields.items()}
        save_raw(MODEL, {"w": ("U8", [], b"\x03")}, metadata)
        np.save("x.npy", np.float32([1, 2, 3]))

    def test_inputs_bind_by_name_and_outputs_are_printed_or_saved(self) -> None:
        printed = self.clb("run", MODEL, "n=1", "x=[1., 2]").stdout
        self.assertEqual(printed, "tensor([4., 7.])\ntensor(3.)\n")
        self.clb("run", MODEL, "x=x.npy", "n=2", "-o", "y.npy", "-o", "total.npy")
        self.assertEqual((np.load("y.npy").tolist(), np.load("total.npy")), ([5, 8, 11], 9))
        self.clb("run", MODEL, "x=x.npy", "n=2", "-o", "out.safetensors")
        saved = {key: value.tolist() for key, value in load("out.safetensors").items()}
        self.assertEqual(saved, {"y": [5, 8, 11], "total": 9})

    def test_a_model_describes_itself(self) -> None:
        lines = [
            "input  x: float32 (size), which the model writes",
            "input  n: a plain integer",
            "output y: float32 (size)",
            "output total: float32 ()",
        ]
        self.assertEqual(self.clb("run", MODEL, "--describe").stdout.splitlines(), lines)

    def test_each_mistake_is_named_and_changes_no_file(self) -> None:
        before = Path(MODEL).read_bytes()
        for status, message, *words in [
            (2, "n has no value", "x=x.npy"),
            (2, "the model has no input y", "x=x.npy", "n=1", "y=1"),
            (2, "2 results but 1 -o", "x=x.npy", "n=1", "-o", "y.npy"),
            (1, "n must be a plain integer", "x=x.npy", "n=1.5"),
            (1, "clb: x must be a row\n", "x=1.0", "n=1", "-o", "out.safetensors"),
            (1, "the program would be lost", "x=x.npy", "n=1", "-o", MODEL),
        ]:
            self.refuses(status, message, "run", MODEL, *words)
        self.refuses(1, "is not a safetensors", "run", "x.npy")
        self.assertEqual(Path(MODEL).read_bytes(), before)
        self.assertEqual(sorted(os.listdir()), [MODEL, "x.npy"])


if __name__ == "__main__":
    unittest.main()
