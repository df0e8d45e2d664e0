"""Running the example that embeds sentences."""

import re
import subprocess
import tempfile
from pathlib import Path

from safetensors_by_hand import load


def embed(example, model, sentences):
    """The embeddings of lists of token ids, and how many launches and kernels they took."""
    words = [" ".join(map(str, ids)) for ids in sentences]
    command = [Path(example).absolute(), Path(model).absolute(), *words]
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output(command, cwd=folder, text=True)
        print(printed.splitlines()[0])
        launches, kernels = map(int, re.search(r"(\d+) launches of (\d+)", printed).groups())
        return load(f"{folder}/embeddings.safetensors")["embeddings"], launches, kernels
