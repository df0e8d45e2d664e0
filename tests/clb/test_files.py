"""The command reads what NumPy writes, NumPy reads what it writes, and a failure loses nothing."""

import io
import itertools
import os
import resource
import signal
import subprocess
import time
import unittest
from pathlib import Path

import numpy as np
from harness import CLB, ROOT, CommandTest

CODES = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]


class Reading(CommandTest):
    def test_every_dtype_byte_order_memory_order_and_version_makes_a_round_trip(self) -> None:
        random = np.random.default_rng(2)
        shapes = itertools.cycle([(2, 3, 4), (), (5,), (0, 3), (3, 1, 2)])
        versions = itertools.cycle([(1, 0), (2, 0), (3, 0)])
        arrays = {}
        for i, (code, endian, fortran) in enumerate(itertools.product(CODES, "<>", (False, True))):
            shape = next(shapes)
            values = np.asarray(random.integers(0, 120, shape) / 3).astype(endian + code)
            arrays[f"x{i}"] = values.copy(order="F" if fortran else "C")
            with open(f"x{i}.npy", "wb") as file:
                np.lib.format.write_array(file, arrays[f"x{i}"], next(versions))
        words = [word for x in arrays for word in (f"{x}={x}.npy", "-o", f"{x}.out")]
        self.clb("eval", ", ".join(arrays), *words)
        for name, array in arrays.items():
            expected = io.BytesIO()
            np.save(expected, array.astype(array.dtype.newbyteorder("="), order="C"))
            self.assertEqual(Path(f"{name}.out").read_bytes(), expected.getvalue(), name)

    def test_each_sample_loads_or_is_refused_as_its_name_says(self) -> None:
        samples = sorted((ROOT / "tests/data/npy").glob("*.npy"))
        self.assertEqual(len(samples), 11)
        for path in samples:
            if path.name.startswith("bad-"):
                self.refuses(1, path.name, "eval", "x", f"x={path}")
            else:
                self.clb("eval", "x", f"x={path}", "-o", "y.npy")
                np.testing.assert_array_equal(np.load("y.npy"), np.load(path))

    def test_one_command_pipes_into_another(self) -> None:
        first = self.clb("eval", "x * 2", "x=[1,2]", "-o", "/dev/stdout", text=False)
        second = self.clb(
            "eval", "x + 1", "x=/dev/stdin", "-o", "-", input=first.stdout, text=False
        )
        np.testing.assert_array_equal(np.load(io.BytesIO(second.stdout)), [3, 5])


@unittest.skipUnless(os.environ["CLB_HAVE_LIBZIP"] == "1", "built without libzip")
class Archives(CommandTest):
    def test_stored_and_compressed_members_load(self) -> None:
        np.savez("a.npz", first=np.arange(3), second=np.ones((2, 1), np.int64))
        np.savez_compressed("b.npz", np.arange(3) * 10)
        done = self.clb("eval", "x + y + z", "x=a.npz:first", "y=a.npz:second.npy", "z=b.npz:arr_0")
        self.assertEqual(done.stdout, "tensor([[ 1, 12, 23],\n        [ 1, 12, 23]])\n")

    def test_a_wrong_or_missing_key_lists_the_keys(self) -> None:
        np.savez("a.npz", first=1, second=2)
        self.refuses(1, "no member 'fir' (its keys: first, second)", "eval", "x", "x=a.npz:fir")
        self.refuses(2, "a.npz:KEY (its keys: first, second)", "eval", "x", "x=a.npz")
        self.refuses(1, "cannot read none.npz", "eval", "x", "x=none.npz:x")

    def test_a_damaged_member_is_refused(self) -> None:
        np.savez("a.npz", x=np.frombuffer(b"elements", np.uint8))
        Path("a.npz").write_bytes(Path("a.npz").read_bytes().replace(b"elements", b"elefants"))
        self.refuses(1, "a.npz:x: CRC error", "eval", "x", "x=a.npz:x")


class Failures(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        Path("old.npy").write_text("old")

    def assert_nothing_changed(self) -> None:
        self.assertEqual(os.listdir(), ["old.npy"])
        self.assertEqual(Path("old.npy").read_text(), "old")

    def test_one_bad_output_keeps_the_others(self) -> None:
        job = ["eval", "x, x + 1", "x=[1]", "-o", "old.npy", "-o"]
        self.refuses(1, "no/b.npy", *job, "no/b.npy")
        self.refuses(1, "same file", *job, "./old.npy")
        self.refuses(1, "cast", "eval", "x, bfloat16(x)", "x=[1]", "-o", "old.npy", "-o", "b.npy")
        self.assert_nothing_changed()

    def test_running_out_of_room_keeps_both(self) -> None:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

        job = ["eval", "x, x[:, None] + x", f"x={list(range(200))}", "-o", "old.npy", "-o", "b.npy"]
        self.refuses(1, "cannot write b.npy", *job, preexec_fn=limit)
        self.assert_nothing_changed()

    def test_a_signal_leaves_no_draft(self) -> None:
        os.mkfifo("pipe")  # nobody reads it, so the command waits there with one draft begun
        words = [CLB, "eval", "x, x", "x=[1]", "-o", "old.npy", "-o", "pipe"]
        with subprocess.Popen(words, env=self.env, stderr=subprocess.PIPE, text=True) as running:
            while running.poll() is None and not self.waits_with_a_draft(running.pid):
                time.sleep(0.02)
            running.terminate()
            self.assertIn("no output file was changed", running.communicate()[1])
        self.assertEqual(running.returncode, -signal.SIGTERM)
        os.remove("pipe")
        self.assert_nothing_changed()

    @staticmethod
    def waits_with_a_draft(pid: int) -> bool:
        begun = any(path.stat().st_size for path in Path().glob(".clb-*"))
        return begun and "(sleeping)" in Path(f"/proc/{pid}/status").read_text()

    def test_an_input_may_be_the_output(self) -> None:
        np.save("x.npy", np.arange(3))
        self.clb("eval", "x * 2", "x=x.npy", "-o", "x.npy")
        np.testing.assert_array_equal(np.load("x.npy"), [0, 2, 4])

    def test_a_full_standard_output_is_a_failure(self) -> None:
        with open("/dev/full", "w") as full:
            self.refuses(1, "standard output", "eval", "x", "x=[1]", stdout=full)


if __name__ == "__main__":
    unittest.main()
