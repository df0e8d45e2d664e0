"""Trains ResNet-18 and a small GPT on the device "clb", and holds their losses to the CPU's.

No op may fall back, and only the batch and the loss may cross to or from the host.

    train.py [--time] [--size N] [--width N] [resnet] [gpt] [eager] [compiled]

With --time it also prints the time of a step, here and in eager PyTorch on the CPU, which gets
an allocator that keeps its memory, as in the benchmark.
"""

import argparse
import copy
import sys
import time
from pathlib import Path

import clbroadcast as clb
import clbroadcast.torch
import torch
from clbroadcast.compiler import backend, fallbacks
from torch import nn
from torch.nn import functional as F

sys.path.append(str(Path(__file__).parents[3] / "tools" / "peers"))
import strength
from threads import on_separate_cores, pytorch_threads

STEPS = 4
TRACED = 2  # in the first steps PyTorch traces, and 2.10 then reads some tensors to print them


def convolution(inputs, outputs, kernel, stride):
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.first = convolution(inputs, outputs, 3, stride)
        self.second = convolution(outputs, outputs, 3, 1)
        self.shortcut = convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return (self.second(self.first(x).relu_()) + self.shortcut(x)).relu_()


def resnet(size, width):
    widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    model = nn.Sequential(
        *(convolution(3, width, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)),
        *map(Residual, widths, widths[1:]),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 10)),
    )
    batches = [(torch.randn(8, 3, size, size), torch.randint(10, (8,))) for _ in range(STEPS)]
    return model, batches, lambda weights: torch.optim.SGD(weights, 1e-4, momentum=0.9)


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.perceptron = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        q, k, v = self.project(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.perceptron(x)


class Gpt(nn.Module):
    def __init__(self, words, length, width):
        super().__init__()
        self.words, self.places = nn.Embedding(words, width), nn.Embedding(length, width)
        self.blocks = nn.Sequential(*(Block(width, 4) for _ in range(4)), nn.LayerNorm(width))
        nn.init.normal_(self.words.weight, std=0.02)

    def forward(self, tokens):
        x = self.words(tokens) + self.places(torch.arange(tokens.shape[1], device=tokens.device))
        return F.linear(self.blocks(x), self.words.weight).flatten(0, 1)


def gpt(size, width):
    texts = torch.randint(16 * width, (STEPS, 8, 2 * size + 1))
    batches = [(text[:, :-1].contiguous(), text[:, 1:].flatten()) for text in texts]
    model = Gpt(16 * width, 2 * size, 4 * width)
    return model, batches, lambda weights: torch.optim.AdamW(weights, 1e-3)


def trainer(model, make_optimizer, is_compiled):
    """A function that takes one step on a batch of the CPU's, and returns the loss."""
    optimizer, device = make_optimizer(model.parameters()), next(model.parameters()).device

    def loss_of(x, labels):
        return F.cross_entropy(model(x), labels)

    def update():
        optimizer.step()

    if is_compiled:
        loss_of = torch.compile(loss_of, backend=backend, fullgraph=True)
        update = torch.compile(update, backend=backend)

    def step(batch):
        optimizer.zero_grad()
        loss = loss_of(*(t.to(device) for t in batch))
        loss.backward()
        update()
        return loss.item()

    return step


def weights_of(model):
    return torch.cat([weight.detach().cpu().flatten() for weight in model.parameters()])


def crossed():
    statistics = clb.stats()
    return statistics["bytes_uploaded"], statistics["bytes_downloaded"]


def milliseconds(step, batch):
    """Over several steps, since the update of one is still queued when its loss is read."""
    times = []
    for _ in range(8):
        start = time.perf_counter()
        step(batch)
        times.append(time.perf_counter() - start)
    return 1000 * min(times[1:])


def check(job, mode, arguments):
    torch.manual_seed(0)
    model, batches, make_optimizer = job(arguments.size, arguments.width)
    start, on_device = weights_of(model), copy.deepcopy(model).to("clb")
    ours = trainer(on_device, make_optimizer, mode == "compiled")
    theirs = trainer(model, make_optimizer, False)
    losses, expected = list(map(ours, batches[:TRACED])), list(map(theirs, batches))
    for batch in batches[TRACED:]:
        before = crossed()
        losses.append(ours(batch))
        moved = [after - earlier for earlier, after in zip(before, crossed(), strict=True)]
        assert moved == [sum(t.nbytes for t in batch), 4], f"{moved} bytes went up and down"
    print(f"PyTorch {torch.__version__}, {job.__name__}, {mode}: {losses}; the CPU's: {expected}")
    torch.testing.assert_close(losses, expected, rtol=1e-4, atol=0)
    # A few steps move a loss too little for it to show every wrong gradient.
    error = (weights_of(on_device) - weights_of(model)).norm() / (weights_of(model) - start).norm()
    print(f"The weights differ by {error:.1e} of how far they have moved")
    assert error < 0.05
    left = fallbacks() | dict.fromkeys(clbroadcast.torch.fallbacks())
    assert not left, left
    if arguments.time:
        times = [milliseconds(ours, batches[0])]
        clb.synchronize()
        with on_separate_cores(pytorch_threads()):
            times.append(milliseconds(theirs, batches[0]))
        print("A step takes {:.1f} ms, and {:.1f} ms in eager PyTorch on the CPU".format(*times))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", action="store_true")
    parser.add_argument(
        "--size", type=int, default=64, help="an image's side; half a text's length"
    )
    parser.add_argument(
        "--width", type=int, default=64, help="the first layer's channels; a head's size"
    )
    parser.add_argument("only", nargs="*", help="resnet, gpt, eager or compiled")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - {"resnet", "gpt", "eager", "compiled"}:
        parser.error(f"there is no {unknown.pop()}")
    if arguments.time:
        strength.keep_freed_memory()
        strength.check_pytorch()
    jobs = [job for job in (resnet, gpt) if job.__name__ in arguments.only] or [resnet, gpt]
    modes = [mode for mode in ("eager", "compiled") if mode in arguments.only]
    for job in jobs:
        for mode in modes or ["eager", "compiled"]:
            check(job, mode, arguments)


if __name__ == "__main__":
    main()
