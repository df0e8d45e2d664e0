/* Loading a vector. The generator picks one of these for each input, by its stride along the lanes.
 * kernels/ops/common.cl explains the sections and their macros. */

//! number: any
INLINE T OP(number)(const metadata *m, int nth)
{
    return (T)(JOIN(as_, ELEMENT)((UNSIGNED)m->number[nth]));
}

//! truth: bool
/* A bool in memory is true if it is not 0. The ops want exactly 1. */
INLINE T OP(truth)(T x)
{
    return BOOL_OF(x != (T)0);
}

//! parts: any
/* A vector, and its lanes one by one. */
typedef union {
    T vector;
    ELEMENT lane[LANES];
} OP(parts);

//! load_strided: any
INLINE T OP(load_strided)(const __global ELEMENT *p, index stride, lanes some)
{
    OP(parts) x;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        x.lane[lane] = READ_ONE(ELEMENT, p + lesser(lane, some.count - 1) * stride);
    return x.vector;
}

//! load: any
INLINE T OP(load)(const __global ELEMENT *p, lanes some)
{
    if (some.count == LANES)
        return READ(__global, ELEMENT, p);
    return NATIVE ? OP(load_wanted)(p, (1u << some.count) - 1) : OP(load_strided)(p, 1, some);
}

//! load_aligned: any
INLINE T OP(load_aligned)(const __global ELEMENT *p, lanes some)
{
    if (some.count < LANES)
        return OP(load_strided)(p, 1, some);
    return *(const __global T *)p;
}

//! load_uniform: any
INLINE T OP(load_uniform)(const __global ELEMENT *p)
{
    return (T)(*p);
}

//! load_reversed: any
INLINE T OP(load_reversed)(const __global ELEMENT *p, lanes some)
{
#if CLANG_ON_CPU /* which can subscript a vector, and makes a shuffle of that */
    if (some.count == LANES) {
        const T forwards = READ(__global, ELEMENT, p - (LANES - 1));
        T x;
        UNROLLED for (int lane = 0; lane < LANES; lane++)
            x[lane] = forwards[LANES - 1 - lane];
        return x;
    }
#endif
    return OP(load_strided)(p, -1, some);
}

//! load_interleaved: any
/* Picks one channel of 2 to 4 out of whole vectors. The last of those is read early, so that it
 * ends on the last element wanted. */
INLINE T OP(load_interleaved)(const __global ELEMENT *p, int stride, lanes some)
{
#if CLANG_ON_CPU
    if (some.count == LANES) {
        T all[4], x;
        UNROLLED for (int j = 0; j < 4; j++)
            if (j < stride)
                all[j] = READ(__global, ELEMENT, p + j * LANES - (j == stride - 1 ? j : 0));
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            const int wanted = lane * stride;
            const int at = wanted < (stride - 1) * LANES ? wanted : wanted + stride - 1;
            x[lane] = all[at / LANES][at % LANES];
        }
        return x;
    }
#endif
    return OP(load_strided)(p, stride, some);
}

//! fetch: any
/* Asks for the vector that lies some bytes after p, for the first-level cache or the second.
 * OpenCL's own `prefetch` does nothing on the CPU drivers. An address past a buffer's end is
 * harmless. */
INLINE void OP(fetch)(const __global ELEMENT *p, int stride, int bytes, int level)
{
    UNROLLED for (int line = 0; line < 4 * sizeof(T); line += 64)
        if (line < stride * sizeof(T))
            FETCH((size_t)p + bytes + line, level);
}
