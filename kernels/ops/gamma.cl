/* The logarithm of the gamma function, and its first two derivatives. */

//! lgamma_slope: float32
/* lgamma(2 + t) / t, for |t| up to 1 / 2. */
INLINE T OP(lgamma_slope)(T t)
{
    const T t2 = t * t;
    T p = MUL_ADD(0.0006024948f, t, -0.001300765f);
    p = MUL_ADD(p, t2, MUL_ADD(0.0028661238f, t, -0.0073713297f));
    p = MUL_ADD(p, t2, MUL_ADD(0.020582916f, t, -0.067352705f));
    p = MUL_ADD(p, t, 0.322467f);
    return MUL_ADD(p, t, 0.42278433f);
}

//! lgamma_slope: float64
INLINE T OP(lgamma_slope)(T t)
{
    const T t2 = t * t;
    T p = MUL_ADD(2.9562961300651896e-07, t, -5.789875778671254e-07);
    p = MUL_ADD(p, t2, MUL_ADD(9.02596441457974e-07, t, -1.9765008761011377e-06));
    p = MUL_ADD(p, t2, MUL_ADD(4.39206660461393e-06, t, -9.45537454789408e-06));
    p = MUL_ADD(p, t2, MUL_ADD(2.050396681437233e-05, t, -4.4923927023972095e-05));
    p = MUL_ADD(p, t2, MUL_ADD(9.945787253541476e-05, t, -0.00022315495324377543));
    p = MUL_ADD(p, t2, MUL_ADD(0.0005096695022443903, t, -0.0011927539025979148));
    p = MUL_ADD(p, t2, MUL_ADD(0.0028905103314438366, t, -0.007385551028884398));
    p = MUL_ADD(p, t2, MUL_ADD(0.02058080842777693, t, -0.06735230105319619));
    p = MUL_ADD(p, t, 0.3224670334241132);
    return MUL_ADD(p, t, 0.42278433509846713);
}

//! stirling_tail: float32
/* x times what Stirling's formula leaves out of lgamma(x), in s = 1 / x^2, for x from 8 on. */
INLINE T OP(stirling_tail)(T s)
{
    return MUL_ADD(-0.0027598022f, s, 0.08333324f);
}

//! stirling_tail: float64
INLINE T OP(stirling_tail)(T s)
{
    T p = MUL_ADD(0.0007586486499404397, s, -0.0005937982240413687);
    p = MUL_ADD(p, s, 0.0007936391264446405);
    p = MUL_ADD(p, s, -0.002777777735327306);
    return MUL_ADD(p, s, 0.08333333333328095);
}

//! falling_product: float
/* Multiplies by a - step for each of these steps that leaves at least 3 / 2. */
INLINE T OP(falling_product)(T product, T a, int first, int last)
{
    const T whole = OP(round)(a);
    for (int step = first; step <= last; step++)
        product = whole >= (T)(step + 2) ? product * (a - (T)step) : product;
    return product;
}

//! reflected_lgamma: float
/* lgamma(-a) is -log(a * gamma(a) * |sin(pi * a)| / pi). Up to the limit, the logarithms of those
 * factors can cancel, so it takes a single one of their product. `factor` is that of lgamma. */
INLINE T OP(reflected_lgamma)(T a, T factor, T lgamma_of_a)
{
    const int limit = BY_PRECISION(14, 26);
    const ELEMENT pi = REAL(3.14159265358979323846);
    const T t = a - OP(round)(a);
    const T sine = OP(shifted_sin)(pi * OP(abs)(t), 0) * REAL(0.31830988618379067154);
    const T near = a - t < 2 ? a / factor : a * OP(falling_product)(factor, a, 7, limit - 2);
    const T rest = a < limit ? OP(lgamma_slope)(t) * t : lgamma_of_a;
    return t == 0 ? (T)INFINITY : -OP(log)(sine * (a < limit ? near : a)) - rest;
}

//! lgamma: float
/* Below 8, gamma(a + 1) = a * gamma(a) leads from a to 2 + t, with a factor or a divisor. */
INLINE T OP(lgamma)(T x)
{
    const T a = OP(abs)(x), whole = OP(round)(a), t = a - whole;
    T factor = whole == 0 ? MUL_ADD(a, a, a) : whole == 1 ? a : (T)1;
    factor = OP(falling_product)(factor, a, 1, 6);
    const T logarithm = OP(log)(a < 8 ? factor : a);
    const T reduced = MUL_ADD(OP(lgamma_slope)(t), t, whole < 2 ? -logarithm : logarithm);

    const T inverse = 1 / a, half_log_2pi_over_e = (T)REAL(0.41893853320467274178);
    const T rest = MUL_ADD(OP(stirling_tail)(inverse * inverse), inverse, half_log_2pi_over_e);
    const T y = a < 8 ? reduced : MUL_ADD(a - 0.5f, logarithm - 1, rest);

    /* At -inf and just below 0, the sign of x makes no difference. */
    const MASK negative = x < -0x1p-60f && x > -INFINITY;
    if (ANY(negative))
        return negative ? OP(reflected_lgamma)(a, factor, y) : y;
    return y;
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
    const T reflected = offset == 0 ? (T)NAN : sum - pi / OP(near_tan)(pi * offset);
    return x < 0 ? reflected : sum;
}

//! trigamma: float
/* By the same steps as digamma. */
INLINE T OP(trigamma)(T x)
{
    const T z = x < 0 ? 1 - x : x;
    const int steps = BY_PRECISION(6, 18);
    T sum = (T)0;
    for (int step = 0; step < steps; step++) {
        const T inverse = 1 / (z + step);
        sum = MUL_ADD(inverse, inverse, sum);
    }

    /* The coefficients are the Bernoulli numbers. */
    const T r = 1 / (z + steps), w = r * r;
    T series = MUL_ADD(REAL(5.0) / 66, w, REAL(-1.0) / 30);
    series = MUL_ADD(series, w, REAL(1.0) / 42);
    series = MUL_ADD(series, w, REAL(-1.0) / 30);
    series = MUL_ADD(series, w, REAL(1.0) / 6);
    sum += MUL_ADD(MUL_ADD(series, r, 0.5f), w, r);

    const ELEMENT pi = REAL(3.14159265358979323846);
    const T offset = OP(abs)(x - OP(round)(x));
    const T root = pi / OP(shifted_sin)(pi * offset, 0);
    return x < 0 ? root * root - sum : sum;
}
