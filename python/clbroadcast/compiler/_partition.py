"""Dividing a graph between the library and PyTorch.

Each op goes into the earliest phase that its inputs allow. Even phases are PyTorch's and odd ones
the library's, so a graph that the library can run whole is one program. A view belongs to no phase:
either side takes it when it needs it. So no view is ever copied, and those that leave the graph
share memory as PyTorch expects. On the device "clb", the last program also writes the inputs that
the graph changes.
"""

import collections
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch.fx import Graph, Node

from .. import _core
from .._aten import Untranslatable, check, is_random, leaves, parse, spell_node, variable
from ._storage import is_view, storage_keepers
from ._transfer import planned_order

# Well within the library's limits for one text.
_MOST_OPERANDS = 4000
_MOST_NODES = 4000


@dataclass
class Program:
    """Some nodes as one expression."""

    statements: list[str]
    inputs: list[Node]
    outputs: list[Node]
    written: list[int]  # places among the inputs
    scalars: set[Node]  # the inputs that are passed as plain numbers

    def parse(self) -> _core.Expression:
        return parse(map(variable, self.inputs), self.statements)


Step: TypeAlias = Program | Node  # a node is left to PyTorch


def is_item(node: Node) -> bool:
    return node.target is operator.getitem


def _is_write(node: Node) -> bool:
    """PyTorch leaves few in a graph. Phases reorder ops, and would move reads across them."""
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def _updates_an_input(node: Node) -> bool:
    """The one write that tracing adds: the last that it does with an input."""
    target: Any = node.args[0]
    return (
        node.target is torch.ops.aten.copy_.default
        and target.op == "placeholder"
        and not node.users
    )


def _devices(nodes: list[Node]) -> set[torch.device]:
    return {x.device for node in nodes for x in leaves(node) if isinstance(x, torch.Tensor)}


def _is_host_scalar(node: Node, home: torch.device) -> bool:
    """Such as an optimiser's count of steps, which PyTorch keeps on the CPU."""
    x = node.meta.get("val")
    return isinstance(x, torch.Tensor) and x.ndim == 0 and x.device.type == "cpu" != home.type


def _is_about_sizes(node: Node) -> bool:
    """Arithmetic on sizes, and checks of them, touch no element."""
    is_op = isinstance(node.target, torch._ops.OpOverload) and node.target.namespace == "aten"
    has_tensors = any(isinstance(value, torch.Tensor) for value in leaves(node))
    return not has_tensors and (not is_op or "sym_" in node.name or "assert" in node.name)


class _Partition:
    def __init__(self, context: _core.Context, home: torch.device, keepers: set[Node]) -> None:
        self.context = context
        self.home = home
        self.keepers = keepers
        self.phases: dict[Node, int] = {}  # in which each value is ready
        self.members: dict[int, list[Node]] = collections.defaultdict(list)
        self.views: set[Node] = set()
        self.on_device: set[Node] = set()
        self.left: dict[str, str] = {}
        self._last_of_pytorch = 0

    def _involves_the_host(self, node: Node) -> bool:
        """Beside tensors on the device, PyTorch moves those of the CPU and computes on them."""
        if self.home.type == "cpu":
            return False
        sources = [x for x in node.all_input_nodes if not _is_host_scalar(x, self.home)]
        devices = _devices([node, *sources])
        return not devices or torch.device("cpu") in devices

    def _can_run(self, node: Node) -> bool:
        if is_item(node):
            return node.args[0] in self.on_device
        if _is_about_sizes(node) or self._involves_the_host(node):
            return False
        try:
            if node in self.keepers:
                raise Untranslatable("a later op addresses the storage around its result")
            if self.home.type == "cpu" and is_random(node.target, node.args, node.kwargs):
                raise Untranslatable("it draws from PyTorch's generator")
            if others := _devices([node, *node.all_input_nodes]) - {self.home, torch.device("cpu")}:
                raise Untranslatable(f"it runs on {others.pop()}")
            if not _is_write(node):
                check(node, self.context)
            elif leaves(node)[0].is_neg():
                raise Untranslatable("it writes through a lazy negation")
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

    def place_writes(self, writes: list[Node]) -> None:
        """They come last, so every other op reads the inputs as they were."""
        last = max(self.members, default=0)
        for node in writes:
            if self._can_run(node):
                self.members[last + 1 - last % 2].append(node)
            else:
                self.members[last + 2 - last % 2].append(node)

    def _is_needed_outside(self, node: Node, inside: set[Node]) -> bool:
        return any(
            self._is_needed_outside(user, inside) if user in self.views else user not in inside
            for user in node.users
        )

    def _program(self, nodes: list[Node]) -> Program:
        inside = set(nodes)
        outputs = [node for node in nodes if self._is_needed_outside(node, inside)]
        planned = set() if self.home.type == "cpu" else set(outputs)
        statements: dict[Node, str] = {}
        inputs: dict[Node, None] = {}

        def add(node: Node) -> None:
            if node not in inside and node not in self.views:
                inputs[node] = None
            elif node not in statements:
                for source in node.all_input_nodes:
                    add(source)
                layout = _spell_layout(node) if node in planned else ""
                statements[node] = f"{variable(node)} = {_spell(node)}{layout}"

        for node in nodes:
            add(node)
        writes = [node for node in nodes if _is_write(node)]
        scalars = [node for node in inputs if _is_host_scalar(node, self.home)]
        text = [
            *(f"{variable(node)} = {_spell_scalar(node)}" for node in scalars),
            *statements.values(),
            f"results = [{', '.join(f'{variable(node)}.clone()' for node in outputs)}]",
            *(f"{variable(node.args[0])}.copy_({variable(node)})" for node in writes),
            "return results",
        ]
        places = {node: place for place, node in enumerate(inputs)}
        written = [places[node.args[0]] for node in writes]
        return Program(text, list(inputs), outputs, written, set(scalars))

    def programs(self, nodes: list[Node]) -> Iterator[Program]:
        """One program, or more if it would be too large."""
        program = self._program(nodes)
        operands = max(len(program.inputs), len(program.outputs))
        cuts = [i for i in range(1, len(nodes)) if not is_item(nodes[i])]
        if cuts and (operands > _MOST_OPERANDS or len(nodes) > _MOST_NODES):
            yield from self.programs(nodes[: cuts[len(cuts) // 2]])
            yield from self.programs(nodes[cuts[len(cuts) // 2] :])
        elif program.outputs or program.written:
            yield program


def _spell(node: Node) -> str:
    """A write's value is set aside here, and written once the program has read all else."""
    return f"{variable(node.args[1])}.clone()" if _is_write(node) else spell_node(node)


def _spell_scalar(node: Node) -> str:
    return f"torch.full((), {variable(node)}, dtype={node.meta['val'].dtype})"


def _spell_layout(node: Node) -> str:
    """A result that stays on the device is made in the layout that PyTorch has planned for."""
    order = planned_order(node.meta["val"])
    back = [order.index(d) for d in range(len(order))]
    return f".permute({order}).contiguous().permute({back})"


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


def partition(
    graph: Graph, context: _core.Context, home: torch.device
) -> tuple[list[Step], dict[str, str]]:
    """The steps in their order, and why each kind of op was left to PyTorch.

    `home` is the PyTorch device whose tensors the context computes on.
    """
    calls = [node for node in graph.nodes if node.op == "call_function"]
    writes = [node for node in calls if _is_write(node)]
    if writes and (home.type == "cpu" or not all(map(_updates_an_input, writes))):
        reason = "it writes in place, so PyTorch runs its whole graph"
        return [*calls], {str(node.target): reason for node in writes}
    parts = _Partition(context, home, storage_keepers(graph))
    for node in _in_order(graph):
        if not _is_write(node):
            parts.place(node)
    parts.place_writes(writes)
    steps: list[Step] = []
    for phase, nodes in sorted(parts.members.items()):
        steps += parts.programs(nodes) if phase % 2 else nodes
    return steps, parts.left
