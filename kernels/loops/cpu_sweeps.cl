/* The CPU-shaped loop for a chain, such as softmax or a layer norm: a work-item sweeps one row once
 * for each total, and then once more for the outputs, while the row stays in its cache. Dimension 0 is
 * the row.
 *
 * The host lists the totals as X(sweep, k, combine, identity) in TOTALS. Each is an input that this
 * loop writes first. `compute` leaves the term of the sweep in hand in `term`. If a costly value is
 * needed again after sweep CARRIED_SWEEP, it is carried over in a buffer. */

typedef VECTOR(ACCUMULATOR) partial;

/* Elements that are added one pair of vectors after another. Rows are short enough for the blocks'
 * sums to be added plainly too. */
#define SWEEP_BLOCK (64 * LANES)

#define LOAD_TERM(k, T, route, step, aligned)                                                      \
    v.x##k = load_##k(o, m, offset[k] + i * STEP(k, step, 0));

/* Memory would idle during the later sweeps, so the last of them asks for the next row. */
#define PREFETCH_NEXT_ROW(k, T, route, step, aligned)                                              \
    if (step == 1 && RANK > 1)                                                                     \
        PREFETCH(o->p##k + offset[k] + STRIDE(k, RANK > 1) + i, 2);

INLINE partial terms(const operands *o, const metadata *m, const index *offset,
                     ACCUMULATOR *carried, int sweep, index i)
{
    values v;
    v.sweep = sweep;
    INPUTS(LOAD_TERM)
    if (sweep > CARRIED_SWEEP)
        v.carried = READ(__private, ACCUMULATOR, carried + i);
    compute(&v, m);
    if (sweep == CARRIED_SWEEP)
        WRITE(__private, ACCUMULATOR, carried + i, v.carried);
    return v.term;
}

#define TERMS(sweep, i) terms(o, m, offset, carried, sweep, i)

#define DEFINE_SWEEP(sweep, k, combine, identity)                                                  \
    INLINE void sweep_##k(const operands *o, const metadata *m, const index *offset,               \
                          ACCUMULATOR *carried)                                                   \
    {                                                                                              \
        const partial nothing = (partial)(identity);                                               \
        const index paired = SIZE(0) & ~(index)(2 * LANES - 1);                                    \
        partial total = nothing;                                                                   \
        for (index first = 0; first < paired; first += SWEEP_BLOCK) {                              \
            partial sum = nothing;                                                                 \
            for (index i = first; i < lesser(first + SWEEP_BLOCK, paired); i += 2 * LANES) {       \
                if (sweep == SWEEPS - 1) {                                                         \
                    MEMORY_INPUTS(PREFETCH_NEXT_ROW)                                               \
                }                                                                                  \
                sum = combine(sum, combine(TERMS(sweep, i), TERMS(sweep, i + LANES)));             \
            }                                                                                      \
            total = combine(total, sum);                                                           \
        }                                                                                          \
        /* The last vector steps back to end with the row, and its repeated lanes are dropped. */  \
        _Pragma("unroll 1") for (index i = paired; i < SIZE(0); i += LANES) {                      \
            const index from = lesser(i, SIZE(0) - LANES);                                         \
            const partial x = TERMS(sweep, from);                                                  \
            total = combine(total, LANE_NUMBERS(LANE_MASK) >= (LANE_MASK)(i - from) ? x : nothing); \
        }                                                                                          \
        UNROLLED for (int width = LANES; width > 1; width /= 2)                                    \
            total = combine((partial)(total.even, total.even), (partial)(total.odd, total.odd));   \
        o->p##k[offset[k]] = total.s0;                                                             \
    }

TOTALS(DEFINE_SWEEP)

#define SWEEP(sweep, k, combine, identity) sweep_##k(o, m, c.offset, carried);

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void stage(PARAMETERS)
{
    TAKE_PARAMETERS
    ACCUMULATOR carried[CARRIED_SWEEP < SWEEPS ? LONGEST_SWEEP : 1] ON_CACHE_LINE;
    staged_inputs staged;
    staged.carried = carried;

    const index first = get_global_id(0) * WORK(chunk);
    cursor c;
    cursor_seek(&c, m, 1, RANK, first);
    for (index left = lesser(WORK(chunk), WORK(count) - first); left > 0; left--) {
        TOTALS(SWEEP)
        run(o, m, c.offset, &staged, SIZE(0));
#if RANK > 1
        cursor_advance(&c, m, 1, RANK, 1);
#endif
    }
}
