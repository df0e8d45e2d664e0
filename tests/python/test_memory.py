"""What a call does to memory: its writes, the views that it gives, and their order."""

import clbroadcast as clb
import clbroadcast.nn.functional as F
import numpy as np
import pytest
import torch
from test_tensor import assert_same, run

# Each runs on PyTorch and on the package. The last value and all the operands must agree.
WRITES = """
m, v = x[0], x[1].abs(); r = F.batch_norm(y.mT, m[:4], v, training=True, momentum=0.3); r, m, v
m, v = x[:, 0], x[:, 1]; F.instance_norm(y, m, v.abs_(), momentum=0.25)
m, v = x.T[:2].half(); F.batch_norm(y.half(), m, v, training=True); m.float().round(decimals=2)
F.batch_norm(y, x[:, 0], x[:, 1].abs_(), training=False)
torch.native_batch_norm(y, None, None, x[:, 0], x[:, 1], True, 0.5, 1e-5)
F.embedding(i, x, max_norm=0.5), F.embedding(i[1:], y[1].T, max_norm=0.25, norm_type=1.0)
F.embedding_bag(i[None], x, max_norm=0.5)
F.relu(x, True) is x, F.elu(y[0], 0.5, True), F.hardtanh(y[1], -0.1, 0.2, True), F.silu(w, True)
F.mish(x[0], True), F.hardswish(x[1], True), F.relu6(x[2], True), F.selu(w, True)
F.celu(x[0], 2.0, True), F.hardsigmoid(x[1], True), F.threshold(x[2], 0.1, 7.0, True)
F.rrelu(x, 0.1, 0.3, False, True), F.dropout(y, 0.5, False, True) is y, F.relu(w, False)
[F.leaky_relu(x * 1 if k else x, 0.5, inplace=k < 2) for k in range(4)]
torch.einsum("ij->ji", x)[0].zero_(), torch.einsum("kii->ki", y[:, :, 1:]).mul_(2)
torch.einsum("ij->j", x[:1]).zero_(), torch.cartesian_prod(w).add_(1)
a, b = torch.meshgrid(w, w[1:], indexing="ij"); c = torch.broadcast_tensors(w, x); w += 1; a, b, c
x.T.diagonal(-1).fill_(3), y[:, ::2].diagonal(1, 2, 0).fill_(4), y.mT.unfold(1, 2, 2)[0].zero_()
x.flip(0).zero_(), x.to(torch.float32, False, True).zero_(), x.to(x, True, True).zero_()
x.to(torch.float32, True).add_(1), x.T.reshape(-1).zero_(), y.T.contiguous().zero_()
F.dropout(x, 0.0).add_(1), y.sum_to_size(2, 3, 4).add_(1), torch.real(w).add_(1)
x.narrow(1, i[0], 1).zero_(), y.select(1, i[1]).zero_(), [p.add_(1) for p in w.tensor_split([3, 1])]
F.interpolate(y, 4).zero_(), F.pad(x, (0, 0)).zero_(), x.repeat(1, 1).zero_(), x.roll(0).zero_()
a = y[:, :, i]; a.view(-1)[1] = 9; b = y.index_select(1, i); b.view(-1)[1] = 9; a, b
x.view(torch.int32).bitwise_and_(2**31 - 1), n.view(torch.uint8)[:, ::4].add_(1).view(3, 4)
n[1:, 2:].view(torch.int64).add_(1), w.view(dtype=torch.int16).shape, x.view(torch.bfloat16).shape
x[[i, i]], y[[[0, 1], [2, 0]]], y[[slice(None), [1]]], y[[None, 0]], x[[i[0], i[1]]]
x[[[0, 1], [3, 2]]] = 5.0; x[[[0]] * 32]
x.sum([]), x.mean((), True), y.amax([]), x.var([]), n.count_nonzero([])
(x > 0).any([]), (x > 0).all(()), x.nansum([]), x.flip([]), y[:1].squeeze([])
"""


@pytest.mark.filterwarnings("ignore:Using a non-tuple", "ignore:The use of `x.T`")
@pytest.mark.parametrize("text", WRITES.strip().splitlines())
def test_memory_changes_as_in_pytorch(text):
    assert_same(run(clb, text), run(torch, text))


def test_running_statistics_change_at_every_step(device):
    batches = torch.randn(3, 5, 2, 7)
    ours = [clb.zeros(2, device=device), clb.ones(2, device=device)]
    theirs = [torch.zeros(2), torch.ones(2)]
    for batch in batches:
        F.batch_norm(clb.tensor(batch, device=device), *ours, None, None, True)
        torch.nn.functional.batch_norm(batch, *theirs, None, None, True)
    assert_same(ours, theirs)


def test_a_view_launches_nothing_and_follows_its_operand():
    rows = clb.arange(4096.0).view(64, 8, 8)
    before = clb.stats()["kernels_launched"]
    views = [row.T.diagonal(1) for row in rows]
    assert clb.stats()["kernels_launched"] == before
    assert [view[0].item() for view in views] == [64 * k + 8 for k in range(64)]


def test_what_cannot_be_a_view_or_be_written_is_refused():
    x = clb.ones(4, 6)
    for impossible in (lambda: x.T.view(-1), lambda: x[:, 1:3].view(clb.float64)):
        with pytest.raises(ValueError, match="cannot view"):
            impossible()
    with pytest.raises(clb.Error, match="expanded"):
        F.batch_norm(x, clb.zeros(1).expand(6), clb.ones(6), training=True)


def test_a_bad_index_leaves_the_table_of_an_embedding_as_it_was():
    table = clb.ones(2, 2)
    rows = F.embedding(clb.tensor([1, 5]), table, max_norm=0.5)
    for read in (rows.tolist, table.tolist):
        with pytest.raises(IndexError):
            read()
    assert table.tolist() == [[1, 1], [1, 1]]


LOST = [
    "x *= 2; x.mean()",
    "x[0] = 5; x[1:]",
    "x -= x.mean(); x / x.std()",
    "y = x.reshape(-1); y += 1; y.sum()",
    "x[1] += 1; x[:1].expand(3, 2)",
    "F.relu(x, True) + 1",
    "torch.exp(x, out=x).sum()",
    "F.embedding(torch.tensor([1]), x, max_norm=0.1)",
    "def f(x):\n x.zero_()\n x = x + 1\n return x",
]
KEPT = [
    "x += 1; x",
    "x[0] = 2; x.T, x.sum()",
    "x.mul_(2).clone()",
    "x = x.clone(); x += 1; x.sum()",
]
KEPT += ["x.requires_grad_(False) + 1", "F.dropout(x, 0.5, False, True) + 1"]


@pytest.mark.parametrize("text", LOST)
def test_a_text_that_would_lose_a_write_is_refused(text):
    with pytest.raises(NotImplementedError, match=r"x = x\.clone\(\)"):
        clb.evaluate(text, x=clb.ones(3, 2))


@pytest.mark.parametrize("text", KEPT)
def test_a_text_that_returns_what_it_writes_leaves_the_operand_alone(text):
    x = clb.ones(3, 2)
    clb.evaluate(text, x=x)
    assert x.tolist() == [[1, 1]] * 3


def test_a_fused_function_writes_through_the_views_that_pytorch_makes():
    def own(x):
        mean, variance = clb.zeros(2), clb.ones(2)
        return F.relu(F.batch_norm(x, mean, variance, training=True), True), mean

    x = clb.tensor([[1.0, 2], [3, 8]])
    assert [t.tolist() for t in clb.fuse(own)(x)] == [t.tolist() for t in own(x)]
    with pytest.raises(NotImplementedError, match="clone"):
        clb.fuse(lambda x: x.view(clb.int32).add_(1))(x)
    clb.fuse(lambda x: F.relu(clb.einsum("ij->ji", x).sub_(2), True))(x)
    assert x.tolist() == [[0, 0], [1, 6]]


@pytest.mark.parametrize(
    "text", ["x", "x.T", "x[:, ::2].clone()[0]", "x.flip(1)", "x.T * 2", "x[:, [1, 0]]", "x[:, 0]"]
)
def test_a_text_knows_what_is_contiguous(text):
    x = torch.ones(3, 4)
    got = clb.evaluate(f"int(({text}).is_contiguous())", x=clb.tensor(x))
    assert got.item() == eval(text).is_contiguous()


DTYPES = ["uint8", "int16", "float16", "bfloat16", "int32", "float32", "int64", "float64"]


def test_a_text_casts_bits_between_all_dtypes(device):
    data = torch.from_numpy(np.random.default_rng(1).integers(0, 256, (3, 400), np.uint8))
    data[0, :16] = 255  # NaNs keep their payloads
    # The device casts all at once, and between fewer, since it must compile.
    for source in DTYPES if device == clb.device("ref") else ["float32"]:
        x = data.view(getattr(torch, source))
        text = ", ".join(f"x.view(torch.{target})" for target in DTYPES)
        for got, target in zip(
            clb.evaluate(text, x=clb.tensor(x, device=device)), DTYPES, strict=True
        ):
            assert (got.dtype, got.shape) == (target, x.view(getattr(torch, target)).shape)
            assert got.view(clb.uint8).tolist() == data.tolist()


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("options", [{}, {"antialias": True}, {"align_corners": True}])
def test_images_of_bytes_are_resized(mode, options):
    image = torch.from_numpy(np.random.default_rng(2).integers(0, 256, (2, 3, 9, 11), np.uint8))
    for size in ((4, 25), (20, 6), (9, 11)):
        got = torch.from_dlpack(F.interpolate(clb.tensor(image), size, mode=mode, **options))
        want = torch.nn.functional.interpolate(image, size, mode=mode, **options)
        error = (got.int() - want.int()).abs()
        assert got.dtype == torch.uint8 and error.max() <= 1 and error.float().mean() < 0.05
