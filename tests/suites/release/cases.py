"""The formulas that a release is held to, and their operands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, nan, prod
from pathlib import Path
from random import Random

import numpy as np
from results import FORMATS, Bound, Tolerance

DTYPES = ["bool", *(f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)), *FORMATS]


@dataclass
class Array:
    dtype: str
    values: np.ndarray  # in memory order; the library casts them to the dtype
    shape: Sequence[int]
    strides: Sequence[int]
    names: Sequence[str] = ()


Operand = Array | bool | int | float


@dataclass
class Case:
    source: str
    parameters: Sequence[str]
    operands: Sequence[str]  # the key in OPERANDS for each parameter
    tolerance: Tolerance
    wrt: Sequence[int] = ()  # if there are any, the results are the gradients of these parameters
    on_devices: bool = False

    def __str__(self) -> str:
        kind = "the gradient of " if self.wrt else ""
        return f"{kind}{self.source!r} with {', '.join(self.operands)}"


def irregular(dtype: str, *shape: int, order: Sequence[int] = (), names: str = "") -> Array:
    """Values from -2 to 2, or integers from -9 to 9. `order` starts with the slowest dimension."""
    rng = Random(f"{dtype} {shape} {order}")
    if dtype in FORMATS:
        values = [rng.uniform(-2, 2) for _ in range(prod(shape))]
    else:
        values = rng.choices(range(2) if dtype == "bool" else range(-9, 10), k=prod(shape))
    order = list(order or range(len(shape)))
    strides = [prod(shape[e] for e in order[order.index(d) + 1 :]) for d in range(len(shape))]
    return Array(dtype, np.array(values), shape, strides, list(names))


def vector(dtype: str, values: Sequence[float], axis: int) -> Array:
    """Vectors of different axes broadcast to every combination of their values."""
    return Array(dtype, np.array(values), [len(values), *[1] * axis], [1] * (axis + 1))


FLOAT_EDGES = [0.0, -0.0, 0.1, -0.5, 1.0, -1.0, 2.5, -3.0, 21.0, 1e-40, 1e30, inf, -inf, nan]
INTEGER_EDGES = [0, 1, -1, 2, 3, -3, 7, 64, 127, -128, 40000, 2**31, 2**63 - 1, -(2**63)]
# Gradients are promised only at finite values. These include ties, and the kinks at 0 and 1.
SLOPES = [0.0, 0.3, -0.7, 1.0, -1.0, 2.5]

OPERANDS: dict[str, Operand] = {
    # These are the names that a corpus can use.
    "x": irregular("float32", 3, 4),
    "y": irregular("float32", 3, 4, order=(1, 0)),
    "w": irregular("float32", 4),
    "col": irregular("float32", 3, 1),
    "s": irregular("float32"),
    "t": irregular("float32", 2, 3, 4),
    "img": irregular("float32", 2, 3, 4, 5, order=(0, 2, 3, 1)),
    "rows": irregular("float32", 5, 37),
    "empty": irregular("float32", 0, 4),
    "named": irregular("float32", 2, 3, 4, names="NHW"),
    "per_h": irregular("float32", 3, names="H"),
    "d": irregular("float64", 3, 4),
    "h": irregular("float16", 3, 4),
    "bf": irregular("bfloat16", 3, 4),
    "i": irregular("int32", 3, 4),
    "j": irregular("int64", 4),
    "u": irregular("uint8", 3, 4),
    "m": irregular("bool", 3, 4),
    "edges": vector("float32", FLOAT_EDGES, 0),
    "n": 3,
    "f": 0.1,
    "yes": True,
    # These serve the ops of the manual.
    **{f"{dtype} 0-d": Array(dtype, np.array([3]), [], []) for dtype in DTYPES},
    **{
        f"{dtype} {axis}": vector(dtype, FLOAT_EDGES if dtype in FORMATS else INTEGER_EDGES, axis)
        for dtype in DTYPES
        for axis in range(3)
    },
    **{
        f"{dtype} slopes {axis}": vector(dtype, SLOPES, axis)
        for dtype in FORMATS
        for axis in range(3)
    },
}

# The manual bounds a sum by 40 epsilons of its terms' magnitudes. Nearly all operands are near 1.
SUMS = Tolerance(Bound(40), Bound(40), of_sum=True)
GRADIENTS = replace(SUMS, only_finite=True)
EITHER_ZERO = re.compile("max|min|clamp|relu|hardtanh")


def parse_bound(cell: str) -> Bound:
    return Bound() if cell in ("exact", "-") else Bound(*map(float, cell.split(" or ")))


def operand_choices(parameters: Sequence[str], dtypes: Sequence[str]) -> Iterator[list[str]]:
    """The first operand has each dtype, and the others have the same one or each other form."""
    for dtype in dtypes:
        others = [*(f"{other} 1" for other in dtypes), *(f"{other} 0-d" for other in dtypes)]
        for other in [*others, "n", "f", "yes"] if len(parameters) > 1 else [""]:
            keys = iter([f"{dtype} 0", other, other.replace(" 1", " 2")])
            yield ["bool 2" if name in ("condition", "mask") else next(keys) for name in parameters]


def of_manual(page: Path) -> Iterator[list[Case]]:
    """For each op in the page's tables, a group for its values and one for its gradients."""
    rows = re.findall(
        r"^\| `(\w+)\((.*)\)` \|.*\|.*\| (.*) \| (.*) \| (.*) \|$", page.read_text(), re.M
    )
    assert rows, f"{page} lists no op"
    for op, signature, of_floats, float32, float64 in rows:
        parameters = [name for name in signature.split(", ") if "=" not in name]
        parameters += ["min", "max"] if op == "clamp" else []  # it needs a bound
        source = f"{op}({', '.join(parameters)})"
        if op == "copy":
            source = "copy(input, src.flatten())"  # the result cannot outgrow `input`
        either_zero = bool(EITHER_ZERO.search(op))
        tolerance = Tolerance(parse_bound(float32), parse_bound(float64), either_zero=either_zero)
        choices = operand_choices(parameters, DTYPES)
        yield [Case(source, parameters, operands, tolerance) for operands in choices]
        if of_floats == "same":
            yield [gradient_of(source, parameters, dtype) for dtype in FORMATS]


def gradient_of(source: str, parameters: Sequence[str], dtype: str) -> Case:
    special = {"condition": "bool 2", "mask": "bool 2", "value": f"{dtype} 0-d"}
    axes = iter(range(3))
    operands = [special.get(name) or f"{dtype} slopes {next(axes)}" for name in parameters]
    wrt = [at for at, key in enumerate(operands) if key != "bool 2"]
    return Case(source, parameters, operands, GRADIENTS, wrt)


def of_corpus(corpus: Path) -> Iterator[list[Case]]:
    """A group for each formula. The first corpus describes the format."""
    section: list[str] = []
    for line in corpus.read_text().splitlines():
        if not line or line.startswith("#"):
            continue
        if line.startswith("["):
            section = line.strip("[]").split(", ")
            assert set(section) <= {"exact", "close", "gradients", "devices"}, line
            continue
        source, _, renamed = line.replace(r"\n", "\n").replace(r"\t", "\t").partition("  with ")
        words = dict.fromkeys(re.findall(r"(?<![\w.\"'])\w+\b(?!\()", source))
        bound = dict(re.findall(r"(\w+)=(\w+)", renamed)) or {w: w for w in words if w in OPERANDS}
        operands = [OPERANDS[key] for key in bound.values()]
        floats = [
            at for at, x in enumerate(operands) if isinstance(x, Array) and x.dtype in FORMATS
        ]
        wrt = floats if "gradients" in section else []
        tolerance = SUMS if "close" in section else Tolerance(either_zero=bool(wrt))
        yield [
            Case(source, list(bound), list(bound.values()), tolerance, wrt, "devices" in section)
        ]
