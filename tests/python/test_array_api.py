"""clbroadcast.array_api against the standard: array-api-strict, which computes with NumPy, gets the
same seeded random calls. CLB_TEST_CASES sets how many each function gets."""

import inspect
import math
import operator
import os
import random

import array_api_strict as strict
import clbroadcast as clb
import clbroadcast.array_api as xp
import numpy as np
import pytest

CASES = int(os.environ.get("CLB_TEST_CASES", 25))
DTYPES = list(strict.__array_namespace_info__().dtypes())
NOT_STANDARD = {"fft", "linalg", "Device", "__version__", "ArrayAPIStrictFlags"}
NAMES = [name for name in strict.__all__ if name not in NOT_STANDARD and "strict" not in name]
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, math.inf, -math.inf, math.nan]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


class Dtype(str):
    """A dtype in a call, which each namespace replaces by its own."""


class Draw(random.Random):
    """Random arguments, as NumPy's arrays."""

    def dtype(self):
        return Dtype(self.choice(DTYPES))

    def shape(self, least=0):
        return tuple(self.choice([0, 1, 1, 2, 3, 3, 4, 5]) for _ in range(self.randint(least, 3)))

    def array(self, shape=None, dtype=None, edges=True):
        shape, dtype = self.shape() if shape is None else shape, np.dtype(dtype or self.dtype())
        low = 0 if dtype.kind in "ub" else -6

        def element():
            if dtype.kind in "iub":
                return self.randint(low, 1 if dtype.kind == "b" else 6)
            if dtype.kind == "c":
                return complex(self.randint(-12, 12) / 4, self.randint(-12, 12) / 4)
            is_edge = edges and self.random() < 0.2
            return self.choice(EDGES) if is_edge else self.randint(-24, 24) / 4

        return np.array([element() for _ in range(math.prod(shape))], dtype).reshape(shape)

    def beside(self, x, shape=None, scalars=True):
        """An operand that broadcasts to x, and that mostly promotes with it."""
        kin = [
            name
            for name in DTYPES
            if name[0] in {"b": "b", "i": "iu", "u": "iu"}.get(x.dtype.kind, "fc")
        ]
        dtype = self.choice([x.dtype, self.choice(kin)])
        if scalars and self.random() < 0.2:
            return self.array((), x.dtype).item()
        if shape is None:
            shape = tuple(self.choice([n, n, 1]) for n in x.shape[self.randint(0, x.ndim) :])
        return self.array(shape, dtype)

    def axis(self, x):
        return self.randrange(-x.ndim, x.ndim)  # a 0-d array has none, and the call is drawn again

    def axes(self, x):
        some = tuple(self.sample(range(x.ndim), self.randint(0, x.ndim)))
        return self.axis(x) if x.ndim and self.flag() else self.choice([None, some])

    def flag(self):
        return self.random() < 0.5

    def indices(self, shape, n):
        values = [self.randrange(-n, n) for _ in range(math.prod(shape))]
        return np.array(values, self.choice(["int64", "int8"])).reshape(shape)

    def key(self, x):
        def item(n):
            end = lambda: self.choice([None, self.randint(-n, max(n - 1, 0))])  # noqa: E731
            part = slice(end(), end(), self.choice([None, 2, -1, -2]))
            return self.choice([part, self.randrange(-n, n)]) if n else slice(None)

        basic = [item(n) for n in x.shape[: self.randint(0, x.ndim)]]
        basic.insert(self.randint(0, len(basic)), self.choice([None, ...]))
        mask = self.array(x.shape[: self.randint(0, x.ndim)], "bool")
        arrays = tuple(self.indices((2, 1)[: self.randint(1, 2)], n) for n in x.shape)
        return self.choice([tuple(basic), tuple(basic), mask, arrays if x.size else ()])


def call(*args, **kwargs):
    return args, kwargs


def joined(d, x):
    return [x, *(d.beside(x, x.shape, False) for _ in range(d.randint(0, 2)))]


def reduction(d, x, **options):
    return call(x, axis=d.axes(x), keepdims=d.flag(), **options)


def maybe_wider(d, x):
    return d.choice([None, Dtype({"f": "float64", "c": "complex128"}.get(x.dtype.kind, "int32"))])


def finite(x):
    """NumPy's BLAS makes NaN of both parts of an infinite complex product."""
    return np.where(np.isfinite(x), x, x.dtype.type(1))


def matrices(d, x):
    inner = x.shape[-1:] + d.shape()[:1]
    return call(finite(x), finite(d.beside(x, inner, False)))


def along_one_axis(d, x):
    axis = d.axis(x)
    shape = tuple(
        d.randint(0, 3) if i == axis % max(x.ndim, 1) else n for i, n in enumerate(x.shape)
    )
    return call(x, d.indices(shape, x.shape[axis] if x.ndim else 0), axis=axis)


def repeats(d, x):
    axis = d.choice([None, d.axis(x)])
    count = x.size if axis is None or not x.ndim else x.shape[axis]
    return call(x, d.choice([d.randint(0, 3), d.array((count,), "uint8")]), axis=axis)


def sorted_vector(d, x):
    vector = np.sort(x.ravel())
    return call(vector, d.beside(x), side=d.choice(["left", "right"]))


def ranges(d, x):
    ends = [d.randint(-9, 9) * d.choice([1, 0.25]) for _ in range(2)]
    return call(*ends, d.choice([1, 2, -1, -0.5]), dtype=d.choice([None, Dtype("float32")]))


# How to call a function, given a random array. The others take one array, or two operands.
CALLS = {
    "all any count_nonzero max mean min": reduction,
    "sum prod": lambda d, x: reduction(d, x, dtype=maybe_wider(d, x)),
    "std var": lambda d, x: reduction(d, x, correction=d.choice([0, 0.5])),
    "argmax argmin": lambda d, x: call(x, axis=d.choice([None, d.axis(x)]), keepdims=d.flag()),
    "cumulative_sum cumulative_prod": lambda d, x: call(
        x, axis=d.axis(x), dtype=maybe_wider(d, x), include_initial=d.flag()
    ),
    "diff": lambda d, x: call(x, axis=d.axis(x), n=d.randint(1, 3), append=d.choice([None, x])),
    "sort argsort": lambda d, x: call(x, axis=d.axis(x), descending=d.flag()),
    "searchsorted": sorted_vector,
    "isin": lambda d, x: call(x, d.beside(x, d.shape())),
    "where": lambda d, x: call(d.array(x.shape, "bool"), *d.sample([x, d.beside(x)], 2)),
    "clip": lambda d, x: call(x, *(d.choice([None, 2, d.array(x.shape, x.dtype)]) for _ in "ab")),
    "concat": lambda d, x: call(joined(d, x), axis=d.choice([None, d.axis(x)])),
    "stack": lambda d, x: call(joined(d, x), axis=d.axis(x)),
    "unstack": lambda d, x: call(x, axis=d.axis(x)),
    "expand_dims": lambda d, x: call(x, axis=d.choice([d.axis(x), (0, -1)])),
    "squeeze": lambda d, x: call(x[None, ..., None], axis=d.choice([0, -1, (0, -1)])),
    "flip": lambda d, x: call(x, axis=d.axes(x)),
    "roll": lambda d, x: call(x, d.randint(-7, 7), axis=d.axes(x)),
    "moveaxis": lambda d, x: call(x, d.axis(x), d.axis(x)),
    "permute_dims": lambda d, x: call(x, tuple(d.sample(range(x.ndim), x.ndim))),
    "reshape": lambda d, x: call(x, d.choice([(-1,), x.shape[::-1]]), copy=d.choice([None, True])),
    "repeat": repeats,
    "tile": lambda d, x: call(x, d.shape()),
    "take": lambda d, x: call(x, d.indices((3,), min(x.shape, default=0)), axis=d.axis(x)),
    "take_along_axis": along_one_axis,
    "broadcast_to": lambda d, x: call(x, d.shape() + x.shape),
    "broadcast_arrays": lambda d, x: call(x, d.beside(x, scalars=False)),
    "broadcast_shapes": lambda d, x: call(x.shape, d.beside(x, scalars=False).shape),
    "matmul": matrices,
    "vecdot": lambda d, x: call(x, d.beside(x, x.shape, False), axis=-d.randint(1, max(x.ndim, 1))),
    "tensordot": lambda d, x: call(
        finite(x), finite(d.beside(x, x.shape[::-1], False)), axes=d.choice([0, 1, ([0], [-1])])
    ),
    "tril triu": lambda d, x: call(x, k=d.randint(-2, 2)),
    "meshgrid": lambda d, x: call(
        *(d.array((n,), x.dtype) for n in x.shape), indexing=d.choice(["xy", "ij"])
    ),
    "asarray": lambda d, x: call(d.choice([x, x.tolist()]), copy=d.choice([None, True])),
    "from_dlpack": lambda d, x: call(x, copy=d.choice([None, True])),
    "arange": ranges,
    "linspace": lambda d, x: call(
        d.randint(-5, 5), d.choice([7, -2.5, 3j]), d.randint(0, 6), endpoint=d.flag()
    ),
    "eye": lambda d, x: call(*(x.shape[:2] or [2]), k=d.randint(-2, 2), dtype=d.dtype()),
    "zeros ones": lambda d, x: call(d.choice([3, x.shape]), dtype=d.choice([None, d.dtype()])),
    "empty": lambda d, x: call((0, *x.shape), dtype=d.choice([None, d.dtype()])),
    "full": lambda d, x: call(x.shape, d.array(()).item()),
    "zeros_like ones_like": lambda d, x: call(x, dtype=d.choice([None, d.dtype()])),
    "empty_like": lambda d, x: call(x[None][:0], dtype=d.choice([None, d.dtype()])),
    "full_like": lambda d, x: call(x, d.array((), x.dtype).item()),
    "astype": lambda d, x: call(
        d.array(dtype=d.choice(["uint8", "bool"])), d.dtype(), copy=d.flag()
    ),
    "can_cast": lambda d, x: call(d.choice([x, d.dtype()]), d.dtype()),
    "result_type": lambda d, x: call(d.choice([x, d.dtype()]), d.beside(x)),
    "isdtype": lambda d, x: call(d.dtype(), d.choice([d.dtype(), "integral", ("bool", "numeric")])),
    "finfo iinfo": lambda d, x: call(d.choice([x, d.dtype()])),
    # The standard leaves open a negative power of an integer, and a division of one by zero.
    "pow": lambda d, x: call(x, d.beside(x) if x.dtype.kind in "fc" else abs(d.beside(x))),
    "floor_divide remainder": lambda d, x: call(
        x, np.asarray(abs(d.beside(x, scalars=False)) + True)
    ),
}
CALLS = {name: make for names, make in CALLS.items() for name in names.split()}
FUNCTIONS = [name for name in NAMES if inspect.isfunction(getattr(strict, name)) and name[0] != "_"]


def random_call(name, d):
    x = d.array()
    if name in CALLS:
        return CALLS[name](d, x)
    is_unary = len(inspect.signature(getattr(strict, name)).parameters) == 1
    return call(x) if is_unary else call(*d.sample([x, d.beside(x)], 2))


def convert(value, space, device=None):
    if isinstance(value, np.ndarray | np.generic):
        return space.asarray(np.array(value), device=device)
    if isinstance(value, list | tuple):
        return type(value)(convert(item, space, device) for item in value)
    if isinstance(value, dict):
        return {key: convert(item, space, device) for key, item in value.items()}
    return getattr(space, value) if isinstance(value, Dtype) else value


def assert_same(ours, theirs):
    if hasattr(theirs, "__array_namespace__"):
        assert isinstance(ours, xp.Array)
        actual, expected = np.asarray(ours), np.from_dlpack(theirs)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind in "fc":
            eps = np.finfo(expected.dtype).eps
            np.testing.assert_allclose(actual, expected, rtol=64 * eps, atol=64 * eps)
        else:
            np.testing.assert_array_equal(actual, expected)
    elif isinstance(theirs, tuple | list):
        assert isinstance(ours, tuple)
        assert getattr(ours, "_fields", None) == getattr(theirs, "_fields", None)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif hasattr(theirs, "bits"):
        for field, value in vars(theirs).items():
            assert_same(getattr(ours, field), value)
    elif type(theirs) is type(strict.bool):
        assert getattr(strict, ours) == theirs
    else:
        assert (type(ours), ours) == (type(theirs), theirs)


def agree(seed, ours, theirs, draw, device=None, cases=CASES):
    """Calls that array-api-strict refuses are outside the standard, and are drawn again."""
    d, compared = Draw(seed), 0
    for _ in range(200 * cases):
        try:
            args, kwargs = draw(d)
            expected = theirs(*convert(args, strict), **convert(kwargs, strict))
        except (TypeError, ValueError, IndexError, OverflowError):
            continue
        try:
            assert_same(ours(*convert(args, xp, device), **convert(kwargs, xp, device)), expected)
        except Exception as error:
            error.add_note(f"with {args}, {kwargs}")
            raise
        compared += 1
        if compared == cases:
            return
    pytest.fail("too few of the calls were valid")


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [(p.kind is p.POSITIONAL_ONLY or (p.name, p.kind)) for p in found], {
        p.name: p.default for p in found if p.default is not p.empty
    }


def test_every_name_is_there_with_its_signature():
    assert xp.__array_api_version__ == strict.__array_api_version__
    assert {name for name in NAMES if not hasattr(xp, name)} == set()
    theirs, ours = type(strict.asarray(0)), xp.Array
    private = {"__slots__", "__new__", "__buffer__", "__annotations__"}
    members = {name for name in vars(theirs) if name[0] != "_" or name[:2] == "__"} - private
    assert {name for name in members if not hasattr(ours, name)} == set()
    pairs = [(getattr(xp, name), getattr(strict, name)) for name in FUNCTIONS]
    for mine, standard in [*pairs, (ours.__dlpack__, theirs.__dlpack__)]:
        (names, defaults), (their_names, their_defaults) = parameters(mine), parameters(standard)
        assert names == their_names, standard
        for name, value in their_defaults.items():  # it has a marker of its own for None
            assert defaults[name] == (None if "UNDEF" in repr(value) else value), standard


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_agrees_with_the_standard(name):
    agree(name, getattr(xp, name), getattr(strict, name), lambda d: random_call(name, d))


# For each operator, the function whose operands it takes.
OPERATORS = dict.fromkeys(["add", "sub", "mul", "truediv", "and", "or", "xor"], "add") | {
    "pow": "pow"
}
OPERATORS |= {"lshift": "add", "rshift": "add", "floordiv": "remainder", "mod": "remainder"}
OPERATORS |= {"i" + name: function for name, function in OPERATORS.items()}
OPERATORS |= dict.fromkeys(["eq", "ne", "lt", "le", "gt", "ge"], "add") | {"matmul": "matmul"}
OPERATORS |= dict.fromkeys(["neg", "pos", "abs", "invert"], "abs")


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_agrees_with_the_standard(name):
    function = getattr(operator, f"__{name}__")
    agree(name, function, function, lambda d: random_call(OPERATORS[name], d))


def test_reading_and_writing_by_subscripts():
    def write(x, key, value):
        x[key] = value
        return x

    def draw_write(d):
        x = d.array()
        return call(x, d.key(x), d.choice([d.array((), x.dtype), d.array((), x.dtype).item()]))

    def draw_read(d):
        x = d.array()
        return call(x, d.key(x))

    agree("read", operator.getitem, operator.getitem, draw_read, cases=8 * CASES)
    agree("write", write, write, draw_write, cases=8 * CASES)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_cases_keep_their_signs(dtype):
    """NumPy follows the standard when both operands are arrays."""
    edges = np.array([*EDGES, -0.5, -2, 3], dtype)
    x = xp.asarray(edges)
    for name in "remainder", "pow", "floor_divide", "divide", "atan2", "copysign":
        for y in [*edges.tolist(), 2**70]:
            row = np.full_like(edges, y)
            for ours, operands in ((x, y), (edges, row)), ((y, x), (row, edges)):
                actual, expected = (
                    np.asarray(getattr(xp, name)(*ours)),
                    getattr(np, name)(*operands),
                )
                np.testing.assert_allclose(actual, expected, 1e-6, strict=True, err_msg=name)
                assert (np.signbit(actual) == np.signbit(expected))[expected == 0].all(), (name, y)
    assert not xp.signbit(-x[2] % 1) and (-x[6]) ** 0.5 == math.inf


def test_an_int_of_any_size_is_a_float():
    x = xp.full(2, 2**70, dtype=xp.float32)
    x[0] = -(2**80)
    assert np.asarray(x).tolist() == [-(2**80), 2**70]


def test_a_variance_with_no_degree_of_freedom_is_nan():
    x = xp.asarray([[1.0, 3.0]])
    assert xp.isnan(xp.var(x, correction=2)) and xp.isnan(xp.std(x, axis=1, correction=3)[0])
    assert xp.var(x, correction=1.5) == 4


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_finds_nan_where_sort_puts_it(side):
    row = np.array([1, 2, math.inf, *[math.nan] * 5])
    for part in row, row[:2], row[3:], row[:0]:
        places = xp.searchsorted(xp.asarray(part), xp.asarray(EDGES), side=side)
        assert np.asarray(places).tolist() == np.searchsorted(part, EDGES, side).tolist()


def test_subscripts_beyond_the_standard_are_numpys():
    host, pair, whole = np.arange(24).reshape(2, 3, 4), np.array([0, 1]), slice(None)
    for key in [
        (1, whole, pair),
        (pair, ..., -1),
        (np.array(1), whole, pair[:, None]),
        (0, whole, np.array([True, False, True, False])),
        (whole, 1, pair),
        (0, whole, np.array(1)),
    ]:
        x, changed = xp.asarray(host), host.copy()
        assert np.asarray(x[convert(key, xp)]).tolist() == host[key].tolist()
        x[convert(key, xp)], changed[key] = xp.asarray(-host[key]), -host[key]
        assert np.asarray(x).tolist() == changed.tolist()


def test_what_pytorch_would_let_pass_is_refused():
    x = xp.arange(3)
    for error, mistake in [
        (ValueError, lambda: xp.tensordot(xp.ones((3, 1)), xp.ones((2, 2)), axes=1)),
        (ValueError, lambda: xp.concat([xp.ones((2, 2)), xp.ones(0)])),
        (ValueError, lambda: xp.broadcast_to(x, (-1,))),
        (TypeError, lambda: xp.take(x, x > 0)),
        (TypeError, lambda: xp.take(x, x / 2)),
        (TypeError, lambda: xp.repeat(x, xp.asarray([1.5]))),
        (TypeError, lambda: xp.zeros(2.5)),
        (IndexError, lambda: int(xp.take_along_axis(x, xp.asarray([-5]))[0])),
        (AttributeError, lambda: xp.from_dlpack([1])),
    ]:
        with pytest.raises(error):
            mistake()


def test_isin_can_be_inverted():
    """array-api-strict 2.6 ignores the option."""
    assert np.asarray(xp.isin(xp.arange(3), 1, invert=True)).tolist() == [True, False, True]


def test_some_functions_on_a_device():
    for name in ("add", "sum", "unique_all"):
        draw = lambda d, name=name: random_call(name, d)  # noqa: E731
        agree(name, getattr(xp, name), getattr(strict, name), draw, clb.device("auto"), 2)


def test_the_inspection_api_describes_each_device(device):
    info, theirs = xp.__array_namespace_info__(), strict.__array_namespace_info__()
    assert device in info.devices() and info.default_device() == xp.zeros(1).device
    assert info.capabilities().keys() == theirs.capabilities().keys()
    assert xp.zeros((1,) * info.capabilities()["max dimensions"]).size == 1
    for name, dtype in info.default_dtypes(device=device).items():
        assert_same(dtype, theirs.default_dtypes()[name])
    for kind in (None, "integral", ("bool", "complex floating")):
        assert info.dtypes(device=device, kind=kind).keys() == theirs.dtypes(kind=kind).keys()


def test_copy_says_whether_memory_is_shared():
    host = np.zeros(3)
    t = clb.zeros(3)
    shared, copied = xp.asarray(t, copy=False), xp.asarray(t, copy=True)
    xp.from_dlpack(host, copy=False)[0] = 1
    xp.from_dlpack(host, copy=True)[1] = 1
    shared[0], copied[1], (+shared)[2] = 1, 1, 1
    assert t.tolist() == host.tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="copy"):
        xp.asarray(shared, dtype=xp.int8, copy=False)
    with pytest.raises(ValueError):
        xp.reshape(xp.zeros((2, 3)).T, (6,), copy=False)
    with pytest.raises(BufferError):
        xp.from_dlpack(shared, device="auto", copy=False)


def test_numpys_arrays_are_not_mixed_in_silently():
    x = xp.ones(2)
    for mix in (
        lambda: x + np.ones(2),
        lambda: np.ones(2) * x,
        lambda: np.exp(x),
        lambda: xp.exp([1]),
    ):
        with pytest.raises(TypeError):
            mix()
    assert isinstance(np.float64(2) * x, xp.Array)
