/* Loading a vector. The generator picks one of these for each input, by its stride along the
 * elements. kernels/ops/common.cl explains the sections and their macros. */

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
/* A vector, and its elements one by one. */
typedef union {
    T vector;
    ELEMENT element[WIDTH];
} OP(parts);

//! load_strided: any
INLINE T OP(load_strided)(const __global ELEMENT *p, index stride, span active)
{
    OP(parts) x;
    UNROLLED for (int e = 0; e < WIDTH; e++)
        x.element[e] = READ_ONE(ELEMENT, p + lesser(e, active.count - 1) * stride);
    return x.vector;
}

//! load: any
INLINE T OP(load)(const __global ELEMENT *p, span active)
{
    if (active.count == WIDTH)
        return READ(__global, ELEMENT, p);
    return NATIVE ? OP(load_wanted)(p, (1u << active.count) - 1) : OP(load_strided)(p, 1, active);
}

//! load_aligned: any
INLINE T OP(load_aligned)(const __global ELEMENT *p, span active)
{
    if (active.count < WIDTH)
        return OP(load_strided)(p, 1, active);
    return *(const __global T *)p;
}

//! load_uniform: any
INLINE T OP(load_uniform)(const __global ELEMENT *p)
{
    return (T)(*p);
}

//! load_reversed: any
INLINE T OP(load_reversed)(const __global ELEMENT *p, span active)
{
#if CLANG_ON_CPU /* which can subscript a vector, and makes a shuffle of that */
    if (active.count == WIDTH) {
        const T forwards = READ(__global, ELEMENT, p - (WIDTH - 1));
        T x;
        UNROLLED for (int e = 0; e < WIDTH; e++)
            x[e] = forwards[WIDTH - 1 - e];
        return x;
    }
#endif
    return OP(load_strided)(p, -1, active);
}

//! load_interleaved: any
/* Picks one channel of 2 to 4 out of whole vectors. The last of those is read early, so that it
 * ends on the last element wanted. */
INLINE T OP(load_interleaved)(const __global ELEMENT *p, int stride, span active)
{
#if CLANG_ON_CPU
    if (active.count == WIDTH) {
        T all[4], x;
        UNROLLED for (int j = 0; j < 4; j++)
            if (j < stride)
                all[j] = READ(__global, ELEMENT, p + j * WIDTH - (j == stride - 1 ? j : 0));
        UNROLLED for (int e = 0; e < WIDTH; e++) {
            const int wanted = e * stride;
            const int at = wanted < (stride - 1) * WIDTH ? wanted : wanted + stride - 1;
            x[e] = all[at / WIDTH][at % WIDTH];
        }
        return x;
    }
#if NATIVE && defined(__AVX512BW__)
    if (stride == 2) {
        const ulong bits = (1UL << (2 * active.count - 1)) - 1;
        return (T)(OP(load_wanted)(p, bits & ((1 << WIDTH) - 1)).even,
                   OP(load_wanted)(p + WIDTH, bits >> WIDTH).even);
    }
#endif
#endif
    return OP(load_strided)(p, stride, active);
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
