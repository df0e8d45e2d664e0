/* Our own float32 maths, in straight vector code that keeps up with memory on a CPU.
 * tools/fit_polynomials.py makes the coefficients.
 *
 * Note [Rounding by addition]: floats near 1.5 * 2^23 are whole numbers, so adding that constant
 * rounds a value to the nearest integer n, and leaves n in the low bits of the sum. If the constant
 * also holds an exponent bias, shifting the sum's bits left by 23 makes 2^n. */

//! limited: float32
/* Keeps NaN. Each line is one instruction on x86. */
INLINE T OP(limited)(T x, ELEMENT low, ELEMENT high)
{
    x = low > x ? (T)low : x;
    return high < x ? (T)high : x;
}

//! minus_octaves: float32
/* x - n * log(2). The first part of the constant is short, so that its product is exact. */
INLINE T OP(minus_octaves)(T x, T n)
{
    return MUL_ADD(n, -1.4286068e-06f, MUL_ADD(n, -0x1.62e4p-1f, x));
}

//! exp_slope: float32
/* (exp(r) - 1) / r, for |r| up to log(2) / 2. */
INLINE T OP(exp_slope)(T r)
{
    T p = MUL_ADD(0.00828907f, r, 0.041898157f);
    p = MUL_ADD(p, r, 0.16667655f);
    p = MUL_ADD(p, r, 0.49999148f);
    return MUL_ADD(p, r, 0.9999997f);
}

//! exp2_slope: float32
/* (2^r - 1) / r, for |r| up to 1 / 2. */
INLINE T OP(exp2_slope)(T r)
{
    T p = MUL_ADD(0.0013269538f, r, 0.009671292f);
    p = MUL_ADD(p, r, 0.05550711f);
    p = MUL_ADD(p, r, 0.24022247f);
    return MUL_ADD(p, r, 0.693147f);
}

//! scaled_up: float32
/* (1 + slope * r) * 2^n, where the low bits of `sum` hold n + 254. The power comes in two halves,
 * so that the result overflows and underflows as it should. */
INLINE T OP(scaled_up)(T slope, T r, T sum)
{
    const WORD first = WORD_OF(sum) >> 1 << 23;
    const WORD second = (WORD_OF(sum) << 23) - first;
    return MUL_ADD(slope, r * AS(float, first), AS(float, first)) * AS(float, second);
}

//! exp: float32
INLINE T OP(exp)(T x)
{
    const float rounder = 0x1.8p23f + 254; /* see Note [Rounding by addition] */
    x = OP(limited)(x, -128, 128);
    const T sum = MUL_ADD(x, M_LOG2E_F, rounder);
    const T r = OP(minus_octaves)(x, sum - rounder);
    return OP(scaled_up)(OP(exp_slope)(r), r, sum);
}

//! exp2: float32
INLINE T OP(exp2)(T x)
{
    const float rounder = 0x1.8p23f + 254;
    x = OP(limited)(x, -180, 180);
    const T sum = x + rounder;
    const T r = x - (sum - rounder);
    return OP(scaled_up)(OP(exp2_slope)(r), r, sum);
}

//! half_expm1: float32
/* (exp(x) - 1) / 2, for x from -20 to 89. Halved, the power of two cannot overflow. */
INLINE T OP(half_expm1)(T x)
{
    const float rounder = 0x1.8p23f + 126;
    const T sum = MUL_ADD(x, M_LOG2E_F, rounder);
    const T r = OP(minus_octaves)(x, sum - rounder);
    T p = MUL_ADD(0.001387065f, r, 0.008366259f);
    p = MUL_ADD(p, r, 0.041667435f);
    p = MUL_ADD(p, r, 0.16666546f);
    p = MUL_ADD(p, r, 0.49999997f);
    const T power = AS(float, WORD_OF(sum) << 23);
    return MUL_ADD(MUL_ADD(p, r * r, r), power, power - 0.5f);
}

//! expm1: float32
INLINE T OP(expm1)(T x)
{
    return OP(abs)(x) < 0x1p-25f ? x : 2 * OP(half_expm1)(OP(limited)(x, -20, 89));
}

//! tanh: float32
INLINE T OP(tanh)(T x)
{
    const T e = OP(half_expm1)(2 * OP(limited)(OP(abs)(x), -INFINITY, 10));
    return AS(float, WORD_OF(e / (e + 1)) | (WORD_OF(x) & SIGN_BIT));
}

//! times_sigmoid: float32
/* With x = n * log(2) + r, sigmoid(x) is 2^n / (2^n + exp(-r)). Both terms are scaled by 2^40, so
 * that they are normal even where the quotient is not. At the lower limit 2^n encodes as 0. */
INLINE T OP(times_sigmoid)(T factor, T x)
{
    const float rounder = 0x1.8p23f + 127 + 40;
    x = OP(limited)(x, -115.75f, 20);
    const T sum = MUL_ADD(x, M_LOG2E_F, rounder);
    const T r = OP(minus_octaves)(x, sum - rounder);
    const T power = AS(float, WORD_OF(sum) << 23);
    return factor * power / MUL_ADD(OP(exp_slope)(-r), r * -0x1p40f, power + 0x1p40f);
}

//! sigmoid: float32
INLINE T OP(sigmoid)(T x)
{
    return OP(times_sigmoid)((T)1, x);
}

//! silu: float32
INLINE T OP(silu)(T x)
{
    return x > 20 ? x : OP(times_sigmoid)(x, x);
}

//! gelu: float32
/* The normal distribution's tail is 2^(a * p(a) - 1), which neither cancels nor divides. At the
 * limit of a the power of two encodes as 0. */
INLINE T OP(gelu)(T x)
{
    const float rounder = 0x1.8p23f + 126;
    const T a = OP(limited)(OP(abs)(x), -INFINITY, 10.446f);
    const T a2 = a * a;
    T p = MUL_ADD(-1.8173944e-06f, a, 2.711553e-05f);
    p = MUL_ADD(p, a2, MUL_ADD(-0.00012769659f, a, -0.00027814176f));
    p = MUL_ADD(p, a2, MUL_ADD(0.0072463867f, a, -0.05261998f));
    p = MUL_ADD(p, a2, MUL_ADD(-0.45916942f, a, -1.1511092f));

    const T sum = MUL_ADD(a, p, rounder);
    const T r = MUL_ADD(a, p, rounder - sum);
    const T power = AS(float, WORD_OF(sum) << 23);
    const T tail = MUL_ADD(OP(exp2_slope)(r), r * power, power);
    return x * (AS(int, x) ? tail : 1 - tail);
}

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

//! erfc: float32
INLINE T OP(erfc)(T x)
{
    const T a = OP(limited)(OP(abs)(x), -INFINITY, 10.1f);
    T p = MUL_ADD(0.032554675f, a, 0.22815157f);
    p = MUL_ADD(p, a, 0.7294541f);
    p = MUL_ADD(p, a, 1.2364562f);
    p = MUL_ADD(p, a, 1);
    T q = MUL_ADD(0.05770095f, a, 0.404415f);
    q = MUL_ADD(q, a, 1.3213363f);
    q = MUL_ADD(q, a, 2.3978777f);
    q = MUL_ADD(q, a, 2.3648357f);
    q = MUL_ADD(q, a, 1);

    /* exp would magnify the rounding error of a * a, so that is put back. */
    const T square = a * a;
    const T ratio = MUL_ADD(p, fma(-a, a, square), p) / q;
    const T tail = OP(exp)(-square) * ratio;
    return x < 0 ? 2 - tail : tail;
}

//! octaves: float32
/* n * 2^23, for the n that puts x / 2^n between sqrt(1/2) and sqrt(2). */
INLINE MASK OP(octaves)(T x)
{
    return AS(int, (WORD_OF(x) - as_uint(M_SQRT1_2_F)) & 0xff800000u);
}

//! log_of_parts: float32
/* The logarithm of 2^n * (1 + f), in the base that the two constants are in. */
INLINE T OP(log_of_parts)(T n, T f, ELEMENT log_of_2, ELEMENT log_of_e)
{
    T p = MUL_ADD(0.08738793f, f, -0.14307724f);
    p = MUL_ADD(p, f, 0.14916356f);
    p = MUL_ADD(p, f, -0.16570313f);
    p = MUL_ADD(p, f, 0.1996224f);
    p = MUL_ADD(p, f, -0.25001776f);
    p = MUL_ADD(p, f, 0.33333945f);
    p = MUL_ADD(p, f, -0.4999999f);
    return MUL_ADD(n, log_of_2, MUL_ADD(p, f * f, f) * log_of_e);
}

//! logarithm: float32
INLINE T OP(logarithm)(T x, ELEMENT log_of_2, ELEMENT log_of_e)
{
    const MASK subnormal = x < FLT_MIN;
    const T normal = subnormal ? x * 0x1p32f : x;
    const MASK octaves = OP(octaves)(normal);
    const T n = CONVERT(float, (octaves >> 23) + (subnormal & -32));
    const T f = AS(float, WORD_OF(normal) - WORD_OF(octaves)) - 1;
    const T y = x < INFINITY ? OP(log_of_parts)(n, f, log_of_2, log_of_e) : x;
    return x == 0 ? (T)(-INFINITY) : x < 0 ? (T)NAN : y;
}

//! log: float32
INLINE T OP(log)(T x)
{
    return OP(logarithm)(x, M_LN2_F, 1);
}

//! log2: float32
INLINE T OP(log2)(T x)
{
    return OP(logarithm)(x, 1, M_LOG2E_F);
}

//! log1p: float32
/* The rounded 1 + x only picks n. Then f = x / 2^n + (1 / 2^n - 1) keeps all the digits of x. */
INLINE T OP(log1p)(T x)
{
    const MASK octaves = OP(octaves)(1 + x);
    const T four_over_power = AS(float, as_uint(4.0f) - WORD_OF(octaves));
    const T f = AS(float, WORD_OF(x) - WORD_OF(octaves)) + MUL_ADD(four_over_power, 0.25f, -1);
    T y = OP(log_of_parts)(CONVERT(float, octaves >> 23), f, M_LN2_F, 1);
    y = x < INFINITY && x != 0 ? y : x;
    return x == -1 ? (T)(-INFINITY) : x < -1 ? (T)NAN : y;
}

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
    if (any(huge)) {
        const VECTOR(ulong) angle = OP(turns)(x) + ((ulong)quarters << 62);
        r = huge ? CONVERT(float, AS(long, angle << 1)) * (M_PI_F * 0x1p-64f) : r;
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
    return AS(float, WORD_OF(OP(shifted_sin)(OP(abs)(x), 0)) ^ (WORD_OF(x) & SIGN_BIT));
}

//! cos: float32
INLINE T OP(cos)(T x)
{
    return OP(shifted_sin)(OP(abs)(x), 1);
}
