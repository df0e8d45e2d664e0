"""The placeholder for a tensor whose shape may depend on an int argument that changes."""

import math
from typing import Any

from . import _core
from ._operation import tracing
from ._tensor import Tensor


class Changing(Tensor):
    """Its sizes are Integers (_number.py). It is an ordinary tensor once it has a value."""

    __slots__ = ()

    @property
    def shape(self) -> Any:
        sizes, trace = super().shape, tracing.get()
        return trace.sizes(self, sizes) if trace else sizes

    @property
    def names(self) -> Any:
        if trace := tracing.get():
            trace.fix_integers()
        return super().names

    @property
    def nbytes(self) -> Any:
        return self.numel() * self.element_size()

    def numel(self) -> Any:
        return math.prod(self.shape) if tracing.get() else _core.Tensor.numel(self)

    nelement = numel
