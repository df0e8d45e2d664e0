/* Loading and storing only some lanes of a dense vector, as at the end of a line or under a mask.
 * AVX-512 has instructions for that. Other processors read the whole vector if it lies in one page,
 * since memory is protected a page at a time, and write two shorter ones that cover the lanes. */

//! pieces: any
#if NATIVE && defined(__AVX512BW__)
#define HAS_MASKS 1
#define UNDER_MASK_8(verb) __builtin_ia32_##verb##dquqi512_mask
#define UNDER_MASK_16(verb) __builtin_ia32_##verb##dquhi512_mask
#define UNDER_MASK_32(verb) __builtin_ia32_##verb##dqusi512_mask
#define UNDER_MASK_64(verb) __builtin_ia32_##verb##dqudi512_mask
#define UNDER_MASK(verb) JOIN(UNDER_MASK_, BITS)(verb)
typedef union {
    T vector;
    SIGNED __attribute__((vector_size(64))) piece[(sizeof(T) + 63) / 64];
} OP(pieces);
#else
#define HAS_MASKS 0
#endif

//! load_wanted: any
/* The lanes whose bit is set, of which there must be one. The others may hold anything. */
INLINE T OP(load_wanted)(const __global ELEMENT *p, uint bits)
{
#if HAS_MASKS
    OP(pieces) x = {(T)0};
    UNROLLED for (int j = 0; j * 64 < sizeof(T); j++)
        x.piece[j] = UNDER_MASK(load)((void *)((size_t)p + j * 64), x.piece[j], bits >> j * 8);
#else
    OP(parts) x = {(T)0};
#if NATIVE
    if ((size_t)p % 4096 <= 4096 - sizeof(T))
        return READ(__global, ELEMENT, p);
    NOT_UNROLLED
#else
    UNROLLED
#endif
    for (int lane = 0; lane < LANES; lane++)
        if (bits >> lane & 1)
            x.lane[lane] = READ_ONE(ELEMENT, p + lane);
#endif
    return x.vector;
}

//! wanted_lanes: any
/* A bit for each lane that has a point, and whose mask is true. */
INLINE uint OP(wanted_lanes)(BOOL mask, lanes some)
{
    uint bits = 0;
#if NATIVE && defined(__x86_64__)
    const union {
        VECTOR(char) vector;
        char16 whole;
    } signs = {mask != (BOOL)0};
    bits = __builtin_ia32_pmovmskb128(signs.whole);
#else
    const bools_by_lane each = {mask};
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        bits |= (uint)each.lane[lane] << lane;
#endif
    return bits & ((1u << some.count) - 1);
}

//! load_masked: any
INLINE T OP(load_masked)(const __global ELEMENT *p, BOOL mask, lanes some)
{
    const uint bits = OP(wanted_lanes)(mask, some);
    if (bits == 0)
        return (T)0;
    if (bits == (1u << LANES) - 1)
        return READ(__global, ELEMENT, p);
    return MASK_OF(mask) ? OP(load_wanted)(p, bits) : (T)0;
}

//! store_part: any
#define STORE_BOTH_ENDS(n)                                                                         \
    WRITE_SOME(n, __global, ELEMENT, p + some.first,                                               \
               READ_SOME(n, __private, ELEMENT, parts.lane + some.first)),                         \
        WRITE_SOME(n, __global, ELEMENT, p + some.last - n,                                        \
                   READ_SOME(n, __private, ELEMENT, parts.lane + some.last - n))

INLINE void OP(store_part)(__global ELEMENT *p, T x, lanes some)
{
#if HAS_MASKS
    const OP(pieces) pieces = {x};
    const uint bits = (1u << some.last) - (1u << some.first);
    UNROLLED for (int j = 0; j * 64 < sizeof(T); j++)
        UNDER_MASK(store)((void *)((size_t)p + j * 64), pieces.piece[j], bits >> j * 8);
#else
    const OP(parts) parts = {x};
    const int count = some.last - some.first;
    if (!CPU_LOOPS)
        OP(store_lanes)(p, 1, x, some);
    else if (LANES > 8 && count >= 8)
        STORE_BOTH_ENDS(8);
    else if (LANES > 4 && count >= 4)
        STORE_BOTH_ENDS(4);
    else if (count >= 2)
        STORE_BOTH_ENDS(2);
    else if (count == 1)
        p[some.first] = parts.lane[some.first];
#endif
}
