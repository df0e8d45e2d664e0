"""clb.export and clb.load_model against eager PyTorch, on the reference device."""

import copy
import dataclasses
import json
import subprocess
import sys
import warnings
from collections import namedtuple

import clbroadcast as clb
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim
from torch.utils._pytree import tree_leaves


class Function(nn.Module):
    def __init__(self, function, **buffers):
        super().__init__()
        self.function = function
        for name, value in buffers.items():
            self.register_buffer(name, value)

    def forward(self, x):
        return self.function(self, x)


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return tmp_path / "model.safetensors"


def exported(module, args, path, dynamic_shapes=None, **options):
    clb.export(module, args, path, dynamic_shapes, **options)
    return clb.load_model(path, device="ref")


def agree(model, module, *args):
    """Each side gets its own copies, and must leave them alike."""
    ours, theirs = (
        [x.numpy().copy() if torch.is_tensor(x) else x for x in args],
        copy.deepcopy(args),
    )
    with torch.no_grad():
        expected = tree_leaves((module(*theirs), theirs))
    for actual, wanted in zip(tree_leaves((model(*ours), ours)), expected, strict=True):
        actual = torch.from_numpy(actual) if isinstance(actual, np.ndarray) else actual
        torch.testing.assert_close(actual, wanted, rtol=1e-5, atol=1e-5)


def test_a_transformer_runs_at_other_sizes_and_stores_tied_weights_once(path):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    module = nn.Sequential(nn.Embedding(11, 8), layer, nn.Linear(8, 11, bias=False)).eval()
    module[2].weight = module[0].weight
    sizes = ({0: Dim("batch"), 1: Dim("length", max=9)},)
    model = exported(module, (torch.randint(11, (2, 5)),), path, sizes)
    for shape in (2, 5), (1, 1), (3, 9):
        agree(model, module, torch.randint(11, shape))
    assert len(clb.load(path, "ref")) == len(list(module.parameters()))
    assert model.inputs[0][:3] == ("input", clb.int64, ("batch", "length"))
    assert model.outputs[0][:3] == ("output", clb.float32, ("batch", "length", 11))
    with pytest.raises(ValueError, match=r"^the model was exported for length <= 9; here .* 10$"):
        model(np.zeros((1, 10), np.int64))
    with pytest.raises(IndexError):
        model([[11]])


def test_a_convolutional_network_takes_other_pictures(path):
    layers = nn.Conv2d(2, 3, 3, 2, 1), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2)
    module = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    module(torch.randn(4, 2, 8, 8))
    sizes = ({0: Dim.DYNAMIC, 2: Dim.DYNAMIC, 3: Dim.DYNAMIC},)
    model = exported(module.eval(), (torch.randn(2, 2, 12, 16),), path, sizes)
    agree(model, module, torch.randn(1, 2, 15, 11))


def test_the_program_checks_dtypes_shapes_and_all_that_tracing_assumed(path):
    class Checked(nn.Module):
        def forward(self, x, y, z):
            scale = x.shape[0] ** -0.5 if z.shape[0] % 3 == 0 else 0
            return x * scale + y[1::2, None], z[: z.shape[0] // 2], x.shape[0] + 1

    module, n = Checked(), Dim("n", min=2)
    ones = torch.ones
    sizes = {0: n}, {0: 2 * n + 1}, {0: Dim.AUTO}
    model = exported(module, (ones(4, 3), ones(9), ones(6)), path, sizes)
    args = torch.randn(5, 3), torch.randn(11), torch.randn(9)
    for actual, wanted in zip(model(*args), module(*args), strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-6, atol=1e-6)
    for x, y, z, message in [
        (ones(3), ones(9), ones(6), r"^x must have the shape \(n, 3\), not \(3,\)$"),
        (ones(4, 1), ones(9), ones(6), r"^x must have the shape \(n, 3\), not \(4, 1\)"),
        (ones(4, 3), ones(3), ones(6), r"^y must .* not \(3,\); here n = x.shape\[0\] = 4$"),
        (ones(1, 3), ones(3), ones(6), "exported for n >= 2"),
        (ones(4, 3), ones(9), ones(7), r"% 3\) == 0; here z.shape\[0\] = 7"),
    ]:
        with pytest.raises(ValueError, match=message):
            model(x, y, z)
    with pytest.raises(TypeError, match=r"^x must be torch.float32, not torch.float64$"):
        model(np.ones((4, 3)), ones(9), ones(6))


def test_buffers_and_inputs_are_written_as_pytorch_writes_them(path):
    def step(self, x):
        before = self.a.clone()
        self.a.copy_(self.b)
        self.b.copy_(before)
        self.count += 1
        x[0] += self.a
        return before, self.a * self.count

    module = Function(step, a=torch.randn(3), b=torch.randn(3), count=torch.tensor(0))
    model = exported(module, (torch.randn(2, 3),), path)
    for _ in range(3):
        agree(model, module, torch.randn(2, 3))
    assert model.tensors["count"].item() == 3
    module.count.fill_(7), model.tensors["count"].fill_(7)
    agree(model, module, torch.randn(2, 3))
    assert clb.load_model(path, "ref").tensors["count"].item() == 0


def test_a_cache_takes_its_position_as_a_number(path):
    class Cache(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("rows", torch.zeros(512, 4), persistent=False)

        def forward(self, row, position):
            self.rows[position] = row
            return self.rows[: position + 1].sum(0)

    module = Cache()
    model = exported(module, (torch.ones(4), 5), path, (None, Dim.DYNAMIC))
    for position in range(4):
        agree(model, module, torch.randn(4), position)
    with pytest.raises(ValueError, match="position = 512"):
        model(torch.ones(4), 512)


def test_a_tensor_that_the_example_holds_twice_is_two_inputs(path):
    class Mixed(nn.Module):
        def forward(self, a, b):
            return a - 2 * b + 3 * self.w

    module, x, sizes = Mixed(), torch.randn(3), torch.export.ShapesCollection()
    module.register_buffer("w", x)
    agree(exported(module, (x, x), path), module, torch.randn(3), torch.randn(3))
    sizes[rows := torch.randn(2, 3)] = {0: Dim("rows")}
    agree(exported(module, (rows, rows), path, sizes), module, *torch.randn(2, 4, 3))


@pytest.mark.parametrize(
    "function, right, refused",
    [
        (lambda _, x: x * 2 if x.shape[0] == 1 else x, 0, 1),
        (lambda _, x: x.sum(0) if x.shape[0] > 0 else x.sum(0) + 1, 1, 0),
        (lambda _, x: x.squeeze(0).flatten(1), 0, 1),
        (lambda _, x: x[1:].sum(0) * (2 if x.shape[0] - 1 == 1 else 3), 3, 2),
        (lambda _, x: F.dropout(x[1:], 1e-30).sum(0), 2, None),
    ],
    ids=range(5),
)
def test_a_size_that_tracing_passes_over_is_right_or_refused(path, function, right, refused):
    module = Function(function)
    model = exported(module, torch.randn(5, 2, 3), path, ({0: Dim.AUTO},))
    agree(model, module, torch.randn(right, 2, 3))
    if refused is not None:
        with pytest.raises(ValueError, match=f"exported for .* != .* = {refused}$"):
            model(torch.randn(refused, 2, 3))


def test_state_that_tracing_misses_is_refused_and_the_module_stays_as_it_was(path):
    def add(self, x):
        self.total = self.total + x.sum()
        return self.total * x

    counter, plain, retyped = Function(add), Function(add), Function(add, total=torch.tensor(0))
    counter.total, plain.total = 0, torch.tensor(0.0)
    for module in counter, plain, retyped:
        with warnings.catch_warnings(), pytest.raises(NotImplementedError, match="in a buffer"):
            warnings.simplefilter("ignore")  # PyTorch's, for the plain tensor
            clb.export(module, torch.full((2,), 0.7), path)
        assert module.total == 0


def test_an_export_draws_no_random_number(path):
    x = torch.ones(2, 9)
    before = torch.get_rng_state()
    model = exported(nn.Dropout(), x, path, ({0: Dim("batch")},))
    assert torch.get_rng_state().equal(before)
    assert set(model(x[:1]).flat) <= {0, 2}


def test_an_lstm_returns_its_state_in_the_shape_that_it_has(path):
    module = nn.LSTM(3, 2)
    agree(exported(module, torch.randn(1, 2, 3), path), module, torch.randn(1, 2, 3))


def test_complex_numbers_go_in_come_out_and_are_stored(path):
    def step(self, z):
        self.w.mul_(1j)
        z.imag.add_(1)
        turned = torch.view_as_complex(torch.view_as_real(z).flip(-1)) * self.w
        layers = F.linear(z, z), F.conv1d(z[None, :1], turned[:1, None]), torch.linalg.norm(z)
        return turned[1:].exp(), z.conj().imag, z.mH @ z, z.abs(), self.u - self.v, layers

    u = torch.randn(3, dtype=torch.complex64)
    module = Function(step, w=u * 2, u=u, v=u.conj())
    model = exported(module, torch.randn(4, 3, dtype=u.dtype), path, ({0: Dim.AUTO},))
    for rows in 2, 5:
        agree(model, module, torch.randn(rows, 3, dtype=u.dtype))


Pair = namedtuple("Pair", "low high")


@dataclasses.dataclass
class Result:
    total: torch.Tensor
    bounds: Pair


torch.export.register_dataclass(Result, serialized_type_name="test_export.Result")


def test_a_call_keeps_its_keywords_and_its_structure(path):
    class Structured(nn.Module):
        def forward(self, pair, unused=None, extra=None, *, scale=1.0, math=None):
            total = (pair[0] + pair[1]) * scale + extra["a b"] - math
            return [Result(total, Pair(total.min(), total.max())), None, 3]

    x = torch.randn(4, 2)
    kwargs = {"math": x[3], "scale": 2.0, "extra": {"a b": x[2]}}
    model = exported(Structured(), ((x[0], x[1]),), path, kwargs=kwargs)
    assert [value.name for value in model.inputs] == ["pair_0", "pair_1", "extra_a_b", "math"]
    y = np.arange(8, dtype=np.float32).reshape(4, 2)
    result, nothing, three = model([y[0], y[1]], extra={"a b": y[2]}, math=[6, 7])
    assert result.total.tolist() == result[0].tolist() == result["total"].tolist() == [2, 6]
    assert (result.bounds.high, result.bounds[0], nothing, three) == (6, 2, None, 3)
    on_device = model(pair=y[:2].tolist(), **kwargs | {"math": clb.tensor(y[3], device="ref")})
    assert isinstance(on_device[0].total, clb.Tensor)
    for args, changes, error, message in [
        ((x[:2],), {}, TypeError, "pair must be a tuple or a list of 2"),
        (((x[0], x[1]), x[2]), {}, TypeError, "by position"),
        ((), {}, TypeError, "also needs 'pair'"),
        (((x[0], x[1]),), {"unused": x[0]}, TypeError, "not 'unused'"),
        (((x[0], x[1]),), {"scale": 3.0}, ValueError, "scale must be 2.0"),
    ]:
        with pytest.raises(error, match=message):
            model(*args, **kwargs | changes)


def test_half_weights_and_constants_are_stored_as_they_are(path):
    module = Function(lambda self, x: F.linear(x, self.w.T.float()) + torch.tensor([1.0, 2.0]))
    module.w = torch.randn(2, 3).bfloat16().T
    model = exported(module, torch.randn(4, 3), path)
    agree(model, module, torch.randn(4, 3))
    assert model.tensors["w"].dtype == clb.bfloat16


def test_what_the_library_lacks_is_named_and_the_earlier_file_stays(path):
    path.write_text("earlier")
    module = Function(
        lambda self, x: (torch.linalg.eigvalsh(x), x.nonzero().sum() + x.sum().item())
    )
    with pytest.raises(NotImplementedError) as raised:
        clb.export(nn.Sequential(module), (torch.eye(2),), path)
    lacking = [line.split()[0] for line in str(raised.value).splitlines()[1:]]
    assert [name.split(".")[1] for name in lacking] == [
        "_linalg_eigh",
        "nonzero",
        "_local_scalar_dense",
    ]
    assert "test_export.py:" in str(raised.value)

    shared = torch.zeros(3)
    module = Function(lambda self, x: self.a.add_(x) + self.b, a=shared[:2], b=shared[1:])
    with pytest.raises((NotImplementedError, RuntimeError, AssertionError)):  # or PyTorch refuses
        clb.export(module, (torch.ones(2),), path)
    assert path.read_text() == "earlier"


def test_a_constant_argument_may_be_nan(path):
    value = [{"name": "x", "dtype": "bool", "shape": []}]
    items = [0, {"kind": "constant", "value": "NaN"}]
    arguments = {"kind": "dict", "keys": ["x", "fill"], "items": items}
    signature = {"inputs": value, "outputs": value, "tensors": [], "arguments": arguments}
    clb._core.save_model(bytes(path), "x -> ~x", json.dumps(signature), ())
    assert clb.load_model(path, "ref")(False, float("nan"))


def test_a_model_runs_without_pytorch(path):
    clb.export(Function(lambda self, x: x * self.w, w=torch.tensor([2, 3])), (torch.ones(2),), path)
    script = f"""
import sys
sys.modules["torch"] = None
import clbroadcast as clb
assert clb.load_model({str(path)!r}, "ref")([1, 10]).tolist() == [2, 30]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "fields",
    [
        '"returns": 1',
        '"returns": {"kind": "dict", "items": [0]}',
        '"arguments": {"kind": "dict", "keys": ["a", "b"], "items": [0, 0]}',
        '"arguments": []',
        '"positional": "1"',
        '"returns": ' + "[" * 2000 + "]" * 2000,
    ],
    ids=range(6),
)
def test_a_malformed_call_is_refused_on_loading(path, fields):
    value = '[{"name": "x", "dtype": "bool", "shape": []}]'
    signature = f'{{"inputs": {value}, "outputs": {value}, "tensors": [], {fields}}}'
    clb._core.save_model(bytes(path), "x -> x", signature, ())
    with pytest.raises(OSError, match="not a valid model"):
        clb.load_model(path, "ref")
