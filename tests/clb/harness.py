"""What the command's tests share: a scratch folder to work in, and a way to run clb."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

CLB = os.environ["CLB"]
ROOT = Path(os.environ["PROJECT_ROOT"])


class CommandTest(unittest.TestCase):
    device: str | None = "ref"  # None leaves the choice to the environment

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.env = dict(os.environ)
        if self.device:
            self.env["CLB_DEVICE"] = self.device

    def clb(self, *words: str, status: int = 0, **options: Any) -> Any:
        """Runs clb, which must exit with `status`."""
        options = {"stdout": subprocess.PIPE, "text": True, **options}
        done = subprocess.run([CLB, *words], env=self.env, stderr=subprocess.PIPE, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def refuses(self, status: int, message: str, *words: str, **options: Any) -> None:
        done = self.clb(*words, status=status, **options)
        self.assertIn(message, done.stderr)
        self.assertFalse(done.stdout)
