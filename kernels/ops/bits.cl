/* Logic and bits. */

//! logical_and: bool
INLINE T OP(logical_and)(T a, T b)
{
    return a & b;
}

//! logical_or: bool
INLINE T OP(logical_or)(T a, T b)
{
    return a | b;
}

//! logical_xor: bool
INLINE T OP(logical_xor)(T a, T b)
{
    return a ^ b;
}

//! logical_not: bool
INLINE T OP(logical_not)(T x)
{
    return x ^ (T)1;
}

//! bitwise_and: bool integer
INLINE T OP(bitwise_and)(T a, T b)
{
    return a & b;
}

//! bitwise_or: bool integer
INLINE T OP(bitwise_or)(T a, T b)
{
    return a | b;
}

//! bitwise_xor: bool integer
INLINE T OP(bitwise_xor)(T a, T b)
{
    return a ^ b;
}

//! bitwise_not: bool
INLINE T OP(bitwise_not)(T x)
{
    return OP(logical_not)(x);
}

//! bitwise_not: integer
INLINE T OP(bitwise_not)(T x)
{
    return ~x;
}

//! bitwise_left_shift: integer
/* OpenCL would take the count modulo the width. As a word, a negative count is too large. */
INLINE T OP(bitwise_left_shift)(T x, T count)
{
    return WORD_OF(count) < (WORD)BITS ? AS(ELEMENT, WORD_OF(x) << WORD_OF(count)) : (T)0;
}

//! bitwise_right_shift: unsigned
INLINE T OP(bitwise_right_shift)(T x, T count)
{
    return count < (T)BITS ? x >> count : (T)0;
}

//! bitwise_right_shift: signed
INLINE T OP(bitwise_right_shift)(T x, T count)
{
    return x >> (WORD_OF(count) < (WORD)BITS ? count : (T)(BITS - 1));
}
