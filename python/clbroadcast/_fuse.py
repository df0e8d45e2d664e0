"""`fuse`, `grad` and `value_and_grad`: a Python function as one program for each signature."""

import functools
import itertools
import types
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, ParamSpec, TypeVar, cast
from weakref import WeakKeyDictionary

from . import _objects, _trees
from ._arguments import Arguments
from ._core import DrawLog
from ._errors import Error, has_place, without_place
from ._operation import Args, Kwargs, refuse_in_trace, tracing
from ._program import Program, Tracer, deliver
from ._tensor import Tensor
from ._watch import MOST_BYTES

P = ParamSpec("P")
R = TypeVar("R")

_SIGNATURES_KEPT = 256
_PROGRAMS_KEPT = 256  # for one signature, and different ints and states outside
_MOST_SETBACKS = 4  # traces with free ints that came to nothing, after which there are no more


class Fused:
    """What `fuse` returns."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._programs: dict[object, list[Program]] = {}  # the last one used comes first
        self._leaves_something = False
        self._setbacks = 0

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if tracing.get():
            return self._inline(args, kwargs)
        arguments = Arguments(args, kwargs, self._opened(args))
        try:
            for program, outside, draws in self._candidates(arguments):
                try:
                    if draws:
                        return draws.call(self._run, program, arguments, outside)
                    return self._run(program, arguments, outside)
                except Error as error:
                    # A text cannot see a write through a second operand over the same memory.
                    if error.status == "CLB_ERROR_OVERLAP" and self._may_run_plainly(program):
                        break
                    # It may refuse ints for which the function would take another way.
                    if not (program.integers.free and program.guard and has_place(error)):
                        raise
        except Error as error:
            raise without_place(error) from None
        return self._function(*args, **kwargs)

    def source(self, *args: Any, **kwargs: Any) -> str:
        """The text that the function becomes for these arguments. It refuses others that have
        different shapes or dtypes."""
        return self._trace(Arguments(args, kwargs, self._opened(args))).source()

    def _trace(self, arguments: Arguments) -> Tracer:
        tracer = Tracer(self._function, arguments)
        self._finish(tracer)
        self._keep(tracer.program, arguments.signature)
        return tracer

    def _finish(self, tracer: Tracer) -> None:
        tracer.run(self._check_result, self._leaves_something)
        self._leaves_something = tracer.has_left_something

    def _trace_with_free_ints(self, arguments: Arguments, free: Collection[int]) -> Tracer | None:
        """None if the function may have told the stand-ins from ints, and can be run again."""
        tracer = Tracer(self._function, arguments, free)
        try:
            self._finish(tracer)
        except Exception as error:
            if not tracer.has_had_no_effects():
                raise
            self._setbacks += isinstance(error, TypeError)
            return None
        if tracer.program.guard and tracer.may_have_seen_stand_ins():
            self._setbacks = _MOST_SETBACKS
            return None
        self._setbacks += tracer.program.guard is None
        self._keep(tracer.program, arguments.signature)
        return tracer

    def _keep(self, program: Program, signature: object) -> None:
        if not program.guard:
            return
        if len(self._programs) >= _SIGNATURES_KEPT:
            self._programs.clear()
        programs = [program, *self._programs.get(signature, ())][:_PROGRAMS_KEPT]
        totals = itertools.accumulate(p.guard.nbytes if p.guard else 0 for p in programs)
        self._programs[signature] = programs[: sum(total <= MOST_BYTES for total in totals)]

    def _candidates(
        self, arguments: Arguments
    ) -> Iterator[tuple[Program, Sequence[Any], DrawLog | None]]:
        """Programs that should serve this call, each with the values outside the function, and the
        draws of its trace. The caller takes the next if one refuses its ints. The last has no free
        ones."""
        programs, refused = self._programs.get(arguments.signature, []), []
        for i, program in enumerate(programs):
            if (outside := program.admit(self._function, arguments)) is not None:
                if i > 0:  # a new list, as another thread may be reading this one
                    self._programs[arguments.signature] = [
                        program,
                        *programs[:i],
                        *programs[i + 1 :],
                    ]
                yield program, outside, None
                refused.append(program)
        if refused and self._setbacks >= _MOST_SETBACKS:
            self._programs[arguments.signature] = [p for p in programs if not p.integers.free]
        free = {i for program in programs for i in program.integers.changes(arguments.integers)}
        may_free = free and self._setbacks < _MOST_SETBACKS
        if may_free and (tracer := self._trace_with_free_ints(arguments, free)):
            self._setbacks += bool(refused)
            yield tracer.program, tracer.outside, tracer.draws
            self._setbacks = _MOST_SETBACKS
        tracer = self._trace(arguments)
        yield tracer.program, tracer.outside, tracer.draws

    # What a gradient does differently

    def _opened(self, args: Args) -> Collection[int]:
        return ()

    def _check_result(self, result: Any) -> None:
        pass

    def _inline(self, args: Args, kwargs: Kwargs) -> Any:
        return self._function(*args, **kwargs)

    def _may_run_plainly(self, program: Program) -> bool:
        return program.guard is not None  # or else the trace has had effects of its own

    def _run(self, program: Program, arguments: Arguments, outside: Sequence[Any]) -> Any:
        return program.run(arguments, outside)


class _Gradient(Fused):
    def __init__(
        self,
        function: Callable[..., Any],
        argnums: int | Sequence[int],
        has_aux: bool,
        with_value: bool,
    ) -> None:
        super().__init__(function)
        self._argnums = argnums
        self._numbers = (argnums,) if isinstance(argnums, int) else tuple(argnums)
        self._has_aux, self._with_value = has_aux, with_value
        self._marks: WeakKeyDictionary[Program, list[int | None]] = WeakKeyDictionary()

    def _opened(self, args: Args) -> Collection[int]:
        if not all(-len(args) <= n < len(args) for n in self._numbers):
            raise TypeError(f"argnums is {self._argnums}, but the call has {len(args)} arguments")
        return [n % len(args) for n in self._numbers]

    def _check_result(self, result: Any) -> None:
        if self._has_aux:
            if not isinstance(result, (tuple, list)) or len(result) != 2:
                raise TypeError("with has_aux, the function must return a pair: (value, aux)")
            result = result[0]
        if not isinstance(result, Tensor):
            raise TypeError(f"the function must return one tensor, not a {type(result).__name__}")
        if result.numel() != 1:
            raise ValueError(f"the function must return one number, not the shape {result.shape}")

    def _inline(self, args: Args, kwargs: Kwargs) -> Any:
        refuse_in_trace("take a gradient; call the gradient function outside it")

    def _may_run_plainly(self, program: Program) -> bool:
        return False

    def _run(self, program: Program, arguments: Arguments, outside: Sequence[Any]) -> Any:
        chosen = [n % (len(arguments.structures) - 1) for n in self._numbers]
        if program not in self._marks:
            self._marks[program] = [mark for n in chosen for mark in _positions(arguments, n)]
        marks = self._marks[program]
        positions = [mark for mark in marks if mark is not None]
        assert program.expression
        operands = program.operands(arguments, outside)
        count = program.nresults if self._with_value or self._has_aux else 0
        upstream = (1.0, *[None] * (program.nresults - 1))
        results = program.expression.differentiate(
            positions, operands, upstream, count > 0, program.written
        )
        values = iter(deliver(results[count:], arguments))
        leaves = (None if mark is None else next(values) for mark in marks)
        trees = tuple(_trees.rebuild(arguments.structures[n], leaves) for n in chosen)
        gradients = trees[0] if isinstance(self._argnums, int) else trees
        if count == 0:
            return gradients
        returned = program.assemble(results[:count], arguments, outside)
        return (returned, gradients) if self._with_value else (gradients, returned[1])


def _positions(arguments: Arguments, number: int) -> list[int | None]:
    """For each leaf of an argument, the operand to differentiate by. An object may hold other
    things than float tensors, and those get None."""
    start, stop = arguments.starts[number : number + 2]
    position = sum(isinstance(x, (Tensor, float)) for x in arguments.leaves[:start])
    is_held = _trees.within_objects(arguments.structures[number])
    objects = {id(node) for node in arguments.nodes if not isinstance(node, _trees.CONTAINERS)}
    marks: list[int | None] = []
    for x, may_be_plain in zip(arguments.leaves[start:stop], is_held, strict=True):
        if isinstance(x, Tensor):
            marks.append(
                position if not may_be_plain or x.is_floating_point() or x.is_complex() else None
            )
        elif may_be_plain:
            _refuse_cycle(x, objects)
            marks.append(None)
        else:
            raise TypeError("a gradient is taken for float tensors or arrays, not for plain values")
        position += isinstance(x, (Tensor, float))
    return marks


def _refuse_cycle(leaf: Any, opened: set[int]) -> None:
    """The trace works on a copy of an object, and would miss uses by way of the original."""
    if isinstance(leaf, types.FunctionType):
        targets = list(_objects.cells(leaf).values())
    elif isinstance(leaf, types.MethodType):
        targets = [leaf.__self__]
    elif _trees.is_object(leaf):
        targets = [leaf, *_objects.attributes(leaf).values()]
    else:
        return
    if not opened.isdisjoint(map(id, targets)):
        raise TypeError(
            "a gradient cannot be taken for an object that refers to itself; "
            "pass its tensors in a dict"
        )


def fuse(function: Callable[P, R]) -> Callable[P, R]:
    """Runs a function of tensors as one program, with its work fused.

    It gives what the plain function would. The function is traced again when the dtypes or layouts
    of its tensors change, or any other value that it reads, but for a float argument, or an int
    argument that is only calculated with or used in subscripts. It may
    write to any tensor, in place, but cannot branch on a tensor's values.
    """
    return cast(Callable[P, R], function if isinstance(function, Fused) else Fused(function))


def grad(
    function: Callable[P, Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[P, Any]:
    """The gradient of a function that returns one number, for the arguments at `argnums`.

    Each is a tensor, or containers and objects that hold tensors. The rules of `fuse` apply.
    With `has_aux` the function returns (value, aux), and the result is (gradient, aux).
    """
    return _Gradient(function, argnums, has_aux, with_value=False)


def value_and_grad(
    function: Callable[P, Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[P, tuple[Any, Any]]:
    """Like `grad`, but gives (value, gradient), or with `has_aux` ((value, aux), gradient)."""
    return _Gradient(function, argnums, has_aux, with_value=True)
