"""The command runs whole programs: from a file, with many operands, and with indices to check."""

import os
import resource
import unittest
from pathlib import Path

import numpy as np
from harness import CommandTest


class FromAFile(CommandTest):
    def test_every_command_takes_a_file_or_standard_input(self) -> None:
        Path("p.py").write_text("x * x\n")
        self.assertEqual(self.clb("eval", "x=[3]", "-f", "p.py").stdout, "tensor([9])\n")
        self.assertEqual(self.clb("eval", "-f", "-", "x=3", input="-x").stdout, "tensor(-3)\n")
        self.assertEqual(self.clb("grad", "--file=p.py", "x=3.", "--wrt=x").stdout, "tensor(6.)\n")
        self.assertIn("(7, 5)", self.clb("explain", "-f", "p.py", "x=int8:(7,5)").stdout)

    def test_line_ends_a_byte_order_mark_and_tabs_change_nothing(self) -> None:
        text = "# Größe\ny = x + 1;  # first\ny * 2\n"
        for start in ("", "\ufeff"):
            for end in ("\n", "\r\n", "\r"):
                saved = start + text.replace("\n", end).replace("  ", "\t")
                Path("p.py").write_bytes(saved.encode())
                self.assertEqual(self.clb("eval", "-f", "p.py", "x=2").stdout, "tensor(6)\n")

    def test_what_is_no_program_is_refused_with_the_cause(self) -> None:
        Path("wide.py").write_text("x + 1", "utf-16")
        Path("long.py").write_text("x" + " " * 2**24 + "+ 1")
        Path("wrong.py").write_bytes(b"y = x;\r\ny + $\r\n")
        for path, cause in {
            "wide.py": "save it as UTF-8",
            "long.py": "longer than the limit",
            "none.py": "cannot read none.py: No such file",
            ".": "Is a directory",
            "wrong.py": "wrong.py: line 2",
        }.items():
            self.refuses(1, cause, "eval", "-f", path, "x=1")

    def test_the_file_has_no_other_role(self) -> None:
        Path("p.py").write_text("x")
        os.symlink("p.py", "link.safetensors")
        for words in (["-o", "./p.py"], ["-o", "link.safetensors:x"], ["--stats", "p.py"]):
            self.refuses(1, "the program would be lost", "eval", "-f", "p.py", "x=1", *words)
        self.refuses(1, "would be lost", "grad", "-f", "p.py", "x=1.", "--wrt=x", "-o", "p.py")
        self.refuses(1, "read only once", "eval", "-f", "-", "x=/dev/stdin", input="x")
        self.assertEqual(Path("p.py").read_text(), "x")


class Programs(CommandTest):
    def test_the_operands_can_decide_how_many_results_there_are(self) -> None:
        self.assertEqual(self.clb("eval", "x.unbind()", "x=[1,2]").stdout, "tensor(1)\ntensor(2)\n")
        done = self.clb("grad", "(x * x).unbind()", "x=[1.,2]", "--wrt", "x")
        self.assertEqual(done.stdout, "tensor([2., 4.])\n")
        self.refuses(2, "3 results", "eval", "x.unbind()", "x=[1,2,3]", "-o", "a.npy")

    def test_results_come_before_the_gradients(self) -> None:
        words = ["grad", "(x * w).sum(), x", "x=[1.,2]", "w=3.", "--wrt", "w", "--results"]
        self.assertEqual(self.clb(*words).stdout, "tensor(9.)\ntensor([1., 2.])\ntensor(3.)\n")
        self.clb(*words, "-o", "loss.npy", "-o", "x.npy", "-o", "dw.npy")
        self.assertEqual(self.clb("eval", "a - b", "a=loss.npy", "b=dw.npy").stdout, "tensor(6.)\n")

    def test_gradients_can_be_explained(self) -> None:
        words = ["explain", "(x @ w).sum()", "x=float32:(7,5)", "w=float32:(5,3)"]
        self.assertIn("result 1: float32 ()", self.clb(*words).stdout)
        self.assertIn("gradient of w: float32 (5, 3)", self.clb(*words, "--wrt", "w").stdout)
        self.refuses(2, "not an operand", *words, "--wrt", "b")

    def test_functions_can_be_looked_up(self) -> None:
        found = self.clb("functions", "layer_norm").stdout
        self.assertIn("torch.nn.functional.layer_norm(input, normalized_shape", found)
        self.assertNotIn("softmax", found)
        self.refuses(1, "no function has 'xyz'", "functions", "xyz")


class ManyOperands(CommandTest):
    def test_1024_operands_give_1024_files_under_the_usual_limit_on_open_files(self) -> None:
        def limit() -> None:
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(1024, most), most))

        Path("p.py").write_text(", ".join(f"x{i} + 1" for i in range(1024)))
        words = [word for i in range(1024) for word in (f"x{i}=[{i}]", "-o", f"{i}.npy")]
        self.clb("eval", "-f", "p.py", *words, preexec_fn=limit)
        self.assertEqual([np.load(f"{i}.npy")[0] for i in range(1024)], list(range(1, 1025)))
        most = [f"x{i}={i}" for i in range(4096)]
        self.clb("eval", "--device", "ref", "x0 + x4095", *most)
        self.refuses(1, "limit of 4096", "eval", "x0", *most, "more=1")


class Indexing(CommandTest):
    def test_an_index_out_of_range_prints_and_writes_nothing(self) -> None:
        Path("old.npy").write_text("old")
        Path("old.safetensors").write_text(empty := "\2\0\0\0\0\0\0\0{}")
        operands = ["x=[1.,2,3]", "i=[0,7]"]
        for device in ("ref", "auto"):
            for job in (["eval", "x, x[i]"], ["grad", "x[i]", "--wrt=x", "--results"]):
                for paths in ([], ["old.npy", "new.npy"], ["old.safetensors:a", "new.npy"]):
                    outputs = [word for path in paths for word in ("-o", path)]
                    self.refuses(1, "index 7", *job, *operands, *outputs, "--device", device)
        contents = {name: Path(name).read_text() for name in os.listdir()}
        self.assertEqual(contents, {"old.npy": "old", "old.safetensors": empty})

    def test_a_table_that_is_large_enough_to_stream_is_loaded_whole_instead(self) -> None:
        table = np.lib.format.open_memmap("table.npy", "w+", np.int64, (2**27 + 1,))
        table[-1] = 7
        table.flush()
        self.clb("eval", "x[i]", "x=table.npy", "i=[0,-1]", "-o", "y.npy")
        self.assertEqual(np.load("y.npy").tolist(), [0, 7])


if __name__ == "__main__":
    unittest.main()
