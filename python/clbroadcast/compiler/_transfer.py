"""Moving tensors between PyTorch and the device."""

from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from .. import _core
from .._dtypes import CODES, as_dtype
from ._pytorch import example, is_copy_on_write, lazy_clone

_COPY = _core.Expression("x -> x.clone()", ())

# For each storage of frozen parameters, their copies on devices. They last as long as the storage.
_frozen: Any = WeakIdKeyDictionary()


def _can_watch(t: torch.Tensor) -> bool:
    """Whether every write goes through PyTorch. It will not resize NumPy's memory, or a file's."""
    storage = t.untyped_storage()
    return bool(storage.resizable() and not storage.is_shared() and not t.is_neg())


class Host:
    """Carries tensors to one device and back."""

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
    def to_host(t: _core.Tensor, like: torch.Tensor) -> torch.Tensor:
        """In the order of dimensions that PyTorch has planned for."""
        order = sorted(range(t.ndim), key=lambda d: -(example(like.stride(d)) or 0))
        result = torch.empty_permuted(t.shape, order, dtype=like.dtype, device="cpu")
        _core.to_host(_core.permute(t, order), result.data_ptr(), result.nbytes)
        return result
