/* What the GPU-shaped loops share. A work-item finds each of its points from that point's
 * number. */

/* Intel's compiler would run 32 work-items in step, and spill a contraction's float64 sums. */
#if defined(PANEL) && defined(USES_FLOAT64) && defined(cl_intel_required_subgroup_size)
#define ATTRIBUTES __attribute__((intel_reqd_sub_group_size(16)))
#else
#define ATTRIBUTES
#endif

/* n / size_of(m, d), without the hardware's slow division: see src/plan/divider.h. */
INLINE index divide(const metadata *m, int d, index n)
{
    const unsigned_index high = mul_hi((unsigned_index)n, (unsigned_index)m->magic[d]);
    return (index)((high + (unsigned_index)n) >> (int)m->shift[d]);
}

/* The offset in one operand of the nth point of dimensions [first, last). Operands that ask about
 * the same point share the divisions. */
INLINE index locate(const metadata *m, int operand, int first, int last, index n)
{
    index offset = 0;
    UNROLLED for (int d = 0; d < RANK; d++) {
        if (d < first || d >= last)
            continue;
        const index above = d + 1 < last ? divide(m, d, n) : 0;
        offset += (n - above * size_of(m, d)) * stride_of(m, operand, d);
        n = above;
    }
    return offset;
}

/* The lanes of a vector whose points lie `spacing` apart, where `left` points remain from its
 * first. See Note [warps] in src/plan/warp.h. */
INLINE void find_lanes(lanes *some, index left, int spacing)
{
    int count = 1;
    UNROLLED for (int lane = 1; lane < LANES; lane++)
        count += lane * spacing < left;
    some->first = 0;
    some->count = some->last = spacing == 1 ? lesser(left, LANES) : count;
}

#ifdef ITEM_DIM
/* How many work-items share a row: see gpu_rectangle.cl. */
INLINE uint items_in_row(const metadata *m)
{
    return GROUP >> (31 - clz((uint)m->chunk));
}

/* This one's place among them. */
INLINE uint place_in_row(const metadata *m)
{
    const uint id = get_local_id(0);
    return ITEM_DIM ? id & (items_in_row(m) - 1) : id >> (31 - clz((uint)m->chunk));
}

/* The local id of the one that has another place. */
INLINE uint item_of_row(const metadata *m, uint place)
{
    return (uint)get_local_id(0) + (place - place_in_row(m)) * (ITEM_DIM ? 1 : (uint)m->chunk);
}
#endif
