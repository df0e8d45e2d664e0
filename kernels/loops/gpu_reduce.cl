/* The GPU-shaped loop for all reductions. After each sweep, a tree in local memory joins the totals
 * of a row's work-items in a fixed order, and all of them get the outcome. */

/* Every work-item of a row computes the row's values, and the first stores them. If vectors lie
 * along the row, only their first lane is computed, and the sweeps need it in every lane. */
INLINE void compute_gap(const operands *o, line *start, const seat *s, const partial *total,
                        int gap)
{
    lanes some = {1, 0, 1};
    const index i = LANE_DIM ? 0 : find_vector(&some, start, o->m, s, 0);
    some.last = place_in_row(o->m) == 0 ? some.last : 0;
    if (s->end <= 0)
        return;
    compute_rows(o, start, i, some, total, gap);
    if (LANE_DIM)
        spread_lane(&start->row, &start->row, 0);
}

/* Lanes that lie along a row meet first, so that only one of them goes through local memory. Each
 * reduction has its own place there, so a sweep need not wait for the one before to have read
 * it. */
INLINE void join_totals(partial *total, const operands *o, int sweep)
{
    __local buffers *shared = o->buffers;
    const uint id = get_local_id(0), place = place_in_row(o->m);
    partial other;
    UNROLLED for (int width = LANES; LANE_DIM && width > 1; width /= 2)
        combine_pairs(total, total, total, sweep);
    share(shared, id, total, sweep);
    for (uint reach = items_in_row(o->m) / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (place < reach) {
            collect(total, shared, id, sweep);
            collect(&other, shared, item_of_row(o->m, place + reach), sweep);
            combine(total, &other, sweep);
            share(shared, id, total, sweep);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    collect(total, shared, item_of_row(o->m, 0), sweep);
}

INLINE void sweep_row(const operands *o, line *start, const seat *s, int sweep)
{
    const metadata *m = o->m;
    partial total, lost, terms;
    clear(&total);
    clear(&lost);
    line l = *start;
    const index turn = items_in_row(m) * (SPREAD_DOWN ? LANES : 1);
    for (index n = s->first + place_in_row(m); n < s->end; n += turn) {
        go_down(&l, m, start, n);
        lanes some;
        const index i = find_vector(&some, &l, m, s, n);
        if (sweep == REDUCING_SWEEPS) {
            compute(o, &l, i, some);
        } else {
            compute_terms(&terms, o, &l, i, some, sweep);
            accumulate(&total, &lost, &terms, sweep);
        }
    }
    if (sweep < REDUCING_SWEEPS) {
        restore_lost(&total, &lost, sweep);
        join_totals(&total, o, sweep);
        compute_gap(o, start, s, &total, sweep + 1);
    }
}

INLINE void loop(const operands *o)
{
    seat s;
    line start;
    take_seat(&s, &start, o);
    compute_gap(o, &start, &s, 0, 0);
    sweep_row(o, &start, &s, 0);
    if (SWEEPS > 1)
        sweep_row(o, &start, &s, 1);
    if (SWEEPS > 2)
        sweep_row(o, &start, &s, 2);
    if (SWEEPS > 3)
        sweep_row(o, &start, &s, 3);
}
