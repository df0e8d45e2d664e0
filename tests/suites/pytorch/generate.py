"""Random shapes, tensors and expressions, in text that both PyTorch and the library evaluate."""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import oracle
import torch

SMALL_SIZES = (1, 1, 2, 2, 3, 3, 4, 5)
AWKWARD_SIZES = (1, 2, 3, 4, 5, 7, 16, 17, 33, 64, 131)  # around the widths of vectors and tiles
REDUCTIONS = oracle.words(
    "sum prod mean amax amin argmax argmin any all var std logsumexp nansum nanmean"
)

Values = Callable[[Random, Any, int], Any]
Step = Callable[[Random, dict[str, Any], str], str]


def shape(rng: Random, sizes: Sequence[int] = SMALL_SIZES, min_rank: int = 0) -> list[int]:
    while True:
        result = [rng.choice(sizes) for _ in range(rng.choice([min_rank, 1, 2, 2, 3, 3, 4]))]
        if math.prod(result) <= 20000:
            return result


def shape_within(rng: Random, whole: Sequence[int]) -> list[int]:
    """A shape that broadcasts to `whole`."""
    kept = whole[rng.choice([0, 0, rng.randint(0, len(whole))]) :]
    return [size if rng.random() < 0.75 else 1 for size in kept]


def _torch_generator(rng: Random) -> Any:
    return torch.Generator().manual_seed(rng.getrandbits(63))


def small_integers(rng: Random, dtype: Any, count: int) -> Any:
    low = -3 if dtype.is_signed else 0
    high = 2 if dtype == torch.bool else 4
    return torch.randint(low, high, (count,), generator=_torch_generator(rng)).to(dtype)


def ordinary(rng: Random, dtype: Any, count: int) -> Any:
    if not dtype.is_floating_point:
        return small_integers(rng, dtype, count)
    unit = torch.rand(count, dtype=torch.float64, generator=_torch_generator(rng))
    low, high = rng.choice([(-2, 2), (-2, 2), (0.1, 0.9), (1.1, 3)])
    return (low + (high - low) * unit).to(dtype)


def with_edges(rng: Random, dtype: Any, count: int) -> Any:
    choices = [*oracle.edge_values(dtype).tolist(), *ordinary(rng, dtype, 12).tolist()]
    return torch.tensor(rng.choices(choices, k=count), dtype=dtype)


def with_ties_and_nans(rng: Random, dtype: Any, count: int) -> Any:
    values = small_integers(rng, dtype, count)
    for _ in range(rng.choice([0, 0, 1, 2]) if count and dtype.is_floating_point else 0):
        values[rng.randrange(count)] = rng.choice([math.nan, math.inf, -math.inf])
    return values


def tensor(rng: Random, dtype: Any, sizes: Sequence[int], values: Values) -> Any:
    """Dense half of the time, and otherwise permuted, sliced or expanded."""
    rank = len(sizes)
    if rng.random() < 0.5:
        return values(rng, dtype, math.prod(sizes)).reshape(sizes)
    strides, span = [0] * rank, 1
    for d in rng.sample(range(rank), rank):
        if rng.random() < 0.9:
            strides[d] = span * rng.choice([1, 1, 1, 2])
            span = strides[d] * max(sizes[d], 1) + rng.choice([0, 0, 0, 1])
    offset = rng.choice([0, 1, 3])
    return values(rng, dtype, offset + span).as_strided(sizes, strides, offset)


def tensors(
    rng: Random, dtypes: Sequence[Any], values: Values, sizes: Sequence[int] = SMALL_SIZES
) -> dict[str, Any]:
    """Three that broadcast together, and mostly share a dtype."""
    whole, usual = shape(rng, sizes), rng.choice(dtypes)
    shapes = [whole, shape_within(rng, whole), shape_within(rng, whole)]
    rng.shuffle(shapes)
    return {
        name: tensor(rng, usual if rng.random() < 0.6 else rng.choice(dtypes), sizes, values)
        for name, sizes in zip("xyz", shapes, strict=True)
    }


# Steps. Each writes one call on the value `x`, and may draw further operands from `pool`.


def _other(rng: Random, pool: dict[str, Any], numbers: Sequence[str]) -> str:
    return rng.choice(numbers if rng.random() < 0.25 else list(pool))


def any_op(rng: Random, pool: dict[str, Any], x: str) -> str:
    numbers = ["0", "1", "2", "3", "100", "True", "0.5", "-1.5", "2.0", "0.1"]
    b, c = _other(rng, pool, numbers), _other(rng, pool, numbers)
    y, z = rng.choices(list(pool), k=2)
    forms = [f"{op}({x})" for op in oracle.UNARY + list(map(oracle.name_of, oracle.USUAL_DTYPES))]
    forms += [f"{op}({x}, {b})" for op in oracle.BINARY] * 2
    forms += [f"{op}({b}, {x})" for op in ("add", "sub", "mul", "div", "pow", "remainder")]
    forms += [f"{op}({x}, {b}, {c})" for op in oracle.TERNARY] * 2
    forms += [f"where({x} > 0, {b}, {c})"] * 4
    forms += [oracle.substitute(variant, a=x, b=y, c=z) for variant in oracle.VARIANTS]
    return rng.choice(forms)


def exact_op(rng: Random, pool: dict[str, Any], x: str) -> str:
    """On small integers, of any dtype, these round nothing."""
    b, y = _other(rng, pool, ["1", "2", "3"]), rng.choice(list(pool))
    dtype = rng.choice(["int16", "int32", "int64", "float32"])
    return rng.choice(
        [f"{x} + {b}", f"{b} - {x}", f"{x} * {b}", f"{x} // 2", f"{x} % 3", f"-{x}", f"abs({x})"]
        + [f"{x} < {b}", f"maximum({x}, {y})", f"where({y} > 0, {x}, {b})", f"{dtype}({x})"]
    )


def _some_dims(rng: Random, rank: int) -> tuple[int, ...]:
    dims = rng.sample(range(rank), rng.randint(1, rank)) if rank else [0]
    return tuple(d - rng.choice([0, max(rank, 1)]) for d in dims)


def _subscript(rng: Random, sizes: Sequence[int], steps: Sequence[int]) -> str:
    def bound(size: int) -> str:
        return rng.choice(["", "", str(rng.randint(-size - 1, size + 1))])

    items = []
    for size in sizes:
        items += ["None"] * (rng.random() < 0.15)
        index = size and rng.random() < 0.2
        part = f"{bound(size)}:{bound(size)}:{rng.choice(steps)}"
        items.append(str(rng.randrange(-size, size)) if index else rng.choice([":", part]))
    cut = rng.randint(0, len(items))
    return ", ".join(rng.choice([items, [*items[:cut], "..."], ["...", *items[cut:]]]) or ["None"])


def subscript_backwards(rng: Random, pool: dict[str, Any], x: str) -> str:
    return f"{x}[{_subscript(rng, pool[x].shape, [1, 2, -1, -1, -2, -3])}]"


def view(rng: Random, pool: dict[str, Any], x: str) -> str:
    sizes = list(pool[x].shape)
    rank = len(sizes)
    d, e = (rng.randrange(-rank, rank) if rank else 0 for _ in range(2))
    stretched = [rng.choice([2, 3]) if size == 1 else rng.choice([size, -1]) for size in sizes]
    forms = [f"{x}[{_subscript(rng, sizes, [1, 1, 2, 3])}]"] * 4 + [
        f"permute({x}, {tuple(rng.sample(range(rank), rank))})",
        f"transpose({x}, {d}, {e})",
        f"unsqueeze({x}, {d})",
        f"squeeze({x}{rng.choice(['', f', {d}'])})",
        f"flip({x}, {_some_dims(rng, rank)})",
        f"select({x}, {d}, {rng.choice([0, -1])})",
        f"expand({x}, {(*[2] * rng.randint(0, 1), *stretched)})",
        f"reshape({x}, {tuple(rng.sample(sizes, rank))})",
        f"reshape({x}, ({rng.choice(sizes or [1])}, -1))",
        f"flatten({x}, {d})",
        f"contiguous({x})",
    ]
    return rng.choice(forms)


def reduction_of(names: Sequence[str]) -> Step:
    def step(rng: Random, pool: dict[str, Any], x: str) -> str:
        name, dims = rng.choice(names), _some_dims(rng, pool[x].dim())
        if name in ("softmax", "log_softmax"):
            return f"{name}({x}, {dims[0]})"
        if name == "sum_to_size":
            return f"sum_to_size({x}, {tuple(shape_within(rng, pool[x].shape))})"
        options = [f"correction={rng.choice([0, 1, 2])}"] if name in ("var", "std") else []
        if name == "logsumexp" or rng.random() < 0.8:
            dim = dims[0] if name in ("prod", "argmax", "argmin") else dims
            options += [f"dim={dim}", f"keepdim={rng.random() < 0.5}"]
        return f"{name}({', '.join([x, *options])})"

    return step


any_reduction = reduction_of([*REDUCTIONS, "softmax", "log_softmax", "sum_to_size"])
exact_reduction = reduction_of(oracle.words("sum sum amax amin argmax argmin any all sum_to_size"))


def product(rng: Random, pool: dict[str, Any], x: str) -> str:
    y = rng.choice(list(pool))
    return rng.choice([f"{x} @ {y}", f"{x} @ transpose({y}, -1, -2)", f"{y} @ {x}"])


def infix(rng: Random, atoms: Sequence[str], length: int) -> str:
    """Operators with few brackets, so that precedence decides."""
    if length == 1:
        return rng.choice(["", "", "", "-", "~"]) + rng.choice(atoms)
    operator = rng.choice(oracle.words("+ + - - * * / // % << >> & | ^ ** <"))
    cut = rng.randrange(1, length)
    left, right = infix(rng, atoms, cut), infix(rng, atoms, length - cut)
    if operator in ("**", "<<"):  # Python's integers would grow without bound
        return f"({left} {operator} {rng.choice('0123')})"
    if operator == "<":  # comparisons do not chain
        return f"({left} < {right})"
    return f"({left} {operator} {right})" if rng.random() < 0.3 else f"{left} {operator} {right}"


def program(
    rng: Random,
    inputs: dict[str, Any],
    steps: Sequence[Step],
    run: Callable[[str, dict[str, Any]], Any],
) -> tuple[dict[str, str], dict[str, Any]]:
    """A few statements, and the value of each. Where `run` gives None, one is redrawn."""
    pool, statements = dict(inputs), dict[str, str]()
    length, latest = rng.choice([2, 3, 4, 5, 6, 6, 12]), "x"
    while len(statements) < length:
        text = rng.choice(steps)(rng, pool, latest if rng.random() < 0.85 else rng.choice([*pool]))
        try:
            value = run(text, pool)
        except oracle.REFUSALS:
            continue
        if value is not None and math.prod(value.shape) <= 100000:
            latest = f"t{len(statements)}"
            pool[latest], statements[latest] = value, text
    return statements, {name: pool[name] for name in statements}


def body(statements: dict[str, str], results: Sequence[str] = ()) -> str:
    lines = [f"{name} = {text}" for name, text in statements.items()]
    return "; ".join([*lines, ", ".join(results or list(statements)[-1:])])
