"""The ops of the optimisers' `fused=True` and of `GradScaler`. None waits for the device."""

import functools
import math
from typing import Any

import torch

import clbroadcast as clb

from ._fallback import devices_of, mixed_devices
from ._memory import unwrap

aten = torch.ops.aten


def _ours(*values: Any) -> list[Any]:
    """A learning rate may be a number, or a tensor on either side."""
    return [
        x if not isinstance(x, torch.Tensor) else x.item() if x.is_cpu else unwrap(x)
        for x in values
    ]


def _rows(*columns: list[torch.Tensor]) -> list[list[Any]]:
    """The tensors of each parameter, with None for a list that is empty."""
    rows = list(zip(*(column or [None] * len(columns[0]) for column in columns), strict=True))
    for row in rows:
        if any(t is not None and t.device != row[0].device for t in row):
            raise mixed_devices(*(*devices_of(row), "cpu")[:2])
    return [_ours(*row) for row in rows]


def _wide(x: Any) -> Any:
    return x.float() if x.element_size() < 4 else x


def _assign(found_inf: Any, *pairs: tuple[Any, Any]) -> None:
    for target, value in pairs:
        target.copy_(value if found_inf is None else clb.where(found_inf.sum() == 1, target, value))


def _unscaled(grad: Any, scaler: Any, maximize: bool) -> Any:
    wide, (scale, found_inf) = _wide(grad), scaler
    if scale is not None:
        wide = wide / scale.sum()
        _assign(found_inf, (grad, wide))
    return -wide if maximize else wide


@clb.fuse
def _adam_step(tensors: Any, numbers: Any, scaler: Any, decouples: bool, maximize: bool) -> None:
    weight, grad, mean, square, most, step = tensors
    rate, decay, eps, (rest1, log1), (rest2, log2) = numbers
    g, w = _unscaled(grad, scaler, maximize), _wide(weight)
    g, w = (g, w * (1 - rate * decay)) if decouples else (g + decay * w, w)
    m, v = clb.lerp(_wide(mean), g, rest1), clb.lerp(_wide(square), g * g, rest2)
    top = v if most is None else clb.maximum(most, v)
    bias1, bias2 = (-clb.expm1(step.to(w.dtype) * log) for log in (log1, log2))
    w = w - rate / bias1 * m / ((top / bias2).sqrt() + eps)
    _assign(
        scaler[1], (weight, w), (mean, m), (square, v), *([] if most is None else [(most, top)])
    )


def _adam(decouples: bool, /, *lists: Any, **options: Any) -> None:
    """A beta goes as its distance from 1 and its logarithm, which float32 holds more exactly."""
    betas = [(1 - b, math.log(b) if b else -math.inf) for b in (options["beta1"], options["beta2"])]
    numbers = *_ours(options["lr"]), options["weight_decay"], options["eps"], *betas
    scaler = _ours(options.get("grad_scale"), options.get("found_inf"))
    for tensors in _rows(*lists[:4], lists[4] if options["amsgrad"] else [], lists[5]):
        _adam_step(tensors, numbers, scaler, decouples, options["maximize"])


@clb.fuse
def _sgd_step(tensors: Any, numbers: Any, scaler: Any, flags: Any) -> None:
    (weight, grad, velocity), (rate, decay, momentum, dampening) = tensors, numbers
    maximize, is_first, nesterov = flags
    g = _unscaled(grad, scaler, maximize) + decay * _wide(weight)
    if velocity is not None:
        v = g if is_first else momentum * _wide(velocity) + (1 - dampening) * g
        _assign(scaler[1], (velocity, v))
        g = g + momentum * v if nesterov else v
    _assign(scaler[1], (weight, weight - rate * g))


def _sgd(*lists: Any, **options: Any) -> None:
    numbers = _ours(*(options[key] for key in ("lr", "weight_decay", "momentum", "dampening")))
    scaler = _ours(options.get("grad_scale"), options.get("found_inf"))
    flags = options["maximize"], options["is_first_step"], options["nesterov"]
    for tensors in _rows(*lists):
        _sgd_step(tensors, numbers, scaler, flags)


@clb.fuse
def _unscale_one(grad: Any, found_inf: Any, factor: Any) -> None:
    found_inf.masked_fill_(~grad.isfinite().all(), 1)
    grad.copy_(_wide(grad) * factor.sum())


def _unscale(grads: list[torch.Tensor], found_inf: torch.Tensor, factor: torch.Tensor) -> None:
    for grad in grads:
        _unscale_one(unwrap(grad), unwrap(found_inf), unwrap(factor))


def _update_scale(
    scale: Any, streak: Any, found_inf: Any, growth: float, backoff: float, interval: int
) -> Any:
    overflowed = found_inf.sum() != 0
    is_due, grown = streak + 1 == interval, scale * growth
    streak.copy_(torch.where(overflowed | is_due, 0, streak + 1))
    kept = torch.where(is_due & grown.isfinite(), grown, scale)
    return scale.copy_(torch.where(overflowed, scale * backoff, kept))


_STEPS = {
    aten._fused_adam_: functools.partial(_adam, False),
    aten._fused_adamw_: functools.partial(_adam, True),
    aten._fused_sgd_: _sgd,
}
KERNELS = {
    aten._amp_foreach_non_finite_check_and_unscale_.default: _unscale,
    aten._amp_update_scale_.default: _update_scale,
    **{op: step for ops, step in _STEPS.items() for op in (ops.default, ops.tensor_lr)},
}
