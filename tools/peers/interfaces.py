"""Times a few workloads of `clb bench` through Python, C and the command, beside eager PyTorch.

Python makes the same calls as PyTorch, one by one. C evaluates the whole expression. The command
also starts a process, reads its operands from files and writes its result to one.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import clbroadcast as clb
import numpy as np
import torch
from calls import count_wrong, tensors
from engines import BARE_NAMES, define
from threads import on_separate_cores, pytorch_threads
from timing import let_threads_rest, measure, need_full_strength

SAMPLE = ["small_512x512", "same", "bias_uint8", "mask", "sigmoid", "bias_grad", "softmax"]


def run(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def from_python(package: Any, row: dict[str, Any], files: dict[str, Path]) -> tuple[float, Any]:
    functions = {name: getattr(package, name) for name in BARE_NAMES.split()}
    function = define(row["expression"], list(files), functions)
    operands = [package.tensor(np.load(path)) for path in files.values()]
    wait: Any = clb.synchronize if package is clb else lambda: None
    function(*operands)
    wait()
    return measure(lambda: function(*operands), wait)


def race(command: str, workload: str, folder: Path) -> dict[str, tuple[float, Any]]:
    """The seconds and the result of each interface."""
    let_threads_rest()
    row = json.loads(run(command, "bench", workload, "--json", "--keep", folder))["rows"][0]
    files = {operand["name"]: folder / f"{operand['name']}.npy" for operand in row["operands"]}
    outcomes = {"C": (row["seconds"], np.load(folder / "result-0.npy"))}
    outcomes["Python"] = from_python(clb, row, files)

    output, operands = folder / "output.npy", [f"{name}={path}" for name, path in files.items()]
    words = [command, "eval", row["expression"], *operands, "-o", output]
    run(*words)
    outcomes["command"] = measure(lambda: run(*words), lambda: None)[0], np.load(output)
    with on_separate_cores(pytorch_threads()):
        outcomes["PyTorch"] = from_python(torch, row, files)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/peers.sh interfaces", description=__doc__)
    parser.add_argument("names", nargs="*", default=SAMPLE, metavar="WORKLOAD")
    parser.add_argument("--clb", required=True, help="the command to time")
    options = parser.parse_args()
    need_full_strength()
    columns = ["PyTorch", "Python", "C", "command"]
    print(f"| Workload, in ms | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for workload in options.names:
        with tempfile.TemporaryDirectory() as folder:
            outcomes = race(options.clb, workload, Path(folder))
        expected = outcomes["PyTorch"][1]
        for interface, (_, result) in outcomes.items():
            if wrong := count_wrong(tensors(result)[0], expected):
                sys.exit(f"{workload} through {interface}: {wrong} values are wrong")
        times = " | ".join(f"{outcomes[column][0] * 1e3:.3f}" for column in columns)
        print(f"| `{workload}` | {times} |")


if __name__ == "__main__":
    main()
