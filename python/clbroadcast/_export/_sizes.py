"""The sizes that change from call to call: reading them off the inputs, checking the inputs, and
spelling what PyTorch has computed from them."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import sympy
import torch
from torch.fx import Node

from .._aten import Untranslatable, variable
from .._dtypes import as_dtype

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
Point = dict[Any, int]  # a value for each symbol

_SMALL = 16  # the values below this are searched for one that breaks a condition

# By the names of SymPy's and PyTorch's classes.
_OPERATORS = {
    "*": "Mul",
    "/": "IntTrueDiv FloatTrueDiv",
    "//": "FloorDiv CleanDiv",
    "%": "Mod PythonMod",
    "**": "Pow PowByNatural FloatPow",
    "==": "Equality",
    "!=": "Unequality",
    "<": "StrictLessThan",
    "<=": "LessThan",
    ">": "StrictGreaterThan",
    ">=": "GreaterThan",
    "and": "And",
    "or": "Or",
}
_FUNCTIONS = {
    "": "Identity",
    "abs": "Abs",
    "float": "ToFloat",
    "math.ceil": "CeilToInt ceiling",
    "math.floor": "FloorToInt floor",
    "math.trunc": "TruncToInt",
    "max": "Max",
    "min": "Min",
    "not ": "Not",
    "round": "RoundToInt RoundDecimal",
}
_FUNCTIONS |= {f"math.{f}": f"OpaqueUnaryFn_{f}" for f in ("exp", "log", "log2", "sqrt")}
_OPERATOR_OF = {kind: sign for sign, kinds in _OPERATORS.items() for kind in kinds.split()}
_FUNCTION_OF = {kind: name for name, kinds in _FUNCTIONS.items() for kind in kinds.split()}


def _spell(expr: Any, name: Callable[[Any], str], is_inner: bool = False) -> str:
    kind = type(expr).__name__
    if expr.is_Symbol:
        return name(expr)
    if kind in _FUNCTION_OF:
        text = f"{_FUNCTION_OF[kind]}({', '.join(_spell(x, name) for x in expr.args)})"
        return f"({text})" if kind == "Not" else text
    if kind == "Add":
        terms = [(x.could_extract_minus_sign(), x) for x in expr.as_ordered_terms()]
        text = " ".join(
            f"{'-' if minus else '+'} {_spell(-x if minus else x, name, True)}"
            for minus, x in terms
        )
        text = text.removeprefix("+ ")
    elif kind in _OPERATOR_OF:
        text = f" {_OPERATOR_OF[kind]} ".join(_spell(x, name, True) for x in expr.args)
    elif expr.is_Rational or kind in ("BooleanTrue", "BooleanFalse"):
        text = str(expr)
    elif expr.is_Float:
        text = repr(float(expr))
    else:
        raise Untranslatable(f"it computes {kind} of a size")
    return f"({text})" if is_inner and not re.fullmatch(r"[\w.\[\]]+", text) else text


def _tuple(items: list[Any]) -> str:
    return f"({', '.join(map(str, items))}{',' * (len(items) == 1)})"


def _holds(conditions: list[Any], point: Point) -> bool:
    try:
        return all(condition.subs(point) for condition in conditions)
    except (ArithmeticError, AssertionError, TypeError):  # as for a division by a size of 0
        return False


def size_at(size: Any, point: Point) -> int:
    return int(size.node.expr.subs(point) if isinstance(size, torch.SymInt) else size)


class Sizes:
    """Each of PyTorch's symbols is a variable of the program."""

    def __init__(self, inputs: Mapping[str, Node], ranges: Mapping[Any, Any]) -> None:
        self._inputs = inputs
        self._ranges = ranges
        self._environment: Any = None
        self._names: dict[Any, str] = {}  # for people: a Dim's, or else such as x.shape[0]
        self._places: dict[Any, str] = {}
        self._declared: set[Any] = set()  # those with a Dim of their own name
        self._bindings: list[str] = []
        self._example: Point = {}
        for found in sorted(self._input_sizes(), key=lambda found: not found[0].is_Symbol):
            self._bind(*found)
        self._conditions = list(dict.fromkeys(self._assumed()))

    def _input_sizes(self) -> Iterator[tuple[Any, int, str, str]]:
        for name, node in self._inputs.items():
            value = node.meta["val"]
            sizes = {"": value}
            if isinstance(value, torch.Tensor):
                sizes = {f".shape[{i}]": size for i, size in enumerate(value.shape)}
            for suffix, size in sizes.items():
                if isinstance(size, torch.SymInt):
                    self._environment = size.node.shape_env
                    yield size.node.expr, size.node.hint, variable(node) + suffix, name + suffix

    def _bind(self, size: Any, example: int, source: str, place: str) -> None:
        """Solves `size == source` if that is `a * symbol + b`, for a symbol that is new."""
        if len(size.free_symbols) != 1 or (symbol := min(size.free_symbols)) in self._names:
            return
        offset, step = size.subs(symbol, 0), size.coeff(symbol)
        if not step.is_Integer or step * symbol + offset != size:
            return
        sources = [source.name for source in self._environment.var_to_sources.get(symbol, ())]
        known = self._environment.source_name_to_debug_name
        names = [name for s in sources if re.fullmatch(r"\w+", name := known.get(s, s), re.ASCII)]
        self._example[symbol] = int((example - offset) // step)
        if names:
            self._declared.add(symbol)
        self._names[symbol] = names[0] if names else place if size.is_Symbol else str(symbol)
        self._places[symbol] = place if size.is_Symbol else self._names[symbol]
        value = source if size.is_Symbol else f"({source} - ({offset})) // ({step})"
        self._bindings.append(f"{symbol} = {value}")

    def _variable(self, symbol: Any) -> str:
        if symbol not in self._names:
            raise Untranslatable("it gives a number or a size that depends on a tensor's values")
        return str(symbol)

    def spell(self, value: Any) -> str:
        """A number, which may be symbolic."""
        return (
            _spell(value.node.expr, self._variable) if isinstance(value, SYMBOLIC) else repr(value)
        )

    def label(self, size: Any) -> int | str:
        """A size as the signature and messages show it."""
        expr = size.node.expr if isinstance(size, torch.SymInt) else size
        if isinstance(expr, int) or expr.is_Integer:
            return int(expr)
        return _spell(expr, self._names.__getitem__)

    def _assumed(self) -> Iterator[Any]:
        """All that PyTorch noted of the sizes while it traced."""
        for symbol in self._names:
            bounds = self._ranges.get(symbol) or self._environment.var_to_range[symbol]
            # PyTorch traces as if sizes were 2 or more, and then allows 0 and 1 all the same.
            is_size = self._is_size(symbol)
            waived = () if not is_size else (0,) if symbol in self._declared else (0, 2)
            if bounds.lower.is_Integer and bounds.lower not in waived:
                yield sympy.Ge(symbol, bounds.lower, evaluate=False)
            if bounds.upper.is_Integer:
                yield sympy.Le(symbol, bounds.upper, evaluate=False)
        if environment := self._environment:
            deferred = [x for group in environment.deferred_runtime_asserts.values() for x in group]
            for guard in [*environment.guards, *deferred]:
                condition = environment.replace(guard.expr)
                # The other symbols are strides, which change no value.
                if condition.free_symbols and condition.free_symbols <= self._names.keys():
                    yield condition

    def _is_size(self, symbol: Any) -> bool:
        return ".shape[" in self._places[symbol]

    def try_small_sizes(self, is_right_at: Callable[[Point], bool]) -> None:
        """PyTorch takes for granted that a size is neither 0 nor 1, so a branch for those is lost.
        Of a size that is computed it demands that it is not 1, mostly to work out strides. Each
        such condition is kept, unless the trace is right at a point that breaks it."""
        doubtful = [c for c in self._conditions if isinstance(c, sympy.Ne) and c.rhs == 1]
        firm = [c for c in self._conditions if c not in doubtful]
        for symbol in filter(self._is_size, self._names):
            allowed = [c for c in firm if c.free_symbols == {symbol}]
            small = [n for n in (0, 1) if _holds(allowed, {symbol: n})]
            doubtful += [sympy.Ne(symbol, n, evaluate=False) for n in small]

        def is_needed(condition: Any) -> bool:
            symbols = [symbol for symbol in self._names if symbol in condition.free_symbols]
            changes = [{s: n} for s in symbols for n in range(min(self._example[s], _SMALL))]
            points = (self._example | x for x in [*changes, dict.fromkeys(symbols, 1)])
            point = next((p for p in points if not _holds([condition], p) and _holds(firm, p)), {})
            return not (point and is_right_at(point))

        self._conditions = [*firm, *filter(is_needed, dict.fromkeys(doubtful))]

    def checks(self) -> list[str]:
        """The statements with which a program begins."""
        kinds, shapes = [], []
        for name, node in self._inputs.items():
            x, value = variable(node), node.meta["val"]
            if not isinstance(value, torch.Tensor):
                size = self.spell(value)
                shapes.append(f'assert {x} == {size}, f"{name} must be {{{size}}}, not {{{x}}}"')
                continue
            dtype, labels = as_dtype(value.dtype), [self.label(size) for size in value.shape]
            message = f"{name} must have the shape {_tuple(labels)}, not {{tuple({x}.shape)}}"
            kinds += [
                f"if {x}.dtype != torch.{dtype}:",
                f'    raise TypeError(f"{name} must be torch.{dtype}, not {{{x}.dtype}}")',
                f'assert {x}.ndim == {value.ndim}, f"{message}"',
            ]
            symbols = [size.node.expr for size in value.shape if isinstance(size, torch.SymInt)]
            wanted = _tuple([self.spell(size) for size in value.shape])
            shapes.append(f'assert tuple({x}.shape) == {wanted}, f"{message}{self._now(symbols)}"')
        assumed = [
            f'assert {_spell(condition, self._variable)}, f"the model was exported for '
            f'{_spell(condition, self._names.__getitem__)}{self._now([condition])}"'
            for condition in self._conditions
        ]
        return [*kinds, *self._bindings, *shapes, *assumed]

    def _now(self, exprs: list[Any]) -> str:
        """The end of a message, with the value of each symbol in `exprs`."""
        used = {symbol for expr in exprs for symbol in expr.free_symbols}
        parts = [
            " = ".join(dict.fromkeys([name, self._places[symbol], f"{{{symbol}}}"]))
            for symbol, name in self._names.items()
            if symbol in used
        ]
        return f"; here {' and '.join(parts)}" if parts else ""
