/* The circular functions and their inverses. The notes are in precision.cl. */

//! turns: float32
/* The fraction of x / 2pi, times 2^64, for x from 2^17 on (Payne and Hanek). Of 1 / 2pi it needs
 * only the 96 bits after those that multiply x into whole turns. */
INLINE VECTOR(ulong) OP(turns)(T x)
{
    typedef VECTOR(ulong) wide;
    const wide w0 = 0x0000000028be60dbul, w1 = 0x9391054a7f09d5f4ul;
    const wide w2 = 0x7d4d377036d8a566ul, w3 = 0x4f10e4107f9458eaul;
    const wide skipped = CONVERT(ulong, (WORD_OF(x) >> 23) - 118u), shift = skipped & 63ul;
    const wide a = skipped < 64ul ? w0 : skipped < 128ul ? w1 : w2;
    const wide b = skipped < 64ul ? w1 : skipped < 128ul ? w2 : w3;
    const wide c = skipped < 64ul ? w2 : w3;
    const wide high = a << shift | b >> 1 >> (63ul - shift);
    const wide low = (b << shift | c >> 1 >> (63ul - shift)) >> 32;
    const wide digits = CONVERT(ulong, (WORD_OF(x) & 0x7fffffu) | 0x800000u);
    return digits * high + (digits * low >> 32);
}

//! far_angle: float32
/* Of a fraction of a turn, times 2^64, what exceeds the nearest half turn. AVX2 converts that
 * element by element: see Note [Rare scalar code]. */
GENERATED_ONCE T OP(far_angle)(VECTOR(ulong) turns)
{
    return CONVERT(float, AS(long, turns << 1)) * (M_PI_F * 0x1p-64f);
}

//! shifted_sin: float32
/* sin(x + quarters * pi / 2), for x of at least 0. Each half turn taken off flips the sign. */
INLINE T OP(shifted_sin)(T x, int quarters)
{
    const float rounder = 0x1.8p23f, shift = 0.5f * quarters;
    const T sum = MUL_ADD(x, M_1_PI_F, shift) + rounder;
    const T n = sum - rounder - shift;
    T r = fma(n, (T)(-3.1415927f), x); /* pi in three parts, whose products must not be rounded */
    r = fma(n, (T)8.742278e-08f, r);
    r = fma(n, (T)3.430249e-15f, r);
    WORD sign = WORD_OF(sum) << 31;

    const MASK huge = x >= 0x1p17f && x < INFINITY;
    if (ANY(huge)) {
        const VECTOR(ulong) angle = OP(turns)(x) + ((ulong)quarters << 62);
        r = huge ? OP(far_angle)(angle) : r;
        sign = huge ? CONVERT(uint, (angle + (1ul << 62)) >> 63) << 31 : sign;
    }

    const T s = r * r;
    T p = MUL_ADD(2.5995016e-06f, s, -0.00019806849f);
    p = MUL_ADD(p, s, 0.00833303f);
    p = MUL_ADD(p, s, -0.16666658f);
    return AS(float, WORD_OF(OP(limited)(MUL_ADD(p * s, r, r), -1, 1)) ^ sign);
}

//! sin: float32
INLINE T OP(sin)(T x)
{
    return OP(times_sign)(OP(shifted_sin)(OP(abs)(x), 0), x);
}

//! cos: float32
INLINE T OP(cos)(T x)
{
    return OP(shifted_sin)(OP(abs)(x), 1);
}

//! sin_tail: float32
/* (sin(r) - r) / r^3, in s = r^2, for |r| up to 0.8. */
INLINE T OP(sin_tail)(T s)
{
    T p = MUL_ADD(-0.0001950554f, s, 0.008332095f);
    return MUL_ADD(p, s, -0.16666654f);
}

//! sin_tail: float64
INLINE T OP(sin_tail)(T s)
{
    T p = MUL_ADD(1.5889843610535475e-10, s, -2.505063870035952e-08);
    p = MUL_ADD(p, s, 2.755731293353896e-06);
    p = MUL_ADD(p, s, -0.00019841269827637314);
    p = MUL_ADD(p, s, 0.008333333333319726);
    return MUL_ADD(p, s, -0.1666666666666662);
}

//! cos_tail: float32
/* (cos(r) - 1 + r^2 / 2) / r^4, likewise. */
INLINE T OP(cos_tail)(T s)
{
    T p = MUL_ADD(2.4412086e-05f, s, -0.001388713f);
    return MUL_ADD(p, s, 0.04166664f);
}

//! cos_tail: float64
INLINE T OP(cos_tail)(T s)
{
    T p = MUL_ADD(-1.135427495068323e-11, s, 2.0875618846479157e-09);
    p = MUL_ADD(p, s, -2.7557313579033623e-07);
    p = MUL_ADD(p, s, 2.4801587286786695e-05);
    p = MUL_ADD(p, s, -0.0013888888888869775);
    return MUL_ADD(p, s, 0.041666666666666574);
}

//! beyond_reach: float
/* Where x is finite, but too large for quarter_turns. */
INLINE MASK OP(beyond_reach)(T x)
{
    return OP(abs)(x) >= BY_PRECISION(0x1p17f, 0x1p44) && OP(abs)(x) < INFINITY;
}

//! quarter_turns: float
/* With x = n * pi / 2 + r, gives the sine and cosine of r, and a word whose low bits are n's. */
INLINE WORD OP(quarter_turns)(T *sine, T *cosine, T x)
{
    const T sum = MUL_ADD(x, REAL(0.63661977236758134308), ROUNDER), n = sum - ROUNDER;
    T r = OP(exact_mul_add)(n, (T)BY_PRECISION(-1.5707964f, -1.5707963267948966), x);
    r = OP(exact_mul_add)(n, (T)BY_PRECISION(4.371139e-08f, -6.123233995736766e-17), r);
    r = MUL_ADD(n, BY_PRECISION(1.7151245e-15f, 1.4973849048591698e-33), r);

    const T s = r * r;
    *sine = MUL_ADD(OP(sin_tail)(s), r * s, r);
    *cosine = MUL_ADD(MUL_ADD(OP(cos_tail)(s), s, -0.5f), s, 1);
    return WORD_OF(sum);
}

//! shifted_sin: float64
INLINE T OP(shifted_sin)(T x, int quarters)
{
    T sine, cosine;
    const WORD n = OP(quarter_turns)(&sine, &cosine, x) + (ulong)quarters;
    return OP(times_sign)(AS(long, n << 63) < 0 ? cosine : sine, FLOAT_OF(n << 62));
}

//! far_sin: float64
/* Note [Rare scalar code]: it has a function of its own, so that it neither swells the loop nor
 * hides an op that has become scalar by mistake. The test codegen_vectorised looks for those. */
GENERATED_ONCE T OP(far_sin)(T x)
{
    return BY_ELEMENT(sin, x);
}

//! far_cos: float64
GENERATED_ONCE T OP(far_cos)(T x)
{
    return BY_ELEMENT(cos, x);
}

//! far_tan: float
GENERATED_ONCE T OP(far_tan)(T x)
{
    return BY_ELEMENT(tan, x);
}

//! sin: float64
INLINE T OP(sin)(T x)
{
    const T y = OP(times_sign)(OP(shifted_sin)(OP(abs)(x), 0), x);
    if (ANY(OP(beyond_reach)(x)))
        return OP(beyond_reach)(x) ? OP(far_sin)(x) : y;
    return y;
}

//! cos: float64
INLINE T OP(cos)(T x)
{
    const T y = OP(shifted_sin)(OP(abs)(x), 1);
    if (ANY(OP(beyond_reach)(x)))
        return OP(beyond_reach)(x) ? OP(far_cos)(x) : y;
    return y;
}

//! near_tan: float
INLINE T OP(near_tan)(T x)
{
    T sine, cosine;
    const MASK odd = AS(SIGNED, OP(quarter_turns)(&sine, &cosine, OP(abs)(x)) << (BITS - 1)) < 0;
    return OP(times_sign)(OP(close_quotient)(odd ? -cosine : sine, odd ? sine : cosine), x);
}

//! tan: float
INLINE T OP(tan)(T x)
{
    const T y = OP(near_tan)(x);
    if (ANY(OP(beyond_reach)(x)))
        return OP(beyond_reach)(x) ? OP(far_tan)(x) : y;
    return y;
}

//! plus_eighth_turns: float
/* angle + n * pi / 4, for n from 0 to 4. The constant's head is short, so its product is exact. */
INLINE T OP(plus_eighth_turns)(T angle, T n)
{
    angle = MUL_ADD(n, BY_PRECISION(1.5695824e-07f, 3.061616997868383e-17), angle);
    return MUL_ADD(n, BY_PRECISION(0x1.921fbp-1f, 0x1.921fb54442d18p-1), angle);
}

//! asin_tail: float32
/* (asin(t) - t) / t^3, in s = t^2, for |t| up to 1 / 2. */
INLINE T OP(asin_tail)(T s)
{
    T p = MUL_ADD(0.042158306f, s, 0.024184778f);
    p = MUL_ADD(p, s, 0.04546915f);
    p = MUL_ADD(p, s, 0.074953094f);
    return MUL_ADD(p, s, 0.16666752f);
}

//! asin_tail: float64
INLINE T OP(asin_tail)(T s)
{
    const T s2 = s * s;
    T p = MUL_ADD(0.03191181250968221, s, -0.0162236440316962);
    p = MUL_ADD(p, s2, MUL_ADD(0.019527922550149374, s, 0.0065280801913106855));
    p = MUL_ADD(p, s2, MUL_ADD(0.01216919317242148, s, 0.013885237182876717));
    p = MUL_ADD(p, s2, MUL_ADD(0.017359704728636682, s, 0.022371758040955404));
    p = MUL_ADD(p, s2, MUL_ADD(0.030381959138005864, s, 0.04464285682828222));
    p = MUL_ADD(p, s, 0.07500000000337104);
    return MUL_ADD(p, s, 0.16666666666665408);
}

//! lesser_arc: float
/* asin(a) for a up to 1 / 2, and beyond that acos(a), which is 2 * asin(sqrt((1 - a) / 2)). */
INLINE T OP(lesser_arc)(T a)
{
    const T s = a > 0.5f ? MUL_ADD(a, -0.5f, 0.5f) : a * a;
    const T t = a > 0.5f ? 2 * OP(close_root)(s) : a;
    return MUL_ADD(OP(asin_tail)(s), t * s, t);
}

//! asin: float
INLINE T OP(asin)(T x)
{
    const T a = OP(abs)(x), arc = OP(lesser_arc)(a);
    return OP(times_sign)(a > 0.5f ? OP(plus_eighth_turns)(-arc, (T)2) : arc, x);
}

//! acos: float
INLINE T OP(acos)(T x)
{
    const T a = OP(abs)(x), arc = OP(times_sign)(OP(lesser_arc)(a), x);
    return OP(plus_eighth_turns)(a > 0.5f ? arc : -arc, x > 0.5f ? (T)0 : x < -0.5f ? (T)4 : (T)2);
}

//! atan_tail: float32
/* (atan(t) - t) / t^3, in s = t^2, for |t| up to 1 / 2. */
INLINE T OP(atan_tail)(T s)
{
    T p = MUL_ADD(-0.051250435f, s, 0.10155798f);
    p = MUL_ADD(p, s, -0.14174211f);
    p = MUL_ADD(p, s, 0.19994168f);
    return MUL_ADD(p, s, -0.33333233f);
}

//! atan_tail: float64
INLINE T OP(atan_tail)(T s)
{
    const T s2 = s * s;
    T p = MUL_ADD(0.010116771183127166, s, -0.02743484057755388);
    p = MUL_ADD(p, s2, MUL_ADD(0.04186497554239011, s, -0.05122003400885835));
    p = MUL_ADD(p, s2, MUL_ADD(0.058582983853763516, s, -0.06663810540206544));
    p = MUL_ADD(p, s2, MUL_ADD(0.07692073905289037, s, -0.09090896244296691));
    p = MUL_ADD(p, s2, MUL_ADD(0.11111110659620124, s, -0.14285714276385544));
    p = MUL_ADD(p, s, 0.19999999999903106);
    return MUL_ADD(p, s, -0.3333333333333298);
}

//! atan2: float
/* Measures the angle from the nearest axis, or from the diagonal, so that its tangent is small. */
INLINE T OP(atan2)(T y, T x)
{
    const MASK steep = OP(abs)(y) > OP(abs)(x);
    T low = OP(abs)(steep ? x : y), high = OP(abs)(steep ? y : x);
    const T scale = high > 0x1p100f ? (T)0.25f : (T)0x1p24f; /* clear of both ends of the range */
    low *= scale;
    high *= scale;

    const MASK diagonal = low + low > high || low == INFINITY;
    T t = (diagonal ? low - high : low) / (diagonal ? low + high : high);
    t = low == high ? (T)0 : t; /* two zeros or two infinities too */
    const T s = t * t, angle = MUL_ADD(OP(atan_tail)(s), t * s, t);

    T eighths = diagonal ? (T)1 : steep ? (T)2 : (T)0;
    eighths = AS(SIGNED, x) < 0 ? 4 - eighths : eighths;
    const T turned = OP(times_sign)(steep ? -angle : angle, x);
    return OP(times_sign)(OP(plus_eighth_turns)(turned, eighths), y);
}

//! atan: float
INLINE T OP(atan)(T x)
{
    return OP(atan2)(x, (T)1);
}

//! hypot: float
/* Scaled by a power of two, so that the larger square neither overflows nor underflows. */
INLINE T OP(hypot)(T a, T b)
{
    const ELEMENT limit = BY_PRECISION(0x1p40f, 0x1p300);
    const ELEMENT inverse_limit = BY_PRECISION(0x1p-40f, 0x1p-300);
    const T up = (T)BY_PRECISION(0x1p88f, 0x1p600), down = (T)BY_PRECISION(0x1p-88f, 0x1p-600);
    const T high = OP(fmax)(OP(abs)(a), OP(abs)(b));
    const T scale = high > limit ? down : high < inverse_limit ? up : (T)1;
    const T unscale = high > limit ? up : high < inverse_limit ? down : (T)1;
    a *= scale;
    b *= scale;
    return high == INFINITY ? high : OP(close_root)(MUL_ADD(a, a, b * b)) * unscale;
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
