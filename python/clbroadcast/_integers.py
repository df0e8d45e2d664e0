"""The int arguments of a fused function: which values one trace serves.

A first trace serves only its own. Those that then turn out to change are traced as Integers
(_number.py). Python calculates with them here, for the conditions that the function's branches
and loops have put on them, and for the integers that it returns.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Place:
    """Of a value in the list that `Integers.calculate` gives."""

    index: int


@dataclass
class Integers:
    """The arguments are named by their positions among the leaves."""

    fixed: dict[int, int] = field(default_factory=dict)
    free: list[int] = field(default_factory=list)
    steps: list[tuple[Callable[..., Any], Sequence[Any]]] = field(default_factory=list)
    conditions: dict[Place, int] = field(default_factory=dict)

    def add_step(self, function: Callable[..., Any], terms: Sequence[Place | int]) -> Place:
        self.steps.append((function, terms))
        return Place(len(self.free) + len(self.steps) - 1)

    def calculate(self, given: Mapping[int, int]) -> list[Any]:
        """The free arguments, and then the outcome of each step."""
        values = [given[i] for i in self.free]
        for function, terms in self.steps:
            values.append(function(*[values[x.index] if type(x) is Place else x for x in terms]))
        return values

    def admit(self, given: Mapping[int, int]) -> bool:
        if not self.fixed.items() <= given.items():
            return False
        try:
            values = self.calculate(given) if self.conditions else []
        except ArithmeticError:
            return False
        return all(values[place.index] == value for place, value in self.conditions.items())

    def changes(self, given: Mapping[int, int]) -> set[int]:
        """The arguments that another trace had better leave free."""
        return {*self.free, *(i for i, value in self.fixed.items() if given[i] != value)}
