"""Recording a Python function's calls as one text, while it runs on tensors that have no values."""

import contextlib
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arrays, _core
from ._changing import Changing
from ._devices import Device
from ._errors import Error
from ._integers import Integers, Place
from ._number import Integer, Number
from ._operation import Args, Call, InPlace, Kwargs, Operation, anchor, parse, tracing
from ._tensor import Tensor
from ._text import spell_call, spell_function

_MOST_RESULTS = 256  # that are computed in one go


@dataclass
class Variable:
    name: str
    tensor: weakref.ref[Tensor]  # what the function holds. It tells whether that is still alive.
    position: int | None = None  # among the operands, if it is one


class Trace:
    """The text so far. Its parameters are the function's own, and then the tensors that it took
    from elsewhere. `operands` are their values in this call."""

    def __init__(self, context: _core.Context) -> None:
        self.context = context
        self.parameters: list[str] = []
        self.operands: list[Any] = []
        self.statements: list[str] = []
        self.captured: list[Variable] = []
        self.numbers: list[Callable[[], Number | None]] = []  # weak references
        self.looked_at: set[int] = set()  # the numbers among the operands that the text relies on
        self.integers = Integers()
        self.needs_values = False  # the text relies on the values of its tensors too
        self.has_writes = False  # to any tensor
        self.draws = _core.DrawLog()  # so that each run of the text in this call gives the same
        self._count = 0
        self._assigned: dict[str, str] = {}  # the variable of each calculation among numbers
        self._places: dict[str, Place] = {}  # of such variables among the integers
        self._expected: set[str] = set()
        self._meets_change = False  # the call that is being spelled has an argument that changes
        self._variables: dict[int, Variable] = {}  # by the id of the tensor
        self._placeholders: list[Variable] = []

    def fresh_name(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def _variable(self, t: Tensor) -> Variable:
        variable = self._variables.get(id(t))
        if variable is None or variable.tensor() is not t:
            # The operand is another handle, so that the trace does not keep this one alive.
            variable = self._declare_parameter(t, _core.rename(t, t.names))
            self.captured.append(variable)
        return variable

    def _declare(self, t: Tensor) -> Variable:
        variable = Variable(self.fresh_name(), weakref.ref(t))
        self._variables[id(t)] = variable
        return variable

    def _declare_parameter(self, t: Tensor, operand: Tensor) -> Variable:
        variable = self._declare(t)
        variable.position = len(self.operands)
        self.parameters.append(variable.name)
        self.operands.append(operand)
        return variable

    def add_parameter(self, value: Tensor | float) -> Tensor | Number:
        """What stands for an argument while the function runs."""
        if isinstance(value, float):
            self.parameters.append(self.fresh_name())
            self.operands.append(value)
            return Number(self, self.parameters[-1], value, frozenset([len(self.operands) - 1]))
        placeholder = _core.placeholder(self.context, _core.dtype(value), value.shape)
        placeholder = _core.rename(placeholder, value.names)
        self._placeholders.append(self._declare_parameter(placeholder, value))
        return placeholder

    def add_integer(self, leaf: int, value: int) -> Integer:
        """The same for an int that changes. Those come before any calculation."""
        self.parameters.append(self.fresh_name())
        self.operands.append(value)
        integer = Integer(self, self.parameters[-1], value, frozenset([len(self.operands) - 1]))
        integer.place = Place(len(self.integers.free))
        self.integers.free.append(leaf)
        return integer

    def assign(self, calculation: str) -> str:
        """The variable that holds a calculation among numbers."""
        if calculation not in self._assigned:
            self._assigned[calculation] = self.fresh_name()
            self.statements.append(f"{self._assigned[calculation]} = {calculation}")
        return self._assigned[calculation]

    def place_of(self, variable: str, function: Callable[..., Any], terms: list[Any]) -> Place:
        if variable not in self._places:
            self._places[variable] = self.integers.add_step(function, terms)
        return self._places[variable]

    def expect(self, subject: str, value: str) -> None:
        """Makes the text refuse a call in which what the function has seen would be different."""
        if subject not in self._expected:
            self._expected.add(subject)
            self.statements.append(f"assert {subject} == {value}")

    def fix_integers(self) -> None:
        """Ties the trace to all its ints, for what no condition describes."""
        self.looked_at.update(i for i, x in enumerate(self.operands) if type(x) is int)

    def sizes(self, t: Changing, sizes: Sequence[int]) -> tuple[Integer, ...]:
        name = self._variable(t).name
        return tuple(
            Integer(self, f"{name}.shape[{dim}]", size, frozenset(), from_shape=True)
            for dim, size in enumerate(sizes)
        )

    def name(self, value: Any) -> str | None:
        self._meets_change |= isinstance(value, (Integer, Changing))
        if isinstance(value, Number):
            return value._text if value.varies() else None
        if isinstance(value, np.ndarray):
            value = _arrays.upload(self.context, value)
        return self._variable(value).name if isinstance(value, Tensor) else None

    def record(self, operation: Operation, args: Args, kwargs: Kwargs, out: Any = None) -> Any:
        self._meets_change = False
        try:
            return self._record(operation, args, kwargs, out)
        except Error:
            self.fix_integers()  # the function may catch it
            raise

    def _record(self, operation: Operation, args: Args, kwargs: Kwargs, out: Any) -> Any:
        if operation.sizes_by_floats:
            _plain((args, tuple(kwargs.values())), lambda x: isinstance(x, Integer) or x.look())
        text = spell_call(operation.pattern, args, kwargs, self.name)
        plain = {key: _plain(value) for key, value in kwargs.items()}
        call = Call(operation.pattern, _plain(args), plain, Device(self.context))
        if out is not None:
            self.statements.append(
                spell_call(operation.pattern, args, {**kwargs, "out": out}, self.name)
            )
            self.has_writes = True
            return out
        results, written = call.expression.infer_call(call.operands)
        if any(written[k] for k in call.copies):
            call.refuse_write_to_copy()
        self.has_writes |= any(written) or isinstance(operation, InPlace)
        if isinstance(operation, InPlace):
            self.statements.append(spell_call(operation.statement, args, kwargs, self.name))
            return args[0]
        variables = list(map(self._declare, results))
        self._placeholders += variables
        packed = operation.pack(results)
        if isinstance(packed, Tensor):
            self.statements.append(f"{variables[0].name} = {text}")
        elif variables:
            self.statements.append(f"{', '.join(v.name for v in variables)}, = {text}")
        for t, variable in zip(results, variables, strict=True):
            if self._meets_change:  # its sizes may differ in a later call, but nothing else
                t.__class__ = Changing
                self.expect(
                    f"({variable.name}.ndim, {variable.name}.dtype)", f"({t.ndim}, torch.{t.dtype})"
                )
        return packed

    def source(self, results: Sequence[str], checks: Sequence[str] = ()) -> str:
        if not any(isinstance(x, Tensor) for x in self.operands):
            self.name(anchor(self.context))
        returned = f"return ({''.join(f'{name}, ' for name in results).rstrip()})"
        return spell_function(self.parameters, [*checks, *self.statements, returned])

    def compute(self, names: Sequence[str]) -> list[Tensor]:
        """Runs the text so far, for the values that variables have in this call. It writes no
        operand."""
        self.fix_integers()
        values = []
        for start in range(0, len(names), _MOST_RESULTS):
            expression = parse(self.source(names[start : start + _MOST_RESULTS]), by_value=True)
            values += self.draws.call(expression.call, tuple(self.operands))
        return values

    def value(self, t: Tensor) -> Tensor:
        return self.compute([self._variable(t).name])[0]

    def decide_by(self, function: Callable[[Tensor], Tensor], t: Tensor) -> Tensor:
        """Applies a function whose result has a shape that depends on the tensor's values."""
        self.needs_values = True
        return function(self.compute([f"{self._variable(t).name}.clone()"])[0])

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        token = tracing.set(self)
        try:
            yield
        finally:
            tracing.reset(token)

    def has_survivors(self) -> bool:
        """Whether a placeholder or a Number is still held by someone."""
        has_tensor = any(v.tensor() is not None for v in self._placeholders)
        return has_tensor or any(number() is not None for number in self.numbers)

    def settle(self, unshare: Callable[[list[Tensor]], list[Tensor]]) -> None:
        """Gives the survivors their values, as if the function had run without a trace."""
        for reference in self.numbers:
            if (number := reference()) is not None:
                number._trace = None
        alive = {v.name: t for v in self._placeholders if (t := v.tensor()) is not None}
        for t, value in zip(alive.values(), unshare(self.compute(list(alive))), strict=True):
            _core.become(t, value)
            t.__class__ = Tensor


def _plain(value: Any, convert: Callable[[Number], Any] = lambda number: number._value) -> Any:
    """With values for Numbers, while only the results' dtypes and shapes are asked."""
    if isinstance(value, (tuple, list)):
        return (tuple if isinstance(value, tuple) else list)(_plain(x, convert) for x in value)
    if isinstance(value, slice):
        return slice(*_plain((value.start, value.stop, value.step), convert))
    return convert(value) if isinstance(value, Number) else value
