"""torch.compile matches eager PyTorch on inputs that are stored oddly, and on odd numbers."""

import clbroadcast as clb
import pytest
import torch
from clbroadcast.compiler import _partition, _runtime, _transfer, fallbacks
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional as F
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def fresh_start():
    torch.compiler.reset()
    fallbacks(clear=True)


def grid(*shape):
    return torch.arange(1.0, torch.Size(shape).numel() + 1).reshape(shape).clone()


def assert_alike(function, *calls):
    """Each call makes its arguments from two tensors, which must end up alike too."""
    ours = torch.compile(function, backend="clbroadcast")
    for arguments in calls:
        outcomes = []
        for run in (ours, function):
            a, b = grid(5, 5), -grid(5, 5)
            outcomes.append((run(*arguments(a, b)), a, b))
        assert_close(*outcomes)


def read_between_columns(x):
    x[1] *= 3
    return x.as_strided((4,), (1,)) - 1


def write_between_columns(x):
    torch.as_strided(x, (2, 3), (5, 1), 5).neg_()
    return x + 1


def read_a_layout(x):
    return (x.T * 2).tril().as_strided((3,), (2,), 1) * 2


def write_to_windows(x):
    x.unfold(0, 1, 3)[:, 1] = 0
    return x * 2


@pytest.mark.parametrize(
    "function", [read_between_columns, write_between_columns, read_a_layout, write_to_windows]
)
def test_code_that_addresses_storage(function):
    assert_alike(function, lambda a, b: [a[1:, ::2]])


def test_windows_that_are_only_read_stay_on_the_device():
    assert_alike(lambda x: x.unfold(1, 2, 1).sum(2), lambda a, b: [a[1:]])
    assert fallbacks() == {}


def test_storage_that_tracing_addresses_is_kept():
    def function(x, row):
        return torch.select_scatter(x, row * 2, 0, 1)[1:].as_strided((6,), (1,)) + 1

    inputs, context = (grid(4, 5)[:, :2], grid(2)), clb.device()._context
    module = make_fx(function, tracing_mode="fake")(*inputs)
    steps, left = _partition.partition(module.graph, context, torch.device("cpu"))
    assert_close(
        _runtime.Plan(module, steps, _transfer.Host(context, False))(*inputs), function(*inputs)
    )
    assert "aten.select_scatter.default" in left and "aten.mul.Tensor" not in left


def scale_first(x, y):
    x.mul_(2)
    return x + y, y[1:]


def assign_first(x, y):
    x[1:][0] = 7
    return x + y


def scale_data(x, y):
    x.data.mul_(2)
    return x + y


@pytest.mark.parametrize("function", [scale_first, assign_first, scale_data])
def test_a_write_reaches_an_input_that_overlaps(function):
    apart, overlapping = (lambda a, b: (a[1:], b[:-1])), (lambda a, b: (a[1:], a[:-1]))
    assert_alike(function, apart)
    assert "inputs that share storage" not in fallbacks()
    assert_alike(function, apart, overlapping, apart)
    torch.compiler.reset()
    assert_alike(function, overlapping, apart)


def test_inputs_that_overlap_and_are_only_read_stay_on_the_device():
    assert_alike(lambda x, y: x * y, lambda a, b: (a.mul_(2)[1:], a.T[:-1]))
    assert fallbacks() == {}


def test_a_write_in_the_backward_pass_comes_after_the_reads():
    class Counting(torch.autograd.Function):
        @staticmethod
        def forward(context, x, count):
            context.save_for_backward(count)
            return x * 2

        @staticmethod
        def backward(context, gradient):
            (count,) = context.saved_tensors
            scaled = torch.fft.fft(gradient * 2).abs() * count
            count.add_(1)
            return scaled, None

    def function(x, count):
        return Counting.apply(x, count)

    outcomes = []
    for run in (torch.compile(function, backend="clbroadcast"), function):
        x, count = grid(3).requires_grad_(), grid(3)
        outcomes.append((torch.autograd.grad(run(x, count).sum(), x), count))
    assert_close(*outcomes)


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("dtype, offset", [(torch.float64, 4), (torch.bfloat16, 3)])
def test_misaligned_weights(device, dtype, offset, freeze):
    memory = torch.frombuffer(bytearray(64), dtype=dtype, offset=offset, count=6)
    weight = torch.nn.Parameter(memory.view(2, 3).T[1:], requires_grad=False)
    options = {"device": device, "freeze": freeze}
    ours = torch.compile(lambda: weight * 2, backend="clbroadcast", options=options)
    for start in (0, 10):
        memory.copy_(grid(6) + start)
        assert_close(ours(), weight * 2)
    assert fallbacks() == {}


def test_negative_and_conjugate_bits():
    assert_alike(
        lambda z, x: (z.imag * 2, z.conj().imag + x),
        lambda a, b: (torch.complex(a, b).conj(), torch.complex(a, b).conj().imag),
    )


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int32])
def test_integers_that_do_not_fit_wrap(dtype):
    def function(x, n):
        return x * n, x < n, x == n, x > -(2**32) + 2

    calls = [lambda a, b, n=n: (a.to(dtype), n) for n in (2, 3, 260, -250, 2**32 + 9)]
    assert_alike(function, *calls)


def test_numbers_that_change_stay_on_the_device():
    def function(x, n, scale):
        return x.long() * n, x * scale / x.shape[0], x.to(torch.uint8).roll(n) + 255

    assert_alike(function, *(lambda a, b, n=n: (a[:n], n * 200, n / 7) for n in (2, 3, 4)))
    assert not {"aten.mul.Tensor", "aten.roll.default", "aten.add.Tensor"} & set(fallbacks())


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_another_default_dtype(dtype):
    def function(i):
        return i > 16777216.0, i <= 258.0, i * 0.1, torch.where(i > 300, 0.1, 0.2)

    integers = torch.tensor([257, 259, 16777217])
    torch.set_default_dtype(dtype)
    try:
        assert_alike(function, lambda a, b: [integers])
    finally:
        torch.set_default_dtype(torch.float32)


def test_sizes_that_depend_on_values():
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_alike(lambda x: x[x * 2 > 9] + 1, lambda a, b: [a], lambda a, b: [b])


def test_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        assert_alike(lambda x, w: F.linear(x, w).relu(), lambda a, b: (a, b / -8))
    assert fallbacks() == {}
