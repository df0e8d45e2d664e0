"""The command takes operands from safetensors files, and saves results in them."""

import json
import os
import resource
import subprocess
import unittest
from pathlib import Path

import numpy as np
from harness import CLB, CommandTest
from safetensors_by_hand import DTYPES, load, load_raw, save, save_raw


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
            self.assertEqual(
                saved,
                {"x.npz": (self.weight * 2).tolist(), "n": 2, "earlier": self.weight.tolist()},
            )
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

    def test_a_model_that_is_read_may_be_updated(self) -> None:
        os.symlink("m.safetensors", "link.safetensors")
        os.link("m.safetensors", "unnamed")
        job = ["w*w", "w=m.safetensors:fc.weight", "-o"]
        self.clb("grad", "--wrt=w", *job, "link.safetensors:slope")
        self.clb("eval", *job, "m.safetensors:fc.weight")
        self.clb("eval", *job, "unnamed:more")
        saved = load("m.safetensors")
        self.assertEqual(set(saved), {"fc.weight", "a:b/ü", "slope"})
        np.testing.assert_array_equal(saved["slope"], 2 * self.weight)
        np.testing.assert_array_equal(saved["fc.weight"], self.weight**2)
        self.assertEqual(set(load("unnamed")), {"fc.weight", "a:b/ü", "more"})

    def test_members_that_cannot_be_loaded_spoil_nothing_and_are_kept(self) -> None:
        foreign = {
            "f4": ("F4", [3, 2], b"abc"),
            "f6": ("F6_E3M2", [4], b"def"),
            "fnuz": ("F8_E5M2FNUZ", [1], b"g"),
            "complex": ("C32X2", [1], b"hijklmno"),
            "future": ("Q7", [9], b"pq"),
            "deep": ("U8", [1] * 40, b"r"),
        }
        plain = {"n": ("I16", [], b"\x05\x00"), "old": ("U8", [1], b"s")}
        save_raw("q.safetensors", foreign | plain, {"format": "pt", "é": ""})
        for key in foreign:
            self.refuses(1, f"load q.safetensors:{key}", "eval", "x", f"x=q.safetensors:{key}")
        outputs = ["-o", "q.safetensors:new", "-o", "q.safetensors:old"]
        self.clb("eval", "uint8(n), int32(n)", "n=q.safetensors:n", *outputs)
        new = {"new": ("U8", [], b"\x05"), "old": ("I32", [], b"\x05\0\0\0")}
        members, offsets, metadata = load_raw("q.safetensors")
        self.assertEqual((members, metadata), (foreign | plain | new, {"format": "pt", "é": ""}))
        self.assertEqual((offsets["complex"] % 8, offsets["old"] % 4, offsets["n"] % 2), (0, 0, 0))

    def test_a_file_that_cannot_be_kept_is_refused_before_the_work(self) -> None:
        os.truncate("m.safetensors", os.path.getsize("m.safetensors") - 1)
        np.savez("zip", a=1)
        os.rename("zip.npz", "zip.safetensors")
        job = ["eval", "x[i]", "x=[1]", "i=[5]", "-o"]  # the work would fail otherwise
        self.assert_nothing_changes(1, "is truncated", *job, "m.safetensors:y")
        self.assert_nothing_changes(1, "a zip archive", *job, "zip.safetensors:y")
        self.assert_nothing_changes(1, "No such file", *job, "none/m.safetensors:y")

    def test_commands_that_run_at_once_lose_no_key(self) -> None:
        Path("b.safetensors").touch()
        running = []
        for i in range(12):
            paths = [f"a.safetensors:{i}", f"./b.safetensors:{i}"][:: 1 if i % 2 else -1]
            words = [CLB, "eval", "x.expand(99999), x", f"x={i}", "-o", paths[0], "-o", paths[1]]
            running.append(subprocess.Popen(words, env=self.env))
        self.assertEqual([process.wait() for process in running], [0] * 12)
        for path in ("a.safetensors", "b.safetensors"):
            found = {key: array.max() for key, array in load(path).items()}
            self.assertEqual(found, {str(i): i for i in range(12)})
        self.assertEqual(len(os.listdir()), 3)

    def test_a_sharded_model_opens_through_its_index(self) -> None:
        os.makedirs("model/more")
        save("model/1.safetensors", {"a": np.array(1), "c": np.array(4)})
        save("model/more/2..safetensors", {"b": np.array([2, 20]), "a": np.array(-1)})
        shards = {"a": "1.safetensors", "b": "more/2..safetensors", "c": "./1.safetensors"}
        shards |= {"gone": "3.safetensors", "absent": "1.safetensors", "loop": "index.json"}
        text = json.dumps({"metadata": {"total_size": 32}, "weight_map": shards}, indent=2)
        Path("model/index.json").write_text(text, "utf-8-sig", newline="\r\n")
        done = self.clb("eval", "a + b + c", *(f"{x}=model/index.json:{x}" for x in "abc"))
        self.assertEqual(done.stdout, "tensor([ 7, 25])\n")
        self.refuses(2, "index.json:KEY (its keys: ", "eval", "x", "x=model/index.json")
        self.refuses(1, "3.safetensors: No such", "eval", "x", "x=model/index.json:gone")
        self.refuses(1, "no member 'absent'", "eval", "x", "x=model/index.json:absent")
        self.refuses(1, "not a safetensors file", "eval", "x", "x=model/index.json:loop")
        self.refuses(1, "model.safetensors.index.json", "eval", "x", "x=model:a")
        self.refuses(2, "it is JSON", "eval", "x", "x=1", "-o", "model/index.json:a")
        shard = Path("model/1.safetensors").read_bytes()
        job = ["eval", "x", "x=model/index.json:a", "--stats", "model/1.safetensors"]
        self.refuses(2, "--stats is JSON", *job)
        self.assertEqual(Path("model/1.safetensors").read_bytes(), shard)

    def test_an_index_cannot_leave_its_folder(self) -> None:
        os.mkdir("model")
        os.symlink("../m.safetensors", "model/link")
        os.symlink("..", "model/up")
        outside = os.path.abspath("m.safetensors")
        for shard in (
            "../m.safetensors",
            "a/../../m.safetensors",
            outside,
            "..\\m",
            "link",
            "up/m.safetensors",
        ):
            Path("model/i.json").write_text(json.dumps({"weight_map": {"fc.weight": shard}}))
            self.refuses(1, "outside", "eval", "x", "x=model/i.json:fc.weight")

    def test_the_links_of_hugging_faces_cache_are_followed(self) -> None:
        os.makedirs("snapshots/main")
        os.mkdir("blobs")
        save("blobs/1f", {"w": np.array(3)})
        Path("blobs/2e").write_text('{"weight_map": {"w": "part.safetensors"}}')
        os.symlink("../../blobs/1f", "snapshots/main/part.safetensors")
        os.symlink("../../blobs/2e", "snapshots/main/index.json")
        self.assertEqual(
            self.clb("eval", "w", "w=snapshots/main/index.json:w").stdout, "tensor(3)\n"
        )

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
