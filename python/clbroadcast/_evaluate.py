"""Evaluating the user's own text, on NumPy arrays or on tensors."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _core
from ._devices import Device, DeviceLike
from ._devices import device as find_device
from ._operation import Args, anchor, find_context, infer, one_or_tuple, parse, refuse_in_trace


@dataclass(frozen=True)
class InOut:
    """What `inout` returns."""

    value: _core.Tensor | _arrays.Array


def inout(value: _core.Tensor | _arrays.Array) -> InOut:
    """Marks a tensor or a NumPy array as an operand that `evaluate` may write, in place."""
    if not isinstance(value, (_core.Tensor, np.ndarray)):
        raise TypeError(f"inout takes a tensor or a NumPy array, not a {type(value).__name__}")
    return InOut(value)


def _operand(context: _core.Context, value: Any) -> Any:
    if isinstance(value, InOut):
        return _target(context, value.value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, float):
        return float(value)
    if isinstance(value, complex):
        return complex(value)
    if isinstance(value, (_core.Tensor, int)):
        return value
    return _arrays.lend(context, np.asanyarray(value), read_only=True)


def _target(context: _core.Context, value: Any) -> Any:
    return value if isinstance(value, _core.Tensor) else _arrays.lend_to_write(context, value)


class _Bound(NamedTuple):
    expression: _core.Expression
    operands: Args
    written: list[int]  # the positions of those that came through `inout`
    context: _core.Context
    has_tensors: bool


def _bind(source: str, named: dict[str, Any], where: DeviceLike, out: Any = None) -> _Bound:
    given = [value.value if isinstance(value, InOut) else value for value in named.values()]
    context = find_context([*given, out]) or find_device(where)._context
    if where is not None and find_device(where) != Device(context):
        raise ValueError(f"the tensors are on {Device(context)}, not on {where!r}; use .to()")
    values = {name: _operand(context, value) for name, value in named.items()}
    if not any(isinstance(value, _core.Tensor) for value in values.values()):
        values["_anchor"] = anchor(context)
    expression = parse(source, tuple(values))
    names = expression.parameters()
    if missing := [name for name in names if name not in values]:
        raise TypeError(f"the expression also needs the operands {', '.join(missing)}")
    written = [i for i, name in enumerate(names) if isinstance(named.get(name), InOut)]
    has_tensors = any(isinstance(value, _core.Tensor) for value in given)
    return _Bound(expression, tuple(values[name] for name in names), written, context, has_tensors)


def _fill(call: _Bound, out: Args) -> None:
    """Computes into arrays or tensors."""
    targets = tuple(_target(call.context, x) for x in out)
    call.expression.evaluate_into(targets, call.operands, call.written)


def evaluate(source: str, /, *, out: Any = None, device: DeviceLike = None, **operands: Any) -> Any:
    """Runs a formula, or a whole function, on operands that are given by name.

    With NumPy arrays the results are NumPy arrays, and nothing is copied where the device shares
    the host's memory. If any operand is a tensor, they are tensors. Several make a tuple. The text
    may write an operand that is passed as `inout(x)`, and then needs no result.
    """
    refuse_in_trace("call evaluate; write the formula in Python")
    call = _bind(source, operands, device, out)
    if out is not None:
        _fill(call, out if isinstance(out, tuple) else (out,))
        return out
    layouts = [] if call.has_tensors else infer(call.expression, call.operands, call.written)
    if not layouts:
        results = call.expression.evaluate(call.operands, call.written)
        return one_or_tuple(results) if results else None
    arrays = tuple(_arrays.allocate(*layout) for layout in layouts)
    _fill(call, arrays)
    return one_or_tuple(arrays)


def explain(source: str, /, *, device: DeviceLike = None, **operands: Any) -> str:
    """Tells how `evaluate` would run the text: its shapes, stages and loops."""
    call = _bind(source, operands, device)
    return call.expression.explain(call.operands, call.written)
