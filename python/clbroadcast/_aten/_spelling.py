"""Which ops the library has, and the text of a call."""

import re
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import torch

from .. import _core
from .._text import Namer, spell_call


def _read_definitions() -> dict[str, str]:
    """Each def of the .clb files, by its name and without its comments."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    text = "".join(file.read_text() for file in files if file.name.endswith(".clb"))
    text = re.sub(r"^ *(#.*)?\n", "", text, flags=re.M)
    return {found[1]: found[0] for found in re.finditer(r"^def (\w+).*\n([ )].*\n)*", text, re.M)}


_DEFINITIONS = _read_definitions()

# A function of torch takes its arguments as the ATen op of its name does.
_PREFIXES = {"torch": "", "torch.special": "special_"}
_FUNCTIONS = {
    _PREFIXES[module] + name: f"{module}.{name}"
    for module, name, *_ in _core.functions()
    if module in _PREFIXES
}
_METHODS = ("new_empty", "new_full", "new_ones", "new_zeros", "repeat", "unfold")
_FUNCTIONS |= {name: f"{{0}}.{name}" for name in _METHODS}
_FUNCTIONS |= {name[5:]: name for name in _DEFINITIONS if name.startswith("aten_")}

# These say where and how a result is stored, and do not change its values.
_IGNORED = ("device", "layout", "memory_format", "non_blocking", "pin_memory")


class Untranslatable(Exception):
    """Says why the library cannot run an op."""


def _name(op: Any) -> str:
    return str(op.overloadpacket.__name__) if getattr(op, "namespace", "") == "aten" else ""


def covers(op: Any) -> bool:
    """Whether an overload has a spelling. The library may still refuse a call of it."""
    return _name(op) in _FUNCTIONS


def named_arguments(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    names = (parameter.name for parameter in op._schema.arguments)
    return {**dict(zip(names, args, strict=False)), **kwargs}


def is_random(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """Whether the call draws. Its text then uses the library's generator, and not PyTorch's."""
    if torch.Tag.nondeterministic_seeded not in getattr(op, "tags", ()):
        return False
    return "attention" not in _name(op) or bool(named_arguments(op, args, kwargs).get("dropout_p"))


def spell_op(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], name: Namer) -> str:
    """A call, in which `name` spells the tensors and any other operands.

    Its value is a tensor, or a tuple with None for each result that an `output_mask` leaves out.
    """
    function = _FUNCTIONS.get(_name(op))
    if function is None:
        raise Untranslatable("the library has no such function")
    if kwargs.get("generator") is not None:
        raise Untranslatable("it draws from a generator of its own")
    kept = {key: value for key, value in kwargs.items() if key not in (*_IGNORED, "generator")}
    pattern = function + ("({rest})" if function.startswith("{0}") else "({all})")
    return spell_call(pattern, args, kept, name)


def definitions(text: str) -> str:
    """The defs that a text needs, and no others, to be put before it."""
    needed: set[str] = set()
    pending = [text]
    while pending:
        found = (_DEFINITIONS.keys() & re.findall(r"(?<![\w.])\w+", pending.pop())) - needed
        needed |= found
        pending += [_DEFINITIONS[name] for name in found]
    return "".join(f"{_DEFINITIONS[name]}\n" for name in sorted(needed))
