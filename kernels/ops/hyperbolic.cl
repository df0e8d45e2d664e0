/* The hyperbolic functions and their inverses. */

//! quarter_expm1: float
/* (exp(|x|) - 1) / 4. It stops growing, still finite, just after sinh and cosh overflow. */
INLINE T OP(quarter_expm1)(T x)
{
    return OP(shrunk_expm1)(OP(limited)(OP(abs)(x), -INFINITY, BY_PRECISION(89.5f, 710.6)), 2);
}

//! sinh: float
/* With e = exp(x) - 1, it is (e + e / (e + 1)) / 2, which does not cancel. */
INLINE T OP(sinh)(T x)
{
    const T q = OP(quarter_expm1)(x), moderate = OP(limited)(q, -INFINITY, 0x1p60f);
    const T y = MUL_ADD(q, 2, OP(close_quotient)(moderate, MUL_ADD(moderate, 2, 0.5f)));
    return OP(abs)(x) < 0x1p-28f ? x : OP(times_sign)(y, x);
}

//! cosh: float
/* Likewise it is 1 + e * e / (e + 1) / 2. */
INLINE T OP(cosh)(T x)
{
    const T q = OP(quarter_expm1)(x), moderate = OP(limited)(q, -INFINITY, 0x1p60f);
    return MUL_ADD(q, 2, 1 - moderate / MUL_ADD(moderate, 2, 0.5f));
}

//! tanh: float
INLINE T OP(tanh)(T x)
{
    const T e = OP(shrunk_expm1)(2 * OP(limited)(OP(abs)(x), -INFINITY, BY_PRECISION(10, 20)), 1);
    return OP(times_sign)(e / (e + 1), x);
}

//! log1p_or_asymptote: float
/* log1p(excess), unless a is huge. Then its square may overflow, and the answer is log(2 * a). */
INLINE T OP(log1p_or_asymptote)(T excess, T a)
{
    const T y = OP(log1p)(a > 0x1p60f ? a : excess);
    return a > 0x1p60f ? y + REAL(0.69314718055994530942) : y;
}

//! asinh: float
INLINE T OP(asinh)(T x)
{
    const T a = OP(abs)(x), excess = a + a * a / (1 + OP(sqrt)(MUL_ADD(a, a, 1)));
    return OP(times_sign)(OP(log1p_or_asymptote)(excess, a), x);
}

//! acosh: float
INLINE T OP(acosh)(T x)
{
    const T t = x - 1, excess = t + OP(close_root)(MUL_ADD(t, t, t + t));
    return x < 1 ? (T)NAN : OP(log1p_or_asymptote)(excess, x);
}

//! atanh: float
INLINE T OP(atanh)(T x)
{
    const T a = OP(abs)(x), y = 0.5f * OP(log1p)(2 * MUL_ADD(a, a / (1 - a), a));
    return a > 1 ? (T)NAN : OP(times_sign)(y, x);
}
