"""The standard's dtypes: their kinds, their defaults and their promotion."""

from typing import Any

import numpy as np

from .._devices import Device
from .._dtypes import DType, as_dtype

Scalar = bool | int | float | complex

# The standard's names for sets of dtypes, in NumPy's letters.
KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
DTYPES = tuple(dtype for dtype in DType if dtype not in (DType.float16, DType.bfloat16))

_KIND_OF = {dtype: "f" if dtype is DType.bfloat16 else np.dtype(dtype).kind for dtype in DType}
_SINGLE = {"float64": "float32", "complex128": "complex64"}


def kind_of(dtype: DType) -> str:
    return _KIND_OF[dtype]


def within_reach(dtype: Any, device: Device | None) -> DType:
    """The dtype, or its single precision on a device without float64."""
    found = as_dtype(dtype)
    lacks = device is not None and found in _SINGLE and not device.info.has_float64
    return as_dtype(_SINGLE[found]) if lacks else found


def default_for(kind: type, device: Device | None) -> DType:
    """The dtype for Python's bool, int, float or complex."""
    return within_reach(np.int64 if kind is int else kind, device)


def kind_of_scalar(value: Scalar) -> type:
    for kind in (bool, int, float, complex):
        if isinstance(value, kind):
            return kind
    raise TypeError(f"expected an array of this namespace or a number, not {type(value).__name__}")


def promote(dtypes: list[DType], scalars: list[Scalar], device: Device | None) -> DType:
    """The standard's rule. Where that is silent, as between integers and floats, NumPy's."""
    if not dtypes:
        raise TypeError("at least one operand must be an array")
    dtype = dtypes[0]
    if any(other is not dtype for other in dtypes):
        dtype = within_reach(np.result_type(*dtypes), device)
    for kind in map(kind_of_scalar, scalars):
        if kind is complex and kind_of(dtype) == "f":
            dtype = as_dtype("complex128" if dtype is DType.float64 else "complex64")
        elif kind_of(dtype) in {bool: "", int: "b", float: "biu", complex: "biu"}[kind]:
            dtype = default_for(kind, device)
    return dtype


def as_floating(dtype: DType, device: Device) -> DType:
    return dtype if kind_of(dtype) in "fc" else default_for(float, device)
