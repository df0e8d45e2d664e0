"""Devices: listing them, and opening each once."""

import os
import threading
from dataclasses import dataclass
from typing import Any

from . import _core


@dataclass(frozen=True)
class DeviceInfo:
    """What a driver says of a device. `selector` picks exactly this one."""

    selector: str
    index: int
    name: str
    vendor: str
    platform: str
    type: str
    has_float64: bool
    shares_host_memory: bool
    compute_units: int
    memory_bytes: int


class Device:
    """An open device, with its queue, memory and kernels. `clb.device` gives one."""

    def __init__(self, context: _core.Context) -> None:
        self._context = context

    @property
    def info(self) -> DeviceInfo:
        return DeviceInfo(**self._context.info())

    @property
    def queue(self) -> Any:
        """The command queue, for pyopencl. Work on it runs in turn with the library's."""
        import pyopencl

        if not self._context.queue():
            raise ValueError("the reference device has no OpenCL queue")
        return pyopencl.CommandQueue.from_int_ptr(self._context.queue())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._context.address() == other._context.address()

    def __hash__(self) -> int:
        return self._context.address()

    def __repr__(self) -> str:
        return f"<clbroadcast.Device {self.info.selector!r}: {self.info.name}>"


DeviceLike = Any  # None, a selector, a DeviceInfo, a Device or a pyopencl.CommandQueue

# Tensors work together only within one context, so all the names of a device lead to the same.
_opened: dict[object, Device] = {}
_opening = threading.Lock()
_seed: int | None = None  # for the devices that are yet to be opened


def _forget_devices() -> None:
    """A forked child cannot use its parent's devices. The library tells it which it may open."""
    global _opening
    _opening = threading.Lock()
    _opened.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_devices)


def _seeded(context: _core.Context) -> Device:
    context.set_generator(int.from_bytes(os.urandom(8), "little") if _seed is None else _seed, 0)
    return Device(context)


def seed_all(seed: int) -> None:
    global _seed
    with _opening:
        _seed = seed
        for known in _opened.values():
            known._context.set_generator(seed, 0)


def _open(name: str | None) -> Device:
    fresh = _seeded(_core.Context.open(name))
    return _opened.setdefault(fresh.info.selector, fresh)


def _adopt(queue: int) -> Device:
    for known in _opened.values():
        if known._context.queue() == queue:
            return known
    return _seeded(_core.Context.adopt_queue(queue))


def device(selector: DeviceLike = None) -> Device:
    """The device that a selector such as "gpu", "0:1" or "ref" picks, or that works on a
    pyopencl.CommandQueue. None is the library's default. It stays open from then on."""
    if isinstance(selector, Device):
        return selector
    if isinstance(selector, DeviceInfo):
        selector = selector.selector
    is_queue = type(selector).__name__ == "CommandQueue"
    if not is_queue and not isinstance(selector, (str, int, type(None))):
        raise TypeError(f"a device is named by a selector such as 'gpu', not by {selector!r}")
    key = selector.int_ptr if is_queue else None if selector is None else str(selector)
    if key not in _opened:
        with _opening:
            _opened[key] = _adopt(key) if isinstance(key, int) else _open(key)
    return _opened[key]


_device = device


def devices() -> list[DeviceInfo]:
    """The machine's OpenCL devices. The reference, "ref", is always there besides."""
    return [DeviceInfo(**fields) for fields in _core.devices()]


def stats(device: DeviceLike = None) -> dict[str, int]:
    """A device's counts of tensors, bytes and kernels, such as "kernels_launched"."""
    return _device(device)._context.stats()


def synchronize(device: DeviceLike = None) -> None:
    """Waits for a device's queued work."""
    _device(device)._context.sync()


def empty_cache(device: DeviceLike = None) -> None:
    """Gives a device's pooled memory back to its driver."""
    _device(device)._context.trim()
