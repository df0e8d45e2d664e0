"""The OpInfo samples that differ on purpose, each tied to a departure in docs/semantics.md."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from opinfo_samples import Sample


@dataclass
class Departure:
    row: str  # how its row in the table of departures starts
    entries: tuple[str, ...]
    applies: Callable[[Sample], bool]
    is_of_gradient: bool = False

    def covers(self, entry: str, sample: Sample, mismatch: str) -> bool:
        is_in_gradient = mismatch.startswith("gradient")
        is_in_reach = entry in self.entries and is_in_gradient == self.is_of_gradient
        return is_in_reach and self.applies(sample)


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
    return len({t.dtype for t in sample.tensors.values() if t.is_floating_point()}) > 1


DEPARTURES = [
    Departure("`cov` with `aweights` of a narrower", ("cov",), _mixes_floats),
    Departure("A float cast to an integer that cannot", tuple(INTEGER_CASTS), _cast_overflows),
]
