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

//! sigmoid: float64
INLINE T OP(sigmoid)(T x)
{
    const T small = OP(exp)(-OP(abs)(x));
    return (x < 0 ? small : (T)1) / (1 + small);
}

//! silu: float64
INLINE T OP(silu)(T x)
{
    return x * OP(sigmoid)(x);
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
