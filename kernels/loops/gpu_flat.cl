/* The GPU-shaped loop for a stage without reductions. Each work-item takes WIDTH points of the
 * index space. They are adjacent if that makes the large operands aligned 128-bit accesses, and
 * otherwise STRIPED a work-group apart. Offsets come from the plan's dividers: once for the vector
 * if it stays within a line, and otherwise once for each element, which serves any strides. */

$include loops/common/gpu.cl

#define LOCAL_SCRATCH 0
typedef struct {
    char none;
} scratch;

$include loops/common/operands.cl
$include loops/common/steps.cl

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    line l;
    l.spacing = STRIPED ? GROUP : 1;
    l.point = o->group * (GROUP * WIDTH) + o->item * (STRIPED ? 1 : WIDTH);
    const index left = (index)m->count - l.point;
    if (left <= 0)
        return;

    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l.offset[k] = locate(m, k, 0, RANK, l.point);
    span active;
    find_active(&active, left, l.spacing);
    compute(o, &l, 0, active);
}

$include loops/common/entry.cl
