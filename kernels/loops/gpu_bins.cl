/* The GPU-shaped loop for a store that adds integers into a few bins. A work-group takes a row. It
 * keeps that row's BINS, a power of two, in local memory, and then writes all of them. Integers
 * give the same sum in any order, so it adds them with atomics, in WORDS of 32 bits. */

$include loops/common/gpu.cl

#define LOCAL_SCRATCH 1
typedef struct {
    uint words[WORDS * BINS]; /* the low ones first */
} scratch;

$include loops/common/operands.cl

/* Whoever makes the low word overflow adds the carry. */
INLINE void add_to_bin(__local uint *bin, ulong term)
{
    const uint low = (uint)term;
    const uint old = low != 0 ? atomic_add(bin, low) : 0;
    const uint high = (uint)(term >> 32) + (old + low < old);
    if (WORDS > 1 && high != 0)
        atomic_add(bin + (WORDS - 1) * BINS, high);
}

$each accumulating_output:
    INLINE void accumulate_x$k(const operands *o, const line *l, index i, indices bins, $vector x,
                               span active)
    {
        const indices_by_element at = {bins};
        const union { $vector vector; $type element[WIDTH]; } terms = {x};
        UNROLLED for (int e = 0; e < WIDTH; e++)
            if (e < active.last)
                add_to_bin(o->scratch->words + at.element[e], terms.element[e]);
    }

$include loops/common/steps.cl

INLINE void loop(const operands *o)
{
    __local uint *words = o->scratch->words;
    for (int i = o->item; i < WORDS * BINS; i += GROUP)
        words[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    line l;
    l.spacing = GROUP;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l.offset[k] = locate(o->m, k, 0, KEPT, o->group);
    for (l.point = o->item; l.point < (index)o->m->depth; l.point += GROUP * WIDTH) {
        span active;
        find_active(&active, (index)o->m->depth - l.point, GROUP);
        compute(o, &l, 0, active);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = o->item; i < BINS; i += GROUP) {
        const ulong sum = upsample(words[(WORDS - 1) * BINS + i], words[i]);
        $each accumulating_output:
            o->x$k[o->group * BINS + i] = ($type)sum;
    }
}

$include loops/common/entry.cl
