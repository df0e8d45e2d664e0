"""formulas.py OLD NEW CORPUS: formulas give the same results with two installations.

The formulas are those of the corpus, and every op of the release's manual on every dtype. The old
results come from the reference back end. So do the new ones, except where the corpus asks for a
device as well.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cases
import numpy as np
from binding import Context, Expression, Library, LibraryError, Tensor
from cases import Case
from results import Result, difference

FAULTS_SHOWN = 30


class Engine:
    """One build on one device, with its own copy of the operands."""

    def __init__(self, prefix: Path, selector: str, kernels: str = "auto") -> None:
        self.name = selector if kernels == "auto" else f"{selector}, {kernels} loops"
        self.library = Library(f"{prefix}/lib/libclbroadcast.so")
        self.context = Context(self.library, selector, kernels)
        self.operands = {name: self._upload(x) for name, x in cases.OPERANDS.items()}

    def _upload(self, x: cases.Operand) -> Tensor | float:
        if not isinstance(x, cases.Array):
            return x
        values = np.ascontiguousarray(x.values)
        flat = self.context.from_host(
            values.dtype.name, [values.size], values.ctypes.data, values.nbytes
        )
        [cast] = Expression(self.library, f"x -> {x.dtype}(x)").evaluate([flat])
        view = cast.as_strided(x.shape, x.strides, 0)
        return view.named(*x.names) if x.names else view

    def run(self, case: Case) -> list[Result]:
        expression = Expression(self.library, case.source, case.parameters)
        args = [self.operands[name] for name in case.operands]
        if case.wrt:
            tensors = expression.gradients(case.wrt, args, [1.5] * expression.result_count)
        else:
            tensors = expression.evaluate(args)
        return [Result(tensor) for tensor in tensors]


def faults_of(case: Case, expected: list[Result], engine: Engine) -> Iterator[str]:
    try:
        actual = engine.run(case)
    except LibraryError as error:
        yield f"is refused: {error}"
        return
    if len(actual) != len(expected):
        yield f"has {len(actual)} results instead of {len(expected)}"
    for index, (new, old) in enumerate(zip(actual, expected, strict=False)):
        if fault := difference(new, old, case.tolerance):
            yield f"result {index} {fault}"


def main() -> int:
    old, new, corpus = map(Path, sys.argv[1:])
    release, reference = Engine(old, "ref"), Engine(new, "ref")
    devices = [Engine(new, "pocl", kernels) for kernels in ("cpu", "gpu")]
    faults, compared = [], 0
    for group in [*cases.of_manual(old / "source/docs/ops.md"), *cases.of_corpus(corpus)]:
        # What the release refused may since have become a feature, so it is not compared.
        refusals = []
        for case in group:
            try:
                expected = release.run(case)
            except LibraryError as error:
                refusals.append(error)
                continue
            compared += 1
            for engine in [reference, *devices] if case.on_devices else [reference]:
                where = f"{case} on {engine.name}"
                faults += [f"{where}: {fault}" for fault in faults_of(case, expected, engine)]
        if len(refusals) == len(group):
            faults.append(f"{group[0]} checks nothing, as the release refuses it: {refusals[0]}")
    print(*faults[:FAULTS_SHOWN], f"{len(faults)} faults in {compared} formulas", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
