"""The command takes operands from safetensors files, and saves results in them."""

import os
import resource
import unittest
from pathlib import Path

import numpy as np
from harness import CommandTest
from safetensors_by_hand import DTYPES, load, save


@unittest.skipUnless(os.environ["CLB_HAVE_JANSSON"] == "1", "built without Jansson")
class Safetensors(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.weight = np.arange(6, dtype=np.float32).reshape(2, 3)
        save("m.safetensors", {"fc.weight": self.weight, "a:b/ü": np.array(2, np.int8)})

    def assert_nothing_changes(self, status: int, message: str, *words: str, **options) -> None:
        before = {name: Path(name).read_bytes() for name in os.listdir()}
        self.refuses(status, message, *words, **options)
        self.assertEqual({name: Path(name).read_bytes() for name in os.listdir()}, before)

    def test_every_dtype_goes_from_one_file_into_another(self) -> None:
        shapes = [(3,), (), (0, 2), (1, 5)] * 3
        arrays = {
            name: np.arange(1, 1 + np.prod(shape)).astype(dtype).reshape(shape)
            for (name, dtype), shape in zip(DTYPES.items(), shapes, strict=True)
        }
        save("in", arrays)
        words = [word for x in arrays for word in (f"{x}=in:{x}", "-o", f"out.safetensors:{x}")]
        self.clb("eval", ", ".join(arrays), *words)
        saved = load("out.safetensors")
        self.assertEqual(set(saved), set(arrays))
        for name, array in arrays.items():
            np.testing.assert_array_equal(saved[name], array, strict=True)

    def test_results_go_to_several_files_of_both_formats_streamed_or_not(self) -> None:
        job = ["eval", "w*n, w.T, w + n, n", "w=m.safetensors:fc.weight", "n=m.safetensors:a:b/ü"]
        for path in ("a.safetensors:x.npz", "b.npy", "c.safetensors:k:/é", "a.safetensors:n"):
            job += ["-o", path]
        for options in ([], ["--max-memory", "4K"]):
            save("a.safetensors", {"earlier": self.weight})
            self.clb(*job, *options)
            saved = {key: array.tolist() for key, array in load("a.safetensors").items()}
            self.assertEqual(saved, {"x.npz": (self.weight * 2).tolist(), "n": 2})
            np.testing.assert_array_equal(np.load("b.npy"), self.weight.T)
            np.testing.assert_array_equal(load("c.safetensors")["k:/é"], self.weight + 2)
            os.remove("b.npy")
            os.remove("c.safetensors")

    def test_bfloat16_is_kept(self) -> None:
        self.clb("eval", "x", "x=bfloat16:[1.5]", "-o", "h.safetensors:x")
        self.assertTrue(Path("h.safetensors").read_bytes().endswith(b"\xc0\x3f"))
        printed = self.clb("eval", "x", "x=h.safetensors:x").stdout
        self.assertEqual(printed, "tensor([1.5000], dtype=torch.bfloat16)\n")

    def test_without_a_key_all_the_keys_are_listed(self) -> None:
        save("many", {f"layer.{i}.weight\x1b": self.weight for i in range(200)})
        self.refuses(2, "layer.198.weight?, layer.199.weight?)", "eval", "x", "x=many")
        self.refuses(1, "no member 'fc' (its keys: fc.w", "eval", "x", "x=m.safetensors:fc")

    def test_a_npy_file_is_not_taken_for_one(self) -> None:
        header = "{'descr': '|u1', 'fortran_order': False, 'shape': (), }".ljust(ord("{") - 1)
        Path("x.npy").write_bytes(b"\x93NUMPY\x01\x00{\x00" + header.encode() + b"\n\x07")
        self.assertIn("tensor(7,", self.clb("eval", "x", "x=x.npy").stdout)

    def test_a_damaged_file_is_refused(self) -> None:
        os.truncate("m.safetensors", os.path.getsize("m.safetensors") - 1)
        self.refuses(1, "m.safetensors is truncated", "explain", "x", "x=m.safetensors:fc.weight")

    def test_a_model_that_is_read_is_not_written(self) -> None:
        os.symlink("m.safetensors", "link.safetensors")
        job = ["w", "w=m.safetensors:fc.weight", "-o"]
        for path in ("m.safetensors:fc.weight", "link.safetensors:new"):
            self.assert_nothing_changes(1, "whole archive", "eval", *job, path)
            self.assert_nothing_changes(1, "whole archive", "grad", "--wrt=w", *job, path)

    def test_no_output_overwrites_another(self) -> None:
        job = ["eval", "x, x", "x=1", "-o", "new.safetensors:a", "-o"]
        self.assert_nothing_changes(1, "'a' is given twice", *job, "new.safetensors:a")
        self.assert_nothing_changes(1, "same file", *job, "./new.safetensors:b")
        self.assert_nothing_changes(1, "same file", *job, "b.npy", "--stats", "new.safetensors")

    def test_running_out_of_room_keeps_the_files_of_both_formats(self) -> None:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

        np.save("old.npy", 0)
        job = ["eval", "x, x[:, None] + x", f"x={list(range(200))}"]
        for small, large in [("old.npy", "m.safetensors:x"), ("m.safetensors:x", "old.npy")]:
            words = [*job, "-o", small, "-o", large]
            self.assert_nothing_changes(1, "cannot write", *words, preexec_fn=limit)


if __name__ == "__main__":
    unittest.main()
