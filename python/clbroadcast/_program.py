"""Tracing a function into a program, and what a later call must meet to use that program."""

import contextlib
import gc
import math
import traceback
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import Any

from . import _core, _trees
from ._arguments import Arguments, Copies
from ._devices import Device
from ._errors import Error
from ._guard import Guard
from ._integers import Integers, Place
from ._number import Integer, looked_at
from ._operation import Args, parse
from ._tensor import Tensor
from ._text import spell
from ._trace import Trace
from ._watch import ATOMS, Watch

# Gives one leaf of the result, from the text's results, the values outside the function, and the
# integers that Python calculates.
_Leaf = Callable[[Sequence[Any], Sequence[Any], Sequence[Any]], Any]


class Program:
    """One trace. `outside`, which its methods take, lists the values that the function reaches
    besides its operands: as the Watch found them, or as the Guard finds them in a later call."""

    def __init__(self) -> None:
        self.guard: Guard | None = None  # without one, the program serves only the first call
        self.expression: _core.Expression | None = None  # None if there is nothing to compute
        self.nresults = 0  # of the expression
        self.written: list[int] = []  # the positions of the operands that it writes
        self.floats: dict[int, str] = {}  # the only values that some operands may have
        self.integers = Integers()
        self.returns_integers = False
        self.captured: list[int | Tensor] = []  # a position in `outside`, or a constant
        self.structure: _trees.Structure = None
        self.leaves: list[_Leaf] = []
        self.private: set[int] = set()  # the storages of the constants

    def admit(self, function: object, arguments: Arguments) -> list[Any] | None:
        """What is outside now, if the program gives what the function would."""
        if arguments.integers and not self.integers.admit(arguments.integers):
            return None
        for i, value in self.floats.items():
            if arguments.operands[i].hex() != value:
                return None
        return self.guard.check([function, *arguments.objects]) if self.guard else None

    def operands(self, arguments: Arguments, outside: Sequence[Any]) -> Args:
        rest: list[Any] = [arguments.integers[i] for i in self.integers.free]
        rest += [outside[x] if type(x) is int else x for x in self.captured]
        if self.written and arguments.lent:
            return (*arguments.lend_to_write(self.written), *rest)
        return (*arguments.operands, *rest)

    def unshare(self, values: list[Tensor], arguments: Arguments) -> list[Tensor]:
        """Copies the views of constants and of lent arrays, which a write must not reach."""
        private = self.private.union(map(_core.storage_id, arguments.lent))
        return [t.clone() if _core.storage_id(t) in private else t for t in values]

    def run(self, arguments: Arguments, outside: Sequence[Any]) -> Any:
        operands = self.operands(arguments, outside)
        results = self.expression.call(operands, self.written) if self.expression else []
        return self.assemble(results, arguments, outside)

    def assemble(self, results: list[Tensor], arguments: Arguments, outside: Sequence[Any]) -> Any:
        """What the function returns, from the expression's results."""
        if not arguments.wants_arrays and (self.private or arguments.lent):
            results = self.unshare(results, arguments)
        integers = self.integers.calculate(arguments.integers) if self.returns_integers else ()
        leaves = [leaf(results, outside, integers) for leaf in self.leaves]
        return _trees.rebuild(self.structure, iter(deliver(leaves, arguments)))


def deliver(leaves: list[Any], arguments: Arguments) -> list[Any]:
    if arguments.wants_arrays:
        return [x.numpy() if isinstance(x, Tensor) else x for x in leaves]
    return leaves


class Tracer:
    """Runs a function once, and makes a `program` of it.

    The program is kept for later calls only if running the function again would do nothing else.
    So it has no guard if the function changed what it reads, or stored a tensor anywhere. Such a
    function is traced at each call, and what it stored gets its value when the call ends.
    """

    def __init__(
        self, function: Callable[..., Any], arguments: Arguments, free: Collection[int] = ()
    ) -> None:
        """The ints at the positions `free` among the leaves may have other values later."""
        self._function, self._arguments, self._free = function, arguments, free
        self._trace = Trace(arguments.context)
        self._watch = Watch([function, *arguments.objects])
        self._results: dict[str, int] = {}  # the variables that the text returns, numbered
        self._is_repeatable = True
        self.program = Program()
        self.outside = self._watch.values
        self.draws = self._trace.draws  # the program's first run must repeat them
        self.has_left_something = False

    def run(self, check: Callable[[Any], None], expects_survivors: bool) -> None:
        """`check` may refuse what the function returns."""
        trace = self._trace
        try:
            leaves = self._call(check)
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)
            with contextlib.suppress(Error):
                trace.settle(self._unshare)
            raise
        if trace.has_survivors():
            gc.collect(1 if expects_survivors else 2)  # they may be garbage in a cycle
        self.has_left_something = trace.has_survivors()
        self._parse()
        self.program.nresults = len(self._results)
        self.program.leaves = [self._leaf(*leaf) for leaf in leaves]
        self._capture()
        self._note_numbers()
        if self.has_left_something:
            trace.settle(self._unshare)
        elif self._is_repeatable and not trace.needs_values:
            self.program.guard = self._watch.guard()

    def _parse(self) -> None:
        trace, results = self._trace, list(self._results)
        if trace.has_writes:  # a text must have a result unless it writes, so this one gets one
            written = parse(trace.source(["0"])).infer_call(tuple(trace.operands))[1]
            self.program.written = [i for i, is_written in enumerate(written) if is_written]
        if results or self.program.written:
            self.program.expression = parse(trace.source(results))
        else:  # no text will run, and so refuse ints for which the function would do otherwise
            trace.fix_integers()

    def _note_numbers(self) -> None:
        trace, given = self._trace, self._arguments.integers
        integers = self.program.integers = trace.integers
        integers.fixed = {i: value for i, value in given.items() if i not in integers.free}
        for i in trace.looked_at:
            if isinstance(trace.operands[i], float):
                self.program.floats[i] = trace.operands[i].hex()
            else:
                integers.conditions[Place(i - len(self._arguments.operands))] = trace.operands[i]

    def may_have_seen_stand_ins(self) -> bool:
        return self._watch.has_read("type")

    def has_had_no_effects(self) -> bool:
        return self._is_repeatable and self._watch.guard() is not None

    def _unshare(self, values: list[Tensor]) -> list[Tensor]:
        return self.program.unshare(values, self._arguments)

    def _call(self, check: Callable[[Any], None]) -> list[tuple[int | None, Any]]:
        """For each leaf of the result: its place among the text's results, and a weak reference; or
        None, and the leaf or its Place. So no placeholder is alive afterwards unless the function
        kept it."""
        trace, is_outside = self._trace, self._watch.positions.__contains__
        leaves = [
            trace.add_parameter(x) if isinstance(x, (Tensor, float)) else x
            for x in self._arguments.leaves
        ]
        for i in sorted(self._free):
            leaves[i] = trace.add_integer(i, self._arguments.integers[i])
        copies = Copies(self._arguments, leaves)
        try:
            with trace.recording(), self._watch.running():
                returned = self._function(*copies.args, **copies.kwargs or {})
        finally:
            self._is_repeatable = not copies.write_back(self._watch.positions)
        check(returned)
        flat = _trees.Flattening(keeps=is_outside)
        self.program.structure = flat.add(returned, opens_objects=True)
        found: list[tuple[int | None, Any]] = []
        for x in flat.leaves:
            if isinstance(x, Tensor):
                place = self._results.setdefault(str(trace.name(x)), len(self._results))
                found.append((place, weakref.ref(x)))
            elif isinstance(x, Integer) and x.place and x._trace is trace:
                found.append((None, x.place))
            else:
                found.append((None, looked_at(x)))
        return found

    def _leaf(self, place: int | None, value: Any) -> _Leaf:
        if place is not None and (value := value()) is None:
            return lambda results, outside, integers: results[place]
        if isinstance(value, Place):
            self.program.returns_integers = True
            return lambda results, outside, integers: integers[value.index]
        position = self._watch.positions.get(id(value))
        if position is not None:
            return lambda results, outside, integers: outside[position]
        self._is_repeatable &= isinstance(value, (*ATOMS, Device))
        return lambda results, outside, integers: value

    def _capture(self) -> None:
        """A tensor that nobody holds any more was made in the function. It is a constant, unless
        the function writes to it."""
        written = set(self.program.written)
        for variable in self._trace.captured:
            t, operand = variable.tensor(), self._trace.operands[variable.position or 0]
            position = None if t is None else self._watch.positions.get(id(t))
            self.program.captured.append(operand if position is None else position)
            if t is None and variable.position not in written:
                self.program.private.add(_core.storage_id(operand))
            elif position is None:
                self._is_repeatable = False

    def source(self) -> str:
        """The text, with checks that its operands are such as it was traced for."""
        trace = self._trace
        if trace.needs_values:
            raise NotImplementedError("no one text serves, as a shape depends on a mask's values")
        if not self.program.expression:
            raise TypeError("the function must return tensors, alone or in tuples, lists and dicts")
        checks = []
        for i, (name, x) in enumerate(zip(trace.parameters, trace.operands, strict=True)):
            if isinstance(x, Tensor):
                checks += [_check(f"{name}.shape", x.shape), _check(f"{name}.dtype", x.dtype)]
            elif i in trace.looked_at:
                checks.append(_check(name, x))
        return trace.source(list(self._results), checks)


def _check(subject: str, expected: Any) -> str:
    text = spell(expected, lambda _: None)
    is_nan = isinstance(expected, float) and math.isnan(expected)
    condition = f"{subject} != {subject}" if is_nan else f"{subject} == {text}"
    return f'assert {condition}, f"{subject} is {{{subject}}}, but was {expected} in the trace"'
