"""The command reads what NumPy writes, NumPy reads what it writes, and a failure loses nothing."""

import io
import itertools
import os
import resource
import string
import unittest
import warnings
import zipfile
from pathlib import Path

import numpy as np
from harness import ROOT, CommandTest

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

    def test_every_descriptor_means_what_it_means_to_numpy(self) -> None:
        names = [name for name in np.sctypeDict if isinstance(name, str) and len(name) > 2]
        letters = [order + code for order in "<>=|" for code in string.ascii_letters + "?"]
        read = 0
        for descr in [*names, *letters, "<f04"]:
            with open("x.npy", "wb") as file, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                header = {"descr": descr, "fortran_order": False, "shape": (2,)}
                np.lib.format.write_array_header_1_0(file, header)
                file.write(bytes([1, 0] * 32))
                file.flush()
                try:
                    expected = np.load("x.npy")
                except (TypeError, ValueError):
                    expected = None
            if expected is None or expected.dtype.str[1:] not in CODES:
                continue
            self.clb("eval", "x", "x=x.npy", "-o", "y.npy")
            self.assertEqual(np.load("y.npy").dtype.str[1:], expected.dtype.str[1:], descr)
            np.testing.assert_array_equal(np.load("y.npy"), expected, descr)
            read += 1
        self.assertGreater(read, 80)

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

    def test_of_members_with_one_name_the_one_that_numpy_reads_is_read(self) -> None:
        with zipfile.ZipFile("a.npz", "w") as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for value, name in enumerate(["x.npy", "y.npy", "y", "x.npy", "y", "y.npy"]):
                with archive.open(name, "w") as member:
                    np.save(member, value)
        for key, value in {"x": 3, "x.npy": 3, "y": 4, "y.npy": 5}.items():
            with np.load("a.npz") as archive:
                self.assertEqual(archive[key], value)
            self.assertEqual(self.clb("eval", "x", f"x=a.npz:{key}").stdout, f"tensor({value})\n")

    def test_an_archive_may_have_any_name(self) -> None:
        Path("b").touch()
        for name in ("DATA.NPZ", "a.zip", "a.npz.bak", "data", "b:c.npz"):
            with open(name, "wb") as file:
                np.savez(file, **{"key": 1, "1": 2, "k:0": 4})
            words = [f"x={name}:key", f"y={name}:1", f"z={name}:k:0"]
            self.assertEqual(self.clb("eval", "x + y + z", *words).stdout, "tensor(7)\n")
            self.refuses(2, f"write {name}:KEY", "eval", "x", f"x={name}")

    def test_what_is_no_archive_has_no_members(self) -> None:
        np.save("a.npy", 1)
        os.mkfifo("pipe")
        self.refuses(1, "it is a .npy file; it has no keys", "eval", "x", "x=a.npy:key")
        self.refuses(1, "must be a regular file", "eval", "x", "x=pipe:key")

    def test_nothing_is_written_over_an_archive_that_is_read(self) -> None:
        np.savez("a.npz", x=1, y=2)
        os.rename("a.npz", "a.data")
        before = Path("a.data").read_bytes()
        for option in ("-o", "--stats"):
            self.refuses(1, "whole archive", "eval", "x", "x=a.data:x", option, "./a.data")
        self.refuses(1, "left as it is", "eval", "x", "x=a.data:x", "-o", "a.data:x")
        self.assertEqual((os.listdir(), Path("a.data").read_bytes()), (["a.data"], before))

    def test_members_that_are_no_tensors_spoil_no_other(self) -> None:
        np.savez("a.npz", z=np.datetime64(0, "s"), o=np.array([None]), s="text", x=3)
        with zipfile.ZipFile("a.npz", "a") as archive:
            archive.writestr("README", "A note")
        self.assertEqual(self.clb("eval", "x", "x=a.npz:x").stdout, "tensor(3)\n")
        for key, cause in [("z", "dates"), ("o", "pickled"), ("README", "plain text")]:
            self.refuses(1, cause, "eval", "x", f"x=a.npz:{key}")

    def test_complex_numbers_pass_through_files_and_literals(self) -> None:
        z = np.array([1 + 2j, 3.5 - 4j])
        np.save("z.npy", z.astype(z.dtype.newbyteorder()))
        for options in ([], ["--max-memory", "64M"]):
            operands = ["z=z.npy", "w=0.1+2j", "v=[1. +2.j -0.-1.j]"]
            self.clb("eval", *options, "z * w + v", *operands, "-o", "out.npy")
            np.testing.assert_allclose(np.load("out.npy"), z * (0.1 + 2j) + [1 + 2j, -1j], 1e-15)

    def test_another_format_is_named_with_a_way_to_convert_it(self) -> None:
        for name, member in [("weights", "archive/data.pkl"), ("b.xlsx", "xl/workbook.xml")]:
            with zipfile.ZipFile(name, "w") as archive:
                archive.writestr(member, "")
        Path("llama").write_bytes(b"GGUF\3\0\0\0\x23\1\0\0")
        Path("cat.npy").write_bytes(b"\x89PNG\r\n\x1a\n")
        Path("net.ONNX").write_bytes(b"\x08\x07\x12\x07pytorch")
        Path("t.csv").write_text("a;b\n1;2\n", "utf-16")
        Path("config.json").write_text('{"meta":{}}')
        causes = {
            "weights": "PyTorch checkpoint; convert it in Python with safetensors.torch",
            "b.xlsx": "pandas.read_excel",
            "llama": "GGUF model; convert",
            "cat.npy": "PNG image; convert",
            "net.ONNX": "ONNX model; convert",
            "t.csv": "CSV table; convert",
            "config.json": 'JSON, but has no "weight_map"',
        }
        for (name, cause), key in itertools.product(causes.items(), ("", ":key")):
            self.refuses(1, cause, "eval", "x", f"x={name}{key}")

    def test_no_result_is_saved_under_the_ending_of_another_format(self) -> None:
        np.savez("a.npz", x=1)
        before = Path("a.npz").read_bytes()
        for path in ("a.npz", "a.npz:y", "y.PT", "y.txt", "y.npy.gz", "y.h5:d", "y.npy:key"):
            self.refuses(2, "its ending says", "eval", "x", "x=1", "-o", path)
        self.refuses(2, "its ending says", "grad", "x", "x=1.0", "--wrt=x", "-o", "y.png")
        self.refuses(2, "its ending says", "report", "-o", "report.pdf")
        self.assertEqual((os.listdir(), Path("a.npz").read_bytes()), (["a.npz"], before))
        for path in ("y.csv.npy", "y.1", "12:30.npy"):
            self.clb("eval", "x", "x=1", "-o", path)
            self.assertEqual(np.load(path), 1)

    def test_a_damaged_member_is_refused(self) -> None:
        np.savez("a.npz", x=np.frombuffer(b"elements", np.uint8))
        Path("a.npz").write_bytes(Path("a.npz").read_bytes().replace(b"elements", b"elefants"))
        self.refuses(1, "a.npz:x: CRC error", "eval", "x", "x=a.npz:x")


class Roles(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        np.save("a.npy", np.arange(3))
        os.mkdir("folder")
        os.link("a.npy", "hard")
        os.symlink("a.npy", "soft")
        os.symlink("../new", "folder/dangling")
        os.symlink(".", "here")

    def assert_refused(self, *words: str, **options: object) -> None:
        before = (sorted(os.listdir()), Path("a.npy").read_bytes())
        self.refuses(1, "are the same file", *words, **options)
        self.assertEqual((sorted(os.listdir()), Path("a.npy").read_bytes()), before)

    def test_statistics_do_not_overwrite_an_input(self) -> None:
        for path in ("a.npy", "folder/../a.npy", os.path.abspath("a.npy"), "hard", "soft"):
            self.assert_refused("eval", "x + 1", "x=a.npy", "-o", "b.npy", "--stats", path)
        with open("a.npy") as stdin:
            self.assert_refused("eval", "x", "x=/dev/stdin", "--stats", "a.npy", stdin=stdin)

    def test_two_outputs_are_not_one_file_be_it_old_or_new(self) -> None:
        pairs = [("a.npy", "hard"), ("soft", "a.npy")]
        pairs += [("new", other) for other in ("new", "here/new", "folder/dangling")]
        for one, other in pairs:
            self.assert_refused("eval", "x", "x=1", "-o", one, "--stats", other)
            self.assert_refused("eval", "x, x", "x=1", "-o", one, "-o", other)
            self.assert_refused("grad", "x*y", "x=1.", "y=2.", "--wrt=x,y", "-o", one, "-o", other)

    def test_standard_output_is_a_role_too(self) -> None:
        with open("a.npy", "r+") as stdout:
            self.assert_refused("eval", "x", "x=a.npy", stdout=stdout)
            self.assert_refused("eval", "x", "x=a.npy", "-o", "-", stdout=stdout)
            self.assert_refused("eval", "x", "x=1", "--stats", "a.npy", stdout=stdout)

    def test_a_pipe_is_not_read_twice(self) -> None:
        self.assert_refused("eval", "x + y", "x=/dev/stdin", "y=/dev/fd/0", input="")

    def test_statistics_are_added_to_a_log_on_standard_output(self) -> None:
        Path("log").write_text("earlier\n")
        with open("log", "a") as log:
            self.clb("eval", "x", "x=1", "-o", "b.npy", "--stats", "/dev/stdout", stdout=log)
        self.assertRegex(Path("log").read_text(), r'^earlier\n\[\n  \{"rank"')

    def test_results_and_statistics_follow_one_another_on_standard_output(self) -> None:
        for options in ([], ["--stats", "/dev/stdout"]):
            job = ["eval", "x + 1, x", "x=a.npy", "-o", "-", "-o", "/dev/stdout", *options]
            sent = io.BytesIO(self.clb(*job, text=False).stdout)
            self.assertEqual([np.load(sent).tolist() for _ in "ab"], [[1, 2, 3], [0, 1, 2]])
            self.assertEqual(sent.read(2), b"[\n" if options else b"")
        for mode, start in (("w", ""), ("a", "earlier\n")):
            Path("log").write_text("earlier\n")
            with open("log", mode) as log:
                self.clb("eval", "x", "x=1", "--stats", "/dev/stdout", stdout=log)
            self.assertTrue(Path("log").read_text().startswith(start + 'tensor(1)\n[\n  {"rank"'))

    def test_inputs_may_share_a_file_with_each_other_and_with_a_result(self) -> None:
        self.clb("eval", "x + y", "x=a.npy", "y=hard", "-o", "soft", "--stats", "folder/a.npy")
        np.testing.assert_array_equal(np.load("a.npy"), [0, 2, 4])

    def test_what_is_thrown_away_may_share(self) -> None:
        self.clb("eval", "x, x", "x=1", "-o", os.devnull, "-o", os.devnull, "--stats", os.devnull)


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

    def test_a_full_standard_output_is_a_failure(self) -> None:
        with open("/dev/full", "w") as full:
            self.refuses(1, "standard output", "eval", "x", "x=[1]", stdout=full)


if __name__ == "__main__":
    unittest.main()
