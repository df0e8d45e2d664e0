"""Help, wrong usage, the default device, and the manual and completion that must keep in step."""

import json
import re
import shlex
import subprocess
import unittest
from pathlib import Path

from harness import CLB, ROOT, CommandTest


class Help(CommandTest):
    def commands(self) -> list[str]:
        listed = self.clb("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        return [line.split()[0] for line in listed.splitlines()]

    def options(self, command: str) -> list[str]:
        text = self.clb(command, "--help").stdout
        return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.MULTILINE)

    def complete(self, line: str) -> list[str]:
        script = """source "$1"; COMP_LINE=$2; COMP_POINT=${#2}; shift 2
            COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _clb; printf '%s\\n' "${COMPREPLY[@]}" """
        words = [CLB, *re.findall(r"[=:]|[^ =:]+", line), *([""] if line.endswith(" ") else [])]
        argv = ["bash", "-c", script, "bash", str(ROOT / "tools/clb/clb.bash"), f"clb {line}"]
        return subprocess.check_output(argv + words, env=self.env, text=True).split()

    def test_the_version_is_printed(self) -> None:
        self.assertRegex(self.clb("--version").stdout, r"^clb \d+\.\d+\.\d+\n$")

    def test_every_command_has_help_with_examples(self) -> None:
        self.assertEqual(len(self.commands()), 12)
        for command in self.commands():
            text = self.clb("help", command).stdout
            self.assertIn(f"Usage: clb {command}", text)
            self.assertIn(f"Examples:\n  clb {command}", text)

    def test_the_manuals_name_every_option(self) -> None:
        man = (ROOT / "tools/clb/clb.1").read_text().replace("\\-", "-")
        page = (ROOT / "docs/command.md").read_text()
        for command in self.commands():
            for word in [command, *self.options(command)]:
                self.assertIn(word, man)
                self.assertIn(word, page)

    def test_the_sessions_in_the_manual_print_what_it_shows(self) -> None:
        page = (ROOT / "docs/command.md").read_text()
        transcripts = re.findall(r"^\$ clb (.*)\n((?:[^$`].*\n)+)", page, re.MULTILINE)
        self.assertGreater(len(transcripts), 3)
        for line, output in transcripts:
            self.assertEqual(self.clb(*shlex.split(line)).stdout, output)

    def test_completion_offers_commands_options_selectors_and_files(self) -> None:
        Path("data.npy").touch()
        Path("data.txt").touch()
        self.assertEqual(self.complete("sel"), ["select", "selftest"])
        self.assertEqual(self.complete("eval x --"), self.options("eval"))
        self.assertEqual(self.complete("cache "), ["info", "clear"])
        self.assertEqual(self.complete("eval --device r"), ["ref"])
        self.assertEqual(self.complete("eval --device=g"), ["gpu"])
        self.assertEqual(self.complete("eval x x=d"), ["data.npy"])
        self.assertEqual(self.complete("eval x x="), ["data.npy"])
        Path("model.safetensors").touch()
        self.assertEqual(self.complete("eval x x=m"), ["model.safetensors"])


class WrongUsage(CommandTest):
    def test_each_mistake_is_named_and_exits_with_2(self) -> None:
        for line, message in {
            "": "Usage: clb COMMAND",
            "evil": "unknown command 'evil'",
            "--device ref eval": "expected a command",
            "devices now": "unexpected argument 'now'",
            "devices --json=1": "--json takes no value",
            "cache": "missing",
            "cache purge": "not 'purge'",
            "select --save": "needs a selector",
            "eval": "missing",
            "eval -- '-> 1'": "at least one operand",
            "eval -x x=1": "can follow '--'",
            "eval x x=1 --chec": "unknown option '--chec'",
            "eval x x=1 -o --check": "--output needs a value",
            "eval x x=1 --strict=some": "--strict=all",
            "eval x + y x=1 y=2": "expected NAME=VALUE, not '+'",
            "eval x x=1 x=2": "x is given twice",
            "eval 'x -> x' x=1 y=2": "no parameter y",
            "eval 'x, y -> x + y' x=1": "y has no value",
            "eval x x=[1,[2]]": "the value of x",
            "eval x x=float32:(2,3)": "only 'clb explain'",
            "eval x,x x=1 -o a.npy": "2 results but 1 -o",
            "eval x x=1 -o a.npz": "saved as FILE.npy",
            "eval x x=1 -o a.safetensors": "write -o a.safetensors:KEY",
            "eval x x=1 -o a.safetensors:": "write -o a.safetensors:KEY",
            "eval -f a.py -f b.py": "--file is given twice",
            "eval -f a.py x+1 x=1": "expected NAME=VALUE, not 'x+1'",
            "explain x x=1 --device ref --device ref": "--device is given twice",
            "grad x x=1.0": "--wrt",
            "grad x x=1.0 --wrt y": "'y', which is not an operand",
            "grad x x=1.0 --wrt x,x": "x twice",
        }.items():
            with self.subTest(line):
                self.refuses(2, message, *shlex.split(line))

    def test_what_the_library_refuses_exits_with_1(self) -> None:
        self.refuses(1, "sigmoid", "eval", "sigmod(x)", "x=1")
        self.refuses(1, "needs a NAME=VALUE", "eval", "x + y", "x=1")
        self.refuses(1, "none.npy", "eval", "x", "x=none.npy")
        self.refuses(1, "float", "grad", "x", "x=[1]", "--wrt", "x")


class WithoutADriver(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        Path("vendors").mkdir()
        for name in ("CLB_DEVICE", "OCL_ICD_FILENAMES"):
            self.env.pop(name, None)
        self.env["OCL_ICD_VENDORS"] = f"{Path.cwd()}/vendors/"
        self.env["XDG_CONFIG_HOME"] = str(Path.cwd())

    def test_devices_says_what_to_install(self) -> None:
        self.assertIn("pocl-opencl-icd", self.clb("devices").stdout)
        listing = json.loads(self.clb("devices", "--json").stdout)
        self.assertEqual((listing["devices"], listing["auto"]), ([], None))
        self.assertIn("pocl-opencl-icd", listing["problems"])

    def test_eval_falls_back_on_the_reference_and_says_so(self) -> None:
        done = self.clb("eval", "x + 1", "x=[1]")
        self.assertEqual(done.stdout, "tensor([2])\n")
        self.assertIn("pocl-opencl-icd", done.stderr)
        self.assertIn("using the plain C reference", done.stderr)

    def test_nothing_else_falls_back(self) -> None:
        self.refuses(1, "pocl-opencl-icd", "selftest")
        self.refuses(1, "pocl-opencl-icd", "tune")
        self.refuses(1, "gpu", "eval", "x", "x=1", "--device", "gpu")
        self.env["CLB_DEVICE"] = "gpu"
        self.refuses(1, "gpu", "eval", "x", "x=1")

    def test_a_choice_is_saved_only_if_it_works(self) -> None:
        self.assertIn("saved", self.clb("select", "gpu,ref", "--save").stdout)
        self.refuses(1, "gpu", "select", "gpu", "--save")
        self.assertTrue(self.clb("select").stdout.startswith("ref"))
        self.assertEqual(self.clb("eval", "x", "x=1").stderr, "")


if __name__ == "__main__":
    unittest.main()
