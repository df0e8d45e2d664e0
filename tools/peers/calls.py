"""The calls of calls.txt, their operands, and the check of their results against PyTorch's."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import clbroadcast as clb
import torch

# Each operand in PyTorch. `draw` gives random values in the call's dtype. R and C are the rows and
# columns of a matrix, N the side of a square with a quarter of its elements, and U the root of C.
OPERANDS = {
    "x": "draw(0)",
    "y": "draw(1)",
    "z": "draw(2)",
    "same": "x.clone()",
    "out": "x.clone()",
    "marked": "x.clone()",
    "chance": "(torch.rand(R, C) * 0.98 + 0.01).to(x.dtype)",
    "positive": "chance * 4",
    "over_one": "chance * 4 + 1",
    "near_one": "chance * 0.02 + 0.99",
    "distinct": "places.view(R, C).to(x.dtype)",  # since the index of a tie is anyone's choice
    "mask": "(torch.rand(R, C) < 0.5) | (torch.arange(C) < 2)",
    "signs": "torch.where(mask, 1.0, -1.0)",
    "vector": "z.view(-1)",
    "row": "y[0]",
    "column": "z.view(-1)[:R]",
    "pairs": "x.view(R, -1, 2)",
    "triples": "z.view(-1)[: R * C // 3 * 3].view(-1, 3)",
    "edges": "torch.linspace(-3, 3, 8 * U)",
    "index": "torch.randint(C, (R, C))",
    "labels": "torch.randint(C, (R,))",
    "label_lists": "torch.where(torch.arange(C) < 3, torch.arange(C) + labels[:, None] // 2, -1)",
    "rows": "torch.randperm(R)",
    "columns": "torch.randperm(C)",
    "places": "torch.randperm(R * C)",
    "table": "torch.randn(C, C)",
    "a": "x.view(-1)[: N * N].view(N, N)",
    "b": "y.view(-1)[: N * N].view(N, N)",
    "squares": "x.view(-1, 2 * U, 2 * U)",
    "points": "x.view(-1, U)[: 2 * N]",
    "heads": "x.view(-1, 4, 4 * U, 2 * U)",
    "sequences": "x.view(-1, U // 2, 4 * C)",
    "images": "x.view(-1, U // 2, 2 * U, 2 * U)",
    "volumes": "x.view(-1, U // 2, U // 2, U // 2, U // 2)",
    "channel": "torch.rand(U // 2) + 0.5",
    "filters": "torch.randn(U // 2, U // 2, 3, 3, 3)",
    "pooled1": "F.max_pool1d(sequences, 2, return_indices=True)",
    "pooled2": "F.max_pool2d(images, 2, return_indices=True)",
    "pooled3": "F.max_pool3d(volumes, 2, return_indices=True)",
    "patches": "F.unfold(images[:, :2], 3)",
    "affine": "torch.eye(2, 3) + 0.1 * torch.randn(len(images), 2, 3)",
    "grid": "F.affine_grid(affine, images.shape, False)",
    "grid3": "torch.rand(len(volumes), *volumes.shape[2:], 3) * 2 - 1",
    "frames": "x.view(U, -1, 8 * U).log_softmax(2)",
    "words": "torch.randint(1, 8 * U, (frames.shape[1], U // 4))",
}

# The listed functions that have no call, by the reason.
UNTIMED = {
    "they give no tensor": """Size broadcast_shapes device dim dtype element_size finfo get_device
        get_default_dtype iinfo is_available is_complex is_contiguous is_floating_point is_tensor
        item ndimension nelement numel promote_types result_type size""",
    "they give the tensor itself": "cpu cuda requires_grad_",
    "it takes a function": "vjp",
    "they take Python's data": """BoolTensor DoubleTensor FloatTensor IntTensor LongTensor Tensor
        new_tensor scalar_tensor tensor""",
    "PyTorch has dropped named tensors": "align_as align_to refine_names rename",
    "they are our own names for timed calls": """complex64 complex128 float16 float32 float64 int8
        int16 int32 int64 uint8 uint16 uint32 uint64 gelu_tanh trunc_divide""",
}

# Relative to an element plus the mean size of all, since a sum may cancel to nearly nothing.
TOLERANCES = {torch.bfloat16: 1e-2, torch.float16: 2e-3, torch.float32: 1e-4, torch.float64: 1e-10}


class WrongResult(Exception):
    """Says how a result differs from PyTorch's."""


@dataclass(frozen=True)
class Size:
    root: int  # U
    scale: int  # it multiplies the rows; a square

    def numbers(self) -> dict[str, int]:
        rows, columns = 8 * self.root * self.scale, self.root**2
        return {"U": self.root, "R": rows, "C": columns, "N": math.isqrt(rows * columns) // 2}


@dataclass(frozen=True)
class Call:
    function: str
    text: str
    dtype: str
    is_alias: bool

    @property
    def name(self) -> str:
        return self.text.removeprefix("torch.") + f" {self.dtype}" * (self.dtype != "float32")

    def bind(self, package: ModuleType, size: Size, dtype: str = "") -> Callable[[], Any]:
        """The call on the operands of PyTorch or of clbroadcast. `dtype` converts their floats."""
        code = compile(f"lambda: {self.text}", self.name, "eval")
        scope = {"torch": package, "F": package.nn.functional, **size.numbers()}
        for name in OPERANDS.keys() & set(re.findall(r"(?<![.\w])\w+", self.text)):
            value = (operand if package is torch else uploaded)(name, self.dtype, size)
            is_float = torch.is_tensor(value) and value.is_floating_point()
            scope[name] = value.to(getattr(torch, dtype)) if dtype and is_float else value
        return eval(code, scope)  # type: ignore[no-any-return]


def read_calls() -> list[Call]:
    calls = []
    for line in Path(__file__).with_name("calls.txt").read_text().splitlines():
        if not line or line.startswith("#"):
            continue
        parts = re.fullmatch(r"(.*?)(?: \[([\w ]+)\])?: ([\w.= ]+)", line)
        assert parts, line
        template, dtypes, names = parts.groups("float32")
        for aliases in names.split():
            for place, name in enumerate(aliases.split("=")):
                bare = template.startswith("@") and not name.startswith("F.")
                text = template.replace("@", "torch." * bare + name)
                calls += [Call(name, text, dtype, place > 0) for dtype in dtypes.split()]
    return calls


def draw(seed: int, dtype: torch.dtype, shape: tuple[int, int]) -> torch.Tensor:
    """No integer is 0, so that each can divide."""
    torch.manual_seed(seed)
    if dtype.is_floating_point or dtype.is_complex:
        return torch.randn(shape, dtype=dtype)
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    most = min(torch.iinfo(dtype).max, 100 if seed else 30000)
    return torch.randint(-most if dtype.is_signed else 0, most, shape, dtype=dtype) | 1


@functools.lru_cache(maxsize=32)
def operand(name: str, dtype: str, size: Size) -> Any:
    scope: dict[str, Any] = {"torch": torch, "F": torch.nn.functional, **size.numbers()}
    scope["draw"] = lambda seed: draw(seed, getattr(torch, dtype), (scope["R"], scope["C"]))
    code = compile(OPERANDS[name], name, "eval")
    scope |= {other: operand(other, dtype, size) for other in OPERANDS.keys() & set(code.co_names)}
    torch.manual_seed(list(OPERANDS).index(name))
    return eval(code, scope)


@functools.lru_cache(maxsize=32)
def uploaded(name: str, dtype: str, size: Size) -> Any:
    value = operand(name, dtype, size)
    return tuple(map(clb.tensor, value)) if isinstance(value, tuple) else clb.tensor(value)


def tensors(result: Any) -> list[torch.Tensor]:
    """The parts of either library's result."""
    if isinstance(result, (tuple, list)):
        return [tensor for part in result for tensor in tensors(part)]
    if isinstance(result, clb.Tensor):
        return [torch.from_dlpack(result)]
    return [torch.as_tensor(result)]


def count_wrong(ours: torch.Tensor, theirs: torch.Tensor) -> int:
    if ours.is_complex():
        ours, theirs = torch.view_as_real(ours), torch.view_as_real(theirs)
    if ours.dtype == theirs.dtype and torch.equal(ours, theirs):
        return 0
    if not ours.is_floating_point():
        return int((ours != theirs).sum())
    sizes = theirs.to(torch.promote_types(theirs.dtype, torch.float32)).abs().nan_to_num_(0, 0)
    bound = sizes.add_(sizes.mean()).mul_(TOLERANCES[ours.dtype])
    doubtful = (ours - theirs).abs_().le_(bound) == 0
    if not doubtful.any():
        return 0
    return int((~ours[doubtful].to(theirs).isclose(theirs[doubtful], 0, 0, True)).sum())


def differs_in_distribution(ours: torch.Tensor, theirs: torch.Tensor) -> bool:
    """By the share of each that lies below some of the values. Up to 8 share one draw."""
    ours, theirs = (t.flatten()[:: t.numel() // 65521 | 1].double() for t in (ours, theirs))
    limits = theirs[:32, None] + 1e-4
    gaps = (ours <= limits).double().mean(1) - (theirs <= limits).double().mean(1)
    return bool(gaps.abs().max() > 10 / math.sqrt(len(ours)))


def check(call: Call, size: Size, result: Any, expected: Any, is_random: bool) -> None:
    """Where PyTorch's own rounding may be at fault, the judge is its result in float64."""
    if len(results := tensors(result)) != len(wanted := tensors(expected)):
        raise WrongResult(f"{len(results)} results, not {len(wanted)}")
    for place, (ours, theirs) in enumerate(zip(results, wanted, strict=True)):
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            raise WrongResult(f"{ours.dtype} {ours.shape}, not {theirs.dtype} {theirs.shape}")
        if is_random:
            if differs_in_distribution(ours, theirs):
                raise WrongResult("the values have another distribution")
        elif "empty" not in call.function and count_wrong(ours, theirs):
            exact = tensors(call.bind(torch, size, "float64")())[place]
            if wrong := count_wrong(ours, exact):
                raise WrongResult(f"{wrong} of {ours.numel()} values are outside the tolerance")


def draws_numbers(function: Callable[[], Any]) -> tuple[Any, bool]:
    """Runs a call of PyTorch, and also says whether it used the generator."""
    before = torch.get_rng_state()
    result = function()
    return result, not torch.equal(before, torch.get_rng_state())
