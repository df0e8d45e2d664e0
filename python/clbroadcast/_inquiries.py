"""Questions about shapes and dtypes. A text gives only tensors, so the answers come inside one."""

import types
from typing import Any

from ._arrays import download
from ._dtypes import DType, as_dtype
from ._errors import Error, without_place
from ._operation import Call, Layout, infer
from ._tensor import Tensor


def _layout(pattern: str, *args: Any) -> Layout:
    try:
        call = Call(pattern, args, {}, "ref")
        return infer(call.expression, call.operands)[0]
    except Error as error:
        raise without_place(error) from None


def _fields(function: str, dtype: Any, names: str, holder: DType) -> dict[str, Any]:
    values = ", ".join(f"torch.{function}({{0}}).{name}" for name in names.split())
    call = Call(f"torch.tensor([{values}], dtype={{1}})", (as_dtype(dtype), holder), {}, "ref")
    try:
        numbers = download(call.expression.evaluate(call.operands)[0]).tolist()
    except Error as error:
        raise without_place(error) from None
    bits = (4 if as_dtype(dtype).is_complex else 8) * as_dtype(dtype).itemsize
    return dict(zip(names.split(), numbers, strict=True), bits=bits)


def broadcast_shapes(*shapes: Any) -> tuple[int, ...]:
    """The shape that shapes broadcast to."""
    return _layout("torch.empty(torch.broadcast_shapes({all}))", *shapes).shape


def promote_types(type1: Any, type2: Any) -> DType:
    """The dtype that two dtypes promote to."""
    pattern = "torch.empty(0, dtype=torch.promote_types({all}))"
    return _layout(pattern, as_dtype(type1), as_dtype(type2)).dtype


def result_type(tensor: Any, other: Any) -> DType:
    """The dtype of arithmetic on two operands."""
    return _layout("torch.empty(0, dtype=torch.result_type({all}))", tensor, other).dtype


def finfo(dtype: Any = DType.float32) -> Any:
    """A float dtype's bits, eps, max, min, tiny, smallest_normal and resolution."""
    names = "eps max min tiny smallest_normal resolution"
    return types.SimpleNamespace(**_fields("finfo", dtype, names, DType.float64))


def iinfo(dtype: Any) -> Any:
    """An integer dtype's bits, max and min."""
    return types.SimpleNamespace(**_fields("iinfo", dtype, "max min", as_dtype(dtype)))


def is_tensor(obj: object) -> bool:
    return isinstance(obj, Tensor)
