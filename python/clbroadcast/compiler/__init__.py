"""The back end of `torch.compile(model, backend="clbroadcast")`. Only this package needs PyTorch.

PyTorch hands over graphs of ATen ops. `_translate` spells each op that the library can run,
`_partition` gathers those into as few programs as it can, and `_runtime` runs the programs in turn
with the ops that are left.
"""

from collections.abc import Callable, Mapping
from typing import Any

from functorch.compile import make_boxed_func, min_cut_rematerialization_partition
from torch._dynamo.backends.common import aot_autograd

from .._devices import device
from ._partition import partition
from ._runtime import Host, Plan
from ._translate import decompositions

__all__ = ["backend", "fallbacks"]

_fallbacks: dict[str, str] = {}


def fallbacks(clear: bool = False) -> dict[str, str]:
    """The ops that were left to PyTorch in the graphs compiled so far, each with the reason."""
    found = dict(_fallbacks)
    if clear:
        _fallbacks.clear()
    return found


def backend(
    module: Any,
    example_inputs: list[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """The options are "device", a selector, and "freeze", which keeps weights on the device.

    A `mode` tunes PyTorch's own compiler, and changes nothing here.
    """
    options = options or {}
    if unknown := set(options) - {"device", "freeze"}:
        raise ValueError(f"the options are 'device' and 'freeze', not {sorted(unknown)}")
    host = Host(device(options.get("device"))._context, bool(options.get("freeze")))

    def compile_graph(graph_module: Any, _: object) -> Any:
        steps, left = partition(graph_module.graph, host.context)
        _fallbacks.update(left)
        return make_boxed_func(Plan(graph_module, steps, host))

    compiled: Callable[..., Any] = aot_autograd(
        fw_compiler=compile_graph,
        bw_compiler=compile_graph,
        decompositions=decompositions(),
        partition_fn=min_cut_rematerialization_partition,
    )(module, example_inputs)
    return compiled
