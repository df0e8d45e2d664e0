"""Tensors from outside the language: Python's data and other libraries."""

import sys
from typing import Any

import numpy as np

from . import _arrays, _core
from ._devices import DeviceLike
from ._dtypes import CODES, DType, as_dtype, find_dtype
from ._number import Integer
from ._operation import Operation, current_device, tracing
from ._tensor import Tensor

_MOST_TRACED = 16

_tensor = Operation("torch.tensor({all})").function()
_where = Operation("torch.where({all})").function()


def tensor(data: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """A copy of an array, a number or nested lists. Python's floats become float32."""
    if isinstance(data, Tensor):
        detached: Tensor = data.detach()
        return detached.to(dtype=dtype, device=device, copy=True)
    context = current_device(device)._context
    if _is_changing(data):
        made: Tensor = _tensor(data, dtype=dtype, device=device)
        return made
    if hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray):
        lent = from_dlpack(_exportable(data), device=device)
        copied: Tensor = lent.to(dtype=dtype, copy=True).contiguous()
        return copied
    wanted = None if dtype is None else as_dtype(dtype)
    if hasattr(data, "__array__") and data.__class__ is not float:  # a traced float has it too
        array = np.asanyarray(data)
    else:
        array, wanted = _from_numbers(data, wanted)
    if wanted and array.dtype == np.float64 and not current_device(device).info.has_float64:
        array = array.astype(np.float32 if wanted is DType.bfloat16 else wanted)
    if wanted is DType.complex64 and array.dtype == np.complex128:  # the device may lack float64
        array = array.astype(wanted)
    # A traced function keeps the upload for all its calls, so it must write only to a copy.
    return _arrays.upload(context, array).to(dtype=wanted, copy=tracing.get() is not None)


def _is_changing(data: Any) -> bool:
    """Whether it is an int that changes in a trace, or a short list of ints with one."""
    items = data if type(data) in (list, tuple) and len(data) <= _MOST_TRACED else [data]
    return all(type(x) in (int, Integer) for x in items) and Integer in map(type, items)


def _is_pytorchs(data: Any) -> bool:
    return "torch" in sys.modules and isinstance(data, sys.modules["torch"].Tensor)


def _exportable(data: Any) -> Any:
    """The same values, in memory that DLPack describes truly and that a device can read."""
    if not _is_pytorchs(data):
        return data
    data = data.detach().cpu().to_dense().resolve_conj().resolve_neg()
    is_usable = data.data_ptr() and data.data_ptr() % data.element_size() == 0
    return data if is_usable else data.clone()


def _kinds(data: Any) -> set[Any]:
    """What nested lists hold: the types of Python's values, and the dtypes of the others."""
    if not isinstance(data, (list, tuple)):
        return {find_dtype(getattr(data, "dtype", None)) or data.__class__}
    types = set(map(type, data))
    return types if types <= {float, int, bool, complex} else set().union(*map(_kinds, data))


def _from_numbers(data: Any, wanted: DType | None) -> tuple[_arrays.Array, DType | None]:
    """A number or nested lists as an array, and the dtype that the tensor is to have."""
    array, kinds = np.asarray(data), _kinds(data)
    if strangers := kinds & {type(None), str, bytes}:  # NumPy would make numbers of them
        raise TypeError(f"a tensor is made of numbers, not of a {strangers.pop().__name__}")
    if wanted is None and array.size and array.dtype.kind in "fO" and kinds <= {int, bool}:
        raise OverflowError("the integers do not all fit int64; give a dtype that holds them")
    if wanted is None and array.dtype == np.float64 and DType.float64 not in kinds:
        wanted = DType.float32
    if wanted is None and array.dtype == np.complex128 and not kinds & {"float64", "complex128"}:
        wanted = DType.complex64
    if wanted and wanted is not DType.bfloat16:
        with np.errstate(over="ignore"):
            array = np.asarray(data, wanted)
    return array, wanted


def as_tensor(data: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Like `tensor`, but a tensor that already suits is returned as it is."""
    is_tensor = isinstance(data, Tensor)
    return data.to(dtype=dtype, device=device) if is_tensor else tensor(data, dtype, device)


def where(condition: Tensor, *args: Any, **kwargs: Any) -> Any:
    """where(condition, input, other) chooses. where(condition) gives the true ones' indices."""
    if args or kwargs:
        return _where(condition, *args, **kwargs)
    return condition.nonzero(as_tuple=True)


def from_dlpack(other: Any, *, device: DeviceLike = None, copy: bool | None = None) -> Tensor:
    """A tensor over another library's array, without a copy where the device can reach it. A call
    that writes to the tensor has changed the array when it returns. `copy=True` makes a copy, and
    `copy=False` raises BufferError where the two could not share their values."""
    if copy:
        return from_dlpack(other, device=device).clone()  # type: ignore[no-any-return]
    if isinstance(other, Tensor):
        if copy is False and device is not None and current_device(device) != other.device:
            raise BufferError("a tensor reaches another device only by a copy")
        return other.to(device=device)
    _arrays.refuse_mask(other)
    if _is_pytorchs(other) and other.is_neg():
        raise BufferError("the memory holds this tensor's negatives; copy it with clb.tensor")
    capsule = other
    if hasattr(other, "__dlpack__"):
        try:
            capsule = other.__dlpack__(max_version=(1, 0), copy=copy)
        except TypeError:  # the protocol's sign of a producer from before version 1
            capsule = other.__dlpack__()
    return _core.from_capsule(current_device(device)._context, capsule)


def from_pyopencl(array: Any) -> Tensor:
    """A tensor over the buffer of a pyopencl.array.Array, on the device of its queue."""
    size = array.dtype.itemsize
    if array.queue is None or any(n % size for n in (array.offset, *array.strides)):
        raise ValueError("the array needs a queue, and an offset and strides of whole elements")
    array.finish()
    return _core.wrap_buffer(
        current_device(array.queue)._context,
        CODES[as_dtype(array.dtype)],
        array.shape,
        [stride // size for stride in array.strides],
        array.base_data.int_ptr if array.base_data else 0,
        array.offset // size,
        array,
    )
