"""PyTorch's device "clb". tests/suites/pytorch/opinfo_device.py has the values of its ops."""

import copy
import gc
import io
import pickle
import threading
from multiprocessing.reduction import ForkingPickler

import clbroadcast as clb
import clbroadcast.torch
import pytest
import torch
from clbroadcast.torch import fallbacks
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


@pytest.fixture(autouse=True)
def nothing_falls_back():
    torch.manual_seed(0)
    fallbacks(clear=True)
    yield
    assert fallbacks() == {}


def agree(function, **tolerances):
    """`function` takes a device."""
    results = []
    for device in "clb", "cpu":
        torch.manual_seed(0)
        results.append(function(device))
    assert_close(*results, check_device=False, **tolerances)


def crossed():
    return clb.stats()["bytes_uploaded"] + clb.stats()["bytes_downloaded"]


def losses(model, x, optimiser, steps=3):
    found = []
    for _ in range(steps):
        optimiser.zero_grad()
        y = model(x)
        (loss := ((y[0] if isinstance(y, tuple) else y) - 1).square().mean()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        found.append(loss.detach())
    return torch.stack(found)


MODELS = {
    "transformer": (lambda: nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu"), (2, 3, 8)),
    "lstm": (lambda: nn.LSTM(4, 3, 2, bidirectional=True), (3, 2, 4)),
    "gru": (lambda: nn.GRU(4, 3, bias=False), (3, 2, 4)),
    "convolutions": (
        lambda: nn.Sequential(
            *(nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2)),
            *(nn.ConvTranspose2d(4, 2, 2, 2), nn.GroupNorm(1, 2), nn.Upsample(scale_factor=2)),
        ),
        (2, 2, 6, 6),
    ),
    "weight norm": (lambda: nn.utils.parametrizations.weight_norm(nn.Linear(4, 3)), (2, 4)),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_trains_as_on_the_cpu(name):
    def train(device):
        make, shape = MODELS[name]
        model, x = make().to(device), torch.randn(shape).to(device)
        optimiser = torch.optim.SGD(model.parameters(), 0.1, 0.9)
        before = crossed()
        found = losses(model, x, optimiser)
        assert crossed() == before
        with torch.inference_mode():
            return found, model.eval()(x), model.state_dict()

    agree(train)


@pytest.mark.parametrize(
    "name, options",
    [
        *(
            (x, {})
            for x in ("Adadelta", "Adafactor", "Adagrad", "Adamax", "ASGD", "NAdam", "RAdam")
        ),
        *(("RMSprop", {}), ("Rprop", {}), ("Adam", {"foreach": False})),
        *(("AdamW", {"fused": True}), ("Adam", {"fused": True, "amsgrad": True, "maximize": True})),
        ("Adam", {"fused": True, "weight_decay": 0.1, "lr": torch.tensor(0.01)}),
        ("SGD", {"fused": True, "momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    ],
)
def test_an_optimiser_steps_as_on_the_cpu(name, options):
    def train(device):
        model = nn.Linear(3, 2).to(device)
        optimiser = getattr(torch.optim, name)(model.parameters(), **options)
        return losses(model, torch.randn(4, 3).to(device), optimiser), model.state_dict()

    agree(train)


def test_moving_a_module_keeps_its_parameters_and_their_ties():
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    weight = model[1].weight = model[0].weight
    for device in "clb", "cpu":
        model.to(device)
        assert model[0].weight is model[1].weight is weight and weight.device.type == device


def test_a_step_builds_no_program_once_its_kinds_of_call_are_known():
    model, x = nn.Linear(3, 2).to("clb"), torch.randn(4, 3, device="clb")
    optimiser = torch.optim.Adam(model.parameters())
    losses(model, x, optimiser)
    before = clb.stats()["programs_built"]
    losses(model, x, optimiser)
    assert clb.stats()["programs_built"] == before


def test_a_call_does_not_take_the_plan_of_one_with_other_numbers():
    def run(device):
        x = torch.arange(3, device=device)
        powers = [x.float().pow(n) for n in (2, 3, 0, 1, -1, -2, 0.5, 2.0)]
        norms = [torch.linalg.vector_norm(x.float(), n) for n in (2, 3, 0, 1, 2.0, -float("inf"))]
        return powers, norms, [x.byte() + n for n in (200, 255, 1, 0)], x * 2**62, x * 2.5

    agree(run)
    x = torch.arange(3, device="clb")
    assert [(x.char() + n).tolist()[0] for n in (127, 128, -128, -129)] == [127, -128, -128, 127]
    assert list(fallbacks(clear=True)) == ["aten.add.Tensor"]


def test_gradients_of_gradients_hooks_and_function_transforms():
    def run(device):
        x = torch.randn(3).to(device).requires_grad_()
        x.register_hook(lambda g: 2 * g)
        (first,) = torch.autograd.grad(x.sin().prod(), x, create_graph=True)
        first.square().sum().backward()
        each = torch.vmap(torch.func.grad(torch.tanh))(x.detach())
        return x.grad, each, torch.func.jvp(torch.exp, (x.detach(),), (x.grad,))

    agree(run)


def test_gradients_cross_between_devices():
    x = torch.ones(3, requires_grad=True)
    (x.to("clb") * 2).cpu().double().to("clb", torch.float32).sum().backward()
    assert x.grad.tolist() == [2, 2, 2]


def test_an_error_in_a_backward_pass_is_raised():
    x = torch.ones(3, device="clb", requires_grad=True)
    (y := x * 2).register_hook(lambda g: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        y.sum().backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        x.exp().add_(1).sum().backward()
    (x * 3).sum().backward()
    assert x.grad.tolist() == [3, 3, 3]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_narrows_products_and_widens_sums(dtype):
    model, x = nn.Linear(4, 3).to("clb"), torch.randn(2, 4, device="clb")
    with torch.autocast("clb", dtype):
        y = model(x)
        loss = F.cross_entropy(y, torch.tensor([0, 2], device="clb"))
        assert F.linear(x, weight=model.weight, bias=model.bias).dtype == dtype
        assert torch.softmax(y, 1, dtype).dtype == dtype
        assert (y.dtype, y.softmax(1).dtype, loss.dtype) == (dtype, torch.float32, torch.float32)
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32
    loss.backward()
    assert model.weight.grad.dtype == torch.float32
    assert_close(y.float(), model(x), rtol=0.02, atol=0.02)


@pytest.mark.parametrize("norm", [nn.BatchNorm1d(4), nn.GroupNorm(2, 4), nn.LayerNorm(4)], ids=str)
def test_a_norm_trains_in_a_half_type(norm):
    def run(device):
        x = torch.randn(3, 4, 4).to(device, torch.bfloat16).requires_grad_()
        layer = copy.deepcopy(norm).to(device, x.dtype)
        return torch.autograd.grad(layer(x).relu().sum(), (x, *layer.parameters()))

    agree(run, rtol=0.02, atol=0.02)


@pytest.mark.parametrize("fused", [False, True])
def test_the_gradient_scaler_skips_a_step_that_overflows(fused):
    def train(device):
        weight = torch.ones(2, device=device, requires_grad=True)
        optimiser = torch.optim.AdamW([weight], 0.1, fused=fused)
        scaler, found = torch.amp.GradScaler(device, growth_interval=2), []
        for factor in 1.0, 1e36, 1.0, 2.0, 1.0:
            optimiser.zero_grad()
            scaler.scale((weight * factor).sum()).backward()
            scaler.step(optimiser)
            scaler.update()
            found.append((weight.detach().clone(), scaler.get_scale()))
        return found

    agree(train)


def test_a_seed_and_a_saved_state_repeat_the_draws():
    def draw():
        ones = torch.ones(64, device="clb")
        draws = torch.randn_like(ones), F.dropout(ones), torch.randperm(64, device="clb")
        return torch.cat([*draws, ones.bernoulli_(0.5), nn.init.trunc_normal_(ones)]).tolist()

    torch.manual_seed(1)
    first, state, second = draw(), torch.clb.get_rng_state(), draw()
    torch.manual_seed(1)
    assert first == draw() != second
    with torch.random.fork_rng([0], device_type="clb"):
        draw()
    assert draw() == second
    torch.clb.set_rng_state(state)
    assert draw() == second


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_drops_the_same_elements_again(reentrant):
    x = torch.ones(64, device="clb", requires_grad=True)
    y = checkpoint(lambda x: F.dropout(x) * x, x, use_reentrant=reentrant)
    y.sum().backward()
    assert torch.equal(x.grad, 2 * y) and 0 < y.count_nonzero() < 64


def test_a_generator_of_its_own_draws_on_the_cpu():
    own = torch.Generator("clb").manual_seed(3)
    drawn = torch.randn(4, device="clb", generator=own)
    assert drawn.is_clb and drawn.tolist() == torch.randn(4, generator=own.manual_seed(3)).tolist()
    assert "generator" in str(fallbacks(clear=True))


def saved_and_loaded(value, **options):
    torch.save(value, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), **options)


COPIERS = [copy.deepcopy, saved_and_loaded, lambda x: pickle.loads(pickle.dumps(x))]


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_has_the_values_and_memory_of_its_own(copier):
    x = torch.arange(6.0, device="clb")
    values = [x[1::2], nn.Parameter(x.half()), x[:0], x.to(torch.cfloat).mul(1j).conj(), x[2] > 0]
    copies = copier(values)
    assert_close(copies, values, check_stride=True)
    copies[0].zero_()
    assert x.tolist() == [0, 1, 2, 3, 4, 5] and copies[1].requires_grad


@pytest.mark.parametrize("copier", COPIERS[:2])
def test_copied_views_still_share(copier):
    x = torch.zeros(2, 2, device="clb")
    whole, column = copier([x, x[:, 1]])
    column += 1
    assert whole.tolist() == [[0, 1], [0, 1]]


def test_a_saved_file_loads_on_either_device():
    assert saved_and_loaded(torch.ones(2, device="clb"), map_location="cpu").is_cpu
    there = saved_and_loaded(torch.ones(2), map_location="clb")
    assert there.is_clb and there.tolist() == [1, 1]


def test_a_tensor_cannot_be_shared_with_another_process():
    x = torch.arange(4, device="clb")
    with pytest.raises(RuntimeError, match="only available on CPU"):
        ForkingPickler.dumps(x)
    assert x.is_clb and x.tolist() == [0, 1, 2, 3]


STORAGE = """
x[1].add_(1); x.T[0] = 7; x[:, ::2] *= x[:, 1::2]
x.diagonal().zero_(); x.unfold(1, 2, 2)[0].fill_(3)
x[0].expand(2, 4).fill_(5); x[1].expand(2, 4).zero_()
x[0].expand(2, 4)[1].add_(1)
x.view(torch.int32)[0] += 1; x.view(torch.uint8)[1, 2] = 9; x = x.view(torch.int64)
x.resize_(5, 4)[3:] = 1
x = x[1:].resize_(2, 2)
y = x[0]; x.resize_(64)[12:] = 0; y += 1
x = x.new_empty(0).set_(x.untyped_storage(), 2, (2, 2), (1, 3))
x.set_(x.T[1:]); x.t_().unsqueeze_(0)
x.set_(); x.resize_(2).fill_(1)
x = x.new_empty(0).set_(x.untyped_storage()[8:24])
x.untyped_storage().fill_(1); x.untyped_storage()[3] = 64
x = torch.tensor(x.untyped_storage().clone().tolist())
y = x.clone(); x.untyped_storage().resize_(0).resize_(48); x.copy_(y)
x.data = x.data[1:] * 2
x = x.as_strided((2, 2), (5, 1), 1).clone()
x[x > 4] = 0; x[[0, 2], [1, 1]] = x[0, 3] + 1; x[x < 1] = x[x < 1] - 1
x[torch.tensor([1])] = torch.tensor(2.0); x = x[:, torch.tensor([True, False, True, True])]
torch.add(x[0], 1, out=x[1]); torch.mm(x[:2, :2].clone(), x[:2, :2].clone(), out=x[1:, 2:])
torch.mul(x[0], 2, out=x.new_empty(0).set_(x.untyped_storage(), 4, (0,)))
x[:2].copy_(torch.arange(4)); x.T[1].copy_(torch.ones(3).half()); x[2, 2] = 4
x[1].copy_(torch._efficientzerotensor(4))
x = torch.zeros(4, 3, dtype=torch.float64).T.copy_(x[0])
x = x.view(1, 2, 2, 3).contiguous(memory_format=torch.channels_last).relu()
x = torch.view_as_complex(x.view(3, 2, 2)); x.imag.neg_(); x = (x.conj() * x[0]).mH @ x
x = torch.view_as_complex(x.view(6, 2)); x.conj().imag.add_(1); x.conj()[0] = 2j
x = torch.view_as_complex(x.view(6, 2)); x.conj()[1:].mul_(1j); x = x.conj().imag.clone()
x = (x - 2 + x * 1j).half() + (x * 1j).bool(); x[0, 0].copy_(x[1, 1].long())
x = x[:, ::2].T.double(); x += x[0].expand(2, 3).int()
x = x.to(torch.float8_e4m3fn).cpu().float()
"""


@pytest.mark.parametrize("text", STORAGE.strip().splitlines())
def test_views_and_storages_behave_as_on_the_cpu(text):
    def run(device):
        exec(text, names := {"torch": torch, "x": torch.arange(12.0, device=device).view(3, 4)})
        return names["x"]

    agree(run, check_stride=True, rtol=0, atol=0)
    if "float8" in text:
        fallbacks(clear=True)


@pytest.mark.parametrize(
    "text, message",
    [
        ("x + torch.ones(3)", "same device"),
        ("torch.ones(3).add_(x)", "same device"),
        ("torch.ones(()).add_(x[0])", "same device"),
        ("torch.ones(3)[x.long()]", "device"),
        ("x + x[:2]", "must match the size"),
        ("x.long().add_(0.5)", "can't be cast"),
        ("x.numpy()", "cpu"),
        ("x.to_sparse()", "(?i)sparse"),
        ("x[:1].expand(3).add_(x)", "."),
        ("x.as_strided((9,), (1,))", "out of bounds"),
        ("x.set_(torch.ones(3))", "device|storage"),
        ("x.untyped_storage().resize_(0); x.sum().item()", "."),
        ("torch.ones(2**45, device='clb')", "memory"),
        ("x.to('clb:99')", "there is no clb:99"),
        ("torch.UntypedStorage(4, device='clb:99').tolist()", "there is no clb:99"),
    ],
)
def test_a_mistake_is_raised(text, message):
    with pytest.raises(
        (RuntimeError, TypeError, ValueError, IndexError, MemoryError), match=message
    ):
        exec(text, {"torch": torch, "x": torch.ones(3, device="clb")})
    assert torch.ones(3, device="clb").sum().item() == 3
    fallbacks(clear=True)


def test_an_index_out_of_range_is_raised_when_the_result_is_read():
    result = torch.ones(3, device="clb")[torch.tensor([5], device="clb")]
    with pytest.raises(IndexError, match="index 5 is out of range"):
        result.tolist()
    with pytest.raises(IndexError, match="index 5 is out of range"):
        torch.clb.synchronize()
    torch.clb.synchronize()


def test_an_op_that_the_library_lacks_runs_on_the_cpu_and_is_named():
    def run(device):
        x = torch.randn(3, 3).to(device).requires_grad_()
        (y := torch.linalg.inv(x)).sum().backward()
        assert y.device.type == device
        return y, x.grad, x.detach().abs().igamma_(x.detach().exp()), torch.fft.rfft(x)

    agree(run, rtol=1e-4, atol=1e-4)
    named = {name.split(".")[1] for name in fallbacks(clear=True)}
    assert named == {"linalg_inv_ex", "igamma_", "_fft_r2c"}


def test_the_next_device_is_another():
    x = torch.arange(4.0, device="clb", requires_grad=True)
    before = clb.stats("auto")["kernels_launched"], clb.stats()["kernels_launched"]
    y = x.to("clb:1")
    z = y + y
    assert z.device == torch.device("clb:1") and z.tolist() == [0, 2, 4, 6]
    assert clb.stats("auto")["kernels_launched"] == before[0] + 1
    assert clb.stats()["kernels_launched"] == before[1]
    z.backward(z.detach())
    assert x.grad.device == x.device and x.grad.tolist() == [0, 4, 8, 12]
    assert all(copier(z.detach()).device == z.device for copier in COPIERS)
    with pytest.raises(RuntimeError, match="clb:0 and clb:1"):
        x + y
    with torch.clb.device(1):
        assert torch.empty(1, device="clb").device == z.device
        assert (x + x).device == x.device
    assert torch.clb.current_device() == 0


def test_the_library_and_pytorch_share_a_tensor():
    x = torch.zeros(2, 3, device="clb")
    ours = clbroadcast.torch.unwrap(x[:, 1:])
    ours += 1
    clbroadcast.torch.wrap(ours[1]).mul_(5)
    assert x.tolist() == [[0, 1, 1], [0, 5, 5]]


def test_memory_is_freed_with_its_tensor():
    def work():
        x = torch.ones(1000, device="clb", requires_grad=True)
        (x.sort().values[5:] * 2).sum().backward()
        torch.clb.synchronize()
        assert torch.clb.memory_allocated() >= 8000

    work()
    gc.collect()
    before = torch.clb.memory_allocated()
    work()
    assert torch.clb.memory_allocated() == before


def test_a_compiled_function_may_call_the_device_between_its_graphs():
    def scaled(x):
        return x / x.sum().item() + x[x > 1].sum()

    agree(lambda device: torch.compile(scaled, backend="eager")(torch.arange(4.0, device=device)))


def test_threads_train_side_by_side():
    found = {}

    def work(n):
        x = torch.ones(n, device="clb", requires_grad=True)
        for _ in range(50):
            (x * n).sum().backward()
        found[n] = x.grad.tolist()

    threads = [threading.Thread(target=work, args=(n,)) for n in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {n: [50 * n] * n for n in range(1, 5)}


def test_code_that_is_written_for_any_accelerator_runs():
    where = torch.accelerator.current_accelerator()
    loader = torch.utils.data.DataLoader(torch.arange(4), 2, pin_memory=True)
    stream = torch.Stream(where)
    with stream:
        total = sum(batch.to(where, non_blocking=True).sum() for batch in loader)
    torch.accelerator.current_stream().wait_stream(stream)
    torch.accelerator.current_stream().wait_event(stream.record_event())
    stream.record_event().synchronize()
    torch.accelerator.synchronize()
    torch.accelerator.empty_cache()
    assert torch.accelerator.memory_allocated() == clb.stats()["bytes_in_use"] > 0
    assert total.is_clb and total.to("cpu", non_blocking=True) == 6
    with torch.device(where):
        assert nn.Linear(2, 2)(torch.tensor([1.0, 2.0])).is_clb
