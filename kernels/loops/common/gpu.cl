/* What the GPU-shaped loops share. A work-item finds each of its points from that point's
 * number. */

$include loops/common/types.cl

#ifndef SHUFFLES
#define SHUFFLES 0
#endif

#if SHUFFLES
$include loops/common/shuffle.cl
#endif
$include loops/common/gpu_attributes.cl

/* Makes a call for each j below a constant of at most 8. Intel's compiler does not unroll a long
 * loop even when asked, and then keeps its arrays in memory. */
#define CALL_AT(n, count, call) if (n < (count)) { const int j = n < (count) ? n : 0; call; }
#define FOR_EACH_J(count, call) \
    do { \
        CALL_AT(0, count, call) CALL_AT(1, count, call) CALL_AT(2, count, call) \
        CALL_AT(3, count, call) CALL_AT(4, count, call) CALL_AT(5, count, call) \
        CALL_AT(6, count, call) CALL_AT(7, count, call) \
    } while (0)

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
