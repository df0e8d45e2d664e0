"""What NumPy's own functions and operators do when they meet a tensor."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core

# NumPy turns `array + tensor` into a ufunc. These are the tensor's methods for it.
_REFLECTED: dict[object, str] = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.true_divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.power: "__rpow__",
    np.matmul: "__rmatmul__",
    np.bitwise_and: "__rand__",
    np.bitwise_or: "__ror__",
    np.bitwise_xor: "__rxor__",
    np.left_shift: "__rlshift__",
    np.right_shift: "__rrshift__",
    np.equal: "__eq__",
    np.not_equal: "__ne__",
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
}
_WRITE_THE_FIRST = (np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask)


def _with_arrays(value: Any) -> Any:
    """The copies are read-only, so that a write to one fails and is not lost."""
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(_with_arrays, value))
    if not isinstance(value, _core.Tensor):
        return value
    array = np.asarray(value)
    array.flags.writeable = False
    return array


def _call(function: Callable[..., Any], args: Any, options: dict[str, Any], writes: bool) -> Any:
    out = options.get("out")
    targets = [*(out if isinstance(out, tuple) else [out]), *(args[:1] if writes else ())]
    if any(isinstance(target, _core.Tensor) for target in targets):
        raise TypeError("NumPy cannot write to a tensor; assign its result, as in x[...] = result")
    return function(*_with_arrays(args), **{k: _with_arrays(v) for k, v in options.items()})


def call_ufunc(x: _core.Tensor, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """`array + tensor` is a tensor. All else is NumPy's work, `array += tensor` included."""
    is_operator = method == "__call__" and not options and ufunc in _REFLECTED
    if is_operator and inputs[1] is x and isinstance(inputs[0], (np.ndarray, np.generic)):
        return getattr(x, _REFLECTED[ufunc])(inputs[0])
    return _call(getattr(ufunc, method), inputs, options, writes=method == "at")


def call_function(x: _core.Tensor, function: Any, types: Any, args: Any, options: Any) -> Any:
    """Without this, np.max(x, 0) would call the method of that name, which means something else."""
    if function in (np.shape, np.ndim):
        return getattr(x, function.__name__)
    return _call(function, args, options, writes=function in _WRITE_THE_FIRST)
