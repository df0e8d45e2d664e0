"""Checking quickly that what a traced function read from outside is still as it was."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _core

Read = Callable[[Any], Sequence[Any]]


@dataclass
class Paths:
    """How to find each value again. The list of values starts with the roots, and each step reads
    some more out of an earlier one. The other fields are positions in that list."""

    steps: list[tuple[Read, int, int]] = field(default_factory=list)  # read, position, count
    constants: list[int] = field(default_factory=list)  # these must be equal
    tensors: list[int] = field(default_factory=list)  # these may hold other elements
    distinct: list[int] = field(default_factory=list)  # no two of these may be one object
    repeats: dict[int, int] = field(default_factory=dict)  # and each of these pairs must be


def picker(keys: Sequence[Any]) -> Read:
    """An itemgetter that gives a sequence for any number of keys."""
    if len(keys) == 1:
        key = keys[0]
        return lambda items: (items[key],)
    return operator.itemgetter(*keys) if keys else lambda items: ()


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, (float, complex, np.inexact)):  # for NaN, and the sign of zero
        return bool(np.asarray(a).tobytes() == np.asarray(b).tobytes())
    return a is b or bool(a == b)


class Guard:
    """Containers and objects are compared by what they hold, and tensors by their dtypes and
    layouts. So a new model with new weights passes, and the guard keeps neither alive."""

    def __init__(self, paths: Paths, values: list[Any], nbytes: int) -> None:
        self.nbytes = nbytes  # about how much it keeps, and compares at each call
        self._steps = paths.steps
        self._constants, self._tensors = picker(paths.constants), picker(paths.tensors)
        self._distinct = picker(paths.distinct)
        self._repeats = picker(list(paths.repeats)), picker(list(paths.repeats.values()))
        self._types = list(map(type, values))
        self._expected = self._constants(values)
        self._signature = _core.signature(self._tensors(values))

    def check(self, roots: Sequence[Any]) -> list[Any] | None:
        """Today's values, if the trace holds for them."""
        values = list(roots)
        try:
            for read, position, count in self._steps:
                items = read(values[position])
                if len(items) != count:
                    return None
                values += items
        except (AttributeError, LookupError, TypeError, ValueError):  # the way there has changed
            return None
        return values if self._accepts(values) else None

    def _accepts(self, values: list[Any]) -> bool:
        constants, distinct = self._constants(values), self._distinct(values)
        return (
            list(map(type, values)) == self._types
            and (
                all(map(operator.is_, constants, self._expected))
                or all(map(_is_same, constants, self._expected))
            )
            and all(map(operator.is_, self._repeats[0](values), self._repeats[1](values)))
            and len(set(map(id, distinct))) == len(distinct)
            and _core.signature(self._tensors(values)) == self._signature
        )
