"""Seeding, saving and restoring the generators. Each device has its own."""

import operator
import os
import struct
from typing import Any

import numpy as np

from ._create import tensor
from ._devices import DeviceLike, seed_all
from ._devices import device as find_device
from ._operation import refuse_in_trace
from ._tensor import Tensor

STATE = struct.Struct("<QQ")  # the seed, and the number of draws


def manual_seed(seed: int) -> None:
    """Starts every device's generator afresh, so that the draws that follow are repeatable."""
    refuse_in_trace("seed the generator; do that before the call")
    seed_all(operator.index(seed) % 2**64)


def seed() -> int:
    """Like `manual_seed`, with a seed that nobody can foresee. It returns that seed."""
    manual_seed(chosen := int.from_bytes(os.urandom(8), "little"))
    return chosen


def initial_seed(device: DeviceLike = None) -> int:
    """The seed of a device's generator."""
    refuse_in_trace("read the generator")
    return find_device(device)._context.generator()[0]


def get_rng_state(device: DeviceLike = None) -> Tensor:
    """The state of a device's generator, as 16 bytes that serve on any device."""
    refuse_in_trace("read the generator")
    state = STATE.pack(*find_device(device)._context.generator())
    return tensor(np.frombuffer(state, np.uint8), device=device)


def set_rng_state(new_state: Any, device: DeviceLike = None) -> None:
    """Restores what `get_rng_state` gave. A tensor's own device is the default."""
    refuse_in_trace("set the generator; do that before the call")
    if isinstance(new_state, Tensor):
        device, new_state = new_state.device if device is None else device, new_state.numpy()
    state = np.asarray(new_state)
    if state.dtype != np.uint8 or state.shape != (STATE.size,):
        raise ValueError(f"a state is {STATE.size} of uint8, not {state.shape} of {state.dtype}")
    find_device(device)._context.set_generator(*STATE.unpack(state.tobytes()))
