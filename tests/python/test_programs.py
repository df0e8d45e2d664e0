"""evaluate, fuse, grad and value_and_grad."""

import math

import clbroadcast as clb
import clbroadcast.nn.functional as F
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

A = np.random.default_rng(0).normal(size=(5, 7)).astype(np.float32)
B = np.linspace(-1, 1, 7, dtype=np.float32)


def counted(function):
    """The function, and a list that grows with each of its calls."""
    calls = []
    return lambda *args, **kwargs: calls.append(1) or function(*args, **kwargs), calls


def test_evaluate_gives_arrays_for_arrays_and_allocates_nothing(device):
    before = clb.stats(device)
    result = clb.evaluate("where(a > b, a, -b)", a=A, b=B, device=device)
    after = clb.stats(device)
    assert type(result) is np.ndarray and result.dtype == np.float32
    assert_array_equal(result, np.where(A > B, A, -B))
    assert after["kernels_launched"] == before["kernels_launched"] + 1
    assert after["live_tensors"] == before["live_tensors"]
    if device.info.shares_host_memory:
        assert after["buffers_allocated"] == before["buffers_allocated"]


def test_evaluate_takes_any_layout():
    packed = np.zeros(7, [("flag", "u1"), ("value", "f4")])
    packed["value"] = B
    frozen = np.broadcast_to(B, (5, 7))
    for a in (A.T, A[::-2, 1:], A[:0], A[0, 0, ...], A.astype(">f4"), packed["value"], frozen):
        assert_array_equal(clb.evaluate("a * k", a=a, k=2), a * 2)
    assert clb.evaluate("a + 1", a=A.T).flags.f_contiguous


def test_evaluate_has_the_whole_language():
    text = "def spread(b, a, dim):\n    d = a - b\n    return d.amin(dim), d.amax(dim)"
    for dim in (0, 1):
        low, high = clb.evaluate(text, a=A, b=B, dim=dim)
        assert_array_equal([low, high], [(A - B).min(dim), (A - B).max(dim)])
    assert clb.evaluate("torch.arange(n)", n=3).tolist() == [0, 1, 2]
    assert clb.evaluate("a + b", a=clb.tensor([1]), b=[1, 2]).tolist() == [2, 3]
    assert "(5, 7)" in clb.explain("a + b", a=A, b=B)


def test_evaluate_writes_over_an_operand(device):
    a = B.copy()
    assert clb.evaluate("a + b", a=a, b=a[::-1], out=a, device=device) is a
    assert_array_equal(a, B + B[::-1])


def test_evaluate_refuses_bad_input():
    with pytest.raises(ValueError, match="column 5"):
        clb.evaluate("a + c", a=A)
    with pytest.raises(TypeError, match="operands b"):
        clb.evaluate("a, b -> a + b", a=A)
    with pytest.raises(IndexError, match="index 5"):
        clb.evaluate("a[i]", a=A, i=np.array([5]))
    with pytest.raises(TypeError, match="writable"):
        clb.evaluate("a", a=B, out=np.broadcast_to(B, 7))
    with pytest.raises(ValueError, match="not on 'auto'"):
        clb.evaluate("a", a=clb.ones(1), device="auto")
    with pytest.raises(TypeError, match="mask"):
        clb.evaluate("a", a=np.ma.masked_less(A, 0))


def test_fuse_traces_once_for_each_signature_and_runs_one_kernel(device):
    function, calls = counted(lambda x, w, scale: (x * w * (1 - scale) + 1).tanh())
    fused = clb.fuse(function)
    x, w = clb.tensor(A, device=device), clb.tensor(B, device=device)
    for scale in (0.5, 0.25):
        before = clb.stats(device)["kernels_launched"]
        assert_allclose(fused(x, w, scale), np.tanh(A * B * (1 - scale) + 1), atol=1e-6)
        assert clb.stats(device)["kernels_launched"] == before + 1
    assert len(calls) == 1
    assert fused(x[:2], w, 0.5).shape == (2, 7) and len(calls) == 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x, s: x * math.sqrt(s),
        lambda x, s: x * np.sqrt(s) + np.float32(2) * s + B * s,
        lambda x, s: x * clb.tensor(s) + clb.tensor([s] * 7).add_(x),
        lambda x, s: x * s if isinstance(s, float) else x,
        lambda x, s: x + 1 if s > 1 else x - 1,
        lambda x, s: x * round(s) + s // 2,
        lambda x, s: x.new_ones(len(clb.arange(s))),
        lambda x, s: (s * x > s) + 2**-s + (s < x),
    ],
)
def test_a_float_argument_never_goes_stale(function):
    fused, x = clb.fuse(function), clb.tensor(B)
    for s in (0.25, 4.0, 0.25):
        assert fused(x, s).tolist() == function(x, s).tolist()


def test_fuse_takes_and_gives_nested_values():
    inner = clb.fuse(lambda x: x.split(4, -1))

    @clb.fuse
    def function(p, dim, *, label):
        left, right = inner(F.layer_norm(p["x"], (7,), p["w"][0]))
        best = left.max(dim)
        return {label: best, "rest": [right[[0, 2]] + clb.arange(3), p["x"], p["x"].shape[0]]}

    x, w = clb.tensor(A), clb.tensor(B)
    normal = F.layer_norm(x, (7,), w)
    for dim in (0, 1):
        result = function({"x": x, "w": [w]}, dim, label="best")
        assert result["best"].indices.tolist() == normal[:, :4].argmax(dim).tolist()
        assert_allclose(result["rest"][0], normal[[0, 2], 4:] + clb.arange(3))
        assert result["rest"][1].tolist() == A.tolist() and result["rest"][2] == 5
    assert type(inner(A)[0]) is np.ndarray


def test_a_tensor_from_outside_is_read_at_each_call():
    class Layer:
        weight = clb.ones(7)

        @clb.fuse
        def forward(self, x):
            return x * (self.weight + 1)

    layer, x = Layer(), clb.tensor(B)
    assert_array_equal(layer.forward(x), B * 2)
    layer.weight += 1
    assert_array_equal(layer.forward(x), B * 3)


def test_writes_inside_a_fused_function():
    def function(x):
        y = x * 2
        y[0] = 1
        y[y < 0] = 0
        y[1] += x[2]
        y += 1
        return y.mul_(2)

    assert clb.fuse(function)(clb.tensor(A)).tolist() == function(clb.tensor(A)).tolist()


@pytest.mark.parametrize(
    "function, words",
    [
        (lambda x: x if x.sum() > 0 else -x, "values"),
        (lambda x: x.view(clb.int32).zero_(), "write"),
        (lambda x: clb.manual_seed(7), "seed"),
        (lambda x: clb.grad(clb.sum)(x), "gradient"),
    ],
)
def test_fuse_refuses_what_it_would_get_wrong(function, words):
    x = clb.tensor(A)
    with pytest.raises(NotImplementedError, match=words):
        clb.fuse(function)(x)
    assert_array_equal(x + 0, A)


def test_aux_comes_back_beside_the_gradient_and_adds_nothing_to_it():
    def loss(w, x):
        y = x * w
        return y.sum(), {"root": (y * 0).sqrt(), "best": y.argmax(), "x": x, "name": "y"}

    w, x = clb.tensor(B), clb.tensor(A)
    for _ in range(2):
        gradient, aux = clb.grad(loss, has_aux=True)(w, x)
        assert_allclose(gradient, A.sum(0), rtol=1e-6)
        assert aux["best"].item() == (A * B).argmax() and aux["name"] == "y"
        assert_array_equal(aux["x"], A)
    (value, aux), gradient = clb.value_and_grad(loss, has_aux=True)(B, A)
    assert_allclose([value, *gradient], [(A * B).sum(), *A.sum(0)], rtol=1e-5)
    assert isinstance(aux["root"], np.ndarray) and not aux["root"].any()
    twice = clb.grad(lambda w: (w.sum(),) * 2, has_aux=True)
    assert_array_equal(twice(w)[0], np.ones(7))
    with pytest.raises(TypeError, match="pair"):
        clb.grad(clb.sum, has_aux=True)(w)


def test_a_fused_function_may_count_and_follows_the_values():
    f = clb.fuse(lambda i: (i.unique(), i.bincount(), F.one_hot(i).sum(0)))
    for values in ([3, 1, 3], [0, 0, 0]):
        counts = np.bincount(values).tolist()
        assert [t.tolist() for t in f(clb.tensor(values))] == [sorted(set(values)), counts, counts]
    for function in (clb.bincount, F.one_hot):
        with pytest.raises(ValueError, match="negative"):
            function(clb.tensor([1, -2]))


def test_counting_takes_arrays_as_other_functions_do():
    i = np.array([2, 2, 0])
    assert clb.unique(i).tolist() == [0, 2] and clb.unique_consecutive(i).tolist() == [2, 0]
    assert clb.bincount(i).tolist() == F.one_hot(i).sum(0).tolist() == [1, 0, 2]
    assert clb.bincount(clb.tensor(i), np.array([1, 2, 4], np.int8)).tolist() == [4, 0, 3]


def test_gradients_match_pytorch():
    def loss(torch, decay, x, p, labels):
        logits = (x * p["scale"]).tanh() @ p["w"].T
        return torch.nn.functional.cross_entropy(logits, labels) + decay * p["w"].square().sum()

    def arguments(torch, **options):
        x, scale, w = (torch.tensor(array, **options) for array in (A, B, A[:3]))
        return torch, 0.1, x, {"scale": scale, "w": w}, torch.tensor([0, 2, 1, 1, 0])

    theirs = arguments(torch, requires_grad=True)
    expected = loss(*theirs)
    expected.backward()
    value, (by_p, by_x) = clb.value_and_grad(loss, (3, 2))(*arguments(clb))
    assert_allclose(value.item(), expected.item(), rtol=1e-6)
    assert_allclose(by_x, theirs[2].grad, atol=1e-6)
    for name, gradient in by_p.items():
        assert_allclose(gradient, theirs[3][name].grad, atol=1e-6)
    assert clb.fuse(clb.grad(loss, argnums=2))(*arguments(clb)).tolist() == by_x.tolist()


def test_gradients_of_arrays_and_their_errors():
    assert_array_equal(clb.grad(lambda a, b: (a * a).sum())(A, B), 2 * A)
    assert_array_equal(clb.grad(lambda a, b: (a * a).sum(), argnums=1)(A, B), 0 * B)
    with pytest.raises(ValueError, match="one number"):
        clb.grad(lambda a: a)(A)
    with pytest.raises(TypeError, match="argnums"):
        clb.grad(clb.sum, 1)(A)
    with pytest.raises(TypeError, match="plain values"):
        clb.grad(lambda a, k: a.sum() * k, 1)(A, 2.0)
    with pytest.raises(TypeError, match="float"):
        clb.grad(lambda a: a.float().sum())(np.arange(3))
