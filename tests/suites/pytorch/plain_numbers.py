"""Trials of Python's own names and of arithmetic on plain numbers, judged by Python itself."""

import math
from random import Random
from typing import Any

import generate
import oracle
import torch
from bridge import Context
from compare import require, require_close
from trials import Log, Unsettled

ATOMS = oracle.words("""
    m r flag True False 0 1 2 3 -7 10 255 16777217 (2**53+1) 2**63 (2**64-1) 10**30 -3**200
    0.5 -2.5 0.1 2.675 -0.0 1e10 1e20 -1e300 1e-300
""")
# Only exact functions are here: the C library need not round the others as Python's does.
FORMS = [
    *(f"(a {operator} b)" for operator in oracle.words("+ - * / // % & | ^ < <= == != > >=")),
    *(f"{name}(a)" for name in oracle.words("- + ~ int float bool abs round")),
    *(f"math.{name}(a)" for name in oracle.words("floor ceil trunc fabs isfinite")),
    *(f"round(a, {digits})" for digits in (-25, -1, 0, 1, 2, 301)),
    *(f"(a {operator} {count})" for operator in ("<<", ">>") for count in (1, 33, 70)),
    *("max(a, b)", "min(a, b)", "max([a, b, 1])", "pow(int(a), 3)", "math.fmod(a, b)"),
]
ERRORS = (*oracle.REFUSALS, ArithmeticError)


def _python(text: str, values: Log) -> Any:
    """Unlike oracle.evaluate, it leaves the built-in names to Python."""
    try:
        return eval(text, {"math": math, "torch": torch}, dict(values))
    except ERRORS as error:
        raise Unsettled from error


def _formula(rng: Random, values: Log, depth: int) -> str:
    if depth == 0:
        return f"({rng.choice(ATOMS)})"
    a, b = (_formula(rng, values, rng.randrange(depth)) for _ in range(2))
    text = oracle.substitute(rng.choice(FORMS), a=a, b=b)
    _python(f"float({text})", values)  # the library's integers end where floats do
    return text


def python_numbers(ctx: Context, rng: Random, log: Log) -> None:
    """A number shows its kind in the dtype that it gets alone, and its digits beside a tensor."""
    inputs = {
        "x": torch.ones((), dtype=torch.float64),
        "m": rng.randint(-(2**62), 2**62) >> rng.randrange(62),
        "r": rng.uniform(-2, 2) * 10 ** rng.randint(-3, 20),
        "flag": rng.random() < 0.5,
    }
    text = _formula(rng, inputs, rng.randint(1, 4))
    if isinstance(_python(text, inputs), int) and abs(_python(text, inputs)) >= 2**63:
        text = f"{text} % (2**61 - 1)"
    log.update(text=text, **inputs)
    theirs = _python(text, inputs)
    alone, digits = ctx.evaluate(f"v = {text}; v, x * v", inputs)
    require_close(alone, torch.tensor(theirs))
    require_close(digits, inputs["x"] * theirs)
    if theirs == 0:
        require(digits.signbit().item(), math.copysign(1, theirs) < 0, "sign")


def python_names_beside_tensors(ctx: Context, rng: Random, log: Log) -> None:
    """Python's types as dtypes, torch functions of numbers, and alphas of either sign."""
    dtype = rng.choice([each for each in oracle.USUAL_DTYPES if each not in oracle.HALVES])
    inputs = {name: generate.small_integers(rng, dtype, 5) for name in "xy"}
    inputs["n"] = rng.choice([-3, -1, 0, 1, 2, 100])
    kind = rng.choice(oracle.words("int float bool torch.int torch.float"))
    a, b = rng.choices(oracle.words("n 7 True 0.1 16777217"), k=2)
    text = rng.choice(
        [
            f"x.to({kind})",
            f"x.sum(dtype={kind})",
            f"torch.{rng.choice(oracle.words('add sub mul div floor_divide'))}({a}, {b})",
            f"torch.{rng.choice(['add', 'sub'])}(x, y, alpha={rng.choice(['n', '2', '-2'])})",
        ]
    )
    log.update(text=text, **inputs)
    theirs = _python(text, inputs)
    require_close(ctx.evaluate(text, inputs)[0], theirs)
