/* The CPU-shaped loop for contractions. A work-item takes a tile, and goes down its depth a batch
 * at a time. It packs the right factor into panels that stay in the second-level cache. A micro-tile
 * of sums then stays in the registers while it runs down one panel. The left factor is needed an
 * element at a time, so a plain one is read where it lies, and only others are packed, a BAND of
 * lines at once. With one micro-tile's lines at most, each panel would be read only once. A THIN tile
 * packs none, and computes the right factor as it goes. */

$include loops/common/cpu.cl

$each total:
    #define FACTOR $type
#define FACTORS VECTOR(FACTOR)

typedef struct {
    char none;
} scratch;

$include loops/common/contraction.cl

#define MICRO_COLUMNS (MICRO_VECTORS * WIDTH) /* of a micro-tile, and of a panel */
#define PITCH (PANEL_DEPTH + 16)              /* from line to line, with room to spill */
#define TURNS (RESULT_VECTOR_DIM != 0) /* the result's vectors lie along the lines */
#define IS_IN_PLACE (LEFT_INPUT >= 0)
#define IN_PLACE (IS_IN_PLACE ? LEFT_INPUT : 0)

/* The points of one vector. `at` is their place among those that were cut up. */
typedef struct {
    index offset[OPERANDS];
    int at, count;
} piece;

/* Lines of pieces whose memory will be needed. Each micro-tile asks for a few of them, so that
 * memory works while the multipliers do. */
typedef struct {
    piece *pieces;
    int npieces;
    cursor next;
    index lines, pace;
} forecast;

/* The totals of one band and one panel make a block, which is row-major. */
typedef struct {
    FACTOR right[THIN ? WIDTH : COLUMNS * (PANEL_DEPTH + 4)];
    FACTOR left[IS_IN_PLACE ? WIDTH : BAND * PITCH];
    FACTOR turning[WIDTH * PITCH]; /* lines on their way to being transposed */
    partial total[(TOTAL_LINES + 4) * COLUMNS / WIDTH], lost[TOTAL_LINES * COLUMNS / WIDTH];
    index deep[PANEL_DEPTH]; /* the offsets of the batch, in a left factor that is read in place */
    piece pieces[PANEL_DEPTH], next_pieces[PANEL_DEPTH];
    forecast next_batch;
} panels;

typedef struct {
    line plane;
    index start[2], size[2]; /* in columns and in lines */
    index first, end;        /* of its part of the depth */
    index at, depth;         /* of the batch in hand */
    bool compensates;
} tile;

INLINE index rounded_up(index n, index multiple)
{
    return (n + multiple - 1) / multiple * multiple;
}

/* From one panel to the next. */
INLINE index panel_size(const metadata *m)
{
    return (rounded_up(m->batch, 16) + 4) * MICRO_COLUMNS;
}

/* A cursor within the group that starts with dimension d. */
INLINE void seek(cursor *c, const metadata *m, int d, index n)
{
    cursor_seek(c, m, d, group_end(d), n);
}

INLINE void advance(cursor *c, const metadata *m, int d)
{
    cursor_advance(c, m, d, group_end(d), 1);
}

/* Cuts `count` points from `first` on into the vectors of a factor or the result, and returns how
 * many those are. None crosses from one panel to the next. */
INLINE int cut(piece *pieces, const operands *o, const tile *t, index first, int count, int side)
{
    const index stretch = stretch_of(o->m, side);
    index left = IS_STRAIGHT(side) ? count : stretch - first % stretch;
    int n = 0;
    for (int at = 0; at < count; left = stretch) {
        cursor c;
        seek(&c, o->m, along(side), first + at);
        NOT_UNROLLED for (const int end = lesser(count, at + left); at < end; n++) {
            const int size = lesser(lesser(end - at, WIDTH), MICRO_COLUMNS - at % MICRO_COLUMNS);
            add_offsets(pieces[n].offset, t->plane.offset, c.offset);
            pieces[n].at = at;
            pieces[n].count = size;
            move(c.offset, o->m, along(side), size);
            at += size;
        }
    }
    return n;
}

INLINE void transpose(FACTOR *to, index pitch, const FACTOR *from, index from_pitch)
{
    $each total:
        transpose_private_$dtype(to, pitch, from, from_pitch);
}

/* Prefetching */

/* Asks for the memory that a vector of a factor, or of the result, will touch. */
INLINE void prefetch_vector(const operands *o, const index *offset, index i, int side)
{
    $each side:
        if (side == $n) {
            $each streamed_input:
                fetch_$dtype(o->x$k + offset[$k] + i * $stride, $stride, 0, 2);
        }
    $each dense_row_operand:
        if (side == RESULT)
            fetch_$dtype(o->x$k + offset[$k] + i * $stride, $stride, 0, 2);
}

/* Cuts up a rectangle of the right factor or the result, to be fetched over so many micro-tiles.
 * Its start and size are given along the vectors, and then across them. */
INLINE void foresee(forecast *f, const operands *o, const tile *t, const index start[2],
                    const index size[2], index micro_tiles, int side)
{
    f->npieces = cut(f->pieces, o, t, start[0], size[0], side);
    seek(&f->next, o->m, across(side), start[1]);
    f->lines = size[1];
    f->pace = (uint)(size[1] + micro_tiles - 1) / (uint)micro_tiles;
}

INLINE void prefetch_share(forecast *f, const operands *o, int side)
{
    NOT_UNROLLED for (index n = lesser(f->pace, f->lines); n > 0; n--, f->lines--) {
        NOT_UNROLLED for (const piece *x = f->pieces; x < f->pieces + f->npieces; x++) {
            index offset[OPERANDS];
            add_offsets(offset, x->offset, f->next.offset);
            prefetch_vector(o, offset, 0, side);
        }
        advance(&f->next, o->m, across(side));
    }
}

/* Packing */

/* Writes a line of pieces, and then zeros up to `room`. After each MICRO_COLUMNS points it skips
 * `gap` elements. A short piece spills into what is written next. */
INLINE void write_line(FACTOR *to, index gap, index room, const operands *o, const piece *pieces,
                       int npieces, const cursor *here, const cursor *ahead, bool prefetches, int side)
{
    NOT_UNROLLED for (const piece *x = pieces; x < pieces + npieces; x++) {
        line l;
        add_offsets(l.offset, x->offset, ahead->offset);
        if (prefetches)
            prefetch_vector(o, l.offset, 0, side);
        add_offsets(l.offset, x->offset, here->offset);
        const int count = x->count & (WIDTH - 1);
        WRITE(__private, FACTOR, to + x->at + (uint)x->at / MICRO_COLUMNS * gap,
              count == 0 ? compute_factor(o, &l, 0, WHOLE_VECTOR, side)
                         : compute_factor(o, &l, 0, (span){count, 0, count}, side));
    }
    const index end = pieces[npieces - 1].at + pieces[npieces - 1].count;
    NOT_UNROLLED for (size_t i = end; i < room; i += WIDTH)
        WRITE(__private, FACTOR, to + i + i / MICRO_COLUMNS * gap, (FACTORS)0);
}

/* Packs the batch in hand, for `count` columns or lines from `first` on, at most PANEL_DEPTH. What
 * lies past them only pads a micro-tile, and its products are thrown away. */
INLINE void pack(FACTOR *to, panels *p, const operands *o, const tile *t, index first, index count,
                 int side)
{
    const metadata *m = o->m;
    const bool is_deep = along(side) == KEPT, is_turned = is_deep == (side == RIGHT);
    const index room = rounded_up(count, side == RIGHT ? MICRO_COLUMNS : MICRO_LINES);
    const index lines = is_deep ? count : t->depth, length = is_deep ? t->depth : count;
    const index pitch = side == RIGHT ? MICRO_COLUMNS : PITCH;
    const index gap = side == RIGHT ? panel_size(m) - MICRO_COLUMNS : 0;
    const int npieces = cut(p->pieces, o, t, is_deep ? t->at : first, length, side);

    const bool was_foreseen = side == RIGHT && t->at > t->first && first == t->start[0];
    cursor here, ahead;
    seek(&here, m, across(side), is_deep ? first : t->at);
    seek(&ahead, m, across(side), (is_deep ? first : t->at) + (is_deep && side == LEFT ? BAND : 8));
    const index all = is_deep ? room : is_turned ? rounded_up(lines, WIDTH) : lines;
    NOT_UNROLLED for (size_t j = 0; j < all; j++) {
        write_line(is_turned ? p->turning + j % WIDTH * PITCH : to + j * pitch, is_turned ? 0 : gap,
                   is_deep ? 0 : room, o, p->pieces, npieces, &here, &ahead, !was_foreseen, side);
        if (j + 1 < lines)
            advance(&here, m, across(side));
        advance(&ahead, m, across(side));
        if (!is_turned || j % WIDTH < WIDTH - 1)
            continue;
        FACTOR *const strip = to + j / WIDTH * WIDTH + j / MICRO_COLUMNS * gap;
        NOT_UNROLLED for (index i = 0; i < (is_deep ? length : room); i += WIDTH)
            transpose(strip + i * pitch, pitch, p->turning + i, PITCH);
    }
}

INLINE void pack_right(panels *p, const operands *o, const tile *t)
{
    NOT_UNROLLED for (index done = 0; done < t->size[0]; done += PANEL_DEPTH)
        pack(p->right + done / MICRO_COLUMNS * panel_size(o->m), p, o, t, t->start[0] + done,
             lesser(t->size[0] - done, PANEL_DEPTH), RIGHT);
}

/* Lists the offsets of `count` points of a group in the left factor's input, and then repeats the
 * last of them up to `room`. */
INLINE void list_offsets(index *offsets, const metadata *m, int d, index first, index count,
                         index room)
{
    cursor c;
    seek(&c, m, d, first);
    NOT_UNROLLED for (index i = 0; i < room; i++) {
        offsets[i] = c.offset[IN_PLACE];
        if (i + 1 < count)
            advance(&c, m, d);
    }
}

/* Multiplying */

/* A few vectors of columns by MICRO_LINES lines. */
typedef struct {
    partial *total, *lost;
    index column;        /* in the tile */
    const FACTOR *right; /* packed */
    const FACTOR *left;  /* packed */
    const index *lines;  /* or else their offsets */
} micro_tile;

/* Vector v of the right factor, at depth k of the batch in hand. */
INLINE FACTORS right_at(const operands *o, const tile *t, const micro_tile *u, index k, int v,
                        bool is_whole)
{
    if (!THIN)
        return READ(__private, FACTOR, u->right + k * MICRO_COLUMNS + v * WIDTH);
    const index i = t->start[0] + u->column + v * WIDTH;
    const int count = is_whole ? WIDTH : lesser(t->size[0] - u->column, WIDTH);
    line l = t->plane;
    move(l.offset, o->m, KEPT, t->at + k);
    line ahead = l;
    move(ahead.offset, o->m, KEPT, o->m->batch);
    prefetch_vector(o, ahead.offset, i, RIGHT);
    return compute_factor(o, &l, i, (span){count, 0, count}, RIGHT);
}

INLINE const __global FACTOR *line_in_place(const operands *o, const tile *t, const micro_tile *u,
                                            int j)
{
#if IS_IN_PLACE
    return JOIN(o->x, LEFT_INPUT) + t->plane.offset[LEFT_INPUT] + u->lines[j];
#else
    return 0;
#endif
}

/* Sums [first, end) of the batch in hand into `sums`, or adds that sum to them. */
INLINE void multiply(partial *sums, bool adds, const panels *p, const operands *o, const tile *t,
                     const micro_tile *u, index first, index end, int vectors)
{
    enum { CACHE_LINE = 64 / sizeof(FACTOR) };
    FACTORS sum[MICRO_LINES][MICRO_VECTORS];
    const __global FACTOR *in_place[MICRO_LINES];
    UNROLLED for (int j = 0; j < MICRO_LINES; j++) {
        in_place[j] = line_in_place(o, t, u, j);
        UNROLLED for (int v = 0; v < MICRO_VECTORS; v++)
            sum[j][v] = 0;
    }
    /* The first pass over lines that lie along the depth asks for later ones. */
    const bool prefetches = IS_IN_PLACE && along(LEFT) == KEPT && u->column == 0;
    const index ahead = (t->depth < 128 ? 8 : 2) * MICRO_LINES * stride_of(o->m, IN_PLACE, COLUMN_END);
    NOT_UNROLLED for (index k = first; k < end;) {
        UNROLLED for (int j = 0; j < MICRO_LINES && prefetches; j++)
            FETCH((size_t)(in_place[j] + ahead + p->deep[k]), 2);
        const index stop = prefetches ? lesser(k + CACHE_LINE, end) : end;
        NOT_UNROLLED for (; k < stop; k++) {
            FACTORS right[MICRO_VECTORS];
            UNROLLED for (int v = 0; v < MICRO_VECTORS && v < vectors; v++)
                right[v] = right_at(o, t, u, k, v, vectors > 1);
            UNROLLED for (int j = 0; j < MICRO_LINES; j++) {
                const FACTOR left = IS_IN_PLACE ? in_place[j][p->deep[k]] : u->left[j * PITCH + k];
                UNROLLED for (int v = 0; v < MICRO_VECTORS && v < vectors; v++)
                    sum[j][v] = add_term(o, (FACTORS)left, right[v], sum[j][v]);
            }
        }
    }
    UNROLLED for (int j = 0; j < MICRO_LINES; j++) {
        UNROLLED for (int v = 0; v < MICRO_VECTORS && v < vectors; v++) {
            partial terms = {sum[j][v]};
            if (adds)
                combine(&terms, &sums[j * MICRO_VECTORS + v], 0);
            sums[j * MICRO_VECTORS + v] = terms;
        }
    }
}

/* Adds the batch in hand to the totals of the first `vectors` of a micro-tile. */
INLINE void run_micro_tile(const panels *p, const operands *o, const tile *t, const micro_tile *u,
                           int vectors)
{
    NOT_UNROLLED for (index k = 0; k < t->depth; k += PLAIN_TERMS) {
        partial sums[MICRO_LINES * MICRO_VECTORS];
        const index end = lesser(k + PLAIN_TERMS, t->depth);
        const bool is_first = t->at + k == t->first, is_last = t->at + end == t->end;
        multiply(is_first || !t->compensates ? u->total : sums, !is_first && !t->compensates, p, o,
                 t, u, k, end, vectors);
        NOT_UNROLLED for (uint n = 0; n < MICRO_LINES * vectors && t->compensates; n++) {
            const int s = n / vectors * MICRO_VECTORS + n % vectors;
            if (is_first)
                clear(&u->lost[s]);
            else
                accumulate(&u->total[s], &u->lost[s], &sums[s], 0);
            if (is_last)
                restore_lost(&u->total[s], &u->lost[s], 0);
        }
    }
}

/* Runs the steps after the sum for a block, which `f` has cut up. */
INLINE void finish_block(panels *p, const operands *o, const tile *t, const FACTOR *totals,
                         const forecast *f, const index start[2], const index size[2])
{
    cursor c;
    seek(&c, o->m, across(RESULT), start[1]);
    NOT_UNROLLED for (size_t j = 0; j < size[1]; j++, advance(&c, o->m, across(RESULT))) {
        NOT_UNROLLED for (index i = 0; TURNS && j % WIDTH == 0 && i < size[0]; i += WIDTH)
            transpose(p->turning + i, PITCH, totals + i * MICRO_COLUMNS + j, MICRO_COLUMNS);
        const FACTOR *from = TURNS ? p->turning + j % WIDTH * PITCH : totals + j * MICRO_COLUMNS;
        NOT_UNROLLED for (const piece *x = f->pieces; x < f->pieces + f->npieces; x++) {
            line l = t->plane;
            add_offsets(l.offset, x->offset, c.offset);
            const partial sum = {READ(__private, FACTOR, from + x->at)};
            finish_vector(o, &l, 0, x->count, &sum);
        }
    }
}

/* Adds the batch in hand to the block at (column, top), whose lines in the left factor are at
 * `offsets` or packed. After the last batch, it stores the block. */
INLINE void run_block(panels *p, const operands *o, const tile *t, const index *offsets,
                      index column, index top)
{
    const index columns = lesser(t->size[0] - column, MICRO_COLUMNS);
    const index lines = lesser(t->size[1] - top, BAND), height = rounded_up(lines, MICRO_LINES);
    const index width = rounded_up(t->size[0], MICRO_COLUMNS);
    const index block = t->depth == t->end - t->first ? 0 : (top * width + column * height) / WIDTH;
    const FACTOR *panel = p->right + (THIN ? 0 : column / MICRO_COLUMNS * panel_size(o->m));

    const bool is_last = t->at + t->depth == t->end;
    index start[2], size[2];
    start[TURNS] = t->start[0] + column, start[!TURNS] = t->start[1] + top;
    size[TURNS] = columns, size[!TURNS] = lines;
    forecast result = {p->pieces};
    /* A shallow block is done before its own memory could arrive, so it asks for the one below. */
    const bool is_shallow = !TURNS && t->end - t->first < 64;
    const index wanted[2] = {start[0], start[1] + (is_shallow ? BAND : 0)};
    if (is_last)
        foresee(&result, o, t, wanted, size, height / MICRO_LINES, RESULT);

    /* At the edge a micro-tile has one vector fewer, or else gives way to single vectors. */
    const bool is_whole = columns > MICRO_COLUMNS - (THIN ? 1 : WIDTH) && MICRO_VECTORS > 1;
    const bool lacks_one = !is_whole && !THIN && MICRO_VECTORS == 4 && columns > 2 * WIDTH;
    NOT_UNROLLED for (index j = 0; j < lines; j += MICRO_LINES) {
        prefetch_share(&p->next_batch, o, RIGHT);
        prefetch_share(&result, o, RESULT);
        const index place = block + j * MICRO_VECTORS;
        const FACTOR *left = p->left + (IS_IN_PLACE ? 0 : j * PITCH);
        micro_tile u = {p->total + place, p->lost + place, column, panel, left, offsets + j};
        if (is_whole)
            run_micro_tile(p, o, t, &u, MICRO_VECTORS);
        if (lacks_one)
            run_micro_tile(p, o, t, &u, 3);
        NOT_UNROLLED for (; !is_whole && !lacks_one && u.column < column + columns; u.column += WIDTH) {
            run_micro_tile(p, o, t, &u, 1);
            u.total++, u.lost++, u.right += THIN ? 0 : WIDTH;
        }
    }
    if (is_last)
        finish_block(p, o, t, (const FACTOR *)(p->total + block), &result, start, size);
}

INLINE void run_band(panels *p, const operands *o, const tile *t, index top)
{
    const index lines = lesser(t->size[1] - top, BAND);
    index offsets[BAND];
    if (IS_IN_PLACE)
        list_offsets(offsets, o->m, COLUMN_END, t->start[1] + top, lines,
                     rounded_up(lines, MICRO_LINES));
    else
        pack(p->left, p, o, t, t->start[1] + top, lines, LEFT);
    NOT_UNROLLED for (index column = 0; column < t->size[0]; column += MICRO_COLUMNS)
        run_block(p, o, t, offsets, column, top);
}

INLINE void foresee_next_batch(panels *p, const operands *o, const tile *t)
{
    const int is_deep = along(RIGHT) == KEPT;
    index start[2], size[2];
    start[is_deep] = t->start[0], start[!is_deep] = t->at + t->depth;
    size[is_deep] = lesser(t->size[0], PANEL_DEPTH);
    size[!is_deep] = lesser(t->end - start[!is_deep], o->m->batch);
    const index micro_tiles = rounded_up(t->size[0], MICRO_COLUMNS) / MICRO_COLUMNS *
                              (rounded_up(t->size[1], MICRO_LINES) / MICRO_LINES);
    p->next_batch = (forecast){p->next_pieces};
    if (!THIN && size[!is_deep] > 0)
        foresee(&p->next_batch, o, t, start, size, micro_tiles, RIGHT);
}

INLINE void run_tile(panels *p, const operands *o, tile *t)
{
    for (t->at = t->first; t->at < t->end; t->at += t->depth) {
        t->depth = lesser(t->end - t->at, o->m->batch);
        if (!THIN)
            pack_right(p, o, t);
        if (IS_IN_PLACE)
            list_offsets(p->deep, o->m, KEPT, t->at, t->depth, t->depth);
        foresee_next_batch(p, o, t);
        NOT_UNROLLED for (index top = 0; top < t->size[1]; top += BAND)
            run_band(p, o, t, top);
    }
}

INLINE void loop(const operands *o)
{
    /* The error bound of a matrix product has room to add so many plain sums plainly. */
    enum { MOST_PLAIN_SUMS = 22 };
    const metadata *m = o->m;
    panels p ON_CACHE_LINE;
    tile t;
    t.plane.part = o->group % m->parts;
    t.first = t.plane.part * m->part_depth;
    t.end = lesser(t.first + m->part_depth, m->depth);
    t.compensates = !IS_MATRIX_PRODUCT || t.end - t.first > MOST_PLAIN_SUMS * m->batch;
    const index first = o->group / m->parts * m->chunk;
    for (index n = first; n < lesser(first + m->chunk, m->count); n++) {
        index above = n;
        UNROLLED for (int side = 0; side < 2; side++) {
            const index tiles = (m->extent[side] + m->tile[side] - 1) / m->tile[side];
            t.start[side] = above % tiles * m->tile[side];
            t.size[side] = lesser(m->tile[side], m->extent[side] - t.start[side]);
            above /= tiles;
        }
        cursor c;
        cursor_seek(&c, m, LINE_END, KEPT, above);
        copy_offsets(t.plane.offset, c.offset);
        run_tile(&p, o, &t);
    }
}

$include loops/common/entry.cl
