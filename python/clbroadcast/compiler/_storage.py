"""Finding the code that depends on how tensors are stored, which PyTorch must run.

The library keeps a tensor's elements, but not the storage between and around them. And tracing a
graph down to ATen ops changes layouts, and turns each write into a new tensor.
"""

import math
import operator
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from .._aten._pytorch import example, statically_known_true

_ON_STORAGE = re.compile(r"(as_strided\w*|_reshape_alias\w*|resize_|resize_as_|set_)(\.\w+)?")


def _name(node: Node) -> str:
    return str(getattr(node.target, "__name__", node.target))


def _is_on_storage(node: Node) -> bool:
    return node.op.startswith("call_") and _ON_STORAGE.fullmatch(_name(node)) is not None


def _user_nodes(module: GraphModule) -> list[Node]:
    graphs = [part.graph for part in module.modules() if isinstance(part, GraphModule)]
    return [node for graph in graphs for node in graph.nodes]


def _maybe_written(module: GraphModule) -> set[Node]:
    """The tensors of the user's code whose storage it may write, through any view."""
    values = {node: node.meta.get("example_value") for node in _user_nodes(module)}
    tensors: dict[Node, Any] = {
        node: t
        for node, t in values.items()
        if isinstance(t, torch.Tensor) and t.layout == torch.strided
    }

    def is_written(node: Node) -> bool:
        """A stand-in counts writes, but PyTorch 2.10 does not run `x[i] = 1` on it."""
        is_assigned = any(u.target is operator.setitem and u.args[0] is node for u in node.users)
        return is_assigned or tensors[node].is_inference() or tensors[node]._version > 0

    written = {t.untyped_storage() for node, t in tensors.items() if is_written(node)}
    return {node for node, t in tensors.items() if t.untyped_storage() in written}


def calls_on_storage(module: GraphModule) -> list[str]:
    """Those in the user's code, which counts on eager PyTorch's layouts and writes.

    `unfold` is one where it is written, since tracing zeroes the elements that are in no window.
    """
    windows = [node for node in _maybe_written(module) if _name(node).split(".")[0] == "unfold"]
    return [_name(node) for node in (*filter(_is_on_storage, _user_nodes(module)), *windows)]


def written_inputs(module: GraphModule) -> list[int]:
    inputs, written = module.graph.find_nodes(op="placeholder"), _maybe_written(module)
    return [place for place, node in enumerate(inputs) if node in written]


def shares_storage(inputs: Sequence[Any], places: list[int]) -> bool:
    """Whether an input at one of these places shares its storage with another input."""
    users = Counter(t.untyped_storage() for t in inputs if isinstance(t, torch.Tensor))
    return any(users[inputs[place].untyped_storage()] > 1 for place in places)


def is_view(node: Node) -> bool:
    target = node.target
    return bool(getattr(target, "is_view", False)) or target is torch.ops.aten._unsafe_view.default


def _is_row_major(size: Sequence[Any], stride: Sequence[Any]) -> bool:
    return all(
        statically_known_true(n == 1) or statically_known_true(step == math.prod(size[d + 1 :]))
        for d, (n, step) in enumerate(zip(size, stride, strict=True))
    )


def _only_reshapes(x: torch.Tensor, size: Any, stride: Any, offset: Any) -> bool:
    return bool(
        (offset is None or statically_known_true(offset == x.storage_offset()))
        and statically_known_true(math.prod(size) == x.numel())
        and _is_row_major(x.shape, x.stride())
        and _is_row_major(size, stride)
    )


def _as_strided(x: torch.Tensor, size: Any, stride: Any, storage_offset: Any = None) -> Any:
    return x.view(size) if _only_reshapes(x, size, stride, storage_offset) else NotImplemented


def _as_strided_scatter(
    x: torch.Tensor, src: torch.Tensor, size: Any, stride: Any, storage_offset: Any = None
) -> Any:
    if not _fills_storage(x) or not _only_reshapes(x, size, stride, storage_offset):
        return NotImplemented
    return torch.ops.aten.copy(x, src.reshape(x.shape))


def _new_empty_strided(x: torch.Tensor, size: Any, stride: Any, **options: Any) -> Any:
    return x.new_empty(size, **options) if _is_row_major(size, stride) else NotImplemented


# Decompositions of the calls that PyTorch adds only to set strides that do not matter, as it does
# after it pools a channels-last image down to one pixel, or for the gradient of a write to a view.
RESHAPES = {
    torch.ops.aten.as_strided.default: _as_strided,
    torch.ops.aten.as_strided_scatter.default: _as_strided_scatter,
    torch.ops.aten.new_empty_strided.default: _new_empty_strided,
}


def _fills_storage(t: torch.Tensor) -> bool:
    size = example(t.untyped_storage().nbytes())
    return size is not None and size == example(t.numel() * t.element_size())


def storage_keepers(graph: Graph) -> set[Node]:
    """The ops that PyTorch must run, because its tracing has added one that reads their storage.

    A write to a view becomes an op such as `slice_scatter`, whose result has a copy of all of its
    first operand's storage.
    """
    keepers = set()
    for node in filter(_is_on_storage, graph.nodes):
        source: Any = node.args[0]
        while source.op == "call_function" and source.all_input_nodes:
            if not is_view(source) and source.target is not operator.getitem:
                value = source.meta.get("val")
                if not isinstance(value, torch.Tensor) or _fills_storage(value):
                    break
                keepers.add(source)
            source = source.all_input_nodes[0]
    return keepers
