/* The GPU-shaped reduction. A work-group is a rectangle: `chunk` work-items across the outputs, and
 * the rest down the reduction. Each takes every so-manyth term, and a tree in local memory joins
 * them in a fixed order. Neighbouring work-items are neighbours in the lane dimension, whose size
 * counts vectors, so their reads coalesce. */

/* Which vector of the lane dimension the nth unit of dimensions [LANE_DIM, last) is. */
INLINE index vector_of(const metadata *m, int last, index n)
{
    return LANE_DIM + 1 < last ? n - divide(m, LANE_DIM, n) * SIZE(LANE_DIM) : n;
}

__kernel void stage(PARAMETERS)
{
    __local partial shared[GROUP];
    TAKE_PARAMETERS
    const uint id = get_local_id(0);
    const uint wide = WORK(chunk);
    const uint wide_bits = 31 - clz(wide);
    const uint deep = (uint)get_local_size(0) >> wide_bits;
    const uint across = LANE_DIM ? id >> (31 - clz(deep)) : id & (wide - 1);
    const uint down = LANE_DIM ? id & (deep - 1) : id >> wide_bits;

    const index groups = (WORK(count) + wide - 1) >> wide_bits;
    const index split = WORK(splits) > 1 ? (index)get_group_id(0) / groups : 0;
    const index unit = ((index)get_group_id(0) - split * groups) * wide + across;
    const bool active = unit < WORK(count);
    const index end = active ? lesser((split + 1) * WORK(span), WORK(depth)) : 0;

    /* `locate` counts a vector as one step, so its other LANES - 1 steps are added as `i`. */
    index vector = vector_of(m, KEPT, unit);
    total t = total_start();
    for (index n = split * WORK(span) + down; n < end; n += deep) {
        if (LANE_DIM)
            vector = vector_of(m, RANK, n);
        index offset[OPERANDS];
        UNROLLED for (int k = 0; k < OPERANDS; k++)
            offset[k] = locate(m, k, 0, KEPT, unit) + locate(m, k, KEPT, RANK, n);
        const index lanes = WORK(extent[0]) - vector * LANES;
        const partial x = terms(o, m, offset, vector * (LANES - 1), lanes);
        total_add(&t, LANE_DIM && lanes < LANES ? only_lanes(x, 0, lanes) : x);
    }

    const uint below = LANE_DIM ? 1 : wide;
    shared[id] = total_value(&t);
    for (uint reach = deep / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (down < reach)
            shared[id] = COMBINE(shared[id], shared[id + reach * below]);
    }
    if (!active || down != 0)
        return;

    partial x = shared[id];
    index at = locate(m, OUTPUT, 0, KEPT, unit) + split * WORK(split_stride);
    index lanes = 1;
    if (LANE_DIM) {
        UNROLLED for (int width = LANES; width > 1; width /= 2)
            x = combine_pairs(x, x);
    } else {
        vector = vector_of(m, KEPT, unit);
        at += vector * (LANES - 1) * STRIDE(OUTPUT, 0);
        lanes = WORK(extent[0]) - vector * LANES;
    }
    if (lanes >= LANES)
        STORE(o, m, at, FINISH(x), false);
    else
        STORE_SOME(o, m, at, FINISH(x), 0, lanes);
}
