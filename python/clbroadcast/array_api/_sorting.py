"""Sorting, searching and sets."""

import math
from typing import Any, Literal, NamedTuple

from .._operation import Operation
from ._array import Array, promoted, unwrap
from ._creation import asarray
from ._types import Scalar, kind_of

_searchsorted = Operation("torch.searchsorted({all})").function()
_isin = Operation("torch.isin({all})").function()
_parts = Operation("torch.view_as_real({0})").function()
_first_places = Operation(
    "torch.full_like({1}, len({0})).scatter_reduce(0, {0}, torch.arange(len({0})), 'amin')"
).function()


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return Array(unwrap(x).argsort(dim=axis, descending=descending, stable=True))


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return Array(unwrap(x).sort(dim=axis, descending=descending, stable=True)[0])


def nonzero(x: Array, /) -> tuple[Array, ...]:
    if unwrap(x).ndim == 0:
        raise ValueError("nonzero needs at least one dimension")
    return tuple(map(Array, x.tensor.bool().nonzero(as_tuple=True)))


def _tensors(x1: Array | Scalar, x2: Array | Scalar) -> list[Any]:
    values = promoted(x1, x2)
    like = values[not isinstance(x1, Array)]
    return [asarray(value, dtype=like.dtype, device=like.device).tensor for value in values]


def searchsorted(
    x1: Array,
    x2: Array | Scalar,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    row, values = _tensors(x1 if sorter is None else x1[sorter], x2)
    if row.ndim != 1:
        raise ValueError(f"the sorted array must be a vector, but its shape is {x1.shape}")
    if kind_of(row.dtype) != "f":
        return Array(_searchsorted(row, values, side=side))
    # NaN is in no order, but sorts last: after infinity, which stands for it in the search.
    is_nan = row.isnan()
    numbers = len(row) - is_nan.sum()
    places = _searchsorted(row.masked_fill(is_nan, math.inf), values, side=side).minimum(numbers)
    return Array(places.masked_fill(values.isnan(), numbers if side == "left" else len(row)))


def isin(x1: Array | Scalar, x2: Array | Scalar, /, *, invert: bool = False) -> Array:
    return Array(_isin(*_tensors(x1, x2), invert=invert))


def unique_all(x: Array, /) -> UniqueAllResult:
    flat = unwrap(x).flatten()
    keys, dim = (_parts(flat), 0) if kind_of(x.dtype) == "c" else (flat, None)
    _, inverse, counts = keys.unique(return_inverse=True, return_counts=True, dim=dim)
    first = _first_places(inverse, counts)
    return UniqueAllResult(*map(Array, (flat[first], first, inverse.reshape(x.shape), counts)))


def unique_counts(x: Array, /) -> UniqueCountsResult:
    found = unique_all(x)
    return UniqueCountsResult(found.values, found.counts)


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    found = unique_all(x)
    return UniqueInverseResult(found.values, found.inverse_indices)


def unique_values(x: Array, /) -> Array:
    return unique_all(x).values if kind_of(unwrap(x).dtype) == "c" else Array(x.tensor.unique())
