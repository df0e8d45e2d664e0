/* Logic, bits, and the random generator. */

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

//! random_bits: uint64
/* The first two words of Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). */
INLINE T OP(random_bits)(T counter, T key)
{
    VECTOR(uint) c0 = CONVERT(uint, counter), c1 = CONVERT(uint, counter >> 32), c2 = 0, c3 = 0;
    VECTOR(uint) k0 = CONVERT(uint, key), k1 = CONVERT(uint, key >> 32);
    for (int pass = 0; pass < 10; pass++) {
        const T p0 = CONVERT(ulong, c0) * 0xD2511F53ul, p1 = CONVERT(ulong, c2) * 0xCD9E8D57ul;
        c0 = CONVERT(uint, p1 >> 32) ^ c1 ^ k0;
        c1 = CONVERT(uint, p1);
        c2 = CONVERT(uint, p0 >> 32) ^ c3 ^ k1;
        c3 = CONVERT(uint, p0);
        k0 += 0x9E3779B9u;
        k1 += 0xBB67AE85u;
    }
    return CONVERT(ulong, c0) | CONVERT(ulong, c1) << 32;
}
