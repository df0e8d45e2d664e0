/* The GPU-shaped loop for scans. The work-items of a row take neighbouring vectors of it. They scan
 * those together, and all of them carry the total on. So all must go through every iteration, with
 * a vector or without. Each loads BATCH vectors at once, and scans them one after another.
 *
 * All the scans of a sweep share their barriers, and no barrier is in a loop of its own. PoCL's
 * time to compile a kernel doubles with each such loop. */

$include loops/common/gpu.cl

typedef struct {
    $each total:
        $type t$n[SEVERAL_TEAMS ? SHARED_ELEMENTS * GROUP : 1];
    $each restarting_scan:
        uchar restart$n[SEVERAL_TEAMS ? SHARED_ELEMENTS * GROUP : 1];
} shared_prefixes;

#define LOCAL_SCRATCH 1
typedef struct {
    shared_prefixes shared[2];
    uint twin[SHUFFLES == 1 ? GROUP : 1];
} scratch;

$include loops/common/operands.cl
$include loops/common/scan.cl
$include loops/common/gpu_rectangle.cl

INLINE void share(__local shared_prefixes *to, const prefix *p, int sweep)
{
    $each total:
        if (sweep == $sweep)
            share_$dtype(to->t$n + slot_of(get_local_id(0)), p->x.t$n);
    $each restarting_scan:
        if (sweep == $sweep)
            share_bool(to->restart$n + slot_of(get_local_id(0)), p->restart$n);
}

/* Appends to `all` the stretches that the places `first`, `first + step` and so on have shared,
 * below `end`. */
INLINE void append_places(prefix *all, const __local shared_prefixes *from, const metadata *m,
                          uint first, uint step, uint end, int sweep)
{
    for (uint place = first; place < end; place += step) {
        prefix next;
        copy_prefix(&next, all);
        $each total:
            if (sweep == $sweep)
                next.x.t$n = collect_$dtype(from->t$n + slot_of(item_of_row(m, place)));
        $each restarting_scan:
            if (sweep == $sweep)
                next.restart$n = collect_bool(from->restart$n + slot_of(item_of_row(m, place)));
        extend_prefix(&next, all, sweep);
        copy_prefix(all, &next);
    }
}

/* The stretch that the team's member at another place holds. */
INLINE void from_place(prefix *theirs, const prefix *p, const operands *o, uint place, int sweep)
{
    const uint lane = lane_of_place(o->m, place);
    copy_prefix(theirs, p);
    $each total:
        if (sweep == $sweep)
            theirs->x.t$n = from_lane_$dtype(p->x.t$n, lane, o->scratch->twin);
    $each restarting_scan:
        if (sweep == $sweep)
            theirs->restart$n = from_lane_bool(p->restart$n, lane, o->scratch->twin);
}

/* Lengthens a work-item's whole stretch to the start of its team, and finds the part of that which
 * lies before its own. */
INLINE void scan_team(prefix *through, prefix *before, const operands *o, int sweep)
{
    const uint place = place_in_row(o->m), member = place & (team_size(o->m) - 1);
    prefix earlier;
    if (SHUFFLES) {
        UNROLLED for (uint gap = 1; gap < SHUFFLE_WIDTH; gap *= 2) {
            from_place(&earlier, through, o, place - gap, sweep);
            if (member >= gap)
                extend_prefix(through, &earlier, sweep);
        }
        from_place(&earlier, through, o, place - 1, sweep);
        if (member > 0)
            copy_prefix(before, &earlier);
    } else {
        share(&o->scratch->shared[0], through, sweep);
        barrier(CLK_LOCAL_MEM_FENCE);
        append_places(before, &o->scratch->shared[0], o->m, place - member, 1, place, sweep);
        copy_prefix(&earlier, before);
        extend_prefix(through, &earlier, sweep);
    }
}

/* Lengthens each stretch to the start of the first work-item's vector, and finds the stretch of all
 * their vectors. `parity` alternates, so that one exchange need not wait for the last to be
 * read. */
INLINE void scan_items(prefix *p, prefix *whole, const operands *o, uint parity, int sweep)
{
    const uint items = items_in_row(o->m), team = team_size(o->m);
    prefix through, before;
    copy_prefix(&through, whole);
    clear_prefix(&before);
    scan_team(&through, &before, o, sweep);
    extend_prefix(p, &before, sweep);
    if (!SEVERAL_TEAMS) {
        from_place(whole, &through, o, team - 1, sweep);
        return;
    }
    __local shared_prefixes *teams = &o->scratch->shared[SHUFFLES ? parity : 1];
    const uint own_first = place_in_row(o->m) & -team;
    share(teams, &through, sweep);
    barrier(CLK_LOCAL_MEM_FENCE);
    clear_prefix(whole);
    append_places(whole, teams, o->m, team - 1, team, own_first, sweep);
    copy_prefix(&before, whole);
    extend_prefix(p, &before, sweep);
    append_places(whole, teams, o->m, own_first + team - 1, team, items, sweep);
}

INLINE void scan_vector(values *v, carry *c, const operands *o, const batch *b, int j, uint parity,
                        int sweep)
{
    prefix p;
    clear_prefix(&p);
    if (b->exists[j]) {
        if (sweep > 0)
            load_inputs(v, o, &b->l[j], b->i[j], b->active[j], sweep);
        start_prefix(&p, v, o, &b->l[j], b->i[j], b->active[j], sweep);
    }
    scan_elements(&p, sweep);
    prefix whole;
    copy_prefix(&whole, &p);
    $each total:
        whole.x.t$n = last_point_$dtype(p.x.t$n);
    $each restarting_scan:
        whole.restart$n = last_point_bool(p.restart$n);
    if (SHARES_ROWS)
        scan_items(&p, &whole, o, parity, sweep);
    carry here = *c;
    extend_carry(&here, &p, sweep);
    give_outcomes(v, &here, sweep);
    extend_carry(c, &whole, sweep);
}

INLINE void run_vector(values *v, carry *c, const operands *o, const batch *b, int j, uint *parity)
{
    $each sweep:
        if ($n < REDUCING_SWEEPS)
            scan_vector(v, c, o, b, j, *parity, $n);
    *parity ^= 1;
    if (b->exists[j])
        finish_vector(v, o, &b->l[j], b->i[j], b->active[j]);
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    coordinates s;
    line start;
    find_coordinates(&s, &start, o);
    carry c;
    clear_carry(&c);
    uint parity = 0;
    for (index first = 0; first < (index)m->depth; first += BATCH * items_in_row(m)) {
        batch b;
        values v[BATCH];
        load_batch(&b, v, o, &start, &s, first + place_in_row(m), BATCH, 0, 0);
        FOR_EACH_J(BATCH, run_vector(&v[j], &c, o, &b, j, &parity));
    }
}

$include loops/common/entry.cl
