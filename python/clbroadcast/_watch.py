"""Finding what a function reads from outside, while it is traced.

Python tells us when a piece of code starts, and its bytecode tells which names it uses. Before it
runs, we note the values that those names reach: its globals, its closure, the items of containers,
and the attributes of those names in every object met so far. That may be more than it reads.
State that cannot be compared, such as a random generator's, makes the trace good for one call.
"""

import _thread
import array
import collections
import contextlib
import contextvars
import enum
import functools
import gc
import importlib.util
import operator
import sys
import types
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core, _objects
from ._bytecode import BY_ANY_NAME, Part, Use, Uses, uses_of
from ._guard import Guard, Paths, Read, picker

MOST_BYTES = 32 << 20  # to compare more at each call would take longer than to trace
_BYTES_A_VALUE = 128  # an array of this size takes about as long to compare as one value

ATOMS = (type(None), type(...), int, float, complex, str, bytes, range, enum.Enum, np.number)

# The inner state of these packages does not decide a result.
_TRUSTED = {"clbroadcast", "numpy", "abc", "importlib", "logging", "typing", "warnings"}
_TRUSTED |= {"_frozen_importlib", "_frozen_importlib_external", "_py_warnings"}
# Functions in C that ask the operating system.
_IMPURE_MODULES = {"time", "posix", "nt", "io", "_io", "_socket"}
_IMPURE_NAMES = {"input", "datetime.now", "datetime.utcnow", "datetime.today", "date.today"}

_SEQUENCES = (list, tuple, set, frozenset, collections.deque)
_BUFFERS = (np.ndarray, np.void, bytearray, array.array, memoryview)
# Classes in C that only refer to other objects, all of which they show to the garbage collector.
_HOLDERS: tuple[type, ...] = (
    *(types.MethodType, types.MappingProxyType, functools.partial, operator.itemgetter, slice),
    *(property, staticmethod, classmethod, type(functools.cache(abs))),
    *(type({}.keys()), type({}.values()), type({}.items())),
)
_READS: dict[type, Read] = {
    **dict.fromkeys(_HOLDERS, gc.get_referents),
    types.BuiltinFunctionType: lambda f: (f.__name__, f.__self__),
    types.FunctionType: lambda f: (f.__code__, id(f.__globals__)),
    weakref.ref: lambda reference: (reference(),),
    contextvars.ContextVar: lambda variable: _current(variable),
}
_INERT_NAMES = {"dtype", "lock", "RLock", "_lru_list_elem", "_abc_data"}
_NO_MORE_THAN_ATTRIBUTES = (*_objects.PLAIN, _thread._local)
_ABSENT = enum.Enum("_ABSENT", "NAME").NAME  # type: ignore[attr-defined]

Names = Callable[[Any], Mapping[str, Any]]


def _current(variable: contextvars.ContextVar[Any]) -> Sequence[Any]:
    with contextlib.suppress(LookupError):
        return (variable.get(),)
    return ()


def _package(module: object) -> str:
    return module.partition(".")[0] if isinstance(module, str) else ""


def _is_trusted(value: Any) -> bool:
    """For a function or an instance. Its own code is not watched, so it stands for itself."""
    kind = type(value)
    if kind is types.FunctionType:  # all of the package's operations are closures over one code
        return _package(value.__globals__.get("__name__")) in _TRUSTED
    holds_results = issubclass(kind, (tuple, dict))  # such as those of `max` and `load`
    return _package(kind.__module__) in _TRUSTED - {"numpy"} and not holds_results


def _is_dunder(name: object) -> bool:
    return isinstance(name, str) and name.startswith("__") and name.endswith("__")


def _elements(buffer: Any) -> Sequence[Any]:
    elements = np.asanyarray(buffer)
    contents = elements.flat if elements.dtype.hasobject else (elements.tobytes(),)
    return (elements.dtype, *elements.shape, *contents)


def _is_constant(kind: type) -> bool:
    """Whether instances can stand for themselves: they are equal only if they act the same."""
    base = _objects.native_base(kind)
    if issubclass(kind, ATOMS) or kind is object or base.__name__ in _INERT_NAMES:
        return True
    if base in (*_NO_MORE_THAN_ATTRIBUTES, *_READS, *_SEQUENCES) or issubclass(base, _BUFFERS):
        return False
    is_value = base.__hash__ not in (None, object.__hash__) and not hasattr(kind, "__dlpack__")
    is_function = _package(kind.__module__) == "numpy" and "__call__" in vars(base)
    return is_value or is_function or hasattr(base, "__get__")


def _is_impure(function: Any) -> bool:
    """For a function in C. Those of other packages than NumPy may do anything."""
    package = _package(getattr(function, "__module__", None))
    if package in _IMPURE_MODULES or getattr(function, "__qualname__", "") in _IMPURE_NAMES:
        return True
    return bool(package) and package not in _TRUSTED and package not in sys.stdlib_module_names


def _is_installed(module: types.ModuleType) -> bool:
    path = getattr(module, "__file__", None) or ""
    return _package(module.__name__) in {*sys.stdlib_module_names, *_TRUSTED} or "-packages" in path


@dataclass
class _Namespace:
    """The attributes of an instance, a class or a module."""

    position: int
    names: Names
    first_names: set[str]
    computed: Callable[[str], bool]  # whether code that computes names might read this one


class Watch:
    """The values reached from `roots`: the function, and the objects among its arguments."""

    def __init__(self, roots: Sequence[Any]) -> None:
        self.values = list(roots)
        self.positions: dict[int, int] = {}  # of each object, by its id
        self._roots = roots
        self._paths = Paths()
        self._nbytes = 0
        self._is_complete = True
        self._pending: list[tuple[int, Any]] = [(i, Part.WHOLE) for i in range(len(roots))]
        self._opened: set[tuple[int, Any]] = set()
        self._namespaces: list[_Namespace] = []
        self._attributes: set[Use] = set()
        self._any_attribute = False
        self._import: types.FrameType | None = None  # what runs inside an import is not watched
        self._started: set[tuple[types.CodeType, int]] = set()  # with the id of its globals
        self._uses: dict[types.CodeType, Uses] = {}
        self._functions: dict[types.CodeType, list[int]] = collections.defaultdict(list)
        self._names_read: set[str] = set()
        self._tallies: dict[str | int, Any] = {}  # names of integers, and ids of containers

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._explore()
        previous: Any = sys.getprofile()
        sys.setprofile(self._on_event)
        try:
            yield
        finally:
            self._is_complete &= sys.getprofile() == self._on_event
            if hasattr(previous, "enable"):  # cProfile, before Python 3.12
                previous.enable()
            else:
                sys.setprofile(previous)

    def guard(self) -> Guard | None:
        """None if the trace cannot stand for a later call, as the function reads what cannot be
        compared, or changes what it reads."""
        if not self._is_complete or self._lacks_a_closure():
            return None
        if any(tally in self._names_read or tally in self.positions for tally in self._tallies):
            return None
        used = {name for name, part in self._attributes if part is not Part.TALLY}
        for space in self._namespaces:
            self._expect_absent(space, used - space.first_names)
        guard = Guard(self._paths, self.values, self._nbytes)
        return guard if guard.check(self._roots) is not None else None

    def has_read(self, name: str) -> bool:
        """Whether the code that has run uses a global or an attribute of this name."""
        return name in self._names_read

    def _lacks_a_closure(self) -> bool:
        made_here = set().union(*(uses.nested for uses in self._uses.values()))
        closures = {code for code in self._uses if set(code.co_freevars) - {"__class__"}}
        return not closures <= made_here | self._functions.keys()

    def _expect_absent(self, space: _Namespace, absent: set[str]) -> None:
        names = space.names

        def intruders(x: Any) -> Sequence[Any]:
            return () if names(x).keys().isdisjoint(absent) else (None,)

        self._paths.steps.append((intruders, space.position, 0))

    # Code that starts

    def _on_event(self, frame: types.FrameType, event: str, argument: Any) -> None:
        if self._import is not None or not self._is_complete:
            if event == "return" and frame is self._import:
                self._import = None
        elif event == "call" and frame.f_code.co_name == "_find_and_load":
            self._import = frame
        elif event == "call":
            started = frame.f_code, id(frame.f_globals)
            if started not in self._started:
                self._started.add(started)
                if _package(frame.f_globals.get("__name__")) not in _TRUSTED:
                    self._start(frame.f_code, frame.f_globals)
        elif event == "c_call" and _is_impure(argument):
            self._is_complete = False

    def _start(self, code: types.CodeType, scope: dict[str, Any]) -> None:
        uses = uses_of(code)
        self._is_complete &= not uses.any_name
        self._read_names(0, lambda _: scope, uses.globals, may_be_absent=True)
        for name in uses.imports:
            with contextlib.suppress(ImportError):
                path = importlib.util.resolve_name(name, scope.get("__package__"))
                wanted = {(x, Part.WHOLE) for x in (path, _package(path))}
                self._read_names(0, lambda _: sys.modules, wanted, may_be_absent=True)
        if self._uses.setdefault(code, uses) is uses:
            for position in self._functions.get(code, ()):
                self._read_closure(position, uses)
        new = uses.attributes - self._attributes
        self._attributes |= new
        for space in self._namespaces:
            self._read_names(space.position, space.names, new)
        if uses.any_attribute:
            self._allow_any_attribute()
        self._explore()

    def _allow_any_attribute(self) -> None:
        if not self._any_attribute:
            self._any_attribute = True
            for space in self._namespaces:
                self._read_all_names(space)

    # Reading values out of others

    def _read(self, position: int, read: Read, parts: Sequence[Any] = ()) -> None:
        items = read(self.values[position])
        self._paths.steps.append((read, position, len(items)))
        self._spend(_BYTES_A_VALUE * len(items))
        if self._is_complete:
            self._pending += enumerate(parts or [Part.WHOLE] * len(items), len(self.values))
            self.values += items

    def _spend(self, nbytes: int) -> None:
        self._nbytes += nbytes
        self._is_complete &= self._nbytes <= MOST_BYTES

    def _read_names(
        self, position: int, names: Names, uses: Iterable[Use], may_be_absent: bool = False
    ) -> None:
        present = names(self.values[position])
        wanted = [
            (name, part)
            for name, part in uses
            if (may_be_absent or name in present)
            and not (part is Part.TALLY and self._is_tally(name, present.get(name)))
        ]
        if not wanted:
            return
        keys, parts = zip(*wanted, strict=True)
        self._names_read.update(keys)
        if present.keys() >= set(keys):
            pick = picker(keys)
            self._read(position, lambda x: pick(names(x)), parts)
        else:
            self._read(position, lambda x: [names(x).get(key, _ABSENT) for key in keys], parts)

    def _is_tally(self, name: str, value: Any) -> bool:
        """A count or a log that nothing reads is left alone, like a call of print."""
        is_tally = type(value) in (int, list, collections.Counter, *_objects.DICTS)
        if is_tally:
            self._tallies[name if type(value) is int else id(value)] = value
        return is_tally

    def _read_all_names(self, space: _Namespace) -> None:
        names, computed = space.names, space.computed
        self._read(space.position, lambda x: list(filter(computed, names(x))))
        present = filter(computed, names(self.values[space.position]))
        self._read_names(space.position, names, [(name, Part.WHOLE) for name in present])

    def _read_closure(self, position: int, uses: Uses) -> None:
        self._read_names(position, _objects.cells, uses.cells)
        self._read(position, lambda f: (f.__defaults__, f.__kwdefaults__))

    def _add_namespace(self, position: int, names: Names, computed: Callable[[str], bool]) -> None:
        space = _Namespace(position, names, set(names(self.values[position])), computed)
        self._namespaces.append(space)
        self._read_names(position, names, self._attributes)
        if self._any_attribute:
            self._read_all_names(space)

    # Each kind of value

    def _explore(self) -> None:
        while self._pending and self._is_complete:
            self._visit(*self._pending.pop())

    def _visit(self, position: int, part: Any) -> None:
        value = self.values[position]
        kind = type(value)
        if issubclass(kind, ATOMS) and not kind.__dictoffset__:
            self._paths.constants.append(position)
            return
        if kind not in (tuple, types.MethodType, types.BuiltinFunctionType):  # made and lost freely
            first = self.positions.setdefault(id(value), position)
            if first == position:
                self._paths.distinct.append(position)
            else:
                self._paths.repeats[position] = first
                position = first
        if isinstance(part, Part) or not (kind is dict or (kind is list and type(part) is int)):
            part = Part.WHOLE
        if {(position, part), (position, Part.WHOLE)}.isdisjoint(self._opened):
            self._opened.add((position, part))
            if part is Part.WHOLE:
                self._open(position, value)
            elif kind is dict:
                self._read(position, lambda items: (dict.get(items, part, _ABSENT),))
            else:
                item = slice(part, part + 1 or None)
                self._read(position, lambda items: list.__getitem__(items, item))

    def _open(self, position: int, value: Any) -> None:
        kind: type = type(value)
        base = _objects.native_base(kind)
        if issubclass(kind, _core.Tensor):
            self._paths.tensors.append(position)
        elif issubclass(kind, type):
            self._open_class(position, value)
        elif issubclass(kind, types.ModuleType):
            self._open_module(position, value)
        elif _is_trusted(value):
            self._paths.constants.append(position)
            self._read_names(position, _objects.attributes, [("__wrapped__", Part.WHOLE)])
        elif _is_constant(kind):
            self._paths.constants.append(position)
            if not _objects.is_native(kind):  # such as a member of an enum
                self._open_instance(position, kind)
        else:
            self._open_instance(position, kind)  # first, as it may make Python create a __dict__
            self._open_contents(position, value, base)

    def _open_class(self, position: int, kind: type) -> None:
        self._paths.constants.append(position)
        if _objects.is_native(kind) or _package(kind.__module__) in _TRUSTED:
            return
        self._read(position, lambda x: (len(vars(x)), *x.__bases__))
        # Operators call these without naming them.
        special = [n for n, x in vars(kind).items() if _is_dunder(n) and hasattr(x, "__get__")]
        self._read_names(position, vars, [(name, Part.WHOLE) for name in special])
        self._add_namespace(position, vars, lambda name: not _is_dunder(name))

    def _open_module(self, position: int, module: types.ModuleType) -> None:
        self._paths.constants.append(position)
        self._is_complete &= module.__name__ != "numpy.random"
        is_open = not _is_installed(module)
        self._add_namespace(position, vars, lambda name: is_open and not _is_dunder(name))

    def _open_instance(self, position: int, kind: type) -> None:
        if _objects.slots(kind):
            self._add_namespace(position, _objects.attributes, bool)
        elif kind.__dictoffset__ or issubclass(kind, _thread._local):
            self._add_namespace(position, vars, lambda name: not _is_dunder(name))
        if id(kind) not in self.positions and not _objects.is_native(kind):
            self._read(position, lambda x: (type(x),))

    def _open_contents(self, position: int, value: Any, base: Any) -> None:
        if base in _objects.DICTS:
            self._read(position, lambda items: [*base.keys(items), *base.values(items)])
            if base is collections.defaultdict:
                self._read(position, lambda items: (items.default_factory,))
        elif base in _SEQUENCES:
            self._read(position, lambda items: list(base.__iter__(items)))
        elif issubclass(base, _BUFFERS):
            self._spend(np.asanyarray(value).nbytes)
            if self._is_complete:
                self._read(position, _elements)
        elif base in _READS:
            self._read(position, _READS[base])
        elif base not in _NO_MORE_THAN_ATTRIBUTES:
            self._is_complete = False
        if base is types.BuiltinFunctionType and value.__name__ in BY_ANY_NAME:
            self._allow_any_attribute()
        elif base is types.FunctionType:
            self._functions[value.__code__].append(position)
            if value.__code__ in self._uses:
                self._read_closure(position, self._uses[value.__code__])
