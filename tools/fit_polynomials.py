"""Fits the coefficients in kernels/ops/float32.cl, and prints them, highest power first.

Each fit minimises the largest weighted error by Lawson's iteration. Coefficients are rounded to
float32 one at a time, and the rest are fitted again to make up for it. It needs NumPy.
tests/codegen/test_accuracy.c measures what the kernels then reach in float32 arithmetic.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]
Function = Callable[[Array], Array]

erf: Function = np.vectorize(math.erf)
erfc: Function = np.vectorize(math.erfc)


@dataclass(frozen=True)
class Problem:
    """Make weight * (P / Q - target) small on an interval, where Q(0) is 1."""

    name: str
    interval: tuple[float, float]
    degrees: tuple[int, int]
    target: Function
    weight: Function


def refine(problem: Problem, fixed: dict[int, float]) -> tuple[Array, float]:
    """The best coefficients of P and then Q, lowest power first, and the error they leave."""
    low, high = problem.interval
    x = (high + low) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(600) + 0.5) / 600)
    target, weight = problem.target(x), np.abs(problem.weight(x))
    top = np.vander(x, problem.degrees[0] + 1, increasing=True)
    bottom = np.vander(x, problem.degrees[1] + 1, increasing=True)[:, 1:]
    basis = np.hstack([top, -target[:, None] * bottom])  # P - target * Q is linear in both
    free = [i for i in range(basis.shape[1]) if i not in fixed]
    known = np.array([fixed.get(i, 0.0) for i in range(basis.shape[1])])

    best = (known, math.inf)
    emphasis, denominator = np.ones_like(x), np.ones_like(x)
    for _ in range(300):
        scale = np.sqrt(emphasis) * weight / denominator
        system = basis[:, free] * scale[:, None]
        norms = np.linalg.norm(system, axis=0)
        trial = known.copy()
        trial[free] = np.linalg.lstsq(system / norms, (target - basis @ known) * scale)[0] / norms
        denominator = 1 + bottom @ trial[top.shape[1] :]
        error = weight * np.abs(top @ trial[: top.shape[1]] / denominator - target)
        if error.max() < best[1]:
            best = (trial, float(error.max()))
        emphasis *= error / error.max() + 1e-3
        emphasis /= emphasis.max()
    return best


def fit(problem: Problem) -> None:
    """Prints the float32 coefficients."""
    fixed: dict[int, float] = {}
    for index in range(sum(problem.degrees) + 1):
        coefficients, error = refine(problem, fixed)
        fixed[index] = float(np.float32(coefficients[index]))
    literals = [f"{np.float32(value)!s}f" for value in fixed.values()]
    split = problem.degrees[0] + 1
    print(f"{problem.name}: error {error:.2g}")
    print("    P:", *reversed(literals[:split]))
    if literals[split:]:
        print("    Q:", *reversed(literals[split:]), 1)


def normal_tail(a: Array) -> Array:
    """The chance that a standard normal value exceeds `a`."""
    return erfc(a / math.sqrt(2)) / 2


OCTAVE = (-0.3467, 0.3467)  # a little over log(2) / 2
PROBLEMS = [
    Problem("exp", OCTAVE, (4, 0), lambda r: np.expm1(r) / r, lambda r: r / np.exp(r)),
    Problem("exp2", (-0.5, 0.5), (4, 0), lambda r: (2**r - 1) / r, lambda r: r / 2**r),
    Problem(
        "gelu, relative to the tail until that is negligible",
        (0, 6),
        (7, 0),
        lambda a: (np.log2(normal_tail(a)) + 1) / a,
        lambda a: 0.693 * a * normal_tail(a) / (normal_tail(a) + 0.1 / (1 + a)),
    ),
    Problem(
        "expm1", OCTAVE, (4, 0), lambda r: (np.expm1(r) - r) / r**2, lambda r: r**2 / np.expm1(r)
    ),
    Problem(
        "log1p",
        (math.sqrt(0.5) - 1, math.sqrt(2) - 1),
        (7, 0),
        lambda f: (np.log1p(f) - f) / f**2,
        lambda f: f**2 / np.log1p(f),
    ),
    Problem(
        "sin, in r * r",
        (1e-4, 1.59**2),
        (3, 0),
        lambda s: (np.sin(s**0.5) / s**0.5 - 1) / s,
        lambda s: s**1.5 / np.sin(s**0.5),
    ),
    Problem(
        "erf, in x * x",
        (0, 3.875**2),
        (5, 5),
        lambda s: erf(s**0.5) / s**0.5,
        lambda s: s**0.5 / erf(s**0.5),
    ),
    Problem(
        "erfc",
        (0, 10.1),
        (4, 5),
        lambda a: erfc(a) * np.exp(a * a),
        lambda a: np.exp(-a * a) / erfc(a),
    ),
]

if __name__ == "__main__":
    for each in PROBLEMS:
        fit(each)
