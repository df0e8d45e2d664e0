/* The GPU-shaped loop for a stage without reductions. Each work-item takes LANES consecutive points of
 * the index space, so a dense operand is one aligned 128-bit access, next to its neighbour's. Other
 * operands find their offsets with the plan's dividers: once for the vector if it stays within a
 * line, and otherwise once for each lane, which serves any strides. */

INLINE void loop(const operands *o)
{
    const index first = item_number(o->m) * LANES;
    const index left = (index)o->m->count - first;
    if (left <= 0)
        return;

    line l;
    l.point = first;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l.offset[k] = locate(o->m, k, 0, RANK, first);
    const int count = lesser(left, LANES);
    compute(o, &l, 0, (lanes){count, 0, count});
}
