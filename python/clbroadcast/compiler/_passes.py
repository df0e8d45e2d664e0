"""Splitting a traced training step into its forward and its backward graph.

PyTorch chooses which values to save, and which the backward pass computes again. Some would come
out differently the second time.
"""

from typing import Any

from torch.fx import GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from .._aten import is_random, leaves
from .._aten._pytorch import (
    functorch_config,
    min_cut_rematerialization_partition,
    written_by_forward,
)
from ._partition import is_item
from ._storage import is_view


def _compute_once(node: Node) -> None:
    for part in (node, *filter(is_item, node.users)):
        part.meta["recompute"] = CheckpointPolicy.MUST_SAVE


def _read_once(node: Node) -> None:
    for user in node.users:
        if is_view(user) or is_item(user):
            _read_once(user)
        elif user.op == "call_function":
            _compute_once(user)


def split_passes(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
    for node in written_by_forward(joint):
        _read_once(node)
    # For a checkpoint PyTorch rewinds the CPU's generator, but its graphs cannot do so with ours.
    for node in joint.graph.nodes:
        if is_random(node.target, node.args, node.kwargs) and leaves(node)[0].device.type == "clb":
            _compute_once(node)
    # PyTorch's merging of equal ops takes two calls of `randn_like(x)` for one. The library merges
    # those that are equal in any case.
    with functorch_config.patch(cse=False):
        return min_cut_rematerialization_partition(joint, *args, **kwargs)
