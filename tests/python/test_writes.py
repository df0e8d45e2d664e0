"""Writes in place: through `inout`, and by fused functions, which do what plain ones do."""

import types

import clbroadcast as clb
import clbroadcast.nn.functional as F
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

WRITES = """
x += y
x.mul_(2).add_(y); return x
x[1] = y[0]; return x[:2]
x[1:] = x[:-1].clone(); return x.sum()
old = x.clone(); x.copy_(y); y.copy_(old)
old = x[0] * 2; x[0] = 7; return old + x.sum()
x[:, 1] += 1; x[2] = x[1] * 2; return x @ y.T
x[i] = y[:2]; return x[i]
x[i] += 1
x[k] = y[0]
x[k] += 1
x[k].mul_(2); x += 1; return x[k] + 0
row = x[k]; k += 1; row[1:] = 5; x += 1; return row * 1
x[x > 4] = 0; return x[x > 1]
x.index_copy_(0, i, y[:2]); y.index_add_(1, i, x[:, :2])
x.index_put_((i, i), y[0, :2], accumulate=True)
x.index_fill_(1, i, -1).scatter_(1, i[None], y)
x[0].view(2, 2)[1].zero_()
x.reshape(-1)[5] = 9; return x.flatten()
x.T.reshape(-1)[5] = 9; return x + 0
x.contiguous().add_(1); x.T.contiguous().add_(2)
x.detach().sub_(y); y.detach().mul_(x); return x.detach()
x.diagonal().fill_(3); x.unbind(1)[2].neg_()
clb.mul(x, y, out=x); clb.sum(y, 0, out=x[0])
return F.batch_norm(x, y[0], y[1], training=True)
own = clb.tensor([1.0, 2, 3, 4]); own += x[0]; return own
x += 1; return x.is_contiguous()
x.copy_(x.flip(0)); return x[0]
x.copy_(x.flip(1)); return x.T
x += 1; return x.diagonal(1)
""".strip().splitlines()


def function_of(body):
    scope = {"clb": clb, "F": F}
    exec(f"def f(x, y, i, k): {body}", scope)
    return scope["f"]


def operands(is_transposed):
    x = clb.arange(12.0).view(4, 3).T if is_transposed else clb.arange(12.0).view(3, 4)
    return x, clb.arange(12.0).view(3, 4) % 5 + 1, clb.tensor([2, 0]), clb.tensor(0)


def observe(function, args):
    """The values after two calls, and whether the result shares memory with x."""
    function(*args)
    result = function(*args)
    seen = [np.array(t) for t in (*args, result) if t is not None]
    args[0].fill_(100)
    return [*seen, np.array(result if result is not None else 0)]


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("body", WRITES)
def test_a_fused_function_writes_what_the_plain_one_does(body, is_transposed):
    plain = function_of(body)
    if is_transposed and "view(2, 2)" in body:
        plain = function_of(body.replace("view(2, 2)", "unflatten(0, (2, 2))"))
    wanted = observe(plain, operands(is_transposed))
    for a, b in zip(observe(clb.fuse(plain), operands(is_transposed)), wanted, strict=True):
        assert_allclose(a, b, rtol=1e-6)


@pytest.mark.parametrize(
    "body", ["x += 1; return y * 2", "x += 1; y *= 2", "x[1:] = y[:-1] * 2", "x += y; x += y"]
)
@pytest.mark.parametrize("second", [lambda x: x, lambda x: x.flip(0), lambda x: x[:]])
def test_arguments_may_share_memory(body, second):
    plain, seen = function_of(body), []
    for function in (plain, clb.fuse(plain)):
        x, _, i, k = operands(False)
        seen.append(observe(function, (x, second(x), i, k)))
    for a, b in zip(*seen, strict=True):
        assert_array_equal(a, b)


def test_what_a_function_reaches_is_written_and_traced_once():
    state = types.SimpleNamespace(total=clb.zeros(2), rows=[clb.zeros(3, 2)])

    @clb.fuse
    def step(x):
        state.total += x
        state.rows[0][1] = state.total

    step(clb.ones(2))
    x, built = clb.ones(2), clb.stats()["programs_built"]
    step(x)
    step(x)
    assert clb.stats()["programs_built"] == built
    assert state.rows[0].tolist() == [[0, 0], [3, 3], [0, 0]]


def test_a_view_that_outlives_the_trace_shows_each_write_once():
    kept = []
    x = clb.zeros(2, 2)
    clb.fuse(lambda x: kept.extend([x.add_(1)[0], x * 2]))(x)
    x += 10
    assert [t.tolist() for t in (x[1], *kept)] == [[11, 11], [11, 11], [[2, 2], [2, 2]]]


def test_a_failed_trace_writes_nothing():
    x = clb.zeros(2)
    with pytest.raises(NotImplementedError, match="values"):
        clb.fuse(lambda x: x.add_(1).sum().item())(x)
    assert x.tolist() == [0, 0]


def test_a_gradient_writes_the_running_statistics():
    def loss(w, x, mean, var):
        w.detach().mul_(2)
        return (F.batch_norm(x, mean, var, training=True) * w).pow(2).sum()

    w, x, mean, var = clb.ones(1), clb.tensor([[1.0], [3.0]]), clb.zeros(1), clb.ones(1)
    assert_allclose(clb.grad(loss)(w, x, mean, var), [8], rtol=1e-4)
    assert_allclose([w.item(), mean.item(), var.item()], [2, 0.2, 1.1], rtol=1e-6)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("d += 3 * w; return d.sum()", [3, 3]),
        ("d[1] = 3 * w[1]; return d.sum()", [0, 3]),
        ("d += 3 * w; return x.sum()", [2, 2]),
        ("d += 3 * w; x += 7 * w; return d.sum()", [3, 3]),
        ("x += 7 * w; return d.sum() + w.sum()", [1, 1]),
    ],
)
def test_a_detached_tensor_has_the_gradient_of_its_own_writes(body, wanted):
    scope = {}
    exec(f"def f(w): x = 2 * w; d = x.detach(); {body}", scope)
    assert clb.grad(scope["f"])(clb.ones(2)).tolist() == wanted


def test_numpy_arrays_are_written_when_the_call_returns(device):
    array = np.zeros((3, 2), np.float32)
    assert clb.evaluate("a[1] = 5", a=clb.inout(array), device=device) is None
    assert_array_equal(array[:, 0], [0, 5, 0])
    assert clb.evaluate("a[1] = 2; a.sum()", a=clb.inout(array), device=device) == 4
    clb.fuse(lambda a, t: a.add_(t))(array, clb.ones(1, device=device))
    assert_array_equal(array[:, 0], [1, 3, 1])
    array.flags.writeable = False
    with pytest.raises(TypeError, match="writable"):
        clb.fuse(lambda a: a.zero_())(array)


@pytest.mark.parametrize("write", ["x += 1", "x.copy_(y.T)", "x[0] = 1", "x.fill_(2)"])
@pytest.mark.parametrize("view", [lambda x: x[:3], lambda x: x[::2], lambda x: x[:3].T])
def test_a_write_leaves_the_strides_of_an_operand(write, view):
    x, text = view(clb.zeros(6, 3)), f"{write}; tensor(x.is_contiguous())"
    assert clb.evaluate(text, x=clb.inout(x), y=clb.ones(3, 3)).item() == x.is_contiguous()


def test_evaluate_writes_only_through_inout():
    s = clb.zeros(2)
    assert clb.evaluate("s += 1; s", s=s).tolist() == [1, 1]
    with pytest.raises(NotImplementedError, match=r"inout\(s\).*s\.clone\(\)"):
        clb.evaluate("s += 1; s.sum()", s=s)
    assert s.tolist() == [0, 0]
    assert clb.evaluate("s += 1; s.sum()", s=clb.inout(s)).item() == 2
    assert s.tolist() == [1, 1]
    assert "writes s" in clb.explain("s[0] = 1", s=clb.inout(s))
    with pytest.raises(TypeError, match="float"):
        clb.inout(1.0)


@pytest.mark.parametrize(
    "write",
    [
        lambda x, i, v: x.__setitem__(i, v),
        lambda x, i, v: x.index_add_(0, i, v),
        lambda x, i, v: x.index_fill_(0, i, 1),
        lambda x, i, v: x.scatter_(0, i[:, None].expand(v.shape), v),
        lambda x, i, v: x.__setitem__(slice(3), x[3:6]),
    ],
)
@pytest.mark.parametrize("wrap", [lambda f: f, clb.fuse])
def test_a_write_takes_no_memory_for_a_copy(write, wrap):
    device = clb.Device(clb._core.Context.open("ref"))
    x, v = clb.empty(70_000, 4, device=device), clb.ones(3, 4, device=device)
    wrap(write)(x, clb.tensor([5, 60_000, 5], device=device), v)
    assert clb.stats(device)["peak_bytes"] < x.nbytes * 1.01


def test_an_optimiser_step_takes_thousands_of_tensors():
    def step(weights, gradients, first, second):
        for w, g, m, v in zip(weights, gradients, first, second, strict=True):
            m.lerp_(g, 0.5)
            v.mul_(0.75).addcmul_(g, g, value=0.25)
            w.addcdiv_(m, v.sqrt(), value=-0.125)

    count = 272
    weights, first, second = ([clb.zeros(2) for _ in range(count)] for _ in range(3))
    clb.fuse(step)(weights, [clb.full((2,), 2.0 + i) for i in range(count)], first, second)
    assert {x for w in weights for x in w.tolist()} == {-0.125}
    assert first[-1].tolist() == [(count + 1) / 2] * 2
