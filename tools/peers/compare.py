"""Times clb side by side with NumPy, PyTorch, torch.compile, jax.jit, tinygrad and ONNX Runtime.

A peer that cannot run at its full speed is refused. Every result is checked against PyTorch in
float64. The engines take turns on each workload, over several rounds. The output folder gets
results.json, results.md and chart.svg.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import report
import strength
from engines import ENGINES
from worker import PeerError, Worker

# Relative to an element plus the lower quartile of those that are not next to nothing, as half of
# an activation's are. The peers' sums are not all pairwise.
TOLERANCES = {"float16": 2e-3, "float32": 2e-4, "float64": 1e-12}

# The sets that only some of the peers run.
PEERS_OF_SET = {
    "programs": ("PyTorch", "torch.compile", "jax.jit"),
    "odd_programs": ("PyTorch", "torch.compile", "jax.jit"),
    "held_out": ("PyTorch", "torch.compile", "jax.jit"),
    "layers": ("PyTorch", "torch.compile", "jax.jit"),
    "models": ("PyTorch",),
    "layouts": ("PyTorch",),
}

SETS = [*PEERS_OF_SET, "main", "odd_main", "awkward", "small"]

# Left out beside CUDA: they would time the host or the bus, and take most of the run.
ON_THE_HOST = ["NumPy", "numexpr", "clb.evaluate", "ONNX Runtime"]

Row = dict[str, Any]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/peers.sh", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=SETS, metavar="WORKLOAD | SET")
    add("--clb", required=True, help="the command to time")
    add("--output", required=True, type=Path, metavar="FOLDER")
    add("--device", metavar="SELECTOR", help="the OpenCL device, for clb and tinygrad")
    add("--cuda", action="store_true", help="run PyTorch and JAX on CUDA (set if it is present)")
    add("--rounds", type=int, default=3, choices=range(1, 101), metavar="N")
    add("--seed", default="1", metavar="N", help="draws the set layouts")
    add("--without", action="append", default=[], choices=ENGINES, help="leave a peer out")
    return parser.parse_args()


def run_clb(options: argparse.Namespace, *arguments: str) -> str:
    if options.device and arguments[0] != "devices":
        arguments += ("--device", options.device)
    done = subprocess.run([options.clb, *arguments], stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"clb {' '.join(arguments)} failed")
    return done.stdout


def bench(options: argparse.Namespace, *arguments: str) -> Any:
    arguments += ("--rounds", "1", "--seed", options.seed, "--check", "none")
    return json.loads(run_clb(options, "bench", "--json", *arguments))


def takes_part(name: str, row: Row) -> bool:
    if name == "ONNX Runtime":  # it runs trained models
        return row["set"] == "models" and "update" not in row
    return name in PEERS_OF_SET.get(row["set"], ENGINES)


def check(results: list[Any], expected: list[Any], dtypes: list[Any]) -> None:
    for result, exact, dtype in zip(results, expected, dtypes, strict=True):
        if (result.dtype, result.shape) != (dtype, exact.shape):
            raise PeerError(f"its result is {result.dtype} {result.shape}")
        right = result == exact
        if dtype.kind == "f":
            sizes = np.abs(exact, dtype=np.float64)
            sample = sizes.ravel()[:: sizes.size // 10007 + 1]
            typical = np.quantile(sample[sample >= np.finfo(dtype).eps * sample.mean()], 0.25)
            bound = TOLERANCES[dtype.name] * (sizes + typical) + np.finfo(dtype).smallest_subnormal
            right |= np.abs(result - exact) <= bound
        if wrong := result.size - np.count_nonzero(right):
            raise PeerError(f"{wrong} of {result.size} values are outside the tolerance")


def race(row: Row, oracle: Worker, workers: dict[str, Worker], options: argparse.Namespace) -> Row:
    """Returns the row with each engine's median time, or the reason why it has none."""
    with tempfile.TemporaryDirectory() as folder:
        first = bench(options, row["name"], "--keep", folder)["rows"][0]
        if "skipped" in first:
            return {**row, "skipped": first["skipped"]}
        paths = [Path(folder, f"{operand['name']}.npy") for operand in row["operands"]]
        expected = oracle.call("expect", row, paths)
        oracle.call("unload")
        results = [np.load(f"{folder}/result-{i}.npy") for i in range(len(expected))]
        failures: dict[str, str] = {}
        for name, worker in workers.items():
            with noting_failure(failures, name):
                worker.call("load", row, paths)
    dtypes = [result.dtype for result in results]
    try:
        check(results, expected, dtypes)
    except PeerError as error:
        sys.exit(f"clb on {row['name']}: {error}")

    ours = []
    turns: dict[str, list[float]] = {name: [] for name in workers}
    for _ in range(options.rounds):
        ours.append(bench(options, row["name"])["rows"][0])
        for name in workers.keys() - failures.keys():
            with noting_failure(failures, name):
                turns[name].append(workers[name].call("take_turn"))
    for name in workers.keys() - failures.keys():
        with noting_failure(failures, name):
            check(workers[name].call("results"), expected, dtypes)
    for name, worker in workers.items():
        with noting_failure(failures, name):
            worker.call("unload")
    turns["clb"] = [turn["seconds"] for turn in ours]
    return {
        **row,
        "seconds": {name: statistics.median(turns[name]) for name in turns if name not in failures},
        "share": statistics.median(turn["share"] for turn in ours) if "share" in first else None,
        "failures": failures,
    }


@contextmanager
def noting_failure(failures: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except PeerError as error:
        failures[name] = str(error).splitlines()[0]


def time_start_up(options: argparse.Namespace) -> dict[str, float]:
    commands = [("devices",), ("eval", "a + b", "a=[[1,2,3]]", "b=[[4],[5]]")]
    samples: dict[str, list[float]] = {command[0]: [] for command in commands}
    for _ in range(21):
        for command in commands:
            start = time.perf_counter()
            run_clb(options, *command)
            samples[command[0]].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}


@contextmanager
def refusing(what: str) -> Iterator[None]:
    try:
        yield
    except (PeerError, strength.Handicap) as reason:
        sys.exit(f"will not time {what}: {reason}")


def choose_device(options: argparse.Namespace) -> Any:
    """Puts clb and the peers on the same hardware. Returns a short run, which describes it."""
    if options.cuda and not options.device:
        options.device = "nvidia"
    probe = bench(options, "small_64x256")
    options.device = probe["device"]["selector"]
    options.cuda = options.cuda and "NVIDIA" in probe["device"]["platform"]
    if options.cuda:
        options.without += ON_THE_HOST
    return probe


def main() -> None:
    options = parse_options()
    with refusing("the peers"):
        strength.check_environment()
    probe = choose_device(options)
    listed = bench(options, "--list", *options.names)["rows"]
    if any(row["set"] == "queued" for row in listed):
        sys.exit("the queued set measures OpenCL launches, which only clb makes")
    results = {
        "device": probe["device"],
        "versions": {"clb": probe["version"]},
        "rounds": options.rounds,
        "start_up": time_start_up(options),
        "rows": [],
    }

    os.environ["GLIBC_TUNABLES"] = strength.TUNABLES  # for every engine alike
    with ExitStack() as stack:
        oracle = stack.enter_context(closing(Worker("PyTorch", options)))
        needed = [name for name in ENGINES if any(takes_part(name, row) for row in listed)]
        names = [name for name in needed if name not in options.without]
        workers = {name: stack.enter_context(closing(Worker(name, options))) for name in names}
        for name, worker in workers.items():
            with refusing(name):
                results["versions"][name] = worker.call("start")
        for index, row in enumerate(listed, 1):
            print(f"[{index}/{len(listed)}] {row['name']}", file=sys.stderr)
            running = {name: worker for name, worker in workers.items() if takes_part(name, row)}
            results["rows"].append(race(row, oracle, running, options))

    print(report.write(results, options.output))
    print(f"Wrote results.json, results.md and chart.svg in {options.output}", file=sys.stderr)


if __name__ == "__main__":
    main()
