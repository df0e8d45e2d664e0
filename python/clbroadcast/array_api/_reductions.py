"""Reductions, running sums and products of arrays."""

import math
from collections.abc import Sequence
from typing import Any

from .._dtypes import DType, as_dtype
from .._operation import Operation
from ._array import Array, binary, promoted, unwrap
from ._creation import full, full_like
from ._manipulation import Axes, axes_of, concat
from ._types import kind_of

_tensordot = Operation("torch.tensordot({all})").function()
_vecdot = Operation("({0}.conj() * {1}).sum(-1, dtype={0}.dtype)").function()


def _reduce(tensor: Any, name: str, axis: Axes | None, keepdims: bool, **options: Any) -> Array:
    """To PyTorch no dimensions mean all, so those reduce along a new one of size 1."""
    axes = axes_of(axis, tensor.ndim)
    if not axes:
        tensor, axes, keepdims = tensor[None], (0,), False
    return Array(getattr(tensor, name)(dim=axes, keepdim=keepdims, **options))


def _total_dtype(x: Array, dtype: Any) -> DType:
    if dtype is not None:
        return as_dtype(dtype)
    widest = {"b": DType.int64, "i": DType.int64, "u": DType.uint64}
    return widest.get(kind_of(unwrap(x).dtype), x.dtype)


def sum(
    x: Array, /, *, axis: Axes | None = None, dtype: Any = None, keepdims: bool = False
) -> Array:
    return _reduce(unwrap(x), "sum", axis, keepdims, dtype=_total_dtype(x, dtype))


def prod(
    x: Array, /, *, axis: Axes | None = None, dtype: Any = None, keepdims: bool = False
) -> Array:
    return _reduce(unwrap(x), "prod", axis, keepdims, dtype=_total_dtype(x, dtype))


def max(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return _reduce(unwrap(x), "amax", axis, keepdims)


def min(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return _reduce(unwrap(x), "amin", axis, keepdims)


def all(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return _reduce(unwrap(x).bool(), "all", axis, keepdims)


def any(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return _reduce(unwrap(x).bool(), "any", axis, keepdims)


def count_nonzero(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return _reduce(unwrap(x).bool(), "sum", axis, keepdims)


def mean(x: Array, /, *, axis: Axes | None = None, keepdims: bool = False) -> Array:
    return _reduce(promoted(x, floating=True)[0], "mean", axis, keepdims)


def _spread(x: Array, name: str, axis: Axes | None, correction: float, keepdims: bool) -> Array:
    """With no degree of freedom left the result is NaN, where PyTorch may give infinity."""
    result = _reduce(promoted(x, floating=True)[0], name, axis, keepdims, correction=correction)
    count = math.prod(x.shape[d] for d in axes_of(axis, x.ndim))
    return result if count > correction else full_like(result, math.nan)


def var(
    x: Array, /, *, axis: Axes | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    return _spread(x, "var", axis, correction, keepdims)


def std(
    x: Array, /, *, axis: Axes | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    return _spread(x, "std", axis, correction, keepdims)


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return Array(unwrap(x).argmax(axis, keepdims))


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return Array(unwrap(x).argmin(axis, keepdims))


def _cumulative(x: Array, name: str, axis: int | None, dtype: Any, initial: bool | None) -> Array:
    if axis is None and unwrap(x).ndim != 1:
        raise ValueError("an axis is needed, unless the array has one dimension")
    dim = axes_of(axis or 0, x.ndim)[0]
    totals = Array(getattr(x.tensor, name)(dim, dtype=_total_dtype(x, dtype)))
    if initial is None:
        return totals
    shape = (*x.shape[:dim], 1, *x.shape[dim + 1 :])
    return concat([full(shape, initial, dtype=totals.dtype, device=x.device), totals], axis=dim)


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Array:
    return _cumulative(x, "cumsum", axis, dtype, False if include_initial else None)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: Any = None, include_initial: bool = False
) -> Array:
    return _cumulative(x, "cumprod", axis, dtype, True if include_initial else None)


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    if prepend is not None or append is not None:
        x = concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    return Array(unwrap(x).diff(n, axis))


matmul = binary("{0} @ {1}")


def matrix_transpose(x: Array, /) -> Array:
    return Array(unwrap(x)).mT


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    left, right = promoted(x1, x2)
    if isinstance(axes, int) and axes < 0:
        raise ValueError(f"axes cannot be negative, but is {axes}")
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    dims = [axes_of(tuple(side), x.ndim) for side, x in zip(pair, (x1, x2), strict=True)]
    if [x1.shape[d] for d in dims[0]] != [x2.shape[d] for d in dims[1]]:  # none is broadcast
        raise ValueError(f"the shapes {x1.shape} and {x2.shape} differ along the axes {axes}")
    return Array(_tensordot(left, right, dims=dims))


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    left, right = (side.movedim(axis, -1) for side in promoted(x1, x2))
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"vectors of {left.shape[-1]} and {right.shape[-1]} have no dot product")
    return Array(_vecdot(left, right))
