"""Evaluating the user's own text, on NumPy arrays or on tensors."""

from typing import Any

import numpy as np

from . import _arrays, _core
from ._devices import Device, DeviceLike
from ._devices import device as find_device
from ._operation import Args, anchor, find_context, infer, one_or_tuple, parse, refuse_in_trace


def _operand(context: _core.Context, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, float):
        return float(value)
    if isinstance(value, (_core.Tensor, int)):
        return value
    return _arrays.lend(context, np.asanyarray(value), read_only=True)


def _bind(
    source: str, named: dict[str, Any], where: DeviceLike, out: Any = None
) -> tuple[_core.Expression, Args, _core.Context]:
    context = find_context([*named.values(), out]) or find_device(where)._context
    if where is not None and find_device(where) != Device(context):
        raise ValueError(f"the tensors are on {Device(context)}, not on {where!r}; use .to()")
    values = {name: _operand(context, value) for name, value in named.items()}
    if not any(isinstance(value, _core.Tensor) for value in values.values()):
        values["_anchor"] = anchor(context)
    expression = parse(source, tuple(values))
    names = expression.parameters()
    if missing := [name for name in names if name not in values]:
        raise TypeError(f"the expression also needs the operands {', '.join(missing)}")
    return expression, tuple(values[name] for name in names), context


def _fill(expression: _core.Expression, operands: Args, context: _core.Context, out: Args) -> None:
    """Computes into arrays or tensors."""
    for x in (x for x in out if not isinstance(x, _core.Tensor)):
        if not (isinstance(x, np.ndarray) and x.flags.behaved and x.dtype.isnative):
            raise TypeError("out= takes tensors, or writable arrays of aligned, native elements")
    targets = [
        _arrays.lend(context, x, read_only=False) if isinstance(x, np.ndarray) else x for x in out
    ]
    expression.evaluate_into(tuple(targets), operands)


def evaluate(source: str, /, *, out: Any = None, device: DeviceLike = None, **operands: Any) -> Any:
    """Runs a formula, or a whole function, on operands that are given by name.

    With NumPy arrays the results are NumPy arrays, and nothing is copied where the device shares
    the host's memory. If any operand is a tensor, they are tensors. Several make a tuple.
    """
    refuse_in_trace("call evaluate; write the formula in Python")
    expression, values, context = _bind(source, operands, device, out)
    if out is not None:
        _fill(expression, values, context, out if isinstance(out, tuple) else (out,))
        return out
    if any(isinstance(value, _core.Tensor) for value in operands.values()):
        return one_or_tuple(expression.evaluate(values))
    arrays = tuple(_arrays.allocate(*layout) for layout in infer(expression, values))
    _fill(expression, values, context, arrays)
    return one_or_tuple(arrays)


def explain(source: str, /, *, device: DeviceLike = None, **operands: Any) -> str:
    """Tells how `evaluate` would run the text: its shapes, stages and loops."""
    expression, values, _ = _bind(source, operands, device)
    return expression.explain(values)
