"""PyTorch's ATen ops in the library's language, for the eager device, torch.compile and export.

An op is spelled as the function of `torch` that has its name, or as the def `aten_NAME` in one of
this package's .clb files, which takes the op's parameters. Those defs use only documented names.
`decompositions` writes the other ops through these.
"""

from ._check import check, check_call, check_complex, check_numbers
from ._decompositions import decompositions
from ._nodes import leaves, parse, spell_node, variable
from ._spelling import Untranslatable, covers, definitions, is_random, named_arguments, spell_op

__all__ = [
    "Untranslatable",
    "check",
    "check_call",
    "check_complex",
    "check_numbers",
    "covers",
    "decompositions",
    "definitions",
    "is_random",
    "leaves",
    "named_arguments",
    "parse",
    "spell_node",
    "spell_op",
    "variable",
]
