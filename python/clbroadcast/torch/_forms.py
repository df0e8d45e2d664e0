"""What an op's schema tells: its numbers, what it writes, and the op that returns that instead."""

import functools
from typing import Any

import torch

aten = torch.ops.aten

_OPTIONS = ("dtype", "layout", "device", "pin_memory")  # an `out` stands for these


def name_of(op: Any) -> str:
    return str(op.overloadpacket.__name__)


def has_kernel(op: Any, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key))


def overloads(name: str) -> list[Any]:
    """Those that the dispatcher knows, and not TorchScript's."""
    packet = getattr(aten, name, None)
    found = [getattr(packet, overload) for overload in packet.overloads()] if packet else []
    return [op for op in found if torch._C._dispatch_has_kernel(op.name())]


def outs(op: Any) -> list[str]:
    return [parameter.name for parameter in op._schema.arguments if parameter.is_out]


def is_in_place(op: Any) -> bool:
    return name_of(op).endswith("_") and not name_of(op).endswith("__")


def _inputs(op: Any, ignored: tuple[str, ...]) -> list[tuple[str, str]]:
    parameters = (p for p in op._schema.arguments if not p.is_out and p.name not in ignored)
    return [(p.name if p.kwarg_only else "", str(p.type)) for p in parameters]


@functools.cache
def functional(op: Any) -> Any:
    """The op that returns what `op` writes in place or to `out`, if there is one; or else `op`."""
    if not is_in_place(op) and not outs(op):
        return op
    name = name_of(op).removesuffix("_")
    candidates = [x for x in (*overloads(name), *overloads(f"{name}_functional")) if not outs(x)]
    for ignored in (), _OPTIONS:
        for candidate in candidates:
            if _inputs(candidate, ignored) == _inputs(op, ()):
                return candidate
    return None


def left_out(op: Any, count: int) -> tuple[Any, ...]:
    """The defaults of `op`, after `count` arguments, for which its functional form has none."""
    pairs = zip(op._schema.arguments, functional(op)._schema.arguments, strict=False)
    needed = [ours for ours, its in pairs if not its.kwarg_only and not its.has_default_value()]
    return tuple(parameter.default_value for parameter in needed[count:])


def with_tensors(op: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """A kernel gets a number where PyTorch has wrapped one, but few ops take it back so."""
    if torch._C._should_allow_numbers_as_tensors(name_of(op)):
        return args
    other = next((x for x in args if isinstance(x, torch.Tensor)), None)
    return tuple(
        torch.tensor(x, dtype=None if other is None else torch.result_type(other, x), device="cpu")
        if isinstance(x, (int, float, complex)) and str(parameter.type) == "Tensor"
        else x
        for x, parameter in zip(args, op._schema.arguments, strict=False)
    )


def numbers(op: Any) -> set[int | str]:
    """The positions and keywords of the parameters whose numbers are computed with."""
    if name_of(op) in ("arange", "range"):  # theirs decide a size
        return set()
    kinds = ("number", "Optional[number]", "Tensor")
    places = enumerate(op._schema.arguments)
    return {p.name if p.kwarg_only else i for i, p in places if str(p.type) in kinds}
