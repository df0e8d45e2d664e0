"""The dtypes, and the many ways to name one."""

import builtins
import enum
from typing import Any

import numpy as np

from . import _core


class DType(enum.StrEnum):
    """A dtype. It is also its own name, so NumPy takes it. It equals NumPy's and PyTorch's dtypes
    of that name, but hashes as the name does, since theirs hash by other means."""

    # In the order of clb_dtype.
    bool = enum.auto()
    uint8 = enum.auto()
    uint16 = enum.auto()
    uint32 = enum.auto()
    uint64 = enum.auto()
    int8 = enum.auto()
    int16 = enum.auto()
    int32 = enum.auto()
    int64 = enum.auto()
    float16 = enum.auto()
    bfloat16 = enum.auto()
    float32 = enum.auto()
    float64 = enum.auto()
    complex64 = enum.auto()
    complex128 = enum.auto()

    def __repr__(self) -> str:
        return f"clbroadcast.{self}"

    def __eq__(self, other: object) -> builtins.bool:
        if isinstance(other, str):
            return str.__eq__(self, other)
        if isinstance(other, type) or type(other).__name__ == "dtype":
            return find_dtype(other) is self
        return NotImplemented

    def __ne__(self, other: object) -> builtins.bool:
        return not self == other

    __hash__ = str.__hash__

    @property
    def is_floating_point(self) -> Any:
        return "float" in self

    @property
    def is_complex(self) -> Any:
        return "complex" in self

    @property
    def itemsize(self) -> int:
        return 2 if self is DType.bfloat16 else np.dtype(self).itemsize


_BY_CODE = tuple(DType)
CODES = {dtype: code for code, dtype in enumerate(DType)}
NAMES = dict(DType.__members__) | {
    "short": DType.int16,
    "int": DType.int32,
    "long": DType.int64,
    "half": DType.float16,
    "float": DType.float32,
    "double": DType.float64,
    "cfloat": DType.complex64,
    "cdouble": DType.complex128,
}
_OF_NUMPY = {np.dtype(dtype): dtype for dtype in DType if dtype is not DType.bfloat16}


def dtype_of(t: _core.Tensor) -> DType:
    return _BY_CODE[_core.dtype(t)]


def find_dtype(value: object) -> DType | None:
    """The dtype that a name or a type of Python's, NumPy's or PyTorch's stands for, if any."""
    if isinstance(value, np.dtype):
        return _OF_NUMPY.get(value) or DType.__members__.get(value.name)
    if isinstance(value, type):
        try:
            return find_dtype(np.dtype(value))
        except TypeError:  # an abstract type, such as np.floating
            return None
    if isinstance(value, str) or type(value).__name__ == "dtype":
        return DType.__members__.get(str(value).removeprefix("torch."))
    return None


def as_dtype(value: object) -> DType:
    dtype = find_dtype(value)
    if dtype is None:
        raise TypeError(f"{value!r} is none of the dtypes: {', '.join(DType)}")
    return dtype
