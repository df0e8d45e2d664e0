/* The CPU-shaped loop for thin products. A work-item takes its columns in batches, which are made
 * of blocks. A block is always whole: near the end of the columns it starts early, and only its new
 * ones are stored. A register adds PLAIN_STEPS vectors of terms before they join a compensated
 * total. */

$include loops/common/cpu.cl

#define BLOCK (VECTOR_DIM ? WIDTH : TILE * WIDTH)
#define MEMBERS (TILE * LINES)

/* The members of each block's tile, if vectors lie along the columns. */
typedef struct {
    partial sum[BLOCKS * MEMBERS], total[BLOCKS * MEMBERS], lost[BLOCKS * MEMBERS];
} scratch;

$include loops/common/thin.cl
$include loops/common/cpu_prefetch.cl

INLINE void clear_tile(partial sums[TILE][LINES])
{
    EACH_MEMBER(c, j)
        clear(&sums[c][j]);
}

INLINE void add_vector(partial sums[TILE][LINES], row rows[TILE][LINES], const operands *o,
                       const line *corner, index i, span active)
{
    values loaded[TILE][LINES];
    load_tile(loaded, rows, o, corner, i, active);
    add_to_tile(sums, loaded, rows, o, corner, i, active);
}

/* Asks for what the tile will read `distance` further along dimension d. */
INLINE void fetch_tile(const operands *o, const line *corner, index i, int d, int distance)
{
    UNROLLED for (int c = 0; c < TILE; c++) {
        line l;
        const index at = find_member(&l, o->m, corner, i, c, 0);
        move(l.offset, o->m, d, distance);
        prefetch_inputs(o, l.offset, at, 0, 2);
    }
}

/* Where the block for column `first` starts. */
INLINE index block_start(const metadata *m, index first)
{
    return lesser(first, size_of(m, 0) - BLOCK);
}

/* The elements of the vector at a column that lie in [first, last). */
INLINE void find_new_columns(span *active, index vector, index first, index last)
{
    active->count = WIDTH;
    active->first = vector < first ? lesser(first - vector, WIDTH) : 0;
    active->last = lesser(last - vector, WIDTH);
}

#if VECTOR_DIM

#define COLUMNS_AHEAD (TILE > 1 ? TILE : 3) /* that are prefetched */

/* A tile of one member takes two vectors at a time, or it would wait for each sum. */
INLINE index add_pairs(partial sums[TILE][LINES], row rows[TILE][LINES], const operands *o,
                       const line *l, index i, index last)
{
    partial odd[TILE][LINES];
    clear_tile(odd);
    NOT_UNROLLED for (; i + 2 * WIDTH <= last; i += 2 * WIDTH) {
        UNROLLED for (int n = 0; n < 2; n++) {
            fetch_tile(o, l, i + n * WIDTH, 0, COLUMNS_AHEAD);
            add_vector(n ? odd : sums, rows, o, l, i + n * WIDTH, WHOLE_VECTOR);
        }
    }
    combine(&sums[0][0], &odd[0][0], 0);
    return i;
}

/* Adds points [first, last) of a line of the depth. */
INLINE void add_stretch(partial sums[TILE][LINES], row rows[TILE][LINES], const operands *o,
                        const line *l, index first, index last)
{
    index i = MEMBERS == 1 && RANK == KEPT + 1 ? add_pairs(sums, rows, o, l, first, last) : first;
    NOT_UNROLLED for (; i + WIDTH <= last; i += WIDTH) {
        fetch_tile(o, l, i, 0, COLUMNS_AHEAD);
        add_vector(sums, rows, o, l, i, WHOLE_VECTOR);
    }
    if (!WHOLE_VECTORS && i < last)
        add_vector(sums, rows, o, l, last - WIDTH, (span){WIDTH, i + WIDTH - last, WIDTH});
}

/* Sums the whole depth of a tile, each member's to a vector. Short lines, such as the groups of
 * quantised weights, are added plainly several at a time. */
INLINE void sum_tile(partial total[TILE][LINES], const operands *o, const line *corner)
{
    const metadata *m = o->m;
    const index length = size_of(m, KEPT), stretch = PLAIN_STEPS * WIDTH;
    const index lines = RANK > KEPT + 1 ? m->depth / length : 1;
    const index together = length < stretch ? stretch / ((length + WIDTH - 1) & -WIDTH) : 1;
    partial sums[TILE][LINES], lost[TILE][LINES];
    row rows[TILE][LINES];
    start_tile(rows, o, corner, 0);
    clear_tile(total);
    clear_tile(lost);
    for (index first = 0; first < lines; first += together) {
        for (index i = 0; i < length; i += stretch) {
            cursor at;
            cursor_seek(&at, m, KEPT + 1, RANK, first);
            clear_tile(sums);
            NOT_UNROLLED for (index n = lesser(together, lines - first); n > 0; n--) {
                line l = *corner;
                add_offsets(l.offset, corner->offset, at.offset);
                add_stretch(sums, rows, o, &l, i, lesser(i + stretch, length));
                if (RANK > KEPT + 1)
                    cursor_advance(&at, m, KEPT + 1, RANK, 1);
            }
            EACH_MEMBER(c, j)
                accumulate(&total[c][j], &lost[c][j], &sums[c][j], 0);
        }
    }
    EACH_MEMBER(c, j)
        restore_lost(&total[c][j], &lost[c][j], 0);
}

/* A batch is one block. The totals of its columns meet in one vector for each line. */
INLINE void reduce_batch(const operands *o, const line *plane, index first, index last)
{
    const index start = block_start(o->m, first);
    partial totals[LINES][WIDTH];
    NOT_UNROLLED for (int column = 0; column < WIDTH; column += TILE) {
        partial total[TILE][LINES];
        line corner = *plane;
        move(corner.offset, o->m, 0, start + column);
        sum_tile(total, o, &corner);
        EACH_MEMBER(c, j)
            totals[j][column + c] = total[c][j];
    }
    NOT_UNROLLED for (int j = 0; j < LINES; j++) {
        partial total;
        span active;
        combine_elements(&total, totals[j], 0);
        find_new_columns(&active, start, first, last);
        finish_vector(o, plane, start, j, active, &total);
    }
}

#else

/* Takes the tile at column i down `height` rows of the matrix. */
INLINE void add_band(partial *kept, const operands *o, const line *top, index i, index height)
{
    partial sums[TILE][LINES];
    row rows[TILE][LINES];
    line l = *top;
    start_tile(rows, o, top, i);
    EACH_MEMBER(c, j)
        sums[c][j] = kept[c * LINES + j];
    NOT_UNROLLED for (index down = 0; down < height; down++) {
        fetch_tile(o, &l, i, KEPT, BAND);
        add_vector(sums, rows, o, &l, i, WHOLE_VECTOR);
        move_unless_still(&l, o->m, KEPT, STILL_ALONG_DEPTH, 1);
    }
    EACH_MEMBER(c, j)
        kept[c * LINES + j] = sums[c][j];
}

/* Adds the next `count` rows of the matrix plainly, a band at a time. */
INLINE void add_rows(cursor *at, const operands *o, const line *plane, index first, int blocks,
                     index count)
{
    while (count > 0) {
        const index height = lesser(lesser(count, BAND), size_of(o->m, KEPT) - at->at[KEPT]);
        line top = *plane;
        add_offsets(top.offset, plane->offset, at->offset);
        NOT_UNROLLED for (int b = 0; b < blocks; b++)
            add_band(o->scratch->sum + b * MEMBERS, o, &top,
                     block_start(o->m, first + b * BLOCK), height);
        cursor_advance(at, o->m, KEPT, RANK, height);
        count -= height;
    }
}

/* The sums of a batch wait in the cache from one band to the next. */
INLINE void reduce_batch(const operands *o, const line *plane, index first, index last)
{
    const metadata *m = o->m;
    const int blocks = (last - first + BLOCK - 1) / BLOCK, vectors = blocks * MEMBERS;
    partial *sum = o->scratch->sum, *total = o->scratch->total, *lost = o->scratch->lost;
    for (int n = 0; n < vectors; n++)
        clear(&sum[n]), clear(&total[n]), clear(&lost[n]);
    cursor at;
    const index top = plane->part * m->part_depth;
    cursor_seek(&at, m, KEPT, RANK, top);
    for (index left = lesser(m->part_depth, m->depth - top); left > 0; left -= PLAIN_STEPS) {
        add_rows(&at, o, plane, first, blocks, lesser(left, PLAIN_STEPS));
        NOT_UNROLLED for (int n = 0; n < vectors; n++) {
            accumulate(&total[n], &lost[n], &sum[n], 0);
            clear(&sum[n]);
        }
    }
    NOT_UNROLLED for (int n = 0; n < vectors; n++) {
        const index from = first + n / MEMBERS * BLOCK;
        const index i = block_start(m, from) + n / LINES % TILE * WIDTH;
        span active;
        find_new_columns(&active, i, from, last);
        restore_lost(&total[n], &lost[n], 0);
        if (active.first < active.last)
            finish_vector(o, plane, i, n % LINES, active, &total[n]);
    }
}

#endif

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    const index items = (m->count + m->chunk - 1) / m->chunk; /* for each part */
    const index first = o->group % items * m->chunk;
    cursor at;
    cursor_seek(&at, m, 0, KEPT, first);
    for (index left = lesser(m->chunk, m->count - first); left > 0;) {
        const index columns = lesser(lesser(left, m->batch), size_of(m, 0) - at.at[0]);
        line plane;
        copy_offsets(plane.offset, at.offset);
        move(plane.offset, m, 0, -at.at[0]);
        plane.part = o->group / items;
        reduce_batch(o, &plane, at.at[0], at.at[0] + columns);
        cursor_advance(&at, m, 0, KEPT, columns);
        left -= columns;
    }
}

$include loops/common/entry.cl
