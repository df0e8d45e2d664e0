/* Loading and storing only some elements of a dense vector, as at the end of a line or under a
 * mask. AVX-512 has instructions for that. Other processors read the whole vector if it lies in one
 * page, since memory is protected a page at a time, and write two shorter ones that cover the
 * elements. */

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
/* The elements whose bit is set, of which there must be one. The others may hold anything. */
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
    for (int e = 0; e < WIDTH; e++)
        if (bits >> e & 1)
            x.element[e] = READ_ONE(ELEMENT, p + e);
#endif
    return x.vector;
}

//! wanted_bits: any
/* A bit for each element that has a point, and whose mask is true. */
INLINE uint OP(wanted_bits)(BOOL mask, span active)
{
    uint bits = 0;
#if NATIVE && defined(__x86_64__)
    const union {
        VECTOR(char) vector;
        char16 whole;
    } signs = {mask != (BOOL)0};
    bits = __builtin_ia32_pmovmskb128(signs.whole);
#else
    const bools_by_element each = {mask};
    UNROLLED for (int e = 0; e < WIDTH; e++)
        bits |= (uint)each.element[e] << e;
#endif
    return bits & ((1u << active.count) - 1);
}

//! load_masked: any
INLINE T OP(load_masked)(const __global ELEMENT *p, BOOL mask, span active)
{
    const uint bits = OP(wanted_bits)(mask, active);
    if (bits == 0)
        return (T)0;
    if (bits == (1u << WIDTH) - 1)
        return READ(__global, ELEMENT, p);
    return MASK_OF(mask) ? OP(load_wanted)(p, bits) : (T)0;
}

//! store_wanted: any
/* The elements whose bit is set, on a processor that has masks. */
INLINE void OP(store_wanted)(__global ELEMENT *p, T x, uint bits)
{
#if HAS_MASKS
    const OP(pieces) pieces = {x};
    UNROLLED for (int j = 0; j * 64 < sizeof(T); j++)
        UNDER_MASK(store)((void *)((size_t)p + j * 64), pieces.piece[j], bits >> j * 8);
#endif
}

//! store_part: any
#define STORE_BOTH_ENDS(n)                                                                         \
    WRITE_SOME(n, __global, ELEMENT, p + active.first,                                             \
               READ_SOME(n, __private, ELEMENT, parts.element + active.first)),                    \
        WRITE_SOME(n, __global, ELEMENT, p + active.last - n,                                      \
                   READ_SOME(n, __private, ELEMENT, parts.element + active.last - n))

INLINE void OP(store_part)(__global ELEMENT *p, T x, span active)
{
#if HAS_MASKS
    OP(store_wanted)(p, x, (1u << active.last) - (1u << active.first));
#else
    const OP(parts) parts = {x};
    const int count = active.last - active.first;
    if (!CPU_LOOPS)
        OP(store_elements)(p, 1, x, active);
    else if (WIDTH > 8 && count >= 8)
        STORE_BOTH_ENDS(8);
    else if (WIDTH > 4 && count >= 4)
        STORE_BOTH_ENDS(4);
    else if (count >= 2)
        STORE_BOTH_ENDS(2);
    else if (count == 1)
        p[active.first] = parts.element[active.first];
#endif
}
