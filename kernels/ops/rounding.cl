/* Rounding to whole numbers, and limiting to a range. */

//! floor: float
INLINE T OP(floor)(T x)
{
    return ROUNDED(floor, floor, x);
}

//! ceil: float
INLINE T OP(ceil)(T x)
{
    return ROUNDED(ceil, ceil, x);
}

//! round: float
INLINE T OP(round)(T x)
{
    return ROUNDED(roundeven, rint, x);
}

//! trunc: float
INLINE T OP(trunc)(T x)
{
    return ROUNDED(trunc, trunc, x);
}

//! frac: float
INLINE T OP(frac)(T x)
{
    return x - OP(trunc)(x);
}

//! maximum: bool integer
INLINE T OP(maximum)(T a, T b)
{
    return a < b ? b : a;
}

//! maximum: float
/* The choice keeps a NaN in a, and is one instruction on x86. A mask of all ones is a NaN too. */
INLINE T OP(maximum)(T a, T b)
{
    return AS(ELEMENT, AS(SIGNED, b > a ? b : a) | (b != b));
}

//! minimum: bool integer
INLINE T OP(minimum)(T a, T b)
{
    return b < a ? b : a;
}

//! minimum: float
INLINE T OP(minimum)(T a, T b)
{
    return AS(ELEMENT, AS(SIGNED, b < a ? b : a) | (b != b));
}

//! fmax: bool integer
INLINE T OP(fmax)(T a, T b)
{
    return OP(maximum)(a, b);
}

//! fmax: float
INLINE T OP(fmax)(T a, T b)
{
    return b > a || a != a ? b : a;
}

//! fmin: bool integer
INLINE T OP(fmin)(T a, T b)
{
    return OP(minimum)(a, b);
}

//! fmin: float
INLINE T OP(fmin)(T a, T b)
{
    return b < a || a != a ? b : a;
}

//! clamp_min: bool integer float
INLINE T OP(clamp_min)(T x, T low)
{
    return OP(maximum)(x, low);
}

//! clamp_max: bool integer float
INLINE T OP(clamp_max)(T x, T high)
{
    return OP(minimum)(x, high);
}

//! clamp: integer float
INLINE T OP(clamp)(T x, T low, T high)
{
    return OP(minimum)(OP(maximum)(x, low), high);
}

//! heaviside: bool integer float
INLINE T OP(heaviside)(T x, T at_zero)
{
    return x == (T)0 ? at_zero : x > (T)0 ? (T)1 : (T)0;
}

//! nan_to_num: float
INLINE T OP(nan_to_num)(T x, T for_nan, T for_highest, T for_lowest)
{
    return x != x ? for_nan : x == INFINITY ? for_highest : x == -INFINITY ? for_lowest : x;
}
