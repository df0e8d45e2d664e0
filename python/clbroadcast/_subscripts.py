"""Reading and writing x[key]. Integers and slices give views; the library handles tensors."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays, _core
from ._dtypes import DType, dtype_of
from ._number import Integer
from ._operation import InPlace, Operation, tracing

if TYPE_CHECKING:
    from ._tensor import Tensor

Key = tuple[Any, ...]

_MOST = 2**63 - 1
_LONGEST_KEY = 32
_WHOLE_ITEMS = (list, tuple, range, slice, np.ndarray, _core.Tensor)


_READ = Operation("{0}[{1}]")
_WRITE = InPlace("{0}[{1}] = {2}")
_copy = InPlace("{0}.copy_({1})").function()


def _item(x: Tensor, item: Any) -> Any:
    """One item of a key, as a tensor, a slice, an integer, a bool, None or `...`."""
    if item is None or item is ... or isinstance(item, (slice, bool)):
        return item
    # A 0-d tensor is read, as in PyTorch, so that it gives a view. A trace has no values to read.
    if isinstance(item, _core.Tensor) and (item.ndim or _is_mask(item) or tracing.get()):
        return item
    if isinstance(item, (list, tuple, range, np.ndarray)):
        array = np.asarray(item)
        is_empty_list = array.size == 0 and array is not item
        return _arrays.upload(_core.context(x), array.astype(np.int64) if is_empty_list else array)
    if isinstance(item, Integer) and item.varies():
        return item
    if not hasattr(item, "__index__"):
        raise IndexError(f"a {type(item).__name__} cannot be an index")
    index = operator.index(item)
    if abs(index) > _MOST:
        raise IndexError(f"index {index} is out of range")
    return index


def _is_several(key: Any) -> bool:
    """PyTorch takes a short list for a tuple, if any item could not be an element of a tensor."""
    if isinstance(key, list) and len(key) < _LONGEST_KEY:
        return any(item is None or item is ... or isinstance(item, _WHOLE_ITEMS) for item in key)
    return isinstance(key, tuple)


def _items(x: Tensor, key: Any) -> Key:
    return tuple(_item(x, item) for item in (key if _is_several(key) else (key,)))


def _is_basic(key: Key) -> bool:
    return not any(isinstance(item, _core.Tensor) for item in key)


def _is_mask(item: Any) -> bool:
    return isinstance(item, _core.Tensor) and dtype_of(item) in (DType.bool, DType.uint8)


def _widths(x: Tensor, key: Key) -> list[int]:
    """How many dimensions each item consumes."""
    widths = [
        0
        if item is None or item is ... or type(item) is bool
        else item.ndim
        if _is_mask(item)
        else 1
        for item in key
    ]
    spare = x.ndim - sum(widths)
    if spare < 0:
        raise IndexError(f"too many indices for a tensor of shape {x.shape}")
    if sum(item is ... for item in key) > 1:
        raise IndexError("a subscript can have only one '...'")
    return [spare if item is ... else width for item, width in zip(key, widths, strict=True)]


def _view(x: Tensor, key: Key) -> Tensor:
    dim = 0
    for item, width in zip(key, _widths(x, key), strict=True):
        if item is ...:
            dim += width
        elif isinstance(item, slice):
            steps = range(*item.indices(x.shape[dim])) or range(0)
            stop = steps.stop if steps.stop >= 0 else -_MOST
            x = _core.slice(x, dim, steps.start, stop, max(-_MOST, min(steps.step, _MOST)))
            dim += 1
        elif item is None:
            x = _core.unsqueeze(x, dim)
            dim += 1
        elif isinstance(item, bool):
            raise NotImplementedError("True and False cannot be indices; write None or a slice")
        else:
            x = _core.select(x, dim, item)
    return x


def _without_masks(x: Tensor, key: Key) -> Key:
    """Replaces each mask by the indices of its true elements, which waits."""
    items: list[Any] = []
    dim = 0
    for item, width in zip(key, _widths(x, key), strict=True):
        if not _is_mask(item):
            items.append(item)
        elif item.shape != x.shape[dim : dim + width]:
            raise IndexError(f"a mask of shape {item.shape} cannot index a tensor of {x.shape}")
        elif width == 0:
            raise NotImplementedError("a 0-d mask must be the only index")
        else:
            items += item.nonzero(as_tuple=True)
        dim += width
    return tuple(items)


def read(x: Tensor, subscript: Any) -> Any:
    if type(subscript) is int and abs(subscript) <= _MOST and x.ndim and not tracing.get():
        return _core.select(x, 0, subscript)
    key = _items(x, subscript)
    if _is_basic(key):
        return _READ.call((x, key), {}) if tracing.get() else _view(x, key)
    if len(key) == 1 and _is_mask(key[0]) and key[0].ndim == 0:
        return x[None][: len(key[0].nonzero())].clone()
    if len(key) == 1 and _is_mask(key[0]) and key[0].shape == x.shape and not tracing.get():
        return x.masked_select(key[0].bool())
    return _READ.call((x, _without_masks(x, key)), {})


def unbind(input: Tensor, dim: int | str = 0) -> tuple[Tensor, ...]:
    """Every slice along a dimension. There may be more than a text can have results."""
    if type(dim) is int and -input.ndim <= dim < input.ndim and not tracing.get():
        return tuple([_core.select(input, dim, i) for i in range(input.shape[dim])])
    return tuple(input.movedim(dim, 0))


def write(x: Tensor, subscript: Any, value: Any) -> None:
    key = _items(x, subscript)
    if isinstance(value, (list, tuple)):
        value = np.asarray(value)
    if isinstance(value, np.ndarray):
        value = _arrays.upload(_core.context(x), value)
    if _is_basic(key) and tracing.get():
        _WRITE.call((x, key, value), {})
    elif _is_basic(key):
        target = _view(x, key)
        while getattr(value, "ndim", 0) > target.ndim and value.shape[0] == 1:
            value = value[0]
        _copy(target, value)
    else:
        # One number for one mask needs no indices, and so no wait.
        tensors = sum(isinstance(item, _core.Tensor) for item in key)
        is_fill = tensors == 1 and getattr(value, "ndim", 0) == 0
        _WRITE.call((x, key if is_fill else _without_masks(x, key), value), {})
