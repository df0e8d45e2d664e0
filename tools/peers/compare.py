"""Times clb side by side with NumPy, PyTorch, torch.compile, jax.jit and tinygrad.

Every result is checked against NumPy in float64. The engines take turns on each workload, over
several rounds. The output folder gets results.json, results.md and chart.svg.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import report
from engines import ENGINES, numpy_engine
from worker import PeerError, Worker

# With glibc's defaults every large result pays for fresh pages, which makes PyTorch and JAX up to
# ten times slower.
TUNABLES = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:"
    "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1"
)

# Relative to an element plus the lower quartile. The peers' sums are not all pairwise.
TOLERANCES = {"float16": 2e-3, "float32": 2e-4, "float64": 1e-12, "uint8": 0}

Row = dict[str, Any]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/peers.sh", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["main", "awkward", "small"], metavar="WORKLOAD | SET")
    add("--clb", required=True, help="the command to time")
    add("--output", required=True, type=Path, metavar="FOLDER")
    add("--device", metavar="SELECTOR", help="the OpenCL device, for clb and tinygrad")
    add("--cuda", action="store_true", help="run PyTorch and JAX on CUDA (set if it is present)")
    add("--rounds", type=int, default=3, choices=range(1, 101), metavar="N")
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
    return json.loads(run_clb(options, "bench", "--json", "--rounds", "1", *arguments))


def random_operand(generator: np.random.Generator, operand: dict[str, Any]) -> Any:
    shape, dtype = operand["shape"], np.dtype(operand["dtype"])
    if dtype.kind != "f":
        return generator.integers(2 if dtype.kind == "b" else 256, size=shape, dtype=dtype)
    return np.asarray(generator.random(shape, np.float32) * 4 - 2, dtype)


class Case:
    """A workload's operands, in files, and the result that is expected of them."""

    def __init__(self, row: Row, folder: Path, options: argparse.Namespace) -> None:
        generator = np.random.default_rng(1)
        arrays = [random_operand(generator, operand) for operand in row["operands"]]
        self.paths = [folder / f"{operand['name']}.npy" for operand in row["operands"]]
        for path, array in zip(self.paths, arrays, strict=True):
            np.save(path, array)
        self.result_path = folder / "result.npy"

        self.dtype = np.result_type(*arrays)
        if self.dtype.kind == "f":
            arrays = [array.astype(np.float64) for array in arrays]
        expected = numpy_engine(options).prepare(row)(*arrays)
        self.expected = expected.astype(np.promote_types(self.dtype, np.float32))
        sizes = np.abs(self.expected)
        typical = np.quantile(sizes.ravel()[:: sizes.size // 10007 + 1], 0.25)
        self.bound = TOLERANCES[self.dtype.name] * (sizes + typical)

    def check_result(self) -> None:
        result = np.load(self.result_path)
        self.result_path.unlink()
        if (result.dtype, result.shape) != (self.dtype, self.expected.shape):
            raise PeerError(f"its result is {result.dtype} {result.shape}")
        wrong = result.size - np.count_nonzero(np.abs(result - self.expected) <= self.bound)
        if wrong:
            raise PeerError(f"{wrong} of {result.size} values are outside the tolerance")


def check_clb(row: Row, case: Case, options: argparse.Namespace) -> None:
    operands = [f"{path.stem}={path}" for path in case.paths]
    run_clb(options, "eval", row["expression"], *operands, "-o", str(case.result_path))
    try:
        case.check_result()
    except PeerError as error:
        sys.exit(f"clb on {row['name']}: {error}")


def race(row: Row, case: Case, workers: dict[str, Worker], options: argparse.Namespace) -> Row:
    """Returns the row with each engine's median time, or the reason why it has none."""
    turns: dict[str, list[float]] = {name: [] for name in ("clb", *workers)}
    failures: dict[str, str] = {}
    shares = []
    for round_ in range(options.rounds):
        last = round_ == options.rounds - 1
        ours = bench(options, row["name"], "--check", "sample" if last else "none")["rows"][0]
        if "skipped" in ours:
            return {**row, "skipped": ours["skipped"]}
        turns["clb"].append(ours["seconds"])
        shares += [ours["share"]] if "share" in ours else []
        for name, worker in workers.items():
            if name in failures:
                continue
            try:
                if round_ == 0:
                    worker.call("load", row, case.paths)
                turns[name].append(worker.call("take_turn"))
                if last:
                    worker.call("save", case.result_path)
                    case.check_result()
            except PeerError as error:
                failures[name] = str(error).splitlines()[0]
    check_clb(row, case, options)
    return {
        **row,
        "seconds": {name: statistics.median(turns[name]) for name in turns if name not in failures},
        "share": statistics.median(shares) if shares else None,
        "failures": failures,
    }


def time_start_up(options: argparse.Namespace) -> dict[str, float]:
    commands = [("devices",), ("eval", "a + b", "a=[[1,2,3]]", "b=[[4],[5]]")]
    samples: dict[str, list[float]] = {command[0]: [] for command in commands}
    for _ in range(21):
        for command in commands:
            start = time.perf_counter()
            run_clb(options, *command)
            samples[command[0]].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}


def main() -> None:
    options = parse_options()
    probe = bench(options, "small_64x256")
    options.device = probe["device"]["selector"]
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

    os.environ["GLIBC_TUNABLES"] = TUNABLES  # for every engine alike
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        names = [name for name in ENGINES if name not in options.without]
        workers = {name: stack.enter_context(closing(Worker(name, options))) for name in names}
        for name, worker in workers.items():
            results["versions"][name] = worker.call("version")
        for index, row in enumerate(listed, 1):
            print(f"[{index}/{len(listed)}] {row['name']}", file=sys.stderr)
            results["rows"].append(race(row, Case(row, folder, options), workers, options))

    print(report.write(results, options.output))
    print(f"Wrote results.json, results.md and chart.svg in {options.output}", file=sys.stderr)


if __name__ == "__main__":
    main()
