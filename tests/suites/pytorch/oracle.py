"""Evaluates the expression language with PyTorch, and says where its answer does not bind us."""

import os
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

# PyTorch's vector code differs between processors and from its own scalar code at the extremes.
os.environ["ATEN_CPU_CAPABILITY"] = "default"

import torch  # noqa: E402
import torch.nn.functional as F  # noqa: E402

warnings.simplefilter("ignore")  # named tensors and uint8 conditions warn at every call
torch.set_num_threads(1)
# Through oneDNN, the gelu of infinity would be NaN for some sizes and infinite for others.
torch.backends.mkldnn.enabled = False


def words(text: str) -> list[str]:
    return text.split()


# In the order of clb_dtype.
DTYPE_NAMES = words(
    "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64"
)
DTYPES = [getattr(torch, name) for name in DTYPE_NAMES]
WIDE_UNSIGNED = DTYPES[2:5]  # PyTorch has hardly any ops on these
USUAL_DTYPES = [dtype for dtype in DTYPES if dtype not in WIDE_UNSIGNED]
HALVES = [torch.float16, torch.bfloat16]

UNARY = words("""
    neg abs sign signbit reciprocal square sqrt rsqrt exp exp2 expm1 log log2 log10 log1p logit
    erf erfc lgamma sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh deg2rad rad2deg
    floor ceil round trunc frac nan_to_num isnan isinf isfinite logical_not bitwise_not relu
    leaky_relu elu gelu gelu_tanh silu sigmoid softplus hardtanh hardswish mish
""")
BINARY = words("""
    add sub mul div floor_divide trunc_divide remainder fmod pow copysign logaddexp xlogy hypot
    nextafter ldexp atan2 maximum minimum fmax fmin clamp_min clamp_max heaviside eq ne lt le gt
    ge isclose logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor
    bitwise_left_shift bitwise_right_shift copy
""")
TERNARY = ["clamp", "lerp", "addcmul", "addcdiv"]
DIVISIONS = ["floor_divide", "trunc_divide", "remainder", "fmod"]
EXACT = DTYPE_NAMES + words("""
    add sub mul remainder fmod neg abs sign copysign square nextafter floor ceil round trunc frac
    maximum minimum fmax fmin clamp clamp_min clamp_max heaviside nan_to_num where masked_fill
    relu leaky_relu hardtanh copy fill
""")
CANCELLING = words("logaddexp logit lgamma gelu gelu_tanh lerp addcmul addcdiv")
REFUSALS = (RuntimeError, TypeError, IndexError, ValueError, AttributeError)

# PyTorch rounds these to a half type at several steps, and rounds a number in these others.
_STEPWISE_IN_HALF = words("floor_divide trunc_divide ldexp logit xlogy addcmul addcdiv isclose")
_WITH_NUMBERS = words("add sub mul div remainder fmod pow lerp")

# Calls with options, masks or special numbers, over the tensors a, b and c.
VARIANTS = [
    *(f"pow(a, {exponent})" for exponent in (0, 1, 2, 3, 5, -1, -2, 0.5, -0.5, 2.5)),
    "pow(2, a)",
    "logit(a, 0.125)",
    "clamp(a, None, 2)",
    "clamp(a, 1)",
    "clamp(a, 3, 1)",
    "lerp(a, b, 0.25)",
    "addcmul(a, b, c, value=3)",
    "addcdiv(a, b, c, value=-0.5)",
    "nan_to_num(a, 1, 2, 3)",
    "isclose(a, b, 0.5, 0.25, True)",
    "isclose(a, b, 0, 0)",
    "where(a > 0, b, 2)",
    "masked_fill(a, b > 0, 7)",
    "leaky_relu(a, 0.25)",
    "elu(a, 2)",
    "softplus(a, 2, 5)",
    "hardtanh(a, 1, 3)",
    "fill(a, 3)",
]


def name_of(dtype: Any) -> str:
    return DTYPE_NAMES[DTYPES.index(dtype)]


def _cast(dtype: Any) -> Callable[[Any], Any]:
    return lambda x: x.to(dtype)


def _method(name: str) -> Callable[..., Any]:
    return lambda x, *args, **options: getattr(x, name)(*args, **options)


_ACTIVATIONS = "leaky_relu elu gelu silu softplus hardtanh hardswish mish softmax log_softmax"
_FUNCTIONS: dict[str, Any] = {
    **{name: value for name, value in vars(torch).items() if callable(value)},
    **{name: getattr(F, name) for name in _ACTIVATIONS.split()},
    **{name: _method(name) for name in ("expand", "contiguous", "sum_to_size")},
    **{name_of(dtype): _cast(dtype) for dtype in DTYPES},
    "trunc_divide": lambda a, b: torch.div(a, b, rounding_mode="trunc"),
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "copy": lambda x, source: x.clone().copy_(source),
    "inf": float("inf"),
    "nan": float("nan"),
}


def evaluate(text: str, values: Mapping[str, Any]) -> Any:
    """The value of one expression, written by these tests, over the named values."""
    return eval(text, _FUNCTIONS, dict(values))


def substitute(text: str, **names: str) -> str:
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)


def is_inconclusive(error: Exception) -> bool:
    """Whether PyTorch only lacks an overload, or refuses what docs/semantics.md allows."""
    allowed = "|".join(
        [
            "without overflow",
            "output with shape .* doesn't match",  # isclose with equal_nan forgets to broadcast
        ]
    )
    return isinstance(error, TypeError | AttributeError) or bool(re.search(allowed, str(error)))


def widened_answer(text: str, values: Mapping[str, Any]) -> Any:
    """PyTorch's result, but with half types computed in float32 and rounded once."""
    dtype = evaluate(text, values).dtype
    widened = {name: x.float() if x.dtype in HALVES else x for name, x in values.items()}
    return evaluate(text, widened).to(dtype)


def edge_values(dtype: Any) -> Any:
    """Values that find faults, the most telling first."""
    if dtype == torch.bool:
        return torch.tensor([False, True])
    if not dtype.is_floating_point:
        info = torch.iinfo(dtype)
        values = [0, 1, info.max, info.min or 200, 3, -1, -7, 2, 7, info.bits - 1, info.bits, 100]
        return torch.tensor([value for value in values if value >= info.min], dtype=dtype)
    info = torch.finfo(dtype)
    inf, nan, least = float("inf"), float("nan"), info.tiny * info.eps
    reals = [0.0, 0.75, -2.5, inf, nan, info.max, -0.0, 1, -1, -inf, least, 3, -info.max, 0.1]
    reals += [-least, info.tiny, 0.5, -0.5, 1.5, 2, 2.5, -3, 1 - info.eps, 1 + info.eps, 1e-4]
    reals += [-0.3, 7.25, -9.5, 19.5, 21, 88, -88, -100, 700, -700, 12345]
    return torch.tensor(reals, dtype=torch.float64).to(dtype)


def _split(call: str, values: Mapping[str, Any]) -> tuple[str, list[Any], dict[str, Any]]:
    op, _, rest = call.partition("(")
    args, options = evaluate(f"(lambda *args, **options: (args, options))({rest}", values)
    return op, list(args), options


def _divide_integers(op: str, a: Any, b: Any) -> tuple[Any, Any]:
    """PyTorch raises for a divisor of 0, and can crash on the lowest integer by -1."""
    dtype = torch.result_type(a, b)
    a_in, b_in = torch.as_tensor(a).to(dtype), torch.as_tensor(b).to(dtype)
    unsafe = (b_in == 0) | ((a_in == torch.iinfo(dtype).min) & (b_in == -1) & dtype.is_signed)
    return _FUNCTIONS[op](a_in, torch.where(unsafe, torch.ones_like(b_in), b_in)), unsafe


def _outside(x: Any, dtype: Any) -> Any:
    """Where a cast is undefined."""
    if not x.is_floating_point() or dtype.is_floating_point or dtype == torch.bool:
        return torch.tensor(False)
    info = torch.iinfo(dtype)
    return ~((x.double() > float(info.min - 1)) & (x.double() < float(info.max + 1)))


def _round_once(op: str, args: list[Any], options: dict[str, Any], half: Any) -> Any:
    """The op in float32. Numbers keep that precision, and so does a 0-d divisor."""

    def widen(index: int, x: Any) -> Any:
        if not torch.is_tensor(x):
            return x
        spared = x.dim() == 0 and index == 1 and op in ("mul", "div", *DIVISIONS[:2])
        return x.float() if spared else x.to(half).float()

    result = _FUNCTIONS[op](*(widen(i, x) for i, x in enumerate(args)), **options)
    return result.to(half) if result.is_floating_point() else result


def binding_answer(call: str, values: Mapping[str, Any]) -> tuple[Any, Any]:
    """PyTorch's result of one op, and a mask of the elements that docs/semantics.md overrules."""
    op, args, options = _split(call, values)
    if op in DIVISIONS:
        dtype = torch.result_type(*args)
        if not dtype.is_floating_point and dtype != torch.bool:
            return _divide_integers(op, *args)
    if (
        op == "clamp"
        and all(x is not None for x in args)
        and len({torch.is_tensor(x) for x in args[1:]}) > 1
    ):
        raise TypeError("beside a number, PyTorch takes a 0-d bound for a number too")
    result = _FUNCTIONS[op](*args, **options)
    if op == "ldexp":  # PyTorch takes the power in the exponent's dtype, however narrow
        result = _FUNCTIONS[op](args[0], args[1].to(result.dtype))

    half = args[0].dtype if op == "isclose" else result.dtype
    with_number = op in _WITH_NUMBERS and not all(map(torch.is_tensor, args))
    is_root = op == "pow" and not torch.is_tensor(args[1]) and abs(args[1]) == 0.5
    if half in HALVES and (op in _STEPWISE_IN_HALF or with_number) and not is_root:
        result = _round_once(op, args, options, half)

    overruled = torch.tensor(False)
    if op in DTYPE_NAMES or op == "copy":
        overruled = _outside(args[-1], result.dtype)
    if op == "lerp":  # its product overflows in PyTorch's scalar code, but not in its vector code
        overruled = result.isinf() & args[0].isfinite()
    return result, overruled
