"""Writes tests/data/torch_dtypes.txt and torch_values.txt. Run it with PyTorch 2.10."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import oracle
import torch

LETTERS = "?BHILbhilegfd"  # in the order of clb_dtype; NumPy's codes, and g for bfloat16

DTYPES_HEADER = f"""\
# The dtype of every op, from PyTorch {torch.__version__}. \
Made by tests/suites/pytorch/make_fixtures.py.
#
# An operand takes 29 forms: a vector of each dtype, a 0-d tensor of each, and True, 5 and 5.5.
# A line has an op, its number of operands, and one word for each form of the first operand, with
# one letter for each form of the others. The letters {LETTERS} stand for the dtypes in the
# order of clb_dtype. `-` is a refusal, and `.` a call that PyTorch does not settle.
"""

VALUES_HEADER = f"""\
# Every op on edge values, from PyTorch {torch.__version__}. \
Made by tests/suites/pytorch/make_fixtures.py.
#
# A value is an element's bits in hexadecimal, or `n` for NaN. A line `dtype NAME: VALUES` gives the
# edge values for the lines after it, which read `CALL: OPERANDS COUNT DTYPE RESULTS`. Each operand
# takes the first COUNT values, the last operand changing fastest. `*` is a result that
# docs/semantics.md overrules.
"""


def operand_forms() -> list[Any]:
    vectors = [torch.ones(2, dtype=dtype) for dtype in oracle.DTYPES]
    return [*vectors, *(vector[0] for vector in vectors), True, 5, 5.5]


def dtype_letter(op: str, operands: list[Any]) -> str:
    tensors = [x for x in operands if torch.is_tensor(x)]
    names = dict(zip("abc", operands, strict=False))
    dtypes = {x.dtype for x in tensors}
    signs_clash = torch.uint64 in dtypes and dtypes & set(oracle.DTYPES[5:9])
    # PyTorch limits a bool by a bool tensor, but not by a bool number.
    if not tensors or signs_clash or (op.startswith("clamp_") and operands[1] is True):
        return "."
    try:
        result = oracle.evaluate(
            f"{op}({'m, ' * (op == 'where')}{', '.join(names)})",
            {**names, "m": torch.tensor([True, False])},
        )
    except (TypeError, AttributeError):
        return "."
    except RuntimeError as error:
        return "." if dtypes & set(oracle.WIDE_UNSIGNED) or "shape" in str(error) else "-"
    return LETTERS[oracle.DTYPES.index(result.dtype)]


def dtype_lines() -> Iterator[str]:
    forms = operand_forms()
    for op in oracle.UNARY:
        yield f"{op} 1 " + " ".join(dtype_letter(op, [a]) for a in forms)
    for op in [*oracle.BINARY, "where", *oracle.TERNARY]:
        others = 2 if op in oracle.TERNARY else 1
        words = ("".join(dtype_letter(op, [a] + [b] * others) for b in forms) for a in forms)
        yield f"{op} {others + 1} " + " ".join(words)


def hexadecimal(x: Any, overruled: Any) -> str:
    unsigned = {1: torch.uint8, 2: torch.uint16, 4: torch.uint32, 8: torch.uint64}
    bits = x.contiguous().view(unsigned[x.dtype.itemsize]).flatten().tolist()
    marks = zip(overruled.expand(x.shape).flatten(), x.isnan().flatten(), bits, strict=True)
    return " ".join("*" if skip else "n" if nan else f"{b:x}" for skip, nan, b in marks)


def value_line(call: str, edges: Any) -> str | None:
    names = sorted(set(re.findall(r"\b[abc]\b", call)))
    count = min(len(edges), {1: 99, 2: 13, 3: 6}[len(names)])
    grids = torch.meshgrid(*[edges[:count]] * len(names), indexing="ij")
    values = {name: grid.contiguous() for name, grid in zip(names, grids, strict=True)}
    try:
        result, overruled = oracle.binding_answer(call, values)
    except RuntimeError:
        return None
    results = hexadecimal(result, overruled)
    return f"{call}: {len(names)} {count} {oracle.name_of(result.dtype)} {results}"


def value_lines() -> Iterator[str]:
    calls = [f"{op}(a)" for op in oracle.UNARY + oracle.DTYPE_NAMES]
    calls += [f"{op}(a, b)" for op in oracle.BINARY if op != "copy"]
    calls += [f"{op}(a, b, c)" for op in oracle.TERNARY] + ["copy(a, a > 0)", *oracle.VARIANTS]
    for dtype in oracle.DTYPES:
        edges = oracle.edge_values(dtype)
        yield f"dtype {oracle.name_of(dtype)}: {hexadecimal(edges, torch.tensor(False))}"
        yield from filter(None, (value_line(call, edges) for call in calls))


def main() -> None:
    data = Path(__file__).parent.parent / "data"
    (data / "torch_dtypes.txt").write_text(DTYPES_HEADER + "\n".join(dtype_lines()) + "\n")
    (data / "torch_values.txt").write_text(VALUES_HEADER + "\n".join(value_lines()) + "\n")


if __name__ == "__main__":
    main()
