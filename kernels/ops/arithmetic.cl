/* Sums, products, roots and signs, and powers of integers. Integers compute as unsigned words,
 * where overflow is defined to wrap. */

//! add: bool
INLINE T OP(add)(T a, T b)
{
    return a | b;
}

//! add: integer
INLINE T OP(add)(T a, T b)
{
    return AS(ELEMENT, WORD_OF(a) + WORD_OF(b));
}

//! add: float
INLINE T OP(add)(T a, T b)
{
    return a + b;
}

//! sub: integer
INLINE T OP(sub)(T a, T b)
{
    return AS(ELEMENT, WORD_OF(a) - WORD_OF(b));
}

//! sub: float
INLINE T OP(sub)(T a, T b)
{
    return a - b;
}

//! mul: bool integer
INLINE T OP(mul)(T a, T b)
{
    return AS(ELEMENT, WORD_OF(a) * WORD_OF(b));
}

//! mul: float
INLINE T OP(mul)(T a, T b)
{
    return a * b;
}

//! term: integer float
INLINE T OP(term)(T a, T b)
{
    return OP(mul)(a, b);
}

//! add_term: integer
INLINE T OP(add_term)(T a, T b, T sum)
{
    return OP(add)(OP(mul)(a, b), sum);
}

//! add_term: float
INLINE T OP(add_term)(T a, T b, T sum)
{
    return MUL_ADD(a, b, sum);
}

//! square: integer float
INLINE T OP(square)(T x)
{
    return OP(mul)(x, x);
}

//! addcmul: integer float
INLINE T OP(addcmul)(T x, T a, T b, T value)
{
    return OP(add)(x, OP(mul)(OP(mul)(value, a), b));
}

//! addcdiv: float
INLINE T OP(addcdiv)(T x, T a, T b, T value)
{
    return x + OP(rounded_quotient)(value * a, b);
}

//! lerp: float
/* Measured from the nearer end, so that weights of 0 and 1 give the ends exactly. */
INLINE T OP(lerp)(T start, T end, T weight)
{
    const MASK near_start = OP(abs)(weight) < 0.5f;
    return fma(near_start ? weight : weight - 1, end - start, near_start ? start : end);
}

//! pow: integer
INLINE T OP(pow)(T base, T exponent)
{
    /* Under a negative exponent only 1 and -1 survive, and for them its parity is enough. */
    const MASK negative = exponent < (T)0;
    const MASK vanishes = negative && OP(abs)(base) != (T)1;
    WORD bits = WORD_OF(negative ? exponent & (T)1 : exponent);
    T power = (T)1;
    for (; ANY(bits != (WORD)0); bits >>= 1) {
        power = (bits & (WORD)1) != (WORD)0 ? OP(mul)(power, base) : power;
        base = OP(mul)(base, base);
    }
    return vanishes ? (T)0 : power;
}

//! sqrt: float32
/* A device's root may be 3 ULP off, and sqrt(49) then truncates to 6. A Newton step mends that. */
INLINE T OP(sqrt)(T x)
{
    const T root = sqrt(x);
#ifdef REFINE_DIVIDE_SQRT
    return x > 0x1p-100f && x < INFINITY ? root + fma(-root, root, x) / (root + root) : root;
#else
    return root;
#endif
}

//! sqrt: float64
INLINE T OP(sqrt)(T x)
{
    return sqrt(x);
}

//! rsqrt: float
INLINE T OP(rsqrt)(T x)
{
    return rsqrt(x);
}

//! neg: integer
INLINE T OP(neg)(T x)
{
    return AS(ELEMENT, (WORD)0 - WORD_OF(x));
}

//! neg: float
INLINE T OP(neg)(T x)
{
    return AS(ELEMENT, WORD_OF(x) ^ SIGN_BIT);
}

//! abs: unsigned
INLINE T OP(abs)(T x)
{
    return x;
}

//! abs: signed
INLINE T OP(abs)(T x)
{
    return x < (T)0 ? OP(neg)(x) : x;
}

//! abs: float
INLINE T OP(abs)(T x)
{
    return AS(ELEMENT, WORD_OF(x) & ~SIGN_BIT);
}

//! sign: unsigned
INLINE T OP(sign)(T x)
{
    return x != (T)0 ? (T)1 : (T)0;
}

//! sign: signed float
INLINE T OP(sign)(T x)
{
    return x > (T)0 ? (T)1 : x < (T)0 ? (T)(-1) : (T)0;
}

//! signbit: signed float
INLINE BOOL OP(signbit)(T x)
{
    return BOOL_OF(AS(SIGNED, x) < (MASK)0);
}

//! copysign: float
INLINE T OP(copysign)(T magnitude, T source)
{
    return AS(ELEMENT, (WORD_OF(magnitude) & ~SIGN_BIT) | (WORD_OF(source) & SIGN_BIT));
}

//! nextafter: half float
/* On the encodings, whose magnitudes count through the values in order. */
INLINE T OP(nextafter)(T x, T towards)
{
    const MASK from = AS(SIGNED, x), to = AS(SIGNED, towards);
    const MASK from_size = AS(SIGNED, WORD_OF(x) & ~SIGN_BIT);
    const MASK to_size = AS(SIGNED, WORD_OF(towards) & ~SIGN_BIT);
    const MASK outwards = (from ^ to) >= (MASK)0 && to_size > from_size;

    WORD next = outwards ? WORD_OF(x) + (WORD)1 : WORD_OF(x) - (WORD)1;
    next = from_size == (MASK)0 ? (WORD_OF(towards) & SIGN_BIT) | (WORD)1 : next;
    next = from == to || (from_size | to_size) == (MASK)0 ? WORD_OF(towards) : next;
    next = from_size > (MASK)INFINITY_BITS || to_size > (MASK)INFINITY_BITS ? ~SIGN_BIT : next;
    return AS(ELEMENT, next);
}
