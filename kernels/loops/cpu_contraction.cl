/* The CPU-shaped loop for contractions. A work-item takes a tile, and goes down its depth a batch
 * at a time. It packs the right factor into panels that stay in the second-level cache, and a few
 * lines of the left factor into the first. A micro-tile of sums then stays in the registers while
 * it runs down one panel. With one micro-tile's lines at most, each panel would be read only once.
 * A THIN tile packs none, and computes the right factor as it goes. */

$include loops/common/cpu.cl

$each total:
    #define FACTOR $type
#define FACTORS VECTOR(FACTOR)

typedef struct {
    char none;
} scratch;

$include loops/common/contraction.cl

#define MICRO_COLUMNS (MICRO_VECTORS * WIDTH) /* of a micro-tile, and of a panel */
#define PITCH (PANEL_DEPTH + 16)      /* from line to line of the left factor, with room to spill */

/* The lines of the left factor that are packed at once: whole micro-tiles and, if vectors lie along
 * them, whole vectors. */
#define LEFT_LINES (LEFT_VECTOR_DIM == KEPT ? 2 * MICRO_LINES : 48)

typedef struct {
    FACTOR right[COLUMNS * (PANEL_DEPTH + 4)];
    FACTOR left[LEFT_LINES * PITCH];
    FACTOR turning[8 * PITCH]; /* lines on their way to being transposed */
    partial total[TOTAL_LINES * COLUMNS / WIDTH], lost[TOTAL_LINES * COLUMNS / WIDTH];
} panels;

typedef struct {
    line corner;
    index size[2];
    index first, end; /* of its part of the depth */
    index at, depth;  /* of the batch in hand */
} tile;

INLINE index rounded_up(index n, index multiple)
{
    return (n + multiple - 1) / multiple * multiple;
}

/* Packing */

/* Asks for the memory that computing a factor will read. */
INLINE void prefetch_factor(const operands *o, const index *offset, index i, int side)
{
    $each side:
        if (side == $n) {
            $each streamed_input:
                fetch_$dtype(o->x$k + offset[$k] + i * $stride, $stride, 0, 2);
        }
}

INLINE void transpose_factors(FACTOR *to, index pitch, const FACTOR *from, index from_pitch)
{
    $each total:
        transpose_private_$dtype(to, pitch, from, from_pitch);
}

/* The vector that starts at point i of a line of `length`. What lies past the end only pads a
 * panel, and its products are thrown away. */
INLINE FACTORS factor_at(const operands *o, const line *l, index i, index length, int side)
{
    const index start = lesser(i, length - 1);
    const int count = lesser(length - start, WIDTH);
    if (count == WIDTH)
        return compute_factor(o, l, start, WHOLE_VECTOR, side);
    return compute_factor(o, l, start, (span){count, 0, count}, side);
}

/* Writes `room` points of line `nth` of a factor, which has `size` lines and points. After each
 * MICRO_COLUMNS of them it skips `gap` elements. */
INLINE void write_line(FACTOR *to, index gap, index room, const operands *o, const line *start,
                       index nth, const index size[2], int side)
{
    line l = *start;
    move(l.offset, o->m, across(side), lesser(nth, size[0] - 1));
    line ahead = l;
    move(ahead.offset, o->m, across(side), side == RIGHT || along(side) != KEPT ? 8 : LEFT_LINES);
    NOT_UNROLLED for (index i = 0; i < room; i += WIDTH) {
        prefetch_factor(o, ahead.offset, i, side);
        WRITE(__private, FACTOR, to + i + (size_t)i / MICRO_COLUMNS * gap,
              factor_at(o, &l, i, size[1], side));
    }
}

/* Packs `count` columns or lines of a factor, over a stretch of depth that is straight in
 * memory. */
INLINE void pack_stretch(panels *p, const operands *o, const line *start, index count, index at,
                         index depth, int side)
{
    const index panel = (o->m->batch + 4) * MICRO_COLUMNS;
    const index room = rounded_up(count, side == RIGHT ? MICRO_COLUMNS : MICRO_LINES);
    const bool is_deep = along(side) == KEPT;
    const index size[2] = {is_deep ? count : depth, is_deep ? depth : count};
    const index lines = is_deep ? room : depth, length = is_deep ? depth : room;
    FACTOR *const to = side == RIGHT ? p->right + at * MICRO_COLUMNS : p->left + at;
    const index pitch = side == RIGHT ? MICRO_COLUMNS : PITCH;

    if (is_deep == (side == LEFT)) {
        const index gap = side == RIGHT ? panel - MICRO_COLUMNS : 0;
        for (index j = 0; j < lines; j++)
            write_line(to + j * pitch, gap, length, o, start, j, size, side);
        return;
    }
    for (index first = 0; first < lines; first += 8) {
        NOT_UNROLLED for (int j = 0; j < 8; j++)
            write_line(p->turning + j * PITCH, 0, length, o, start, first + j, size, side);
        const index place =
            side == RIGHT ? first / MICRO_COLUMNS * panel + first % MICRO_COLUMNS : first;
        for (index i = 0; i < length; i += 4)
            transpose_factors(to + place + i * pitch, pitch, p->turning + i, PITCH);
    }
}

/* Packs the batch in hand, for `count` columns or lines from `first` on. */
INLINE void pack(panels *p, const operands *o, const tile *t, index first, index count, int side)
{
    const metadata *m = o->m;
    cursor c;
    cursor_seek(&c, m, KEPT, RANK, t->at);
    for (index done = 0; done < t->depth;) {
        const index depth = lesser(t->depth - done, size_of(m, KEPT) - c.at[KEPT]);
        line start;
        add_offsets(start.offset, t->corner.offset, c.offset);
        move(start.offset, m, side, first);
        pack_stretch(p, o, &start, count, done, depth, side);
        cursor_advance(&c, m, KEPT, RANK, depth);
        done += depth;
    }
}

/* Multiplying */

/* Vector v of the right factor for the micro-tile at `column`, at depth k of the batch in hand.
 * `is_whole` says that the micro-tile ends within the tile. */
INLINE FACTORS right_at(const panels *p, const operands *o, const tile *t, index k, index column,
                        int v, bool is_whole)
{
    if (!THIN)
        return READ(__private, FACTOR,
                    p->right + column * (o->m->batch + 4) + k * MICRO_COLUMNS + v * WIDTH);
    const index i = column + v * WIDTH;
    line l = t->corner;
    move(l.offset, o->m, KEPT, t->at + k);
    line ahead = l;
    move(ahead.offset, o->m, KEPT, o->m->batch);
    prefetch_factor(o, ahead.offset, i, RIGHT);
    return is_whole ? compute_factor(o, &l, i, WHOLE_VECTOR, RIGHT)
                    : factor_at(o, &l, i, t->size[0], RIGHT);
}

/* Sums [first, end) of the batch in hand, for the micro-tile that starts at `column`. */
INLINE void multiply(partial *sums, const panels *p, const operands *o, const tile *t,
                     const FACTOR *left, index column, index first, index end, bool is_whole)
{
    FACTORS sum[MICRO_LINES][MICRO_VECTORS];
    UNROLLED for (int j = 0; j < MICRO_LINES; j++)
        UNROLLED for (int v = 0; v < MICRO_VECTORS; v++)
            sum[j][v] = 0;
    _Pragma("unroll 2") for (index k = first; k < end; k++) {
        FACTORS right[MICRO_VECTORS];
        UNROLLED for (int v = 0; v < MICRO_VECTORS; v++)
            right[v] = right_at(p, o, t, k, column, v, is_whole);
        UNROLLED for (int j = 0; j < MICRO_LINES; j++)
            UNROLLED for (int v = 0; v < MICRO_VECTORS; v++)
                sum[j][v] = add_term(o, (FACTORS)left[j * PITCH + k], right[v], sum[j][v]);
    }
    UNROLLED for (int j = 0; j < MICRO_LINES; j++)
        UNROLLED for (int v = 0; v < MICRO_VECTORS; v++)
            sums[j * MICRO_VECTORS + v] = (partial){sum[j][v]};
}

/* Adds the batch in hand to the micro-tile at (top, column). After the last, it stores it. */
INLINE void run_micro_tile(panels *p, const operands *o, const tile *t, const FACTOR *left,
                           index top, index column)
{
    enum { SUMS = MICRO_LINES * MICRO_VECTORS };
    const bool is_whole_depth = t->depth == t->end - t->first;
    const index vectors = rounded_up(t->size[0], MICRO_COLUMNS) / WIDTH; /* in a line of the tile */
    const index place = is_whole_depth ? 0 : top * vectors + column / MICRO_COLUMNS * SUMS;
    partial *const total = p->total + place, *const lost = p->lost + place;
    const bool is_plain = is_whole_depth && t->depth <= PLAIN_TERMS;
    for (index k = 0; k < t->depth; k += PLAIN_TERMS) {
        partial sums[SUMS];
        const bool is_first = t->at + k == t->first;
        const index end = lesser(k + PLAIN_TERMS, t->depth);
        if (!THIN || column + MICRO_COLUMNS <= t->size[0])
            multiply(is_first ? total : sums, p, o, t, left, column, k, end, true);
        else
            multiply(is_first ? total : sums, p, o, t, left, column, k, end, false);
        NOT_UNROLLED for (int s = 0; s < SUMS && !is_plain; s++) {
            if (is_first)
                clear(&lost[s]);
            else
                accumulate(&total[s], &lost[s], &sums[s], 0);
        }
    }
    if (t->at + t->depth < t->end)
        return;

    line l = t->corner;
    move(l.offset, o->m, 1, top);
    NOT_UNROLLED for (int j = 0; j < lesser(t->size[1] - top, MICRO_LINES); j++) {
        NOT_UNROLLED for (int v = 0; v < MICRO_VECTORS && column + v * WIDTH < t->size[0]; v++) {
            partial sum = total[j * MICRO_VECTORS + v];
            if (!is_plain)
                restore_lost(&sum, &lost[j * MICRO_VECTORS + v], 0);
            finish_vector(o, &l, column + v * WIDTH, t->size[0], &sum);
        }
        move(l.offset, o->m, 1, 1);
    }
}

INLINE void run_tile(panels *p, const operands *o, tile *t)
{
    for (t->at = t->first; t->at < t->end; t->at += t->depth) {
        t->depth = lesser(t->end - t->at, o->m->batch);
        if (!THIN)
            pack(p, o, t, 0, t->size[0], RIGHT);
        for (index top = 0; top < t->size[1]; top += MICRO_LINES) {
            if (top % LEFT_LINES == 0)
                pack(p, o, t, top, lesser(t->size[1] - top, LEFT_LINES), LEFT);
            for (index column = 0; column < t->size[0]; column += MICRO_COLUMNS)
                run_micro_tile(p, o, t, p->left + top % LEFT_LINES * PITCH, top, column);
        }
    }
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    panels p ON_CACHE_LINE;
    tile t;
    t.corner.part = o->group % m->parts;
    t.first = t.corner.part * m->part_depth;
    t.end = lesser(t.first + m->part_depth, m->depth);
    const index first = o->group / m->parts * m->chunk;
    for (index n = first; n < lesser(first + m->chunk, m->count); n++) {
        cursor c;
        cursor_seek(&c, m, 0, KEPT, n);
        copy_offsets(t.corner.offset, c.offset);
        UNROLLED for (int d = 0; d < 2; d++) {
            const index share = (m->extent[d] + size_of(m, d) - 1) / size_of(m, d);
            const index size = rounded_up(share, d == 0 ? MICRO_COLUMNS : MICRO_LINES);
            t.size[d] = lesser(size, m->extent[d] - c.at[d] * size);
            /* The cursor has counted each tile as one point. */
            move(t.corner.offset, m, d, c.at[d] * (size - 1));
        }
        run_tile(&p, o, &t);
    }
}

$include loops/common/entry.cl
