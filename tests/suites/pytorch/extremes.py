"""Trials of extreme values: signed zeros, and gradients that must keep their digits."""

from random import Random

import generate
import oracle
import torch
from bridge import Context
from compare import require, require_close
from trials import Log, Unsettled


def sum_of_negative_zeros(ctx: Context, rng: Random, log: Log) -> None:
    """-0 equals 0, so the other trials cannot see its sign."""
    x = -torch.zeros(generate.shape(rng, (1, 1, 1, 2, 3)), dtype=rng.choice(oracle.DTYPES[9:]))
    inputs = {"x": x, "y": torch.ones(x.shape[-1:], dtype=x.dtype)}
    step = generate.reduction_of(oracle.words("sum nansum mean nanmean sum_to_size"))
    text = "x @ y" if x.dim() and rng.random() < 0.2 else step(rng, inputs, "x")
    log.update(text=text, **inputs)
    ours, theirs = ctx.evaluate(text, inputs)[0], oracle.evaluate(text, inputs)
    require_close(ours, theirs)
    require(ours.signbit().tolist(), theirs.signbit().tolist(), "signs")


def _check_gradient_in_float64(
    ctx: Context, log: Log, text: str, x: torch.Tensor, floor: float
) -> None:
    """In float64 PyTorch has range and digits to spare for values of float32."""
    log.update(text=text, x=x)
    wide = x.double().requires_grad_()
    (theirs,) = torch.autograd.grad(oracle.evaluate(text, {"x": wide}).sum(), wide)
    ours = ctx.gradients(text, {"x": x}, "x", 1)[0]
    tolerance = 40 * torch.finfo(x.dtype).eps
    absolute = tolerance * floor * theirs.abs().mean().item() + torch.finfo(x.dtype).tiny
    require_close(ours, theirs.float(), tolerance, absolute)


def gradient_of_extreme_product(ctx: Context, rng: Random, log: Log) -> None:
    """A row's factors are all small or all large, so that no order of them is luckier."""

    def row(length: int) -> list[float]:
        direction = rng.choice([-1, 1])
        values = [
            rng.choice([-1, 1]) * 10 ** (direction * rng.uniform(0, 30)) for _ in range(length)
        ]
        return [0.0 if direction < 0 and rng.random() < 0.1 else value for value in values]

    length = rng.randint(2, 5)
    x = torch.tensor([row(length) for _ in range(3)])
    _check_gradient_in_float64(ctx, log, "prod(x, 1)", x, 0)


def gradient_of_spread(ctx: Context, rng: Random, log: Log) -> None:
    """Far from zero, and with an outlier in any place."""
    x = generate.ordinary(rng, torch.float32, rng.choice([3, 100, 20001]))
    x += rng.choice([0, 0, 1e3, -1e5])
    x[rng.choice([0, 0, -1, 1])] += rng.choice([0, 9999, -1e6])
    if x.min() == x.max():
        raise Unsettled
    _check_gradient_in_float64(ctx, log, rng.choice(["var(x)", "std(x)"]), x, 1)
