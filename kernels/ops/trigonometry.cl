/* Circular and hyperbolic functions. On PoCL, one huge lane spoils the others in the vector forms
 * of sin, cos and tan, so those are never called. */

//! sin: float64
INLINE T OP(sin)(T x)
{
    return LANE_BY_LANE(sin, x);
}

//! cos: float64
INLINE T OP(cos)(T x)
{
    return LANE_BY_LANE(cos, x);
}

//! tan: float
INLINE T OP(tan)(T x)
{
    return LANE_BY_LANE(tan, x);
}

//! asin: float
INLINE T OP(asin)(T x)
{
    return asin(x);
}

//! acos: float
INLINE T OP(acos)(T x)
{
    return acos(x);
}

//! atan: float
INLINE T OP(atan)(T x)
{
    return atan(x);
}

//! atan2: float
INLINE T OP(atan2)(T y, T x)
{
    return atan2(y, x);
}

//! sinh: float
INLINE T OP(sinh)(T x)
{
    return sinh(x);
}

//! cosh: float
INLINE T OP(cosh)(T x)
{
    return cosh(x);
}

//! tanh: float64
INLINE T OP(tanh)(T x)
{
    return tanh(x);
}

//! asinh: float
INLINE T OP(asinh)(T x)
{
    return asinh(x);
}

//! acosh: float
INLINE T OP(acosh)(T x)
{
    return acosh(x);
}

//! atanh: float
INLINE T OP(atanh)(T x)
{
    return atanh(x);
}

//! deg2rad: float
INLINE T OP(deg2rad)(T x)
{
    return x * REAL(0.017453292519943295769);
}

//! rad2deg: float
INLINE T OP(rad2deg)(T x)
{
    return x * REAL(57.295779513082320877);
}
