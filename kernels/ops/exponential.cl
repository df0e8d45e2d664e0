/* Exponentials, and powers of floats. The notes are in precision.cl. */

//! minus_octaves: float
/* x - n * log(2). */
INLINE T OP(minus_octaves)(T x, T n)
{
    return MUL_ADD(n, -LOG_2_TAIL, MUL_ADD(n, -LOG_2_HEAD, x));
}

//! exp_tail: float32
/* (exp(r) - 1 - r) / r^2, for |r| up to log(2) / 2. */
INLINE T OP(exp_tail)(T r)
{
    T p = MUL_ADD(0.001387065f, r, 0.008366259f);
    p = MUL_ADD(p, r, 0.041667435f);
    p = MUL_ADD(p, r, 0.16666546f);
    return MUL_ADD(p, r, 0.49999997f);
}

//! exp_tail: float64
INLINE T OP(exp_tail)(T r)
{
    const T r2 = r * r;
    T p = MUL_ADD(2.506326448716971e-08, r, 2.762592500293465e-07);
    p = MUL_ADD(p, r2, MUL_ADD(2.7557372184887938e-06, r, 2.4801505523131414e-05));
    p = MUL_ADD(p, r2, MUL_ADD(0.00019841269766893605, r, 0.0013888888931455573));
    p = MUL_ADD(p, r2, MUL_ADD(0.008333333333361852, r, 0.04166666666657612));
    p = MUL_ADD(p, r, 0.16666666666666646);
    return MUL_ADD(p, r, 0.5000000000000006);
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

//! exp_slope: float64
INLINE T OP(exp_slope)(T r)
{
    return MUL_ADD(OP(exp_tail)(r), r, 1);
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

//! exp2_slope: float64
INLINE T OP(exp2_slope)(T r)
{
    const T r2 = r * r;
    T p = MUL_ADD(4.438843380685245e-10, r, 7.073233210251307e-09);
    p = MUL_ADD(p, r2, MUL_ADD(1.0178160167351519e-07, r, 1.3215438834674502e-06));
    p = MUL_ADD(p, r2, MUL_ADD(1.525273363371797e-05, r, 0.00015403530449039097));
    p = MUL_ADD(p, r2, MUL_ADD(0.0013333558146546502, r, 0.009618129107601603));
    p = MUL_ADD(p, r2, MUL_ADD(0.05550410866482172, r, 0.24022650695910108));
    return MUL_ADD(p, r, 0.6931471805599453);
}

//! power_halves: float
/* Two factors of 2^n, where the low bits of `sum` hold n and twice the bias. A value that is
 * multiplied by one and then the other overflows and underflows as it should. */
INLINE T OP(power_halves)(T *second, T sum)
{
    const WORD first = WORD_OF(sum) >> 1 << FRACTION_BITS;
    *second = FLOAT_OF((WORD_OF(sum) << FRACTION_BITS) - first);
    return FLOAT_OF(first);
}

//! scaled_up: float
/* (1 + slope * r) * 2^n, with n as in power_halves. */
INLINE T OP(scaled_up)(T slope, T r, T sum)
{
    T second;
    const T first = OP(power_halves)(&second, sum);
    return MUL_ADD(slope, r * first, first) * second;
}

//! exp: float
INLINE T OP(exp)(T x)
{
    const ELEMENT rounder = ROUNDER + 2 * EXPONENT_BIAS; /* see Note [Rounding by addition] */
    x = OP(limited)(x, -EXPONENT_BIAS, EXPONENT_BIAS);
    const T sum = MUL_ADD(x, LOG2_OF_E, rounder);
    const T r = OP(minus_octaves)(x, sum - rounder);
    return OP(scaled_up)(OP(exp_slope)(r), r, sum);
}

//! small_exp: float
/* For an x of up to 80. It gives 0 for a subnormal result, which would slow a CPU down. */
INLINE T OP(small_exp)(T x)
{
    const ELEMENT rounder = ROUNDER + EXPONENT_BIAS;
    const T sum = MUL_ADD(x, LOG2_OF_E, rounder);
    const T r = OP(minus_octaves)(x, sum - rounder);
    const T power = FLOAT_OF(WORD_OF(sum) << FRACTION_BITS);
    return x < BY_PRECISION(-87.3f, -708.3) ? (T)0 : MUL_ADD(OP(exp_slope)(r), r, 1) * power;
}

//! exp2: float
INLINE T OP(exp2)(T x)
{
    const ELEMENT rounder = ROUNDER + 2 * EXPONENT_BIAS;
    x = OP(limited)(x, -1.5f * EXPONENT_BIAS, 1.5f * EXPONENT_BIAS);
    const T sum = x + rounder;
    const T r = x - (sum - rounder);
    return OP(scaled_up)(OP(exp2_slope)(r), r, sum);
}

//! shrunk_expm1: float
/* (exp(x) - 1) / 2^halvings, for an x that leaves the power of two normal. Shrunk, that is still
 * finite where exp(x) only just overflows. */
INLINE T OP(shrunk_expm1)(T x, int halvings)
{
    const ELEMENT rounder = ROUNDER + EXPONENT_BIAS - halvings;
    const T sum = MUL_ADD(x, LOG2_OF_E, rounder);
    const T r = OP(minus_octaves)(x, sum - rounder);
    const T power = FLOAT_OF(WORD_OF(sum) << FRACTION_BITS);
    const ELEMENT shrunk_one = halvings == 1 ? 0.5f : 0.25f;
    return MUL_ADD(MUL_ADD(OP(exp_tail)(r), r * r, r), power, power - shrunk_one);
}

//! expm1: float
INLINE T OP(expm1)(T x)
{
    const T y = 2 * OP(shrunk_expm1)(OP(limited)(x, -40, BY_PRECISION(89, 710)), 1);
    return OP(abs)(x) < BY_PRECISION(0x1p-25f, 0x1p-54) ? x : y;
}

//! ldexp: float
INLINE T OP(ldexp)(T x, T exponent)
{
    return x * OP(exp2)(exponent);
}

//! precise_exp: float
/* exp(head + tail), near enough that a result which is a float comes out exactly. */
INLINE T OP(precise_exp)(T head, T tail)
{
    const ELEMENT rounder = ROUNDER + 2 * EXPONENT_BIAS;
    const T x = OP(limited)(head, -EXPONENT_BIAS, EXPONENT_BIAS);
    const T sum = MUL_ADD(x, LOG2_OF_E, rounder), n = sum - rounder;
    const T large = MUL_ADD(n, -LOG_2_HEAD, x);
    const T small = MUL_ADD(n, -LOG_2_TAIL, x == head ? tail : (T)0);
    const T r = large + small, linear = 1 + r;
    const T lost = MUL_ADD((large - r) + small, linear, (1 - linear) + r);

    T second;
    const T first = OP(power_halves)(&second, sum);
    return (linear + MUL_ADD(OP(exp_tail)(r), r * r, lost)) * first * second;
}

//! pow: float
/* The exponential magnifies the error of its argument, so that has a head and a tail. */
INLINE T OP(pow)(T base, T exponent)
{
    /* An exponent of this size acts as an infinite one does: it is even, and only 1 survives it. */
    const T y = OP(limited)(exponent, -0x1p64f, 0x1p64f);
    const T size = OP(abs)(base);
    T tail;
    const T head = OP(log_or_edge)(OP(precise_log)(&tail, size), size);
    const T product = y * head;
    T power = OP(precise_exp)(product, MUL_ADD(y, tail, OP(exact_mul_add)(y, head, -product)));

    const MASK whole = OP(trunc)(y) == y, odd = whole && OP(trunc)(0.5f * y) != 0.5f * y;
    power = odd ? OP(times_sign)(power, base) : power;
    power = !whole && base < 0 && base > -INFINITY ? (T)NAN : power;
    return y == 0 || base == 1 ? (T)1 : power;
}
