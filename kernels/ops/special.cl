/* The error function and the gamma function. */

//! erf: float32
INLINE T OP(erf)(T x)
{
    const T s = x * x;
    T p = MUL_ADD(1.7511654e-06f, s, 0.00028560602f);
    p = MUL_ADD(p, s, 0.004390836f);
    p = MUL_ADD(p, s, 0.05464521f);
    p = MUL_ADD(p, s, 0.20677227f);
    p = MUL_ADD(p, s, 1.1283791f);
    T q = MUL_ADD(3.502889e-05f, s, 0.001289016f);
    q = MUL_ADD(q, s, 0.016236389f);
    q = MUL_ADD(q, s, 0.12062927f);
    q = MUL_ADD(q, s, 0.51657885f);
    q = MUL_ADD(q, s, 1);
    return OP(limited)(s > 15 ? x : x * p / q, -1, 1);
}

//! erf: float64
INLINE T OP(erf)(T x)
{
    const T s = x * x, s2 = s * s;
    T p = MUL_ADD(-7.678609308007204e-10, s, 1.365467962843375e-08);
    p = MUL_ADD(p, s2, MUL_ADD(-1.6192726254823023e-07, s, 1.6445276074813624e-06));
    p = MUL_ADD(p, s2, MUL_ADD(-1.4924554746891166e-05, s, 0.00012055284969905627));
    p = MUL_ADD(p, s2, MUL_ADD(-0.0008548325626847434, s, 0.005223977599477443));
    p = MUL_ADD(p, s2, MUL_ADD(-0.026866170642257416, s, 0.11283791670938488));
    p = MUL_ADD(p, s, -0.37612638903183365);
    p = MUL_ADD(p, s, 0.12837916709551256);
    return s < 1 ? MUL_ADD(p, x, x) : OP(times_sign)(1 - OP(erfc)(OP(abs)(x)), x);
}

//! scaled_erfc: float32
/* erfc(a) * exp(a^2) * (1 + excess), from 0 to where erfc underflows. */
INLINE T OP(scaled_erfc)(T a, T excess)
{
    T p = MUL_ADD(0.032554675f, a, 0.22815157f);
    p = MUL_ADD(p, a, 0.7294541f);
    p = MUL_ADD(p, a, 1.2364562f);
    p = MUL_ADD(p, a, 1);
    T q = MUL_ADD(0.05770095f, a, 0.404415f);
    q = MUL_ADD(q, a, 1.3213363f);
    q = MUL_ADD(q, a, 2.3978777f);
    q = MUL_ADD(q, a, 2.3648357f);
    q = MUL_ADD(q, a, 1);
    return MUL_ADD(p, excess, p) / q;
}

//! scaled_erfc: float64
INLINE T OP(scaled_erfc)(T a, T excess)
{
    const T a2 = a * a;
    T p = MUL_ADD(6.227752679236288e-05, a, 0.001185401346487059);
    p = MUL_ADD(p, a2, MUL_ADD(0.011045211654586523, a, 0.06517932946878882));
    p = MUL_ADD(p, a2, MUL_ADD(0.26643430262727263, a, 0.7797071038092791));
    p = MUL_ADD(p, a2, MUL_ADD(1.6337630629648077, a, 2.3732884948594486));
    p = MUL_ADD(p, a, 2.190273119859356);
    p = MUL_ADD(p, a, 1);
    T q = MUL_ADD(0.00011038404218834161, a, 0.0021010691813991298);
    q = MUL_ADD(q, a2, MUL_ADD(0.019632319955644118, a, 0.11657788797631098));
    q = MUL_ADD(q, a2, MUL_ADD(0.481975881151259, a, 1.4387079329731571));
    q = MUL_ADD(q, a2, MUL_ADD(3.1222412982018275, a, 4.84239300905262));
    q = MUL_ADD(q, a2, MUL_ADD(5.1179865982936965, a, 3.3186522869548596));
    q = MUL_ADD(q, a, 1);
    return MUL_ADD(p, excess, p) / q;
}

//! erfc: float
INLINE T OP(erfc)(T x)
{
    const T a = OP(limited)(OP(abs)(x), -INFINITY, BY_WIDTH(10.1f, 27.3));

    /* exp would magnify the rounding error of a * a, so that is put back. */
    const T square = a * a;
    const T tail = OP(exp)(-square) * OP(scaled_erfc)(a, OP(exact_mul_add)(-a, a, square));
    return x < 0 ? 2 - tail : tail;
}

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

//! lgamma: float
/* Below 8, gamma(a + 1) = a * gamma(a) leads from a to 2 + t, with a factor or a divisor. */
INLINE T OP(lgamma)(T x)
{
    const T a = OP(abs)(x), t = a - ((a + ROUNDER) - ROUNDER), whole = a - t;
    T factor = whole == 0 ? MUL_ADD(a, a, a) : whole == 1 ? a : (T)1;
    for (int step = 1; step <= 6; step++)
        factor = whole >= (T)(step + 2) ? factor * (a - (T)step) : factor;
    const T logarithm = OP(log)(a < 8 ? factor : a);
    const T reduced = MUL_ADD(OP(lgamma_slope)(t), t, whole < 2 ? -logarithm : logarithm);

    const T inverse = 1 / a, half_log_2pi_over_e = (T)REAL(0.41893853320467274178);
    const T rest = MUL_ADD(OP(stirling_tail)(inverse * inverse), inverse, half_log_2pi_over_e);
    const T y = a < 8 ? reduced : MUL_ADD(a - 0.5f, logarithm - 1, rest);

    /* At -inf and just below 0, where Mesa is wrong, the sign of x makes no difference. */
    const MASK negative = x < -0x1p-60f && x > -INFINITY;
    if (any(negative))
        return negative ? LANE_BY_LANE(lgamma, x) : y;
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
    const T reflected = offset == 0 ? (T)NAN : sum - pi / OP(tan)(pi * offset);
    return x < 0 ? reflected : sum;
}
