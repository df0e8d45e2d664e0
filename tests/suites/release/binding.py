"""Any build of the shared library through ctypes, so that two releases can be loaded at once.

The Python package cannot serve here, since it holds its own copy of the library.
"""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

# In the order of clb_dtype.
DTYPES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)),
    *("float16", "bfloat16", "float32", "float64"),
]
KERNELS = {"auto": 0, "cpu": 1, "gpu": 2}

RESULT_TYPES = {
    "last_error": c_char_p,
    "status_name": c_char_p,
    "tensor_dim_name": c_char_p,
    "tensor_ndim": c_size_t,
    "tensor_shape": POINTER(c_int64),
    "tensor_strides": POINTER(c_int64),
    "expr_result_count": c_size_t,
}


class LibraryError(RuntimeError):
    pass


class _Value(ctypes.Union):
    _fields_ = [("tensor", c_void_p), ("b", ctypes.c_bool), ("i", c_int64), ("f", ctypes.c_double)]


class _Operand(ctypes.Structure):
    _fields_ = [("kind", c_int), ("value", _Value)]


class _Options(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("strict", c_int),
        ("kernels", c_int),
        ("limits", ctypes.c_uint64 * 2),
    ]


def _array(kind: Any, items: Sequence[Any]) -> tuple[c_size_t, Any]:
    """A count and an array, as the library's functions take them."""
    return c_size_t(len(items)), (kind * len(items))(*items)


def _operand(x: Any) -> _Operand:
    if isinstance(x, Tensor):
        return _Operand(1, _Value(tensor=x.handle))
    if isinstance(x, bool):
        return _Operand(2, _Value(b=x))
    return _Operand(3, _Value(i=x)) if isinstance(x, int) else _Operand(5, _Value(f=x))


def _operands(values: Sequence[Any]) -> tuple[c_size_t, Any]:
    return _array(_Operand, [_operand(x) for x in values])


class Library:
    """One build of the library. Its functions are named without `clb_`."""

    def __init__(self, path: str) -> None:
        self._dll = ctypes.CDLL(path)
        for name, kind in RESULT_TYPES.items():
            getattr(self._dll, "clb_" + name).restype = kind

    def get(self, name: str, *args: Any) -> Any:
        """Calls a function that returns no status."""
        return getattr(self._dll, "clb_" + name)(*args)

    def call(self, name: str, *args: Any) -> None:
        if status := self.get(name, *args):
            message = self.get("last_error").decode()
            raise LibraryError(f"{self.get('status_name', status).decode()}: {message}")

    def make(self, name: str, *args: Any) -> c_void_p:
        """Calls a function whose first parameter receives a pointer."""
        out = c_void_p()
        self.call(name, byref(out), *args)
        return out


class _Handle:
    """Owns one reference to an object of the library."""

    release: str

    def __init__(self, library: Library, handle: c_void_p) -> None:
        self.library = library
        self.handle = handle

    def __del__(self) -> None:
        if hasattr(self, "handle"):
            self.library.get(self.release, self.handle)


class Tensor(_Handle):
    release = "tensor_release"

    def _get(self, name: str, *args: Any) -> Any:
        return self.library.get("tensor_" + name, self.handle, *args)

    def _view(self, name: str, *args: Any) -> "Tensor":
        return Tensor(self.library, self.library.make(name, self.handle, *args))

    @property
    def dtype(self) -> str:
        return DTYPES[self._get("dtype")]

    @property
    def shape(self) -> list[int]:
        return self._get("shape")[: self._get("ndim")]

    @property
    def strides(self) -> list[int]:
        return self._get("strides")[: self._get("ndim")]

    @property
    def names(self) -> list[str | None]:
        names = [self._get("dim_name", c_int64(d)) for d in range(self._get("ndim"))]
        return [name and name.decode() for name in names]

    def read(self, address: int, nbytes: int) -> None:
        """Copies the elements to host memory, in row-major order."""
        self.library.call("tensor_read", c_void_p(address), c_size_t(nbytes), self.handle)

    def as_strided(self, shape: Sequence[int], strides: Sequence[int], offset: int) -> "Tensor":
        _, array = _array(c_int64, strides)
        return self._view("as_strided", *_array(c_int64, shape), array, c_int64(offset))

    def named(self, *names: str | None) -> "Tensor":
        return self._view("rename", *_array(c_char_p, [name and name.encode() for name in names]))


class Expression(_Handle):
    """A parsed formula. Its arguments are tensors or Python's numbers."""

    release = "expr_release"

    def __init__(self, library: Library, source: str, parameters: Sequence[str] = ()) -> None:
        """`parameters` serve a source that has no `->`."""
        names = _array(c_char_p, [name.encode() for name in parameters])
        super().__init__(library, library.make("expr_parse_with", source.encode(), *names))
        self.result_count = library.get("expr_result_count", self.handle)

    def _results(self, name: str, count: int, *args: Any) -> list[Tensor]:
        outs = _array(c_void_p, [None] * count)
        self.library.call(name, *outs, self.handle, *args)
        return [Tensor(self.library, c_void_p(handle)) for handle in outs[1]]

    def evaluate(self, args: Sequence[Any]) -> list[Tensor]:
        return self._results("expr_eval", self.result_count, *_operands(args))

    def gradients(
        self, wrt: Sequence[int], args: Sequence[Any], upstream: Sequence[Any]
    ) -> list[Tensor]:
        _, positions = _array(c_size_t, wrt)
        operands = (*_operands(args), *_operands(upstream))
        return self._results("expr_vjp", len(wrt), positions, *operands)


class Context(_Handle):
    release = "context_release"

    def __init__(self, library: Library, selector: str | None, kernels: str = "auto") -> None:
        options = _Options(ctypes.sizeof(_Options), 0, KERNELS[kernels])
        text = selector.encode() if selector else None
        super().__init__(library, library.make("context_create", text, byref(options)))

    def _tensor(self, name: str, *args: Any) -> Tensor:
        return Tensor(self.library, self.library.make(name, self.handle, *args))

    def from_host(self, dtype: str, shape: Sequence[int], address: int, nbytes: int) -> Tensor:
        memory = c_void_p(address), c_size_t(nbytes)
        dims = _array(c_int64, shape)
        return self._tensor("tensor_from_host", DTYPES.index(dtype), *dims, *memory)
