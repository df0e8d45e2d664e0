"""Under torch.compile, tensors on "clb" stay there and get the CPU's values."""

import copy

import clbroadcast as clb
import clbroadcast.torch
import pytest
import torch
from clbroadcast.compiler import backend, fallbacks
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


@pytest.fixture(autouse=True)
def nothing_falls_back():
    torch.compiler.reset()
    torch.manual_seed(0)
    fallbacks(clear=True)
    clbroadcast.torch.fallbacks(clear=True)
    yield
    assert not fallbacks() and not clbroadcast.torch.fallbacks()


def compiled(function):
    return torch.compile(function, backend=backend)


def without_crossing(function, *args):
    before = clb.stats()
    result = function(*args)
    for count in ("bytes_uploaded", "bytes_downloaded"):
        assert clb.stats()[count] == before[count]
    return result


def assert_same(ours, theirs, **options):
    assert_close(ours, theirs, check_device=False, **options)


@pytest.mark.parametrize(
    "make_optimizer",
    [
        lambda weights: torch.optim.SGD(weights, 0.1, momentum=0.9, foreach=False),
        lambda weights: torch.optim.AdamW(weights, 0.1, eps=1e-3, foreach=True),
    ],
)
def test_training(make_optimizer):
    theirs = nn.Sequential(
        *(nn.Conv2d(2, 3, 3, bias=False), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    )
    ours, x = copy.deepcopy(theirs).to("clb"), torch.randn(2, 2, 6, 6)

    def train(model, x, wrap):
        optimizer = make_optimizer(model.parameters())
        forward, update = wrap(model), wrap(lambda: optimizer.step())

        def step():
            optimizer.zero_grad()
            forward(x).square().mean().backward()
            update()

        step(), step()  # while it traces, PyTorch 2.10 prints some tensors
        without_crossing(step)

    train(ours, x.to("clb"), compiled)
    train(theirs, x, lambda function: function)
    assert_same(ours.state_dict(), theirs.state_dict())


def test_results_have_the_planned_strides_and_writes_reach_the_inputs():
    def function(x, y, cache):
        before = cache.clone()
        cache[1] = x[0] + 1
        old = x.clone()
        x.copy_(y)
        y.copy_(old)
        return before, (x.T * 2).contiguous(), y.T.sin(), cache[1:], cache.sum(0)

    theirs = [torch.randn(2, 3), torch.randn(3, 2).T, torch.randn(4, 3)]
    ours = [t.to("clb") for t in theirs]
    results = without_crossing(compiled(function), *ours)
    assert_same((results, ours), (function(*theirs), theirs), check_stride=True)
    results[3].zero_()
    assert not ours[2][1:].any()


def test_the_gradient_of_a_write_to_a_view():
    def function(x):
        y = x.exp()[None] * 2
        y[0, 1].mul_(x[0])
        return y.view(-1).relu_().sum()

    theirs = torch.randn(2, 3, requires_grad=True)
    ours = theirs.detach().to("clb").requires_grad_()
    compiled(function)(ours).backward(), function(theirs).backward()
    assert_same(ours.grad, theirs.grad)


def test_a_lazy_negation_is_read_and_written():
    z = torch.tensor([1 + 2j, 3 + 4j], device="clb")
    assert compiled(lambda x: x.add_(1) * 2)(z.conj().imag).tolist() == [-2, -6]
    assert z.tolist() == [1 + 1j, 3 + 3j]
    fallbacks(clear=True)


def test_the_cpu_keeps_its_own_tensors():
    def function(x, count, shift):
        count += 1
        return (x * count + shift.exp().to(x.device)).cpu() * 2

    x, shift = torch.randn(3), torch.randn(3)
    ours, count = compiled(function), torch.tensor(0)
    for turn in range(2):
        assert_close(ours(x.to("clb"), count, shift), function(x, torch.tensor(turn), shift))
    assert count == 2


def test_dropout_draws_on_the_device_and_its_gradient_has_the_same_mask():
    x = torch.ones(2000, device="clb", requires_grad=True)
    ours = compiled(lambda x: F.dropout(x, 0.25))
    first, second = without_crossing(ours, x), ours(x)
    assert_close(torch.autograd.grad(first.sum(), x)[0], first)
    assert abs((first == 0).float().mean() - 0.25) < 0.05 and not first.equal(second)
    torch.manual_seed(0)
    assert first.equal(ours(x))


@pytest.mark.parametrize("device", ["cpu", "clb"])
def test_equal_calls_draw_different_numbers(device):
    def noise(x):
        return x * torch.randn_like(x), x * torch.zeros_like(x).uniform_(), F.gumbel_softmax(x)

    x = torch.ones(20, device=device, requires_grad=True)
    first, second = compiled(lambda x: ([*map(torch.sin, noise(x))], [*map(torch.sin, noise(x))]))(
        x
    )
    assert not any(map(torch.equal, first, second))
    assert bool(fallbacks(clear=True)) == (device == "cpu")


class Counting(torch.autograd.Function):
    @staticmethod
    def forward(context, x, count):
        context.save_for_backward(count)
        return x * 2

    @staticmethod
    def backward(context, gradient):
        context.saved_tensors[0].add_(1)
        return gradient * 2, None


@pytest.mark.parametrize("device, writes_twice", [("cpu", False), ("clb", False), ("clb", True)])
def test_a_gradient_sees_an_input_as_it_was_before_a_write(device, writes_twice):
    def function(x, average):
        out = (x * (average + 1)).sin() + (x[1:] * average.split([1, 7])[1].cos()).sum()
        average.lerp_(x.detach(), 0.5)
        return (Counting.apply(out, average) if writes_twice else out).sum()

    theirs = [torch.randn(8, requires_grad=True), torch.randn(8)]
    ours = [t.detach().to(device, copy=True).requires_grad_(t.requires_grad) for t in theirs]
    compiled(function)(*ours).backward(), function(*theirs).backward()
    assert_same((ours[0].grad, ours[1]), (theirs[0].grad, theirs[1]))


def test_a_checkpoint_keeps_its_draws():
    def layer(x):
        return F.dropout(x.exp()) * torch.rand_like(x)

    x = torch.zeros(100, device="clb", requires_grad=True)
    out = compiled(lambda x: checkpoint(layer, x, use_reentrant=False))(x)
    assert_close(torch.autograd.grad(out.sum(), x)[0], out)


@pytest.mark.parametrize("p, wrap", [(0, compiled), (0.25, compiled), (0.25, lambda f: f)])
def test_attention_and_its_dropout(p, wrap):
    """With an identity for the values, the result shows the weights, and so which were kept."""
    theirs = [torch.randn(1, 2, 24, 24), torch.randn(1, 1, 24, 24), torch.eye(24)[None, None]]
    ours = [t.to("clb").requires_grad_() for t in theirs]
    q, k, v = [t.requires_grad_() for t in theirs]
    attend = wrap(lambda *t: F.scaled_dot_product_attention(*t, None, p, enable_gqa=True))
    out = without_crossing(attend, *ours)
    keeps, upstream = out.cpu() != 0, torch.randn(out.shape)
    expected = ((q @ k.mT / 24**0.5).softmax(-1) * keeps / (1 - p)) @ v
    assert (
        abs(keeps.float().mean() - (1 - p)) < 0.05 and keeps.any(-1).all() and keeps.any(-2).all()
    )
    assert_same(out, expected)
    gradients = torch.autograd.grad(out, ours, upstream.to("clb"))
    assert_same(gradients, torch.autograd.grad(expected, theirs, upstream))
