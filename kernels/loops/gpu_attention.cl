/* The GPU-shaped loop for attention. A work-group takes a tile of rows, and goes along their keys a
 * step at a time. ACROSS work-items share LINES of the rows. Each has one vector of a step's scores for
 * those, and VECTORS vectors of their totals. Both multiplications read their factors from local
 * memory, a panel at a time. On a matrix unit the panels hold halves, and the sums pass through local
 * memory to the work-items that own them. */

$include loops/common/gpu.cl
#ifdef MATRIX_UNIT
$include loops/common/matrix_unit.cl
#define ON_UNIT 1
#else
#define ON_UNIT 0
#define RIGHT 0
#define LEFT 1
#endif

$each first_dot:
    #define FACTOR $type
#define FACTORS VECTOR(FACTOR)

#define DOWN (GROUP / ACROSS)
#define ROWS (DOWN * LINES)
#define PITCH (ACROSS + 1) /* the spare vector spreads a column over the banks */
#define HALF_PITCH (KEYS + 8)
#define PANEL_KEYS (ON_UNIT ? KEYS : PANEL_DEPTH) /* of the values */

#define LOCAL_SCRATCH 1
typedef struct {
#if ON_UNIT
    uint4 left[ROWS * HALF_PITCH / 8];
    union {
        uint4 panel[KEYS * HALF_PITCH / 8];
        FACTORS sums[ROWS * PITCH];
    } right;
#else
    FACTORS left[ROWS * PITCH]; /* some depth of the left factor, or the weights */
    FACTORS right[PANEL_DEPTH * PITCH];
#endif
    FACTORS meeting[DOWN * PITCH]; /* each work-item's maxima or sums */
    /* Each row's place in its two dimensions. In registers, all that follows from those would be
     * kept from step to step, and spill. */
    index places[2][ROWS];
    int first_step, end_step; /* those outside are hidden from all rows */
    uint zero;
} scratch;

$include loops/common/attention.cl

typedef struct {
    line plane;
    index top, rows;  /* its first row in the plane, and how many the plane has */
    index column;     /* its first */
    index first, end; /* its part of the keys */
} tile;

/* Intel's compiler would keep every address in local memory in a register of its own through all the
 * steps, and spill. It cannot if they follow from something that it must read after each barrier. */
INLINE uint own_item(const operands *o)
{
    return (uint)o->item + (HAS_FEW_REGISTERS ? o->scratch->zero : 0);
}

#define X (int)(own_item(o) % ACROSS)
#define Y (int)(own_item(o) / ACROSS)

/* Past the last row it repeats that one. */
INLINE void place_rows(const operands *o, const tile *t)
{
    for (int nth = o->item; nth < ROWS; nth += GROUP) {
        const index row = lesser(t->top + nth, t->rows - 1), above = divide(o->m, 1, row);
        o->scratch->places[0][nth] = row - above * size_of(o->m, 1);
        o->scratch->places[1][nth] = above;
    }
}

INLINE void find_row(line *l, const operands *o, const tile *t, int nth)
{
    *l = t->plane;
    UNROLLED for (int d = 0; d < 2; d++)
        move(l->offset, o->m, 1 + d, o->scratch->places[d][nth]);
}

/* Packing. Neighbouring work-items take neighbouring points, each as a vector of one element, so
 * that each request is dense at any alignment. What lies past the end of a sum is 0. */

/* Runs a statement for the work-item's share of the points i of lines n, four at a time. All sizes
 * are powers of two. */
#define FOR_SHARE_OF(lines, length) \
    _Pragma("unroll 4") for (uint point = 0; point < (lines) * (length); point += GROUP) \
        for (int once = 1, i = point % (length) + own_item(o) % (length), \
                 n = point / (length) + own_item(o) / (length); \
             once && ((lines) * (length) >= GROUP || n < (lines)); once = 0)

/* One point of a factor, which lies `i` along the fragment's vectors and `n` along `dim`. */
INLINE FACTOR point_of(const operands *o, const tile *t, index i, int dim, index n, int fragment)
{
    line l = t->plane;
    move(l.offset, o->m, dim, n);
    return factor_at(o, &l, i, 1, fragment).s0;
}

#if ON_UNIT
INLINE __local ushort *panel_of(const operands *o, int side)
{
    return (__local ushort *)(side == LEFT ? o->scratch->left : o->scratch->right.panel);
}

/* x was a half, so nothing is lost. */
INLINE void put_point(const operands *o, int side, int nth, int i, float x)
{
    if (MATRIX_BFLOAT16)
        panel_of(o, side)[nth * HALF_PITCH + i] = as_uint(x) >> 16;
    else
        vstore_half(x, nth * HALF_PITCH + i, (__local half *)panel_of(o, side));
}

INLINE void put_weights(const operands *o, int nth, FACTORS x)
{
    ((__local ushort4 *)panel_of(o, LEFT))[nth * HALF_PITCH / WIDTH + X] =
        MATRIX_BFLOAT16 ? cast_float32_bfloat16(x) : cast_float32_float16(x);
}
#else
INLINE void put_point(const operands *o, int side, int nth, int i, FACTOR x)
{
    __local FACTORS *const panel = side == LEFT ? o->scratch->left : o->scratch->right;
    ((__local FACTOR *)panel)[nth * PITCH * WIDTH + i] = x;
}

INLINE void put_weights(const operands *o, int nth, FACTORS x)
{
    o->scratch->left[nth * PITCH + X] = x;
}
#endif

INLINE void pack_dot(const operands *o, const tile *t, index start, int depth, int j)
{
    const int last = DEPTH_OF(j) % PANEL_DEPTH ? min(DEPTH_OF(j) - depth, PANEL_DEPTH) - 1
                                               : PANEL_DEPTH - 1;
    FOR_SHARE_OF(ROWS, PANEL_DEPTH) {
        line l;
        find_row(&l, o, t, n);
        const FACTOR x = factor_at(o, &l, depth + min(i, last), 1, LEFT_OF(j)).s0;
        put_point(o, LEFT, n, i, i <= last ? x : 0);
    }
    if (IS_ALONG_KEYS(j)) {
        FOR_SHARE_OF(PANEL_DEPTH, KEYS) {
            const index key = lesser(start + i, t->end - 1);
            const FACTOR x = point_of(o, t, key, DEPTH_DIM(j), depth + min(n, last), RIGHT_OF(j));
            put_point(o, RIGHT, n, i, n <= last ? x : 0);
        }
    } else {
        FOR_SHARE_OF(KEYS, PANEL_DEPTH) {
            const index key = lesser(start + n, t->end - 1);
            const FACTOR x = point_of(o, t, depth + min(i, last), KEPT, key, RIGHT_OF(j));
            put_point(o, RIGHT, ON_UNIT ? n : i, ON_UNIT ? i : n, i <= last ? x : 0);
        }
    }
}

INLINE void pack_values(const operands *o, const tile *t, index start, index column)
{
    FOR_SHARE_OF(PANEL_KEYS, KEYS) {
        const FACTOR x = point_of(o, t, lesser(column + i, COLUMNS - 1), KEPT,
                                  lesser(start + n, t->end - 1), VALUES(0));
        put_point(o, RIGHT, n, i, start + n < t->end ? x : 0);
    }
}

/* Multiplying */

INLINE void clear_lines(FACTORS *x)
{
    UNROLLED for (int r = 0; r < LINES; r++)
        x[r] = 0;
}

/* A work-item's lines lie DOWN apart, so that neighbours read neighbouring ones. */
INLINE int line_of(const operands *o, int r)
{
    return r * DOWN + Y;
}

/* `multiply` adds `depth` of the right panel, by the left one from `first` on. The sums are the
 * work-item's own only after `collect`. */
#if ON_UNIT
/* A sub-group sums two pieces side by side, which have as many sums as its work-items own. */
#define PAIRS_ACROSS (KEYS / UNIT_COLUMNS / 2)
#define PIECE_LINE (own_item(o) / UNIT_LANES / PAIRS_ACROSS * UNIT_LINES)
#define PIECE_COLUMN(j) ((own_item(o) / UNIT_LANES % PAIRS_ACROSS * 2 + (j)) * UNIT_COLUMNS)

INLINE void multiply(FACTORS *sum, const operands *o, int first, int depth, bool is_deep)
{
    NOT_UNROLLED for (int k = 0; k < depth; k += UNIT_DEPTH) {
        fragment left, right;
        load_fragment(&left, LEFT, panel_of(o, LEFT) + PIECE_LINE * HALF_PITCH + first + k,
                      HALF_PITCH, true);
        UNROLLED for (int j = 0; j < 2; j++) {
            const int corner =
                is_deep ? PIECE_COLUMN(j) * HALF_PITCH + k : k * HALF_PITCH + PIECE_COLUMN(j);
            load_fragment(&right, RIGHT, panel_of(o, RIGHT) + corner, HALF_PITCH, is_deep);
            const float8 x = multiply_fragments(&left, &right, (float8)(sum[2 * j], sum[2 * j + 1]));
            sum[2 * j] = x.lo;
            sum[2 * j + 1] = x.hi;
        }
    }
}

INLINE void collect(FACTORS *sum, const operands *o)
{
    __local float *const all = (__local float *)o->scratch->right.sums + PIECE_LINE * PITCH * WIDTH;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int n = 0; n < LINES * WIDTH; n++) {
        const factors_by_element own = {sum[n / WIDTH]};
        all[sum_line(n % 8) * PITCH * WIDTH + PIECE_COLUMN(n / 8) + sum_column(n % 8)] =
            own.element[n % WIDTH];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int r = 0; r < LINES; r++)
        sum[r] = o->scratch->right.sums[line_of(o, r) * PITCH + X];
}
#else
INLINE void collect(FACTORS *sum, const operands *o)
{
}

INLINE void multiply(FACTORS *sum, const operands *o, int first, int depth, bool is_deep)
{
    NOT_UNROLLED for (int k = 0; k < depth / WIDTH; k++) {
        FACTORS right[WIDTH];
        UNROLLED for (int e = 0; e < WIDTH; e++)
            right[e] = o->scratch->right[(k * WIDTH + e) * PITCH + X];
        UNROLLED for (int r = 0; r < LINES; r++) {
            const FACTORS left = o->scratch->left[line_of(o, r) * PITCH + first / WIDTH + k];
            sum[r] = ADD_TERM(left.s1111, right[1], ADD_TERM(left.s0000, right[0], sum[r]));
            sum[r] = ADD_TERM(left.s3333, right[3], ADD_TERM(left.s2222, right[2], sum[r]));
        }
    }
}
#endif

INLINE void multiply_keys(FACTORS dots[LINES][DOTS], const operands *o, const tile *t, index start,
                          int j)
{
    FACTORS sum[LINES];
    clear_lines(sum);
    UNROLLED for (int r = 0; r < LINES; r++)
        dots[r][j] = 0;
    NOT_UNROLLED for (int depth = 0; depth < DEPTH_OF(j); depth += PANEL_DEPTH) {
        barrier(CLK_LOCAL_MEM_FENCE);
        pack_dot(o, t, start, depth, j);
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply(sum, o, 0, PANEL_DEPTH, !IS_ALONG_KEYS(j));
        if (DEPTH_OF(j) > PLAIN_TERMS && depth + PANEL_DEPTH == PLAIN_TERMS) {
            UNROLLED for (int r = 0; r < LINES; r++)
                dots[r][j] = sum[r];
            clear_lines(sum);
        }
    }
    collect(sum, o);
    UNROLLED for (int r = 0; r < LINES; r++)
        dots[r][j] = DEPTH_OF(j) > PLAIN_TERMS ? dots[r][j] + sum[r] : sum[r];
}

/* Adds a step to vector v of the totals. */
INLINE void multiply_values(FACTORS *total, FACTORS *lost, const operands *o, const tile *t,
                            index start, const FACTOR *fade, int v)
{
    FACTORS sum[LINES];
    clear_lines(sum);
    NOT_UNROLLED for (int k = 0; k < KEYS; k += PANEL_KEYS) {
        pack_values(o, t, start + k, t->column + v * KEYS);
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply(sum, o, k, PANEL_KEYS, false);
        collect(sum, o); /* which has something to do only if the one panel is the whole step */
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    UNROLLED for (int r = 0; r < LINES; r++)
        add_faded(&total[r], &lost[r], (FACTORS)fade[r], sum[r]);
}

/* From dots to weights */

/* The maxima or the sums of the work-items that share their lines. */
INLINE FACTORS meet(const operands *o, FACTORS own, bool is_sum)
{
    __local FACTORS *const all = o->scratch->meeting + Y * PITCH;
    all[X] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    FACTORS x = all[0];
    _Pragma("unroll 3") for (int i = 1; i < ACROSS; i++)
        x = is_sum ? x + all[i] : MAXIMUM(x, all[i]);
    return x;
}

/* The work-item's keys in a step: the first, which exists in any case, and how many it has. */
typedef struct {
    index first, count;
} own_keys;

INLINE void find_keys(own_keys *keys, const operands *o, const tile *t, index start)
{
    keys->count = t->end - start - X * WIDTH;
    keys->first = lesser(start + X * WIDTH, t->end - 1);
}

/* Leaves the scores in place of the first dots, and returns the largest. */
INLINE FACTOR score_line(FACTORS *dots, const operands *o, const tile *t, own_keys keys, int r)
{
    line l;
    find_row(&l, o, t, line_of(o, r));
    values v;
    const FACTORS all = from_dots(&v, o, &l, keys.first, max(keys.count, (index)1), dots, SCORES);
    const FACTORS x = dots[0] = cut_off(all, keys.count, -INFINITY);
    const FACTORS pairs = MAXIMUM(x, x.s2301);
    return MAXIMUM(pairs, pairs.s1032).s0;
}

/* Leaves the weights in local memory, and returns the sum of the powers. */
INLINE FACTOR weigh_line(FACTORS *x, const operands *o, const tile *t, own_keys keys, FACTOR shift,
                         int r)
{
    line l;
    find_row(&l, o, t, line_of(o, r));
    if (SOFTMAX)
        x[0] = SMALL_EXP(x[0] - shift);
    values v;
    const FACTORS weights = weigh(&v, o, &l, keys.first, max(keys.count, (index)1), x, 0);
    put_weights(o, line_of(o, r), cut_off(weights, keys.count, 0));
    return (x[0].s0 + x[0].s1) + (x[0].s2 + x[0].s3);
}

/* Returns the factor by which each line's totals fade. */
INLINE FACTORS weigh_step(softmax *running, const operands *o, const tile *t, index start)
{
    FACTORS dots[LINES][DOTS];
    FOR_EACH_J(DOTS, multiply_keys(dots, o, t, start, j));
    own_keys keys;
    find_keys(&keys, o, t, start);
    factors_by_element each = {(FACTORS)0};
    FACTORS fade = 1;
    if (SOFTMAX) {
        FOR_EACH_J(LINES, each.element[j] = score_line(dots[j], o, t, keys, j));
        fade = raise_top(running, meet(o, each.vector, false));
    } else {
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    const factors_by_element shift = {running->shift};
    FOR_EACH_J(LINES, each.element[j] = weigh_line(dots[j], o, t, keys, shift.element[j], j));
    if (SOFTMAX)
        add_faded(&running->sum, &running->lost, fade, each.vector);
    return fade;
}

/* Tiles */

INLINE bool sees_any(const operands *o, const tile *t, int step)
{
    own_keys keys;
    find_keys(&keys, o, t, t->first + (index)step * KEYS);
    bool shows = false;
    NOT_UNROLLED for (int r = 0; r < LINES && keys.count > 0; r++) {
        line l;
        find_row(&l, o, t, line_of(o, r));
        shows |= shows_any(o, &l, keys.first, keys.count);
    }
    return shows;
}

/* Narrows the steps down to those from the first to the last in which any score is shown. */
INLINE void find_shown_steps(int *first, int *end, const operands *o, const tile *t)
{
    int ends[2] = {0, *end - 1};
    for (bool found = false; ends[0] <= ends[1];) {
        const bool sees = sees_any(o, t, found ? ends[1] : ends[0]);
        if (sees && found) {
            atomic_min(&o->scratch->first_step, ends[0]);
            atomic_max(&o->scratch->end_step, ends[1] + 1);
            break;
        }
        ends[0] += !sees && !found;
        ends[1] -= found;
        found |= sees;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    *first = o->scratch->first_step;
    *end = o->scratch->end_step;
}

/* Under a causal mask the last rows take longest, so they go first. Returns the plane's number. */
INLINE index find_tile(tile *t, const operands *o, index part)
{
    enum { COLUMN_TILES = (COLUMNS + VECTORS * KEYS - 1) / (VECTORS * KEYS) };
    const metadata *m = o->m;
    const index n = o->group - part * (index)m->count;
    t->rows = size_of(m, 1) * size_of(m, 2);
    const index planes = (index)m->part_stride / t->rows, later = n / COLUMN_TILES / planes;
    const index plane = n / COLUMN_TILES - later * planes;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        t->plane.offset[k] = locate(m, k, PLANE_DIM, KEPT, plane);
    t->top = ((t->rows - 1) / ROWS - later) * ROWS;
    t->column = n % COLUMN_TILES * VECTORS * KEYS;
    t->first = part * (index)m->part_depth;
    t->end = lesser(t->first + (index)m->part_depth, m->depth);
    return plane;
}

INLINE void finish_vector(const operands *o, const tile *t, FACTORS total, FACTOR top, FACTOR sum,
                          index plane, index part, int r, int v)
{
    const index row = t->top + line_of(o, r), column = t->column + (v * ACROSS + X) * WIDTH;
    outcome x = {{total}, (FACTORS)top, (FACTORS)sum};
    line l;
    find_row(&l, o, t, line_of(o, r));
    if (row < t->rows && column < COLUMNS)
        deliver(o, &l, &x, plane * t->rows + row, column, part);
}

INLINE void loop(const operands *o)
{
    const index part = o->group / (index)o->m->count;
    tile t;
    const index plane = find_tile(&t, o, part);
    int first = 0, end = (t.end - t.first + KEYS - 1) / KEYS;
    place_rows(o, &t);
    if (o->item == 0) {
        o->scratch->first_step = end;
        o->scratch->end_step = o->scratch->zero = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (HAS_MASKS_THAT_HIDE)
        find_shown_steps(&first, &end, o, &t);

    softmax running;
    FACTORS total[VECTORS][LINES], lost[VECTORS][LINES];
    start_softmax(&running);
    FOR_EACH_J(VECTORS, clear_lines(total[j]));
    FOR_EACH_J(VECTORS, clear_lines(lost[j]));
    for (int step = first; step < end; step++) {
        const index start = t.first + (index)step * KEYS;
        const factors_by_element fade = {weigh_step(&running, o, &t, start)};
        FOR_EACH_J(VECTORS, multiply_values(total[j], lost[j], o, &t, start, fade.element, j));
    }

    const factors_by_element fade = {move_to_top(running.shift, running.top)}, top = {running.top};
    factors_by_element sum = {settled(running.sum, &running.lost, fade.vector)};
    if (SOFTMAX)
        sum.vector = meet(o, sum.vector, true);
    FOR_EACH_J(LINES * VECTORS, {
        const int r = j / VECTORS;
        const int v = j % VECTORS;
        finish_vector(o, &t, settled(total[v][r], &lost[v][r], (FACTORS)fade.element[r]),
                      top.element[r], sum.element[r], plane, part, r, v);
    });
}

$include loops/common/entry.cl
