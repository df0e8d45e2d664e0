/* Accesses in which each lane has an offset of its own. */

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
    if (CPU_LOOPS && OP(wanted_lanes)(mask, some) == 0)
        return (T)0;
    OP(parts) x;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        x.lane[lane] =
            wanted.lane[lane] && lane < some.count ? READ_ONE(ELEMENT, p + at.lane[lane]) : 0;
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
