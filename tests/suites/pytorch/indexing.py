"""Random cases of indexing, scatters, scans, sorting and joining, and of Python's statements."""

import ast
from random import Random
from typing import Any

import generate
import generate_indexing
import oracle
import torch
from bridge import Context, LibraryError
from compare import Mismatch, require, require_close
from trials import SIZES_WITH_ZERO, Log, Unsettled

DTYPES = [torch.bool, torch.uint8, torch.int32, torch.int64, torch.float32, torch.float64]


def _run(text: str, inputs: Log) -> Any:
    """What Python makes of statements that end in an expression."""
    module = ast.parse(text)
    last = ast.Expression(module.body.pop().value)
    scope = {"torch": torch, "F": torch.nn.functional, **inputs}
    try:
        exec(compile(module, "statements", "exec"), scope)
        return eval(compile(last, "result", "eval"), scope)
    except oracle.REFUSALS as error:
        raise Unsettled from error


def _compare(ctx: Context, rng: Random, log: Log, text: str, pool: Log) -> None:
    """Compares the value, and in float64 the gradient of each float operand."""
    names = {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}
    inputs = {name: x for name, x in pool.items() if name in names}
    log.update(text=text, **inputs)
    leaves = {n: x.detach().requires_grad_(x.dtype == torch.float64) for n, x in inputs.items()}
    value = _run(text, leaves)
    tolerance = 1e-9 if value.dtype == torch.float64 else 1e-5
    require_close(ctx.evaluate(text, inputs)[0], value, tolerance, tolerance)

    wrt = [name for name, x in leaves.items() if x.requires_grad]
    is_finite = all(x.isfinite().all() for x in (value, *inputs.values()))
    if not (value.requires_grad and is_finite):
        return
    upstream = log["upstream"] = generate.tensor(rng, value.dtype, value.shape, generate.ordinary)
    try:
        theirs = torch.autograd.grad(
            value, [leaves[name] for name in wrt], upstream, materialize_grads=True
        )
    except oracle.REFUSALS as error:
        raise Unsettled from error
    ours = ctx.gradients(text, inputs, wrt, upstream)
    for log["gradient"], a, b in zip(wrt, ours, theirs, strict=True):
        require_close(a, b, tolerance, tolerance)


def _operand(rng: Random, values: generate.Values, sizes: tuple[int, ...]) -> Log:
    dtype = rng.choice(DTYPES + [torch.float64] * 4)
    return {"x": generate.tensor(rng, dtype, generate.shape(rng, sizes), values)}


def one_indexing_call(ctx: Context, rng: Random, log: Log) -> None:
    """With ties, NaNs, repeated indices and dimensions of size 0."""
    pool = _operand(rng, generate.with_ties_and_nans, SIZES_WITH_ZERO)
    _compare(ctx, rng, log, rng.choice(generate_indexing.STEPS)(rng, pool, "x"), pool)


def long_indexing_call(ctx: Context, rng: Random, log: Log) -> None:
    """In sizes that fill vectors and work-groups."""
    pool = _operand(rng, generate.small_integers, (*generate.AWKWARD_SIZES, 1000, 4099))
    if pool["x"].numel() < 64:
        raise Unsettled
    text = rng.choice(generate_indexing.STEPS)(rng, pool, "x")
    if "unfold" in text and _run(text, pool).numel() > 100000:
        raise Unsettled
    _compare(ctx, rng, log, text, pool)


def indexing_program(ctx: Context, rng: Random, log: Log) -> None:
    """Several calls among views, ops and reductions. Whole numbers keep every tie exact."""
    pool = {"x": generate.tensor(rng, torch.float64, generate.shape(rng), generate.small_integers)}
    lines, latest, length = [], "x", rng.randint(2, 5)
    while len(lines) < length:
        plain = [f"{latest} * 2 - 1", f"{latest}.sum(-1)", f"{latest}.flip(0)", f"{latest}.mT"]
        step = rng.choice(generate_indexing.STEPS)
        text = rng.choice(plain) if rng.random() < 0.3 else step(rng, pool, latest)
        try:
            value = _run(text, pool)
        except Unsettled:
            continue
        is_whole = value.dtype == torch.float64 and value.eq(value.round()).all()
        if is_whole and "logcumsumexp" not in text and 0 < value.numel() < 5000:
            latest = f"t{len(lines)}"
            pool[latest] = value
            lines.append(f"{latest} = {text}")
    operands = {name: x for name, x in pool.items() if not name.startswith("t")}
    _compare(ctx, rng, log, "\n".join([*lines, latest]), operands)


def _assignment(rng: Random, pool: Log) -> str:
    """A statement that writes to `y`, which has the shape of `x`."""
    if rng.random() < 0.2:
        return f"y[{generate_indexing.mask_key(rng, pool, 'x')}] = {rng.randint(0, 3)}"
    key = generate_indexing.key(rng, pool, "x", rng.choice([0, 0.5]))
    sizes = generate.shape_within(rng, _run(f"x[{key}]", pool).shape)
    name = f"v{len(pool)}"
    pool[name] = generate.tensor(rng, pool["x"].dtype, sizes, generate.small_integers)
    # Of equal indices PyTorch keeps the last in memory, which only so is the last by position.
    pool.update({n: t.contiguous() for n, t in pool.items() if n != "x"})
    return f"y[{key}] {rng.choice(['=', '=', '+=', '-='])} {rng.choice([name, name, '2'])}"


def subscript_assignment(ctx: Context, rng: Random, log: Log) -> None:
    pool = _operand(rng, generate.small_integers, SIZES_WITH_ZERO)
    lines = [_assignment(rng, pool) for _ in range(rng.randint(1, 3))]
    _compare(ctx, rng, log, "\n".join(["y = x.clone()", *lines, "y"]), pool)


def _block(rng: Random, pool: Log, depth: int) -> list[str]:
    """Statements that change `y` and the integer `k`, and add to the list `kept`."""
    n = rng.randint(0, 3)
    simple = [f"y = y * 2 - x.roll(k + {n}, -1)", f"y = blend(y, x, {n})", "y = blend(b=y, a=x)"]
    simple += ["y += k", f"k = (k * 2 + {n}) % 5", "kept.append(y * k)", "y, z = z + x, y * 1"]
    simple += ["y[..., k % y.size(-1)] = k", "y = sum(y * j for j in range(1, 3))"]
    simple += ["y = y.cumsum(0) if k % 2 else -y", "y = torch.stack([row + k for row in y])"]
    simple += ["first, *rest = y.unbind(-1); y = torch.stack(rest + [first], -1)"]
    simple += [f"y = (lambda t, s={n}: t * s + k)(y)", "y, z = map(torch.neg, (z, y))"]
    simple += [f"table[{n}] = y * 1", "y = blend(**{'a': y, 'b': table.get(k, x)})"]
    simple += ["y = y + sum(t * j for j, t in table.items())", f"y[y > {n}] -= k"]
    simple += [f"y[x < {n}] = z[x < {n}] * 2 + x[x < {n}].abs()", f"y = y + z[x > {n}].sum()"]
    simple += ["with torch.no_grad(): z = z + y", "with torch.no_grad(): y += z.flip(0)"]
    heads = [f"for i in range({n}):", f"for k in (1, {n}):", "for k, size in enumerate(x.shape):"]
    heads += [f"if k > {n}:", f"if y.ndim == {n} or k == 1:"]
    lines = []
    for _ in range(rng.randint(1, 3)):
        if depth == 0 or rng.random() < 0.6:
            lines.append(_assignment(rng, pool) if rng.random() < 0.2 else rng.choice(simple))
            continue
        head = rng.choice(heads)
        for part in [head, "else:"] if head.startswith("if") and rng.random() < 0.5 else [head]:
            lines += [part, *(f"    {line}" for line in _block(rng, pool, depth - 1))]
    return lines


def loops_and_functions(ctx: Context, rng: Random, log: Log) -> None:
    sizes = generate.shape(rng, min_rank=1)
    pool = {"x": generate.tensor(rng, torch.float64, sizes, generate.small_integers)}
    lines = ["def blend(a, b, weight=2):", "    return a + weight * b.flip(0)", ""]
    lines += ["y, z, k, kept, table = x.clone(), x * 2, 0, [], {}", *_block(rng, pool, 2)]
    _compare(ctx, rng, log, "\n".join([*lines, "torch.stack([y, z, *kept]) + k"]), pool)


def index_out_of_range(ctx: Context, rng: Random, log: Log) -> None:
    """One bad index fails the call, and the context goes on working."""
    size = rng.randint(1, 40)
    x, i = torch.arange(3.0 * size).reshape(size, 3), torch.tensor(range(size))
    forms = [
        "x[i]",
        "x.index_select(0, i).sum()",
        "x.gather(0, i[:, None])",
        "x.index_add(0, i, x)",
    ]
    text = rng.choice([*forms, "x.scatter(0, i[:, None], 1)", "y = x.clone(); y[i] = 0; y"])
    bad = i.clone()
    bad[rng.randrange(size)] = rng.choice([size, -size - 1, 2**32, -(2**63), 2**63 - 1])
    log.update(text=text, x=x, i=bad)
    try:
        ctx.evaluate(text, {"x": x, "i": bad})
    except LibraryError as error:
        require(error.status, "CLB_ERROR_SHAPE", "status")
    else:
        raise Mismatch("an index out of range was accepted")
    _compare(ctx, rng, log, text, {"x": x, "i": i})
