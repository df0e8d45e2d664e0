"""The back end of `torch.compile(model, backend="clbroadcast")`.

PyTorch hands over graphs of ATen ops. `_aten` spells each op that the library can run,
`_partition` gathers those into as few programs as it can, and `_runtime` runs the programs in turn
with the ops that are left. Where the library might not give eager PyTorch's answer, PyTorch runs.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch

from .._aten import decompositions, leaves
from .._aten._pytorch import aot_autograd, make_boxed_func
from .._devices import device
from ._partition import partition
from ._passes import split_passes
from ._runtime import Plan
from ._storage import RESHAPES, calls_on_storage, shares_storage, written_inputs
from ._transfer import Host, Resident

__all__ = ["backend", "fallbacks"]

_fallbacks: dict[str, str] = {}


def fallbacks(clear: bool = False) -> dict[str, str]:
    """The ops that were left to PyTorch in the graphs compiled so far, each with the reason."""
    found = dict(_fallbacks)
    if clear:
        _fallbacks.clear()
    return found


def _find_clb(values: list[Any]) -> torch.device | None:
    devices = (x.device for x in values if isinstance(x, torch.Tensor))
    return next((where for where in devices if where.type == "clb"), None)


def _compile(module: Any, example_inputs: list[Any], host: Host) -> Callable[..., Any]:
    def compile_graph(graph_module: Any, _: object) -> Any:
        values = [x for node in graph_module.graph.nodes for x in leaves(node)]
        carrier = Resident(home) if (home := _find_clb(values)) else host
        steps, left = partition(graph_module.graph, carrier.context, carrier.home)
        _fallbacks.update(left)
        return make_boxed_func(Plan(graph_module, steps, carrier))

    compiled: Callable[..., Any] = aot_autograd(
        fw_compiler=compile_graph,
        bw_compiler=compile_graph,
        decompositions=decompositions() | RESHAPES,
        partition_fn=split_passes,
        keep_inference_input_mutations=_find_clb(example_inputs) is not None,
    )(module, example_inputs)
    return compiled


def _eager(module: Any, causes: list[str], reason: str) -> Callable[..., Any]:
    _fallbacks.update(dict.fromkeys(causes, f"{reason}, so PyTorch runs its whole graph"))
    forward: Callable[..., Any] = module.forward
    return forward


def backend(
    module: Any,
    example_inputs: list[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """The options are "device", a selector, and "freeze", which keeps weights on the device.

    Both are for the CPU's tensors. A `mode` tunes PyTorch's own compiler, and changes nothing here.
    """
    options = options or {}
    if unknown := set(options) - {"device", "freeze"}:
        raise ValueError(f"the options are 'device' and 'freeze', not {sorted(unknown)}")
    host = Host(device(options.get("device"))._context, bool(options.get("freeze")))
    if calls := calls_on_storage(module):
        return _eager(module, calls, "it addresses storage")
    if not (written := written_inputs(module)):
        return _compile(module, example_inputs, host)

    # A traced write does not reach the other views of an input, and any call may bring some.
    aliased = partial(_eager, module, ["inputs that share storage"], "one may be written")
    if shares_storage(example_inputs, written):
        return aliased()
    compiled = _compile(module, example_inputs, host)
    return lambda *args: (aliased() if shares_storage(args, written) else compiled)(*args)
