"""Ways to write ops through simpler ones, for the ops that the library lacks."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from ._pytorch import core_aten_decompositions, get_decompositions
from ._spelling import covers

aten = torch.ops.aten
Rule = Callable[..., Any]

# The statistics that these return have a dtype and a shape that depend on the device. Our defs give
# those of a GPU, which in float32 and float64, and in training, are the CPU's too.
_NORMS = (
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten.native_group_norm,
    aten.native_layer_norm,
)


def _where_the_cpu_differs(op: Any, rule: Rule) -> Rule:
    names = [parameter.name for parameter in op._schema.arguments]

    def decompose(x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        is_training = dict(zip(names[1:], args, strict=False)).get("training", True)
        if x.device.type == "cpu" and (x.element_size() < 4 or not is_training):
            return rule(x, *args, **kwargs)
        return NotImplemented

    return decompose


def _with_value(function: Rule) -> Rule:
    return lambda x, a, b, value=1: function(x, a, b, value=value)


# What a _foreach_ op does to one tensor, where that is not the function of its name.
_FOR_ONE: dict[str, Rule] = {
    "addcdiv": _with_value(torch.addcdiv),
    "addcmul": _with_value(torch.addcmul),
    "copy": aten.copy,
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "norm": torch.linalg.vector_norm,
    "zero": torch.zeros_like,
}


def _for_each(function: Rule) -> Rule:
    def decompose(*args: Any, **kwargs: Any) -> Any:
        count = max(len(x) for x in args if isinstance(x, (list, tuple)))
        columns = [x if isinstance(x, (list, tuple)) else [x] * count for x in args]
        return [function(*row, **kwargs) for row in zip(*columns, strict=True)]

    return decompose


def _foreach_rules() -> dict[Any, Rule]:
    rules = {}
    for name in (name[9:] for name in dir(torch) if name.startswith("_foreach_")):
        if name.endswith("_") or not (name in _FOR_ONE or hasattr(torch, name)):
            continue
        packet = getattr(aten, f"_foreach_{name}")
        for overload in packet.overloads():
            packs_numbers = name.startswith("addc") and overload == "Tensor"
            if not overload.endswith("out") and not packs_numbers:
                function = _FOR_ONE.get(name) or getattr(torch, name)
                rules[getattr(packet, overload)] = _for_each(function)
    return rules


@functools.cache
def decompositions() -> dict[Any, Rule]:
    """A rule may return NotImplemented, which leaves that call as it is."""
    table = dict(core_aten_decompositions().items())
    table |= get_decompositions([aten._native_batch_norm_legit_no_training])
    table = {op: rule for op, rule in table.items() if not covers(op)}
    for op, rule in get_decompositions(_NORMS).items():
        table[op] = _where_the_cpu_differs(op, rule) if covers(op) else rule
    return table | _foreach_rules()
