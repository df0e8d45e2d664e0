/* The loop for scans, in both families. A work-item walks whole rows in order, and `compute` carries
 * each scan's total from one vector to the next. If vectors lie along a row, `compute` first scans
 * their lanes. If they lie across the rows, each lane has a row of its own. */

INLINE void scan_unit(const operands *o, index unit)
{
    const metadata *m = o->m;
    const index units_in_line = LANE_DIM ? size_of(m, 0) : (size_of(m, 0) + LANES - 1) / LANES;
    const index first_row = unit % units_in_line * (LANE_DIM ? 1 : LANES);
    line l = {{0}};
    move(l.offset, m, 0, first_row);
    index rest = unit / units_in_line;
    UNROLLED for (int d = 1; d < KEPT; d++) {
        move(l.offset, m, d, rest % size_of(m, d));
        rest /= size_of(m, d);
    }

    partial total, lost;
    clear(&total);
    clear(&lost);
    const index length = size_of(m, KEPT);
    for (index i = 0; i < length; i += LANE_DIM ? LANES : 1) {
        const int count = lesser(LANE_DIM ? length - i : size_of(m, 0) - first_row, LANES);
        compute(o, &l, 0, (lanes){count, 0, count}, &total, &lost);
        move(l.offset, m, KEPT, LANE_DIM ? LANES : 1);
    }
}

INLINE void loop(const operands *o)
{
    const index first = item_number(o->m) * (index)o->m->chunk;
    for (index unit = first; unit < lesser(first + o->m->chunk, o->m->count); unit++)
        scan_unit(o, unit);
}
