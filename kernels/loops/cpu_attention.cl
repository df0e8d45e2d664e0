/* The CPU-shaped loop for attention. A work-item takes a tile of rows, and goes along their keys a
 * step at a time. It packs the step's keys and values into panels that stay in the second-level
 * cache. Then each band of MICRO_LINES rows multiplies out its dots, turns them into weights in the
 * first-level cache, and multiplies those by the values. A THIN tile would read each panel only once
 * or twice, so it packs none, and takes its dots along their depth. */

$include loops/common/cpu.cl

$each first_dot:
    #define FACTOR $type
#define FACTORS VECTOR(FACTOR)

typedef struct {
    char none;
} scratch;

$include loops/common/attention.cl

#define MICRO_COLUMNS (MICRO_VECTORS * WIDTH) /* of a micro-tile, and of a panel */
#define ROUNDED_UP(n, multiple) (((n) + (multiple) - 1) / (multiple) * (multiple))
#define DEPTH ROUNDED_UP(FIRST_DEPTH > LAST_DEPTH ? FIRST_DEPTH : LAST_DEPTH, WIDTH)
#define PITCH (KEYS + WIDTH) /* from line to line of the scores */

typedef struct {
    softmax softmax;
    index first, end; /* the keys outside these are hidden from all its rows */
} band;

typedef struct {
    FACTOR left[DOTS][ROWS * DEPTH];
    FACTOR right[DOTS][THIN ? WIDTH : KEYS * DEPTH];
    FACTOR values[PRODUCTS][THIN ? WIDTH : KEYS * ROUNDED_UP(COLUMNS, MICRO_COLUMNS)];
    FACTOR turning[WIDTH * DEPTH];         /* keys on their way to being transposed */
    FACTOR scores[2][MICRO_LINES * PITCH]; /* a band's dots, and then its weights */
    FACTORS total[PRODUCTS][ROWS * COLUMN_VECTORS];
    FACTORS lost[PRODUCTS][COMPENSATED ? ROWS * COLUMN_VECTORS : 1];
    band bands[ROWS / MICRO_LINES];
    line rows[ROWS];
} buffers;

/* Some keys, from `first` up to `end`, of the step that starts at `start`. */
typedef struct {
    index start, first, end;
} stretch;

#define AT(p) READ(__private, FACTOR, p)
#define PUT(p, x) WRITE(__private, FACTOR, p, x)

/* Element j of the result is the maximum or the sum of the elements of x[j]. It overwrites x. */
INLINE FACTORS reduce_each(FACTORS *x, int count, bool is_sum)
{
    UNROLLED for (int room = 1; room < WIDTH; room *= 2) {
        const int last = (count - 1) / room;
        UNROLLED for (int j = 0; j < WIDTH / 2; j++) {
            if (2 * j > last)
                continue;
            const FACTORS a = x[2 * j], b = x[2 * j < last ? 2 * j + 1 : last];
            const FACTORS even = (FACTORS)(a.even, b.even), odd = (FACTORS)(a.odd, b.odd);
            x[j] = is_sum ? even + odd : MAXIMUM(even, odd);
        }
    }
    return x[0];
}

/* Packing */

/* The vector at point i of a key's factor, which has `length` points. */
INLINE FACTORS of_key(const operands *o, const line *plane, index key, index i, index length,
                      int fragment)
{
    line l = *plane;
    move(l.offset, o->m, KEPT, key);
    line ahead = l;
    move(ahead.offset, o->m, KEPT, THIN ? KEYS : 16);
    $each fragment:
        if (fragment == $n) {
            $each streamed_input:
                fetch_$dtype(o->x$k + ahead.offset[$k] + i * $stride, $stride, 0, 2);
        }
    return factor_at(o, &l, i, length % WIDTH ? length - i : WIDTH, fragment);
}

/* Past the last key it repeats that one. Such dots are thrown away. */
INLINE void pack_deep_keys(buffers *b, const operands *o, const stretch *s, int j)
{
    for (index key = s->start; key < ROUNDED_UP(s->end - s->start, MICRO_COLUMNS) + s->start;
         key += WIDTH) {
        NOT_UNROLLED for (int e = 0; e < WIDTH; e++)
            for (index i = 0; i < DEPTH_OF(j); i += WIDTH)
                PUT(b->turning + e * DEPTH + i,
                    of_key(o, b->rows, lesser(key + e, s->end - 1), i, DEPTH_OF(j), RIGHT_OF(j)));
        const size_t place = key - s->start;
        FACTOR *const to = b->right[j] + place / MICRO_COLUMNS * MICRO_COLUMNS * DEPTH;
        for (index i = 0; i < DEPTH_OF(j); i += WIDTH)
            $each first_dot:
                transpose_private_$dtype(to + i * MICRO_COLUMNS + place % MICRO_COLUMNS,
                                         MICRO_COLUMNS, b->turning + i, DEPTH);
    }
}

INLINE void pack_long_keys(buffers *b, const operands *o, const stretch *s, int j)
{
    line l = b->rows[0];
    for (index i = 0; i < DEPTH_OF(j); i++, move(l.offset, o->m, DEPTH_DIM(j), 1)) {
        for (size_t place = 0; place < ROUNDED_UP(s->end - s->start, MICRO_COLUMNS);
             place += WIDTH) {
            const index key = lesser(s->start + place, s->end - 1);
            PUT(b->right[j] + (place / MICRO_COLUMNS * DEPTH + i) * MICRO_COLUMNS +
                    place % MICRO_COLUMNS,
                factor_at(o, &l, key, s->end - key, RIGHT_OF(j)));
        }
    }
}

INLINE void pack_step(buffers *b, const operands *o, const stretch *s)
{
    UNROLLED for (int j = 0; j < DOTS; j++) {
        if (IS_ALONG_KEYS(j))
            pack_long_keys(b, o, s, j);
        else
            pack_deep_keys(b, o, s, j);
    }
    UNROLLED for (int p = 0; p < PRODUCTS; p++)
        NOT_UNROLLED for (index key = s->start; key < s->end; key++)
            for (size_t i = 0; i < COLUMNS; i += WIDTH)
                PUT(b->values[p] + (i / MICRO_COLUMNS * KEYS + key - s->start) * MICRO_COLUMNS +
                        i % MICRO_COLUMNS,
                    of_key(o, b->rows, key, i, COLUMNS, VALUES(p)));
}

/* Multiplying */

typedef FACTORS micro_tile[MICRO_LINES][MICRO_VECTORS];

INLINE void clear_sums(micro_tile sum)
{
    UNROLLED for (int j = 0; j < MICRO_LINES; j++)
        UNROLLED for (int v = 0; v < MICRO_VECTORS; v++)
            sum[j][v] = 0;
}

INLINE void add_terms(micro_tile sum, const FACTOR *left, index pitch, const FACTORS *right,
                      int vectors)
{
    UNROLLED for (int j = 0; j < MICRO_LINES; j++)
        UNROLLED for (int v = 0; v < MICRO_VECTORS; v++)
            if (v < vectors)
                sum[j][v] = ADD_TERM((FACTORS)left[j * pitch], right[v], sum[j][v]);
}

/* Dot j of a band's rows, for the panel at `place` of the step. */
INLINE void multiply_keys(buffers *b, index top, index place, int j)
{
    const FACTORS *const panel = (const FACTORS *)(b->right[j] + place * DEPTH);
    NOT_UNROLLED for (index first = 0; first < DEPTH_OF(j); first += PLAIN_TERMS) {
        micro_tile sum;
        clear_sums(sum);
        _Pragma("unroll 2") for (index k = first; k < lesser(first + PLAIN_TERMS, DEPTH_OF(j)); k++)
            add_terms(sum, b->left[j] + top * DEPTH + k, DEPTH, panel + k * MICRO_VECTORS,
                      MICRO_VECTORS);
        UNROLLED for (int r = 0; r < MICRO_LINES; r++) {
            UNROLLED for (int v = 0; v < MICRO_VECTORS; v++) {
                FACTOR *const to = b->scores[j] + r * PITCH + place + v * WIDTH;
                PUT(to, first == 0 ? sum[r][v] : AT(to) + sum[r][v]);
            }
        }
    }
}

/* The same in a thin tile, for a vector of keys. */
INLINE void multiply_thin_keys(buffers *b, const operands *o, const stretch *s, index top,
                               index key, int j)
{
    FACTORS parts[MICRO_LINES][WIDTH];
    NOT_UNROLLED for (int e = 0; e < WIDTH; e++) {
        FACTORS sum[MICRO_LINES];
        UNROLLED for (int r = 0; r < MICRO_LINES; r++)
            sum[r] = 0;
        _Pragma("unroll 8") for (index i = 0; i < DEPTH_OF(j); i += WIDTH) {
            FACTORS x = of_key(o, b->rows, lesser(key + e, s->end - 1), i, DEPTH_OF(j), RIGHT_OF(j));
            x = cut_off(x, DEPTH_OF(j) - i, 0);
            UNROLLED for (int r = 0; r < MICRO_LINES; r++)
                sum[r] = ADD_TERM(AT(b->left[j] + (top + r) * DEPTH + i), x, sum[r]);
        }
        UNROLLED for (int r = 0; r < MICRO_LINES; r++)
            parts[r][e] = sum[r];
    }
    NOT_UNROLLED for (int r = 0; r < MICRO_LINES; r++) {
        FACTORS x[WIDTH];
        UNROLLED for (int e = 0; e < WIDTH; e++)
            x[e] = parts[r][e];
        PUT(b->scores[j] + r * PITCH + key - s->start, reduce_each(x, WIDTH, true));
    }
}

/* Adds to product p of a band's rows, in so many vectors of columns. */
INLINE void multiply_values(buffers *b, const operands *o, const stretch *s, index top,
                            index column, int vectors, const FACTOR *fade, int p)
{
    const FACTORS *const panel = (const FACTORS *)(b->values[p] + (THIN ? 0 : column * KEYS));
    micro_tile sum;
    clear_sums(sum);
    _Pragma("unroll 2") for (index k = s->first - s->start; k < s->end - s->start; k++) {
        FACTORS x[MICRO_VECTORS];
        UNROLLED for (int v = 0; v < MICRO_VECTORS; v++)
            if (v < vectors)
                x[v] = THIN ? of_key(o, b->rows, s->start + k, column + v * WIDTH, COLUMNS, VALUES(p))
                            : panel[k * MICRO_VECTORS + v];
        add_terms(sum, b->scores[p] + k, PITCH, x, vectors);
    }
    UNROLLED for (int r = 0; r < MICRO_LINES; r++) {
        UNROLLED for (int v = 0; v < MICRO_VECTORS; v++) {
            const index at = (top + r) * COLUMN_VECTORS + column / WIDTH + v;
            if (v < vectors)
                add_faded(&b->total[p][at], &b->lost[p][COMPENSATED ? at : 0], (FACTORS)fade[r],
                          sum[r][v]);
        }
    }
}

/* From dots to weights */

#define FOR_VECTORS_OF(s, call) \
    do { \
        index key = (s).first; \
        NOT_UNROLLED for (const index count = WIDTH; key + WIDTH <= (s).end; key += WIDTH) \
            call; \
        const index count = (s).end - key; \
        if (count > 0) \
            call; \
    } while (0)

/* `at` is the vector's place among the band's scores. */
INLINE void score_vector(FACTORS *top, buffers *b, const operands *o, const line *l, index at,
                         index key, index count)
{
    const FACTORS dots[2] = {AT(b->scores[0] + at), AT(b->scores[DOTS - 1] + at)};
    values v;
    const FACTORS x = cut_off(from_dots(&v, o, l, key, count, dots, SCORES), count, -INFINITY);
    PUT(b->scores[0] + at, x);
    *top = MAXIMUM(*top, x);
}

INLINE void weigh_vector(FACTORS *sum, FACTOR shift, buffers *b, const operands *o, const line *l,
                         index at, index key, index count)
{
    FACTORS x[2] = {AT(b->scores[0] + at), AT(b->scores[DOTS - 1] + at)};
    if (SOFTMAX)
        *sum += x[0] = SMALL_EXP(x[0] - shift);
    values v;
    UNROLLED for (int p = 0; p < PRODUCTS; p++)
        PUT(b->scores[p] + at, weigh(&v, o, l, key, count, x, p));
}

/* Returns the factor by which each row's totals fade. */
INLINE FACTORS weigh_band(buffers *b, const operands *o, const stretch s, index top)
{
    softmax *const running = &b->bands[top / MICRO_LINES].softmax;
    FACTORS each[MICRO_LINES];
    NOT_UNROLLED for (int r = 0; SOFTMAX && r < MICRO_LINES; r++) {
        const line l = b->rows[top + r];
        FACTORS most = -INFINITY;
        FOR_VECTORS_OF(s, score_vector(&most, b, o, &l, r * PITCH + key - s.start, key, count));
        each[r] = most;
    }
    const FACTORS fade = SOFTMAX ? raise_top(running, reduce_each(each, MICRO_LINES, false)) : 1;
    NOT_UNROLLED for (int r = 0; r < MICRO_LINES; r++) {
        const line l = b->rows[top + r];
        const FACTOR shift = ((const FACTOR *)&running->shift)[r];
        FACTORS sum = 0;
        FOR_VECTORS_OF(s,
                       weigh_vector(&sum, shift, b, o, &l, r * PITCH + key - s.start, key, count));
        each[r] = sum;
    }
    if (SOFTMAX)
        add_faded(&running->sum, &running->lost, fade, reduce_each(each, MICRO_LINES, true));
    return fade;
}

/* Tiles */

INLINE void run_band(buffers *b, const operands *o, const stretch *s, index top)
{
    const index first = s->first - s->start, end = s->end - s->start;
    UNROLLED for (int j = 0; j < DOTS; j++) {
        for (index place = first; THIN && place < end; place += WIDTH)
            multiply_thin_keys(b, o, s, top, s->start + place, j);
        for (index place = first & -MICRO_COLUMNS; !THIN && place < end; place += MICRO_COLUMNS)
            multiply_keys(b, top, place, j);
    }
    const factors_by_element fade = {weigh_band(b, o, *s, top)};
    enum { REST = COLUMN_VECTORS % MICRO_VECTORS, WHOLE = (COLUMN_VECTORS - REST) * WIDTH };
    UNROLLED for (int p = 0; p < PRODUCTS; p++) {
        NOT_UNROLLED for (index column = 0; column < WHOLE; column += MICRO_COLUMNS)
            multiply_values(b, o, s, top, column, MICRO_VECTORS, fade.element, p);
        if (REST > 0)
            multiply_values(b, o, s, top, WHOLE, REST, fade.element, p);
    }
}

INLINE bool band_shows_any(const line *rows, const operands *o, index key, index count)
{
    bool shows = !HAS_MASKS_THAT_HIDE;
    NOT_UNROLLED for (int r = 0; r < MICRO_LINES && !shows; r++)
        shows = shows_any(o, &rows[r], key, count);
    return shows;
}

/* Finds the first vector of keys that is shown, and then the last. */
INLINE void start_band(band *b, const line *rows, const operands *o, index first, index end)
{
    index ends[2] = {first, first + ((end - first - 1) & -WIDTH)};
    for (int side = 0; side < 2 && first < end && ends[0] <= ends[1];) {
        if (band_shows_any(rows, o, ends[side], end - ends[side]))
            side++;
        else
            ends[side] += side == 0 ? WIDTH : -WIDTH;
    }
    b->first = ends[0];
    b->end = lesser(ends[1] + WIDTH, end);
    start_softmax(&b->softmax);
}

/* The last band is filled up with the last row. */
INLINE void start_rows(buffers *b, const operands *o, index row, index rows)
{
    cursor c;
    cursor_seek(&c, o->m, 1, KEPT, row);
    NOT_UNROLLED for (index r = 0; r < ROUNDED_UP(rows, MICRO_LINES); r++) {
        line l;
        copy_offsets(l.offset, c.offset);
        b->rows[r] = l;
        UNROLLED for (int j = 0; j < DOTS; j++) {
            for (index i = 0; i < DEPTH_OF(j); i += WIDTH) {
                const index count = DEPTH_OF(j) % WIDTH ? DEPTH_OF(j) - i : WIDTH;
                PUT(b->left[j] + r * DEPTH + i,
                    cut_off(factor_at(o, &l, i, count, LEFT_OF(j)), count, 0));
            }
        }
        UNROLLED for (int p = 0; p < PRODUCTS; p++)
            for (index at = r * COLUMN_VECTORS; at < (r + 1) * COLUMN_VECTORS; at++)
                b->total[p][at] = b->lost[p][COMPENSATED ? at : 0] = 0;
        if (r + 1 < rows)
            cursor_advance(&c, o->m, 1, KEPT, 1);
    }
}

INLINE void finish_band(buffers *b, const operands *o, index row, index top, index lines, index part)
{
    const softmax *const s = &b->bands[top / MICRO_LINES].softmax;
    const factors_by_element fade = {move_to_top(s->shift, s->top)}, tops = {s->top};
    const factors_by_element sums = {settled(s->sum, &s->lost, fade.vector)};
    NOT_UNROLLED for (index r = 0; r < lines; r++) {
        NOT_UNROLLED for (index column = 0; column < COLUMNS; column += WIDTH) {
            const index at = (top + r) * COLUMN_VECTORS + column / WIDTH;
            outcome x;
            x.top = tops.element[r];
            x.sum = sums.element[r];
            UNROLLED for (int p = 0; p < PRODUCTS; p++)
                x.total[p] = settled(b->total[p][at], &b->lost[p][COMPENSATED ? at : 0],
                                     (FACTORS)fade.element[r]);
            deliver(o, &b->rows[top + r], &x, row + top + r, column, part);
        }
    }
}

INLINE void run_tile(buffers *b, const operands *o, index row, index rows, index part)
{
    const index first = part * o->m->part_depth, end = lesser(first + o->m->part_depth, o->m->depth);
    stretch all = {0, end, first};
    start_rows(b, o, row, rows);
    for (index top = 0; top < rows; top += MICRO_LINES) {
        band *const own = &b->bands[top / MICRO_LINES];
        start_band(own, b->rows + top, o, first, end);
        if (own->first < own->end) {
            all.first = lesser(all.first, own->first);
            all.end = max(all.end, own->end);
        }
    }
    for (index start = all.first; start < all.end; start += KEYS) {
        const stretch step = {start, start, lesser(start + KEYS, all.end)};
        if (!THIN)
            pack_step(b, o, &step);
        for (index top = 0; top < rows; top += MICRO_LINES) {
            const band *const own = &b->bands[top / MICRO_LINES];
            const stretch shown = {start, max(start, own->first), lesser(step.end, own->end)};
            if (shown.first < shown.end)
                run_band(b, o, &shown, top);
        }
    }
    for (index top = 0; top < rows; top += MICRO_LINES)
        finish_band(b, o, row, top, lesser(rows - top, MICRO_LINES), part);
}

/* Under a causal mask a plane's last rows take longest, so they go first. */
INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    buffers b ON_CACHE_LINE;
    const index rows = size_of(m, 1) * size_of(m, 2), tiles = (rows + m->batch - 1) / m->batch;
    const index first = o->group / parts_in_launch(m) * m->chunk;
    for (index n = first; n < lesser(first + m->chunk, m->count); n++) {
        const index top = (tiles - 1 - n % tiles) * m->batch;
        run_tile(&b, o, n / tiles * rows + top, lesser(rows - top, m->batch),
                 o->group % parts_in_launch(m));
    }
}

$include loops/common/entry.cl
