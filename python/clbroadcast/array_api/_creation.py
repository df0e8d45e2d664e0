"""Making arrays."""

import math
import operator
from typing import Any, Literal

import numpy as np

from .. import _create
from .._devices import Device, DeviceLike
from .._devices import device as find_device
from .._dtypes import DType, as_dtype
from .._operation import Operation
from .._tensor import Tensor
from ._array import Array, for_dtype, unwrap
from ._types import Scalar, default_for, kind_of_scalar, within_reach

Shape = int | tuple[int, ...]

_full = Operation("torch.full({all})").function()
_arange = Operation("torch.arange({all})").function()
_linspace = Operation("torch.linspace({all})").function()
_eye = Operation("(torch.arange({0})[:, None] + {2} == torch.arange({1})).to({3})").function()


def _choose(dtype: Any, kind: type, device: Device) -> DType:
    return default_for(kind, device) if dtype is None else as_dtype(dtype)


def _number(value: Any) -> Any:
    if isinstance(value, Array):
        return value.tensor.item()
    return value.item() if isinstance(value, np.generic) else value


def asarray(
    obj: Any, /, *, dtype: Any = None, device: DeviceLike = None, copy: bool | None = None
) -> Array:
    """An array over a tensor's own memory, or a copy of the host's data on the device."""
    if isinstance(obj, Array | Tensor):
        source = obj.tensor if isinstance(obj, Array) else obj
        result = source.to(dtype=dtype, device=device, copy=bool(copy))
        moves = result.dtype is not source.dtype or result.device != source.device
        if copy is False and moves:
            raise ValueError("another dtype or device needs a copy")
        return obj if isinstance(obj, Array) and not (copy or moves) else Array(result)
    if copy is False:
        raise ValueError("the host's data needs a copy; from_dlpack shares an array's memory")
    data = obj if hasattr(obj, "__dlpack__") else np.asarray(obj, dtype)
    if data is not obj and dtype is None:
        dtype = within_reach(data.dtype, find_device(device))
    return Array(_create.tensor(data, dtype, device))


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"a {type(x).__name__} has no __dlpack__; use asarray")
    source = x.tensor if isinstance(x, Array) else x
    return Array(_create.from_dlpack(source, device=device, copy=copy))


def full(
    shape: Shape, fill_value: Scalar, *, dtype: Any = None, device: DeviceLike = None
) -> Array:
    where, value = find_device(device), _number(fill_value)
    sizes = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else (shape,)))
    chosen = _choose(dtype, kind_of_scalar(value), where)
    return Array(_full(sizes, for_dtype(value, chosen), dtype=chosen, device=where))


def zeros(shape: Shape, *, dtype: Any = None, device: DeviceLike = None) -> Array:
    return full(shape, 0.0 if dtype is None else False, dtype=dtype, device=device)


def ones(shape: Shape, *, dtype: Any = None, device: DeviceLike = None) -> Array:
    return full(shape, 1.0 if dtype is None else True, dtype=dtype, device=device)


empty = zeros


def full_like(
    x: Array, /, fill_value: Scalar, *, dtype: Any = None, device: DeviceLike = None
) -> Array:
    like = unwrap(x)
    where = like.device if device is None else device
    return full(x.shape, fill_value, dtype=like.dtype if dtype is None else dtype, device=where)


def zeros_like(x: Array, /, *, dtype: Any = None, device: DeviceLike = None) -> Array:
    return full_like(x, False, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: Any = None, device: DeviceLike = None) -> Array:
    return full_like(x, True, dtype=dtype, device=device)


empty_like = zeros_like


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: Any = None,
    device: DeviceLike = None,
) -> Array:
    first, end, step = map(_number, (0, start, step) if stop is None else (start, stop, step))
    where = find_device(device)
    is_whole = all(isinstance(value, int) for value in (first, end, step))
    chosen = _choose(dtype, int if is_whole else float, where)
    if step != 0 and math.copysign(1, step) * (end - first) <= 0:
        return zeros(0, dtype=chosen, device=where)
    return Array(_arange(first, end, step, dtype=chosen, device=where))


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: Any = None,
    device: DeviceLike = None,
    endpoint: bool = True,
) -> Array:
    start, stop, where = _number(start), _number(stop), find_device(device)
    chosen = _choose(dtype, complex if isinstance(start + stop, complex) else float, where)
    if num < 0:
        raise ValueError(f"num cannot be negative, but is {num}")
    return Array(_linspace(start, stop, num + (not endpoint), dtype=chosen, device=where)[:num])


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: Any = None,
    device: DeviceLike = None,
) -> Array:
    where, columns = find_device(device), n_rows if n_cols is None else n_cols
    return Array(_eye(n_rows, columns, k, _choose(dtype, float, where), device=where))


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    vectors, axes = [unwrap(x).flatten() for x in arrays], list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [len(vectors[axis]) for axis in axes]
    return tuple(
        Array(v.reshape([len(v) if d == axis else 1 for d in sorted(axes)]).expand(shape).clone())
        for v, axis in zip(vectors, axes, strict=True)
    )


def tril(x: Array, /, *, k: int = 0) -> Array:
    return Array(unwrap(x).tril(k))


def triu(x: Array, /, *, k: int = 0) -> Array:
    return Array(unwrap(x).triu(k))
