"""Rearranging, joining and picking elements."""

import operator
from collections.abc import Sequence
from typing import Any

from .. import _inquiries
from .._operation import Operation
from ._array import Array, indices_of, promoted, unwrap

Axes = int | tuple[int, ...]

_cat = Operation("torch.cat({all})").function()


def axes_of(axis: Axes | None, ndim: int) -> tuple[int, ...]:
    """The axes, counted from the front. None is all of them."""
    if axis is None:
        return tuple(range(ndim))
    given = tuple(map(operator.index, axis if isinstance(axis, tuple | list) else (axis,)))
    if any(not -ndim <= each < ndim for each in given):
        raise IndexError(f"axis {axis} is out of range for {ndim} dimensions")
    axes = tuple(each % ndim for each in given)
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axis}")
    return axes


def along(axis: int, ndim: int, item: Any) -> tuple[Any, ...]:
    """The subscript that has `item` at one axis."""
    return (slice(None),) * axes_of(axis, ndim)[0] + (item,)


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(_inquiries.broadcast_shapes(*shapes))


def broadcast_to(x: Array, /, shape: tuple[int, ...]) -> Array:
    if any(size < 0 for size in shape):
        raise ValueError(f"a size cannot be negative, but the shape is {shape}")
    return Array(unwrap(x).expand(tuple(shape)))


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    shape = broadcast_shapes(*(unwrap(x).shape for x in arrays))
    return tuple(broadcast_to(x, shape) for x in arrays)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    parts = promoted(*arrays)
    if axis is None:
        parts, axis = [part.flatten() for part in parts], 0
    if len({part.ndim for part in parts}) > 1:  # PyTorch passes over an empty vector
        raise ValueError(f"cannot join the shapes {', '.join(str(x.shape) for x in arrays)}")
    return Array(_cat(parts, axis))


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    return concat([expand_dims(x, axis) for x in arrays], axis=axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


def expand_dims(x: Array, /, axis: Axes = 0) -> Array:
    ndim = unwrap(x).ndim + (len(axis) if isinstance(axis, tuple | list) else 1)
    new = axes_of(axis, ndim)
    return x[tuple(None if d in new else slice(None) for d in range(ndim))]


def squeeze(x: Array, /, axis: Axes) -> Array:
    axes = axes_of(axis, unwrap(x).ndim)
    if any(x.shape[d] != 1 for d in axes):
        raise ValueError(f"axis {axis} of the shape {x.shape} does not have size 1")
    return x[tuple(0 if d in axes else slice(None) for d in range(x.ndim))]


def flip(x: Array, /, *, axis: Axes | None = None) -> Array:
    axes = axes_of(axis, unwrap(x).ndim)
    return x[tuple(slice(None, None, -1 if d in axes else 1) for d in range(x.ndim))]


def moveaxis(x: Array, source: Axes, destination: Axes, /) -> Array:
    return Array(unwrap(x).movedim(axes_of(source, x.ndim), axes_of(destination, x.ndim)))


def permute_dims(x: Array, /, axes: tuple[int, ...]) -> Array:
    return Array(unwrap(x).permute(axes_of(axes, x.ndim)))


def reshape(x: Array, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Array:
    sizes = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else (shape,)))
    if copy is False:
        return Array(unwrap(x).view(sizes))
    result = unwrap(x).reshape(sizes)
    return Array(result.clone() if copy else result)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    source = unwrap(x).flatten() if axis is None else unwrap(x)
    dim = axes_of(axis or 0, source.ndim)[0]
    if not isinstance(repeats, Array):
        return Array(source.repeat_interleave(operator.index(repeats), dim))
    counts = indices_of(repeats)
    if repeats.size == 1:
        return Array(source.repeat_interleave(int(counts), dim))
    return Array(source.repeat_interleave(counts, dim, output_size=int(counts.sum())))


def roll(x: Array, /, shift: Axes, *, axis: Axes | None = None) -> Array:
    if axis is None:
        return Array(unwrap(x).roll(shift))
    axes = axes_of(axis, unwrap(x).ndim)
    shifts = shift if isinstance(shift, tuple) else (shift,) * len(axes)
    return Array(x.tensor.roll(shifts, axes) if axes else x.tensor.clone())


def tile(x: Array, repetitions: tuple[int, ...], /) -> Array:
    return Array(unwrap(x).tile(tuple(repetitions)))


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    if axis is None and unwrap(x).ndim != 1:
        raise ValueError("take needs an axis, unless the array has one dimension")
    return x[along(axis or 0, x.ndim, Array(indices_of(indices)))]


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    return Array(unwrap(x).take_along_dim(indices_of(indices), axes_of(axis, x.ndim)[0]))
