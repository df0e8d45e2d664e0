"""PyTorch's device "clb"."""

import copy

import clbroadcast.torch
import pytest
import torch
from torch import nn
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def nothing_falls_back():
    torch.manual_seed(0)
    clbroadcast.torch.fallbacks(clear=True)
    yield
    assert clbroadcast.torch.fallbacks() == {}


def test_a_layer_trains_to_the_cpus_losses():
    model, x = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu"), torch.randn(2, 3, 8)

    def losses(device):
        layer = copy.deepcopy(model).to(device)
        optimiser = torch.optim.AdamW(layer.parameters(), 0.01)
        for _ in range(3):
            optimiser.zero_grad()
            (loss := (layer(x.to(device)) - 1).square().mean()).backward()
            optimiser.step()
            yield loss.item()

    assert_close(list(losses("clb")), list(losses("cpu")), rtol=1e-5, atol=0)
