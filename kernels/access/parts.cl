/* Loading and storing only some elements of a dense vector, as at the end of a line or under a
 * mask. AVX-512 has instructions for that, and AVX2 for loading wide elements. Other processors read
 * the whole vector if it lies in one page, since memory is protected a page at a time. They write a
 * half of it, a quarter and so on, as the count has those bits. */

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
#elif NATIVE && defined(__AVX2__) && BITS >= 32
    union {
        T vector;
        float8 piece[(sizeof(T) + 31) / 32];
    } x;
    const uint8 elements = (uint8)(0, 1, 2, 3, 4, 5, 6, 7) / (BITS / 32);
    UNROLLED for (int j = 0; j * 32 < sizeof(T); j++)
        x.piece[j] = __builtin_ia32_maskloadps256(
            (void *)((size_t)p + j * 32), as_int8((uint8)(bits >> j * 256 / BITS) << (31 - elements)));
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
    const VECTOR(char) signs = mask != (BOOL)0;
    char16 whole;
    UNROLLED for (int e = 0; e < 16; e++)
        whole[e] = signs[e % WIDTH];
    bits = __builtin_ia32_pmovmskb128(whole);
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

//! store_end: any
/* The first or the last `count` elements, which are fewer than all. They go straight from the
 * registers: a load of a part of what has just been stored would have to wait for the cache. */
#define STORE_HALF(n, from, to)                                                                    \
    if (count & n)                                                                                 \
        WRITE_SOME(n, __global, ELEMENT, p + (is_last ? WIDTH - n - (count & -2 * n) : count & -2 * n), \
                   is_last ? from.hi : from.lo);                                                   \
    const JOIN(ELEMENT, n) to = ((count & n) != 0) != is_last ? from.hi : from.lo

INLINE void OP(store_end)(__global ELEMENT *p, T x, int count, bool is_last)
{
    const T JOIN(x, WIDTH) = x;
#if WIDTH > 8
    STORE_HALF(8, x16, x8);
#endif
#if WIDTH > 4
    STORE_HALF(4, x8, x4);
#endif
    STORE_HALF(2, x4, x2);
    if (count & 1)
        p[is_last ? WIDTH - count : count - 1] = is_last ? x2.hi : x2.lo;
}

//! store_part: any
/* A store under a mask fetches all the cache lines that its vector spans, even one that has just
 * bypassed the cache. */
INLINE void OP(store_part)(__global ELEMENT *p, T x, span active, bool bypass)
{
#if CPU_LOOPS
    if (HAS_MASKS && !bypass)
        OP(store_wanted)(p, x, (1u << active.last) - (1u << active.first));
    else if (active.first == 0)
        OP(store_end)(p, x, active.last, false);
    else if (active.last == WIDTH)
        OP(store_end)(p, x, WIDTH - active.first, true);
    else
        OP(store_elements)(p, 1, x, active);
#else
    OP(store_elements)(p, 1, x, active);
#endif
}
