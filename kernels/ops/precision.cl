/* What our own maths functions are built from. A driver's vector forms of them cannot be trusted
 * (docs/drivers.md), so ours are straight vector code, with no table and no loop on the main path.
 * tools/fit_polynomials.py makes the coefficients.
 *
 * Note [Rounding by addition]: floats near ROUNDER are whole numbers, so adding it rounds a value
 * to the nearest integer n, and leaves n in the low bits of the sum. If the exponent's bias is
 * added too, shifting the sum's bits into the exponent makes 2^n.
 *
 * Note [Heads and tails]: a value that needs more digits than a float has is kept as a sum of a
 * head and a much smaller tail. If |a| >= |b|, then (a - (a + b)) + b is exactly what rounding took
 * from a + b, and exact_mul_add gives the same for a product. */

//! limited: float
/* Keeps NaN. Each line is one instruction on x86. */
INLINE T OP(limited)(T x, ELEMENT low, ELEMENT high)
{
    x = low > x ? (T)low : x;
    return high < x ? (T)high : x;
}

//! times_sign: float
/* Flips the sign of x where `source` has its sign bit set. */
INLINE T OP(times_sign)(T x, T source)
{
    return FLOAT_OF(WORD_OF(x) ^ (WORD_OF(source) & SIGN_BIT));
}

//! upper_half: float
/* x rounded to half of its digits. What is left over fits in the other half. */
INLINE T OP(upper_half)(T x)
{
    const UNSIGNED unit = (UNSIGNED)1 << (FRACTION_BITS / 2 + 1);
    return FLOAT_OF((WORD_OF(x) + unit / 2) & ~(unit - 1));
}

//! exact_mul_add: float
/* a * b + c, which rounds only once if c nearly cancels the product. Without fma it multiplies by
 * halves (Dekker), so the product must be far from overflow and underflow. */
INLINE T OP(exact_mul_add)(T a, T b, T c)
{
#ifdef NO_HARDWARE_FMA
    const T a1 = OP(upper_half)(a), a2 = a - a1, b1 = OP(upper_half)(b), b2 = b - b1;
    const T product = a * b;
    return (product + c) + (a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2);
#else
    return fma(a, b, c);
#endif
}

//! close_quotient: float32
/* a / b, for values of moderate size, without the 2.5 ULP that a device may add to a quotient. */
INLINE T OP(close_quotient)(T a, T b)
{
    const T inverse = 1 / b, quotient = a * inverse;
    return MUL_ADD(OP(exact_mul_add)(-quotient, b, a), inverse, quotient);
}

//! close_quotient: float64
INLINE T OP(close_quotient)(T a, T b)
{
    return a / b;
}

//! close_root: float32
/* The square root of a finite x, without the 3 ULP that a device may add to it. */
INLINE T OP(close_root)(T x)
{
    const T root = OP(sqrt)(x);
    return root + OP(exact_mul_add)(-root, root, x) / MUL_ADD(root, 2, FLT_MIN);
}

//! close_root: float64
INLINE T OP(close_root)(T x)
{
    return OP(sqrt)(x);
}

//! normalised: float
/* x, times 2^BITS if it is subnormal. It must not be negative. */
INLINE T OP(normalised)(T x)
{
    return x < SMALLEST_NORMAL ? x * BY_PRECISION(0x1p32f, 0x1p64) : x;
}
