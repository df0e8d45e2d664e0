/* The GPU-shaped loop for scans. In each turn the work-items of a row take neighbouring vectors of
 * it. Within `compute` they scan those together, through local memory, and all of them carry the
 * total to the next turn. So all must take every turn, and one without a vector has no lanes. */

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    seat s;
    line start;
    take_seat(&s, &start, o);
    partial total, lost;
    clear(&total);
    clear(&lost);
    line l = start;
    for (index first = 0; first < (index)m->depth; first += items_in_row(m)) {
        const index n = first + place_in_row(m);
        lanes some;
        go_down(&l, m, &start, n);
        const index i = find_vector(&some, &l, m, &s, n);
        if (n >= s.end)
            some.count = some.last = 0;
        compute(o, &l, i, some, &total, &lost);
    }
}
