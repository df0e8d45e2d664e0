"""`fuse`, `grad` and `value_and_grad`: a Python function as one program for each signature."""

import functools
import itertools
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from . import _arrays, _core, _trees
from ._devices import device
from ._errors import Error, without_place
from ._operation import Args, Kwargs, find_context, refuse_in_trace, tracing
from ._tensor import Tensor
from ._trace import Number, Trace

P = ParamSpec("P")
R = TypeVar("R")

_PROGRAMS_KEPT = 256


class _Arguments:
    """Those of one call. Tensors, arrays and floats are operands; the rest must be constant."""

    def __init__(self, args: Args, kwargs: Kwargs) -> None:
        given: list[Any] = []
        self.structure = _trees.flatten((args, kwargs), given)
        found = find_context(given)
        self.context = found or device()._context
        self.wants_arrays = found is None and any(isinstance(x, np.ndarray) for x in given)
        self.leaves = [self._convert(x) for x in given]
        self.operands = tuple(x for x in self.leaves if isinstance(x, (Tensor, float)))

    def _convert(self, x: Any) -> Any:
        if isinstance(x, np.ndarray):
            return _arrays.lend(self.context, x, read_only=True)
        return x.item() if isinstance(x, np.generic) else x

    def signature(self) -> object:
        kinds = (
            (_core.dtype(x), x.shape, x.names)
            if isinstance(x, Tensor)
            else (float if isinstance(x, float) else (type(x), x))
            for x in self.leaves
        )
        return self.context.address(), self.structure, *kinds

    def floats(self) -> object:
        return tuple(x.hex() for x in self.operands if isinstance(x, float))


@dataclass
class _Program:
    source: str
    expression: _core.Expression
    captured: tuple[Tensor, ...]
    structure: _trees.Structure
    results: list[Any]  # constants, and the class Tensor in place of each result of the text

    def unpack(self, values: Sequence[Any]) -> Any:
        pending = iter(values)
        leaves = (next(pending) if x is Tensor else x for x in self.results)
        return _trees.rebuild(self.structure, leaves)


def _trace(function: Callable[..., Any], arguments: _Arguments) -> tuple[_Program, bool]:
    """Also tells whether the program is only for these values of the float arguments."""
    trace = Trace(arguments.context)
    leaves = [
        trace.add_parameter(x) if isinstance(x, (Tensor, float)) else x for x in arguments.leaves
    ]
    args, kwargs = _trees.rebuild(arguments.structure, iter(leaves))
    token = tracing.set(trace)
    try:
        returned = function(*args, **kwargs)
    finally:
        tracing.reset(token)
    results: list[Any] = []
    structure = _trees.flatten(returned, results)
    tensors = [x for x in results if isinstance(x, Tensor)]
    if not tensors:
        raise TypeError("the function must return tensors, alone or in tuples, lists and dicts")
    source = trace.finish(tensors)
    results = [
        Tensor if isinstance(x, Tensor) else x.look() if isinstance(x, Number) else x
        for x in results
    ]
    expression = _core.Expression(source, ())
    program = _Program(source, expression, tuple(trace.captured), structure, results)
    return program, trace.looked_at_numbers


class Fused:
    """What `fuse` returns."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._programs: dict[object, _Program] = {}

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def _program(self, arguments: _Arguments) -> _Program:
        key = arguments.signature()
        program = self._programs.get(key) or self._programs.get((key, arguments.floats()))
        if program is None:
            program, is_tied = _trace(self._function, arguments)
            if len(self._programs) >= _PROGRAMS_KEPT:
                self._programs.clear()
            self._programs[(key, arguments.floats()) if is_tied else key] = program
        return program

    def source(self, *args: Any, **kwargs: Any) -> str:
        """The text that the function becomes for these arguments."""
        return self._program(_Arguments(args, kwargs)).source

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if tracing.get():
            return self._inline(args, kwargs)
        arguments = _Arguments(args, kwargs)
        program = self._program(arguments)
        try:
            return self._run(program, arguments, args)
        except Error as error:
            raise without_place(error) from None

    def _inline(self, args: Args, kwargs: Kwargs) -> Any:
        return self._function(*args, **kwargs)

    def _run(self, program: _Program, arguments: _Arguments, args: Args) -> Any:
        results = program.expression.evaluate(arguments.operands + program.captured)
        return program.unpack(_deliver(results, arguments))


def _deliver(results: list[Tensor], arguments: _Arguments) -> list[Any]:
    return [t.numpy() for t in results] if arguments.wants_arrays else results


class _Gradient(Fused):
    def __init__(
        self, function: Callable[..., Any], argnums: int | Sequence[int], with_value: bool
    ) -> None:
        super().__init__(lambda *args, **kwargs: _scalar(function(*args, **kwargs)))
        functools.update_wrapper(self, function, updated=())
        self._argnums = argnums
        self._with_value = with_value

    def _inline(self, args: Args, kwargs: Kwargs) -> Any:
        refuse_in_trace("take a gradient; call the gradient function outside it")

    def _positions(self, arguments: _Arguments, args: Args) -> tuple[list[int], _trees.Structure]:
        """The operands to differentiate by, and how their gradients are put together."""
        is_one = isinstance(self._argnums, int)
        numbers = [self._argnums] if isinstance(self._argnums, int) else self._argnums
        if not all(-len(args) <= n < len(args) for n in numbers):
            raise TypeError(f"argnums is {self._argnums}, but the call has {len(args)} arguments")
        # A float takes an operand's place, but has no gradient.
        counts = itertools.accumulate(isinstance(x, (Tensor, float)) for x in arguments.leaves)
        pairs = zip(arguments.leaves, counts, strict=True)
        marks = (count - 1 if isinstance(x, Tensor) else None for x, count in pairs)
        marked, _ = _trees.rebuild(arguments.structure, marks)
        chosen = tuple(marked[n] for n in numbers)
        positions: list[Any] = []
        structure = _trees.flatten(chosen[0] if is_one else chosen, positions)
        if None in positions:
            raise TypeError("a gradient is taken for float tensors or arrays, not for plain values")
        return positions, structure

    def _run(self, program: _Program, arguments: _Arguments, args: Args) -> Any:
        positions, structure = self._positions(arguments, args)
        operands = arguments.operands + program.captured
        results = program.expression.differentiate(positions, operands, (1.0,), self._with_value)
        values = iter(_deliver(results, arguments))
        if self._with_value:
            return next(values), _trees.rebuild(structure, values)
        return _trees.rebuild(structure, values)


def _scalar(result: Any) -> Tensor:
    if not isinstance(result, Tensor):
        raise TypeError(f"the function must return one tensor, not a {type(result).__name__}")
    if result.numel() != 1:
        raise ValueError(f"the function must return one number, not the shape {result.shape}")
    return result


def fuse(function: Callable[P, R]) -> Callable[P, R]:
    """Runs a function of tensors as one program, with its work fused.

    The function is traced once for each signature: the dtypes and shapes of its tensors, and the
    values of its other arguments but floats. It cannot branch on a tensor's values or write to its
    arguments. What it takes from outside, it keeps from that first call.
    """
    return cast(Callable[P, R], function if isinstance(function, Fused) else Fused(function))


def grad(function: Callable[P, Any], argnums: int | Sequence[int] = 0) -> Callable[P, Any]:
    """The gradient of a function that returns one number, for the arguments at `argnums`.

    Each is a tensor, or tuples, lists and dicts of them. The rules of `fuse` apply.
    """
    return _Gradient(function, argnums, with_value=False)


def value_and_grad(
    function: Callable[P, Any], argnums: int | Sequence[int] = 0
) -> Callable[P, tuple[Any, Any]]:
    """Like `grad`, but gives the function's value too, from the same program."""
    return _Gradient(function, argnums, with_value=True)
