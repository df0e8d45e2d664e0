"""The Python Array API standard, without its extensions, on any OpenCL device.

    import clbroadcast.array_api as xp

    x = xp.asarray([[1.0, -2.0], [3.0, 4.0]], device="gpu")
    print(xp.mean(xp.abs(x), axis=0))

Where the standard and PyTorch differ, this namespace keeps the standard's rule.
"""

from math import e, inf, nan, pi

from .._dtypes import DType as _DType
from ._array import VERSIONS as _VERSIONS
from ._array import Array, pow, remainder
from ._creation import (
    arange,
    asarray,
    empty,
    empty_like,
    eye,
    from_dlpack,
    full,
    full_like,
    linspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._elementwise import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitwise_and,
    bitwise_invert,
    bitwise_left_shift,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    ceil,
    clip,
    conj,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    exp,
    expm1,
    floor,
    floor_divide,
    greater,
    greater_equal,
    hypot,
    imag,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    nextafter,
    not_equal,
    positive,
    real,
    reciprocal,
    round,
    sign,
    signbit,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
    where,
)
from ._inspection import (
    __array_namespace_info__,
    astype,
    can_cast,
    finfo,
    iinfo,
    isdtype,
    result_type,
)
from ._manipulation import (
    broadcast_arrays,
    broadcast_shapes,
    broadcast_to,
    concat,
    expand_dims,
    flip,
    moveaxis,
    permute_dims,
    repeat,
    reshape,
    roll,
    squeeze,
    stack,
    take,
    take_along_axis,
    tile,
    unstack,
)
from ._reductions import (
    all,
    any,
    argmax,
    argmin,
    count_nonzero,
    cumulative_prod,
    cumulative_sum,
    diff,
    matmul,
    matrix_transpose,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    tensordot,
    var,
    vecdot,
)
from ._sorting import (
    argsort,
    isin,
    nonzero,
    searchsorted,
    sort,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)

__array_api_version__ = _VERSIONS[-1]
newaxis = None

bool = _DType.bool
int8 = _DType.int8
int16 = _DType.int16
int32 = _DType.int32
int64 = _DType.int64
uint8 = _DType.uint8
uint16 = _DType.uint16
uint32 = _DType.uint32
uint64 = _DType.uint64
float32 = _DType.float32
float64 = _DType.float64
complex64 = _DType.complex64
complex128 = _DType.complex128
