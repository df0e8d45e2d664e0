"""Each def of the ATen translation gives what PyTorch's own op does, forward and backward."""

import clbroadcast as clb
import pytest
import torch
from clbroadcast import _aten
from clbroadcast._operation import anchor
from clbroadcast.compiler._transfer import Host
from torch.nn import functional as F
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten


def translated(op, args, kwargs, like):
    """The op's results from the library, for those that PyTorch has given in `like`."""
    host, operands = Host(clb.device()._context, False), []

    def name(x):
        if not isinstance(x, torch.Tensor):
            return None
        operands.append(host.to_device(x))
        return f"x{len(operands) - 1}.clone()"

    text = _aten.spell_op(op, args, kwargs, name)
    wanted = {f"r[{i}]": x for i, x in enumerate(like) if x is not None}
    statements = [f"r = {text}", "r = r if isinstance(r, (tuple, list)) else [r]"]
    names = [f"x{i}" for i in range(len(operands))]
    expression = _aten.parse(names, [*statements, f"return [{', '.join(wanted)}]"])
    results = expression.evaluate((*operands, anchor(host.context)))
    assert [t.dtype for t in results] == [x.dtype for x in wanted.values()], op
    return [None if x is None else host.to_pytorch(results.pop(0), x) for x in like]


class Comparing(TorchDispatchMode):
    """Runs each op that has a def both ways."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, op.overloadpacket.__name__
        result = op(*args, **kwargs)
        if _aten.definitions(f"aten_{name}"):
            expected = list(result) if isinstance(result, (tuple, list)) else [result]
            if op._schema.arguments[-1].name == "output_mask":
                mask = [*args[-1], True]
                expected = [
                    x if wanted else None for x, wanted in zip(expected, mask, strict=False)
                ]
            if op is aten.native_batch_norm.default and not args[5]:
                expected[1:] = None, None  # the CPU leaves these empty
            found = translated(op, args, kwargs, expected)
            assert_close(found, expected, equal_nan=True, msg=lambda text: f"{op}: {text}")
            self.seen.add(name)
        return result


def tensor(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def statistics():
    return torch.randn(4).double(), torch.rand(4).double()


LABELS = torch.tensor([[1, 3], [0, 3]])

# Each takes a batch of the shape (2, 4, 5, 6), and is named for an op that it must reach.
CASES = [
    ("convolution", lambda x: F.conv2d(x, tensor(6, 2, 3, 2), tensor(6), 2, (1, 2), (1, 2), 2)),
    ("convolution_backward", lambda x: F.conv1d(x[0], tensor(3, 5, 2), None, 3)),
    ("convolution_backward", lambda x: F.conv3d(x[None], tensor(1, 2, 2, 1, 3), padding="same")),
    ("convolution", lambda x: F.conv_transpose2d(x, tensor(4, 1, 3, 2), tensor(2), 2, 1, 1, 2)),
    ("col2im", lambda x: F.unfold(x, 2, 2, 1, 3)),
    ("max_pool2d_with_indices_backward", lambda x: F.max_pool2d(x.round(), 3, 2, 1, 1, True)),
    ("max_pool3d_with_indices_backward", lambda x: F.max_pool3d(x, 2, dilation=(1, 2, 1))),
    ("adaptive_max_pool2d_backward", lambda x: F.adaptive_max_pool2d(x, (3, 4))),
    ("adaptive_max_pool3d_backward", lambda x: F.adaptive_max_pool3d(x, 3)),
    ("avg_pool2d_backward", lambda x: F.avg_pool2d(x, 3, 2, 1, True, False)),
    ("avg_pool3d_backward", lambda x: F.avg_pool3d(x, 2, divisor_override=3)),
    ("_adaptive_avg_pool2d_backward", lambda x: F.adaptive_avg_pool2d(x, (3, 4))),
    ("_adaptive_avg_pool3d_backward", lambda x: F.adaptive_avg_pool3d(x, 3)),
    ("reflection_pad2d_backward", lambda x: F.pad(x, (2, 1, 0, 3), "reflect")),
    ("replication_pad1d_backward", lambda x: F.pad(x[0], (2, -1), "replicate")),
    ("upsample_nearest2d_backward", lambda x: F.interpolate(x, scale_factor=1.7)),
    ("_upsample_nearest_exact1d_backward", lambda x: F.interpolate(x[0], 4, mode="nearest-exact")),
    ("upsample_linear1d_backward", lambda x: F.interpolate(x[0], None, 1.4, "linear")),
    ("upsample_bilinear2d_backward", lambda x: F.interpolate(x, (7, 3), None, "bilinear", True)),
    ("upsample_trilinear3d_backward", lambda x: F.interpolate(x[None], 3, mode="trilinear")),
    ("upsample_bicubic2d_backward", lambda x: F.interpolate(x, None, (1.5, 0.7), "bicubic")),
    ("_upsample_bilinear2d_aa", lambda x: F.interpolate(x, 3, mode="bilinear", antialias=True)),
    (
        "grid_sampler_2d_backward",
        lambda x: F.grid_sample(x, tensor(2, 3, 2, 2), align_corners=True),
    ),
    ("native_batch_norm_backward", lambda x: F.batch_norm(x, *statistics(), tensor(4), None, True)),
    ("native_batch_norm_backward", lambda x: F.batch_norm(x, *statistics(), tensor(4), tensor(4))),
    ("native_layer_norm_backward", lambda x: F.layer_norm(x, (5, 6), tensor(5, 6), tensor(5, 6))),
    ("native_layer_norm_backward", lambda x: F.layer_norm(x, (6,))),
    ("native_group_norm_backward", lambda x: F.group_norm(x, 2, tensor(4), tensor(4))),
    ("embedding_dense_backward", lambda x: F.embedding(LABELS, x[0, 0], 1, None, 2, True)),
    ("nll_loss_backward", lambda x: F.cross_entropy(x[..., 0, 0], LABELS[0], statistics()[1])),
    (
        "nll_loss2d_backward",
        lambda x: F.nll_loss(x[..., :2, :1], LABELS[..., None], ignore_index=3),
    ),
    ("_softmax_backward_data", lambda x: F.gelu(F.silu(x).relu().tanh().sigmoid()).softmax(1)),
    ("unfold_backward", lambda x: x.unfold(2, 3, 2)[1, ::2]),
]


@pytest.mark.parametrize("name, function", CASES)
def test_an_op_and_its_gradient(name, function):
    torch.manual_seed(0)
    x = tensor(2, 4, 5, 6)
    with Comparing() as mode:
        out = function(x)
        out.backward(torch.randn_like(out))
    assert name in mode.seen


def test_a_text_gets_only_the_defs_that_it_uses():
    text = _aten.definitions("y = aten_index(x, [None, i]) + torch.aten_view")
    assert [line for line in text.splitlines() if line.startswith("def")] == [
        "def aten_index(x, indices):",
        "def subscript(indices):",
    ]
