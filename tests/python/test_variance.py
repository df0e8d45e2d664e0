"""var and std are finite and accurate wherever PyTorch's are, and so are their gradients."""

import clbroadcast as clb
import numpy as np
import pytest
import torch


def rows(count):
    """Each row has another magnitude: around 0, far from it, and with its outlier first."""
    random = np.random.default_rng(count)
    noise = random.uniform(-1, 1, (3, count))
    noise[1] = 0.9 + noise[1] * 1e-4
    noise[2] *= 1e-6
    noise[2, 0] = 1
    sizes = [1e-30, 1e-25, 1e-19, 1, 1e15, 1e18, 3e19, 1e25, 1e33, 3e38]
    return torch.tensor(np.concatenate([noise * size for size in sizes]), dtype=torch.float32)


@pytest.mark.parametrize("count", [2, 3001])
def test_deviations_of_any_size(device, count):
    x = rows(count)
    got = clb.evaluate("x.var(1), x.std(1)", x=clb.tensor(x, device=device))
    for ours, theirs in zip(got, (x.var(1), x.std(1)), strict=True):
        torch.testing.assert_close(torch.from_dlpack(ours), theirs, rtol=1e-5, atol=2e-38)


@pytest.mark.parametrize("name", ["var", "std"])
def test_gradients_of_any_size(name):
    x = rows(50)
    wide = x.double().requires_grad_()
    (want,) = torch.autograd.grad(getattr(wide, name)(1).sum(), wide)
    got = torch.from_dlpack(clb.grad(lambda x: getattr(x, name)(1).sum())(clb.tensor(x)))
    assert ((got - want).abs() <= 1e-5 * want.abs().amax(1, keepdim=True)).all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_constant_of_any_size_has_no_variance(dtype):
    x = torch.tensor([0, 1e-44, 3e-38, 7e-35, 0.1, 3e38], dtype=dtype)[:, None].repeat(1, 1001)
    assert clb.tensor(x).std(1).tolist() == clb.tensor(x).var(1).tolist() == [0] * 6
