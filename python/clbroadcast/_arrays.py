"""NumPy arrays as tensors, and tensors as NumPy arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dtypes import CODES, DType, as_dtype, dtype_of

if TYPE_CHECKING:
    from ._tensor import Tensor

Array = NDArray[Any]

_ALIGNMENT = 128  # the kernels' widest store


def refuse_mask(array: object) -> None:
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("a tensor has no mask; pass array.filled(value)")


def _is_usable(array: Array) -> bool:
    """NumPy calls a complex array aligned if its parts are, but a kernel takes whole elements."""
    if array.dtype.kind == "c" and any(
        n % array.itemsize for n in (array.ctypes.data, *array.strides)
    ):
        return False
    return array.dtype.isnative and array.flags.aligned


def _usable(array: Array) -> Array:
    """The array, or a copy if its elements are not as C would store them."""
    refuse_mask(array)
    if _is_usable(array):
        return array
    return array.astype(array.dtype.newbyteorder("="))


def upload(context: _core.Context, array: Array) -> Tensor:
    """A copy on the device."""
    code = CODES[as_dtype(array.dtype)]
    dense = np.asarray(_usable(array), order="C")
    return _core.from_host(context, code, dense.shape, dense.ctypes.data, dense.nbytes)


def lend(context: _core.Context, array: Array, read_only: bool) -> Tensor:
    """A tensor over the array's own memory."""
    code = CODES[as_dtype(array.dtype)]
    array = _usable(array)
    strides = [stride // array.itemsize for stride in array.strides]
    return _core.wrap_host(context, code, array.shape, strides, array.ctypes.data, read_only, array)


def lend_to_write(context: _core.Context, array: object) -> Tensor:
    if not (isinstance(array, np.ndarray) and array.flags.writeable and _is_usable(array)):
        raise TypeError(
            "only tensors, and writable arrays of aligned, native elements, are written"
        )
    return lend(context, array, read_only=False)


def _numpy_dtype(dtype: DType) -> np.dtype[Any]:
    if dtype is DType.bfloat16:
        raise TypeError("NumPy has no bfloat16; convert with .float() first")
    return np.dtype(dtype)


def download(t: _core.Tensor) -> Array:
    array = np.empty(t.shape, _numpy_dtype(dtype_of(t)))
    _core.to_host(t, array.ctypes.data, array.nbytes)
    return array


def allocate(dtype: DType, shape: Sequence[int], strides: Sequence[int], nbytes: int) -> Array:
    """A dense array for kernels to fill."""
    kind = _numpy_dtype(dtype)
    room = np.empty(nbytes + _ALIGNMENT, np.uint8)
    start = -room.ctypes.data % _ALIGNMENT
    steps = [stride * kind.itemsize for stride in strides] if nbytes else None
    return np.ndarray(shape, kind, room, start, steps)
