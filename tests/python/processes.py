"""Running a program in a Python of its own."""

import os
import subprocess
import sys
import textwrap


def python(program, **environment):
    command = [sys.executable, "-c", "import clbroadcast as clb\n" + textwrap.dedent(program)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
