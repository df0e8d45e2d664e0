"""Files of named tensors: safetensors, whole or in shards, and .npz."""

import os
import warnings
from collections.abc import Mapping

from . import _core
from ._devices import DeviceLike
from ._errors import Error, from_status
from ._operation import current_device
from ._tensor import Tensor

Path = str | bytes | os.PathLike[str]


class _PartlyLoaded(dict[str, Tensor]):
    """The members of a file that could be loaded. Asking for another gives the reason."""

    def __init__(self, tensors: Mapping[str, Tensor], reasons: Mapping[str, str]) -> None:
        super().__init__(tensors)
        self._reasons = reasons

    def __missing__(self, key: str) -> Tensor:
        raise KeyError(self._reasons.get(key, key))


def encode_path(path: Path) -> bytes:
    if b"\0" in os.fsencode(path):
        raise ValueError("a path cannot hold a NUL character")
    return os.fsencode(path)


def load(path: Path, device: DeviceLike = None) -> dict[str, Tensor]:
    """The tensors of a safetensors or .npz file, or of a sharded model's index, by their keys.

    Members of a dtype that clbroadcast lacks are left out, with a warning.
    """
    tensors, reasons = _core.load(current_device(device)._context, encode_path(path))
    if not reasons:
        return tensors
    first = next(iter(reasons.values()))
    if not tensors:
        raise from_status("CLB_ERROR_UNSUPPORTED", first.encode())
    total = len(tensors) + len(reasons)
    warnings.warn(f"left out {len(reasons)} of {total} members: {first}", stacklevel=2)
    return _PartlyLoaded(tensors, reasons)


def _unloadable_keys(path: bytes) -> set[str]:
    try:
        return set(_core.load(None, path)[1])
    except Error:  # no file, or none of tensors
        return set()


def save(tensors: Mapping[str, Tensor], path: Path, *, update: bool = False) -> None:
    """Writes a safetensors file. A failure leaves an earlier file intact.

    With `update`, the file keeps its metadata and its tensors under other keys.
    """
    if not isinstance(tensors, Mapping):
        raise TypeError(f"save takes a dict of tensors and then a path, not {type(tensors)}")
    for key, value in tensors.items():
        if not isinstance(key, str) or "\0" in key or not isinstance(value, Tensor):
            raise TypeError(f"save takes tensors under strings, not {type(value)} under {key!r}")
    encoded = encode_path(path)
    # Loading a file, changing it and saving it again must not drop what `load` left out.
    if not update and (lost := _unloadable_keys(encoded) - set(tensors)):
        raise ValueError(
            f"replacing {os.fsdecode(path)} would lose {min(lost)!r}, which cannot be loaded: "
            "pass update=True to keep it, or delete the file first"
        )
    _core.save(encoded, dict(tensors), update)
