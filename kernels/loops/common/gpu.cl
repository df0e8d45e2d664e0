/* What the GPU-shaped loops share. A work-item finds each of its points from that point's
 * number. */

$include loops/common/types.cl

#ifndef SHUFFLES
#define SHUFFLES 0
#endif

#if SHUFFLES
$include loops/common/shuffle.cl
/* Intel's compiler would run 32 work-items in step, and spill a contraction's float64 sums. */
#elif defined(PANEL) && defined(USES_FLOAT64) && defined(cl_intel_required_subgroup_size)
#define SUBGROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(16)))
#else
#define SUBGROUP_ATTRIBUTE
#endif

#define ATTRIBUTES __attribute__((reqd_work_group_size(GROUP, 1, 1))) SUBGROUP_ATTRIBUTE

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

/* The elements of a vector whose points lie `spacing` apart, where `left` points remain from its
 * first. See Note [coalescing] in src/loops/common/coalescing.h. */
INLINE void find_active(span *active, index left, int spacing)
{
    int count = 1;
    UNROLLED for (int e = 1; e < WIDTH; e++)
        count += e * spacing < left;
    active->first = 0;
    active->count = active->last = spacing == 1 ? lesser(left, WIDTH) : count;
}
