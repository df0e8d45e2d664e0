"""Recording a Python function's calls as one text, while it runs on tensors that have no values."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _arrays, _core
from ._devices import Device
from ._operation import Args, Call, InPlace, Kwargs, Operation, anchor
from ._tensor import Tensor
from ._text import spell, spell_call, spell_function


class Number:
    """A float argument. Arithmetic on it is recorded, so that one trace serves all its values.
    Any other use looks at the value, and ties the trace to it."""

    __class__ = float  # type: ignore[assignment]  # for the function's calls of isinstance

    def __init__(self, trace: "Trace", text: str, value: float) -> None:
        self._trace, self._text, self._value = trace, text, value

    def look(self) -> float:
        self._trace.looked_at_numbers = True
        return self._value

    def _calculate(self, pattern: str, function: Callable[..., float], *others: Any) -> Any:
        if not all(isinstance(other, (int, float, Number)) for other in others):
            return NotImplemented
        value = function(self._value, *(getattr(other, "_value", other) for other in others))
        variable = self._trace.fresh_name()
        text = spell_call(pattern, (self, *others), {}, self._trace.name)
        self._trace.statements.append(f"{variable} = {text}")
        return Number(self._trace, variable, value)

    def __neg__(self) -> Any:
        return self._calculate("-{0}", operator.neg)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> _arrays.Array:
        return np.array(self.look(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(_looked_at, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.look(), name)


def _looked_at(value: Any) -> Any:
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
        if any(isinstance(other, Tensor) for other in others):
            return NotImplemented
        return getattr(self.look(), f"__{name}__")(*map(_looked_at, others))

    setattr(Number, f"__{name}__", look)


for _name, _sign in {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**"}.items():
    _add_arithmetic(_name, _sign)
_LOOKS = "eq ne lt le gt ge bool int float hash repr format abs pos round trunc floor ceil"
_LOOKS += " floordiv rfloordiv mod rmod divmod rdivmod"
for _name in _LOOKS.split():
    _add_look(_name)


class Trace:
    """The text so far. Its parameters are the function's own, and then the tensors that it took
    from elsewhere, which are `captured`."""

    def __init__(self, context: _core.Context) -> None:
        self.context = context
        self.parameters: list[str] = []
        self.captured: list[Tensor] = []
        self.statements: list[str] = []
        self.looked_at_numbers = False
        self._count = 0
        self._variables: dict[int, tuple[str, Tensor]] = {}  # a tensor kept here keeps its id
        self._outside: set[int] = set()  # those that the caller sees, and their views

    def fresh_name(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def _declare(self, t: Tensor, is_outside: bool) -> str:
        self._variables[id(t)] = self.fresh_name(), t
        if is_outside:
            self._outside.add(id(t))
        return self._variables[id(t)][0]

    def add_parameter(self, value: Tensor | float) -> Tensor | Number:
        """What stands for an argument while the function runs."""
        if isinstance(value, float):
            self.parameters.append(self.fresh_name())
            return Number(self, self.parameters[-1], value)
        placeholder = _core.placeholder(self.context, _core.dtype(value), value.shape)
        placeholder = _core.rename(placeholder, value.names)
        self.parameters.append(self._declare(placeholder, is_outside=True))
        return placeholder

    def name(self, value: Any) -> str | None:
        if isinstance(value, Number):
            return value._text
        if isinstance(value, np.ndarray):
            value = _arrays.upload(self.context, value)
        if not isinstance(value, Tensor):
            return None
        if id(value) not in self._variables:
            self.captured.append(value)
            self.parameters.append(self._declare(value, is_outside=True))
        return self._variables[id(value)][0]

    def record(self, operation: Operation, args: Args, kwargs: Kwargs) -> Any:
        text = spell_call(operation.pattern, args, kwargs, self.name)
        plain = {key: _plain(value) for key, value in kwargs.items()}
        call = Call(operation.pattern, _plain(args), plain, Device(self.context))
        results, sources, written = call.expression.infer_call(call.operands)
        if operation.sizes_by_floats and _has_number((args, tuple(kwargs.values()))):
            self.looked_at_numbers = True
        is_outside = [id(x) in self._outside for x in call.operands]
        is_in_place = isinstance(operation, InPlace)
        if (is_in_place and is_outside[0]) or any(map(operator.and_, written, is_outside)):
            raise NotImplementedError(
                "a function that is fused or differentiated cannot write to a tensor that it "
                "was given; return the new value, or write to a clone()"
            )
        if isinstance(operation, InPlace):
            self.statements.append(spell_call(operation.statement, args, kwargs, self.name))
            return args[0]
        shared = [k >= 0 and is_outside[k] for k in sources]
        names = list(map(self._declare, results, shared))
        packed = operation.pack(results)
        if isinstance(packed, Tensor):
            self.statements.append(f"{names[0]} = {text}")
        elif names:
            self.statements.append(f"{', '.join(names)}, = {text}")
        return packed

    def finish(self, results: list[Tensor]) -> str:
        returned = spell(tuple(results), self.name)
        if not self._outside:
            self.name(anchor(self.context))
        return spell_function(self.parameters, [*self.statements, f"return {returned}"])


def _plain(value: Any) -> Any:
    """With floats for Numbers, as stand-ins while only the results' dtypes and shapes are asked."""
    if isinstance(value, (tuple, list)):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    return value._value if isinstance(value, Number) else value


def _has_number(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return any(map(_has_number, value))
    return isinstance(value, Number)
