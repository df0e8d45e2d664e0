/* Comparing and choosing. */

//! eq: bool integer float
INLINE BOOL OP(eq)(T a, T b)
{
    return BOOL_OF(a == b);
}

//! ne: bool integer float
INLINE BOOL OP(ne)(T a, T b)
{
    return BOOL_OF(a != b);
}

//! lt: bool integer float
INLINE BOOL OP(lt)(T a, T b)
{
    return BOOL_OF(a < b);
}

//! le: bool integer float
INLINE BOOL OP(le)(T a, T b)
{
    return BOOL_OF(a <= b);
}

//! gt: bool integer float
INLINE BOOL OP(gt)(T a, T b)
{
    return BOOL_OF(a > b);
}

//! ge: bool integer float
INLINE BOOL OP(ge)(T a, T b)
{
    return BOOL_OF(a >= b);
}

//! isnan: float
INLINE BOOL OP(isnan)(T x)
{
    return BOOL_OF(x != x);
}

//! isinf: float
INLINE BOOL OP(isinf)(T x)
{
    return BOOL_OF(OP(abs)(x) == INFINITY);
}

//! isfinite: float
INLINE BOOL OP(isfinite)(T x)
{
    return BOOL_OF(OP(abs)(x) < INFINITY);
}

//! isclose: float
INLINE BOOL OP(isclose)(T a, T b, T rtol, T atol, T equal_nan)
{
    const T distance = OP(abs)(a - b);
    const MASK within = distance < INFINITY && distance <= atol + OP(abs)(rtol * b);
    return BOOL_OF(a == b || within || (equal_nan != 0 && a != a && b != b));
}

//! where: any
INLINE T OP(where)(BOOL condition, T a, T b)
{
    return MASK_OF(condition) ? a : b;
}

//! masked_fill: any
INLINE T OP(masked_fill)(T x, BOOL mask, T value)
{
    return OP(where)(mask, value, x);
}

//! float_order: float
/* An integer that sorts as x does, with both zeros at 0 and every NaN on top. */
INLINE MASK OP(float_order)(T x)
{
    const MASK size = AS(SIGNED, OP(abs)(x));
    const MASK negative = AS(SIGNED, x) >> (BITS - 1);
    return x != x ? AS(SIGNED, ~SIGN_BIT) : (size ^ negative) - negative;
}
