/* Accesses in which each element has an offset of its own. */

//! offsets: int32 int64
/* The offsets of a vector whose elements lie `stride` apart. */
INLINE T OP(offsets)(ELEMENT first, ELEMENT stride, span active)
{
    const T e = ELEMENT_NUMBERS(ELEMENT);
    const T last = (T)(active.count - 1);
    return first + (active.count < WIDTH ? (e < last ? e : last) : e) * stride;
}

//! locate_elements: int32 int64
/* The offsets of a vector whose points lie `spacing` apart in dimensions [first, last). */
INLINE T OP(locate_elements)(const metadata *m, int operand, int first, int last, index point,
                          int spacing, span active)
{
    OP(parts) offsets;
    UNROLLED for (int e = 0; e < WIDTH; e++)
        offsets.element[e] =
            locate(m, operand, first, last, point + lesser(e, active.count - 1) * spacing);
    return offsets.vector;
}

//! gather: any
/* An index in an element without a point may be anything. */
INLINE T OP(gather)(const __global ELEMENT *p, indices offsets, BOOL mask, span active)
{
    const indices_by_element at = {offsets};
    const bools_by_element wanted = {mask};
    if (CPU_LOOPS && OP(wanted_bits)(mask, active) == 0)
        return (T)0;
    OP(parts) x;
    UNROLLED for (int e = 0; e < WIDTH; e++)
        x.element[e] =
            wanted.element[e] && e < active.count ? READ_ONE(ELEMENT, p + at.element[e]) : 0;
    return x.vector;
}

//! scatter: any
INLINE void OP(scatter)(__global ELEMENT *p, indices offsets, BOOL mask, T x, span active)
{
    const OP(parts) parts = {x};
#if NATIVE /* which could not predict a branch, and so stores the other elements aside */
    if (OP(wanted_bits)(mask, active) == 0)
        return;
    ELEMENT aside;
    const VECTOR(long) e = ELEMENT_NUMBERS(long);
    const union {
        VECTOR(ulong) vector;
        size_t element[WIDTH];
    } to = {(CONVERT(long, mask) != 0 & e >= active.first & e < active.last)
                ? (size_t)p + CONVERT(ulong, offsets) * sizeof(ELEMENT)
                : (VECTOR(ulong))(size_t)&aside};
    UNROLLED for (int j = 0; j < WIDTH; j++)
        *(volatile __global ELEMENT *)to.element[j] = parts.element[j];
#else
    const indices_by_element at = {offsets};
    const bools_by_element wanted = {mask};
    UNROLLED for (int e = 0; e < WIDTH; e++)
        if (wanted.element[e] && e >= active.first && e < active.last)
            p[at.element[e]] = parts.element[e];
#endif
}
