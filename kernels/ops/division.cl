/* Quotients and remainders. */

//! div: float
INLINE T OP(div)(T a, T b)
{
#ifdef REFINE_DIVIDE_SQRT
    return OP(rounded_quotient)(a, b);
#else
    return a / b;
#endif
}

//! reciprocal: float
INLINE T OP(reciprocal)(T x)
{
    return OP(div)((T)1, x);
}

//! rounded_quotient: float32
/* A device may divide 2.5 ULP off, which would make trunc(6 / 3) come out as 1. One correction by
 * the exact residual mends that, and leaves a right quotient alone. */
INLINE T OP(rounded_quotient)(T a, T b)
{
    const T quotient = a / b;
#if defined(REFINE_DIVIDE_SQRT) || defined(NO_HARDWARE_FMA)
    const T corrected = quotient + fma(-quotient, b, a) / b;
    const MASK underflows =
        OP(abs)(a) < 0x1p-100f || OP(abs)(b) < FLT_MIN || OP(abs)(quotient) < 0x1p-100f;
    return !underflows && OP(abs)(corrected) < INFINITY ? corrected : quotient;
#else
    return quotient; /* the device rounds it correctly */
#endif
}

//! rounded_quotient: float64
INLINE T OP(rounded_quotient)(T a, T b)
{
    return a / b;
}

//! whole_quotient: uint8 uint16 int8 int16
/* Note [Dividing integers]: no CPU divides vectors of integers, so floats stand in. (a + 1/2) / b
 * has the whole part of a / b, and is further from a whole number than rounding can move it. A
 * divisor that is the same for all points is inverted once. It must not be 0. */
INLINE WORD OP(whole_quotient)(WORD a, WORD b)
{
#if NATIVE
    return CONVERT(UNSIGNED, CONVERT(int, (CONVERT(float, a) + 0.5f) * (1 / CONVERT(float, b))));
#else
    return a / b;
#endif
}

//! large_quotient: uint32 uint64 int32 int64
/* See Note [Rare scalar code]. */
#if NATIVE
GENERATED_ONCE WORD OP(large_quotient)(WORD a, WORD b)
{
    return a / b;
}
#endif

//! whole_quotient: uint32 uint64 int32 int64
/* See Note [Dividing integers]. It converts as in Note [Rounding by addition], both ways. */
INLINE WORD OP(whole_quotient)(WORD a, WORD b)
{
#if NATIVE && defined(cl_khr_fp64)
    const VECTOR(ulong) wide_a = CONVERT(ulong, a), wide_b = CONVERT(ulong, b);
    if (ANY((wide_a | wide_b) >> 48 != 0ul))
        return OP(large_quotient)(a, b);
    const VECTOR(ulong) rounder = AS(ulong, (VECTOR(double))0x1.8p52);
    const VECTOR(double) dividend = (AS(double, wide_a | rounder) - 0x1.8p52) + 0.5;
    const VECTOR(double) inverse = 1 / (AS(double, wide_b | rounder) - 0x1.8p52);
    return CONVERT(UNSIGNED, AS(ulong, (dividend * inverse - 0.5) + 0x1.8p52) - rounder);
#else
    return a / b;
#endif
}

//! trunc_divide: integer
/* On magnitudes, since dividing the lowest integer by -1 is undefined, as dividing by 0 is. A
 * choice of the divisor with `?:` comes out wrong under Oclgrind's optimiser. */
INLINE T OP(trunc_divide)(T a, T b)
{
    const WORD divisor = WORD_OF(OP(abs)(b)) - WORD_OF(b == (T)0);
    const T size = AS(ELEMENT, OP(whole_quotient)(WORD_OF(OP(abs)(a)), divisor));
    return b == (T)0 ? (T)0 : (a ^ b) < (T)0 ? OP(neg)(size) : size;
}

//! trunc_divide: float
INLINE T OP(trunc_divide)(T a, T b)
{
    return OP(trunc)(OP(rounded_quotient)(a, b));
}

//! left_over: integer
INLINE T OP(left_over)(T a, T b, T quotient)
{
    return b == (T)0 ? (T)0 : OP(sub)(a, OP(mul)(quotient, b));
}

//! fmod: integer
INLINE T OP(fmod)(T a, T b)
{
    return OP(left_over)(a, b, OP(trunc_divide)(a, b));
}

//! gcd: integer
/* Euclid's algorithm, on magnitudes that are unsigned so that the lowest integer has one. */
INLINE T OP(gcd)(T a, T b)
{
    WORD kept = WORD_OF(OP(abs)(a)), rest = WORD_OF(OP(abs)(b));
    while (ANY(rest != (WORD)0)) {
        const MASK done = rest == (WORD)0;
        const WORD divisor = done ? (WORD)1 : rest;
        const WORD next = kept - OP(whole_quotient)(kept, divisor) * divisor;
        kept = done ? kept : rest;
        rest = next;
    }
    return AS(ELEMENT, kept);
}

//! significand: float
/* The m from 1 to 2 and the biased e in x = m * 2^e, for a finite x above 0. */
INLINE T OP(significand)(MASK *exponent, T x)
{
    const WORD bits = WORD_OF(OP(normalised)(x));
    *exponent = AS(SIGNED, bits >> FRACTION_BITS) - ((x < SMALLEST_NORMAL) & BITS);
    return FLOAT_OF((bits & ~(WORD)INFINITY_BITS) | WORD_OF((T)1));
}

//! fmod: float
/* Long division of the significands, with as many bits a round as a rounded quotient gets right.
 * Each rest is exact, and smaller than the divisor. The widest gap between two exponents takes 15
 * rounds in float32, and 43 in float64. */
INLINE T OP(fmod)(T a, T b)
{
    const T a_size = OP(abs)(a), b_size = OP(abs)(b);
    const MASK defined = a_size < INFINITY && b_size > 0, divides = defined && a_size >= b_size;
    MASK a_exponent, b_exponent;
    T rest = OP(significand)(&a_exponent, a_size);
    const T divisor = OP(significand)(&b_exponent, b_size), inverse = 1 / divisor;

    const MASK stride = (MASK)BY_PRECISION(19, 49);
    MASK gap = (a_exponent - b_exponent) & divides;
    do {
        const MASK shift = gap > stride ? stride : gap;
        rest *= FLOAT_OF(WORD_OF(shift + EXPONENT_BIAS) << FRACTION_BITS);
        rest = OP(exact_mul_add)(ROUNDER - MUL_ADD(rest, inverse, ROUNDER), divisor, rest);
        gap -= shift;
    } while (ANY(gap > 0));

    rest = rest < 0 ? rest + divisor : rest;
    rest *= FLOAT_OF(WORD_OF(OP(normalised)(b_size)) & (WORD)INFINITY_BITS);
    rest = b_size < SMALLEST_NORMAL ? rest * BY_PRECISION(0x1p-32f, 0x1p-64) : rest;
    return divides ? OP(copysign)(rest, a) : defined ? a : (T)NAN;
}

//! rounded_up: integer float
/* Where truncating and flooring differ, given fmod(a, b). */
INLINE MASK OP(rounded_up)(T rest, T b)
{
    return rest != (T)0 && (rest < (T)0) != (b < (T)0);
}

//! remainder: integer float
INLINE T OP(remainder)(T a, T b)
{
    const T rest = OP(fmod)(a, b);
    return OP(rounded_up)(rest, b) ? OP(add)(rest, b) : rest;
}

//! floor_divide: integer
INLINE T OP(floor_divide)(T a, T b)
{
    const T quotient = OP(trunc_divide)(a, b);
    return OP(rounded_up)(OP(left_over)(a, b, quotient), b) ? OP(sub)(quotient, (T)1) : quotient;
}

//! floor_divide: float
/* Python's rule, which agrees with `remainder`: 1 // 0.1 is 9, where floor(1 / 0.1) is 10. */
INLINE T OP(floor_divide)(T a, T b)
{
    const T rest = OP(fmod)(a, b);
    T quotient = OP(rounded_quotient)(a - rest, b);
    quotient = OP(rounded_up)(rest, b) ? quotient - 1 : quotient;

    T whole = OP(floor)(quotient);
    whole = quotient - whole > 0.5f ? whole + 1 : whole;
    whole = quotient == 0 ? OP(copysign)((T)0, a / b) : whole;
    return b == 0 ? a * OP(copysign)((T)INFINITY, b) : whole;
}
