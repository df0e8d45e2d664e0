"""The text of a graph, and the refusal that names what the library lacks."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx import Graph, Node, map_arg

from .. import _aten, _core
from .._aten import Untranslatable, variable
from .._aten._pytorch import example
from .._dtypes import CODES, as_dtype
from .._errors import Error, from_status, without_place
from ._sizes import SYMBOLIC, Sizes

# Checks of PyTorch's that have no result. `Sizes` repeats those on sizes.
_CHECK = re.compile(r"aten\.(_assert_|sym_constrain_range)")


def refusal(reason: str) -> Error:
    message = f"the module cannot be exported: {reason}"
    return from_status("CLB_ERROR_UNSUPPORTED", message.encode(errors="replace"))


def is_number(node: Node) -> bool:
    return isinstance(node.meta.get("val"), (*SYMBOLIC, int, float))


def _example(node: Node) -> Any:
    value = node.meta.get("val")
    return value.node.hint if isinstance(value, (torch.SymFloat, torch.SymBool)) else value


def _check(node: Node, context: _core.Context) -> None:
    if not _aten.covers(node.target):
        raise Untranslatable("the library has no such function")
    if "as_strided" in str(node.target):
        raise Untranslatable("it addresses storage")
    result = node.meta["val"]
    if isinstance(result, (tuple, list)):
        used = {user.args[1] for user in node.users}
        result = [x if i in used else None for i, x in enumerate(result)]
    args, kwargs = map_arg((node.args, node.kwargs), _example)
    _aten.check_call(node.target, args, kwargs, result, context)


def _location(node: Node) -> str:
    """The module and the line of Python that an op came from."""
    modules = [name for name, _ in node.meta.get("nn_module_stack", {}).values() if name]
    lines = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    places = [*modules[-1:], *(f"{file}:{line}" for file, line in lines[-1:])]
    return f" ({', '.join(places)})" if places else ""


def spell_ops(graph: Graph, sizes: Sizes, context: _core.Context) -> list[str]:
    """A number is spelled where it is used. After one op has failed, all are still looked at."""

    def name(value: Any) -> str | None:
        if not isinstance(value, Node):
            return None
        return sizes.spell(value.meta["val"]) if is_number(value) else variable(value)

    statements: list[str] = []
    lacking: dict[str, str] = {}
    unknown: set[Node] = set()  # whose sizes depend on values, so that their users fail too
    for node in graph.nodes:
        if node.op != "call_function" or _CHECK.match(str(node.target)):
            continue
        try:
            if unknown.intersection(node.all_input_nodes):
                unknown.add(node)
            elif is_number(node):
                name(node)
            elif node.target is operator.getitem:
                statements.append(f"{variable(node)} = {_aten.spell_node(node)}")
            else:
                _check(node, context)
                text = _aten.spell_op(node.target, node.args, node.kwargs, name)
                statements.append(f"{variable(node)} = {text}")
        except Untranslatable as error:
            lacking.setdefault(str(node.target), f"{_location(node)}: {error}")
            if node.meta.get("unbacked_bindings"):
                unknown.add(node)
    if lacking:
        raise refusal("it needs" + "".join(f"\n  {op}{why}" for op, why in lacking.items()))
    return statements


def spell_program(
    ops: Sequence[str],
    inputs: Mapping[str, Node],
    stored: Mapping[Node, tuple[str, Node]],
    outputs: Mapping[str, Node],
    writes: Mapping[Node, Node],
    sizes: Sizes,
) -> str:
    try:
        checks = sizes.checks()
    except Untranslatable as error:
        raise refusal(f"its inputs cannot be checked, since {error}") from None
    tied = [f"{variable(n)} = {variable(first)}" for n, (_, first) in stored.items() if n != first]
    # A result may be a view of what is written, so all are taken before the first write.
    results = dict.fromkeys([*outputs.values(), *writes.values()] if writes else [])
    copies = [f"copy_of_{n.name} = {variable(n)}.clone()" for n in results if not is_number(n)]

    def result(node: Node) -> str:
        if is_number(node):
            return sizes.spell(node.meta["val"])
        return f"copy_of_{node.name}" if writes else variable(node)

    statements = [*checks, *tied, *ops, *copies]
    statements += [f"{variable(target)}.copy_({result(node)})" for target, node in writes.items()]
    statements += [f"return {', '.join(map(result, outputs.values()))}".rstrip()]
    parameters = [*inputs.values(), *(n for n, (_, first) in stored.items() if n == first)]
    text = "def forward(\n" + "".join(f"    {variable(n)},\n" for n in parameters) + "):\n"
    text += "".join(f"    {statement}\n" for statement in statements)
    return _aten.definitions(text) + text


def _stand_in(value: Any, context: _core.Context) -> Any:
    if not isinstance(value, torch.Tensor):
        return example(value)
    shape = [example(size) or 0 for size in value.shape]
    return _core.placeholder(context, CODES[as_dtype(value.dtype)], shape)


def check_program(
    text: str, parameters: Sequence[Node], writes: Mapping[Node, Node], context: _core.Context
) -> None:
    """Runs the whole text on the example's shapes, so that a limit shows now and not at load."""
    operands = tuple(_stand_in(node.meta["val"], context) for node in parameters)
    written = [i for i, node in enumerate(parameters) if node in writes]
    try:
        _core.Expression(text, ()).infer(operands, written)
    except Error as error:
        raise refusal(str(without_place(error))) from None
