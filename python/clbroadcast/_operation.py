"""Calling the library's functions and operators: each call becomes a short text, parsed once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _arrays, _core
from ._devices import Device, DeviceLike, device
from ._dtypes import DType, dtype_of
from ._errors import Error, without_place
from ._text import spell_call, spell_function

if TYPE_CHECKING:
    from ._tensor import Tensor
    from ._trace import Trace

Args = tuple[Any, ...]
Kwargs = dict[str, Any]

_OPTIONS = ("out", "device")  # keywords that the library never sees
_FORMS_KEPT = 64

# While `fuse` or `grad` runs a function, its calls are recorded here and not computed.
tracing: ContextVar[Trace | None] = ContextVar("tracing", default=None)


def refuse_in_trace(what: str) -> None:
    if tracing.get() is not None:
        raise NotImplementedError(f"a function that is fused or differentiated cannot {what}")


def current_device(selector: DeviceLike) -> Device:
    """The device for a new tensor: by default, that of the function being traced."""
    trace = tracing.get()
    return Device(trace.context) if trace and selector is None else device(selector)


def find_context(values: Any) -> _core.Context | None:
    """That of the first tensor, in lists too."""
    for value in values:
        if isinstance(value, _core.Tensor):
            return _core.context(value)
        if isinstance(value, (list, tuple)) and (context := find_context(value)):
            return context
    return None


def anchor(context: _core.Context) -> Tensor:
    """An empty operand, which tells a text that has no other tensor where to run."""
    return _core.empty(context, 0, (0,))


@functools.lru_cache(maxsize=1024)
def parse(source: str, names: tuple[str, ...] = (), by_value: bool = False) -> _core.Expression:
    """With `by_value`, no write of the text reaches an operand."""
    return _core.Expression(source, names, by_value)


class Layout(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    nbytes: int


_layouts: dict[object, list[Layout]] = {}


def _likeness(x: Any) -> object:
    if isinstance(x, _core.Tensor):
        return _core.dtype(x), x.shape, _core.strides(x), x.names
    return type(x), x


def infer(
    expression: _core.Expression, operands: Args, written: Sequence[int] = ()
) -> list[Layout]:
    """What the results would be like. Recent answers are remembered."""
    key = (expression, tuple(written), *map(_likeness, operands))
    layouts = _layouts.get(key)
    if layouts is None:
        if len(_layouts) >= 1024:
            _layouts.clear()
        layouts = _layouts[key] = [
            Layout(dtype_of(t), t.shape, _core.strides(t), t.nbytes)
            for t in expression.infer(operands, written)
        ]
    return layouts


class Call:
    """One call as an expression. Tensors, and numbers outside lists, are its operands, so that
    another call with other values finds the same text."""

    def __init__(self, pattern: str, args: Args, kwargs: Kwargs, where: DeviceLike = None) -> None:
        values = (*args, *kwargs.values())
        operands: list[Any] = []
        self.copies: list[int] = []  # the operands that came as NumPy arrays
        numbers = {id(x) for x in values if type(x) in (bool, int, float) and abs(x) < 2**64}
        numbers |= {id(x) for x in values if type(x) is complex}

        def context() -> _core.Context:
            return find_context(values) or device(where)._context

        def name(value: Any) -> str | None:
            if isinstance(value, np.ndarray):
                self.copies.append(len(operands))
                value = _arrays.upload(context(), value)
            if not isinstance(value, _core.Tensor) and id(value) not in numbers:
                return None
            operands.append(value)
            return f"a{len(operands) - 1}"

        text = spell_call(pattern, args, kwargs, name)
        self.has_anchor = not any(isinstance(x, _core.Tensor) for x in operands)
        if self.has_anchor:
            operands.append(anchor(context()))
        self.operands = tuple(operands)
        self.expression = _parse_call(text, len(operands))

    def refuse_write_to_copy(self) -> None:
        written = self.expression.infer_call(self.operands)[1]
        if any(written[k] for k in self.copies):
            raise TypeError("the call would write to a NumPy array; pass clb.from_dlpack(array)")


@functools.lru_cache(maxsize=4096)
def _parse_call(text: str, count: int) -> _core.Expression:
    *statements, result = text.split("; ")
    names = (f"a{i}" for i in range(count))
    return _core.Expression(spell_function(names, [*statements, f"return {result}"]), ())


def one_or_tuple(results: Sequence[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


class Operation:
    """A function, method or operator. `pattern` spells it (see spell_call), and `pack` turns the
    list of its results into what PyTorch returns."""

    in_place = False
    may_write = True  # to any operand, as batch_norm does
    sizes_by_floats = False  # as the step of arange does

    def __init__(
        self, pattern: str, pack: Callable[[Sequence[Tensor]], Any] = one_or_tuple
    ) -> None:
        self.pattern = pattern
        self.pack = pack
        self._native_pack = None if pack is one_or_tuple else pack
        self.known: dict[bytes | None, _core.Expression] = {}  # by form: see native/form.hpp

    def function(self) -> Callable[..., Any]:
        """A plain function, which also serves as a method. Most calls end in `repeat`."""
        known, pack, in_place = self.known, self._native_pack, self.in_place
        repeat, active, call = _core.repeat, tracing.get, self.call

        def function(*args: Any, **kwargs: Any) -> Any:
            try:
                result = None if active() else repeat(known, args, kwargs, pack, in_place)
            except Error as error:
                raise without_place(error) from None
            return call(args, kwargs) if result is None else result

        return function

    def call(self, args: Args, kwargs: Kwargs) -> Any:
        out = kwargs.get("out")
        where = kwargs.get("device")
        plain = kwargs and {k: v for k, v in kwargs.items() if k not in _OPTIONS}
        try:
            if trace := tracing.get():
                return trace.record(self, args, plain, out)
            if out is not None:
                call = Call(self.pattern, args, plain, Device(_context_of(out)))
                targets = tuple(out) if isinstance(out, (tuple, list)) else (out,)
                call.expression.evaluate_into(targets, call.operands)
                return out
            result = self.run(args, plain, where)
        except Error as error:
            raise without_place(error) from None
        return result if where is None else result.to(device=where)

    def run(self, args: Args, kwargs: Kwargs, where: DeviceLike) -> Any:
        form, operands, has_tensor = _core.form_of(args, kwargs)
        destination = args[0] if self.in_place else None
        if expression := self.known.get(form):
            if not has_tensor:
                operands += (anchor(device(where)._context),)
            return expression.apply(operands, self._native_pack, destination)

        call = Call(self.pattern, args, kwargs, where)
        if call.copies and self.may_write:
            call.refuse_write_to_copy()
        result = call.expression.apply(call.operands, self._native_pack, destination)
        own = call.operands[: len(call.operands) - call.has_anchor]
        if form is not None and list(map(id, own)) == list(map(id, operands)):
            if len(self.known) >= _FORMS_KEPT:
                self.known.clear()
            self.known[form] = call.expression
        return result


def _context_of(out: Any) -> _core.Context:
    context = find_context([out])
    if context is None:
        raise TypeError(f"out= takes tensors, not a {type(out).__name__}")
    return context


class InPlace(Operation):
    """A statement that changes its first argument."""

    in_place = True
    may_write = False  # to the others

    def __init__(self, statement: str) -> None:
        super().__init__(f"{statement}; {{0}}")
        self.statement = statement
