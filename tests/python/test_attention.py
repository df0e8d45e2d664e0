"""Attention and its gradients against PyTorch, in random forms, shapes and layouts.

CLB_TEST_SEED and CLB_TEST_CASES choose the cases. They run on the reference unless
CLB_TEST_ATTENTION_DEVICE names a device, which then compiles kernels for each.
"""

import math
import os
import random

import clbroadcast as clb
import pytest
import torch

FIRST = int(os.environ.get("CLB_TEST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("CLB_TEST_CASES", "60")))
DEVICE = os.environ.get("CLB_TEST_ATTENTION_DEVICE", "ref")
ATTEND = "F.scaled_dot_product_attention(q, k, v, {})"
SCORES = "s = q @ k.mT * 0.3; "

FORMS = [
    ATTEND.format("scale=0.2"),
    ATTEND.format("is_causal=True"),
    ATTEND.format("m > 0"),
    ATTEND.format("m"),
    ATTEND.format("enable_gqa=True"),
    ATTEND.format("is_causal=True, enable_gqa=True"),
    ATTEND.format("m > -0.5, enable_gqa=True"),
    ATTEND.format("torch.where(m > 0, m, -math.inf), enable_gqa=True"),
    SCORES + "torch.softmax(s + m, -1) @ v",
    SCORES + "s.masked_fill(m < -1, -math.inf).softmax(-1) @ v",
    SCORES + "n = torch.arange(s.shape[-1]) - torch.arange(s.shape[-2])[:, None] % s.shape[-1]; "
    "s = 3 * torch.tanh(s / 3) + n.to(s.dtype) / 16; "
    "(torch.where(n.abs() < 20, s, -math.inf) / 2).softmax(-1) @ v",
    SCORES + "e = (s - s.amax(-1, True)).exp(); (e / e.sum(-1, True) * (m > 0)) @ v",
    SCORES + "(s.float().softmax(-1).to(v.dtype) @ v).transpose(1, 2).flatten(2).sin()",
    SCORES + "(s.mT.softmax(-2).mT @ v.flip(-1)) * 2 + v[:, :, :1]",
    SCORES + "torch.exp(s - s.new_full((s.shape[-2], 1), 3)) @ v / s.shape[-1]",
    "s = torch.einsum('bhid,bhjd->bhij', q, k) / 4; "
    "torch.einsum('bhij,bhjd->bhid', s.softmax(-1), v)",
    "s = torch.bmm(q.flatten(0, 1), k.flatten(0, 1).mT).unflatten(0, q.shape[:2]) / 4 + m; "
    "torch.bmm(s.softmax(-1).flatten(0, 1), v.flatten(0, 1))",
    "F.scaled_dot_product_attention(q.sin() + q, torch.cat([k[:, :, 1:], k[:, :, :1]], 2), v * 2)",
]
TOLERANCES = {torch.float32: 2e-5, torch.float64: 1e-6, torch.float16: 1e-2, torch.bfloat16: 8e-2}


def make_operands(pick, form):
    batch, heads = pick([1, 2]), pick([1, 2, 3])
    group = pick([1, 2, 4]) if "gqa" in form else 1
    lengths = [1, 2, 3, 5, 9, 13, 17, 33] + ([] if DEVICE == "ref" else [64, 70, 150, 301])
    queries, keys = pick(lengths), pick(lengths + ([] if DEVICE == "ref" else [600, 1100]))
    sizes = [1, 2, 7, 16] + ([] if DEVICE == "ref" else [32, 40, 64, 80, 130, 400])
    depth = pick(sizes)
    mask = (pick([1, batch]), pick([1, heads * group]), pick([1, queries]), keys)
    shapes = [
        (batch, heads * group, queries, depth),
        (batch, heads, keys, depth),
        (batch, heads, keys, pick([depth, depth, pick(sizes)])),
        mask[pick([0, 0, 2]) :],
    ]
    dtype = pick([torch.float32] * 3 + list(TOLERANCES))
    operands = [
        torch.randn(shape) / (depth**0.25 if i < 2 else 1) for i, shape in enumerate(shapes)
    ]
    operands[3][..., : pick([0, 0, keys // 2])] = -2
    if "F." in form and mask[2] > 1:
        operands[3][..., 0, :] = -2  # a query that may see no key
    swaps = [pick([(0, 0), (0, 0), (-3, -2), (-2, -1)]) for _ in range(3)] + [(0, 0)]
    return [
        x.to(dtype).transpose(*swap).contiguous().transpose(*swap)
        for x, swap in zip(operands, swaps, strict=True)
    ]


def function_of(form, package):
    *statements, last = form.split("; ")
    scope = {"torch": package, "F": package.nn.functional, "math": math}
    exec(f"def attend(q, k, v, m): {'; '.join([*statements, 'return ' + last])}", scope)
    return scope["attend"]


def on_device(x):
    order = sorted(range(x.ndim), key=lambda d: -x.stride(d))
    dense = clb.tensor(x.permute(order).contiguous(), device=DEVICE)
    return dense.permute([order.index(d) for d in range(x.ndim)])


def assert_close(ours, theirs, dtype):
    scale = 1 + theirs.nan_to_num(0, 0, 0).abs().max().item()
    torch.testing.assert_close(
        torch.tensor(ours.double().tolist(), dtype=torch.float64),
        theirs,
        rtol=0,
        atol=TOLERANCES[dtype] * scale,
        equal_nan=True,
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_values_and_gradients(seed):
    torch.manual_seed(seed)
    pick, form = random.Random(seed).choice, FORMS[seed % len(FORMS)]
    attend, operands = function_of(form, clb), make_operands(pick, form)
    print(form, [(x.dtype, x.shape, x.stride()) for x in operands])
    wide = [x.double().requires_grad_(i < 3) for i, x in enumerate(operands)]
    want = function_of(form, torch)(*wide)
    ours = [on_device(x) for x in operands]
    assert_close(clb.fuse(attend)(*ours), want.detach(), operands[0].dtype)
    if want.isnan().any():
        return

    wrt = pick([(0, 1, 2), (0, 1, 2), (0, 1, 2), (2,), (0, 1)])
    upstream = torch.randn(want.shape).to(operands[0].dtype)
    wanted = torch.autograd.grad(want, [wide[i] for i in wrt], upstream.double())
    gradients = clb.grad(lambda q, k, v, m, g: (attend(q, k, v, m) * g).sum(), wrt)
    got = gradients(*ours, clb.tensor(upstream, device=DEVICE))
    for own, theirs in zip(got, wanted, strict=True):
        assert_close(own, theirs, operands[0].dtype)


@pytest.mark.parametrize("form", ["torch.softmax(q @ k.mT + m, -1) @ v", ATTEND.format("m")])
@pytest.mark.parametrize("queries", [1, 20])
def test_infinities_and_nan(form, queries):
    torch.manual_seed(0)
    specials = [math.inf, -math.inf, math.nan]
    places = [(name, x) for name in "qkvm" for x in specials]
    shapes = {"q": (queries, 8), "k": (300, 8), "v": (300, 8), "m": (queries, 300)}
    given = {name: torch.randn(len(places) + 3, *shape) for name, shape in shapes.items()}
    for i, (name, x) in enumerate(places):
        given[name][i, -1, 5] = x
    given["m"][-1] = torch.finfo(torch.float32).min
    given["m"][-2, 0] = -math.inf
    given["m"][-3, :, :290] = -math.inf
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        want = function_of(form, torch)(**given)
    got = clb.evaluate(form, **{name: clb.tensor(x, device=DEVICE) for name, x in given.items()})
    assert_close(got, want.double(), torch.float32)


@pytest.mark.parametrize("form", [FORMS[5], SCORES + "s.softmax(-1) @ v"])
def test_a_length_that_changes(form):
    torch.manual_seed(0)
    form = "q, k, v = q[:, :, m % 9 :], k[:, :, :m], v[:, :, :m]; " + form
    attend = function_of(form, clb)
    both = clb.value_and_grad(lambda *args: attend(*args).square().sum(), (0, 1, 2))
    for n in (70, 75, 82, 101, 127):
        given = [torch.randn(1, 4 if i == 0 and "gqa" in form else 2, 130, 8) for i in range(3)]
        for x in given[1:]:
            x[:, :, n:] = math.nan
        wide = [x.double().requires_grad_() for x in given]
        want = function_of(form, torch)(*wide, n).square().sum()
        got, gradients = both(*map(on_device, given), n)
        wanted = torch.autograd.grad(want, wide)
        for own, theirs in zip([got, *gradients], [want.detach(), *wanted], strict=True):
            assert_close(own, theirs, torch.float32)
