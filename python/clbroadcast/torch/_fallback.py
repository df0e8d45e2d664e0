"""Running an op on the CPU, for want of it on the device."""

from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from .._aten import named_arguments
from ._forms import with_tensors

_reasons: dict[str, str] = {}


def fallbacks(clear: bool = False) -> dict[str, str]:
    """The ops that have run on the CPU for tensors on "clb", each with the reason."""
    found = dict(_reasons)
    if clear:
        _reasons.clear()
    return found


def devices_of(values: Any) -> list[torch.device]:
    """Those of the tensors and the `device` arguments, but for the CPU."""
    found = (x.device if isinstance(x, torch.Tensor) else x for x in tree_leaves(values))
    return list(dict.fromkeys(x for x in found if isinstance(x, torch.device) and x.type != "cpu"))


def mixed_devices(first: Any, second: Any) -> RuntimeError:
    return RuntimeError(
        "Expected all tensors to be on the same device, but found at least two devices, "
        f"{first} and {second}!"
    )


def _write_back(op: Any, originals: dict[str, Any], copies: dict[str, Any]) -> None:
    info = torch._C._SchemaInfo(op._schema)  # it knows that batch norm writes, unlike the schema
    for name in filter(info.is_mutable, originals):
        for t, copy in zip(tree_leaves(originals[name]), tree_leaves(copies[name]), strict=True):
            if t is not copy:
                if t.shape != copy.shape:
                    t.set_(t.untyped_storage(), t.storage_offset(), copy.shape, copy.stride())
                t.copy_(copy)


def run_on_cpu(op: Any, reason: str, /, *args: Any, **kwargs: Any) -> Any:
    if op.is_view:
        raise NotImplementedError(f"{op} makes a view, and cannot run on clb")
    device, *others = devices_of((args, kwargs))
    if others:
        raise mixed_devices(device, others[0])
    copies: dict[int, torch.Tensor] = {}
    originals: dict[int, torch.Tensor] = {}

    def to_cpu(x: Any) -> Any:
        if isinstance(x, torch.Tensor) and id(x) not in copies:
            # `cpu` would resolve a lazy conjugate on the device, by an op that may fall back too.
            copies[id(x)] = x if x.is_cpu else torch.empty_like(x, device="cpu").copy_(x)
            originals[id(copies[id(x)])] = x
        return torch.device("cpu") if isinstance(x, torch.device) else copies.get(id(x), x)

    on_cpu = tree_map(to_cpu, (args, kwargs))
    result = op(*with_tensors(op, on_cpu[0]), **on_cpu[1])
    _reasons[str(op)] = reason
    _write_back(op, named_arguments(op, args, kwargs), named_arguments(op, *on_cpu))
    return tree_map_only(
        torch.Tensor, lambda t: originals[id(t)] if id(t) in originals else t.to(device), result
    )
