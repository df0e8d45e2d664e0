"""The devices, their generators and their memory. PyTorch knows this module as `torch.clb`, and
expects the names of `torch.cuda`."""

import functools
import os
from typing import Any

import torch

from .. import _core, _devices, _random
from .._errors import DeviceError

_contexts: dict[int, _core.Context] = {}
_initialized = False  # torch.utils.checkpoint keeps the generator's state only if it is set
_opener = os.getpid()  # the process that the contexts belong to


@functools.cache
def _selectors() -> list[str]:
    """The package's default device, and then the machine's others."""
    try:
        first = _devices.device().info.selector
    except DeviceError:
        return []
    return [first, *(info.selector for info in _devices.devices() if info.selector != first)]


def index_of(device: Any = None) -> int:
    """The number of a device that is given in any of PyTorch's ways. None is the current one."""
    if isinstance(device, (str, torch.device)):
        if (device := torch.device(device)).type != "clb":
            raise ValueError(f"expected a clb device, but got {device}")
        device = device.index
    return current_device() if device is None or device < 0 else int(device)


def context(device: Any = None) -> _core.Context:
    """Opens the device if need be."""
    global _initialized, _opener
    if (index := index_of(device)) not in _contexts:
        if index and index >= device_count():
            raise RuntimeError(
                f"there is no clb:{index}; the number of devices is {device_count()}"
            )
        opened = _devices.device(_selectors()[index] if index else None)._context
        _core.torch.attach(index, opened)
        _contexts[index], _initialized, _opener = opened, True, os.getpid()
    return _contexts[index]


def is_available() -> bool:
    """It opens nothing, since PyTorch asks in programs that use only the CPU, and that may fork."""
    return True


def is_initialized() -> bool:
    return _initialized


def _is_in_bad_fork() -> bool:
    return is_initialized() and _opener != os.getpid()


def device_count() -> int:
    return len(_selectors())


def current_device() -> int:
    return int(torch._C._accelerator_getDeviceIndex())


def set_device(device: Any) -> None:
    context(device)
    torch._C._accelerator_setDeviceIndex(index_of(device))


class device:
    """Makes a device the current one within a `with`."""

    def __init__(self, device: Any) -> None:
        self._index = index_of(device)

    def __enter__(self) -> None:
        self._before = torch._C._accelerator_exchangeDevice(self._index)

    def __exit__(self, *_: object) -> None:
        torch._C._accelerator_exchangeDevice(self._before)


def get_device_name(device: Any = None) -> str:
    return str(context(device).info()["name"])


def synchronize(device: Any = None) -> None:
    """It opens nothing, since the profiler calls it in programs that use only the CPU."""
    if (index := index_of(device)) in _contexts:
        _contexts[index].sync()


def empty_cache() -> None:
    for opened in _contexts.values():
        opened.trim()


def memory_allocated(device: Any = None) -> int:
    return context(device).stats()["bytes_in_use"]


def max_memory_allocated(device: Any = None) -> int:
    return context(device).stats()["peak_bytes"]


def manual_seed(seed: int) -> None:
    context().set_generator(int(seed) % 2**64, 0)


def manual_seed_all(seed: int) -> None:
    _random.manual_seed(seed)


def initial_seed() -> int:
    return context().generator()[0]


def get_rng_state(device: Any = None) -> torch.Tensor:
    state = bytearray(_random.STATE.pack(*context(device).generator()))
    return torch.frombuffer(state, dtype=torch.uint8).clone()


def set_rng_state(new_state: torch.Tensor, device: Any = None) -> None:
    _random.set_rng_state(new_state.cpu().numpy(), _devices.Device(context(device)))


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_bf16_supported() -> bool:
    return True
