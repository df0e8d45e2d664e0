"""Moving tensors between PyTorch and the device."""

from typing import Any, TypeAlias

import torch
from torch.utils.weak import WeakIdKeyDictionary

from .. import _core
from .._aten._pytorch import example, is_copy_on_write, lazy_clone
from .._dtypes import CODES, as_dtype

_COPY = _core.Expression("x -> x.clone()", ())

# For each storage of frozen parameters, their copies on devices. They last as long as the storage.
_frozen: Any = WeakIdKeyDictionary()


def _can_watch(t: torch.Tensor) -> bool:
    """Whether every write goes through PyTorch. It will not resize NumPy's memory, or a file's."""
    storage = t.untyped_storage()
    return bool(storage.resizable() and not storage.is_shared() and not t.is_neg())


def planned_order(like: torch.Tensor) -> list[int]:
    """The dimensions from the outermost in memory to the innermost."""
    return sorted(range(like.ndim), key=lambda d: -(example(like.stride(d)) or 0))


class Host:
    """Carries the CPU's tensors to one device and back."""

    home = torch.device("cpu")

    def __init__(self, context: _core.Context, freeze: bool) -> None:
        self.context = context
        self._freeze = freeze

    def _lend(self, t: torch.Tensor) -> _core.Tensor:
        t = t.resolve_neg()
        if t.data_ptr() % t.element_size():  # as in a mapped file whose header has an odd length
            t = t.detach().clone()
        code = CODES[as_dtype(t.dtype)]
        return _core.wrap_host(self.context, code, t.shape, t.stride(), t.data_ptr(), True, t)

    def _frozen_copy(self, t: torch.Tensor) -> _core.Tensor:
        """A version counter misses writes through `.data`, by fused optimisers and in inference
        mode. But a lazy clone marks the storage as copy-on-write, and any write clears that mark.
        The clone is dropped at once, so the write copies nothing.
        """
        copies: dict[object, _core.Tensor] = _frozen.setdefault(t.untyped_storage(), {})
        if not is_copy_on_write(t):
            copies.clear()
        key = self.context.address(), t.storage_offset(), t.shape, t.stride(), t.dtype
        if key not in copies:
            copies[key] = _COPY.evaluate((self._lend(t),))[0]
            lazy_clone(t.detach())
        return copies[key]

    def to_device(self, value: Any) -> Any:
        """A tensor's memory is lent anew for each call, so that no change to it is missed."""
        if not isinstance(value, torch.Tensor):
            return value
        if self._freeze and isinstance(value, torch.nn.Parameter) and _can_watch(value):
            return self._frozen_copy(value)
        return self._lend(value)

    @staticmethod
    def to_pytorch(t: _core.Tensor, like: torch.Tensor) -> torch.Tensor:
        """In the order of dimensions that PyTorch has planned for."""
        order = planned_order(like)
        result = torch.empty_permuted(t.shape, order, dtype=like.dtype, device="cpu")
        _core.to_host(_core.permute(t, order), result.data_ptr(), result.nbytes)
        return result


class Resident:
    """Tensors on the device "clb" are the library's own, so nothing is carried."""

    def __init__(self, home: torch.device) -> None:
        from .. import torch as device  # it is registered by now, and others need not pay for that

        self.home, self.context = home, device.context(home)
        self._wrap, self._unwrap = device.wrap, device.unwrap

    def to_device(self, value: Any) -> Any:
        return self._unwrap(value.resolve_neg()) if isinstance(value, torch.Tensor) else value

    def to_pytorch(self, t: _core.Tensor, like: torch.Tensor) -> torch.Tensor:
        return self._wrap(t)


Carrier: TypeAlias = Host | Resident
