"""Complex numbers, against NumPy. OpInfo's complex samples cover the functions one by one."""

import itertools
import pickle

import clbroadcast as clb
import numpy as np
import pytest

DTYPES = [np.complex64, np.complex128]
CIRCULAR = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
FUNCTIONS = ["abs", "sqrt", "exp", "log", "log2", "log10", *CIRCULAR]
FUNCTIONS += [f"arc{name}" for name in CIRCULAR]


def on_reference(array):
    return clb.tensor(array, device="ref")


def draw(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1]).astype(dtype)


def grid(dtype, sizes):
    values = [sign * size for size in sizes for sign in (1, -1)]
    return np.array([complex(*pair) for pair in itertools.product(values, values)], dtype)


def edges(dtype):
    info = np.finfo(dtype)
    overflow = np.log(info.max) + 0.3
    sizes = [0.0, info.tiny, 1e-20, 1e-5, 0.5, 1 - info.eps, 1.0, 2.0, 25.0, overflow, 1e20]
    return grid(dtype, [*sizes, info.max, np.inf])


def assert_agrees(got, wanted, operands, ulp=8):
    """Each part is within a few ULP of the larger one, and zeros have the same sign."""
    info = np.finfo(got.dtype)
    wanted = wanted.astype(got.dtype)
    parts = [(got.real, wanted.real), (got.imag, wanted.imag)]
    size = np.max([np.where(np.isfinite(y), abs(y), 0) for _, y in parts], 0)
    for x, y in parts:
        right = (x == y) | (abs(x - y) <= ulp * info.eps * size + info.tiny)
        right &= (x != 0) | (y != 0) | (np.signbit(x) == np.signbit(y))
        right |= np.isnan(x) & np.isnan(y)
        right |= np.isnan(wanted) & ~np.isnan(y) & (abs(x) == abs(y))  # C leaves that sign open
        assert right.all(), list(zip(operands[~right], got[~right], wanted[~right], strict=True))[
            :6
        ]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_have_the_cuts_zeros_and_range_of_c(name, dtype):
    z = edges(dtype)
    with np.errstate(all="ignore"):
        wanted = getattr(np, name)(z.astype(np.clongdouble))
        assert_agrees(getattr(clb, name)(on_reference(z)).numpy(), wanted, z)


@pytest.mark.parametrize("dtype", DTYPES)
def test_division_does_not_overflow_on_the_way(dtype):
    info = np.finfo(dtype)
    for scale in (info.max, info.tiny * 8):
        a, b = (np.array([z], np.clongdouble) * scale for z in (0.9 + 0.8j, 0.75 - 1j))
        got = on_reference(a.astype(dtype)) / on_reference(b.astype(dtype))
        assert_agrees(got.numpy(), np.array([(0.9 + 0.8j) / (0.75 - 1j)]), a)


@pytest.mark.parametrize("dtype", DTYPES)
def test_small_operands_keep_their_digits(dtype):
    z = draw((50,), dtype) * dtype(1e-20)
    for name in ("expm1", "log1p"):
        np.testing.assert_allclose(getattr(clb, name)(on_reference(z)).numpy(), z, rtol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "other", "wanted"),
    [
        ("float64", 1j, "complex128"),
        ("float16", 1j, "complex64"),
        ("int64", 1j, "complex64"),
        ("complex64", 2.5, "complex64"),
        ("complex64", np.array(1.0), "complex64"),
        ("complex64", np.array([1.0]), "complex128"),
        ("float32", np.array(1j), "complex64"),
        ("int8", np.array(1j), "complex128"),
    ],
)
def test_promotion(dtype, other, wanted):
    assert (clb.ones(2, dtype=dtype, device="ref") * other).dtype == wanted


@pytest.mark.parametrize(
    "text",
    ["a + b", "a - b", "a * b", "a / b", "a**b", "addcdiv(a, b, a)", "addcdiv(a, a, b)"],
)
def test_complex128_keeps_its_digits_beside_a_single_number(text):
    z, w = draw((5,), np.complex128), 0.3 - 0.7j
    for single in (w, np.array(w), np.array(0.3)):
        for a, b in ((z, single), (single, z), (np.array(z[0]), single)):
            wanted = eval(text, {"a": a, "b": b, "addcdiv": lambda x, y, z: x + y / z})
            got = clb.evaluate(text, a=a, b=b, device="ref")
            np.testing.assert_allclose(np.asarray(got), wanted, rtol=1e-14)


def test_a_complex_number_is_an_operand_of_one_program():
    x = on_reference(np.array([1.0, 2.0]))
    for w in (2j, 0.1 + 0.3j, -5 + 7j):
        built = clb.stats("ref")["programs_built"]
        got = clb.evaluate("x * (w * 2 + 1j**2) + w.imag + abs(3 + 4j)", x=x, w=w)
        assert got.tolist() == pytest.approx([k * (w * 2 - 1) + w.imag + 5 for k in (1, 2)], 1e-15)
    assert clb.stats("ref")["programs_built"] == built
    assert clb.fuse(lambda x, s, w: x * (s * 1j) + w)(x, 2.0, 1j).tolist() == [3j, 5j]


def test_complex64_needs_no_float64():
    text = clb.explain("exp(x * (2j * pi / w)) / (1 + 2j)", x=np.ones(4, "f"), w=3j, device="ref")
    assert "float64" not in text


@pytest.mark.parametrize("dtype", DTYPES)
def test_parts_are_views(dtype):
    a = draw((3, 4), dtype)
    z = on_reference(a)
    z[1:].T.real.mul_(2)
    z.imag = 3
    clb.view_as_complex(clb.view_as_real(z)[2])[1] = 5j
    a[1:].real *= 2
    a.imag = 3
    a[2, 1] = 5j
    np.testing.assert_array_equal(z.numpy(), a)
    got = clb.evaluate("w = z.clone(); r = w.real; w.imag[0] = 7; w += 1; w, r", z=z)
    a.imag[0] = 7
    np.testing.assert_array_equal(got[0].numpy(), a + 1)
    np.testing.assert_array_equal(got[1].numpy(), a.real + 1)


def test_a_view_as_complex_needs_whole_elements():
    x = clb.arange(12.0, device="ref")
    for pairs in (x[1:9].view(4, 2), x.view(2, 6).T, x.view(4, 3)[:, :2]):
        with pytest.raises(clb.Error, match="cannot view"):
            clb.view_as_complex(pairs)


@pytest.mark.parametrize("dtype", DTYPES)
def test_offsets_that_change(dtype):
    a = draw((40,), dtype)
    z = on_reference(a)
    for i in (0, 16, 1, 3, 7, 32):
        np.testing.assert_array_equal((-z[i : i + 4]).numpy(), -a[i : i + 4])
        got = clb.evaluate("z[i:i + 4] + z[:i + 2].sum()", z=z, i=i)
        np.testing.assert_allclose(got.numpy(), a[i : i + 4] + a[: i + 2].sum(), rtol=1e-5)
        part = clb.fuse(lambda z, i: z[i : i + 4].imag)(z, i)
        np.testing.assert_array_equal(part.numpy(), a[i : i + 4].imag)
    z[1:] += z[:-1].clone()
    z[::2].mul_(1j)
    a[1:] += a[:-1].copy()
    a[::2] *= 1j
    np.testing.assert_array_equal(z.numpy(), a)


@pytest.mark.parametrize(
    "text",
    [
        "z < z",
        "z.max()",
        "z.argmax()",
        "z.sort().values",
        "z.floor()",
        "z % 2",
        "relu(z)",
        "z & z",
        "z.float()",
        "softmax(z, 0)",
        "z.cummax(0).values",
        "F.mse_loss(z, z)",
        "z.topk(1).values",
        "z.median()",
        "z.real.clone().add_(z)",
        "z.real.clone().copy_(z)",
        "z[z]",
        "max(1j, 2) * z",
        "math.sqrt(1j) * z",
        "z.scatter(0, z.real.long() * 0, z, reduce='multiply')",
        "z.real.imag",
    ],
)
def test_what_has_no_meaning_is_refused(text):
    with pytest.raises(clb.Error, match="complex"):
        clb.evaluate(text, z=on_reference(draw((3,), np.complex64)))


def test_printing_is_pytorchs():
    assert repr(on_reference([1 + 2j, -30 - 0.5j])) == "tensor([  1.+2.0000j, -30.-0.5000j])"
    assert repr(on_reference(np.array(1e9j))) == "tensor(0.+1.0000e+09j, dtype=torch.complex128)"


@pytest.mark.parametrize("dtype", DTYPES)
def test_files_and_dlpack(dtype, tmp_path):
    a = draw((3, 2), dtype)
    z = on_reference(a)
    np.testing.assert_array_equal(np.from_dlpack(z.T), a.T)
    np.testing.assert_array_equal((-clb.from_dlpack(a[1:], device="ref")).numpy(), -a[1:])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(z)).numpy(), a)
    np.savez(tmp_path / "z.npz", native=a, swapped=a.astype(a.dtype.newbyteorder()))
    for member in clb.load(tmp_path / "z.npz", device="ref").values():
        np.testing.assert_array_equal(member.numpy(), a)
    path = tmp_path / "z.safetensors"
    if dtype is np.complex128:
        with pytest.raises(clb.Error, match="has no complex128"):
            clb.save({"z": z}, path)
        assert not path.exists()
    else:
        clb.save({"z": z}, path)
        assert b'"C64"' in path.read_bytes()
        np.testing.assert_array_equal(clb.load(path, device="ref")["z"].numpy(), a)


@pytest.mark.parametrize("dtype", DTYPES)
def test_on_the_device(dtype, device):
    if dtype is np.complex128 and not clb.device(device).info.has_float64:
        pytest.skip("the device has no float64")
    a, b = draw((37, 50), dtype), draw((50,), dtype, 1)
    got = clb.evaluate(
        "exp(a * b), a.sum(1)", a=clb.tensor(a, device=device), b=clb.tensor(b, device=device)
    )
    for x, y in zip(got, (np.exp(a * b), a.sum(1)), strict=True):
        np.testing.assert_allclose(x.numpy(), y, rtol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", DTYPES)
def test_both_parts_are_stored_at_once(dtype, device):
    if dtype is np.complex128 and not clb.device(device).info.has_float64:
        pytest.skip("the device has no float64")
    z = clb.tensor(np.ones((256, 256), dtype), device=device)
    text = clb.explain("z * z", z=z)
    assert "Stage 1 of 1" in text
    if "cpu_runs" in text:
        assert "element by element" not in text
        assert "Stage 1 of 1" in clb.explain("z * z.exp()", z=z)
    else:
        assert text.count("writes") == 1
    assert clb.explain("z.sum(1)", z=z).count("reduces with") == 1


@pytest.mark.parametrize("dtype", DTYPES)
def test_elements_that_lie_only_as_their_parts_must(dtype):
    part = np.dtype(dtype).type().real.dtype
    field = np.zeros(3, [("z", dtype), ("gap", part)])["z"]
    shifted = np.zeros(7, part)[1:].view(dtype)
    for array in (field, shifted):
        array[:] = [1j, 2, 3 + 4j]
        assert clb.evaluate("2 * z", z=array).tolist() == [2j, 4, 6 + 8j]
        with pytest.raises(TypeError, match="aligned"):
            clb.evaluate("2 * z", z=array, out=array)
