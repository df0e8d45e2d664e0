/* Storing a vector. The generator picks one of these for each output. */

//! store_elements: any
/* A GPU cannot index its registers, and on a CPU a loop compiles much faster than a store a
 * element. */
INLINE void OP(store_elements)(__global ELEMENT *p, index stride, T x, span active)
{
    const OP(parts) parts = {x};
#if CPU_LOOPS
    NOT_UNROLLED for (index e = active.first; e < active.last; e++)
        ((volatile __global ELEMENT *)p)[e * stride] = parts.element[e];
#else
    UNROLLED for (int e = 0; e < WIDTH; e++)
        if (e >= active.first && e < active.last)
            p[e * stride] = parts.element[e];
#endif
}

//! store_strided: any
INLINE void OP(store_strided)(__global ELEMENT *p, index stride, T x, span active)
{
#if NATIVE && defined(__AVX512BW__) && WIDTH == 16 && BITS == 32
    if (stride == 2) { /* as for one phase of a transposed convolution */
        const uint bits = (uint)((1UL << 2 * active.last) - (1UL << 2 * active.first)) & 0x55555555;
        OP(store_wanted)(p, x.s0011223344556677, bits);
        OP(store_wanted)(p + WIDTH, x.s8899aabbccddeeff, bits >> WIDTH);
        return;
    }
#endif
    const OP(parts) parts = {x};
    if (CPU_LOOPS && is_whole(active)) {
        UNROLLED for (int e = 0; e < WIDTH; e++)
            p[e * stride] = parts.element[e];
    } else {
        OP(store_elements)(p, stride, x, active);
    }
}

//! store: any
/* A store that bypasses the cache does not fetch the old contents first. The plain store beside it
 * is volatile because the compiler would otherwise merge the two, and keep the plain one. */
INLINE void OP(store)(__global ELEMENT *p, T x, span active, bool bypass)
{
    if (!is_whole(active))
        OP(store_part)(p, x, active, bypass);
#if CLANG_ON_CPU
    else if (bypass && (size_t)p % sizeof x == 0)
        __builtin_nontemporal_store(x, (__global T *)p);
    else
        WRITE(volatile __global, ELEMENT, p, x);
#else
    else
        WRITE(__global, ELEMENT, p, x);
#endif
}

//! store_pairs: any
/* Interleaves two vectors, the inverse of load_interleaved. */
INLINE void OP(store_pairs)(__global ELEMENT *p, T x, T y, span active, bool bypass)
{
#if CLANG_ON_CPU
    if (is_whole(active)) {
        T both[2];
        UNROLLED for (int e = 0; e < 2 * WIDTH; e++)
            both[e / WIDTH][e % WIDTH] = e % 2 == 0 ? x[e / 2] : y[e / 2];
        OP(store)(p, both[0], active, bypass);
        OP(store)(p + WIDTH, both[1], active, bypass);
        return;
    }
#endif
    OP(store_strided)(p, 2, x, active);
    OP(store_strided)(p + 1, 2, y, active);
}

//! store_aligned: any
INLINE void OP(store_aligned)(__global ELEMENT *p, T x, span active)
{
    if (is_whole(active))
        *(__global T *)p = x;
    else
        OP(store_elements)(p, 1, x, active);
}
