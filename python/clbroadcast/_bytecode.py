"""Which names a piece of Python code may read or bind outside itself, from its bytecode.

A pattern that is not recognised counts as a use of the whole value, which is always safe.
"""

import dis
import enum
import functools
import re
from dataclasses import dataclass, field
from types import CodeType


class Part(enum.Enum):
    WHOLE = enum.auto()
    TALLY = enum.auto()  # only added to, as in `n += 1`, `n[0] += 1` and `n.append(x)`


# A name, and what is used of its value: a Part, or the item under a constant subscript.
Use = tuple[str, Part | str | int]


@dataclass
class Uses:
    globals: set[Use] = field(default_factory=set)
    cells: set[Use] = field(default_factory=set)
    attributes: set[Use] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)  # with a leading dot for each level
    nested: set[CodeType] = field(default_factory=set)
    any_attribute: bool = False  # it computes the names of attributes
    any_name: bool = False  # or even of globals


_IGNORED = {"CACHE", "EXTENDED_ARG", "NOP", "NOT_TAKEN", "PRECALL", "PUSH_NULL"}
# Each instruction becomes a letter, so that a run of them can be matched as text.
_LETTERS = {
    r"LOAD_(GLOBAL|NAME|\w*DEREF|FROM_DICT_OR_GLOBALS)": "N",
    r"LOAD_(ATTR|METHOD|SUPER_ATTR)|IMPORT_FROM": "A",
    r"(STORE|DELETE)_(GLOBAL|DEREF|ATTR)": "S",
    r"LOAD_(CONST|SMALL_INT)": "c",
    r"LOAD_FAST(_BORROW|_CHECK)?": "v",
    r"BINARY_SUBSCR|BINARY_OP \[\]": "i",
    r"BINARY_OP \+=?": "p",
    r"STORE_SUBSCR": "s",
    r"COPY|SWAP": "_",
    r"CALL": "x",
}
_ADDS_A_CONSTANT = re.compile("cp_?S")
_ADDS_TO_AN_ITEM = re.compile("c__icp__s")
_NAMES_AN_ATTRIBUTE = re.compile("[vN]A*(c)[cv]?x")  # the arguments in getattr(x.y, "name", 0)

_BY_NAME = {"getattr", "hasattr", "setattr", "delattr", "__setattr__", "__getattribute__"}
BY_ANY_NAME = _BY_NAME | {"vars", "dir", "__dict__", "attrgetter", "methodcaller"}


@functools.cache
def _letter(operation: str) -> str:
    return next((x for pattern, x in _LETTERS.items() if re.fullmatch(pattern, operation)), "?")


def _spell(step: dis.Instruction) -> str:
    return _letter(f"BINARY_OP {step.argrepr}" if step.opname == "BINARY_OP" else step.opname)


def _part(steps: list[dis.Instruction], letters: str, at: int) -> tuple[Part | str | int, int]:
    """What is used of the value that step `at` loads, and the next step to look at."""
    following = steps[at + 1]
    added = _ADDS_A_CONSTANT.match(letters, at + 1)
    if added and steps[added.end() - 1].argval == steps[at].argval:
        return Part.TALLY, added.end()
    if _ADDS_TO_AN_ITEM.match(letters, at + 1):
        return Part.TALLY, at + 1
    if letters[at + 1] == "A" and following.argval == "append":
        return Part.TALLY, at + 1
    if letters.startswith("ci", at + 1) and type(following.argval) in (str, int):
        return following.argval, at + 1
    return Part.WHOLE, at + 1


def _note(uses: Uses, steps: list[dis.Instruction], letters: str, at: int) -> int:
    """Notes a step that has a name, and gives the next one to look at."""
    name, kind = steps[at].argval, steps[at].opname
    part, following = (Part.WHOLE, at + 1) if letters[at] == "S" else _part(steps, letters, at)
    if letters[at] == "A" or kind.endswith("ATTR"):
        uses.attributes.add((name, part))
    elif kind.endswith("DEREF"):
        uses.cells.add((name, part))
    else:
        uses.globals.add((name, part))
        uses.any_name |= name in ("globals", "eval", "exec", "__import__")
    if name in _BY_NAME and (call := _NAMES_AN_ATTRIBUTE.match(letters, at + 1)):
        uses.attributes.add((str(steps[call.start(1)].argval), Part.WHOLE))
    elif name in BY_ANY_NAME:
        uses.any_attribute = True
    return following


@functools.lru_cache(maxsize=4096)
def uses_of(code: CodeType) -> Uses:
    """Functions that are defined inside the code count too, as they share its cells."""
    uses = Uses()
    steps = [step for step in dis.get_instructions(code) if step.opname not in _IGNORED]
    letters = "".join(map(_spell, steps))
    at = 0
    while at < len(steps):
        if steps[at].opname == "IMPORT_NAME":
            uses.imports.add("." * steps[at - 2].argval + steps[at].argval)
        uses.any_attribute |= steps[at].opname == "MATCH_CLASS"
        at = _note(uses, steps, letters, at) if letters[at] in "NAS" else at + 1
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            uses.cells |= uses_of(inner).cells
            uses.nested |= {inner, *uses_of(inner).nested}
    return uses
