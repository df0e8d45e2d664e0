"""The parts of PyTorch that we need and that PyTorch is free to change."""

from typing import Any

import torch

__all__ = [
    "aot_autograd",
    "core_aten_decompositions",
    "example",
    "functorch_config",
    "get_decompositions",
    "is_copy_on_write",
    "lazy_clone",
    "make_boxed_func",
    "min_cut_rematerialization_partition",
    "statically_known_true",
    "written_by_forward",
]

if torch.__version__ < (2, 10):
    raise ImportError(f"clbroadcast needs PyTorch 2.10 or later, and this is {torch.__version__}")

try:
    from functorch.compile import make_boxed_func, min_cut_rematerialization_partition
    from torch import _lazy_clone as lazy_clone
    from torch._C import _is_cow_tensor as is_copy_on_write
    from torch._decomp import core_aten_decompositions, get_decompositions
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch import config as functorch_config
    from torch._functorch._aot_autograd.descriptors import InputMutationAOTOutput
    from torch.fx.experimental.symbolic_shapes import statically_known_true
except ImportError as error:
    raise ImportError(
        f"clbroadcast does not support PyTorch {torch.__version__} "
        f"({error}); upgrade clbroadcast, or install an earlier PyTorch"
    ) from error


def written_by_forward(joint: Any) -> list[Any]:
    """The inputs of a traced training step that its forward pass changes. The graph writes some
    itself, and returns the new values of the others."""
    graph = joint.graph
    writes = graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
    results = graph.output_node().meta["desc"]
    returned = [x.mutated_input for x in results if isinstance(x, InputMutationAOTOutput)]
    return [
        *(x.args[0] for x in writes if x.meta.get("partitioner_tag") != "must_be_in_backward"),
        *(x for x in graph.find_nodes(op="placeholder") if x.meta.get("desc") in returned),
    ]


def example(size: Any) -> int | None:
    """A size as it was while tracing, or None if it depends on a tensor's values."""
    hint: int | None = size.node.hint if isinstance(size, torch.SymInt) else size
    return hint
