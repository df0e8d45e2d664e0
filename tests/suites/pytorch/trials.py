"""The kinds of random case. Each draws one, notes it in `log`, and raises Mismatch if it fails."""

from collections.abc import Callable
from random import Random
from typing import Any

import generate
import numpy as np
import oracle
import torch
from bridge import USER_ERRORS, Context, LibraryError
from compare import Mismatch, require, require_close, require_same_op

Log = dict[str, Any]
SIZES_WITH_ZERO = (0, *generate.SMALL_SIZES * 2)
INTEGERS = oracle.DTYPES[1:9]


class Unsettled(Exception):
    """The oracle has no answer that binds us. Another case is drawn instead."""


def _both(
    ctx: Context, log: Log, text: str, inputs: Log, oracle_call: Callable[[str, Log], Any]
) -> tuple[Any, Any] | None:
    """Our result and the oracle's, or None if both refuse."""
    log.update(text=text, **inputs)
    try:
        theirs = oracle_call(text, inputs)
    except oracle.REFUSALS as error:
        if oracle.is_inconclusive(error):
            raise Unsettled from error
        try:
            ctx.evaluate(text, inputs)
        except LibraryError as refusal:
            if refusal.status in USER_ERRORS:
                return None
            raise
        raise Mismatch(f"accepted, though PyTorch says: {error}") from error
    return ctx.evaluate(text, inputs)[0], theirs


def one_op(ctx: Context, rng: Random, log: Log) -> None:
    inputs = generate.tensors(rng, oracle.USUAL_DTYPES, generate.with_edges, SIZES_WITH_ZERO)
    if rng.random() < 0.05:
        inputs["y"] = generate.tensor(rng, torch.float32, generate.shape(rng), generate.ordinary)
    text = generate.any_op(rng, inputs, "x")
    if pair := _both(ctx, log, text, inputs, oracle.binding_answer):
        require_same_op(text, pair[0], *pair[1])


def memory_order(ctx: Context, rng: Random, log: Log) -> None:
    inputs = generate.tensors(rng, [torch.float32], generate.ordinary, (2, 3, 4))
    for name, x in inputs.items():  # PyTorch lets the idle stride of a size of 1 sway the order
        strides = [s * (n > 1) for s, n in zip(x.stride(), x.shape, strict=True)]
        inputs[name] = x.as_strided(x.shape, strides)
    if pair := _both(ctx, log, rng.choice(["x + y", "y * x", "-x"]), inputs, oracle.evaluate):
        ours, theirs = (
            [s for s, n in zip(t.stride(), t.shape, strict=True) if n > 1] for t in pair
        )
        require(ours, theirs, "strides")


def op_chain(ctx: Context, rng: Random, log: Log) -> None:
    """Each op is judged on our own intermediates, and then the fused result on those."""

    def run(text: str, pool: Log) -> Any:
        return oracle.binding_answer(text, pool)[0]

    inputs = generate.tensors(rng, oracle.USUAL_DTYPES, generate.with_edges)
    statements, _ = generate.program(rng, inputs, [generate.any_op], run)
    log.update(text=generate.body(statements), **inputs)
    values = ctx.evaluate(generate.body(statements, list(statements)), inputs)
    pool = {**inputs, **dict(zip(statements, values, strict=True))}
    for name, text in statements.items():
        log["step"] = name
        require_same_op(text, pool[name], *oracle.binding_answer(text, pool))
    log["step"] = "fused"
    require_close(ctx.evaluate(log["text"], inputs)[0], values[-1])


def _require_near(ours: Any, theirs: Any) -> None:
    """For a few steps on values near 1."""
    steps = 4 if theirs.dtype in oracle.HALVES else 32
    tolerance = steps * torch.finfo(theirs.dtype).eps if theirs.is_floating_point() else 0
    require_close(ours, theirs, tolerance, tolerance)


def one_reduction(ctx: Context, rng: Random, log: Log) -> None:
    values = rng.choice([generate.with_ties_and_nans, generate.ordinary])
    inputs = generate.tensors(rng, oracle.USUAL_DTYPES, values, SIZES_WITH_ZERO)
    step = rng.choice([generate.any_reduction] * 3 + [generate.product, generate.view])
    text = step(rng, inputs, "x")
    if ("softmax" in text or "@" in text) and not all(x.numel() for x in inputs.values()):
        inputs = {name: x.float() for name, x in inputs.items()}  # PyTorch checks no empty's dtype
    if pair := _both(ctx, log, text, inputs, oracle.widened_answer):
        _require_near(*pair)


def long_reduction(ctx: Context, rng: Random, log: Log) -> None:
    """Ties, NaNs and infinities, in sizes that fill vectors and work-groups."""
    values = generate.with_ties_and_nans
    sizes = (*generate.AWKWARD_SIZES, 1000, 4099)
    inputs = generate.tensors(rng, oracle.USUAL_DTYPES[1:] + [torch.float32] * 6, values, sizes)
    text = generate.any_reduction(rng, inputs, "x")
    if text.startswith("prod") or inputs["x"].numel() < 64:  # a long product's overflow is luck
        raise Unsettled
    if text.startswith(("var", "std")) and inputs["x"].dtype == torch.float64:
        raise Unsettled  # PyTorch's running variance drifts by hundreds of ULP
    if pair := _both(ctx, log, text, inputs, oracle.widened_answer):
        _require_near(*pair)


def exact_program(ctx: Context, rng: Random, log: Log) -> None:
    """Views, reductions and products of whole numbers, where the order of a sum cannot matter."""

    def run(text: str, pool: Log) -> Any:
        value = oracle.evaluate(text, pool)
        limit = 200 if value.dtype in oracle.HALVES else 5000
        return value if value.numel() and value.double().abs().max() <= limit else None

    dtypes = [dtype for dtype in oracle.USUAL_DTYPES if dtype != torch.float64]
    inputs = generate.tensors(rng, dtypes, generate.small_integers, generate.AWKWARD_SIZES)
    steps = [generate.exact_op] * 3 + [generate.view, generate.exact_reduction, generate.product]
    statements, values = generate.program(rng, inputs, steps, run)
    results = [name for name in statements if rng.random() < 0.2] + list(statements)[-1:]
    log.update(text=generate.body(statements, results), **inputs)
    for name, ours in zip(results, ctx.evaluate(log["text"], inputs), strict=True):
        log["result"] = name
        require_close(ours, values[name])


def python_operators(ctx: Context, rng: Random, log: Log) -> None:
    """Precedence, and arithmetic between plain numbers, which is Python's own."""
    inputs = generate.tensors(rng, [torch.int64, torch.int64, torch.float64], generate.ordinary)
    inputs.update(m=rng.randint(-5, 5), r=rng.uniform(-2, 2))
    text = "x * " + generate.infix(rng, oracle.words("x y m r 1 2 3 7 0.5 0.1"), rng.randint(2, 5))
    log.update(text=text, **inputs)
    try:
        theirs = oracle.evaluate(text, inputs)
    except (*oracle.REFUSALS, ZeroDivisionError) as error:
        raise Unsettled from error
    in_float64 = inputs["x"].dtype == inputs["y"].dtype == torch.float64 and " < " not in text
    tolerance = 1e-13 if in_float64 else 1e-5
    require_close(ctx.evaluate(text, inputs)[0], theirs, tolerance, tolerance)


def repeated_calls(ctx: Context, rng: Random, log: Log) -> None:
    """One thing changes from call to call, and the library's caches must notice."""
    text = rng.choice(["x**n + y", "x*n - y", "(x < n) | (y > x)", "sum(x*y, -1) + n", "x + y"])
    dtypes = [torch.int16, torch.int32, torch.float32, torch.float64]
    inputs = {**generate.tensors(rng, dtypes, generate.small_integers), "n": 2}
    for log["call"] in range(8):
        name = rng.choice("xy")
        x = inputs[name]
        changes = [
            {"n": rng.choice([0, 1, 2, 3, 4, 5, 2.0, 4.0, True, False])},
            {name: generate.tensor(rng, x.dtype, x.shape, generate.small_integers)},
            {name: x.to(rng.choice(dtypes))},
            {name: x.clone()},
            {name: x[None]},
            {"y": inputs["x"]},
        ]
        inputs.update(rng.choice(changes))
        if pair := _both(ctx, log, text, inputs, oracle.evaluate):
            require_close(*pair)


def _their_gradients(statements: dict[str, str], inputs: Log, upstream: Any) -> list[Any]:
    """The value, and then the gradient of each input."""
    pool = {name: x.detach().requires_grad_() for name, x in inputs.items()}
    leaves = list(pool.values())
    try:
        for name, text in statements.items():
            value = pool[name] = oracle.evaluate(text, pool)
        grads = torch.autograd.grad(value, leaves, upstream.to(value), materialize_grads=True)
    except oracle.REFUSALS as error:
        raise Unsettled from error
    return [value, *grads]


def gradient_at_kinks(ctx: Context, rng: Random, log: Log) -> None:
    inputs = generate.tensors(rng, [torch.float64], generate.small_integers)
    text = rng.choice([generate.any_op] * 2 + [generate.any_reduction])(rng, inputs, "x")
    try:
        value = oracle.evaluate(text, inputs)
    except oracle.REFUSALS as error:
        raise Unsettled from error
    lacks_freedom = text.startswith(("var", "std")) and not value.isfinite().all()
    if value.dtype != torch.float64 or lacks_freedom:
        raise Unsettled
    upstream = generate.tensor(rng, value.dtype, value.shape, generate.ordinary)
    log.update(text=text, upstream=upstream, **inputs)
    theirs = _their_gradients({"t": text}, inputs, upstream)[1:]
    for ours, expected in zip(ctx.gradients(text, inputs, "xyz", upstream), theirs, strict=True):
        require_close(ours, expected, 1e-12, 1e-12)


def gradient_across_dtypes(ctx: Context, rng: Random, log: Log) -> None:
    inputs = generate.tensors(rng, oracle.DTYPES[9:], generate.small_integers, SIZES_WITH_ZERO)
    forms = ["x*y + z", "maximum(x, y) * z", "sum(x*y, -1)", "where(z > 0, x, y)", "float16(x) - y"]
    text = rng.choice(forms)
    upstream = rng.choice([1, -2.0, 0.5])
    log.update(text=text, upstream=upstream, **inputs)
    whole = torch.full_like(oracle.evaluate(text, inputs), upstream)
    theirs = _their_gradients({"t": text}, inputs, whole)[1:]
    for ours, expected in zip(ctx.gradients(text, inputs, "xyz", upstream), theirs, strict=True):
        _require_near(ours, expected)


def smooth_program(ctx: Context, rng: Random, log: Log) -> None:
    """The value and the gradients of any float ops, views, reductions and products."""

    def run(text: str, pool: Log) -> Any:
        value = oracle.evaluate(text, pool)
        usable = value.dtype == torch.float64 and value.numel() and value.abs().max() < 100
        return value if usable else None

    inputs = generate.tensors(rng, [torch.float64], generate.ordinary, (1, 2, 3, 4, 5, 17))
    steps = [generate.any_op] * 4 + [generate.view, generate.any_reduction] * 2 + [generate.product]
    statements, values = generate.program(rng, inputs, steps, run)
    value = values.popitem()[1]
    upstream = generate.tensor(rng, value.dtype, value.shape, generate.ordinary)
    log.update(text=generate.body(statements), upstream=upstream, **inputs)
    theirs = _their_gradients(statements, inputs, upstream)

    # A result that hangs on the rounding, as floor(sum(softmax(x))) does, has no one right value.
    coarse = _their_gradients(statements, {name: x.float() for name, x in inputs.items()}, upstream)
    if not all(
        torch.allclose(a.double(), b, 1e-3, 1e-3) for a, b in zip(coarse, theirs, strict=True)
    ):
        raise Unsettled
    ours = ctx.evaluate(log["text"], inputs) + ctx.gradients(log["text"], inputs, "xyz", upstream)
    for log["result"], (a, b) in enumerate(zip(ours, theirs, strict=True)):
        require_close(a, b, 1e-9, 1e-9)


def named_dimensions(ctx: Context, rng: Random, log: Log) -> None:
    def named(rank: int) -> Any:
        names = rng.choice([["N", "C", "H"][3 - rank :], rng.sample(["N", "C", "H", "W"], rank)])
        x = generate.tensor(rng, torch.float32, [2] * rank, generate.ordinary)
        return x.refine_names(*(name if rng.random() < 0.8 else None for name in names))

    inputs = {"x": named(rng.randint(1, 3)), "y": named(rng.randint(0, 3))}
    one, two = (f'"{name}"' for name in rng.sample(["N", "C", "H"], 2))
    order = ", ".join(f'"{name}"' for name in rng.sample(["N", "C", "H", "W"], 4))
    forms = ["x + y", "exp(x) * y", "x < y", "x @ y", "y.align_as(x) * x", f"x.align_to({order})"]
    forms += [f"sum(x * y, {one})", f"mean(x, ({one}, {two}), keepdim=True)", f"softmax(x, {one})"]
    forms += [f"transpose(x, {one}, {two})", f"select(x, {one}, 1)", "x[0]", "x[1:]", "sum(x, -1)"]

    def run(text: str, pool: Log) -> Any:
        value = oracle.evaluate(text, pool)
        return value.rename(*value.names)  # matmul can repeat a name, which this refuses

    if pair := _both(ctx, log, rng.choice(forms), inputs, run):
        _require_near(*pair)


def integers_against_numpy(ctx: Context, rng: Random, log: Log) -> None:
    """What PyTorch lacks: the wide unsigned dtypes, negative steps, and division by zero."""

    def binary(rng: Random, pool: Log, x: str) -> str:
        operator = rng.choice(oracle.words("+ - * // % & | ^ << >> < >= =="))
        return f"{x} {operator} {rng.choice([*pool])}"

    def run(text: str, pool: Log) -> Any:
        with np.errstate(all="ignore"):
            value = oracle.evaluate(text, pool)
        kinds = {str(pool[name].dtype) for name in text.split() if name in pool}
        clash = "uint64" in kinds and any(kind.startswith("int") for kind in kinds)
        return None if clash or value.ndim == 0 or "bool" in kinds else value

    inputs = generate.tensors(rng, INTEGERS, generate.with_edges, (1, 2, 3, 5, 17))
    inputs = {name: x if x.dim() else x[None] for name, x in inputs.items()}
    arrays = {name: x.numpy() for name, x in inputs.items()}
    statements, values = generate.program(rng, arrays, [binary, generate.subscript_backwards], run)
    theirs = values.popitem()[1]
    log.update(text=generate.body(statements), **inputs)
    require_close(ctx.evaluate(log["text"], inputs)[0], torch.from_numpy(theirs.copy()))


def overlap_against_numpy(ctx: Context, rng: Random, log: Log) -> None:
    """NumPy, unlike PyTorch, reads every input before it writes."""
    side = rng.choice([2, 3, 5, 20])
    whole = torch.arange(4 * side * side, dtype=torch.int32).reshape(2 * side, 2 * side)

    def window() -> Any:
        rows, columns = (slice(rng.randint(0, 1), None, rng.randint(1, 2)) for _ in range(2))
        part = whole[rows, columns][:side, :side]
        return part.T if rng.random() < 0.3 else part

    target, source = window(), window()
    inputs = {"x": target, "y": rng.choice([source, source, source[:, :1], source[1]])}
    log.update(text="x - y, into x", **inputs)
    ours = ctx.evaluate_into(target, "x - y", inputs)
    np.subtract(target.numpy(), inputs["y"].numpy(), out=target.numpy())
    require_close(ours, whole.flatten())
