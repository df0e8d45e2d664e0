"""Python's values and calls, spelled in the library's language."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._dtypes import DType, as_dtype, find_dtype

# Gives the text for a value that only its caller knows, such as a tensor's variable, or else None.
Namer = Callable[[Any], str | None]


def spell(value: Any, name: Namer) -> str:
    if type(value) is tuple and set(map(type, value)) == {int}:  # sizes, spelled the quick way
        return repr(value)
    if isinstance(value, np.generic):
        value = value.item()
    if (text := name(value)) is not None:
        return text
    if isinstance(value, tuple):
        return f"({', '.join(spell(item, name) for item in value)}{',' * (len(value) == 1)})"
    if isinstance(value, (list, range)):
        return "[" + ", ".join(spell(item, name) for item in value) + "]"
    if isinstance(value, slice):
        return "slice" + spell((value.start, value.stop, value.step), name)
    return _literal(value)


def _number(value: float) -> str:
    return f"({value!r})" if repr(value).startswith("-") else repr(value)


def _literal(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return repr(value)
    if value is ...:
        return "..."
    if isinstance(value, float):
        return _number(float(value)) if math.isfinite(value) else f"float('{float(value)}')"
    if isinstance(value, complex):
        return f"complex({_literal(value.real)}, {_literal(value.imag)})"
    if isinstance(value, str) and not isinstance(value, DType):
        return repr(str(value))
    if dtype := find_dtype(value):
        return f"torch.{dtype}"
    if hasattr(value, "__dlpack__"):
        raise TypeError("an argument is another library's tensor; convert it with clb.tensor")
    if hasattr(value, "__index__"):
        return _number(operator.index(value))
    raise TypeError(f"an argument cannot be a {type(value).__name__}")


def spell_call(pattern: str, args: Sequence[Any], kwargs: Mapping[str, Any], name: Namer) -> str:
    """Fills a pattern. In it {0} is the first argument, {rest} the others, and {all} all."""
    items = [spell(value, name) for value in args]
    for key, value in kwargs.items():
        if not key.isidentifier():
            raise TypeError(f"there is no keyword {key!r}")
        is_dtype = key == "dtype" and value is not None
        items.append(f"{key}={spell(as_dtype(value) if is_dtype else value, name)}")
    return pattern.format(*items, all=", ".join(items), rest=", ".join(items[1:]))


def spell_function(parameters: Iterable[str], statements: Iterable[str]) -> str:
    body = "".join(f"    {statement}\n" for statement in statements)
    return f"def program({', '.join(parameters)}):\n{body}"
