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

//! store_interleaved: any
/* Interleaves the first 2 to 4 of these vectors, the inverse of load_interleaved. */
INLINE void OP(store_interleaved)(__global ELEMENT *p, int count, T a, T b, T c, T d, span active,
                                  bool bypass)
{
    const T all[4] = {a, b, c, d};
    UNROLLED for (int j = 0; j < 4; j++) {
#if CLANG_ON_CPU
        if (j < count && is_whole(active)) {
            T x;
            UNROLLED for (int e = 0; e < WIDTH; e++)
                x[e] = all[(j * WIDTH + e) % count][(j * WIDTH + e) / count];
            OP(store)(p + j * WIDTH, x, active, bypass);
            continue;
        }
#endif
        if (j < count)
            OP(store_strided)(p + j, count, all[j], active);
    }
}

//! store_aligned: any
INLINE void OP(store_aligned)(__global ELEMENT *p, T x, span active)
{
    if (is_whole(active))
        *(__global T *)p = x;
    else
        OP(store_elements)(p, 1, x, active);
}
