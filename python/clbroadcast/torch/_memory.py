"""Tensors' storage: sharing it with the library, resizing it, and copying to and from the host."""

from collections.abc import Sequence
from typing import Any

import torch

from .. import _core
from .._dtypes import dtype_of, find_dtype
from .._tensor import Tensor
from ._module import context, device_count

aten = torch.ops.aten

# The CPU's kernels for views read no element, and so serve any device.
CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)

_WORDS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_DOUBLES = (torch.float64, torch.complex128)


def lacks_dtype(t: torch.Tensor) -> bool:
    """Whether the tensor's device can only store its elements, and not compute with them."""
    if t.dtype in _DOUBLES:
        return not t.is_cpu and not context(t.device).info()["has_float64"]
    return not find_dtype(t.dtype)


def unwrap(t: torch.Tensor) -> Tensor:
    """The library's tensor over the same memory as a tensor on "clb". Autograd does not see it."""
    if not isinstance(t, torch.Tensor) or t.device.type != "clb":
        raise TypeError('only a torch.Tensor on "clb" can be unwrapped')
    if t.is_conj() or t.is_neg():
        raise ValueError("the tensor is a lazy view; call resolve_conj() and resolve_neg() first")
    return _core.torch.unwrap(t)


def _index_of_context(wanted: _core.Context) -> int:
    for index in range(device_count()):
        if context(index).address() == wanted.address():
            return index
    raise ValueError(f"the tensor's device, {wanted.info()['selector']!r}, is none of PyTorch's")


def wrap(t: _core.Tensor) -> torch.Tensor:
    """A tensor on "clb" over the same memory as one of the library's."""
    index, strides, offset = (
        _index_of_context(_core.context(t)),
        _core.strides(t),
        t.storage_offset(),
    )
    if min(strides, default=0) < 0:
        raise ValueError("PyTorch has no negative strides; clone the tensor first")
    if not offset:
        return _core.torch.wrap(t, index)
    count = _core.storage_nbytes(t) // dtype_of(t).itemsize
    whole = _core.torch.wrap(_core.as_strided(t, (count,), (1,), 0), index)
    return set_storage(whole, whole.untyped_storage(), offset, t.shape, strides)


def memory_order(t: torch.Tensor) -> list[int]:
    """The dimensions, from the largest stride to the smallest."""
    return list(range(t.ndim)) if t.is_contiguous() else sorted(range(t.ndim), key=t.stride)[::-1]


def _elements(t: torch.Tensor, order: list[int]) -> Tensor:
    """What is stored, as integers if some device lacks the dtype."""
    if t.dtype in _DOUBLES or not find_dtype(t.dtype):
        t = t.conj() if t.is_conj() else t
        t = torch._neg_view(t) if t.is_neg() else t
        if t.is_complex():
            t, order = torch.view_as_real(t), [*order, t.ndim]
        t = t.view(_WORDS[t.element_size()])
    return _core.permute(_core.torch.unwrap(t), order)


def _staging(t: torch.Tensor, order: list[int]) -> torch.Tensor:
    """Room on the host for what `t` stores."""
    room = torch.empty_permuted(t.shape, order, dtype=t.dtype, device="cpu")
    torch._C._set_conj(room, t.is_conj())
    torch._C._set_neg(room, t.is_neg())
    return room


def _is_staging(host: torch.Tensor, t: torch.Tensor, order: list[int]) -> bool:
    kinds = [(x.shape, x.dtype, x.is_conj(), x.is_neg()) for x in (host, t)]
    has_memory = host.is_cpu and not host._is_zerotensor()
    return bool(has_memory and kinds[0] == kinds[1] and host.permute(order).is_contiguous())


def _download(target: torch.Tensor, source: torch.Tensor) -> None:
    order = memory_order(source)
    room = target if _is_staging(target, source, order) else _staging(source, order)
    _core.to_host(_elements(source, order), room.data_ptr(), room.nbytes)
    if room is not target:
        target.copy_(room)


def _upload(target: torch.Tensor, source: torch.Tensor) -> None:
    order = memory_order(target)
    room = source if _is_staging(source, target, order) else _staging(target, order).copy_(source)
    _core.write(_elements(target, order), room.data_ptr(), room.nbytes)


def copy_by_host(target: torch.Tensor, source: torch.Tensor, non_blocking: bool = False) -> Any:
    """The CPU converts and broadcasts, so a transfer needs no kernel."""
    if target.device.type == "clb":
        _upload(target, source)
    else:
        _download(target, source)
    return target


def _reserve(storage: Any, itemsize: int, offset: int, size: Sequence[int], stride: Any) -> None:
    """Grows a storage as the CPU's kernels would, since they cannot copy ours."""
    if offset < 0 or min((*size, *stride), default=0) < 0:
        raise RuntimeError(f"no size, stride or offset may be negative: {size}, {stride}, {offset}")
    last = offset + sum((n - 1) * step for n, step in zip(size, stride, strict=True))
    if all(size) and (last + 1) * itemsize > storage.nbytes():
        storage.resize_((last + 1) * itemsize)


def set_storage(
    t: torch.Tensor, storage: Any, offset: int, size: Sequence[int], stride: Sequence[int] = ()
) -> torch.Tensor:
    if storage.device != t.device:
        raise RuntimeError(f"a tensor on {t.device} cannot take a storage on {storage.device}")
    stride = stride or torch.empty(size, device="meta").stride()
    _reserve(storage, t.element_size(), offset, size, stride)
    aten.set_.source_Storage_storage_offset.redispatch(CPU, t, storage, offset, size, stride)
    return t


def set_empty(t: torch.Tensor) -> torch.Tensor:
    return set_storage(t, torch.UntypedStorage(0, device=t.device), 0, (0,))


def resize(t: torch.Tensor, size: Sequence[int], memory_format: Any = None) -> torch.Tensor:
    if t.shape == tuple(size) and memory_format is None:
        return t
    stride = torch.empty(size, device="meta", memory_format=memory_format).stride()
    return set_storage(t, t.untyped_storage(), t.storage_offset(), size, stride)
