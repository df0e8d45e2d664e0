"""Runs the example generate_text."""

import re
import subprocess


def generate(example, model, prompt, count, *sampling):
    """Returns the new tokens, the launches for each, and the programs built."""
    command = [example, model, " ".join(map(str, prompt)), *map(str, (count, *sampling))]
    tokens, counts = subprocess.check_output(command, text=True).splitlines()
    launches, programs = map(int, re.findall(r"\d+", counts))
    return [int(token) for token in tokens.split()], launches, programs
