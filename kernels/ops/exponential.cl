/* Exponentials, logarithms and special functions. Most float32 forms are in float32.cl. */

//! exp: float64
INLINE T OP(exp)(T x)
{
    return exp(x);
}

//! exp2: float64
INLINE T OP(exp2)(T x)
{
    return exp2(x);
}

//! expm1: float64
INLINE T OP(expm1)(T x)
{
    return expm1(x);
}

//! log: float64
INLINE T OP(log)(T x)
{
    return log(x);
}

//! log2: float64
INLINE T OP(log2)(T x)
{
    return log2(x);
}

//! log10: float
INLINE T OP(log10)(T x)
{
    return log10(x);
}

//! log1p: float64
INLINE T OP(log1p)(T x)
{
    return log1p(x);
}

//! erf: float64
INLINE T OP(erf)(T x)
{
    return erf(x);
}

//! erfc: float64
INLINE T OP(erfc)(T x)
{
    return erfc(x);
}

//! lgamma: float
/* Mesa is wrong at -inf and just below 0, and PoCL overflows early. One term is enough there. */
INLINE T OP(lgamma)(T x)
{
    const T size = OP(abs)(x), log_size = OP(log)(size);
    const T y = size < 0x1p-60f ? -log_size : x > 0x1p60f ? x * (log_size - 1) : lgamma(x);
    return x == -INFINITY ? size : y;
}

//! ldexp: float
INLINE T OP(ldexp)(T x, T exponent)
{
    return x * OP(exp2)(exponent);
}

//! logaddexp: float
INLINE T OP(logaddexp)(T a, T b)
{
    const T distance = a == b ? (T)0 : OP(abs)(a - b); /* equal infinities are no distance apart */
    return OP(maximum)(a, b) + OP(log1p)(OP(exp)(-distance));
}

//! xlogy: float
INLINE T OP(xlogy)(T x, T y)
{
    return x == 0 && y == y ? (T)0 : x * OP(log)(y);
}

//! logit: float
/* A negative eps stands for none. */
INLINE T OP(logit)(T x, T eps)
{
    const T clamped = x < eps ? eps : x > 1 - eps ? 1 - eps : x;
    const T p = eps < 0 ? x : clamped;

    /* Around 1/2 the odds are near 1, and only their excess over 1 keeps its digits. */
    return p < 0.25f ? OP(log)(p / (1 - p)) : OP(log1p)((2 * p - 1) / (1 - p));
}

//! digamma: float
INLINE T OP(digamma)(T x)
{
    /* Reflect to the positive side, and climb to where the asymptotic series converges. */
    T z = x < 0 ? 1 - x : x;
    T sum = (T)0;
    for (int step = 0; step < 10; step++) {
        sum = z < 10 ? sum - 1 / z : sum;
        z = z < 10 ? z + 1 : z;
    }

    /* The coefficients are B(2k) / 2k, for the Bernoulli numbers B. */
    const T w = 1 / (z * z);
    T series = (T)(REAL(1.0) / 12);
    series = series * w - REAL(691.0) / 32760;
    series = series * w + REAL(1.0) / 132;
    series = series * w - REAL(1.0) / 240;
    series = series * w + REAL(1.0) / 252;
    series = series * w - REAL(1.0) / 120;
    series = series * w + REAL(1.0) / 12;
    sum += OP(log)(z) - 0.5f / z - series * w;

    const ELEMENT pi = REAL(3.14159265358979323846);
    const T offset = x - OP(round)(x);
    const T reflected = offset == 0 ? (T)NAN : sum - pi / OP(tan)(pi * offset);
    return x < 0 ? reflected : sum;
}
