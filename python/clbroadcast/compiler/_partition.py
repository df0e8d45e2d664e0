"""Dividing a graph between the library and PyTorch.

Each op goes into the earliest phase that its inputs allow. Even phases are PyTorch's and odd ones
the library's, so a graph that the library can run whole is one program. A view belongs to no phase:
either side takes it when it needs it. So no view is ever copied, and those that leave the graph
share memory as PyTorch expects.
"""

import collections
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch.fx import Graph, Node

from .. import _core
from ._storage import is_view, storage_keepers
from ._translate import Untranslatable, check, leaves, parse, spell_node, variable

# Well within the library's limits for one text.
_MOST_OPERANDS = 1000
_MOST_NODES = 4000


@dataclass
class Program:
    """Some nodes as one expression."""

    expression: _core.Expression
    inputs: list[Node]
    outputs: list[Node]


Step: TypeAlias = Program | Node  # a node is left to PyTorch


def is_item(node: Node) -> bool:
    return node.target is operator.getitem


def _is_write(node: Node) -> bool:
    """PyTorch leaves few in a graph. Phases reorder ops, and would move reads across them."""
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def _is_about_sizes(node: Node) -> bool:
    """Arithmetic on sizes, and checks of them, touch no element."""
    is_op = isinstance(node.target, torch._ops.OpOverload) and node.target.namespace == "aten"
    has_tensors = any(isinstance(value, torch.Tensor) for value in leaves(node))
    return not has_tensors and (not is_op or "sym_" in node.name or "assert" in node.name)


class _Partition:
    def __init__(self, context: _core.Context, keepers: set[Node]) -> None:
        self.context = context
        self.keepers = keepers
        self.phases: dict[Node, int] = {}  # in which each value is ready
        self.members: dict[int, list[Node]] = collections.defaultdict(list)
        self.views: set[Node] = set()
        self.on_device: set[Node] = set()
        self.left: dict[str, str] = {}
        self._last_of_pytorch = 0

    def _can_run(self, node: Node) -> bool:
        if is_item(node):
            return node.args[0] in self.on_device
        if _is_about_sizes(node):
            return False
        try:
            if node in self.keepers:
                raise Untranslatable("a later op addresses the storage around its result")
            check(node, self.context)
        except Untranslatable as reason:
            self.left.setdefault(str(node.target), str(reason))
            return False
        return True

    def place(self, node: Node) -> None:
        phase = max((self.phases[source] for source in node.all_input_nodes), default=0)
        if (is_item(node) and node.args[0] in self.views) or (
            is_view(node) and self._can_run(node)
        ):
            self.views.add(node)
        elif node.op == "call_function":
            if not is_view(node) and self._can_run(node):
                self.on_device.add(node)
                phase += 1 - phase % 2
            elif _is_about_sizes(node):
                phase += phase % 2
            else:  # PyTorch's ops keep their order, and so draw the same random numbers
                phase = self._last_of_pytorch = max(phase + phase % 2, self._last_of_pytorch)
            self.members[phase].append(node)
        self.phases[node] = phase

    def _is_needed_outside(self, node: Node, inside: set[Node]) -> bool:
        return any(
            self._is_needed_outside(user, inside) if user in self.views else user not in inside
            for user in node.users
        )

    def programs(self, nodes: list[Node]) -> Iterator[Program]:
        """One program, or more if it would be too large."""
        inside = set(nodes)
        statements: dict[Node, str] = {}
        inputs: dict[Node, None] = {}

        def add(node: Node) -> None:
            if node not in inside and node not in self.views:
                inputs[node] = None
            elif node not in statements:
                for source in node.all_input_nodes:
                    add(source)
                statements[node] = f"{variable(node)} = {spell_node(node)}"

        for node in nodes:
            add(node)
        outputs = [node for node in nodes if self._is_needed_outside(node, inside)]
        is_large = max(len(inputs), len(outputs)) > _MOST_OPERANDS or len(nodes) > _MOST_NODES
        cuts = [i for i in range(1, len(nodes)) if not is_item(nodes[i])]
        if is_large and cuts:
            yield from self.programs(nodes[: cuts[len(cuts) // 2]])
            yield from self.programs(nodes[cuts[len(cuts) // 2] :])
        elif outputs:
            returned = f"return {', '.join(map(variable, outputs))}"
            yield Program(parse(inputs, [*statements.values(), returned]), list(inputs), outputs)


def _in_order(graph: Graph) -> Iterator[Node]:
    """With the items of a tuple straight after it, so that no cut comes between them."""
    for node in graph.nodes:
        if not is_item(node):
            yield from _with_items(node)


def _with_items(node: Node) -> Iterator[Node]:
    yield node
    for user in node.users:
        if is_item(user) and user.args[0] is node:
            yield from _with_items(user)


def partition(graph: Graph, context: _core.Context) -> tuple[list[Step], dict[str, str]]:
    """The steps in their order, and why each kind of op was left to PyTorch."""
    calls = [node for node in graph.nodes if node.op == "call_function"]
    if writes := [str(node.target) for node in calls if _is_write(node)]:
        return [*calls], dict.fromkeys(
            writes, "it writes in place, so PyTorch runs its whole graph"
        )
    parts = _Partition(context, storage_keepers(graph))
    for node in _in_order(graph):
        parts.place(node)
    steps: list[Step] = []
    for phase, nodes in sorted(parts.members.items()):
        steps += parts.programs(nodes) if phase % 2 else nodes
    return steps, parts.left
