/* The GPU-shaped loop for all reductions. After each sweep, a tree in local memory joins the totals
 * of a row's work-items in a fixed order, and all of them get the outcome. */

$include loops/common/gpu.cl

#define LOCAL_SCRATCH 1
typedef struct {
    $each total:
        $type t$n[SHARED_ELEMENTS * GROUP];
} scratch;

$include loops/common/reduce.cl
$include loops/common/gpu_rectangle.cl

/* Only the totals of the sweep in hand go through local memory. */
INLINE void share(__local scratch *to, uint id, const partial *from, int sweep)
{
    $each total:
        if (sweep == $sweep)
            share_$dtype(to->t$n + id, from->t$n);
}

INLINE void collect(partial *to, const __local scratch *from, uint id, int sweep)
{
    $each total:
        if (sweep == $sweep)
            to->t$n = collect_$dtype(from->t$n + id);
}

/* Every work-item of a row computes the row's values, and the first stores them. If vectors lie
 * along the row, only their first element is computed, and the sweeps need it in every element. */
INLINE void compute_gap(const operands *o, line *start, const coordinates *s, const partial *total,
                        int gap)
{
    span active = {1, 0, 1};
    const index i = VECTOR_DIM ? 0 : find_vector(&active, start, o->m, s, 0);
    active.last = place_in_row(o->m) == 0 ? active.last : 0;
    if (s->end <= 0)
        return;
    compute_rows(o, start, i, active, total, gap);
    if (VECTOR_DIM)
        broadcast_row(&start->row, &start->row, 0);
}

/* Elements that lie along a row meet first, so that only one of them goes through local memory.
 * Each reduction has its own place there, so a sweep need not wait for the one before to have read
 * it. */
INLINE void join_totals(partial *total, const operands *o, int sweep)
{
    __local scratch *shared = o->scratch;
    const uint id = get_local_id(0), place = place_in_row(o->m);
    partial other;
    UNROLLED for (int width = WIDTH; VECTOR_DIM && width > 1; width /= 2)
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

INLINE void sweep_row(const operands *o, line *start, const coordinates *s, int sweep)
{
    const metadata *m = o->m;
    partial total, lost, terms;
    clear(&total);
    clear(&lost);
    line l = *start;
    const index step = items_in_row(m) * (STRIPED_DOWN ? WIDTH : 1);
    for (index n = s->first + place_in_row(m); n < s->end; n += step) {
        go_down(&l, m, start, n);
        span active;
        const index i = find_vector(&active, &l, m, s, n);
        if (sweep == REDUCING_SWEEPS) {
            compute(o, &l, i, active);
        } else {
            compute_terms(&terms, o, &l, i, active, sweep);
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
    coordinates s;
    line start;
    find_coordinates(&s, &start, o);
    compute_gap(o, &start, &s, 0, 0);
    $each sweep:
        sweep_row(o, &start, &s, $n);
}

$include loops/common/entry.cl
