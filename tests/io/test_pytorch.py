"""DLPack and printing against real PyTorch."""

import os
import random
import unittest
import warnings

import torch
from binding import Context, Library

LIBRARY = Library(os.environ["CLB_LIBRARY"])
REFERENCE = Context(LIBRARY, "ref")
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
DTYPES = [getattr(torch, name) for name in ["bool", *INTEGERS, *FLOATS]]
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


class Exchange(unittest.TestCase):
    def test_every_dtype_makes_a_round_trip(self) -> None:
        for dtype in DTYPES:
            x = torch.arange(6).reshape(2, 3).to(dtype)
            for view in (x, x.T, x[1, 1], x[:, :0], x[:1].expand(4, 3)):
                for versioned in (False, True):
                    back = torch.from_dlpack(REFERENCE.from_dlpack(view, versioned))
                    self.assertEqual((back.dtype, back.shape), (dtype, view.shape))
                    self.assertEqual(back.tolist(), view.tolist())


class Printing(unittest.TestCase):
    maxDiff = None

    def test_random_tensors_print_as_in_pytorch(self) -> None:
        rng = random.Random(3)
        torch.manual_seed(3)
        for _ in range(1500):
            x = random_tensor(rng)
            self.assertEqual(str(REFERENCE.from_dlpack(x)), str(x))

    @unittest.skipUnless(hasattr(torch.Tensor, "rename"), "this PyTorch has no named tensors")
    def test_names_print_as_in_pytorch(self) -> None:
        warnings.simplefilter("ignore")
        for length in range(30):
            for names in (["N"], [None, "channel"]):
                x = torch.ones([2, length][-len(names) :], dtype=torch.int32)
                self.assertEqual(str(REFERENCE.from_dlpack(x).named(*names)), str(x.rename(*names)))


if __name__ == "__main__":
    unittest.main()
