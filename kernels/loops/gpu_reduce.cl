/* The GPU-shaped loop for all reductions.
 *
 * A work-item loads BATCH vectors of its row at once. If it has few in all, they are HELD: it keeps
 * them in registers through every sweep, so the row is read once. A longer row is read again in
 * each sweep, except in the ONLINE_SWEEPS: see Note [online sums] in src/schedule/online.h.
 *
 * After a sweep the totals of a row's work-items meet in a fixed order, and all get the outcome. */

$include loops/common/gpu.cl

/* Each reduction has its own place, so a sweep need not wait for the one before to have read it. */
#define LOCAL_SCRATCH 1
typedef struct {
    $each total:
        $type t$n[SEVERAL_TEAMS ? SHARED_ELEMENTS * GROUP : 1];
    uint twin[SHUFFLES == 1 ? GROUP : 1];
} scratch;

$include loops/common/reduce.cl
$include loops/common/gpu_rectangle.cl

/* Joining the totals */

INLINE void share(const operands *o, const partial *from, int sweep)
{
    $each total:
        if (sweep == $sweep)
            share_$dtype(o->scratch->t$n + slot_of(get_local_id(0)), from->t$n);
}

/* Combines what the places `first`, `first + step` and so on have shared, below `end`. */
INLINE void combine_places(partial *total, const operands *o, uint first, uint step, uint end,
                           int sweep)
{
    partial other;
    clear(total);
    for (uint place = first; place < end; place += step) {
        $each total:
            if (sweep == $sweep)
                other.t$n = collect_$dtype(o->scratch->t$n + slot_of(item_of_row(o->m, place)));
        combine(total, &other, sweep);
    }
}

/* Each round swaps totals with the place that differs in one bit, so every member gets the
 * team's. */
INLINE void shuffle_totals(partial *total, const operands *o, int sweep)
{
    const uint place = place_in_row(o->m), team = team_size(o->m);
    UNROLLED for (uint bit = 1; bit < SHUFFLE_WIDTH; bit *= 2) {
        partial other;
        const uint lane = lane_of_place(o->m, place ^ bit);
        $each total:
            if (sweep == $sweep)
                other.t$n = from_lane_$dtype(total->t$n, lane, o->scratch->twin);
        if (bit < team)
            combine(total, &other, sweep);
    }
}

/* Elements that lie along a row meet first, so that only one of them goes on. */
INLINE void join_totals(partial *total, const operands *o, int sweep)
{
    const uint place = place_in_row(o->m), items = items_in_row(o->m), team = team_size(o->m);
    UNROLLED for (int width = WIDTH; VECTOR_DIM && width > 1; width /= 2)
        combine_pairs(total, total, total, sweep);
    if (SHUFFLES)
        shuffle_totals(total, o, sweep);
    if (!SEVERAL_TEAMS)
        return;
    share(o, total, sweep);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (SHUFFLES) {
        combine_places(total, o, 0, team, items, sweep);
        return;
    }
    /* Each member of the first team combines the same member of all teams. */
    if (place < team) {
        combine_places(total, o, place, team, items, sweep);
        share(o, total, sweep);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    combine_places(total, o, 0, 1, team, sweep);
}

/* Sweeping */

typedef struct {
    partial total, lost;
    $each online_sum:
        online_$dtype t$n;
} sums;

/* The terms of a batch are added plainly, and in a long row their sum with compensation. */
INLINE void reduce_batch(sums *all, const values *batch_values, const batch *b, const operands *o,
                         int sweep)
{
    partial sum, terms;
    clear(&sum);
    UNROLLED for (int j = 0; j < BATCH; j++) {
        if (b->exists[j]) {
            find_terms(&terms, &batch_values[j], o, &b->l[j], b->active[j], sweep);
            combine(&sum, &terms, sweep);
        }
    }
    if (HELD)
        combine(&all->total, &sum, sweep);
    else
        accumulate(&all->total, &all->lost, &sum, sweep);

    $each online_sum:
        if (sweep + 1 == $sweep) {
            $vector x[BATCH];
            span active[BATCH];
            UNROLLED for (int j = 0; j < BATCH; j++) {
                const values *v = &batch_values[j];
                const line *l = &b->l[j];
                x[j] = b->exists[j] ? $value : ($vector)0;
                active[j] = b->exists[j] ? b->active[j] : (span){0, 0, 0};
            }
            add_$kind_$dtype(&all->t$n, x, active);
        }
}

INLINE void run_batch(sums *all, values *v, const operands *o, const line *start,
                      const coordinates *s, index first, int count, int certain, int sweep)
{
    batch b;
    load_batch(&b, v, o, start, s, first, count, certain, sweep);
    UNROLLED for (int j = 0; j < BATCH; j++)
        if (b.exists[j])
            run_steps(&v[j], o, &b.l[j], b.i[j], b.active[j], sweep);
    UNROLLED for (int j = 0; j < BATCH; j++)
        if (b.exists[j])
            store_outputs(&v[j], o, &b.l[j], b.i[j], b.active[j], sweep);
    if (sweep < REDUCING_SWEEPS)
        reduce_batch(all, v, &b, o, sweep);
}

INLINE void walk_row(sums *all, values *held, const operands *o, const line *start,
                     const coordinates *s, int sweep)
{
    const index step = vector_step(o->m);
    index n = s->first + place_in_row(o->m);
#if HELD
    /* Only the last of the held vectors can lie past the row's end. */
    if (s->end > 0)
        FOR_EACH_J((HELD + BATCH - 1) / BATCH,
                   run_batch(all, held + j * BATCH, o, start, s, n + j * BATCH * step,
                             HELD - j * BATCH, HELD - j * BATCH - !FILLS_HELD, sweep));
#else
    NOT_UNROLLED for (; BATCH > 1 && n + (BATCH - 1) * step < s->end; n += BATCH * step) {
        values v[BATCH];
        run_batch(all, v, o, start, s, n, BATCH, BATCH, sweep);
    }
    NOT_UNROLLED for (; n < s->end; n += step) {
        values v[BATCH];
        run_batch(all, v, o, start, s, n, 1, 1, sweep);
    }
#endif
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

INLINE void run_sweep(sums *all, values *held, const operands *o, line *l, const coordinates *s,
                      int sweep)
{
    clear(&all->total);
    clear(&all->lost);
    if (!(ONLINE_SWEEPS >> sweep & 1))
        walk_row(all, held, o, l, s, sweep);
    if (sweep == REDUCING_SWEEPS)
        return;
    if (!HELD)
        restore_lost(&all->total, &all->lost, sweep);
    $each online_sum:
        if (sweep == $sweep && s->end > 0)
            all->total.t$n = sum_$kind_$dtype(&all->t$n, $shift) * $scale;
    join_totals(&all->total, o, sweep);
    compute_gap(o, l, s, &all->total, sweep + 1);
}

INLINE void loop(const operands *o)
{
    coordinates s;
    line start;
    sums all;
    values held[HELD + BATCH];
    find_coordinates(&s, &start, o);
    compute_gap(o, &start, &s, 0, 0);
    $each online_sum:
        start_$kind_$dtype(&all.t$n);
    $each sweep:
        run_sweep(&all, held, o, &start, &s, $n);
}

$include loops/common/entry.cl
