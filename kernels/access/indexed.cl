/* Accesses in which each lane has an offset of its own, or a mask. */

//! offsets: int32 int64
/* The offsets of a vector whose lanes lie `stride` apart. */
INLINE T OP(offsets)(ELEMENT first, ELEMENT stride, lanes some)
{
    const T lane = LANE_NUMBERS(ELEMENT);
    const T last = (T)(some.count - 1);
    return first + (some.count < LANES ? (lane < last ? lane : last) : lane) * stride;
}

//! locate_lanes: int32 int64
/* The offsets of a vector whose points lie `spacing` apart in dimensions [first, last). */
INLINE T OP(locate_lanes)(const metadata *m, int operand, int first, int last, index point,
                          int spacing, lanes some)
{
    OP(parts) offsets;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        offsets.lane[lane] =
            locate(m, operand, first, last, point + lesser(lane, some.count - 1) * spacing);
    return offsets.vector;
}

//! gather: any
/* An index in a lane without a point may be anything. */
INLINE T OP(gather)(const __global ELEMENT *p, indices offsets, BOOL mask, lanes some)
{
    const indices_by_lane at = {offsets};
    const bools_by_lane wanted = {mask};
    OP(parts) x;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        x.lane[lane] = wanted.lane[lane] && lane < some.count ? READ_ONE(ELEMENT, p + at.lane[lane]) : 0;
    return x.vector;
}

//! scatter: any
INLINE void OP(scatter)(__global ELEMENT *p, indices offsets, BOOL mask, T x, lanes some)
{
    const indices_by_lane at = {offsets};
    const bools_by_lane wanted = {mask};
    const OP(parts) parts = {x};
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        if (wanted.lane[lane] && lane >= some.first && lane < some.last)
            p[at.lane[lane]] = parts.lane[lane];
}

//! load_masked: any
/* Most vectors lie wholly inside a mask or wholly outside it. */
INLINE T OP(load_masked)(const __global ELEMENT *p, BOOL mask, lanes some)
{
    if (some.count < LANES)
        mask &= BOOL_OF(LANE_NUMBERS(uchar) < (uchar)some.count);
    const union {
        BOOL vector;
        uint word[LANES / 4];
    } wanted = {mask};
    uint in_all = 0x01010101, in_any = 0;
    UNROLLED for (int j = 0; j < LANES / 4; j++) {
        in_all &= wanted.word[j];
        in_any |= wanted.word[j];
    }
    if (in_all == 0x01010101)
        return READ(__global, ELEMENT, p);
    if (in_any == 0)
        return (T)0;
    const bools_by_lane each = {mask};
    OP(parts) x;
#if NATIVE
    if (IN_ONE_PAGE(p, T))
        return MASK_OF(mask) ? READ(__global, ELEMENT, p) : (T)0;
    NOT_UNROLLED
#else
    UNROLLED
#endif
    for (int lane = 0; lane < LANES; lane++)
        x.lane[lane] = each.lane[lane] ? READ_ONE(ELEMENT, p + lane) : 0;
    return x.vector;
}
