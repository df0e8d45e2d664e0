"""Questions about dtypes and devices, and conversion between dtypes."""

from typing import Any

from .. import _devices, _inquiries
from .._devices import Device, DeviceLike
from .._dtypes import DType, as_dtype
from ._array import Array, unwrap
from ._types import DTYPES, KINDS, Scalar, default_for, kind_of, promote, within_reach

_MOST_DIMENSIONS = 32


def _dtype_of(value: Any) -> DType:
    return value.dtype if isinstance(value, Array) else as_dtype(value)


def astype(x: Array, dtype: Any, /, *, copy: bool = True, device: DeviceLike = None) -> Array:
    source, wanted = unwrap(x), as_dtype(dtype)
    if kind_of(source.dtype) == "c" and kind_of(wanted) not in "cb":
        raise TypeError(f"a cast to {wanted} would drop the imaginary part; use real or abs")
    stays = wanted is x.dtype and (device is None or _devices.device(device) == x.device)
    return x if stays and not copy else Array(source.to(dtype=wanted, device=device, copy=True))


def can_cast(from_: Any, to: Any, /) -> bool:
    source, wanted = _dtype_of(from_), as_dtype(to)
    are_alike = any(
        kind_of(source) in kinds and kind_of(wanted) in kinds for kinds in ("b", "iu", "fc")
    )
    return are_alike and promote([source, wanted], [], None) is wanted


def finfo(type: Any, /) -> Any:
    dtype = _dtype_of(type)
    part = as_dtype(f"float{dtype.itemsize * 4}") if kind_of(dtype) == "c" else dtype
    info = _inquiries.finfo(part)
    info.dtype = part
    return info


def iinfo(type: Any, /) -> Any:
    info = _inquiries.iinfo(_dtype_of(type))
    info.dtype = _dtype_of(type)
    return info


def isdtype(dtype: Any, kind: Any) -> bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, DType) or not isinstance(kind, str):
        return as_dtype(dtype) is as_dtype(kind)
    if kind not in KINDS:
        raise ValueError(f"{kind!r} is none of the kinds: {', '.join(KINDS)}")
    return kind_of(as_dtype(dtype)) in KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> DType:
    scalars = [x for x in arrays_and_dtypes if isinstance(x, Scalar)]
    dtypes = [_dtype_of(x) for x in arrays_and_dtypes if not isinstance(x, Scalar)]
    device = next((x.device for x in arrays_and_dtypes if isinstance(x, Array)), None)
    return promote(dtypes, scalars, device)


class Info:
    """What the namespace and its devices can do."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MOST_DIMENSIONS,
        }

    def default_device(self) -> Device:
        return _devices.device()

    def devices(self) -> tuple[Device, ...]:
        """Every OpenCL device, and the reference. This opens them."""
        return tuple(map(_devices.device, (*_devices.devices(), "ref")))

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        kinds = {
            "real floating": float,
            "complex floating": complex,
            "integral": int,
            "indexing": int,
        }
        return {name: default_for(kind, _devices.device(device)) for name, kind in kinds.items()}

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, DType]:
        where = _devices.device(device)
        return {
            str(dtype): dtype
            for dtype in DTYPES
            if within_reach(dtype, where) is dtype and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    return Info()
