"""What stands for a float argument while a function is traced."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays, _core
from ._operation import tracing
from ._text import spell_call

if TYPE_CHECKING:
    from ._trace import Trace


class Number:
    """Arithmetic on it is recorded, so that one trace serves all its values. Any other use looks
    at the value, and ties the trace to it. Outside its trace it acts as the float that it was."""

    __class__ = float  # type: ignore[assignment]  # for the function's calls of isinstance

    def __init__(self, trace: Trace, text: str, value: float, inputs: frozenset[int]) -> None:
        self._trace: Trace | None = trace
        self._text, self._value = text, value
        self._inputs = inputs  # the positions of the operands that it is computed from
        trace.numbers.append(weakref.ref(self))

    def look(self) -> float:
        if self._trace:
            self._trace.looked_at |= self._inputs
        return self._value

    def varies(self) -> bool:
        """Whether it may have another value in a later run of the trace that is being made."""
        trace = tracing.get()
        return trace is not None and trace is self._trace and not self._inputs <= trace.looked_at

    def _calculate(self, pattern: str, function: Callable[..., float], *others: Any) -> Any:
        if not all(isinstance(other, (int, float)) for other in others):
            return NotImplemented
        terms = (self, *others)
        value = function(*(x._value if isinstance(x, Number) else x for x in terms))
        varying = [x for x in terms if isinstance(x, Number) and x.varies()]
        if not varying or not isinstance(value, float) or (trace := tracing.get()) is None:
            return function(*map(looked_at, terms))
        variable = trace.fresh_name()
        trace.statements.append(f"{variable} = {spell_call(pattern, terms, {}, trace.name)}")
        return Number(trace, variable, value, frozenset().union(*(x._inputs for x in varying)))

    def __neg__(self) -> Any:
        return self._calculate("-{0}", operator.neg)

    def __reduce_ex__(self, protocol: object) -> Any:
        return float, (self.look(),)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> _arrays.Array:
        return np.array(self.look(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(looked_at, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.look(), name)


def looked_at(value: Any) -> Any:
    return value.look() if isinstance(value, Number) else value


def _add_arithmetic(name: str, sign: str) -> None:
    function = getattr(operator, name)

    def forward(self: Number, other: Any) -> Any:
        return self._calculate(f"{{0}} {sign} {{1}}", function, other)

    def reflected(self: Number, other: Any) -> Any:
        return self._calculate(f"{{1}} {sign} {{0}}", lambda a, b: function(b, a), other)

    setattr(Number, f"__{name}__", forward)
    setattr(Number, f"__r{name}__", reflected)


def _add_look(name: str) -> None:
    def look(self: Number, *others: Any) -> Any:
        if any(isinstance(other, _core.Tensor) for other in others):
            return NotImplemented
        return getattr(self.look(), f"__{name}__")(*map(looked_at, others))

    setattr(Number, f"__{name}__", look)


for _name, _sign in {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**"}.items():
    _add_arithmetic(_name, _sign)
_LOOKS = "eq ne lt le gt ge bool int float hash repr format abs pos round trunc floor ceil"
_LOOKS += " floordiv rfloordiv mod rmod divmod rdivmod"
for _name in _LOOKS.split():
    _add_look(_name)
