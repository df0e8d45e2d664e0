"""The shared library through ctypes, taking and giving PyTorch tensors."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

import oracle
import torch

KERNELS = {"auto": 0, "cpu": 1, "gpu": 2}
USER_ERRORS = ("CLB_ERROR_ARGUMENT", "CLB_ERROR_SHAPE", "CLB_ERROR_DTYPE")


class LibraryError(Exception):
    def __init__(self, status: str, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class _Value(ctypes.Union):
    _fields_ = [("tensor", c_void_p), ("b", ctypes.c_bool), ("i", c_int64), ("f", c_double)]


class _Operand(ctypes.Structure):
    _fields_ = [("kind", c_int), ("value", _Value)]


class _Options(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("strict", c_int), ("kernels", c_int), ("bytes", c_uint64 * 2)]


def _array(kind: Any, items: Sequence[Any]) -> tuple[c_size_t, Any]:
    return c_size_t(len(items)), (kind * len(items))(*items)


def _storage_of(x: Any) -> Any:
    return torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())


class Context:
    """A context of the library. A tensor reaches it with its strides, offset and names."""

    def __init__(self, library: str, selector: str | None, kernels: str = "auto") -> None:
        self._lib = ctypes.CDLL(library)
        for name in ("clb_last_error", "clb_status_name", "clb_tensor_dim_name"):
            getattr(self._lib, name).restype = c_char_p
        for name in ("clb_tensor_shape", "clb_tensor_strides"):
            getattr(self._lib, name).restype = POINTER(c_int64)
        self._lib.clb_tensor_ndim.restype = c_size_t
        self._held: list[c_void_p] = []
        self._storages: dict[int, c_void_p] = {}
        self._expressions: dict[str, c_void_p] = {}  # kept, so that calls meet the library's caches
        self._handle = c_void_p()
        options = _Options(ctypes.sizeof(_Options), 0, KERNELS[kernels])
        text = selector.encode() if selector else None
        self._call("context_create", byref(self._handle), text, byref(options))

    def close(self) -> None:
        for e in self._expressions.values():
            self._lib.clb_expr_release(e)
        self._lib.clb_context_release(self._handle)

    def evaluate(self, body: str, inputs: Mapping[str, Any]) -> list[Any]:
        with self._parsed(body, inputs) as e:
            outs = _array(c_void_p, [None] * self._lib.clb_expr_result_count(e))
            self._call("expr_eval", *outs, e, *self._operands(list(inputs.values())))
            return self._download_all(outs[1])

    def gradients(
        self, body: str, inputs: Mapping[str, Any], wrt: Sequence[str], upstream: Any
    ) -> list[Any]:
        with self._parsed(body, inputs) as e:
            grads = _array(c_void_p, [None] * len(wrt))
            _, positions = _array(c_size_t, [list(inputs).index(name) for name in wrt])
            args = self._operands(list(inputs.values()))
            self._call("expr_vjp", *grads, e, positions, *args, *self._operands([upstream]))
            return self._download_all(grads[1])

    def evaluate_into(self, destination: Any, body: str, inputs: Mapping[str, Any]) -> Any:
        """The whole storage of `destination` afterwards. Tensors that share one here do there."""
        with self._parsed(body, inputs) as e:
            targets = _array(c_void_p, [self._upload(destination)])
            self._call("expr_eval_into", *targets, e, *self._operands(list(inputs.values())))
            return self._download(self._upload(_storage_of(destination)))

    def _call(self, name: str, *args: Any) -> None:
        status = getattr(self._lib, "clb_" + name)(*args)
        if status != 0:
            message = self._lib.clb_last_error().decode()
            raise LibraryError(self._lib.clb_status_name(status).decode(), message)

    def _make(self, name: str, *args: Any) -> c_void_p:
        tensor = c_void_p()
        self._call(name, byref(tensor), *args)
        self._held.append(tensor)
        return tensor

    @contextmanager
    def _parsed(self, body: str, inputs: Mapping[str, Any]) -> Iterator[c_void_p]:
        source = f"{', '.join(inputs)} -> {body}"
        if source not in self._expressions:
            e = c_void_p()
            self._call("expr_parse", byref(e), source.encode())
            self._expressions[source] = e
        try:
            yield self._expressions[source]
        finally:
            self._storages.clear()
            while self._held:
                self._lib.clb_tensor_release(self._held.pop())

    def _upload(self, x: Any) -> c_void_p:
        whole = _storage_of(x)
        address = whole.data_ptr()
        if address == 0 or address not in self._storages:
            self._storages[address] = self._make(
                "tensor_from_host",
                self._handle,
                oracle.DTYPES.index(x.dtype),
                *_array(c_int64, whole.shape),
                c_void_p(address),
                c_size_t(whole.nbytes),
            )
        _, strides = _array(c_int64, x.stride())
        offset = c_int64(x.storage_offset() if x.numel() else 0)
        shape = _array(c_int64, x.shape)
        view = self._make("as_strided", self._storages[address], *shape, strides, offset)
        names = [name and name.encode() for name in x.names]
        return self._make("rename", view, *_array(c_char_p, names)) if any(names) else view

    def _operand(self, x: Any) -> _Operand:
        if torch.is_tensor(x):
            return _Operand(1, _Value(tensor=self._upload(x)))
        if isinstance(x, bool):
            return _Operand(2, _Value(b=x))
        return _Operand(3, _Value(i=x)) if isinstance(x, int) else _Operand(5, _Value(f=x))

    def _operands(self, values: Sequence[Any]) -> tuple[c_size_t, Any]:
        return _array(_Operand, [self._operand(x) for x in values])

    def _download(self, tensor: c_void_p) -> Any:
        rank = self._lib.clb_tensor_ndim(tensor)
        shape = self._lib.clb_tensor_shape(tensor)[:rank]
        dtype = oracle.DTYPES[self._lib.clb_tensor_dtype(tensor)]
        values = torch.empty(shape, dtype=dtype)
        self._call("tensor_read", c_void_p(values.data_ptr()), c_size_t(values.nbytes), tensor)
        strides = self._lib.clb_tensor_strides(tensor)[:rank]
        names = [self._lib.clb_tensor_dim_name(tensor, c_int64(d)) for d in range(rank)]
        result = torch.empty_strided(shape, strides, dtype=dtype).copy_(values)
        return result.rename(*(name and name.decode() for name in names)) if any(names) else result

    def _download_all(self, handles: Any) -> list[Any]:
        tensors = [c_void_p(handle) for handle in handles]
        self._held += tensors
        return [self._download(tensor) for tensor in tensors]
