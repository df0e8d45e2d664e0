"""The distributions of the draws, and the generator. CLB_TEST_DEVICE picks another device."""

import itertools
import math
import os
from concurrent.futures import ThreadPoolExecutor

import clbroadcast as clb
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

F = clb.nn.functional
N = int(os.environ.get("CLB_TEST_POINTS", 20000))
DEVICE = os.environ.get("CLB_TEST_DEVICE", "ref")
phi = np.vectorize(lambda z: math.erfc(-z / math.sqrt(2)) / 2)


@pytest.fixture(autouse=True)
def seeded():
    clb.manual_seed(int(os.environ.get("CLB_TEST_SEED", 1)))


def drawn(text, dtype=np.float32, **operands):
    return clb.evaluate(text, device=DEVICE, x=np.ones(N, dtype), n=N, **operands)


def assert_frequencies(values, chances):
    """Pearson's test, at about one failure in a million. `values` count from 0."""
    counts = np.bincount(np.ravel(values).astype(int), minlength=len(chances))
    expected = np.asarray(chances) / np.sum(chances) * counts.sum()
    assert not counts[expected == 0].any()
    chi2 = ((counts - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
    freedom = np.count_nonzero(expected) - 1
    assert chi2 < freedom + 5 * math.sqrt(2 * freedom) + 18


CONTINUOUS = {
    "rand_like(x)": lambda v: v,
    "randn_like(x)": phi,
    "normal(2 * x, 3)": lambda v: phi((v - 2) / 3),
    "normal(-1.0, x / 2)": lambda v: phi((v + 1) * 2),
    "x.clone().uniform_(-2, 6)": lambda v: (v + 2) / 8,
    "x.clone().normal_(1, 0.5)": lambda v: phi((v - 1) * 2),
    "x.clone().log_normal_()": lambda v: phi((np.log(v) - 1) / 2),
    "x.clone().exponential_(3)": lambda v: -np.expm1(-3 * v),
    "x.clone().cauchy_(1, 2)": lambda v: np.arctan((v - 1) / 2) / np.pi + 0.5,
    "-F.rrelu(-x, 0.25, 0.75, True)": lambda v: 2 * v - 0.5,
    "randint(-2**62, 2**63, (n,))": lambda v: (v + 2**62) / (3 * 2**62),
    "randint(3 * 2**30, (n,))": lambda v: v / (3 * 2**30),
    "x.long().random_()": lambda v: v / 2**63,
    "x.long().random_(-2**63, None)": lambda v: v / 2**64 + 0.5,
    "x.uint64().random_()": lambda v: v / 2**64,
}


@pytest.mark.parametrize("text", CONTINUOUS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_continuous_distributions(text, dtype):
    u = CONTINUOUS[text](drawn(text, dtype).astype(float))
    assert np.abs(np.sort(u) - (np.arange(N) + 0.5) / N).max() < 2.7 / math.sqrt(N)
    for lag in (1, 2, 3, 4):  # the words of a block, and those of neighbouring blocks
        assert_frequencies((u[lag:] * 4).astype(int) * 4 + (u[:-lag] * 4).astype(int), [1] * 16)


DISCRETE = {
    "randint(7, (n,))": [1] * 7,
    "randint_like(x, -3, 2) + 3": [1] * 5,
    "x.clone().random_(3)": [1] * 3,
    "x.clone().random_(2, 4)": [0, 0, 1, 1],
    "x.bool().random_()": [1, 1],
    "x.int8().random_()": [1] * 128,
    "x.bfloat16().random_().float()": [1] * 257,
    "rand(n, dtype=torch.bfloat16).float() * 256": [1] * 256,
    "x.bfloat16().uniform_(128, 132).float() - 128": [1] * 4,
    "bernoulli(x * 0.3)": [7, 3],
    "x.int().bernoulli_()": [1, 1],
    "x.clone().bernoulli_(tensor([0.0, 1.0]).repeat(n // 2)) + arange(n) % 2": [1, 0, 1],
    "x.clone().geometric_(0.5).clamp(max=4)": [0, 4, 2, 1, 1],
    "F.dropout(x, 0.75)": [3, 0, 0, 0, 1],
    "F.dropout(x.half(), 0.5).float()": [1, 0, 1],
    "tensor([0, 1, 0, 0.25, 2, 0]).multinomial(n, True)": [0, 4, 0, 1, 8, 0],
    "(tensor([3.0, 0, 1]) * x[:, None]).multinomial(1)": [3, 0, 1],
    "tensor([1e-44, 0, 2e-44]).multinomial(n, True)": [7, 0, 14],
    "tensor([3e38, 3e38, 1e-30, 0]).multinomial(n, True)": [1, 1, 0, 0],
    "(tensor([1, 0, 3.0]).double() * 1e300).multinomial(n, True)": [1, 0, 3],
    "y = (tensor([1.0, 0, 1, 2]) * x[:, None]).multinomial(2); y[:, 1]": [4, 0, 4, 4],
    "F.gumbel_softmax(tensor([1.0, 3]).log() * x[:, None], 0.5, True)[:, 1]": [1, 3],
    "rand(n).lt(0.5) * 2 + rand(n).lt(0.5)": [1] * 4,
    "randperm(n)[: n // 2] * 4 // n": [1] * 4,
}


@pytest.mark.parametrize("text", DISCRETE)
def test_discrete_distributions(text):
    values = drawn(text)
    assert_array_equal(values, values.astype(int))
    assert_frequencies(values, DISCRETE[text])


@pytest.mark.parametrize(
    "dtype, low, high, held",
    [
        ("bfloat16", 257, 264, [258, 260, 262]),
        ("float16", -2055, -2048, [-2054, -2052, -2050]),
        ("float32", 2**24 - 1, 2**24 + 4, [2**24 - 1, 2**24, 2**24 + 2]),
        ("float64", 2**63 - 2**11, 2**63, [2**63 - 2**11, 2**63 - 2**10]),
    ],
)
def test_large_integers_in_floats_stay_in_their_range(dtype, low, high, held):
    values = drawn(f"randint({low}, {high}, (500,), dtype=torch.{dtype}).double()")
    assert np.unique(values).tolist() == held


def test_permutations_are_whole_and_equally_likely():
    assert_array_equal(np.sort(drawn("randperm(n)")), np.arange(N))
    orders = list(itertools.permutations(range(3)))
    found = [orders.index(tuple(clb.randperm(3).tolist())) for _ in range(600)]
    assert_frequencies(found, [1] * 6)


def test_multinomial_never_picks_a_weight_of_zero():
    weights = np.random.default_rng(0).random(5000, np.float32) ** 20
    weights[::2] = weights[-700:] = 0
    assert weights[drawn("w.multinomial(2000, True)", w=weights)].all()
    picks = drawn("w.multinomial(k)", w=weights, k=int(np.count_nonzero(weights)))
    assert_array_equal(np.sort(picks), np.flatnonzero(weights))


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("row", [[0, 0, 0], [1, -1, 1], [1, math.nan, 1], [math.inf, 1, 1]])
def test_multinomial_refuses_weights_that_are_no_distribution(row, count):
    picks = clb.tensor([[1.0, 1, 1], row]).multinomial(count)
    with pytest.raises(ValueError, match="weight"):
        picks.tolist()
    with pytest.raises(ValueError, match="weight"):
        clb.synchronize()


@pytest.mark.parametrize(
    "text, words",
    [
        ("rand(2, dtype=torch.int32)", "floats"),
        ("randint(3, 3, (2,))", "below its upper end"),
        ("randint(3)", "sizes"),
        ("randint(300, (2,), dtype=torch.uint8)", "does not hold"),
        ("randint(257, 258, (2,), dtype=torch.bfloat16)", "holds no integer"),
        ("randperm(300, dtype=torch.int8)", "does not hold"),
        ("bernoulli(x, 1.5)", "probability"),
        ("normal(x, -1)", "deviation"),
        ("normal(0.0, 1.0)", "size"),
        ("x.clone().uniform_(2, 1)", "in order"),
        ("x.clone().exponential_(0)", "rate"),
        ("x[:2].multinomial(3)", "without replacement"),
        ("F.dropout(x, -0.1)", "probability"),
        ("F.dropout(x.int())", "floats"),
        ("rand(2, generator=1)", "generator"),
    ],
)
def test_bad_arguments_are_refused_and_draw_nothing(text, words):
    before = clb.get_rng_state(DEVICE).tolist()
    with pytest.raises(clb.Error, match=words):
        drawn(text)
    assert clb.get_rng_state(DEVICE).tolist() == before


@pytest.mark.parametrize(
    "name, shape, leading",
    [
        ("dropout1d", (9, 8, 3), 2),
        ("dropout1d", (70, 3), 1),
        ("dropout2d", (9, 8, 2, 3), 2),
        ("dropout3d", (9, 8, 2, 2, 3), 2),
        ("dropout3d", (70, 2, 2, 3), 1),
        ("feature_alpha_dropout", (9, 8, 3), 2),
    ],
)
def test_whole_channels_are_dropped(name, shape, leading):
    y = getattr(F, name)(clb.ones(shape), 0.5, True).numpy()
    channels = y.reshape(math.prod(shape[:leading]), -1)
    assert (channels == channels[:, :1]).all() and len(np.unique(y)) == 2
    assert (y != y[:1]).any() and (leading == 1 or (y != y[:, :1]).any())


def test_alpha_dropout_keeps_the_moments():
    y = drawn("F.alpha_dropout(randn(n), 0.3, True)")
    assert_allclose([y.mean(), y.std()], [0, 1], atol=5 / math.sqrt(N))


def test_dropout_gives_a_tensor_of_its_own_or_writes_in_place():
    x = clb.ones(100)
    F.dropout(x).add_(1)
    assert x.sum().item() == 100 and not F.dropout(x, 1).any()
    assert F.dropout(x, inplace=True) is x and set(x.tolist()) == {0, 2}


def test_attention_drops_weights():
    q, v = clb.zeros(50, 4), clb.eye(50)
    weights = F.scaled_dot_product_attention(q, q, v, dropout_p=0.75).numpy()
    assert_frequencies(np.round(weights * 50), [3, 0, 0, 0, 1])


def test_in_place_forms_fill_only_their_view():
    x = clb.zeros(4, 6)
    view = x[:, ::2]
    for _ in range(2):
        before = x.numpy().copy()
        assert view.uniform_(1, 2) is view
        assert_array_equal(x.numpy() != before, [[True, False] * 3] * 4)


def step(x):
    y = F.dropout(x + clb.randn_like(x), 0.25)
    return y.masked_fill(clb.empty(x.shape).bernoulli_(0.1) > 0, 0) * clb.randint(1, 9, ())


def masked(x):
    noise = clb.rand(x.shape)
    return noise[noise > 0.5]


@pytest.mark.parametrize("function", [step, masked])
def test_a_fused_function_draws_what_the_plain_one_would(function):
    x, runs = clb.ones(40), []
    for f in (function, clb.fuse(function)):
        clb.manual_seed(3)
        runs.append([f(x).tolist() for _ in range(3)])
    assert runs[0] == runs[1] and runs[0][0] != runs[0][1]


def test_a_fused_function_that_only_stores_draws_anew():
    kept = []
    store = clb.fuse(lambda x: kept.append(x * clb.rand(4)))
    store(clb.ones(4)), store(clb.ones(4))
    assert kept[0].tolist() != kept[1].tolist()


def test_a_trace_shares_no_draw_with_another_thread():
    def draw():
        return clb.rand(40).tolist()

    def large(x):
        noise = clb.rand(40)
        kept = noise[noise > 0.5]
        others.append(pool.submit(draw).result())
        return noise, kept, clb.rand(40) * x

    others = []
    with ThreadPoolExecutor(1) as pool:
        noise, kept, later = (t.tolist() for t in clb.fuse(large)(clb.ones(40)))
    assert kept == [value for value in noise if value > 0.5]
    drawn_here = [noise, *others, later, draw()]
    clb.manual_seed(clb.initial_seed())
    assert drawn_here == [draw() for _ in range(4)]


def test_a_gradient_sees_the_draws_of_its_value():
    f, x = clb.value_and_grad(lambda x: (F.dropout(x) * clb.rand(50)).sum()), clb.ones(50)
    value, gradient = f(x)
    assert_allclose(value.item(), gradient.sum().item(), rtol=1e-6)
    programs = clb.stats()["programs_built"]
    assert f(x)[1].tolist() != gradient.tolist()
    assert clb.stats()["programs_built"] == programs
    assert not clb.grad(lambda x: clb.normal(x, x).sum())(x).any()


@pytest.mark.parametrize(
    "text, most",
    [
        ("rand(x[0, :n].shape)", 3),
        ("F.dropout(x[:, :n]).sum(1)", 3),
        ("randint_like(x[:, :n, :, None, None] + x[0, 1:n, :2], 9)", 3),
        ("randn_like(x[:, 1:n]).amax(1)", 3),
        ("x[:, :n, 0].multinomial(1)", 20),
        ("x[0, :n, 0].multinomial(7, True)", 20),
        ("x[0, :n, 0].multinomial(3)", 20),
        ("randperm(n)", 20),
    ],
)
def test_a_length_that_changes_alters_no_draw(text, most):
    x, programs = clb.ones(4, 40, 3).cumsum(1), 0
    for n in range(17, 31):
        clb.manual_seed(n)
        expected = clb.evaluate(f"n = {n}; {text}", x=x)
        clb.manual_seed(n)
        programs -= clb.stats()["programs_built"]
        assert_array_equal(clb.evaluate(text, x=x, n=n), expected, strict=True)
        programs += clb.stats()["programs_built"]
    assert programs <= most


def test_the_state_can_be_saved_and_restored():
    seed = clb.seed()
    first, state = clb.rand(3).tolist(), clb.get_rng_state()
    second = clb.rand(3).tolist()
    clb.manual_seed(seed)
    assert clb.initial_seed() == seed and clb.rand(3).tolist() == first != second
    clb.manual_seed(0)
    clb.set_rng_state(state)
    assert clb.rand(3).tolist() == second
    with pytest.raises(ValueError, match="16 of uint8"):
        clb.set_rng_state(clb.zeros(16))
