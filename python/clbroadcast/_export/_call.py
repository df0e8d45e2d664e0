"""Names for a graph's inputs and outputs, and the trees in which a Python call holds them."""

import inspect
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.export.graph_signature import InputKind
from torch.fx import Node

from .._structure import Tree


def _keys(spec: Any) -> list[Any] | None:
    """Those of a dict, a named tuple, a dataclass or a result of transformers."""
    context = spec.context
    if fields := getattr(context, "_fields", None):
        return list(fields)
    candidates = [context, *context] if isinstance(context, list) else []
    for keys in candidates:
        is_list = isinstance(keys, list) and len(keys) == spec.num_children
        if is_list and all(isinstance(key, (str, int)) for key in keys):
            return list(keys)
    return None


def _children(spec: Any) -> list[Any]:
    return [spec.child(i) for i in range(spec.num_children)]


def _tree(spec: Any, leaves: Iterator[Any], name: str, named: dict[str, Node]) -> Tree:
    """Adds the leaves that are no constants to `named`."""
    if not spec.is_leaf():
        keys = _keys(spec)
        is_tuple = keys is None or hasattr(spec.context, "_fields")
        kind = "list" if spec.type is list else "tuple" if is_tuple else "dict"
        prefix = "" if name == "output" and keys else f"{name}_"
        parts = zip(keys or range(spec.num_children), _children(spec), strict=True)
        items = [_tree(child, leaves, f"{prefix}{key}", named) for key, child in parts]
        return {"kind": kind, "items": items} | ({} if keys is None else {"keys": keys})
    leaf = next(leaves)
    value = leaf.meta.get("val") if isinstance(leaf, Node) else leaf
    if not isinstance(value, (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)):
        return {"kind": "constant", "value": json.dumps(value)}
    name = re.sub(r"\W|^(?=\d|$)", "_", name, flags=re.ASCII)
    while name in named:
        name += "_"
    named[name] = leaf
    return len(named) - 1


def _positional_names(parameters: list[inspect.Parameter], count: int) -> list[str]:
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    rest = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "args")
    return names + [f"{rest}_{i}" for i in range(count - len(names))]


def user_inputs(program: Any) -> list[Node]:
    nodes = program.graph.find_nodes(op="placeholder", sort=False)
    pairs = zip(nodes, program.graph_signature.input_specs, strict=True)
    return [node for node, spec in pairs if spec.kind is InputKind.USER_INPUT]


def name_inputs(
    program: Any, forward: Callable[..., Any]
) -> tuple[dict[str, Node], dict[str, Any]]:
    """The inputs in the order of `forward`'s parameters, and the signature's fields for a call."""
    leaves = iter(user_inputs(program))
    args, kwargs = _children(program.call_spec.in_spec)
    parameters = list(inspect.signature(forward).parameters.values())
    positional = _positional_names(parameters, args.num_children)
    specs = dict(zip(positional, _children(args), strict=False))
    specs |= dict(zip(kwargs.context, _children(kwargs), strict=True))
    held = {key: [next(leaves) for _ in range(spec.num_leaves)] for key, spec in specs.items()}

    order = dict.fromkeys([*positional, *(p.name for p in parameters), *specs])
    keys = [key for key in order if key in specs]
    named: dict[str, Node] = {}
    items = [_tree(specs[key], iter(held[key]), key, named) for key in keys]
    count = next((i for i, key in enumerate(positional) if key not in specs), len(positional))
    return named, {"arguments": {"kind": "dict", "keys": keys, "items": items}, "positional": count}


def name_outputs(program: Any, returned: list[Any]) -> tuple[dict[str, Node], Tree]:
    named: dict[str, Node] = {}
    return named, _tree(program.call_spec.out_spec, iter(returned), "output", named)
