/* Conversions between dtypes. A half type is read only as float32. */

//! cast: integer float -> bool
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
    return BOOL_OF(x != (T)0);
}

//! cast: bool integer -> integer float
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
    return CONVERT(TARGET_ELEMENT, x);
}

//! cast: float -> float
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
    return CONVERT(TARGET_ELEMENT, x);
}

//! cast: float -> uint8 uint16 int8 int16
/* Truncates and saturates. Drivers disagree on what convert_int_sat makes of NaN. */
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
    x = x == x ? x : (T)0;
    x = x > (T)TARGET_LOWEST ? x : (T)TARGET_LOWEST;
    x = x < (T)TARGET_HIGHEST ? x : (T)TARGET_HIGHEST;
    return CONVERT(TARGET_ELEMENT, CONVERT(int, x));
}

//! cast: float -> uint32 uint64 int32 int64
/* The same, where the highest integer may be no float. The power of two above it is one. */
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
    const T limit = (T)(2 * (ELEMENT)(TARGET_HIGHEST / 2 + 1));
    const T inside = x < limit ? (x > (T)TARGET_LOWEST ? x : (T)TARGET_LOWEST) : (T)0;
    const RESULT saturated = CONVERT(TARGET_ELEMENT, x >= limit) & (RESULT)TARGET_HIGHEST;
    return CONVERT(TARGET_ELEMENT, inside) | saturated;
}

//! cast: float16 -> float32
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
#ifdef CONVERT_BY
    return CONVERT_BY("vcvtph2ps", float, ushort, x);
#else
    return JOIN(vload_half, WIDTH)(0, (const half *)&x);
#endif
}

//! cast: float32 -> float16
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
#ifdef CONVERT_BY
    return CONVERT_BY("vcvtps2ph $0,", ushort, float, x);
#else
    RESULT bits;
    JOIN(JOIN(vstore_half, WIDTH), _rte)(x, 0, (half *)&bits);
    return bits;
#endif
}

//! cast: bfloat16 -> float32
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
    return AS(float, CONVERT(uint, x) << 16);
}

//! cast: float32 -> bfloat16
/* Adding just under half a unit, and the last kept bit, rounds to nearest with ties to even. */
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
    const WORD rounded = (WORD_OF(x) + 0x7fffu + (WORD_OF(x) >> 16 & 1u)) >> 16;
    return CONVERT(ushort, x != x ? (WORD)0x7fc0u : rounded);
}

//! cast: bool integer float64 -> half
/* Rounds once in effect: a float32 whose last bit is set whenever digits were lost lies on the same
 * side of every tie as the exact value. */
INLINE RESULT CAST(DTYPE, TARGET)(T x)
{
    return CAST(float32, TARGET)(OP(rounded_to_odd)(x));
}

//! bit_cast: half float
INLINE MASK OP(bit_cast)(T x)
{
    return AS(SIGNED, x);
}

//! bit_cast: int16
INLINE WORD OP(bit_cast)(T x)
{
    return WORD_OF(x);
}

//! bit_cast: int32
INLINE VECTOR(float) OP(bit_cast)(T x)
{
    return AS(float, x);
}

//! bit_cast: int64
INLINE VECTOR(double) OP(bit_cast)(T x)
{
    return AS(double, x);
}

//! rounded_to_odd: bool uint8 uint16 int8 int16
INLINE VECTOR(float) OP(rounded_to_odd)(T x)
{
    return CONVERT(float, x);
}

//! rounded_to_odd: uint32 uint64 int32 int64
INLINE VECTOR(float) OP(rounded_to_odd)(T x)
{
    const WORD size = WORD_OF(OP(abs)(x));
    const WORD lost = (WORD)(~(UNSIGNED)0 >> 24) >> clz(size | (WORD)1);
    const WORD kept = (size | ((size & lost) + lost)) & ~lost;
    return CONVERT(int, x < (T)0) ? -CONVERT(float, kept) : CONVERT(float, kept);
}

//! rounded_to_odd: float64
INLINE VECTOR(float) OP(rounded_to_odd)(T x)
{
    const VECTOR(float) nearest = CONVERT(float, x);
    const T back = CONVERT(double, nearest);
    const VECTOR(int) truncated = AS(int, nearest) + CONVERT(int, OP(abs)(back) > OP(abs)(x));
    return AS(float, truncated | (CONVERT(int, back != x) & 1));
}
