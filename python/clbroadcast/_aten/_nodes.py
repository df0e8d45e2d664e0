"""The nodes of a graph of ATen ops as text."""

import operator
from collections.abc import Iterable
from typing import Any

from torch.fx import Node

from .. import _core
from .._text import spell_function
from ._spelling import definitions, spell_op


def leaves(node: Node) -> list[Any]:
    """Stand-ins for a node's values, with their dtypes and shapes."""
    value = node.meta.get("val")
    return list(value) if isinstance(value, (tuple, list)) else [value]


def variable(node: Any) -> str:
    return f"v_{node.name}"


def spell_node(node: Node) -> str:
    """The node's value, in terms of variables that are named after other nodes."""
    if node.target is operator.getitem:
        return f"{variable(node.args[0])}[{node.args[1]}]"
    return spell_op(
        node.target, node.args, node.kwargs, lambda x: variable(x) if isinstance(x, Node) else None
    )


def parse(parameters: Iterable[str], statements: Iterable[str]) -> _core.Expression:
    """A program with one more operand, an anchor, in case it has no other tensor."""
    names = [*parameters, "anchor"]
    text = spell_function(names, statements)
    return _core.Expression(f"{definitions(text)}{text}\nprogram({', '.join(names)})\n", names)
