"""Looking inside Python's objects without running their code."""

import collections
import functools
import types
from collections.abc import Mapping
from typing import Any

_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9  # flags of a class

# Instances of classes that are derived from these have no state but their attributes.
PLAIN = (object, types.SimpleNamespace)
DICTS = (dict, collections.OrderedDict, collections.defaultdict)


def is_native(kind: type) -> bool:
    """Whether the class is written in C."""
    has_own_constructor = isinstance(vars(kind).get("__new__"), types.BuiltinFunctionType)
    return has_own_constructor or kind.__flags__ & (_IMMUTABLE_TYPE | _HEAP_TYPE) != _HEAP_TYPE


@functools.lru_cache(maxsize=1024)
def native_base(kind: type) -> Any:
    """The class that decides what an instance holds besides attributes."""
    return next(filter(is_native, kind.__mro__))


@functools.lru_cache(maxsize=1024)
def slots(kind: type) -> dict[str, Any]:
    return {
        name: member
        for base in kind.__mro__
        if not is_native(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    }


def attributes(value: Any) -> Mapping[str, Any]:
    """An instance's own, whether in its dict or in slots."""
    kind: type = type(value)
    found = vars(value) if kind.__dictoffset__ else {}
    for name, member in slots(kind).items():
        try:
            found = {**found, name: member.__get__(value)}
        except AttributeError:  # the slot is empty
            continue
    return found


def cells(function: types.FunctionType) -> dict[str, Any]:
    """The variables of a closure."""
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # it is not bound yet
            continue
    return found
