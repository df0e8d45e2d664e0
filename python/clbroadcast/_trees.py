"""Tuples, lists and dicts of values, taken apart into leaves and put together again."""

from collections.abc import Iterator
from typing import Any

Structure = Any  # hashable: None for a leaf, or else a type, its keys and its items' structures


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Appends the leaves."""
    if isinstance(tree, dict):
        return type(tree), tuple(tree), tuple(flatten(item, leaves) for item in tree.values())
    if isinstance(tree, (tuple, list)):
        return type(tree), None, tuple(flatten(item, leaves) for item in tree)
    leaves.append(tree)
    return None


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, parts = structure
    items = [rebuild(part, leaves) for part in parts]
    if keys is not None:
        return kind(zip(keys, items, strict=True))
    return kind(*items) if hasattr(kind, "_fields") else kind(items)
