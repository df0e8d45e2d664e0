"""Whether the library gives PyTorch's result for a call of an op."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx import Node, map_arg

from .. import _core
from .._dtypes import CODES, DType, as_dtype, dtype_of
from .._errors import Error, without_place
from .._operation import anchor
from ._nodes import parse
from ._pytorch import example
from ._spelling import Untranslatable, covers, named_arguments, spell_op

_FLOATS = (float, torch.SymFloat)

# Of the translation's own defs, these hold for complex numbers too.
_FOR_COMPLEX = re.compile(
    r"aten_(alias|convolution|copy|expand|lift_fresh_copy|linalg_vector_norm|linear|slice|_to_copy"
    r"|(_unsafe_)?(index|index_put|view)|(select|sigmoid|slice|tanh|unfold)_backward|block_diag"
    r"|col2im|im2col|_logcumsumexp|(reflection|replication)_pad\w+)\("
)


def _example(size: Any) -> int:
    if (value := example(size)) is None:
        raise Untranslatable("a size depends on a tensor's values")
    return value


def _describe(value: Any) -> tuple[DType, tuple[int, ...]]:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        raise Untranslatable("it involves a value that is no dense tensor")
    return as_dtype(value.dtype), tuple(_example(size) for size in value.shape)


def _stand_in(context: _core.Context, value: Any) -> Any:
    if isinstance(value, torch.SymInt):
        return _example(value)
    if isinstance(value, torch.SymFloat):  # no dtype or shape may depend on it
        return 0.25
    dtype, shape = _describe(value)
    return _core.placeholder(context, CODES[dtype], shape)


def _tensors(value: Any) -> list[Any]:
    if isinstance(value, (tuple, list)):
        return [t for item in value for t in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _fits(number: Any, dtype: torch.dtype) -> bool:
    if isinstance(number, torch.SymInt):  # it may be any other in a later call
        return bool(dtype == torch.int64)
    return isinstance(number, _FLOATS) or torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max


def check_numbers(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], result: Any) -> None:
    """The library and PyTorch differ in how some numbers meet integer tensors."""
    kinds = {parameter.name: str(parameter.type) for parameter in op._schema.arguments}
    dtypes = {t.dtype for t in _tensors((args, list(kwargs.values()), result))}
    integers = {d for d in dtypes if not d.is_floating_point and not d.is_complex} - {torch.bool}
    for name, number in named_arguments(op, args, kwargs).items():
        is_number = isinstance(number, (int, torch.SymInt, *_FLOATS))
        if not is_number or not re.search("number|Tensor", kinds[name]):  # as a size is not
            continue
        if misfits := [dtype for dtype in integers if not _fits(number, dtype)]:
            raise Untranslatable(f"PyTorch would wrap a number that does not fit {misfits[0]}")
        takes_default = isinstance(number, _FLOATS) and not any(d.is_floating_point for d in dtypes)
        if takes_default and torch.get_default_dtype() != torch.float32:
            raise Untranslatable("it computes in the default dtype, which is not float32")


def check_complex(spelled: str, arguments: Any) -> None:
    """`spelled` is what `spell_op` gave."""
    is_for_reals = spelled.startswith("aten_") and not _FOR_COMPLEX.match(spelled)
    if is_for_reals and any(t.is_complex() for t in _tensors(arguments)):
        raise Untranslatable("the translation is for real numbers")


def check_call(
    op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], result: Any, context: _core.Context
) -> None:
    """Has the library work out the dtypes and shapes, which must be those of PyTorch's `result`.

    No element is read, so the tensors may be fake. A None in a tuple of results is not looked at.
    """
    operands: list[Any] = []

    def name(value: Any) -> str | None:
        if not isinstance(value, (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)):
            return None
        operands.append(_stand_in(context, value))
        return f"x{len(operands) - 1}"

    wanted = {"r": result}
    if isinstance(result, (tuple, list)):
        wanted = {f"r[{i}]": x for i, x in enumerate(result) if x is not None}
    try:
        spelled = spell_op(op, args, kwargs, name)
        check_complex(spelled, (args, list(kwargs.values())))
        statements = [f"r = {spelled}", f"return [{', '.join(wanted)}]"]
        expected = [_describe(value) for value in wanted.values()]
        expression = parse((f"x{i}" for i in range(len(operands))), statements)
        results = expression.infer((*operands, anchor(context)))
    except Error as error:
        raise Untranslatable(str(without_place(error))) from None
    except TypeError as error:  # such as a dtype that the library lacks
        raise Untranslatable(str(error).partition("\n")[0]) from None
    found = [(dtype_of(t), t.shape) for t in results]
    if found != expected:
        raise Untranslatable(f"the library would give {found}, and PyTorch {expected}")
    check_numbers(op, args, kwargs, result)
    tensors = [*results, *(x for x in operands if isinstance(x, _core.Tensor))]
    if any(dtype_of(t) is DType.float64 for t in tensors) and not context.info()["has_float64"]:
        raise Untranslatable("the device has no float64")


def _value(node: Node) -> Any:
    value = node.meta.get("val")
    if not isinstance(value, (int, torch.SymInt, *_FLOATS)):
        _describe(value)
    return value


def check(node: Node, context: _core.Context) -> None:
    """`check_call` for a node. Of several results, only those that the graph uses count."""
    if not covers(node.target):
        raise Untranslatable("the library has no such function")
    result = node.meta.get("val")
    if isinstance(result, (tuple, list)) and node.users:
        used = {user.args[1] for user in node.users}
        result = [x if i in used else None for i, x in enumerate(result)]
    try:
        args, kwargs = map_arg((node.args, node.kwargs), _value)
    except TypeError as error:
        raise Untranslatable(str(error)) from None
    # A graph's complex tensors may be lazy conjugates, which only PyTorch reads.
    if any(t.is_complex() for t in _tensors((args, list(kwargs.values()), result))):
        raise Untranslatable("the translation is for real numbers")
    check_call(node.target, args, kwargs, result, context)
