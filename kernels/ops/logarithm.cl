/* Logarithms, and the functions that are made of them. The notes are in precision.cl. */

//! octaves: float
/* n, shifted into the exponent, for the n that puts x / 2^n between sqrt(1/2) and sqrt(2). */
INLINE WORD OP(octaves)(T x)
{
    const T lowest = (T)REAL(0.70710678118654752440);
    return (WORD_OF(x) - WORD_OF(lowest)) >> FRACTION_BITS << FRACTION_BITS;
}

//! octave_count: float32
/* The n of `octaves`, as a float. */
INLINE T OP(octave_count)(WORD octaves)
{
    return CONVERT(float, AS(int, octaves) >> 23);
}

//! octave_count: float64
/* Most CPUs cannot convert a vector of 64-bit integers, so this undoes a rounding by addition. */
INLINE T OP(octave_count)(WORD octaves)
{
    return FLOAT_OF(octaves >> 52 ^ WORD_OF((T)(ROUNDER + 2048))) - (ROUNDER + 2048);
}

//! split_octaves: float
/* The f and n in x = 2^n * (1 + f), for a finite x above 0. */
INLINE T OP(split_octaves)(T *n, T x)
{
    const T normal = OP(normalised)(x);
    const WORD octaves = OP(octaves)(normal);
    *n = OP(octave_count)(octaves) - (x < SMALLEST_NORMAL ? (T)BITS : (T)0);
    return FLOAT_OF(WORD_OF(normal) - octaves) - 1;
}

//! log_of_parts: float32
/* log(2^n * (1 + f)) */
INLINE T OP(log_of_parts)(T n, T f)
{
    T p = MUL_ADD(0.08738793f, f, -0.14307724f);
    p = MUL_ADD(p, f, 0.14916356f);
    p = MUL_ADD(p, f, -0.16570313f);
    p = MUL_ADD(p, f, 0.1996224f);
    p = MUL_ADD(p, f, -0.25001776f);
    p = MUL_ADD(p, f, 0.33333945f);
    p = MUL_ADD(p, f, -0.4999999f);
    return MUL_ADD(n, M_LN2_F, MUL_ADD(p, f * f, f));
}

//! log_of_parts: float64
/* log(1 + f) is 2 * atanh(t / 2), whose first term t equals f - f * t / 2. */
INLINE T OP(log_of_parts)(T n, T f)
{
    const T t = f / MUL_ADD(f, 0.5, 1), s = t * t, s2 = s * s;
    T p = MUL_ADD(4.5152984929491765e-06, s, 1.869394284467743e-05);
    p = MUL_ADD(p, s2, MUL_ADD(8.878692877433707e-05, s, 0.0004340273164812793));
    p = MUL_ADD(p, s2, MUL_ADD(0.002232142870470688, s, 0.012499999999817716));
    p = MUL_ADD(p, s, 0.08333333333333418);
    return MUL_ADD(n, LOG_2_HEAD, f + MUL_ADD(t, MUL_ADD(p, s, -0.5 * f), n * LOG_2_TAIL));
}

//! log_tail: float32
/* (2 * atanh(t / 2) - t - t^3 / 12) / t^5, in s = t^2, for |t| up to 0.3432. */
INLINE T OP(log_tail)(T s)
{
    T p = MUL_ADD(0.0004574123f, s, 0.0022302417f);
    return MUL_ADD(p, s, 0.012500048f);
}

//! log_tail: float64
INLINE T OP(log_tail)(T s)
{
    T p = MUL_ADD(1.0068313734511128e-06, s, 4.045646286611158e-06);
    p = MUL_ADD(p, s, 1.878266505055684e-05);
    p = MUL_ADD(p, s, 8.87782437816881e-05);
    p = MUL_ADD(p, s, 0.0004340277836013134);
    p = MUL_ADD(p, s, 0.0022321428570388252);
    return MUL_ADD(p, s, 0.012500000000000707);
}

//! precise_log: float
/* The head and the tail of log(x), for a finite x above 0; see Note [Heads and tails]. With
 * x = 2^n * (1 + f) and t = f / (1 + f / 2), it is n * log(2) + t + t^3 / 12 + t^5 / 80 + ... */
INLINE T OP(precise_log)(T *tail, T x)
{
    T n;
    const T f = OP(split_octaves)(&n, x);
    const T inverse = 1 / MUL_ADD(f, 0.5f, 1), t = f * inverse;
    const T t_tail = OP(exact_mul_add)(t, -0.5f * f, f - t) * inverse;

    const T s = t * t, cube = s * t;
    const T cube_tail = MUL_ADD(OP(exact_mul_add)(t, t, -s), t, OP(exact_mul_add)(s, t, -cube));
    const T twelfth = (T)REAL(0.083333333333333333333), third_term = cube * twelfth;
    const T series =
        MUL_ADD(OP(log_tail)(s), s, BY_PRECISION(-2.483527e-09f, 4.625929269271485e-18));
    T rest = MUL_ADD(cube_tail, twelfth, OP(exact_mul_add)(cube, twelfth, -third_term));
    rest = MUL_ADD(t_tail, MUL_ADD(s, MUL_ADD(s, 0.0625f, 0.25f), 1), rest);
    rest = MUL_ADD(cube, series, MUL_ADD(n, LOG_2_TAIL, rest));

    const T first = n * LOG_2_HEAD, second = first + t, third = second + third_term;
    rest += ((first - second) + t) + ((second - third) + third_term);
    const T head = third + rest;
    *tail = (third - head) + rest;
    return head;
}

//! log_or_edge: float
/* y where x is finite and above 0, and elsewhere the logarithm of x. */
INLINE T OP(log_or_edge)(T y, T x)
{
    return x == 0 ? (T)(-INFINITY) : x < 0 ? (T)NAN : x < INFINITY ? y : x;
}

//! log: float
INLINE T OP(log)(T x)
{
    T n;
    const T f = OP(split_octaves)(&n, x);
    return OP(log_or_edge)(OP(log_of_parts)(n, f), x);
}

//! log2: float
INLINE T OP(log2)(T x)
{
    T n;
    const T f = OP(split_octaves)(&n, x);
    return OP(log_or_edge)(n + OP(log_of_parts)((T)0, f) * LOG2_OF_E, x);
}

//! log10: float
/* With the extra digits, a power of ten gives a whole number. */
INLINE T OP(log10)(T x)
{
    T tail;
    const T head = OP(precise_log)(&tail, x);
    const T factor = (T)REAL(0.43429448190325182765), product = head * factor;
    T rest = MUL_ADD(tail, factor, OP(exact_mul_add)(head, factor, -product));
    rest = MUL_ADD(head, BY_PRECISION(-1.010305e-08f, 1.098319650216765e-17), rest);
    return OP(log_or_edge)(product + rest, x);
}

//! log1p: float
/* The rounded 1 + x only picks n. Then f = x / 2^n + (1 / 2^n - 1) keeps all the digits of x. */
INLINE T OP(log1p)(T x)
{
    const WORD octaves = OP(octaves)(1 + x);
    const T four_over_power = FLOAT_OF(WORD_OF((T)4) - octaves);
    const T f = FLOAT_OF(WORD_OF(x) - octaves) + MUL_ADD(four_over_power, 0.25f, -1);
    const T y = OP(log_of_parts)(OP(octave_count)(octaves), f);
    return OP(log_or_edge)(x == 0 ? x : y, 1 + x);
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
