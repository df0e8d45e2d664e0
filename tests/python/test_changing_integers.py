"""Int arguments that change: a fused function gives what the plain one does, with few traces."""

import json
import math
import random

import clbroadcast as clb
import numpy as np
import pytest
from clbroadcast import _fuse

F = clb.nn.functional


@pytest.fixture
def traces(monkeypatch):
    made = []

    class Counted(_fuse.Tracer):
        def __init__(self, *args):
            super().__init__(*args)
            made.append(None)

    monkeypatch.setattr(_fuse, "Tracer", Counted)
    return made


def noise(*shape, seed=0):
    values = np.random.default_rng(seed).standard_normal(shape, np.float32)
    return clb.tensor(values, device="ref")


def programs_built():
    return clb.stats("ref")["programs_built"]


def outcome(function, *args):
    try:
        result = function(*args)
    except (IndexError, ValueError, TypeError, ZeroDivisionError) as error:
        return [type(error)]
    leaves = result if isinstance(result, tuple) else (result,)
    return [x.numpy() if isinstance(x, clb.Tensor) else x for x in leaves]


def assert_same(fused, plain, *numbers):
    """Each has a tensor of its own, which it may write."""
    ours, theirs = noise(40, 6), noise(40, 6)
    actual = [*outcome(fused, ours, *numbers), ours.numpy()]
    expected = [*outcome(plain, theirs, *numbers), theirs.numpy()]
    assert list(map(type, actual)) == list(map(type, expected)), numbers
    for a, b in zip(actual, expected, strict=True):
        if isinstance(b, np.ndarray):
            np.testing.assert_allclose(a, b, 1e-4, 1e-5, err_msg=str(numbers), strict=True)
        else:
            assert a == b, numbers


def write_rows(x, n):
    x[n] = x[n // 2] * 2
    x[:n, 0] += 1
    return x[: n + 1].sum(0)


def adam(x, t):
    return x / (1 - 0.9**t) / (1 - 0.999**t) ** 0.5, t + 1


def forgiving(x, n):
    try:
        return x[n + 20] * (60 // (n - 7))
    except (IndexError, ZeroDivisionError):
        return x[0] * 0


FREE = {
    "row": (lambda x, n: x[n] * 2, 2),
    "window": (lambda x, n: x[n : n + 3].softmax(0), 2),
    "view": (lambda x, n: x[n : n + 3].T, 2),
    "narrow": (lambda x, n: x.narrow(0, n, 2) + x.select(1, n % 6)[:6], 2),
    "roll": (lambda x, n: x.roll(n, 0), 2),
    "prefix": (lambda x, n: x[:n] - x[:n].mean(0), 2),
    "prefix_view": (lambda x, n: (x[:n], x.T[1:, :n]), 2),
    "sizes": (lambda x, n: (y := x[:n]).view(y.shape[0], 2, -1).sum(0) / y.size(0) ** 0.5, 2),
    "width": (lambda x, n: x[:n].sum(0) / math.sqrt(x[:n].shape[-1]), 2),
    "positions": (lambda x, n: (x[:n].T * clb.arange(n)).amax(1), 2),
    "window_that_grows": (lambda x, n: x[max(0, n - 16) : n].sum(0), 3),
    "branch": (lambda x, n: x[n] + 1 if n % 2 else -x[n], 3),
    "as_a_tensor": (lambda x, n: x.index_select(0, clb.tensor([n % 40, 1])) * clb.tensor(n), 2),
    "writes": (write_rows, 2),
    "adam": (adam, 2),
}
OTHERS = {
    "loop": lambda x, n: sum((x[i] for i in range(n % 4)), x[0]) + n,
    "item_of_a_list": lambda x, n: x * [1, 2, 3][n % 3],
    "branch_on_a_size": lambda x, n: x[:n].sum() * (2 if x[:n].shape[0] > 10 else 3),
    "length": lambda x, n: (x[0] * len(x[n:]), x[n:].numel(), x[:n].nbytes),
    "rank": lambda x, n: x[0] * x[:n].squeeze().ndim,
    "pieces": lambda x, n: x[0] * len(x.split(abs(n) + 1)),
    "dimension": lambda x, n: x.sum(n % 2),
    "contiguity": lambda x, n: x[0] * x[:, :n].is_contiguous(),
    "type": lambda x, n: x[0] * (type(n) is int) + n,
    "json": lambda x, n: x[0] * len(json.dumps(n)),
    "text": lambda x, n: (x[0], f"{n:03}", str(n), n == 3.0, n & 3, divmod(n, 4)),
    "numpy": lambda x, n: x[0] * float(np.sqrt(abs(n))) + clb.tensor([n], device="ref"),
    "powers": lambda x, n: (x[0] * 2 ** (n % 5 - 2), 2 ** (n % 5 - 2), n**2, n / 4),
    "part_of_pairs": lambda x, n: clb.view_as_complex(x.view(40, 3, 2))[n : n + 2].imag,
    "pairs_of_a_part": lambda x, n: clb.view_as_complex(x[n].view(3, 2)),
    "caught": forgiving,
    "only_sizes": lambda x, n: (*x[:n].shape, x[n:].numel(), x[:n].squeeze().ndim),
    "only_an_error": lambda x, n: x[3 * n].ndim,
    "rows": lambda x, n: tuple(x[:n]),
    "quotient": lambda x, n: x[0] * (7 // n) + n % (n - 1),
    "quotient_by_a_size": lambda x, n: x[0] * (7 // x[:n].shape[0]),
    "only_a_write": lambda x, n: x.__setitem__(slice(n), 3),
    "write_through_a_view": lambda x, n: x[:n].add_(1).ndim,
    "write_of_itself": lambda x, n: x.copy_(x.roll(n, 0)).ndim,
    "view_of_copied_rows": lambda x, n: x[:3].copy_(x[n % 9 :][:3].clone()),
    "error": lambda x, n: x[3 * n] * (1 / (n - 5)),
}


@pytest.mark.parametrize("name", FREE)
def test_an_int_that_changes_is_traced_once_more(name, traces):
    plain, most = FREE[name]
    fused, x = clb.fuse(plain), noise(40, 6)
    before = programs_built()
    for n in range(8, 32):
        fused(x, n)
    assert len(traces) == most
    assert programs_built() - before <= 2 * most + 1
    for n in range(8, 32):
        assert_same(fused, plain, n)


@pytest.mark.parametrize("plain", [*(f for f, _ in FREE.values()), *OTHERS.values()])
def test_any_ints_give_what_the_plain_function_does(plain):
    fused, generator = clb.fuse(plain), random.Random(1)
    for n in [9, 12, 5, 7, 1, 0, 6, 40, 3, *(generator.randrange(-45, 45) for _ in range(12))]:
        assert_same(fused, plain, n)


@pytest.mark.parametrize("name", OTHERS)
def test_a_trace_for_zero_serves_other_ints_rightly(name):
    fused = clb.fuse(OTHERS[name])
    for n in [1, 0, 4, -1]:
        assert_same(fused, OTHERS[name], n)


def test_a_text_that_only_writes_takes_an_empty_slice():
    x, expected = np.zeros(20), np.zeros(20)
    for n in [0, 3, 5, 0, -1]:
        clb.evaluate("x[:n] += 1", x=clb.inout(x), n=n, device="ref")
        expected[:n] += 1
        np.testing.assert_array_equal(x, expected)


def test_a_gradient_takes_a_batch_at_any_offset(traces):
    data, w = noise(40, 6), noise(6, seed=1)
    gradient = clb.grad(lambda w, data, i: (data[i : i + 4] @ w).square().sum())
    for i in range(0, 36, 4):
        batch = data.numpy()[i : i + 4]
        expected = 2 * batch.T @ batch @ w.numpy()
        np.testing.assert_allclose(gradient(w, data, i).numpy(), expected, 1e-4, 1e-5)
    assert len(traces) == 2


def test_evaluate_builds_few_programs_for_arrays():
    x, before = np.arange(240.0).reshape(40, 6), programs_built()
    for n in range(4, 30):
        total = clb.evaluate("x[n:n + 3].sum(0) + x[:n].mean(0)", x=x, n=n, device="ref")
        np.testing.assert_allclose(total, x[n : n + 3].sum(0) + x[:n].mean(0))
    assert programs_built() - before == 3


def step(x, weights, keys, values, table, n):
    for layer, weight in enumerate(weights):
        q, k, v = (x @ weight).view(3, 2, 1, -1)
        keys[layer, :, n] = (k * table[n])[:, 0]
        values[layer, :, n] = v[:, 0]
        seen = keys[layer, :, : n + 1], values[layer, :, : n + 1]
        x = (x + F.scaled_dot_product_attention(q, *seen).flatten()).sin()
    return x


def test_five_hundred_tokens_take_two_traces_and_at_most_twelve_programs(traces):
    x, weights, table = noise(8), [noise(8, 24, seed=i) for i in (1, 2)], noise(500, 4)
    cache = [noise(2, 2, 500, 4) * math.nan for _ in range(2)]
    fused, built = clb.fuse(step), 0
    for n in range(500):
        expected = step(x, weights, *(t.clone() for t in cache), table, n) if n % 83 < 2 else None
        before = programs_built()
        x = fused(x, weights, *cache, table, n)
        built += programs_built() - before
        if expected is not None:
            np.testing.assert_allclose(x.numpy(), expected.numpy(), 1e-4, 1e-5, equal_nan=False)
    assert len(traces) == 2
    assert built <= 12
