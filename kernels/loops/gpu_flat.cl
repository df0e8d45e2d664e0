/* The GPU-shaped loop for a stage without reductions. Each work-item takes LANES points of the
 * index space. They are adjacent if that makes the large operands aligned 128-bit accesses, and
 * otherwise SPREAD a work-group apart. Offsets come from the plan's dividers: once for the vector
 * if it stays within a line, and otherwise once for each lane, which serves any strides. */

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    line l;
    l.spacing = SPREAD ? GROUP : 1;
    l.point = o->group * (GROUP * LANES) + o->item * (SPREAD ? 1 : LANES);
    const index left = (index)m->count - l.point;
    if (left <= 0)
        return;

    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l.offset[k] = locate(m, k, 0, RANK, l.point);
    lanes some;
    find_lanes(&some, left, l.spacing);
    compute(o, &l, 0, some);
}
