/* Storing a vector. The generator picks one of these for each output. */

//! store_lanes: any
/* A GPU cannot index its registers, and on a CPU a loop compiles much faster than a store a
 * lane. */
INLINE void OP(store_lanes)(__global ELEMENT *p, index stride, T x, lanes some)
{
    const OP(parts) parts = {x};
#if CPU_LOOPS
    NOT_UNROLLED for (index lane = some.first; lane < some.last; lane++)
        ((volatile __global ELEMENT *)p)[lane * stride] = parts.lane[lane];
#else
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        if (lane >= some.first && lane < some.last)
            p[lane * stride] = parts.lane[lane];
#endif
}

//! store_strided: any
INLINE void OP(store_strided)(__global ELEMENT *p, index stride, T x, lanes some)
{
    const OP(parts) parts = {x};
    if (CPU_LOOPS && is_whole(some)) {
        UNROLLED for (int lane = 0; lane < LANES; lane++)
            p[lane * stride] = parts.lane[lane];
    } else {
        OP(store_lanes)(p, stride, x, some);
    }
}

//! store: any
/* A store that bypasses the cache does not fetch the old contents first. The plain store beside it
 * is volatile because the compiler would otherwise merge the two, and keep the plain one. */
INLINE void OP(store)(__global ELEMENT *p, T x, lanes some, bool bypass)
{
    if (!is_whole(some))
        OP(store_part)(p, x, some);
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

//! store_aligned: any
INLINE void OP(store_aligned)(__global ELEMENT *p, T x, lanes some)
{
    if (is_whole(some))
        *(__global T *)p = x;
    else
        OP(store_lanes)(p, 1, x, some);
}
