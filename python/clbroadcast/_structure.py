"""How a model's flat inputs and outputs lie in the arguments and the result of a Python call.

The trees are those of docs/model-format.md.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Tree = Any


class Outputs(dict[Any, Any]):
    """A dict whose items are also attributes and have positions, as in transformers' results."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __missing__(self, key: Any) -> Any:
        if not isinstance(key, int):
            raise KeyError(key)
        return list(self.values())[key]


class NamedOutputs(tuple[Any, ...]):
    """A tuple whose items are also attributes."""

    _fields: Sequence[str] = ()

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(name)
        return self[self._fields.index(name)]


def _build(tree: Tree, leaves: Sequence[Any]) -> Any:
    if isinstance(tree, int):
        return leaves[tree]
    if tree["kind"] == "constant":
        return json.loads(tree["value"])
    items = [_build(item, leaves) for item in tree["items"]]
    if tree["kind"] == "dict":
        return Outputs(zip(tree["keys"], items, strict=True))
    if tree["kind"] == "list":
        return items
    if "keys" not in tree:
        return tuple(items)
    named = NamedOutputs(items)
    named._fields = list(tree["keys"])
    return named


def _leaves(tree: Tree) -> list[int]:
    if isinstance(tree, int):
        return [tree]
    return [leaf for item in tree.get("items", ()) for leaf in _leaves(item)]


def _match(tree: Tree, value: Any, place: str) -> Iterator[tuple[int, Any]]:
    """Each leaf with what the value has there."""
    if isinstance(tree, int):
        yield tree, value
    elif tree["kind"] == "constant":
        fixed = json.loads(tree["value"])
        is_plain = isinstance(value, (type(None), int, float, str))
        if not (is_plain and (value == fixed or (value != value and fixed != fixed))):
            raise ValueError(f"{place} must be {fixed!r}, as it was when the model was exported")
    elif tree["kind"] == "dict":
        yield from _match_keys(tree, value, place)
    elif isinstance(value, (tuple, list)) and len(value) == len(tree["items"]):
        for i, item in enumerate(tree["items"]):
            yield from _match(item, value[i], f"{place}[{i}]")
    else:
        raise TypeError(f"{place} must be a tuple or a list of {len(tree['items'])} items")


def _match_keys(tree: Tree, value: Any, place: str) -> Iterator[tuple[int, Any]]:
    """A key that holds only constants may be left out."""
    if not isinstance(value, Mapping):  # such as a dataclass
        value = {k: v for k, v in getattr(value, "__dict__", {}).items() if v is not None}
    if unknown := [key for key in value if key not in tree["keys"]]:
        raise TypeError(f"{place or 'the model'} takes {tree['keys']}, and not {unknown[0]!r}")
    for key, item in zip(tree["keys"], tree["items"], strict=True):
        if key in value:
            yield from _match(item, value[key], f"{place}[{key!r}]" if place else key)
        elif _leaves(item):
            raise TypeError(f"{place or 'the model'} also needs {key!r}")


class Call:
    """The form of a call, from a signature that may be malformed."""

    def __init__(self, signature: Mapping[str, Any]) -> None:
        names = [item["name"] for item in signature["inputs"]]
        inputs, outputs = list(range(len(names))), list(range(len(signature["outputs"])))
        flat = {"kind": "dict", "keys": names, "items": inputs}
        self._arguments = signature.get("arguments", flat)
        self._positional = self._arguments["keys"][: signature.get("positional")]
        plain = 0 if len(outputs) == 1 else {"kind": "tuple", "items": outputs}
        self._returns = signature.get("returns", plain)
        self.rebuild(outputs)
        if self.flatten((), _build(self._arguments, inputs)) != inputs:
            raise ValueError("the arguments do not hold each input once")

    def flatten(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        if len(args) > len(self._positional):
            raise TypeError(f"the model takes {self._positional} by position, but got {len(args)}")
        named = dict(zip(self._positional, args, strict=False))
        if twice := named.keys() & kwargs.keys():
            raise TypeError(f"{twice.pop()!r} is given twice")
        found = list(_match_keys(self._arguments, {**named, **kwargs}, ""))
        return [value for _, value in sorted(found, key=lambda pair: pair[0])]

    def rebuild(self, outputs: Sequence[Any]) -> Any:
        return _build(self._returns, outputs)
