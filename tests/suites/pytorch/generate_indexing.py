"""Random steps that index, scatter, scan, sort and join, as in generate.py.

A step that needs an operand of a shape of its own, such as an index, adds it to the pool.
"""

from collections.abc import Sequence
from random import Random
from typing import Any

import generate
import torch

Pool = dict[str, Any]


def _add(pool: Pool, value: Any) -> str:
    name = f"a{len(pool)}"
    pool[name] = value
    return name


def _indices(rng: Random, pool: Pool, sizes: Sequence[int], low: int, high: int) -> str:
    def values(rng: Random, dtype: Any, count: int) -> Any:
        return torch.tensor([rng.randrange(low, max(high, 1)) for _ in range(count)], dtype=dtype)

    return _add(pool, generate.tensor(rng, torch.int64, sizes, values))


def _values(rng: Random, pool: Pool, x: str, sizes: Sequence[int]) -> str:
    return _add(pool, generate.tensor(rng, pool[x].dtype, sizes, generate.small_integers))


def _dim(rng: Random, x: Any) -> tuple[int, int]:
    """A dimension, which may be negative, and its size."""
    dim = rng.randrange(-max(x.dim(), 1), max(x.dim(), 1))
    return dim, x.shape[dim] if x.dim() else 1


def _resized(x: Any, dim: int, size: int) -> list[int]:
    return [size if d == dim % x.dim() else n for d, n in enumerate(x.shape)]


def _basic_item(rng: Random, size: int) -> str:
    start, step = rng.randint(-size, size), rng.randint(1, 3)
    integer = [str(rng.randrange(-size, size))] if size else []
    return rng.choice([":", ":", f"{start}:", f":{start}", f"{start}::{step}", *integer])


def _shortened(rng: Random, items: list[str]) -> str:
    cut = rng.randint(0, len(items))
    return ", ".join(rng.choice([items, items, [*items[:cut], "..."], ["...", *items[cut:]]]))


def key(rng: Random, pool: Pool, x: str, share: float) -> str:
    """A subscript, in which about this share of the items are tensors or lists."""
    whole, items = generate.shape(rng, (1, 2, 3))[:2], []
    for size in pool[x].shape:
        items += ["None"] * (rng.random() < 0.1)
        if rng.random() >= share:
            items.append(_basic_item(rng, size))
        elif size and rng.random() < 0.2:
            items.append(str([rng.randrange(-size, size) for _ in range((whole or [2])[-1])]))
        else:
            items.append(_indices(rng, pool, generate.shape_within(rng, whole), -size, size))
    return _shortened(rng, items) or "..."


def mask_key(rng: Random, pool: Pool, x: str) -> str:
    sizes = pool[x].shape
    first, last = sorted(rng.randint(0, len(sizes)) for _ in range(2))
    covered = sizes[first : last + 1]
    mask = _add(pool, generate.tensor(rng, torch.bool, covered, generate.small_integers))
    before, after = ([_basic_item(rng, n) for n in s] for s in (sizes[:first], sizes[last + 1 :]))
    return ", ".join([*before, mask, *after])


def subscript(rng: Random, pool: Pool, x: str) -> str:
    return f"{x}[{key(rng, pool, x, 0.5)}]"


def _element_index(rng: Random, pool: Pool, x: str, dim: int, size: int) -> str:
    sizes = [rng.choice([n, n, rng.randint(min(n, 1), n)]) for n in pool[x].shape]
    if sizes:
        sizes[dim] = rng.choice([1, 3, size, 2 * size])
    return _indices(rng, pool, sizes, 0, size)


def gather(rng: Random, pool: Pool, x: str) -> str:
    (dim, size), count = _dim(rng, pool[x]), pool[x].numel()
    form = rng.randrange(4)
    if form == 0:
        return f"{x}.index_select({dim}, {_indices(rng, pool, [rng.randint(0, 5)], 0, size)})"
    if form == 1:
        return f"{x}.take({_indices(rng, pool, generate.shape(rng), -count, count)})"
    if form == 2:
        sizes = [rng.choice([n, 1]) for n in _resized(pool[x], dim, 3)]
        return f"{x}.take_along_dim({_indices(rng, pool, sizes, 0, size)}, {dim})"
    return f"{x}.gather({dim}, {_element_index(rng, pool, x, dim, size)})"


def _reduction(rng: Random, *others: str) -> str:
    reduce = rng.choice(["prod", "mean", "amax", "amin", *others])
    return f'"{reduce}", include_self={rng.random() < 0.5}'


def scatter(rng: Random, pool: Pool, x: str) -> str:
    dim, size = _dim(rng, pool[x])
    index = _element_index(rng, pool, x, dim, size)
    start = f"{dim}, {index}, {_values(rng, pool, x, pool[index].shape)}"
    forms = [f"scatter({start})", f"scatter({dim}, {index}, 1)", f"scatter_add({start})"]
    return f"{x}." + rng.choice(forms + [f"scatter_reduce({start}, {_reduction(rng, 'sum')})"] * 3)


def scatter_slices(rng: Random, pool: Pool, x: str) -> str:
    dim, size = _dim(rng, pool[x])
    count = rng.choice([1, 3, 2 * size]) if pool[x].dim() else 1
    count = count if size else 0  # PyTorch checks no index into an empty tensor
    index = _indices(rng, pool, [count], 0, size)
    start = f"{dim}, {index}, {_values(rng, pool, x, _resized(pool[x], dim, count))}"
    forms = [f"index_add({start})", f"index_copy({start})", f"index_fill({dim}, {index}, 1)"]
    return f"{x}." + rng.choice([*forms, f"index_reduce({start}, {_reduction(rng)})"])


def scan(rng: Random, pool: Pool, x: str) -> str:
    dim = _dim(rng, pool[x])[0]
    part = rng.choice(["values", "values", "indices"])
    forms = [f"cumsum({dim})", f"cumsum({dim})", f"sign().cumprod({dim})"]
    forms += [f"cummax({dim}).{part}", f"cummin({dim}).{part}", f"logcumsumexp({dim})"]
    return f"{x}." + rng.choice([*forms, f"diff({rng.randint(0, 2)}, {dim})"])


def order(rng: Random, pool: Pool, x: str) -> str:
    dim, size = _dim(rng, pool[x])
    part, flag = rng.choice(["values", "values", "indices"]), rng.random() < 0.5
    forms = [f"sort(dim={dim}, descending={flag}, stable=True).{part}"] * 3
    forms += [f"{name}({dim}, {flag}).{part}" for name in ("max", "min")]
    forms += [f"contiguous().median({dim}, {flag}).{part}"]  # PyTorch's misreads a stride of 0
    # PyTorch does not say which of equal values these pick, so their gradients are not compared.
    k = rng.randint(1, max(size, 1))
    loose = [f"topk({k}, {dim}, {flag})", f"kthvalue({k}, {dim})", f"nanmedian({dim}, {flag})"]
    return f"{x}." + rng.choice(forms + [f"detach().contiguous().{call}.values" for call in loose])


def join(rng: Random, pool: Pool, x: str) -> str:
    (dim, size), rank = _dim(rng, pool[x]), pool[x].dim()
    other, k = _dim(rng, pool[x])[0], rng.randint(-4, 4)
    piece = _values(rng, pool, x, _resized(pool[x], dim, rng.randint(0, 3)))
    counts = tuple(rng.choice([1, 1, 2]) for _ in range(rank + rng.randint(0, 1)))
    pads = tuple(rng.randint(-1, 2) for _ in range(2 * rng.randint(min(rank, 1), rank)))
    return rng.choice(
        [f"torch.cat([{x}, {piece}, {x}], {dim})", f"torch.cat(({piece}, {x}), dim={dim})"]
        + [f"torch.stack([{x}, {x} * {x}], {dim})", f"F.pad({x}, {pads}, value=1)"]
        + [f"{x}.roll({k}, {dim})", f"{x}.roll({k})", f"{x}.repeat({counts})"]
        + [f"{x}.repeat_interleave(2, {dim})", f"{x}.chunk({rng.randint(1, 3)}, {dim})[-1]"]
        + [f"{x}.diagonal({k // 2}, {dim}, {other})", f"{x}.tril({k})", f"{x}.triu({k})"]
        + [f"{x}.unfold({dim}, {rng.randint(1, max(size, 1))}, {rng.randint(1, 3)})"]
    )


STEPS = [subscript, subscript, gather, scatter, scatter_slices, scan, order, join, join]
