"""The samples of PyTorch's OpInfo database, each as the text that a user would paste."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_utils import set_rng_seed
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo

ENTRIES = {op.full_name: op for op in op_db}
# The name under which the calls of opinfo_extra.txt run. It does not count as an entry.
EXTRA = "extra"
# An entry's complex samples run under a name of their own.
COMPLEX = "/complex"
COMPLEX_ENTRIES = [
    name + COMPLEX for name, op in ENTRIES.items() if op.supports_dtype(torch.complex64, "cpu")
]

# Besides its samples, an entry may have hundreds of "reference inputs", with odd layouts and
# extreme values. This many of the small, real ones are added for each dtype.
REFERENCE_INPUTS = 24
SMALL = 50_000

REFLECTED = {
    "__radd__": "+",
    "__rsub__": "-",
    "__rmul__": "*",
    "__rdiv__": "/",
    "__rmod__": "%",
    "__rpow__": "**",
    "__rmatmul__": "@",
    "__rand__": "&",
    "__ror__": "|",
    "__rxor__": "^",
}
# The database gives the first two arguments of these in the other order.
SWAPPED = re.compile(r"where|einsum|(special\.)?polygamma|nn\.functional\.embedding(_bag)?")


@dataclass
class Sample:
    """A call, and the tensors that its text names."""

    text: str
    tensors: dict[str, Any]
    has_gradient: bool

    def __str__(self) -> str:
        kinds = (f"{name}: {t.dtype}{list(t.shape)}" for name, t in self.tensors.items())
        return f"{self.text} with {', '.join(kinds).replace('torch.', '') or 'no tensors'}"


def is_elementwise(entry: str) -> bool:
    return isinstance(ENTRIES.get(entry.removesuffix(COMPLEX)), UnaryUfuncInfo | BinaryUfuncInfo)


def _spell(value: Any, tensors: dict[str, Any]) -> str:
    """Python's text for a value. A tensor that is new gets the next name in `tensors`."""
    if torch.is_tensor(value):
        name = next((name for name, t in tensors.items() if t is value), f"t{len(tensors)}")
        tensors[name] = value
        return name
    if isinstance(value, list | tuple):
        items = ", ".join(_spell(item, tensors) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, slice):
        return f"{value.start}:{value.stop}:{value.step}".replace("None", "").removesuffix(":")
    if isinstance(value, torch.device):
        return repr(str(value))
    if isinstance(value, torch.nn.PairwiseDistance):
        return "F.pairwise_distance"
    if hasattr(value, "item"):  # one of NumPy's numbers
        value = value.item()
    if isinstance(value, float) and repr(value) in ("inf", "-inf", "nan"):
        return f"float('{value}')"
    return "..." if value is ... else repr(value)


def _spell_call(name: str, sample: Any, tensors: dict[str, Any]) -> str:
    words = [_spell(value, tensors) for value in (sample.input, *sample.args)]
    options = {key: value for key, value in sample.kwargs.items() if key != "requires_grad"}
    if "polygamma" in name and "n" in options:
        words.append(str(options.pop("n")))
    if SWAPPED.fullmatch(name):
        words[:2] = words[1::-1]
    words += [f"{key}={_spell(value, tensors)}" for key, value in options.items()]
    if name == "__getitem__":
        is_bare = isinstance(sample.args[0], tuple) and sample.args[0]
        return f"{words[0]}[{words[1][1:-1] if is_bare else words[1]}]"
    if name in REFLECTED:
        return f"({words[1]}) {REFLECTED[name]} {words[0]}"
    if name.endswith("_"):  # it works in place, and the database calls it on a copy
        return f"{words[0]}.clone().{name}({', '.join(words[1:])})"
    name = name.removeprefix("torch.")
    if callable(functools.reduce(lambda x, part: getattr(x, part, None), name.split("."), torch)):
        return f"torch.{name}({', '.join(words)})".replace("torch.nn.functional.", "F.")
    if not callable(getattr(torch.Tensor, name, len)):
        return f"{words[0]}.{name}"
    return f"{words[0]}.{name}({', '.join(words[1:])})"


def _spelled(op: Any, inputs: Any, has_gradient: bool) -> Iterator[Sample]:
    for sample in inputs:
        tensors: dict[str, Any] = {}
        yield Sample(_spell_call(op.name, sample, tensors), tensors, has_gradient)


def _is_small_and_real(sample: Sample) -> bool:
    if re.search(r"\dj\b", sample.text):  # an imaginary number
        return False
    return all(t.numel() < SMALL and not t.is_complex() for t in sample.tensors.values())


def _extra_sample(line: str, dtype: Any) -> Sample:
    tensors: dict[str, Any] = {}

    def draw(match: re.Match[str]) -> str:
        shape = [int(size) for size in re.findall(r"\d+", match[1])]
        if match[2]:
            return _spell(torch.randint(int(match[2]), shape), tensors)
        return _spell(torch.randn(shape, dtype=dtype, requires_grad=True), tensors)

    return Sample(re.sub(r"\{([\d, ]*)(?::(\d+))?\}", draw, line), tensors, dtype == torch.float64)


def _extra_samples() -> list[Sample]:
    lines = Path(__file__).with_name("opinfo_extra.txt").read_text().splitlines()
    calls = [line for line in lines if line and not line.startswith("#")]
    dtypes = torch.float32, torch.float64, torch.float16
    return [_extra_sample(call, dtype) for call in calls for dtype in dtypes]


def _complex_samples(op: Any) -> list[Sample]:
    found = list(_spelled(op, op.sample_inputs("cpu", torch.complex64, set_seed=False), False))
    if op.supports_autograd and torch.complex128 in op.supported_backward_dtypes("cpu"):
        inputs = op.sample_inputs("cpu", torch.complex128, requires_grad=True, set_seed=False)
        found += _spelled(op, inputs, True)
    return found


def samples(entry: str) -> list[Sample]:
    """All of an entry's samples in float32, int64 and float64, the last with gradients."""
    # The database would seed every generator for each sample, which takes longer than all else.
    set_rng_seed(0)
    if entry == EXTRA:
        return _extra_samples()
    if entry.endswith(COMPLEX):
        return _complex_samples(ENTRIES[entry.removesuffix(COMPLEX)])
    op, found = ENTRIES[entry], []
    for dtype in (torch.float32, torch.int64):
        if not op.supports_dtype(dtype, "cpu"):
            continue
        found += _spelled(op, op.sample_inputs("cpu", dtype, set_seed=False), False)
        if op.reference_inputs_func:
            more = _spelled(op, op.reference_inputs("cpu", dtype, set_seed=False), False)
            small = list(filter(_is_small_and_real, more))
            found += Random(entry).sample(small, min(REFERENCE_INPUTS, len(small)))
    if op.supports_autograd and torch.float64 in op.supported_backward_dtypes("cpu"):
        inputs = op.sample_inputs("cpu", torch.float64, requires_grad=True, set_seed=False)
        found += _spelled(op, inputs, True)
    return found
