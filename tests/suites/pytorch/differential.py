"""Compares the library with live PyTorch and NumPy on seeded random cases.

    python3 tests/suites/pytorch/differential.py

It tests the installed Python package. The reference runs thousands of cases, and each family of
kernels a few on the default device, which must have float64. A failure prints the options that
repeat it alone.
"""

import argparse
import sys
from collections.abc import Callable
from random import Random

import oracle  # noqa: F401  (it configures PyTorch, so it comes before anything that imports it)

# isort: split
import extremes
import indexing
import plain_numbers
import trials
from bridge import Context, LibraryError
from compare import Mismatch

Trial = Callable[[Context, Random, trials.Log], None]

# How many cases the reference runs, and how many each family does.
COUNTS: dict[Trial, tuple[int, int]] = {
    trials.one_op: (6000, 0),
    trials.memory_order: (500, 0),
    trials.op_chain: (1000, 0),
    trials.one_reduction: (3000, 0),
    trials.long_reduction: (300, 8),
    trials.exact_program: (1000, 16),
    trials.python_operators: (2000, 0),
    plain_numbers.python_numbers: (3000, 0),
    plain_numbers.python_names_beside_tensors: (1000, 0),
    extremes.sum_of_negative_zeros: (300, 4),
    extremes.gradient_of_extreme_product: (300, 2),
    extremes.gradient_of_spread: (100, 2),
    trials.repeated_calls: (300, 0),
    trials.gradient_at_kinks: (2000, 0),
    trials.gradient_across_dtypes: (500, 0),
    trials.smooth_program: (1000, 4),
    trials.named_dimensions: (1000, 0),
    trials.integers_against_numpy: (1000, 6),
    trials.overlap_against_numpy: (300, 4),
    indexing.one_indexing_call: (3000, 0),
    indexing.long_indexing_call: (200, 6),
    indexing.indexing_program: (500, 2),
    indexing.subscript_assignment: (1000, 2),
    indexing.loops_and_functions: (500, 0),
    indexing.index_out_of_range: (100, 1),
}
ENGINES = {"ref": ("ref", None), "cpu": (None, "cpu"), "gpu": (None, "gpu")}
FAILURES_SHOWN = 10


def describe(log: trials.Log) -> str:
    lines = []
    for name, value in log.items():
        if hasattr(value, "stride"):
            layout = f"{value.dtype} {tuple(value.shape)} strides {value.stride()}"
            value = f"{layout} {value.rename(None).flatten()[:8].tolist()}"
        lines.append(f"    {name}: {value}")
    return "\n".join(lines)


def run_case(ctx: Context, trial: Trial, seed: str) -> str | None:
    """What went wrong, if anything did."""
    rng = Random(seed)
    while True:
        log: trials.Log = {}
        try:
            trial(ctx, rng, log)
        except trials.Unsettled:
            continue
        except (Mismatch, LibraryError) as error:
            return f"    {error}\n{describe(log)}"
        return None


def run_trial(ctx: Context, engine: str, trial: Trial, options: argparse.Namespace) -> int:
    count = round(COUNTS[trial][engine != "ref"] * options.scale)
    cases = range(count) if options.case is None else [options.case]
    failures = 0
    for case in cases:
        problem = run_case(ctx, trial, f"{options.seed} {engine} {trial.__name__} {case}")
        failures += problem is not None
        if problem and failures <= FAILURES_SHOWN:
            print(f"--seed {options.seed} --engine {engine} --trial {trial.__name__} --case {case}")
            print(problem)
    if cases:
        print(f"{engine} {trial.__name__}: {failures} of {len(cases)} failed", flush=True)
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of cases")
    parser.add_argument("--engine", choices=ENGINES)
    parser.add_argument("--trial", choices=[trial.__name__ for trial in COUNTS])
    parser.add_argument("--case", type=int)
    options = parser.parse_args()

    failures = 0
    for engine in [options.engine] if options.engine else ENGINES:
        ctx = Context(*ENGINES[engine])
        for trial in COUNTS:
            if options.trial in (None, trial.__name__):
                failures += run_trial(ctx, engine, trial, options)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
