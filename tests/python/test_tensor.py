"""The same Python, run on PyTorch's tensors and on ours, gives the same results and errors."""

import copy
import pickle
import types

import clbroadcast as clb
import numpy as np
import pytest
import torch


def operands(module):
    random = np.random.default_rng(0)
    arrays = {
        "x": random.normal(size=(3, 4)).astype(np.float32),
        "y": random.normal(size=(2, 3, 4)).astype(np.float32),
        "w": random.normal(size=4),
        "n": random.integers(1, 9, (3, 4), np.int32),
        "i": np.array([2, 0, 2]),
    }
    names = {name: module.tensor(array) for name, array in arrays.items()}
    return names | {"torch": module, "F": module.nn.functional, "np": np}


def run(module, text):
    """The value of the last statement, and the operands afterwards."""
    names = operands(module)
    *statements, last = text.split("; ")
    exec("\n".join(statements), names)
    return eval(last, names), [names[name] for name in "xywni"]


def assert_same(ours, theirs):
    if isinstance(theirs, torch.Tensor):
        assert isinstance(ours, clb.Tensor)
        assert (f"torch.{ours.dtype}", ours.shape) == (str(theirs.dtype), theirs.shape)
        np.testing.assert_allclose(ours.double().numpy(), theirs.double(), rtol=1e-5, atol=1e-6)
    elif isinstance(theirs, tuple | list):
        assert isinstance(ours, tuple | list)
        for a, b in zip(ours, theirs, strict=True):
            assert_same(a, b)
    elif isinstance(theirs, torch.dtype):
        assert f"torch.{ours}" == str(theirs)
    else:
        assert type(ours) is type(theirs) and ours == theirs


VALUES = """
x.T.fill_diagonal_(2.5), n[:, 1:3].fill_diagonal_(-1), y[:, :2, :2].fill_diagonal_(0)
x + w, 2 - x, x * True, n / 2, n // -2, -7 % n, 2 ** n, x ** 2.5 != 1, x @ w.float(), -x, +x, abs(x)
n & 3, 3 | n, n ^ n, n << 2, 256 >> n, ~n, x < 0, x <= x, 0 > x, x >= w, n == 3
x == None, x != "x", 3 in n, len(y), [row for row in x], x + np.float32(2), n * np.int64(2)
n.unique(), torch.unique(n.T, True, True, True), x.round().unique(return_counts=True), w[0].unique()
(n % 2).unique(dim=1, return_inverse=True, return_counts=True), (y > 1).unique(dim=-2)
(x > 0).unique(return_inverse=True), w[:0].unique(True, True, True), (w.round() / 0).unique()
torch.unique_consecutive(n // 5, True, True), n[[0, 0, 1, 0]].unique_consecutive(True, True, 0)
i.bincount(), torch.bincount(n[0], w), i.byte().bincount(x[:, 0], 7), i[:0].bincount(minlength=2)
i.bincount(i), F.one_hot(i), F.one_hot(n.long()), F.one_hot(i, 5), F.one_hot(i[0], num_classes=-1)
x.tanh(), torch.tanh(x), x.clamp(min=-0.5)
x.clamp(None, 0.5), x.add(w, alpha=2), x.round(decimals=1)
y.sum(), y.sum(1), y.sum((0, -1)), y.sum(dim=1, keepdim=True), y.mean(-1, dtype=torch.float64)
x.max(), x.max(1), x.max(1).values, x.min(dim=0).indices, x.max(w), x.aminmax().max, x.topk(2)
x.sort(descending=True), x.cumsum(1), x.softmax(-1), x.std(1, False), x.where(x > 0, 0.0)
torch.where(x > 0, x, -np.inf), torch.cat([x, y[0]], 1), torch.stack((x, x)), x.repeat(2, 1)
torch.einsum("ij,kij->k", x, y), x.gather(1, i[:, None]), x.masked_fill(x > 0, np.nan)
F.relu(x), F.gelu(x, approximate="tanh"), F.layer_norm(y, (4,)), F.cross_entropy(x, i)
F.pad(x, (1, 2), value=1.5), torch.linalg.vector_norm(x, 1), torch.special.erf(x), F.softmax(x, 1)
torch.zeros(2, 3), torch.ones((2,), dtype=torch.int8), torch.arange(5), torch.arange(0, 1, 0.25)
torch.full((2,), 7), torch.eye(2), torch.zeros_like(n), x.new_ones(2), torch.linspace(0, 1, 3)
torch.tensor([1, 2]), torch.tensor([[1.5], [2]])
torch.tensor(True), torch.tensor([]), torch.tensor(x)
torch.tensor([2.0, np.float64(1)]), torch.tensor([2.0, np.float32(1)])
torch.tensor([w[0]]), torch.pi
torch.tensor([0.1], dtype=torch.float64), torch.tensor([1.7], dtype=torch.int8), torch.as_tensor(w)
torch.tensor([0.5, 3], dtype=torch.bfloat16), x.bfloat16().tolist()
x.half(), x.to(torch.int64), x.to(n)
x.size(), x.size(-1), x.dim(), x.numel(), x.stride(), x.T.is_contiguous(), x.dtype, x.element_size()
x[0, 0].item(), n[0, 0].item(), bool(n[0, 0])
int(x[1, 1]), float(n[0, 0]), [5, 6, 7][i[0]], n.tolist()
torch.equal(x, x), x.allclose(x + 1), torch.numel(x), torch.is_floating_point(n), torch.is_tensor(x)
torch.result_type(n, 1.5)
torch.promote_types(torch.uint8, torch.int8), torch.broadcast_shapes((3, 1), 4)
torch.finfo(torch.bfloat16).min, torch.finfo(x.dtype).eps, torch.iinfo(torch.int64).max
repr(x), str(n), repr(w), f"{x[0, 0]:.2f}"
y[1], y[-1, 1:], y[..., None, ::2], y[:, 5:], y[:, 2:1], y[()], y[0, 0, 0], y[:, -9:9]
x[i], x[:, i], y[:, i, i], y[[1, 0], :, [2, 3]], x[[]], x[np.array([1])], x[i[0]], x[i - 3]
x[x > 0], y[:, x > 0], y[..., w > 0]
x[[True, False, True]], x[x > 9], y[0, i > 0, 1:], x[x.sum() < 99]
x.gt(0).nonzero(), torch.nonzero(n > 4, as_tuple=True), torch.where(x > 0), x.masked_select(w > 0)
x.chunk(1), x.split(4, 1), torch.unbind(x[:1]), x.tensor_split([3, 1], 1), x[:0].unbind()
x += w; x -= 1; x *= x; x /= 2; x **= 2; n //= 2; n %= 3; n <<= 2; n |= 1; n ^= 4; x
x.add_(1).mul_(w).clamp_(max=1).add_(1).relu_(), n.zero_(), w.fill_(2), y.copy_(x)
x.masked_fill_(x > 0, 1), n.scatter_(1, i[:, None], 0), y.index_add_(1, i, y.clone())
x[0] = 1; x[:, 1:3] = w[:2]; y[..., 0] = x[None, None, :, 1]; x
n[1] = 2.5; x[1:] = x[:2].clone(); x[2] += 1; x
x[i[:2]] = 5; y[:, i[:2], 0] = x[:2, :2]; n[n > 4] = 0; w[[0, 1]] += 1; x
x[x > 0] = x[x > 0] * 2; y[:, n > 4] = -1; y[0, x < 0] += 1; x
torch.add(x, 1, out=y[0]), F.relu(x, inplace=True), torch.arange(3, out=i)
"""

VIEWS = """
y.view(6, -1) | y.view(torch.zeros(24).shape) | y.reshape(-1, 2) | y.flatten(1)
y.unflatten(2, (2, 2)) | y.permute(2, 0, 1) | y.transpose(0, -1) | x.T | y.mT | x.t()
y.movedim(0, 2) | torch.swapaxes(y, 0, 1) | y.unsqueeze(-1) | y[:1].squeeze() | y.select(1, -1)
y.narrow(2, -3, 2) | y.narrow(dim=1, start=1, length=2) | y.split(3, -1)[1]
y.split([1, 2], dim=1)[1] | y.chunk(2)[1] | y.unbind(2)[1] | torch.hsplit(x, 2)[1] | x.diagonal()
x.diagonal(1) | y.diagonal(-1, -2, 0) | y.unfold(2, 2, 2) | x[1:].unfold(0, 1, 1) | x.detach()
x.contiguous() | x.float() | x.to(torch.float32) | x.cpu() | x.as_strided((2,), (5,), 1)
x.rename("N", "C").transpose("N", "C").rename(None) | x.refine_names(..., "C").select("C", 1)
x.rename("N", "C").align_to("C", "H", "N").rename(None)
y[0, :1].rename("N", "C").squeeze("N").rename(None) | x[i[0]] | y[i[1], i[1]:] | +x | x.real
torch.atleast_2d(w) | torch.flatten(input=y) | torch.relu_(x)
x[(None,) * 20].transpose(3, -1).permute(*range(21, -1, -1)) | x.to(x.device, non_blocking=True)
x.T.contiguous() | x.T.reshape(-1) | x.double() | x.clone() | x.flip(0) | x[i] | x.to(x, copy=True)
x.to(torch.float32, True) | x.to(x, False, True)
"""


@pytest.mark.filterwarnings("ignore:To copy construct")
@pytest.mark.parametrize("text", VALUES.strip().splitlines())
def test_values(text):
    expected = run(torch, text)
    for _ in range(2):  # the second run takes the shortcuts that the first has left
        assert_same(run(clb, text), expected)


@pytest.mark.filterwarnings("ignore:Named tensors")
@pytest.mark.parametrize("text", VIEWS.strip().replace("\n", " | ").split(" | "))
def test_a_write_shows_in_the_source_exactly_when_it_does_in_pytorch(text):
    text = f"v = {text}; v += 100; v"
    assert_same(run(clb, text), run(torch, text))


@pytest.mark.parametrize(
    "text, kind, words",
    [
        ("x + i", ValueError, r"\(3, 4\)"),
        ("x.view(5)", ValueError, r"\(5,\)"),
        ("x.T.view(-1)", ValueError, "strides"),
        ("x.item()", ValueError, "one number"),
        ("w.expand(2, 4).add_(1)", ValueError, "expand"),
        ("x & x", TypeError, "float32"),
        ("n.add_(0.5)", TypeError, "int32"),
        ("x + 'a'", TypeError, "str"),
        ("x.sum(dimm=1)", TypeError, "dimm"),
        ("x.sum({})", TypeError, "dict"),
        ("torch.tensor([1j]).float()", TypeError, "imaginary"),
        ("torch.tensor([1.0, None], torch.float32)", TypeError, "NoneType"),
        ("torch.tensor([-1, 2**63 + 1])", OverflowError, "int64"),
        ("torch.Tensor(3)", TypeError, "clb.tensor"),
        ("x.bfloat16().numpy()", TypeError, "bfloat16"),
        ("x[3]", IndexError, "3"),
        ("x[0, 0, 0]", IndexError, "too many"),
        ("x[1.5]", IndexError, "float"),
        ("x[w > 0]", IndexError, "mask"),
        ("x[i + 1].numpy()", IndexError, "index 3"),
        ("x.sum(2)", IndexError, "dimension"),
        ("torch.zeros(1 << 50)", MemoryError, "memory|bytes"),
        ("x + x.to('auto')", ValueError, "another context"),
        ("x.to('no such device')", RuntimeError, "no such device"),
        ("x.svd()", AttributeError, "svd"),
    ],
)
def test_errors(text, kind, words):
    with pytest.raises(kind, match=words) as caught:
        run(clb, text)
    assert "column" not in str(caught.value)


def test_a_tensor_of_pytorch_is_not_taken_for_a_number():
    with pytest.raises(TypeError, match="clb.tensor"):
        clb.ones(1).add(torch.tensor([[3]]))
    with pytest.raises(TypeError, match="clb.tensor"):
        assert torch.ones(1) == clb.ones(1)


def test_a_bad_index_spoils_only_what_is_computed_from_it(tmp_path):
    table = clb.arange(6.0).view(3, 2)
    rows = table[clb.tensor([1, -4])]
    spoiled = rows.t() * 2
    array = np.ones((2, 2), "f4")
    reads = [
        spoiled.tolist,
        spoiled.__repr__,
        spoiled[0, 0].item,
        lambda: np.from_dlpack(spoiled),
        lambda: spoiled.to("auto").tolist(),
        lambda: clb.save({"w": spoiled}, tmp_path / "w.safetensors"),
        lambda: clb.evaluate("a + 1", a=spoiled, out=array),
        lambda: clb.from_dlpack(array).add_(spoiled),
    ]
    for read in reads:
        assert clb.evaluate("a + 1", a=np.ones(1)) == 2 and table.sum().item() == 15
        with pytest.raises(IndexError, match="index -4"):
            read()
    assert array.sum() == 4 and not list(tmp_path.iterdir())
    assert clb.zeros_like(spoiled).sum().item() == 0
    spoiled[:] = 1
    assert spoiled.sum().item() == 4
    with pytest.raises(IndexError):
        clb.synchronize()
    clb.synchronize()


def test_a_bad_index_leaves_the_destination_as_it_was():
    array = np.arange(3)
    with pytest.raises(IndexError):
        clb.from_dlpack(array)[clb.tensor([0, 3])] = 7
    assert array.tolist() == [0, 1, 2]
    x = clb.arange(3)
    x[clb.tensor([0, 3])] += 7
    with pytest.raises(IndexError):
        x[2:].tolist()
    with pytest.raises(IndexError):
        clb.synchronize()
    assert x.tolist() == [0, 1, 2]


def test_numpy_on_either_side_and_steps_backwards():
    x, a = clb.arange(4), np.arange(4)
    assert isinstance(a + x, clb.Tensor) and (a - x[::-1]).tolist() == [-3, -1, 1, 3]
    for key in (slice(2, None, -1), slice(None, 0, -2), slice(-9, None, -1), slice(1, 2, -1)):
        assert x[key].tolist() == a[key].tolist()


@pytest.mark.parametrize("dtype", [d for d in clb.dtype if d != "bfloat16"])
def test_every_dtype_and_layout_goes_there_and_back(dtype, device):
    array = np.arange(6).astype(dtype).reshape(2, 3)
    for source in (
        array,
        array.T,
        array[:0],
        array[0, 0],
        array.astype(array.dtype.newbyteorder()),
    ):
        t = clb.tensor(source, device=device)
        assert t.dtype == array.dtype and t.device == device
        assert np.asarray(t).dtype == array.dtype and np.array_equal(t.numpy(), source)


def test_copies():
    x = clb.tensor([1.5, 2], clb.bfloat16)
    others = [pickle.loads(pickle.dumps(x)), copy.deepcopy(x), x.to("auto").to("ref")]
    x.zero_()
    assert [(t.dtype, t.tolist()) for t in others] == [(clb.bfloat16, [1.5, 2])] * 3


def test_deep_copies_of_views_share_their_memory():
    flat = clb.arange(6)
    whole, part = copy.deepcopy([flat, flat.view(2, 3).T[1]])
    part += 10
    assert whole.tolist() == [0, 11, 2, 3, 14, 5] and flat.tolist() == list(range(6))


def test_a_seed_repeats_the_random_numbers():
    draws = []
    for seed in (1, np.int64(1), -1):
        clb.manual_seed(seed)
        draws.append([clb.rand(2).tolist(), clb.rand(2).tolist(), clb.randn((2,)).tolist()])
    assert draws[0] == draws[1] != draws[2] and draws[0][0] != draws[0][1]


def test_the_listing_gives_the_functions():
    from clbroadcast.nn.functional import layer_norm

    assert "normalized_shape" in layer_norm.__doc__
    assert sum(isinstance(value, types.FunctionType) for value in vars(clb).values()) > 350


def test_calls_that_differ_only_in_a_plain_argument_keep_their_own_texts():
    x = clb.arange(6, device="ref").reshape(2, 3)
    for _ in range(2):  # the second run finds the texts of the first
        assert [x.reshape(s).shape for s in [(3, 2), (6,), [1, 6]]] == [(3, 2), (6,), (1, 6)]
        assert [x.roll([1], d).tolist()[0] for d in (1, 0)] == [[2, 0, 1], [3, 4, 5]]
        assert [len(clb.cat([x] * n)) for n in (1, 2)] == [2, 4]
        assert clb.cat([x + 1, x])[0].tolist() == [1, 2, 3]
        assert clb.cat([x, x + 1])[0].tolist() == [0, 1, 2]
        assert [x.div(-2, rounding_mode=m)[0, 1].item() for m in ("floor", "trunc")] == [-1, 0]
        assert [x.sum(dtype=t).dtype for t in (clb.int8, None)] == [clb.int8, clb.int64]
        assert [clb.full((1,), v, device="ref").item() for v in (2, 0.5, True)] == [2, 0.5, True]
        with pytest.raises(TypeError):
            x.reshape((3.0, 2.0))


def test_a_remembered_text_serves_other_numbers_devices_and_counts_of_results():
    x, inf = clb.tensor([3.0, -4.0], device="ref"), float("inf")
    for _ in range(2):
        assert [x.norm(p, (0,)).item() for p in (2.0, inf, -inf, 1)] == [5, 4, 3, 7]
        assert [x.clamp(None, high).tolist() for high in (1.0, inf)] == [[1, -4], [3, -4]]
        assert [clb.full((1,), v).item() for v in (1.0, -inf, 2.0**70)] == [1, -inf, 2.0**70]
        assert [len(x.split(size)) for size in (1, 2)] == [2, 1]
        assert clb.add(1, 2).item() == 3
        assert clb.add(x, 1).tolist() == [4, -3]
        assert clb.add(x.to("auto"), 1).device == clb.device("auto")
        assert x.narrow(0, clb.tensor(1), 1).tolist() == x.narrow(0, 1, 1).tolist() == [-4]
        assert x.sum(0).item() == -1
        with pytest.raises(IndexError, match="^dimension"):
            x.sum(1)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_frexp_is_exact_at_the_ends_of_the_range(dtype):
    info = torch.finfo(dtype)
    sizes = [0, 1 - info.eps / 2, 1, info.max, info.tiny, info.tiny * info.eps, info.tiny / 4]
    x = torch.tensor([*sizes, torch.inf, torch.nan], dtype=dtype) * torch.tensor([[1], [-1]])
    for ours, theirs in zip(clb.tensor(x).frexp(), x.frexp(), strict=True):
        torch.testing.assert_close(torch.from_dlpack(ours), theirs, rtol=0, atol=0, equal_nan=True)


def test_an_empty_tensor_has_its_layout_and_launches_nothing():
    x = clb.ones(2, 3, device="auto").rename("N", "C").t()
    before = clb.stats("auto")["kernels_launched"]
    like, new, plain = clb.empty_like(x), x.new_empty(4, dtype=clb.int8), clb.empty(2, 0, 3)
    assert clb.stats("auto")["kernels_launched"] == before
    assert (like.shape, like.names) == ((3, 2), ("C", "N"))
    assert like.stride() == clb.zeros_like(x).stride()
    assert (new.shape, new.dtype, new.device) == ((4,), clb.int8, x.device)
    assert (plain.shape, plain.dtype, plain.device) == ((2, 0, 3), clb.float32, clb.device())


@pytest.mark.parametrize("name", ["tril_indices", "triu_indices"])
def test_the_indices_of_a_triangle_are_pytorchs(name):
    sizes, offsets = (0, 1, 2, 5), (-(2**40), -5, -2, -1, 0, 1, 4, 5, 2**40)
    cases = [(rows, columns, offset) for rows in sizes for columns in sizes for offset in offsets]
    for case in [*cases, (300, 200, -7), (3, 20_000, 10_000)]:
        assert np.array_equal(getattr(clb, name)(*case), getattr(torch, name)(*case)), case
