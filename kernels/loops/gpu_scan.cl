/* The GPU-shaped loop for scans. In each iteration the work-items of a row take neighbouring
 * vectors of it. They scan those together, through local memory, and all of them carry the total
 * on. So all must go through every iteration, with a vector or without.
 *
 * All the scans of a sweep share their barriers. */

$include loops/common/gpu.cl

#define LOCAL_SCRATCH 1
typedef struct {
    $each total:
        $type t$n[SHARED_ELEMENTS * GROUP];
    $each float_sum:
        $type lost$n[SHARED_ELEMENTS * GROUP];
    $each restarting_scan:
        uchar restart$n[SHARED_ELEMENTS * GROUP];
} scratch;

$include loops/common/operands.cl
$include loops/common/scan.cl
$include loops/common/gpu_rectangle.cl

/* Gets the last stretch of the work-item at another place in the row. */
INLINE void exchange_prefix(prefix *theirs, const prefix *own, const operands *o, uint place,
                            int sweep)
{
    const uint id = get_local_id(0), other = item_of_row(o->m, place);
    barrier(CLK_LOCAL_MEM_FENCE);
    $each total:
        if (sweep == $sweep)
            share_$dtype(o->scratch->t$n + id, last_point_$dtype(own->x.t$n));
    $each restarting_scan:
        if (sweep == $sweep)
            share_bool(o->scratch->restart$n + id, last_point_bool(own->restart$n));
    barrier(CLK_LOCAL_MEM_FENCE);
    $each total:
        if (sweep == $sweep)
            theirs->x.t$n = collect_$dtype(o->scratch->t$n + other);
    $each restarting_scan:
        if (sweep == $sweep)
            theirs->restart$n = collect_bool(o->scratch->restart$n + other);
}

/* Lengthens each stretch to the start of the first work-item's vector. */
INLINE void scan_items(prefix *p, const operands *o, int sweep)
{
    const uint items = items_in_row(o->m), place = place_in_row(o->m);
    for (uint gap = 1; gap < items; gap *= 2) {
        prefix before;
        exchange_prefix(&before, p, o, (place - gap) & (items - 1), sweep);
        if (place >= gap)
            extend_prefix(p, &before, sweep);
    }
}

/* Every work-item of a row takes the carry of the last one. */
INLINE void share_carry(carry *c, const operands *o, int sweep)
{
    const uint id = get_local_id(0), last = item_of_row(o->m, items_in_row(o->m) - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    $each total:
        if (sweep == $sweep)
            share_$dtype(o->scratch->t$n + id, c->total.t$n);
    $each float_sum:
        if (sweep == $sweep)
            share_$dtype(o->scratch->lost$n + id, c->lost.t$n);
    barrier(CLK_LOCAL_MEM_FENCE);
    $each total:
        if (sweep == $sweep)
            c->total.t$n = collect_$dtype(o->scratch->t$n + last);
    $each float_sum:
        if (sweep == $sweep)
            c->lost.t$n = collect_$dtype(o->scratch->lost$n + last);
}

INLINE void scan_vector(values *v, carry *c, const operands *o, const line *l, index i, span active,
                        bool has_vector, int sweep)
{
    prefix p;
    clear_prefix(&p);
    if (has_vector)
        start_prefix(&p, v, o, l, i, active, sweep);
    scan_elements(&p, sweep);
    if (SHARES_ROWS)
        scan_items(&p, o, sweep);
    finish_prefix(v, c, &p, sweep);
    carry_last_point(c, sweep);
    if (SHARES_ROWS)
        share_carry(c, o, sweep);
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    coordinates s;
    line start;
    find_coordinates(&s, &start, o);
    carry c;
    clear_carry(&c);
    line l = start;
    for (index first = 0; first < (index)m->depth; first += items_in_row(m)) {
        const index n = first + place_in_row(m);
        span active;
        go_down(&l, m, &start, n);
        const index i = find_vector(&active, &l, m, &s, n);
        values v;
        $each sweep:
            if ($n < REDUCING_SWEEPS)
                scan_vector(&v, &c, o, &l, i, active, n < s.end, $n);
        if (n < s.end)
            finish_vector(&v, o, &l, i, active);
    }
}

$include loops/common/entry.cl
