"""The tensor class. Its operators are here, and _functions.py adds the library's methods."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays, _core, _counting, _numpy, _subscripts
from ._devices import Device, DeviceLike
from ._devices import device as find_device
from ._dtypes import CODES, DType, as_dtype, dtype_of, find_dtype
from ._operation import Args, InPlace, Kwargs, Operation, refuse_in_trace, tracing

_DLPACK_HOST, _DLPACK_OPENCL = (1, 0), 4

_OPERANDS = _core.Tensor | int | float | complex | np.ndarray | np.generic

Unary = Callable[["Tensor"], "Tensor"]
Binary = Callable[["Tensor", Any], "Tensor"]


class _Operator(Operation):
    may_write = False

    def call(self, args: Args, kwargs: Kwargs) -> Any:
        """Leaves what is no operand to Python, so that `x == None` is False."""
        if isinstance(args[-1], _OPERANDS):
            return super().call(args, kwargs)
        if hasattr(args[-1], "__dlpack__"):  # Python would call the two unequal
            raise TypeError("an operand is another library's tensor; convert it with clb.tensor")
        return NotImplemented


def _operator(pattern: str) -> Any:
    return _Operator(pattern).function()


def _arithmetic(sign: str) -> tuple[Binary, Binary, Binary]:
    """An operator, its reflected form and its augmented assignment."""
    pattern = f"{{0}} {sign} {{1}}"
    augmented = InPlace(f"{{0}} {sign}= {{1}}").function()
    return _operator(pattern), _operator(f"{{1}} {sign} {{0}}"), augmented


def _attribute(pattern: str) -> Any:
    return property(Operation(pattern).function())


_BROADCAST = Operation("torch.broadcast_tensors({all})")
_CAST = Operation("{0}.to({1})")
_view = Operation("{0}.view({rest})").function()


def _part(name: str) -> Any:
    """z.real or z.imag, to which one can also assign."""
    read = Operation(f"{{0}}.{name}").function()
    return property(read, lambda self, value: read(self).__setitem__(..., value))


class Tensor(_core.Tensor):
    """A strided array on a device, with PyTorch's operators, methods and indexing. Work on it is
    queued; reading its values waits. `clb.tensor` makes one."""

    __slots__ = ("__weakref__",)
    __array_ufunc__ = _numpy.call_ufunc
    __array_function__ = _numpy.call_function

    def __init__(self, *args: object) -> None:
        raise TypeError("make a tensor with clb.tensor(data) or clb.empty(sizes)")

    __add__, __radd__, __iadd__ = _arithmetic("+")
    __sub__, __rsub__, __isub__ = _arithmetic("-")
    __mul__, __rmul__, __imul__ = _arithmetic("*")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic("//")
    __mod__, __rmod__, __imod__ = _arithmetic("%")
    __pow__, __rpow__, __ipow__ = _arithmetic("**")
    __and__, __rand__, __iand__ = _arithmetic("&")
    __or__, __ror__, __ior__ = _arithmetic("|")
    __xor__, __rxor__, __ixor__ = _arithmetic("^")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic("<<")
    __rshift__, __rrshift__, __irshift__ = _arithmetic(">>")
    __matmul__, __rmatmul__ = _arithmetic("@")[:2]
    __eq__: Any = _operator("{0} == {1}")
    __ne__: Any = _operator("{0} != {1}")
    __lt__: Binary = _operator("{0} < {1}")
    __le__: Binary = _operator("{0} <= {1}")
    __gt__: Binary = _operator("{0} > {1}")
    __ge__: Binary = _operator("{0} >= {1}")
    __neg__: Unary = _operator("-{0}")
    __pos__: Unary = _operator("+{0}")
    __invert__: Unary = _operator("~{0}")
    __abs__: Unary = _operator("{0}.abs()")
    __hash__ = object.__hash__

    T: Tensor = _attribute("{0}.T")
    mT: Tensor = _attribute("{0}.mT")
    H: Tensor = _attribute("{0}.H")
    mH: Tensor = _attribute("{0}.mH")
    real: Tensor = _part("real")
    imag: Tensor = _part("imag")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...

    # Properties

    @property
    def dtype(self) -> DType:
        return dtype_of(self)

    @property
    def device(self) -> Device:
        return Device(_core.context(self))

    def _of_dimension(self, values: tuple[int, ...], dim: int | None) -> Any:
        if dim is not None and not -self.ndim <= dim < self.ndim:
            raise IndexError(f"dimension {dim} is out of range for the shape {self.shape}")
        return values if dim is None else values[dim]

    def size(self, dim: int | None = None) -> Any:
        return self._of_dimension(self.shape, dim)

    def stride(self, dim: int | None = None) -> Any:
        refuse_in_trace("look at strides")
        return self._of_dimension(_core.strides(self), dim)

    def storage_offset(self) -> int:
        refuse_in_trace("look at strides")
        return super().storage_offset()

    def is_contiguous(self) -> bool:
        trace = tracing.get()
        return _core.Tensor.is_contiguous(trace.value(self) if trace else self)

    def dim(self) -> int:
        return self.ndim

    def element_size(self) -> int:
        return self.dtype.itemsize

    def is_floating_point(self) -> Any:
        return self.dtype.is_floating_point

    def is_complex(self) -> Any:
        return self.dtype.is_complex

    ndimension = dim
    nelement = _core.Tensor.numel

    # Indexing

    def __getitem__(self, key: Any) -> Tensor:
        result: Tensor = _subscripts.read(self, key)
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        _subscripts.write(self, key, value)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a 0-d tensor has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    unbind = _subscripts.unbind

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def view(self, *shape: Any, **options: Any) -> Any:
        """The same memory in another shape, or as another dtype."""
        if len(shape) > 1 and not options:
            return _view(self, *shape)
        dtype = find_dtype(shape[0] if len(shape) == 1 else options.get("dtype"))
        if dtype is None or tracing.get():
            return _view(self, *shape, **options)
        return _core.view_as_dtype(self, CODES[dtype])

    def as_strided(
        self, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
    ) -> Tensor:
        """Any view that stays inside this tensor's memory."""
        refuse_in_trace("look at strides")
        offset = self.storage_offset() if storage_offset is None else storage_offset
        return _core.as_strided(self, size, stride, offset)

    def nonzero(self, *, as_tuple: bool = False) -> Any:
        """The indices of the elements that are not zero, a row each. Waits."""
        if as_tuple:
            return (self if self.ndim else self[None]).nonzero().unbind(1)
        trace = tracing.get()
        return trace.decide_by(_core.nonzero, self) if trace else _core.nonzero(self)

    bincount = _counting.bincount
    unique = _counting.unique
    unique_consecutive = _counting.unique_consecutive

    def argwhere(self) -> Any:
        return self.nonzero()

    def masked_select(self, mask: Tensor) -> Tensor:
        """A vector of the elements where the mask is true. Waits."""
        if tracing.get():
            if mask.dtype is not DType.bool:
                raise TypeError(f"masked_select needs a mask of bool, not of {mask.dtype}")
            values, mask = _BROADCAST.call((self, mask), {})
            return values[mask]  # type: ignore[no-any-return]
        return _core.masked_select(self, mask)

    # Conversions

    def to(
        self,
        *targets: Any,
        dtype: Any = None,
        device: DeviceLike = None,
        non_blocking: bool = False,
        copy: bool = False,
    ) -> Tensor:
        """Converts to a dtype, moves to a device, or both, as those of another tensor."""
        flags = [target for target in targets if isinstance(target, bool)]  # non_blocking, copy
        copy = copy or any(flags[1:])
        for target in targets[: len(targets) - len(flags)]:
            if isinstance(target, Tensor):
                dtype, device = target.dtype, target.device
            elif find_dtype(target):
                dtype = target
            else:
                device = target
        result: Tensor = self if dtype is None else _CAST.call((self, as_dtype(dtype)), {})
        if device is not None and find_device(device) != self.device:
            refuse_in_trace("move a tensor to another device")
            return _from_bytes(result._bytes(), result.dtype, result.shape, device)
        return result.clone() if copy and result.dtype is self.dtype else result

    def _bytes(self) -> _arrays.Array:
        data = np.empty(self.nbytes, np.uint8)
        _core.to_host(self, data.ctypes.data, data.nbytes)
        return data

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled tensor comes back on the default device."""
        return _from_bytes, (self._bytes(), self.dtype, self.shape, None)

    def __deepcopy__(self, memo: dict[object, Any]) -> Any:
        """Tensors that share a storage share its copy, as in PyTorch."""
        if tracing.get() or self.numel() == 0:
            return self.clone()
        key = "clbroadcast", _core.storage_id(self), self.dtype
        if key not in memo:
            count = _core.storage_nbytes(self) // self.element_size()
            memo[key] = _core.as_strided(self, (count,), (1,), 0).clone()
        view = memo[key].as_strided(self.shape, self.stride(), self.storage_offset())
        return _core.rename(view, self.names)

    def __copy__(self) -> Tensor:
        return self[...]

    def numpy(self) -> _arrays.Array:
        """A copy of the elements. Waits."""
        refuse_in_trace("read a tensor's values; use clb.where to choose by them")
        return _arrays.download(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> _arrays.Array:
        if copy is False:
            raise ValueError("a tensor's elements reach NumPy only by a copy")
        return np.asarray(self.numpy(), dtype)

    def tolist(self) -> Any:
        return (self.float() if self.dtype is DType.bfloat16 else self).numpy().tolist()

    def item(self) -> Any:
        """The only element, as a Python number. Waits."""
        if self.numel() != 1:
            raise ValueError(f"a tensor of shape {self.shape} is not one number")
        return self[(0,) * self.ndim].tolist()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.dtype.is_floating_point or self.dtype.is_complex or self.numel() != 1:
            raise TypeError("only an integer tensor of one element can be an index")
        return int(operator.index(self.item()))

    def __repr__(self) -> str:
        if tracing.get():
            return f"tensor(..., size={self.shape}, dtype=torch.{self.dtype})"
        return _core.format(self)

    def __format__(self, spec: str) -> str:
        is_number = self.ndim == 0 and not tracing.get()
        return format(self.item() if is_number else repr(self), spec)

    def __dlpack_device__(self) -> tuple[int, int]:
        """The host, as few consumers take OpenCL memory, and PyTorch frees it twice on refusing."""
        return _DLPACK_HOST

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A copy on the host, or the tensor's own buffer if `dl_device` is its device. Waits."""
        refuse_in_trace("read a tensor's values")
        own = _DLPACK_OPENCL, self.device.info.index
        wanted = tuple(dl_device or _DLPACK_HOST)
        on_host = wanted == _DLPACK_HOST
        if (on_host and copy is False) or (not on_host and wanted != own):
            raise BufferError(f"DLPack's device {wanted} cannot share this tensor's memory")
        source = self.clone() if copy and not on_host else self
        return _core.to_capsule(source, on_host, max_version is not None and max_version[0] >= 1)

    def to_pyopencl(self) -> Any:
        """A pyopencl.array.Array over the same buffer, on the device's queue."""
        import pyopencl.array

        queue, buffer, size = self.device.queue, _core.lend_buffer(self), self.element_size()
        return pyopencl.array.Array(
            queue,
            self.shape,
            np.dtype(self.dtype),
            data=pyopencl.Buffer.from_int_ptr(buffer) if buffer else None,
            offset=self.storage_offset() * size,
            strides=tuple(stride * size for stride in self.stride()),
        )


def _from_bytes(
    data: _arrays.Array, dtype: DType, shape: tuple[int, ...], where: DeviceLike
) -> Tensor:
    context = find_device(where)._context
    return _core.from_host(context, CODES[dtype], shape, data.ctypes.data, data.nbytes)


_core.set_tensor_class(Tensor)
