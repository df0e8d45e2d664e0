"""Splitting a traced training step into its forward and its backward graph."""

from typing import Any

from torch.fx import GraphModule
from torch.utils.checkpoint import CheckpointPolicy

from .._aten import is_random, leaves
from .._aten._pytorch import functorch_config, min_cut_rematerialization_partition
from ._partition import is_item


def _save_draws(joint: GraphModule) -> None:
    """A checkpoint would draw again, and PyTorch's graphs cannot rewind the device's generator."""
    for node in joint.graph.nodes:
        if is_random(node.target, node.args, node.kwargs) and leaves(node)[0].device.type == "clb":
            for saved in (node, *filter(is_item, node.users)):
                saved.meta["recompute"] = CheckpointPolicy.MUST_SAVE


def split_passes(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
    _save_draws(joint)
    # PyTorch's merging of equal ops takes two calls of `randn_like(x)` for one. The library merges
    # those that are equal in any case.
    with functorch_config.patch(cse=False):
        return min_cut_rematerialization_partition(joint, *args, **kwargs)
