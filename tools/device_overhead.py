"""Prints what an eager op on PyTorch's device "clb" costs the caller, beside the CPU's.

Run it on an idle machine, with a Python that has the package and PyTorch.
"""

import statistics
import time
import timeit

import clbroadcast.torch  # noqa: F401
import torch

CALLS = 200  # fewer launches than the library queues before it waits
BATCHES = 15

OPS = (
    "x + y",
    "x * 0.5",
    "x.add_(y)",
    "weight * y",
    "x.sum(1)",
    "x @ y",
    "F.linear(x, y, row)",
    "F.layer_norm(x, (8,), row, row)",
    "torch.cat([x, y])",
    "x.half()",
    "torch.zeros_like(x)",
    "x.view(64)",
)


def microseconds(op: str, device: str) -> float:
    x, y, weight = (torch.randn(8, 8).to(device) for _ in range(3))
    names = {"x": x, "y": y, "row": y[0], "weight": weight.requires_grad_()}
    names |= {"torch": torch, "F": torch.nn.functional}
    timer = timeit.Timer(op, "torch.clb.synchronize()", time.perf_counter, names)
    return statistics.median(timer.repeat(BATCHES, CALLS)) / CALLS * 1e6


def main() -> None:
    print('| Op, in µs | On "clb" | On the CPU |\n|---|---:|---:|')
    for op in OPS:
        print(f"| `{op}` | {microseconds(op, 'clb'):.1f} | {microseconds(op, 'cpu'):.1f} |")


if __name__ == "__main__":
    main()
