/* The CPU-shaped element-wise loop. A work-item takes a stretch of the index space and cuts it into
 * runs along dimension 0. That serves contiguous operands and scalar, row and column broadcasts at
 * full speed, and any other strides by gathering.
 *
 * Short or odd rows would waste their vectors' lanes, so the plan may fold the first FOLDED
 * dimensions into the run. An input that does not go straight through them is then staged: written
 * out, as the run will read it, to a buffer that stays in the first-level cache. A pattern that
 * repeats, such as one weight for each of 3 channels, is staged once. */

#define ROW (PERIOD ? PERIOD : SIZE(0))

/* How far a block of `steps` reaches in dimension d. */
#define REACH(d) (d < FOLDED ? SIZE(d < RANK ? d : 0) : d == FOLDED ? steps : 1)
#define FOLDED_STRIDE(k, d) (d <= FOLDED ? STRIDE(k, d < RANK ? d : 0) : 0)

/* One value for each short row, such as a pixel's alpha, is spread from a vector of those values. */
#define REPEATED_LANE(lane, component, all, j) PICK(all, (j * LANES + lane) / (PERIOD + !PERIOD))

/* Rows are written in order, so one may spill into the place of the next. */
#define DEFINE_STAGE(k, T, route, step, aligned)                                                   \
    INLINE void stage_row_##k(T *to, const operands *o, const metadata *m, index at)               \
    {                                                                                              \
        if (step == 0) {                                                                           \
            for (index i = 0; i < ROW; i += LANES)                                                 \
                WRITE(__private, T, to + i, (VECTOR(T))(element_##k(o, at)));                      \
        } else if (ROW >= LANES) {                                                                 \
            for (index i = 0; i < ROW; i += LANES) {                                               \
                const index from = lesser(i, ROW - LANES);                                         \
                WRITE(__private, T, to + from, load_##k(o, m, at + from * STEP(k, step, 0)));      \
            }                                                                                      \
        } else {                                                                                   \
            for (index i = 0; i < ROW; i++)                                                        \
                to[i] = element_##k(o, at + i * STEP(k, step, 0));                                 \
        }                                                                                          \
    }                                                                                              \
    INLINE void stage_rows_##k(T *to, const operands *o, const metadata *m, index at, index rows)  \
    {                                                                                              \
        index row = 0;                                                                             \
        if (SHUFFLES && PERIOD && step == 0 && FOLDED_STRIDE(k, 1) == 1) {                         \
            for (; row + LANES <= rows; row += LANES) {                                            \
                const VECTOR(T) all[1] = {vector_##k(o, at + row)};                                \
                PREFETCH(o->p##k + at + row + AHEAD(k, T), 1);                                     \
                UNROLLED for (int j = 0; j < PERIOD; j++)                                          \
                    WRITE(__private, T, to + row * PERIOD + j * LANES,                             \
                          (VECTOR(T))(EACH_LANE(REPEATED_LANE, all, j)));                          \
            }                                                                                      \
        }                                                                                          \
        for (; row < rows; row++)                                                                  \
            stage_row_##k(to + row * ROW, o, m, at + row * FOLDED_STRIDE(k, 1));                   \
    }                                                                                              \
    INLINE void stage_##k(T *to, const operands *o, const metadata *m, index at, index steps)      \
    {                                                                                              \
        for (index i3 = 0; i3 < REACH(3); i3++)                                                    \
            for (index i2 = 0; i2 < REACH(2); i2++, to += REACH(1) * ROW)                          \
                stage_rows_##k(to, o, m, at + i2 * FOLDED_STRIDE(k, 2) + i3 * FOLDED_STRIDE(k, 3), \
                               REACH(1));                                                          \
        WRITE(__private, T, to, (VECTOR(T))(0));                                                   \
    }

#define DECLARE_BUFFER(k, T, route, step, aligned)                                                 \
    T buffer_of_##k[route == STAGED ? BLOCK + LANES : 1] ON_CACHE_LINE;             \
    index staged_at_##k = 0, staged_steps_##k = 0;                                                 \
    staged.p##k = buffer_of_##k;

#define REFRESH(k, T, route, step, aligned)                                                        \
    if (route == STAGED && (staged_at_##k != c.offset[k] || staged_steps_##k < steps)) {           \
        stage_##k(buffer_of_##k, o, m, c.offset[k], steps);                                        \
        staged_at_##k = c.offset[k];                                                               \
        staged_steps_##k = steps;                                                                  \
    }

#if FOLDED
INPUTS(DEFINE_STAGE)
#endif

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void stage(PARAMETERS)
{
    TAKE_PARAMETERS
    staged_inputs staged;
    index elements_per_step = 1;
#if FOLDED
    INPUTS(DECLARE_BUFFER)
    UNROLLED for (int d = 0; d < FOLDED; d++)
        elements_per_step *= SIZE(d);
#endif

    const index first = get_global_id(0) * WORK(chunk);
    cursor c;
    cursor_seek(&c, m, FOLDED, RANK, first);
    for (index left = lesser(WORK(chunk), WORK(count) - first); left > 0;) {
        index steps = lesser(left, SIZE(FOLDED) - c.at[FOLDED]);
#if FOLDED
        steps = lesser(steps, WORK(block));
        INPUTS(REFRESH)
#endif
        run(o, m, c.offset, &staged, steps * elements_per_step);
        cursor_advance(&c, m, FOLDED, RANK, steps);
        left -= steps;
    }
}
