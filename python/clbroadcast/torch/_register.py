"""Telling PyTorch of the device. See Note [PyTorch's ABI] in native/torch_abi.hpp."""

import ctypes
import functools
import sys
from typing import Any

import torch

from .. import _core
from . import _module

_OLDEST, _NEWEST = (2, 10), (2, 16)


def _unsupported(reason: object) -> ImportError:
    return ImportError(
        f'the device "clb" does not support PyTorch {torch.__version__} ({reason}). It needs '
        f"PyTorch {_OLDEST[0]}.{_OLDEST[1]} to {_NEWEST[0]}.{_NEWEST[1]} on Linux; upgrade "
        "clbroadcast, or install one of those"
    )


def _link() -> None:
    """Changes nothing in PyTorch."""
    release = tuple(int(part) for part in str(torch.__version__).split(".")[:2])
    if not _OLDEST <= release <= _NEWEST:
        raise _unsupported("it is too old" if release < _OLDEST else "it is newer than clbroadcast")
    if sys.platform != "linux":
        raise _unsupported(f"it is for {sys.platform}")
    library = ctypes.CDLL(torch._C.__file__)
    try:
        _core.torch.link(lambda name: ctypes.cast(library[name], ctypes.c_void_p).value)
    except AttributeError as error:
        raise _unsupported(error) from None
    if not _core.torch.has_known_layout(torch.empty(3, device="cpu")):
        raise _unsupported("its tensors have another layout")


class _GuardCalls:
    """Each gives a call that reaches one virtual function of the device guard."""

    def record_event(self) -> Any:
        return torch.Stream("clb").record_event

    def wait_for_event(self) -> Any:
        return torch.Stream("clb").record_event().synchronize

    def wait_for_stream(self) -> Any:
        return torch.Stream("clb").synchronize


class _Engine(torch._C._ImperativeEngine):  # type: ignore[misc]
    """Runs a backward pass on the thread that asks for it. Autograd starts its threads for devices
    at the first pass, which may precede this device, and they abort a Python that is exiting."""

    def __init__(self) -> None:
        from ._dispatch import untraced  # only a release that we support has its parts

        self.run_backward = functools.partial(untraced, self._run)
        with torch.inference_mode(False):
            self._leaves = (torch.empty(0, device="cpu", requires_grad=True),)
        self._has_started = False

    def _start(self) -> None:
        """Makes the first pass one that sees none of our devices, and so starts no thread for them.
        Once there is such a thread, a forked child cannot use autograd even on the CPU."""
        _core.torch.hide_devices(True)
        try:
            leaves = self._leaves
            super().run_backward(leaves, leaves, False, False, leaves, True, False)
        finally:
            _core.torch.hide_devices(False)
        self._has_started = True

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        if not _core.torch.is_in_use():
            return super().run_backward(*args, **kwargs)
        with torch.autograd.set_multithreading_enabled(False):
            if not self._has_started:
                self._start()
            return super().run_backward(*args, **kwargs)


def register_device() -> None:
    _link()
    if (name := torch._C._get_privateuse1_backend_name()) != "privateuseone":
        raise ImportError(f"PyTorch has room for one outside device, and {name!r} has taken it")
    # torch.utils' own way to rename would also send nn.Transformer to fused ops that we lack.
    torch._C._rename_privateuse1_backend("clb")
    torch._register_device_module("clb", _module)
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.PrivateUse1)
    try:
        _core.torch.install(torch.Tensor, keys.raw_repr(), _GuardCalls())
    except RuntimeError as error:
        raise _unsupported(error) from None
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    for name in "empty_cache", "max_memory_allocated", "memory_allocated":
        setattr(torch.accelerator, name, getattr(_module, name))  # its own need a caching allocator
    torch.autograd.Variable._execution_engine = _Engine()
