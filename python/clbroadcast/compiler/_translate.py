"""One ATen op as a call in the library's language, and whether the library can run it."""

import functools
import operator
import re
from collections.abc import Iterable
from importlib import resources
from typing import Any

import torch
from torch.fx import Node

from .. import _core
from .._dtypes import CODES, DType, as_dtype, dtype_of
from .._errors import Error, without_place
from .._operation import anchor
from .._text import spell_call, spell_function
from ._pytorch import core_aten_decompositions, example, get_decompositions

_PRELUDE = resources.files(__package__).joinpath("aten.clb").read_text()

# A function of torch takes its arguments as the ATen op of its name does.
_FUNCTIONS = {name: f"torch.{name}" for module, name, *_ in _core.functions() if module == "torch"}
_FUNCTIONS |= {name: f"{{0}}.{name}" for name in ("repeat", "unfold")}
_FUNCTIONS |= {name: f"aten_{name}" for name in re.findall(r"^def aten_(\w+)", _PRELUDE, re.M)}

# PyTorch's core table leaves these whole. Their rules call each other.
_NORMS = (
    "_native_batch_norm_legit",
    "_native_batch_norm_legit_functional",
    "_native_batch_norm_legit_no_training",
    "native_group_norm",
)

# These say where and how a result is stored, and do not change its values.
_IGNORED = ("device", "layout", "memory_format", "non_blocking", "pin_memory")


class Untranslatable(Exception):
    """Says why an op is left to PyTorch."""


def _name(op: Any) -> str:
    return str(op.overloadpacket.__name__) if getattr(op, "namespace", "") == "aten" else ""


def _is_random(op: Any) -> bool:
    """Attention has the tag too, but aten.clb refuses it only with dropout."""
    is_tagged = torch.Tag.nondeterministic_seeded in getattr(op, "tags", ())
    return is_tagged and not _FUNCTIONS.get(_name(op), "").startswith("aten_")


@functools.cache
def decompositions() -> dict[Any, Any]:
    """PyTorch's own ways to write ops through simpler ones, for the ops that the library lacks."""
    table = dict(core_aten_decompositions().items())
    table |= get_decompositions([getattr(torch.ops.aten, name) for name in _NORMS])
    return {op: rule for op, rule in table.items() if _name(op) not in _FUNCTIONS}


def leaves(node: Node) -> list[Any]:
    """Stand-ins for a node's values, with their dtypes and shapes."""
    value = node.meta.get("val")
    return list(value) if isinstance(value, (tuple, list)) else [value]


def spell_node(node: Node) -> str:
    """The node's value, in terms of variables that are named after other nodes."""
    if node.target is operator.getitem:
        return f"{variable(node.args[0])}[{node.args[1]}]"
    function = _FUNCTIONS.get(_name(node.target))
    if _is_random(node.target):
        raise Untranslatable("it draws from PyTorch's generator")
    if function is None:
        raise Untranslatable("the library has no such function")
    kwargs = {key: value for key, value in node.kwargs.items() if key not in _IGNORED}
    pattern = function + ("({rest})" if function.startswith("{0}") else "({all})")
    return spell_call(
        pattern, node.args, kwargs, lambda x: variable(x) if isinstance(x, Node) else None
    )


def variable(node: Any) -> str:
    return f"v_{node.name}"


def parse(inputs: Iterable[Node], statements: list[str]) -> _core.Expression:
    """A program whose last operand is an anchor, in case it has no other tensor."""
    names = [*map(variable, inputs), "anchor"]
    text = spell_function(names, statements)
    return _core.Expression(f"{_PRELUDE}\n\n{text}\nprogram({', '.join(names)})\n", names)


def _example(size: Any) -> int:
    if (value := example(size)) is None:
        raise Untranslatable("a size depends on a tensor's values")
    return value


def _describe(value: Any) -> tuple[DType, tuple[int, ...]]:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        raise Untranslatable("it involves a value that is no dense tensor")
    if value.device.type != "cpu":
        raise Untranslatable(f"it runs on {value.device}")
    if value.is_complex():
        raise TypeError("the formulas of aten.clb are for real numbers")
    return as_dtype(value.dtype), tuple(_example(size) for size in value.shape)


def _stand_in(context: _core.Context, node: Node) -> Any:
    value = node.meta.get("val")
    if isinstance(value, torch.SymInt):
        return _example(value)
    if isinstance(value, (int, float)):
        return value
    dtype, shape = _describe(value)
    return _core.placeholder(context, CODES[dtype], shape)


def _numbers(node: Node) -> list[Any]:
    """The plain numbers that an op computes with, which its sizes and dimensions are not."""
    op: Any = node.target
    kinds = {parameter.name: str(parameter.type) for parameter in op._schema.arguments}
    arguments = dict(zip(kinds, node.args, strict=False)) | node.kwargs
    values = [x for name, x in arguments.items() if re.search("number|Tensor", kinds[name])]
    values = [x.meta.get("val") if isinstance(x, Node) else x for x in values]
    return [x for x in values if isinstance(x, (int, float, torch.SymInt))]


def _fits(number: Any, dtype: torch.dtype) -> bool:
    if isinstance(number, torch.SymInt):  # it may be any other in a later call
        return bool(dtype == torch.int64)
    return isinstance(number, float) or torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max


def _check_numbers(node: Node) -> None:
    """The library and PyTorch differ in how some numbers meet integer tensors."""
    values = [x for source in (node, *node.all_input_nodes) for x in leaves(source)]
    dtypes = {x.dtype for x in values if isinstance(x, torch.Tensor)}
    integers = {dtype for dtype in dtypes if not dtype.is_floating_point} - {torch.bool}
    for number in _numbers(node):
        if misfits := [dtype for dtype in integers if not _fits(number, dtype)]:
            raise Untranslatable(f"PyTorch would wrap a number that does not fit {misfits[0]}")
        takes_default = isinstance(number, float) and not any(d.is_floating_point for d in dtypes)
        if takes_default and torch.get_default_dtype() != torch.float32:
            raise Untranslatable("it computes in the default dtype, which is not float32")


def check(node: Node, context: _core.Context) -> None:
    """Has the library work out the op's dtypes and shapes, which must be those of PyTorch."""
    inputs = node.all_input_nodes
    try:
        text = spell_node(node)
        expected = [_describe(value) for value in leaves(node)]
        operands = [_stand_in(context, source) for source in inputs]
        results = parse(inputs, [f"return {text}"]).infer((*operands, anchor(context)))
    except Error as error:
        raise Untranslatable(str(without_place(error))) from None
    except TypeError as error:  # such as a dtype that the library lacks
        raise Untranslatable(str(error).partition("\n")[0]) from None
    found = [(dtype_of(t), t.shape) for t in results]
    if found != expected:
        raise Untranslatable(f"the library would give {found}, and PyTorch {expected}")
    _check_numbers(node)
    tensors = [*results, *(x for x in operands if isinstance(x, _core.Tensor))]
    if any(dtype_of(t) is DType.float64 for t in tensors) and not context.info()["has_float64"]:
        raise Untranslatable("the device has no float64")
