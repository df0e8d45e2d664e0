"""Tensors print as PyTorch's do."""

import random

import clbroadcast as clb
import pytest
import torch

DTYPES = [getattr(torch, dtype) for dtype in clb.dtype]  # the four floats come last
SPECIAL = [0.0, -0.0, float("inf"), float("-inf"), float("nan"), 1e8, 1e-4, 1e-300, 999.99996]


def random_tensor(rng: random.Random) -> torch.Tensor:
    dtype = rng.choice(DTYPES + DTYPES[-4:] * 2)
    sizes = [0, 1, 1, 2, 3, 6, 7, 11, 40]
    shape = [rng.choice(sizes) for _ in range(rng.randrange(4))]
    shape = rng.choice([shape] * 8 + [[rng.choice([25, 1000, 1001])], [2, 7, 8, 9]])
    if dtype.is_floating_point:
        scale = 10 ** rng.randrange(-6, 11)
        x = (torch.rand(shape, dtype=torch.float64) + rng.choice([0, 0.5, -0.5])) * scale
        x = x.round() if rng.random() < 0.4 else x
        for _ in range(rng.choice([0, 0, 3]) if x.numel() else 0):
            x.view(-1)[rng.randrange(x.numel())] = rng.choice(SPECIAL)
    else:
        limit = 2 ** rng.choice([1, 4, 12, 62])
        x = torch.randint(rng.choice([0, -limit]), limit, shape)
    x = x.to(dtype)
    return x.transpose(0, -1) if rng.random() < 0.3 else x


def test_random_tensors():
    rng = random.Random(3)
    torch.manual_seed(3)
    for _ in range(1500):
        x = random_tensor(rng)
        assert str(clb.from_dlpack(x)) == str(x)


@pytest.mark.filterwarnings("ignore:Named tensors")
def test_names():
    for length in range(30):
        for names in (["N"], [None, "channel"]):
            x = torch.ones([2, length][-len(names) :], dtype=torch.int32)
            assert str(clb.from_dlpack(x).rename(*names)) == str(x.rename(*names))
