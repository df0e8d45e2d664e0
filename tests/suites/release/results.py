"""Comparing a result of the new build with that of a release."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# The bits after the point, and the lowest normal exponent.
FORMATS = {
    "float16": (10, -14),
    "bfloat16": (7, -126),
    "float32": (23, -126),
    "float64": (52, -1022),
}


@dataclass(frozen=True)
class Bound:
    """An error passes if it is within either of these."""

    ulps: float = 0
    absolute: float = 0


@dataclass(frozen=True)
class Tolerance:
    """What the manual allows a float result to differ by. The default is nothing."""

    float32: Bound = Bound()
    float64: Bound = Bound()
    of_sum: bool = False  # errors scale with the terms, and not with an element that cancels
    either_zero: bool = False  # 0 and -0 are alike
    only_finite: bool = False  # nothing is promised where the release gives an infinity or NaN


class Result:
    """What is compared of a tensor. It can be pickled without the package that made it."""

    def __init__(self, tensor: Any) -> None:
        self.dtype = str(tensor.dtype).rpartition(".")[2]
        self.shape, self.names = tuple(tensor.shape), tensor.names
        # A stride says nothing along a dimension of size 1, or in a tensor with no elements.
        pairs = zip(self.shape, tensor.stride(), strict=True)
        self.strides = [stride if size > 1 and all(self.shape) else None for size, stride in pairs]
        values = (tensor.float() if self.dtype == "bfloat16" else tensor).numpy().ravel()
        self.values = values.astype(np.float64) if self.dtype in FORMATS else values


def allowed_error(old: Result, tolerance: Tolerance) -> np.ndarray:
    bound = tolerance.float64 if old.dtype == "float64" else tolerance.float32
    bits, lowest = FORMATS[old.dtype]
    scale = np.where(np.isfinite(old.values), np.abs(old.values), 0)
    if tolerance.of_sum:
        scale = np.full_like(scale, scale.max(initial=1))
    exponent = np.maximum(np.frexp(np.maximum(scale, 2.0**lowest))[1] - 1, lowest)
    # A half type computes in float32 and rounds once, so it can only move to its neighbour.
    ulps = min(bound.ulps, 1) if bits < 23 else bound.ulps
    return np.maximum(ulps * 2.0 ** (exponent - bits), bound.absolute)


def agreement(new: Result, old: Result, tolerance: Tolerance) -> np.ndarray:
    same = new.values == old.values
    if old.dtype not in FORMATS:
        return same
    if not tolerance.either_zero:
        same &= np.signbit(new.values) == np.signbit(old.values)
    same |= np.isnan(new.values) & np.isnan(old.values)
    if tolerance.only_finite:
        same |= ~np.isfinite(old.values)
    allowed = allowed_error(old, tolerance)
    with np.errstate(invalid="ignore", over="ignore"):
        return same | ((allowed > 0) & (np.abs(new.values - old.values) <= allowed))


def difference(new: Result, old: Result, tolerance: Tolerance) -> str | None:
    for aspect in ("dtype", "shape", "strides", "names"):
        if getattr(new, aspect) != getattr(old, aspect):
            return f"has the {aspect} {getattr(new, aspect)} instead of {getattr(old, aspect)}"
    wrong = np.flatnonzero(~agreement(new, old, tolerance))
    if wrong.size == 0:
        return None
    at = wrong[0]
    return f"has {new.values[at]!r} instead of {old.values[at]!r} at {at}; {wrong.size} differ"
