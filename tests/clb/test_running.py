"""A job under way: signals, a limit on memory, and what a terminal shows."""

import ctypes
import io
import os
import pty
import re
import resource
import signal
import subprocess
import termios
import time
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from harness import CLB, CommandTest

HARMLESS = ["CHLD", "CONT", "TSTP", "TTIN", "TTOU", "URG", "WINCH", "XFSZ", "KILL", "STOP"]
DEADLY = sorted(set(signal.Signals) - {signal.Signals["SIG" + name] for name in HARMLESS})

# Hours of work on the reference, in little memory.
ENDLESS = ["sum(sin(a[:, None, None]*a[:, None] + a))", f"a=float32:{list(range(4000))}"]


class RunningTest(CommandTest):
    @contextmanager
    def started(self, *words: str, ignoring: int = 0, **options: Any) -> Iterator[Any]:
        def prepare() -> None:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for number in DEADLY:
                signal.signal(number, signal.SIG_IGN if number == ignoring else signal.SIG_DFL)

        options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": prepare, **options}
        with subprocess.Popen([CLB, *words], env=self.env, **options) as job:
            try:
                yield job
            finally:
                job.kill()


class Signals(RunningTest):
    def setUp(self) -> None:
        super().setUp()
        Path("old.npy").write_text("old")
        os.mkfifo("pipe")  # nobody is at its other end, so the command waits there

    def wait_for_draft(self, job: Any, size: int = 1) -> None:
        def has_draft() -> bool:
            try:
                return any(path.stat().st_size >= size for path in Path().glob(".clb-*"))
            except FileNotFoundError:
                return False

        while not has_draft():
            self.assertIsNone(job.poll())
            time.sleep(0.005)

    def assert_ends_cleanly(self, job: Any, number: int) -> None:
        job.send_signal(number)
        said = job.communicate(timeout=300)[1]
        self.assertEqual(job.returncode, -number, said)
        self.assertEqual(sorted(os.listdir()), ["old.npy", "pipe"])
        self.assertEqual(Path("old.npy").read_text(), "old")
        if number != signal.SIGPIPE:
            self.assertIn("no output file was changed", said)

    def test_each_ends_a_job_and_leaves_no_draft(self) -> None:
        words = ["eval", "x, x", "x=[1]", "-o", "old.npy", "-o", "pipe"]
        for number in DEADLY:
            with self.subTest(number.name), self.started(*words) as job:
                self.wait_for_draft(job)
                self.assert_ends_cleanly(job, number)

    def test_each_ends_a_streamed_job_too(self) -> None:
        words = ["eval", "sum(sin(a[:, None, None]*a[:, None] + a), (1, 2))", ENDLESS[1]]
        words += ["-o", "old.npy", "--max-memory", "16K"]
        for number in DEADLY:
            with self.subTest(number.name), self.started(*words) as job:
                self.wait_for_draft(job, 4000)
                self.assert_ends_cleanly(job, number)

    def test_a_crash_leaves_no_draft(self) -> None:
        def has_worked() -> bool:
            return any(np.load(path).any() for path in Path().glob(".clb-*"))

        words = ["eval", "sum(sin(a[:, None, None]*a[:, None] + a), 2)", ENDLESS[1]]
        with self.started(*words, "-o", "old.npy", "--max-memory", "16K") as job:
            self.wait_for_draft(job, 4000)
            while not has_worked():
                self.assertIsNone(job.poll())
            # Like abort(), this sends the signal to a thread and not to the process.
            self.assertEqual(ctypes.CDLL(None).tgkill(job.pid, job.pid, signal.SIGTRAP), 0)
            self.assertEqual(job.wait(timeout=300), -signal.SIGTRAP)
        self.assertEqual(sorted(os.listdir()), ["old.npy", "pipe"])

    def test_the_driver_swallows_none(self) -> None:
        self.env = dict(os.environ)
        for number in (signal.SIGQUIT, signal.SIGUSR1, signal.SIGXCPU):
            # The command opens its device, and then the pipe.
            with self.started("eval", "x", "x=pipe") as job, open("pipe", "wb"):
                job.send_signal(number)
                self.assertEqual(job.wait(timeout=300), -number)

    def test_a_job_under_nohup_outlives_its_terminal(self) -> None:
        words = ["eval", "x, x", "x=[1]", "-o", "old.npy", "-o", "pipe"]
        with self.started(*words, ignoring=signal.SIGHUP) as job:
            self.wait_for_draft(job)
            job.send_signal(signal.SIGHUP)
            with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)):
                self.assertEqual(job.wait(timeout=300), 0)


@unittest.skipIf(os.environ["CLB_SANITIZE"], "a sanitizer needs terabytes of addresses")
class LimitedMemory(CommandTest):
    """The operand is larger than all the memory that the process may have."""

    def setUp(self) -> None:
        super().setUp()
        sparse = np.lib.format.open_memmap("x.npy", "w+", np.int64, (1 << 26,))
        sparse[-2:] = [3, 4]
        sparse.flush()

    @staticmethod
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    def test_it_is_streamed(self) -> None:
        done = self.clb("eval", "x[-2:] + 1", "x=x.npy", preexec_fn=self.limit)
        self.assertEqual((done.stdout, done.stderr), ("tensor([4, 5])\n", ""))

    def test_a_load_that_fails_is_streamed_and_loses_no_pipe(self) -> None:
        sent, expected = io.BytesIO(), io.BytesIO()
        np.save(sent, np.array([10, 20]))
        np.save(expected, np.array([13, 24]))
        words = ["eval", "x[-2:] + y", "y=/dev/stdin", "x=x.npy", "-o", "-"]
        done = self.clb(*words, input=sent.getvalue(), text=False, preexec_fn=self.limit)
        self.assertEqual(done.stdout, expected.getvalue())

    def test_a_pipe_that_is_too_large_is_refused_with_advice(self) -> None:
        words = ["eval", "x[-2:]", "x=/dev/stdin"]
        with subprocess.Popen(["cat", "x.npy"], stdout=subprocess.PIPE) as cat:
            self.refuses(1, "--max-memory", *words, stdin=cat.stdout, preexec_fn=self.limit)


class Terminal(RunningTest):
    def test_a_long_computation_shows_a_moving_bar_that_fits(self) -> None:
        self.env["TERM"] = "xterm"
        for label, words in [
            ("computing", ["eval", *ENDLESS]),
            ("computing", ["grad", *ENDLESS, "--wrt", "a"]),
            ("checking", ["eval", *ENDLESS, "--check"]),
        ]:
            outside, terminal = pty.openpty()
            termios.tcsetwinsize(terminal, (24, 30))
            with open(outside, "rb", 0) as screen, self.started(*words, stderr=terminal):
                os.close(terminal)
                shown = b""
                while len(set(lines := re.findall(rb"\r([^\r]*)\033\[K", shown))) < 2:
                    shown += screen.read(100)
            for line in lines:
                self.assertRegex(line.decode(), rf"^{label} \[-*#+-*\] \d+ s$")
                self.assertLess(len(line), 30)


if __name__ == "__main__":
    unittest.main()
