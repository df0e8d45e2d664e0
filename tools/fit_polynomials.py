"""Fits the coefficients in kernels/ops/, and prints them, highest power first.

    python3 tools/fit_polynomials.py [SECTION...]

Each fit minimises the largest weighted error by Lawson's iteration. Coefficients are rounded to the
dtype one at a time, and the rest are fitted again to make up for it. It needs NumPy and mpmath.
tests/codegen/test_accuracy.c measures what the kernels then reach in the dtype's arithmetic.
Many quotients fit about equally well, so their last digits may differ from those in the kernels.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from mpmath import asin, atan, atanh, cos, erf, erfc, exp, expm1, log, log1p, mp, mpf, sin, sqrt

mp.dps = 60
POINTS = 600

Real = Any  # mpmath's numbers, which have no annotations
Reals = npt.NDArray[np.object_]
Floats = npt.NDArray[np.float64]


@dataclass(frozen=True)
class Problem:
    """Make weight * (P / Q - target) small on an interval, where Q(0) is 1."""

    section: str
    interval: tuple[float, float]
    degrees: dict[str, tuple[int, int]]  # those of P and Q, for each dtype
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]


def orthonormalise(rows: Reals) -> Reals:
    """The mixtures of the rows whose first POINTS columns are orthonormal (Gram and Schmidt)."""
    done: list[Reals] = []
    for row in rows:
        for other in done:
            row = row - other * mp.fdot(row[:POINTS], other[:POINTS])
        done.append(row / mp.norm(row[:POINTS]))
    return np.array(done)


def lawson(basis: Floats, wanted: Floats, start: Floats, slopes: Floats) -> tuple[Floats, float]:
    """The y that minimises the largest (y @ basis - wanted) / (start + y @ slopes), and that."""
    best = (np.zeros(len(basis)), math.inf)
    emphasis, denominator = np.ones(POINTS), np.ones(POINTS)
    for _ in range(300):
        scale = np.sqrt(emphasis) / denominator
        y = np.linalg.lstsq((basis * scale).T, wanted * scale, rcond=None)[0].astype(float)
        denominator = start + y @ slopes
        error = np.abs((y @ basis - wanted) / denominator)
        if error.max() < best[1]:
            best = (y, float(error.max()))
        emphasis *= error / error.max() + 1e-3
        emphasis /= emphasis.max()
    return best


def fit(problem: Problem, dtype: str) -> tuple[Reals, float]:
    """The rounded coefficients of P and then Q, lowest power first, and the error they leave."""
    low, high = problem.interval
    nodes = np.cos(np.pi * (np.arange(POINTS) + 0.5) / POINTS)
    x = np.array([mpf(each) for each in (high + low) / 2 + (high - low) / 2 * nodes])
    target = np.array([problem.target(each) for each in x])
    weight = np.array([abs(problem.weight(each)) for each in x])
    top, bottom = problem.degrees[dtype]
    in_p = np.array([x**k for k in range(top + 1)] + [0 * x] * bottom)
    in_q = np.array([0 * x] * (top + 1) + [x**k for k in range(1, bottom + 1)])
    basis = in_p - in_q * target  # P - target * Q is linear in both
    coefficients = np.array([mpf(0)] * len(basis))

    # Powers are too alike for NumPy's precision. So mpmath makes them orthonormal and takes out
    # the least-squares fit, and NumPy finds only a correction. A quotient's first rounds find Q.
    settling = 3 if bottom else 0
    for first in range(-settling, len(basis)):
        denominator = 1 + coefficients @ in_q
        columns = [basis * (weight / denominator), in_q / denominator, np.eye(len(basis))]
        rows = orthonormalise(np.hstack(columns)[max(first, 0) :])
        unit, slopes, mixtures = np.hsplit(rows, [POINTS, 2 * POINTS])
        wanted = (target - coefficients @ basis) * weight / denominator
        rough = unit @ wanted
        rest = (unit, wanted - rough @ unit, 1 + rough @ slopes, slopes)
        correction, error = lawson(*(each.astype(float) for each in rest))
        coefficients = coefficients + (rough + correction) @ mixtures
        if first >= 0:
            coefficients[first] = mpf(float(np.dtype(dtype).type(coefficients[first])))
    return coefficients, error


def show(problem: Problem, dtype: str) -> None:
    """Prints the coefficients as literals."""
    coefficients, error = fit(problem, dtype)
    suffix = "f" if dtype == "float32" else ""
    literals = [f"{np.dtype(dtype).type(value)!s}{suffix}" for value in coefficients]
    split = problem.degrees[dtype][0] + 1
    print(f"{problem.section}: {dtype}, error {error:.2g}")
    print("    P:", *reversed(literals[:split]))
    if literals[split:]:
        print("    Q:", *reversed(literals[split:]), 1)


def normal_tail(a: Real) -> Real:
    """The chance that a standard normal value exceeds `a`."""
    return erfc(a / sqrt(2)) / 2


def stirling_error(x: Real) -> Real:
    """What Stirling's formula leaves out of lgamma(x)."""
    return mp.loggamma(x) - (x - 0.5) * log(x) + x - log(2 * mp.pi) / 2


def erfcinv(t: Real) -> Real:
    """The y whose erfc is exp(-t)."""
    return mp.findroot(lambda y: log(erfc(y)) + t, sqrt(t))


def erfinv_ratio(w: Real) -> Real:
    """erfinv(x) / x, where w is -log(1 - x^2)."""
    x = sqrt(-expm1(-w))
    return mp.erfinv(x) / x


def relative(section: str, reach: float, dtype: str, degrees: tuple[int, int], f: Any) -> Problem:
    """Fit f itself from 0 to `reach`, with a small relative error."""
    return Problem(section, (0, reach), {dtype: degrees}, f, lambda x: 1 / f(x))


def bessel(order: int, dtype: str, split: int, near: int, far: int) -> list[Problem]:
    """Fit both pieces of the modified Bessel function I.

    Up to `split` it is a^order * (1 / 2^order + a^2 * P(a^2)), and from there on
    P(1 / a) * exp(a) / sqrt(a).
    """

    def series(s: Real) -> Real:
        return mp.besseli(order, sqrt(s)) / sqrt(s) ** order

    def tail(r: Real) -> Real:
        return mp.besseli(order, 1 / r) * exp(-1 / r) / sqrt(r)

    return [
        Problem(
            f"i{order}_series",
            (0, split**2),
            {dtype: (near, 0)},
            lambda s: (series(s) - 0.5**order) / s,
            lambda s: s / series(s),
        ),
        relative(f"i{order}_tail", 1 / split, dtype, (far, 0), tail),
    ]


def odd_tail(section: str, reach: float, degrees: dict[str, int], f: Any) -> Problem:
    """Fit the P in f(x) = x + x^3 * P(x^2), for |x| up to `reach`."""
    return Problem(
        section,
        (0, reach**2),
        {dtype: (degree, 0) for dtype, degree in degrees.items()},
        lambda s: (f(sqrt(s)) / sqrt(s) - 1) / s,
        lambda s: s * sqrt(s) / f(sqrt(s)),
    )


OCTAVE = (-0.3467, 0.3467)  # a little over log(2) / 2
EIGHTH_TURN = 0.8  # pi / 4, and what a rounded count of quarter turns can add
PROBLEMS = [
    Problem("exp_slope", OCTAVE, {"float32": (4, 0)}, lambda r: expm1(r) / r, lambda r: r / exp(r)),
    Problem(
        "exp2_slope",
        (-0.5, 0.5),
        {"float32": (4, 0), "float64": (10, 0)},
        lambda r: (2**r - 1) / r,
        lambda r: r / 2**r,
    ),
    Problem(
        "exp_tail",
        OCTAVE,
        {"float32": (4, 0), "float64": (9, 0)},
        lambda r: (expm1(r) - r) / r**2,
        lambda r: r**2 / expm1(r),
    ),
    Problem(
        "log_of_parts",
        (math.sqrt(0.5) - 1, math.sqrt(2) - 1),
        {"float32": (7, 0)},
        lambda f: (log1p(f) - f) / f**2,
        lambda f: f**2 / log1p(f),
    ),
    odd_tail("log_of_parts", 0.3432, {"float64": 6}, lambda t: 2 * atanh(t / 2)),
    Problem(
        "log_tail",
        (0, 0.3432**2),
        {"float32": (2, 0), "float64": (6, 0)},
        lambda s: (2 * atanh(sqrt(s) / 2) / sqrt(s) - 1 - s / 12) / s**2,
        lambda s: s**2,
    ),
    Problem(
        "shifted_sin",
        (1e-4, 1.59**2),
        {"float32": (3, 0)},
        lambda s: (sin(sqrt(s)) / sqrt(s) - 1) / s,
        lambda s: s**1.5 / sin(sqrt(s)),
    ),
    odd_tail("sin_tail", EIGHTH_TURN, {"float32": 2, "float64": 5}, sin),
    Problem(
        "cos_tail",
        (0, EIGHTH_TURN**2),
        {"float32": (2, 0), "float64": (5, 0)},
        lambda s: (cos(sqrt(s)) - 1 + s / 2) / s**2,
        lambda s: s**2 / cos(sqrt(s)),
    ),
    odd_tail("asin_tail", 0.5, {"float32": 4, "float64": 11}, asin),
    odd_tail("atan_tail", 0.5, {"float32": 4, "float64": 11}, atan),
    Problem(
        "erf",
        (0, 3.875**2),
        {"float32": (5, 5)},
        lambda s: erf(sqrt(s)) / sqrt(s),
        lambda s: sqrt(s) / erf(sqrt(s)),
    ),
    Problem(
        "erf",
        (0, 1),
        {"float64": (11, 0)},
        lambda s: erf(sqrt(s)) / sqrt(s) - 1,
        lambda s: sqrt(s) / erf(sqrt(s)),
    ),
    *(
        Problem(
            "scaled_erfc",
            (0, reach),
            {dtype: degrees},
            lambda a: erfc(a) * exp(a * a),
            lambda a: exp(-a * a) / erfc(a),
        )
        for dtype, reach, degrees in [("float32", 10.1, (4, 5)), ("float64", 27.3, (9, 10))]
    ),
    Problem(
        "lgamma_slope",
        (-0.5, 0.5),
        {"float32": (7, 0), "float64": (17, 0)},
        lambda t: mp.loggamma(2 + t) / t,
        lambda t: t / mp.loggamma(2 + t),
    ),
    Problem(
        "stirling_tail",
        (0, 1 / 8**2),
        {"float32": (1, 0), "float64": (4, 0)},
        lambda s: stirling_error(1 / sqrt(s)) / sqrt(s),
        lambda s: sqrt(s) / mp.loggamma(1 / sqrt(s)),
    ),
    relative("erfinv_middle", 7.63, "float32", (4, 4), erfinv_ratio),
    relative("erfinv_middle", 7.63, "float64", (9, 9), erfinv_ratio),
    relative("erfinv_tail", 7.3, "float32", (3, 3), lambda u: erfcinv((u + 2.875) ** 2)),
    relative("erfinv_tail", 24.5, "float64", (9, 9), lambda u: erfcinv((u + 2.875) ** 2)),
    *bessel(0, "float32", 8, 8, 4),
    *bessel(0, "float64", 12, 16, 15),
    *bessel(1, "float32", 8, 7, 4),
    *bessel(1, "float64", 12, 16, 15),
    # The error is relative to the tail, until that is negligible.
    Problem(
        "gelu",
        (0, 6),
        {"float32": (7, 0)},
        lambda a: (log(normal_tail(a), 2) + 1) / a,
        lambda a: 0.693 * a * normal_tail(a) / (normal_tail(a) + 0.1 / (1 + a)),
    ),
]

if __name__ == "__main__":
    for chosen in PROBLEMS:
        if chosen.section in sys.argv[1:] or len(sys.argv) == 1:
            for name in chosen.degrees:
                show(chosen, name)
