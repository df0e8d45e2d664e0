"""The arguments of one call of a fused function, and the copies that a trace works on."""

import collections
import itertools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from . import _arrays, _core, _objects, _trees
from ._devices import device
from ._operation import Args, Kwargs
from ._tensor import Tensor
from ._watch import ATOMS

_MOST_SEARCHED = 256


def _find_context(objects: Sequence[Any]) -> _core.Context:
    """That of a tensor near the top of the objects, or else the default."""
    pending = collections.deque(objects)
    for _ in range(_MOST_SEARCHED):
        if not pending:
            break
        value = pending.popleft()
        if isinstance(value, Tensor):
            return _core.context(value)
        if isinstance(value, _trees.CONTAINERS):
            inner = dict.values(value) if isinstance(value, dict) else value
            pending += itertools.islice(inner, 16)
        elif _trees.is_object(value):
            pending += _objects.attributes(value).values()
    return device()._context


class Arguments:
    """Tensors, arrays and floats are operands. Each program says which `integers` it serves. Other
    plain values are part of the `signature`, and `objects` are watched like all that the function
    reads from outside. Containers are opened, and so are the objects in the positions `opened`."""

    def __init__(self, args: Args, kwargs: Kwargs, opened: Collection[int] = ()) -> None:
        flat = _trees.Flattening()
        self.structures = []  # of each positional argument, and then of the keywords or None
        self.starts = []  # the same for their first leaves
        for position, argument in enumerate((*args, kwargs or None)):
            self.starts.append(len(flat.leaves))
            self.structures.append(flat.add(argument, position in opened))
        self.given, self.nodes = flat.leaves, flat.nodes
        self.leaves = list(self.given)
        self.integers: dict[int, int] = {}  # by position among the leaves
        self.objects: list[Any] = []
        if self.nodes:  # the classes have methods and attributes too
            self.objects += [
                x for x in dict.fromkeys(map(type, self.nodes)) if x not in _trees.CONTAINERS
            ]
        tensors, arrays, kinds = self._sort()
        self.context = _core.context(tensors[0]) if tensors else _find_context(self.objects)
        self.wants_arrays = bool(arrays) and not tensors
        for i in arrays:
            self.leaves[i] = _arrays.lend(self.context, self.leaves[i], read_only=True)
        self.lent = [self.leaves[i] for i in arrays]
        self.operands = tuple([x for x in self.leaves if isinstance(x, (Tensor, float))])
        layouts = _core.signature(tensors + self.lent)
        self.signature = self.context.address(), layouts, tuple(kinds), *self.structures

    def lend_to_write(self, written: Collection[int]) -> Args:
        """The operands, with the arrays at these positions among them lent for writing."""
        given = [
            x
            for x, leaf in zip(self.given, self.leaves, strict=True)
            if isinstance(leaf, (Tensor, float))
        ]
        operands = list(self.operands)
        for i in written:
            if i < len(given) and isinstance(given[i], np.ndarray):
                operands[i] = _arrays.lend_to_write(self.context, given[i])
                self.lent.append(operands[i])
        return tuple(operands)

    def _sort(self) -> tuple[list[Tensor], list[int], list[object]]:
        tensors: list[Tensor] = []
        arrays: list[int] = []
        kinds: list[object] = []
        for i, x in enumerate(self.given):
            if isinstance(x, Tensor):
                tensors.append(x)
                kinds.append(Tensor)
                continue
            if isinstance(x, np.generic):
                x = self.leaves[i] = x.item()
            if isinstance(x, np.ndarray):
                arrays.append(i)
                kinds.append(np.ndarray)
            elif isinstance(x, float):
                self.leaves[i] = float(x)
                kinds.append(float)
            elif type(x) is int and abs(x) < 2**63:
                self.integers[i] = x
                kinds.append(int)
            elif isinstance(x, ATOMS):
                kinds.append((type(x), x))
                if type(x).__dictoffset__:  # it has attributes too
                    self.objects.append(x)
            else:
                self.objects.append(x)
                kinds.append(type(x))
        return tensors, arrays, kinds


class _Contents:
    """What a container or an object holds at one time."""

    def __init__(self, node: Any) -> None:
        self.node = node
        self._form, values = _trees.split(node)
        self._values = list(values)

    def has_changed(self) -> bool:
        form, values = _trees.split(self.node)
        return form != self._form or list(map(id, values)) != list(map(id, self._values))


class Copies:
    """The arguments as a traced function gets them, with other leaves."""

    def __init__(self, arguments: Arguments, leaves: list[Any]) -> None:
        nodes: list[Any] = []
        pending = iter(leaves)
        *self.args, self.kwargs = (
            _trees.rebuild(structure, pending, nodes) for structure in arguments.structures
        )
        self._leaves = leaves  # held, so that their ids stay theirs
        ids = map(id, nodes + leaves)
        self._given = dict(zip(ids, arguments.nodes + arguments.given, strict=True))
        self._originals = list(map(_Contents, arguments.nodes))
        self._copies = list(map(_Contents, nodes))

    def write_back(self, outside: Collection[int]) -> bool:
        """Makes the caller's containers hold what the function has put into the copies, and tells
        whether there was anything. `outside` has the ids of all else that the function reaches."""
        changed = [copy.node for copy in self._copies if copy.has_changed()]
        targets = [self._given[id(node)] for node in changed]
        passed = collections.Counter(id(original.node) for original in self._originals)
        is_shared = any(passed[id(x)] > 1 or id(x) in outside for x in targets)
        if is_shared or any(original.has_changed() for original in self._originals):
            raise NotImplementedError(
                "a function that is fused or differentiated cannot change a container among its "
                "arguments that it also reaches in another way; use it under one name"
            )
        for target, (form, values) in zip(targets, map(_trees.split, changed), strict=True):
            _trees.fill(target, form, [self._given.get(id(x), x) for x in values])
        return bool(changed)
