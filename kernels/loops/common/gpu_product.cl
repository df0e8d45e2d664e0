/* A work-group's way down the depth of its tile, and through the steps after the sum. See Note [GPU
 * products] in src/loops/common/gpu_product.h.
 *
 * A work-item has DOWN by ACROSS vectors of sums. The loop has defined multiply_panels, which adds to
 * them, and may add TERMS_AT_ONCE plainly; put_sums, which writes one of them into the slab of its
 * round, of which there are DOWN; and line_in_tile, for a line of a slab. */

#define SUMS (DOWN * ACROSS)

/* Tiles are numbered down bands of lines, so that the work-groups that run together share their
 * panels in the cache. */
INLINE void find_tile(tile *t, const operands *o)
{
    const unsigned_index band_height = 8;
    const metadata *m = o->m;
    const unsigned_index across = ((unsigned_index)m->extent[RIGHT] - 1) / TILE_COLUMNS + 1;
    const unsigned_index down = ((unsigned_index)m->extent[LEFT] - 1) / TILE_LINES + 1;
    const unsigned_index part = (unsigned_index)o->group / (unsigned_index)m->count;
    const unsigned_index number = o->group - part * (unsigned_index)m->count;
    const unsigned_index plane = number / (across * down), in_plane = number - plane * across * down;
    const unsigned_index top = in_plane / (across * band_height) * band_height;
    const unsigned_index height = lesser(down - top, band_height), in_band = in_plane - top * across;
    const unsigned_index column = in_band / height;

    t->start[RIGHT] = column * TILE_COLUMNS;
    t->start[LEFT] = (top + in_band - column * height) * TILE_LINES;
    t->first = part * (index)m->part_depth;
    t->end = t->first + lesser((index)m->part_depth, (index)m->depth - t->first);
    t->plane.part = part;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        t->plane.offset[k] = locate(m, k, LINE_END, KEPT, plane);
}

/* A part of a matrix product has few plain sums, and its error bound has room to add those plainly
 * too. That saves a third of the registers. */
INLINE void empty_sums(partial *total, partial *lost, FACTORS *sums)
{
    UNROLLED for (int j = 0; j < SUMS; j++) {
        const partial terms = {sums[j]};
        if (IS_MATRIX_PRODUCT)
            combine(&total[j], &terms, 0);
        else
            accumulate(&total[j], &lost[j], &terms, 0);
        sums[j] = 0;
    }
}

/* Returns the buffer whose turn is next. */
INLINE int sum_tile(partial *total, const operands *o, const tile *t)
{
    FACTORS sums[SUMS];
    partial lost[SUMS];
    UNROLLED for (int j = 0; j < SUMS; j++) {
        sums[j] = 0;
        clear(&total[j]);
        clear(&lost[j]);
    }
    shares next;
    if (PREFETCHES)
        fetch_panels(&next, o, t, t->first);
    int turn = 0, terms = 0;
    bool is_last = false;
    NOT_UNROLLED for (index at = t->first; !is_last; at += PANEL_DEPTH, turn ^= 1) {
        __local buffer *b = &o->scratch->buffers[turn];
        const int depth = lesser(t->end - at, PANEL_DEPTH);
        is_last = at + PANEL_DEPTH >= t->end;
        if (!PREFETCHES)
            fetch_panels(&next, o, t, at);
        pack_panels(b, &next, o, depth);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (PREFETCHES != 0 && !is_last)
            fetch_panels(&next, o, t, at + PANEL_DEPTH);
        multiply_panels(sums, o, b, depth);
        terms += PANEL_DEPTH;
        if (is_last || terms + PANEL_DEPTH > TERMS_AT_ONCE) {
            empty_sums(total, lost, sums);
            terms = 0;
        }
    }
    UNROLLED for (int j = 0; j < (IS_MATRIX_PRODUCT ? 0 : SUMS); j++)
        restore_lost(&total[j], &lost[j], 0);
    return turn;
}

#define STRIPE(e, component, first, spacing) (first)[e * (spacing)]

/* Runs the steps after the sum, and stores, for the nth vector of a slab. */
INLINE void finish_from_slab(const operands *o, const tile *t, const __local buffer *b, int round,
                             uint n)
{
    const uint in_line = TILE_COLUMNS / WIDTH, x = n % in_line, y = n / in_line;
    const index line_number = t->start[LEFT] + line_in_tile(round, y);
    line l = t->plane;
    l.point = t->start[RIGHT] + (STRIPED ? x : x * WIDTH);
    l.spacing = in_line;
    const index left = (index)o->m->extent[RIGHT] - l.point;
    if (left <= 0 || line_number >= (index)o->m->extent[LEFT])
        return;

    const __local FACTORS *sums = b->slab + y * (SLAB_PITCH / WIDTH);
    const partial total = {
        STRIPED ? (FACTORS)(EACH_ELEMENT(STRIPE, (const __local FACTOR *)sums + x, in_line)) : sums[x]};
    span active = WHOLE_VECTOR;
    if (STRIPED)
        find_active(&active, left, in_line);
    else
        move_in_group(&l, o->m, RESULT, 0, l.point);
    move_in_group(&l, o->m, RESULT, COLUMN_END, line_number);
    compute_rows(o, &l, 0, active, &total, 0);
    compute_rows(o, &l, 0, active, &total, 1);
}

INLINE void loop(const operands *o)
{
    tile t;
    find_tile(&t, o);
    partial total[SUMS];
    int turn = sum_tile(total, o, &t);
    NOT_UNROLLED for (int round = 0; round < DOWN; round++, turn ^= 1) {
        __local buffer *b = &o->scratch->buffers[turn];
        UNROLLED for (int j = 0; j < ACROSS; j++)
            put_sums(b, total[j].TOTAL, j);
        UNROLLED for (int j = 0; j + ACROSS < SUMS; j++) /* a GPU cannot index its registers */
            total[j] = total[j + ACROSS];
        barrier(CLK_LOCAL_MEM_FENCE);
        NOT_UNROLLED for (uint n = ITEM; n < SLAB_LINES * TILE_COLUMNS / WIDTH; n += GROUP)
            finish_from_slab(o, &t, b, round, n);
    }
}

$include loops/common/entry.cl
