"""The element-wise functions."""

from .._operation import Operation
from ._array import Array, Unary, binary, promoted, unary, unwrap
from ._types import Scalar, kind_of


def _by_kind(real: str, complex: str) -> Unary:
    of_real, of_complex = unary(real), unary(complex)

    def function(x: Array, /) -> Array:
        return of_complex(x) if kind_of(unwrap(x).dtype) == "c" else of_real(x)

    return function


abs = unary("{0}.abs()")
bitwise_invert = unary("~{0}")
ceil = unary("{0}.ceil()")
conj = _by_kind("{0}.clone()", "{0}.conj_physical()")
floor = unary("{0}.floor()")
imag = _by_kind("torch.zeros_like({0})", "{0}.imag")
isfinite = unary("{0}.isfinite()")
isinf = unary("{0}.isinf()")
isnan = unary("{0}.isnan()")
logical_not = unary("{0}.logical_not()")
negative = unary("-{0}")
positive = unary("{0}.clone()")
real = unary("{0}.real")
round = _by_kind("{0}.round()", "torch.complex({0}.real.round(), {0}.imag.round())")
sign = _by_kind("torch.where({0}.isnan(), {0}, {0}.sign())", "{0}.sgn()")
signbit = unary("{0}.signbit()")
square = unary("{0}.square()")
trunc = unary("{0}.trunc()")

acos = unary("{0}.acos()", floating=True)
acosh = unary("{0}.acosh()", floating=True)
asin = unary("{0}.asin()", floating=True)
asinh = unary("{0}.asinh()", floating=True)
atan = unary("{0}.atan()", floating=True)
atanh = unary("{0}.atanh()", floating=True)
cos = unary("{0}.cos()", floating=True)
cosh = unary("{0}.cosh()", floating=True)
exp = unary("{0}.exp()", floating=True)
expm1 = unary("{0}.expm1()", floating=True)
log = unary("{0}.log()", floating=True)
log10 = unary("{0}.log10()", floating=True)
log1p = unary("{0}.log1p()", floating=True)
log2 = unary("{0}.log2()", floating=True)
reciprocal = unary("{0}.reciprocal()", floating=True)
sin = unary("{0}.sin()", floating=True)
sinh = unary("{0}.sinh()", floating=True)
sqrt = unary("{0}.sqrt()", floating=True)
tan = unary("{0}.tan()", floating=True)
tanh = unary("{0}.tanh()", floating=True)

add = binary("{0} + {1}")
bitwise_and = binary("{0} & {1}")
bitwise_left_shift = binary("{0} << {1}")
bitwise_or = binary("{0} | {1}")
bitwise_right_shift = binary("{0} >> {1}")
bitwise_xor = binary("{0} ^ {1}")
equal = binary("{0} == {1}")
floor_divide = binary("{0} // {1}")
greater = binary("{0} > {1}")
greater_equal = binary("{0} >= {1}")
less = binary("{0} < {1}")
less_equal = binary("{0} <= {1}")
logical_and = binary("torch.logical_and({0}, {1})")
logical_or = binary("torch.logical_or({0}, {1})")
logical_xor = binary("torch.logical_xor({0}, {1})")
maximum = binary("torch.maximum({0}, {1})")
minimum = binary("torch.minimum({0}, {1})")
multiply = binary("{0} * {1}")
not_equal = binary("{0} != {1}")
subtract = binary("{0} - {1}")

atan2 = binary("torch.atan2({0}, {1})", floating=True)
copysign = binary("torch.copysign({0}, {1})", floating=True)
divide = binary("{0} / {1}", floating=True)
hypot = binary("torch.hypot({0}, {1})", floating=True)
logaddexp = binary("torch.logaddexp({0}, {1})", floating=True)
nextafter = binary("torch.nextafter({0}, {1})", floating=True)

_where = Operation("torch.where({all})").function()


def where(condition: Array, x1: Array | Scalar, x2: Array | Scalar, /) -> Array:
    return Array(_where(unwrap(condition).bool(), *promoted(x1, x2)))


def clip(
    x: Array, /, min: Array | Scalar | None = None, max: Array | Scalar | None = None
) -> Array:
    """The result has the dtype of x, whatever the bounds have."""
    clipped = positive(x) if min is None else maximum(x, min)
    return Array((clipped if max is None else minimum(clipped, max)).tensor.to(x.dtype))
