"""formulas.py OLD NEW CORPUS: formulas give the same results with two installations.

The formulas are those of the corpus, and every op of the release's manual on every dtype. The old
results come from the reference back end. So do the new ones, except where the corpus asks for a
device as well.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import cases
from cases import Case
from results import Result, difference

FAULTS_SHOWN = 30

Outcome = list[Result] | str  # or why it was refused


def evaluate(prefix: Path, chosen: list[Case], device: str, kernels: str = "auto") -> list[Outcome]:
    """In a process of its own, since two builds of the package cannot share one."""
    Path("cases").write_bytes(pickle.dumps(chosen))
    script = Path(__file__).with_name("evaluate.py")
    command = [sys.executable, "-B", script, prefix / "bin/clb", device, "cases", "results"]
    settings = {"CLB_KERNELS": kernels}
    if (prefix / "python").exists():  # a release's; the new package is installed
        settings["PYTHONPATH"] = str(prefix / "python")
    subprocess.run(command, env=os.environ | settings, check=True)
    return pickle.loads(Path("results").read_bytes())


def faults_of(case: Case, actual: Outcome, expected: list[Result]) -> Iterator[str]:
    if isinstance(actual, str):
        yield f"is refused: {actual}"
        return
    if len(actual) != len(expected):
        yield f"has {len(actual)} results instead of {len(expected)}"
    for index, (new, old) in enumerate(zip(actual, expected, strict=False)):
        if fault := difference(new, old, case.tolerance):
            yield f"result {index} {fault}"


def main() -> int:
    old, new, corpus = map(Path, sys.argv[1:])
    groups = [*cases.of_manual(old / "source/docs/ops.md"), *cases.of_corpus(corpus)]
    released = iter(evaluate(old, [case for group in groups for case in group], "ref"))
    faults, compared = [], []
    for group in groups:
        # What the release refused may since have become a feature, so it is not compared.
        pairs = [(case, next(released)) for case in group]
        accepted = [pair for pair in pairs if not isinstance(pair[1], str)]
        if not accepted:
            faults.append(f"{group[0]} checks nothing, as the release refuses it: {pairs[0][1]}")
        compared += accepted
    for device, kernels in (("ref", "auto"), ("pocl", "cpu"), ("pocl", "gpu")):
        pairs = [pair for pair in compared if device == "ref" or pair[0].on_devices]
        outcomes = evaluate(new, [case for case, _ in pairs], device, kernels)
        for (case, expected), actual in zip(pairs, outcomes, strict=True):
            where = f"{case} on {device}, {kernels} loops"
            faults += [f"{where}: {fault}" for fault in faults_of(case, actual, expected)]
    print(*faults[:FAULTS_SHOWN], f"{len(faults)} faults in {len(compared)} formulas", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
