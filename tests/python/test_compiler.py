"""torch.compile with our back end matches eager PyTorch, in outputs and in gradients."""

import copy
import runpy
import sys

import clbroadcast as clb
import numpy as np
import pytest
import torch
import transformers
from clbroadcast._aten import _pytorch
from clbroadcast.compiler import fallbacks
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def fresh_start():
    torch.compiler.reset()
    torch.manual_seed(0)
    fallbacks(clear=True)


def compiled(function, **options):
    return torch.compile(function, backend="clbroadcast", options=options)


def launches(function, *args):
    before = clb.stats()["kernels_launched"]
    function(*args)
    return clb.stats()["kernels_launched"] - before


def assert_trains_alike(model, loss):
    twin = copy.deepcopy(model)
    values = []
    for runner in (compiled(model), twin):
        torch.manual_seed(1)
        values.append(loss(runner))
        values[-1].backward()
    assert_close(*values)
    assert_close(*({k: p.grad for k, p in m.named_parameters()} for m in (model, twin)))
    assert_close(dict(model.named_buffers()), dict(twin.named_buffers()))


def language_model(name):
    sizes = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4}
    if name == "bert":
        config = transformers.BertConfig(**sizes, intermediate_size=32)
        return transformers.BertForMaskedLM(config).eval()
    if name == "gpt2":
        config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, use_cache=False)
        return transformers.GPT2LMHeadModel(config).eval()
    config = transformers.LlamaConfig(**sizes, intermediate_size=32, num_key_value_heads=2)
    return transformers.LlamaForCausalLM(config).eval()


def tokens():
    mask = torch.arange(6) < torch.tensor([[6], [4]])
    return {"input_ids": torch.randint(50, (2, 6)), "attention_mask": mask.long()}


@pytest.mark.parametrize("name, where", [("bert", "ref"), ("gpt2", "auto"), ("llama", "ref")])
def test_language_models_infer_with_nothing_left_to_pytorch(name, where):
    model, inputs = language_model(name), tokens()
    before = clb.stats(where)["kernels_launched"]
    with torch.no_grad():
        ours = torch.compile(
            model, backend="clbroadcast", fullgraph=True, options={"device": where}
        )
        assert_close(ours(**inputs).logits, model(**inputs).logits)
    assert fallbacks() == {} and clb.stats(where)["kernels_launched"] > before + 10


@pytest.mark.parametrize("name", ["bert", "gpt2", "llama"])
def test_language_models_train(name):
    inputs = tokens()
    assert_trains_alike(
        language_model(name), lambda m: m(**inputs, labels=inputs["input_ids"]).loss
    )
    assert fallbacks() == {}


def test_only_dropout_is_left_to_pytorch():
    model = nn.Sequential(
        *(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout()),
        *(nn.Conv2d(4, 4, 1), nn.SiLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3)),
    )
    x = torch.randn(2, 3, 8, 8).to(memory_format=torch.channels_last)
    assert_trains_alike(model, lambda m: F.cross_entropy(m(x), torch.tensor([0, 2])))
    assert list(fallbacks()) == ["aten.native_dropout.default"]
    with torch.no_grad():
        assert_close(compiled(model.eval())(x), model(x))


@pytest.mark.parametrize(
    "options",
    [{"is_causal": True}, {"attn_mask": torch.ones(3, 5).tril(-1).bool(), "scale": 0.3}],
)
def test_attention(options):
    inputs = [torch.randn(2, h, n, 4, requires_grad=True) for h, n in ((4, 3), (2, 5), (2, 5))]

    def attend(*inputs):
        return F.scaled_dot_product_attention(*inputs, enable_gqa=True, **options).sin()

    results = [function(*inputs) for function in (compiled(attend), attend)]
    assert_close(*((out, torch.autograd.grad(out.sum(), inputs)) for out in results))
    assert fallbacks() == {}


@pytest.mark.parametrize("freeze", [False, True])
def test_changed_weights_never_go_stale(freeze):
    model, x = nn.Linear(3, 2), torch.randn(4, 3)
    ours = compiled(model, freeze=freeze)
    with torch.no_grad():
        assert launches(ours, x) - launches(ours, x) == 2 * freeze  # a copy for each weight
        model.weight.mul_(2)
        for _ in range(2):  # the second tensor may get the address that the first has freed
            model.bias.data = model.bias + 1
        assert_close(ours(x), model(x))
        model.weight.data[1] += 1
        assert_close(ours(x), model(x))
        array = model.bias.detach().numpy()
        for value in (5, 6):
            array[0] = value
            assert_close(ours(x), model(x))
    optimizer = torch.optim.Adam(model.parameters(), 0.1, fused=True)
    ours(x).sum().backward()
    optimizer.step()
    assert_close(ours(x), model(x))


@torch.inference_mode()
def test_frozen_weights_may_share_storage_or_be_made_for_inference():
    whole, array = torch.randn(2, 3), np.ones(3, np.float32)
    weights = [nn.Parameter(t) for t in (*whole, torch.from_numpy(array))]

    def function():
        return weights[0] * weights[1] + weights[2]

    ours = compiled(function, freeze=True)
    for _ in range(3):
        assert_close(ours(), function())
        whole[1] += 1
        array += 1


def test_indexing_after_a_slice():
    def function(x, i):
        y = x * 2
        y[:, i[:2]] = 1.0
        return (y[:, i] * y[:, i, :].cos()).sum()

    x, i = torch.randn(2, 4, 3, requires_grad=True), torch.tensor([3, 0, 1, 1])
    results = [
        f(x, i)
        for f in (torch.compile(function, backend="clbroadcast", mode="max-autotune"), function)
    ]
    assert_close(*((out, torch.autograd.grad(out, x)) for out in results))
    assert fallbacks() == {}


def test_shapes_may_change():
    def function(x):
        return (x.flatten(1).softmax(1) / x.shape[1] + torch.arange(x.shape[0])[:, None])[1:]

    ours = compiled(function)
    for shape in ((2, 3, 2), (4, 5, 2), (7, 2, 2)):
        x = torch.randn(shape)
        assert_close(ours(x), function(x))
    assert fallbacks() == {}


def test_views_and_writes_reach_the_caller():
    def function(x, y):
        y.add_(1)
        z = x.T * y[0, 0]
        return x[1], z, z[:, 1:], torch.fft.fft(z).abs()

    x, y = torch.randn(3, 4), torch.zeros(1, 1)
    ours = compiled(function)(x, y)
    assert_close(ours, function(x, y - 1), check_stride=True)
    assert y.item() == 1 and ours[0].data_ptr() == x[1].data_ptr()
    assert ours[2].data_ptr() == ours[1][:, 1:].data_ptr()


def test_a_graph_may_have_more_operands_than_one_text():
    xs = [torch.randn(1) for _ in range(30)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("clbroadcast.compiler._partition._MOST_OPERANDS", 8)
        assert_close(compiled(lambda xs: sum(x.max(0)[0] for x in xs))(xs), sum(xs)[0])


def test_a_pytorch_that_cannot_work_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "functorch.compile", None)
    with pytest.raises(ImportError, match="does not support PyTorch"):
        runpy.run_path(_pytorch.__file__)
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.9.1"))
    with pytest.raises(ImportError, match="needs PyTorch 2.10 or later, and this is 2.9.1"):
        runpy.run_path(_pytorch.__file__)


def test_a_bad_index_and_a_bad_option_are_errors():
    with pytest.raises(IndexError, match="index 3"):
        compiled(nn.Embedding(3, 2))(torch.tensor([3]))
    with pytest.raises(Exception, match="'frozen'"):
        compiled(torch.sin, frozen=True)(torch.ones(1))
