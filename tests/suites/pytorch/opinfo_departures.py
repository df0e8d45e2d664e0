"""The OpInfo samples that differ on purpose, each tied to a departure in docs/semantics.md."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

import torch
from opinfo_samples import COMPLEX, Sample


@dataclass
class Departure:
    row: str  # how its row in the table of departures starts
    entries: tuple[str, ...]
    applies: Callable[[Sample], bool]
    is_more_accurate: bool = False  # the result must then be what PyTorch gives in float64

    def covers(self, entry: str, sample: Sample) -> bool:
        entry = entry.removesuffix(COMPLEX)
        return any(fnmatchcase(entry, name) for name in self.entries) and self.applies(sample)


INTEGER_CASTS = {
    "byte": torch.uint8,
    "char": torch.int8,
    "short": torch.int16,
    "int": torch.int32,
    "long": torch.int64,
}


def _cast_overflows(sample: Sample) -> bool:
    x = sample.tensors["t0"]
    limits = torch.iinfo(INTEGER_CASTS[sample.text.removeprefix("t0.").split("(")[0]])
    fits = (x.double() > limits.min - 1.0) & (x.double() < limits.max + 1.0)
    return x.is_floating_point() and not fits.all()


def _mixes_floats(sample: Sample) -> bool:
    dtypes = {t.real.dtype for t in sample.tensors.values()}
    return sum(dtype.is_floating_point for dtype in dtypes) > 1


def _has_equal_values(sample: Sample) -> bool:
    x = sample.tensors["t0"]
    return x.unique().numel() < x.numel()


def _is_float32(sample: Sample) -> bool:
    return sample.tensors["t0"].dtype != torch.float64


def _has_infinity(sample: Sample) -> bool:
    return bool(sample.tensors["t0"].isposinf().any())


DEPARTURES = [
    Departure("`polygamma` of infinity", ("*polygamma*",), _has_infinity),
    Departure("Kaiser's window", ("signal.windows.kaiser",), lambda s: "beta=100" in s.text),
    Departure("`polygamma` and `erfcx`", ("*polygamma*", "special.erfcx"), _is_float32, True),
    Departure("`cov` with `aweights` of a narrower", ("cov",), _mixes_floats, True),
    Departure("The index that `topk`", ("topk", "kthvalue", "mode"), _has_equal_values),
    Departure("A float cast to an integer that cannot", tuple(INTEGER_CASTS), _cast_overflows),
]
