"""What stands for a float argument, or an int that changes, while a function is traced."""

from __future__ import annotations

import math
import operator
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays, _core
from ._integers import Place
from ._operation import tracing
from ._text import spell, spell_call

if TYPE_CHECKING:
    from ._trace import Trace


class Number:
    """Arithmetic on it is recorded, so that one trace serves all its values. Any other use looks
    at the value, and ties the trace to it. Outside its trace it acts as the number that it was."""

    __class__ = float  # type: ignore[assignment]  # for the function's calls of isinstance

    def __init__(
        self, trace: Trace, text: str, value: Any, inputs: frozenset[int], from_shape: bool = False
    ) -> None:
        self._trace: Trace | None = trace
        self._text, self._value = text, value
        self._inputs = inputs  # the positions of the operands that it is computed from
        self._from_shape = from_shape  # and from a size that only the library can work out
        trace.numbers.append(weakref.ref(self))

    def look(self) -> Any:
        if self._trace:
            self._trace.looked_at |= self._inputs
            if self._from_shape:
                self._trace.expect(self._text, spell(self._value, lambda _: None))
        return self._value

    def varies(self) -> bool:
        """Whether it may have another value in a later run of the trace that is being made."""
        trace = tracing.get()
        if trace is None or trace is not self._trace:
            return False
        return self._from_shape or not self._inputs <= trace.looked_at

    def _calculate(self, pattern: str, function: Callable[..., Any], *others: Any) -> Any:
        terms = (self, *others)
        if any(isinstance(other, _core.Tensor) for other in others):
            return NotImplemented
        varying = [x for x in terms if isinstance(x, Number) and x.varies()]
        trace = tracing.get()
        if not trace or not varying or not all(isinstance(x, (int, float)) for x in others):
            return function(*map(looked_at, terms))
        try:
            value = function(*(x._value if isinstance(x, Number) else x for x in terms))
        except ArithmeticError:  # the function may catch it
            value = None
        if not isinstance(value, (float, int)):
            return function(*map(looked_at, terms))
        variable = trace.assign(spell_call(pattern, terms, {}, trace.name))
        inputs = frozenset().union(*(x._inputs for x in varying))
        from_shape = any(x._from_shape for x in varying)
        if isinstance(value, float):
            if trace.integers.free and math.isfinite(value):  # or else Python may have raised
                trace.expect(f"math.isfinite({variable})", "True")
            return Number(trace, variable, value, inputs, from_shape)
        result = Integer(trace, variable, value, inputs, from_shape)
        if not from_shape:
            steps = [
                x.place if isinstance(x, Integer) and x.varies() else looked_at(x) for x in terms
            ]
            result.place = trace.place_of(variable, function, steps)
        return result

    def __neg__(self) -> Any:
        return self._calculate("-{0}", operator.neg)

    def __reduce_ex__(self, protocol: object) -> Any:
        return self.__class__, (self.look(),)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> _arrays.Array:
        return np.array(self.look(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(looked_at, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._value, name):
            raise AttributeError(name)
        return getattr(self.look(), name)


class Integer(Number):
    """A look ties the trace only to this value, and not to all that it is computed from. So a
    comparison, which is looked at at once, ties it only to its outcome."""

    __class__ = int  # type: ignore[assignment]
    place: Place | None = None  # among the trace's integers, unless it comes from a shape

    def look(self) -> Any:
        if self._trace and self.place:
            self._trace.integers.conditions[self.place] = self._value
        elif self._trace:
            self._trace.expect(self._text, repr(self._value))
        return self._value

    def _compare(self, sign: str, function: Callable[..., Any], other: Any) -> Any:
        if other is None:
            return NotImplemented
        if not isinstance(other, int):  # such as a float, with which nothing is recorded
            is_tensor = isinstance(other, _core.Tensor)
            return NotImplemented if is_tensor else function(self.look(), looked_at(other))
        return looked_at(self._calculate(f"{{0}} {sign} {{1}}", function, other))

    def __bool__(self) -> bool:
        return bool(self._compare("!=", operator.ne, 0))


def looked_at(value: Any) -> Any:
    return value.look() if isinstance(value, Number) else value


def _fixed_exponent(base: Any, exponent: Any) -> Any:
    """The sign of an int decides whether its power is an int, and its size how long that takes."""
    return looked_at(exponent) if isinstance(base, int) and isinstance(exponent, int) else exponent


def _add_arithmetic(kind: type, name: str, sign: str) -> None:
    function = getattr(operator, name)

    def note_divisor(divisor: Any) -> None:
        if name in ("floordiv", "mod") and isinstance(divisor, Integer):
            bool(divisor)  # a condition: Python raises for 0, and a text gives 0

    def forward(self: Number, other: Any) -> Any:
        other = _fixed_exponent(self, other) if name == "pow" else other
        note_divisor(other)
        return self._calculate(f"{{0}} {sign} {{1}}", function, other)

    def reflected(self: Number, other: Any) -> Any:
        if name == "pow" and (exponent := _fixed_exponent(other, self)) is not self:
            return other**exponent
        note_divisor(self)
        return self._calculate(f"{{1}} {sign} {{0}}", lambda a, b: function(b, a), other)

    setattr(kind, f"__{name}__", forward)
    setattr(kind, f"__r{name}__", reflected)


def _add_comparison(name: str, sign: str) -> None:
    function = getattr(operator, name)
    setattr(Integer, f"__{name}__", lambda self, other: self._compare(sign, function, other))


def _add_look(kind: type, name: str) -> None:
    def look(self: Number, *others: Any) -> Any:
        if any(isinstance(other, _core.Tensor) for other in others):
            return NotImplemented
        return getattr(self.look(), f"__{name}__")(*map(looked_at, others))

    setattr(kind, f"__{name}__", look)


for _name, _sign in {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**"}.items():
    _add_arithmetic(Number, _name, _sign)
for _name, _sign in {"floordiv": "//", "mod": "%"}.items():
    _add_arithmetic(Integer, _name, _sign)
for _name, _sign in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _add_comparison(_name, _sign)
_LOOKS = "eq ne lt le gt ge bool int float hash repr format abs pos round trunc floor ceil"
_LOOKS += " floordiv rfloordiv mod rmod divmod rdivmod"
_INTEGER_LOOKS = "hash index invert and rand or ror xor rxor lshift rlshift rshift rrshift"
for _name in _LOOKS.split():
    _add_look(Number, _name)
for _name in _INTEGER_LOOKS.split():
    _add_look(Integer, _name)
