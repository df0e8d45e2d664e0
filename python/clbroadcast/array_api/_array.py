"""The array class: a tensor under the standard's rules for promotion and indexing."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from .._devices import Device, DeviceLike
from .._dtypes import DType
from .._operation import Operation
from .._tensor import Tensor
from ._types import Scalar, as_floating, kind_of, promote

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

Unary = Callable[["Array"], "Array"]
Binary = Callable[["Array | Scalar", "Array | Scalar"], "Array"]


def unwrap(x: Array) -> Any:
    if not isinstance(x, Array):
        raise TypeError(f"expected an array of this namespace, not {type(x).__name__}; use asarray")
    return x.tensor


def indices_of(x: Array) -> Any:
    if kind_of(unwrap(x).dtype) not in "iu":
        raise TypeError(f"expected an array of integers, not of {x.dtype}")
    return x.tensor.long()


def _plain(value: Any) -> Any:
    if isinstance(value, Array):
        return value.tensor
    return value.item() if isinstance(value, np.generic) else value


def for_dtype(value: Any, dtype: DType) -> Any:
    """A tensor in that dtype, or a number that suits it. Beside floats an int may have any size."""
    if isinstance(value, Tensor):
        return value if value.dtype is dtype else value.to(dtype)
    return float(value) if type(value) is int and kind_of(dtype) in "fc" else value


def promoted(*operands: Any, floating: bool = False) -> list[Any]:
    """The operands as numbers, and as tensors of their common dtype."""
    values = [_plain(operand) for operand in operands]
    tensors = [operand.tensor for operand in operands if isinstance(operand, Array)]
    scalars = [v for v, x in zip(values, operands, strict=True) if not isinstance(x, Array)]
    device = tensors[0].device if tensors else None
    dtype = promote([t.dtype for t in tensors], scalars, device)
    if floating and device:
        dtype = as_floating(dtype, device)
    return [for_dtype(value, dtype) for value in values]


def unary(formula: str, floating: bool = False) -> Unary:
    """A function of the standard, from a formula of {0}. A `floating` one converts integers."""
    compute = Operation(formula).function()

    def function(x: Array, /) -> Array:
        return Array(compute(*promoted(x, floating=True)) if floating else compute(unwrap(x)))

    return function


def binary(formula: str, floating: bool = False) -> Binary:
    """Likewise, of {0} and {1}."""
    compute = Operation(formula).function()

    def function(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
        return Array(compute(*promoted(x1, x2, floating=floating)))

    return function


_remainder = Operation("{0} % {1}").function()
_signed_remainder = Operation("torch.copysign({0} % {1}, {1})").function()
_pow = Operation("{0} ** {1}").function()
_root = Operation("{0} ** torch.full((), {1}, dtype={0}.dtype)").function()


def _is_real_floating(values: list[Any]) -> bool:
    return any(isinstance(value, Tensor) and kind_of(value.dtype) == "f" for value in values)


def remainder(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """Even a zero has the sign of x2. PyTorch gives it that of x1."""
    values = promoted(x1, x2)
    return Array((_signed_remainder if _is_real_floating(values) else _remainder)(*values))


def pow(x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    """For a plain 0.5 PyTorch takes the square root, which differs at -0 and -inf."""
    values = promoted(x1, x2)
    is_root = isinstance(values[1], float) and abs(values[1]) == 0.5
    return Array((_root if is_root and _is_real_floating(values) else _pow)(*values))


def _operator(function: Binary, reflected: bool = False) -> Any:
    def method(self: Array, other: Any, /) -> Any:
        if not isinstance(other, Array | Scalar | np.number | np.bool_ | np.ndarray | Tensor):
            return NotImplemented
        return function(other, self) if reflected else function(self, other)  # type: ignore[arg-type]

    return method


def _arithmetic(sign: str, special: Binary | None = None) -> tuple[Any, Any, Any]:
    """An operator, its reflected form and its augmented assignment."""
    function = special or binary(f"{{0}} {sign} {{1}}")

    def assign(self: Array, other: Any, /) -> Array:
        result = function(self, other)
        if result.shape != self.shape:
            raise ValueError(f"{sign}= cannot change the shape {self.shape} to {result.shape}")
        if kind_of(result.dtype) != kind_of(self.dtype):
            raise TypeError(f"{sign}= cannot store {result.dtype} in {self.dtype}")
        self.tensor.copy_(result.tensor)
        return self

    return _operator(function), _operator(function, reflected=True), assign


def _key(key: Any) -> tuple[Any, ...]:
    """A tensor would take uint8 for a mask, and a list of lists for several indices."""
    items = [
        indices_of(item)
        if isinstance(item, Array) and kind_of(item.dtype) in "iu"
        else _plain(item)
        for item in (key if isinstance(key, tuple) else (key,))
    ]
    # To NumPy an integer beside an array is an array too, so x[0, :, a] has the axis of a first.
    places = [i for i, item in enumerate(items) if isinstance(item, int | list | Tensor)]
    is_split = places and places[-1] - places[0] >= len(places)
    if is_split and any(isinstance(item, list) or getattr(item, "ndim", 0) for item in items):
        for i in places:
            if type(item := items[i]) is int:
                items[i] = [item]
            elif isinstance(item, Tensor) and item.ndim == 0 and kind_of(item.dtype) != "b":
                items[i] = item[None]
    return tuple(items)


class Array:
    """An array of the standard. `asarray` makes one, and `tensor` is the same memory as a
    clbroadcast.Tensor."""

    __slots__ = ("tensor", "__weakref__")
    __array_ufunc__ = None  # or NumPy's operators would copy it to the host in silence
    __hash__: Any = None

    def __init__(self, tensor: Tensor) -> None:
        self.tensor: Any = tensor

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in VERSIONS:
            raise ValueError(f"the standard's versions here are {', '.join(VERSIONS)}")
        return sys.modules[str(__package__)]

    __add__, __radd__, __iadd__ = _arithmetic("+")
    __sub__, __rsub__, __isub__ = _arithmetic("-")
    __mul__, __rmul__, __imul__ = _arithmetic("*")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("/", binary("{0} / {1}", floating=True))
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic("//")
    __mod__, __rmod__, __imod__ = _arithmetic("%", remainder)
    __pow__, __rpow__, __ipow__ = _arithmetic("**", pow)
    __and__, __rand__, __iand__ = _arithmetic("&")
    __or__, __ror__, __ior__ = _arithmetic("|")
    __xor__, __rxor__, __ixor__ = _arithmetic("^")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic("<<")
    __rshift__, __rrshift__, __irshift__ = _arithmetic(">>")
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic("@")
    __eq__: Any = _operator(binary("{0} == {1}"))
    __ne__: Any = _operator(binary("{0} != {1}"))
    __lt__ = _operator(binary("{0} < {1}"))
    __le__ = _operator(binary("{0} <= {1}"))
    __gt__ = _operator(binary("{0} > {1}"))
    __ge__ = _operator(binary("{0} >= {1}"))
    __neg__ = unary("-{0}")
    __pos__ = unary("{0}.clone()")
    __invert__ = unary("~{0}")
    __abs__ = unary("{0}.abs()")

    @property
    def dtype(self) -> DType:
        return self.tensor.dtype  # type: ignore[no-any-return]

    @property
    def device(self) -> Device:
        return self.tensor.device  # type: ignore[no-any-return]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape)

    @property
    def ndim(self) -> int:
        return len(self.tensor.shape)

    @property
    def size(self) -> int:
        return int(self.tensor.numel())

    @property
    def mT(self) -> Array:
        if self.ndim < 2:
            raise ValueError(f"an array of shape {self.shape} has no matrices to transpose")
        return Array(self.tensor.mT)

    @property
    def T(self) -> Array:
        if self.ndim != 2:
            raise ValueError("T needs two dimensions; use mT or permute_dims")
        return self.mT

    def __getitem__(self, key: Any, /) -> Array:
        return Array(self.tensor[_key(key)])

    def __setitem__(self, key: Any, value: Array | Scalar, /) -> None:
        self.tensor[_key(key)] = for_dtype(_plain(value), self.dtype)

    def __len__(self) -> int:
        return len(self.tensor)

    def __iter__(self) -> Iterator[Array]:
        return map(Array, self.tensor)

    def __bool__(self) -> bool:
        return bool(self.tensor)

    def __int__(self) -> int:
        return int(self.tensor)

    def __float__(self) -> float:
        return float(self.tensor)

    def __complex__(self) -> complex:
        return complex(self.tensor.item())

    def __index__(self) -> int:
        if self.ndim or kind_of(self.dtype) not in "iu":
            raise TypeError("only a 0-d array of integers can be an index")
        return int(self.tensor)

    def __repr__(self) -> str:
        return "Array" + repr(self.tensor).removeprefix("tensor").replace("\n ", "\n").replace(
            "dtype=torch.", "dtype="
        )

    def __format__(self, spec: str) -> str:
        return format(self.tensor.item() if self.ndim == 0 else repr(self), spec)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.tensor.__array__(dtype, copy)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return self.tensor.__dlpack__(
            stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
        )

    def __dlpack_device__(self) -> Any:
        return self.tensor.__dlpack_device__()

    def to_device(self, device: DeviceLike, /, *, stream: Any = None) -> Array:
        if stream is not None:
            raise ValueError("a device has one queue, so stream must be None")
        return Array(self.tensor.to(device=device))
