/* The activation functions of neural networks. */

//! relu: integer float
INLINE T OP(relu)(T x)
{
    return x < (T)0 ? (T)0 : x;
}

//! leaky_relu: float
INLINE T OP(leaky_relu)(T x, T negative_slope)
{
    return x > 0 ? x : x * negative_slope;
}

//! elu: float
INLINE T OP(elu)(T x, T alpha)
{
    return x > 0 ? x : OP(expm1)(x) * alpha;
}

//! hardtanh: integer float
INLINE T OP(hardtanh)(T x, T low, T high)
{
    return OP(clamp)(x, low, high);
}

//! hardswish: float
INLINE T OP(hardswish)(T x)
{
    return x * OP(clamp)(x + 3, (T)0, (T)6) / 6;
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

//! sigmoid: float64
INLINE T OP(sigmoid)(T x)
{
    const T small = OP(exp)(-OP(abs)(x));
    return (x < 0 ? small : (T)1) / (1 + small);
}

//! silu: float32
INLINE T OP(silu)(T x)
{
    return x > 20 ? x : OP(times_sigmoid)(x, x);
}

//! silu: float64
INLINE T OP(silu)(T x)
{
    return x * OP(sigmoid)(x);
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

//! gelu: float64
INLINE T OP(gelu)(T x)
{
    return 0.5f * x * OP(erfc)(x * REAL(-0.70710678118654752440));
}

//! gelu_tanh: float
/* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel below 0. */
INLINE T OP(gelu_tanh)(T x)
{
    return x * OP(sigmoid)(
                   x * MUL_ADD(x * x, REAL(0.071354816272600248776), REAL(1.5957691216057307118)));
}

//! softplus: float
INLINE T OP(softplus)(T x, T beta, T threshold)
{
    const T scaled = x * beta;
    const T smooth = OP(relu)(scaled) + OP(log1p)(OP(exp)(-OP(abs)(scaled)));
    return scaled > threshold ? x : smooth / beta;
}

//! mish: float
/* tanh(log(1 + e)) is n / (n + 2) for n = e * (e + 2). From x = 20 on, that rounds to 1. */
INLINE T OP(mish)(T x)
{
    const T e = OP(exp)(x > 20 ? (T)20 : x);
    const T n = e * (e + 2);
    return x * (n / (n + 2));
}
