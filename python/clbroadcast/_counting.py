"""unique, bincount and one_hot. Their shapes depend on values, so they wait."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from . import _arrays
from ._dtypes import DType
from ._operation import Operation, one_or_tuple, tracing

if TYPE_CHECKING:
    from ._tensor import Tensor

_detach = Operation("{0}.detach()").function()  # it also makes a tensor of an array
_one_hot = Operation("F.one_hot({all})").function()
_extremes = Operation("torch.stack({0}.long().aminmax())").function()
_as_weights = Operation("{1} if {1}.dtype == torch.float32 else {1}.double()").function()
_starts = Operation("F.pad(({0}[1:] != {0}[:-1]).any(1), (len({0}[:1]), 0), value=True)").function()
_lengths = Operation("torch.diff(F.pad({0}, (0, 1), value={1}))").function()


def _size_for(indices: Tensor, name: str) -> int:
    """One more than the largest of some indices."""
    ends, trace = _extremes(indices), tracing.get()
    least, most = _arrays.download(trace.decide_by(lambda t: t, ends) if trace else ends).tolist()
    if least < 0:
        raise ValueError(f"{name} takes no negative values, but one is {least}")
    return int(most) + 1


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Any:
    """How often each integer from 0 on occurs, or the sum of its weights. Waits."""
    input = _detach(input)
    if input.is_floating_point() or input.is_complex() or input.dtype is DType.bool:
        raise TypeError(f"bincount needs integers, not {input.dtype}")
    if input.ndim != 1 or (weights is not None and weights.shape != input.shape):
        raise ValueError("bincount needs a vector, and weights of the same shape")
    if minlength < 0:
        raise ValueError(f"minlength cannot be negative, but is {minlength}")
    if input.numel() == 0:
        return input.new_zeros(minlength, dtype=DType.int64)
    if weights is None:
        weights = input.new_ones((), dtype=DType.int64).expand(input.shape)
    else:
        weights = _as_weights(input, weights)
    size = max(_size_for(input, "bincount"), minlength)
    return weights.new_zeros(size).index_add(0, input.long(), weights)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Any:
    """For each index, a row of zeros with a one at that index. Without `num_classes` it waits."""
    if num_classes == -1:
        if 0 in tensor.shape:
            raise ValueError("one_hot of an empty tensor needs num_classes")
        num_classes = _size_for(tensor, "one_hot")
    return _one_hot(tensor, num_classes)


def _as_rows(input: Tensor, dim: int | None) -> Any:
    """A matrix with a row for each element, or for each slice along `dim`."""
    slices = input.flatten() if dim is None else input.movedim(dim, 0)
    return slices.reshape(len(slices), math.prod(slices.shape[1:]))


def _runs(input: Tensor, order: Any, inverse: bool, counts: bool, dim: int | None) -> Any:
    """The first of each run of equal rows, which are taken in `order` unless that is None."""
    rows = _as_rows(input, dim)
    starts = _starts(rows if order is None else rows[order])
    first = starts.nonzero()[:, 0]
    picked = first if order is None else order[first]
    results = [rows[picked, 0] if dim is None else input.index_select(dim, picked)]
    if inverse:
        runs = starts.cumsum(0) - 1
        runs = runs if order is None else runs.scatter(0, order, runs)
        results.append(runs.reshape(input.shape) if dim is None else runs)
    if counts:
        results.append(_lengths(first, len(rows)))
    return one_or_tuple(results)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """The first of each run of equal elements, or of equal slices along `dim`. Waits."""
    return _runs(_detach(input), None, return_inverse, return_counts, dim)


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, or slices along `dim`, always in ascending order. Waits."""
    input = _detach(input)
    rows, order = _as_rows(input, dim), None
    for column in reversed(range(rows.shape[1])):  # the sorts are stable, so the first one decides
        keys = rows[:, column]
        order = keys.argsort() if order is None else order[keys[order].argsort()]
    return _runs(input, order, return_inverse, return_counts, dim)
