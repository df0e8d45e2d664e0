"""Containers and objects, taken apart into leaves and put together again."""

import collections
import enum
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core, _objects

CONTAINERS = (dict, list, tuple)
_SEQUENCES = (tuple, list)
_OPERANDS = (_core.Tensor, np.ndarray)


class Form(NamedTuple):
    """A node without its values. Those are its items, and then its attributes."""

    kind: Any
    keys: tuple[Any, ...] | None = None  # of a dict
    names: tuple[str, ...] = ()
    is_own_dict: bool = False  # its items are its attributes: `self.__dict__ = self`


Structure = Any  # hashable: None for a leaf, or else a Form and its values' structures

_LIST, _TUPLE = Form(list), Form(tuple)


def split(node: Any) -> tuple[Form, Sequence[Any]]:
    kind: type = type(node)
    if kind in _SEQUENCES:
        return _LIST if kind is list else _TUPLE, node
    if kind is dict:
        return Form(dict, tuple(node)), list(node.values())
    base, attributes = _objects.native_base(kind), _objects.attributes(node)
    keys = tuple(base.keys(node)) if isinstance(node, dict) else None
    items = list(base.__iter__(node)) if isinstance(node, _SEQUENCES) else []
    items += base.values(node) if isinstance(node, dict) else ()
    if attributes is node:
        return Form(kind, keys, is_own_dict=True), items
    if isinstance(node, collections.defaultdict):
        attributes = {**attributes, "default_factory": node.default_factory}
    return Form(kind, keys, tuple(attributes)), [*items, *attributes.values()]


def fill(node: Any, form: Form, values: Sequence[Any]) -> None:
    """Replaces what a node holds, but for a tuple's items. No method of a subclass runs."""
    base, count = _objects.native_base(form.kind), len(values) - len(form.names)
    if form.keys is not None:
        base.clear(node)
        for key, value in zip(form.keys, values, strict=False):
            base.__setitem__(node, key, value)
    elif isinstance(node, list):
        list.__setitem__(node, slice(None), values[:count])
    if form.is_own_dict:
        object.__setattr__(node, "__dict__", node)
        return
    for name in [name for name in _objects.attributes(node) if name not in form.names]:
        object.__delattr__(node, name)
    for name, value in zip(form.names, values[count:], strict=True):
        object.__setattr__(node, name, value)


def _join(form: Form, values: list[Any]) -> Any:
    if form.kind in _SEQUENCES:
        return form.kind(values)
    if form.kind is dict:
        return dict(zip(form.keys or (), values, strict=True))
    base = _objects.native_base(form.kind)
    items = [values[: len(values) - len(form.names)]] if issubclass(base, tuple) else []
    node = base.__new__(form.kind, *items)
    fill(node, form, values)
    return node


def is_object(value: Any) -> bool:
    """An instance that is no more than its attributes, such as a dataclass's."""
    kind: type = type(value)
    is_plain = _objects.native_base(kind) in _objects.PLAIN
    return is_plain and not (
        issubclass(kind, enum.Enum) or kind.__module__.startswith("clbroadcast.")
    )


class Flattening:
    """Collects `leaves`, and the `nodes` that held them, each after those inside it."""

    def __init__(self, keeps: Callable[[int], bool] | None = None) -> None:
        self.leaves: list[Any] = []
        self.nodes: list[Any] = []
        self._keeps = keeps  # tells by its id that a node must stay whole
        self._closed: set[int] = set()  # those being opened, and objects that have no tensors

    def add(self, tree: Any, opens_objects: bool = False) -> Structure:
        """Only an object that holds a tensor or an array is opened."""
        is_container = isinstance(tree, CONTAINERS)
        can_open = is_container or (opens_objects and is_object(tree))
        if (
            can_open
            and id(tree) not in self._closed
            and not (self._keeps and self._keeps(id(tree)))
        ):
            leaves, nodes = len(self.leaves), len(self.nodes)
            self._closed.add(id(tree))
            form, values = split(tree)
            parts = tuple([self.add(value, opens_objects) for value in values])
            if is_container or any(isinstance(x, _OPERANDS) for x in self.leaves[leaves:]):
                self._closed.remove(id(tree))
                self.nodes.append(tree)
                return form, parts
            del self.leaves[leaves:], self.nodes[nodes:]
        self.leaves.append(tree)
        return None


def rebuild(structure: Structure, leaves: Iterator[Any], nodes: list[Any] | None = None) -> Any:
    """Appends the new nodes to `nodes`, in the order of a Flattening's."""
    if structure is None:
        return next(leaves)
    form, parts = structure
    node = _join(form, [rebuild(part, leaves, nodes) for part in parts])
    if nodes is not None:
        nodes.append(node)
    return node


def within_objects(structure: Structure, is_within: bool = False) -> Iterator[bool]:
    """For each leaf, whether an object holds it, and not only containers."""
    if structure is None:
        yield is_within
        return
    form, parts = structure
    is_within = is_within or not issubclass(form.kind, CONTAINERS)
    for i, part in enumerate(parts):
        yield from within_objects(part, is_within or i >= len(parts) - len(form.names))
