/* The GPU-shaped loop for attention. A work-group takes a tile of rows, and goes along their keys a
 * step at a time. ACROSS work-items share LINES of the rows. Each has one vector of a step's scores for
 * those, and VECTORS vectors of their totals. Both multiplications read their factors from local
 * memory, the right one a panel at a time. */

$include loops/common/gpu.cl

$each first_dot:
    #define NUMBER $type
#define NUMBERS VECTOR(NUMBER)

#define DOWN (GROUP / ACROSS)
#define ROWS (DOWN * LINES)
#define PITCH (ACROSS + 1) /* the spare vector spreads a column over the banks */
#define PANEL_PITCH (VECTORS * ACROSS + 1)

#define LOCAL_SCRATCH 1
typedef struct {
    NUMBERS left[ROWS * PITCH]; /* some depth of the left factor, or the weights */
    NUMBERS right[PANEL_DEPTH * PANEL_PITCH];
    NUMBERS meeting[DOWN * PITCH]; /* each work-item's maxima or sums */
    int first_step, end_step;      /* those outside are hidden from all rows */
} scratch;

$include loops/common/attention.cl

typedef struct {
    line plane;
    index top, rows; /* its first row in the plane, and how many the plane has */
    index column;    /* its first */
    index first, end; /* its part of the keys */
    int x, y;         /* the work-item's place */
} tile;

typedef NUMBERS micro_tile[LINES][VECTORS];

/* Past the last row it repeats that one. */
INLINE void find_row(line *l, const operands *o, const tile *t, int nth)
{
    const index row = lesser(t->top + nth, t->rows - 1);
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l->offset[k] = t->plane.offset[k] + locate(o->m, k, 1, PLANE_DIM, row);
}

/* Packing. Neighbouring work-items take neighbouring points, each as a vector of one element, so
 * that each request is dense at any alignment. What lies past the end of a sum is 0. */

#define FOR_SHARE_OF(count) \
    UNROLLED for (int round = 0; round < ((count) + GROUP - 1) / GROUP; round++) \
        if ((count) % GROUP == 0 || round * GROUP + o->item < (count))
#define SHARED (round * GROUP + (uint)o->item)

/* One point of a factor, which lies `i` along the fragment's vectors and `n` along `dim`. */
INLINE NUMBER point_of(const operands *o, line l, index i, int dim, index n, int fragment)
{
    move(l.offset, o->m, dim, n);
    return factor_at(o, &l, i, 1, fragment).s0;
}

INLINE void pack_dot(const operands *o, const tile *t, index start, int depth, int j)
{
    __local NUMBER *const left = (__local NUMBER *)o->scratch->left;
    __local NUMBER *const right = (__local NUMBER *)o->scratch->right;
    const int last = DEPTH_OF(j) - 1;
    const bool is_even = DEPTH_OF(j) % PANEL_DEPTH == 0;
    FOR_SHARE_OF(ROWS * PANEL_DEPTH) {
        const int k = SHARED % PANEL_DEPTH, nth = SHARED / PANEL_DEPTH;
        line l;
        find_row(&l, o, t, nth);
        const NUMBER x = factor_at(o, &l, min(depth + k, last), 1, LEFT(j)).s0;
        left[nth * PITCH * WIDTH + k] = is_even || depth + k <= last ? x : 0;
    }
    FOR_SHARE_OF(KEYS * PANEL_DEPTH) {
        const int k = IS_ALONG_KEYS(j) ? SHARED / KEYS : SHARED % PANEL_DEPTH;
        const int nth = IS_ALONG_KEYS(j) ? SHARED % KEYS : SHARED / PANEL_DEPTH;
        const index key = lesser(start + nth, t->end - 1), i = min(depth + k, last);
        const NUMBER x = IS_ALONG_KEYS(j) ? point_of(o, t->plane, key, DEPTH_DIM(j), i, RIGHT(j))
                                          : point_of(o, t->plane, i, KEPT, key, RIGHT(j));
        right[k * PANEL_PITCH * WIDTH + nth] = is_even || depth + k <= last ? x : 0;
    }
}

INLINE void pack_values(const operands *o, const tile *t, index start)
{
    __local NUMBER *const right = (__local NUMBER *)o->scratch->right;
    FOR_SHARE_OF(PANEL_DEPTH * VECTORS * KEYS) {
        const int k = SHARED / (VECTORS * KEYS), nth = SHARED % (VECTORS * KEYS);
        const NUMBER x = point_of(o, t->plane, lesser(t->column + nth, COLUMNS - 1), KEPT,
                                  lesser(start + k, t->end - 1), VALUES(0));
        right[k * PANEL_PITCH * WIDTH + nth] = start + k < t->end ? x : 0;
    }
}

/* Multiplying */

INLINE void clear_sums(micro_tile sum)
{
    UNROLLED for (int r = 0; r < LINES; r++)
        UNROLLED for (int v = 0; v < VECTORS; v++)
            sum[r][v] = 0;
}

/* A work-item's lines lie DOWN apart, so that neighbours read neighbouring ones. */
INLINE int line_of(const tile *t, int r)
{
    return r * DOWN + t->y;
}

/* The panel, by the left factor from its vector `first` on. */
INLINE void multiply(micro_tile sum, const operands *o, const tile *t, int first, int vectors)
{
    NOT_UNROLLED for (int k = 0; k < PANEL_DEPTH / WIDTH; k++) {
        numbers_by_element left[LINES];
        UNROLLED for (int r = 0; r < LINES; r++)
            left[r].vector = o->scratch->left[line_of(t, r) * PITCH + first + k];
        UNROLLED for (int e = 0; e < WIDTH; e++) {
            UNROLLED for (int v = 0; v < VECTORS; v++) {
                if (v >= vectors)
                    continue;
                const NUMBERS right =
                    o->scratch->right[(k * WIDTH + e) * PANEL_PITCH + v * ACROSS + t->x];
                UNROLLED for (int r = 0; r < LINES; r++)
                    sum[r][v] = ADD_TERM((NUMBERS)left[r].element[e], right, sum[r][v]);
            }
        }
    }
}

INLINE void multiply_keys(NUMBERS dots[LINES][DOTS], const operands *o, const tile *t, index start,
                          int j)
{
    micro_tile sum;
    clear_sums(sum);
    UNROLLED for (int r = 0; r < LINES; r++)
        dots[r][j] = 0;
    NOT_UNROLLED for (int depth = 0; depth < DEPTH_OF(j); depth += PANEL_DEPTH) {
        barrier(CLK_LOCAL_MEM_FENCE);
        pack_dot(o, t, start, depth, j);
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply(sum, o, t, 0, 1);
        if (DEPTH_OF(j) > PLAIN_TERMS && depth + PANEL_DEPTH == PLAIN_TERMS) {
            UNROLLED for (int r = 0; r < LINES; r++)
                dots[r][j] = sum[r][0];
            clear_sums(sum);
        }
    }
    UNROLLED for (int r = 0; r < LINES; r++)
        dots[r][j] = DEPTH_OF(j) > PLAIN_TERMS ? dots[r][j] + sum[r][0] : sum[r][0];
}

INLINE void multiply_values(micro_tile sum, const operands *o, const tile *t, index start)
{
    clear_sums(sum);
    NOT_UNROLLED for (int k = 0; k < KEYS; k += PANEL_DEPTH) {
        pack_values(o, t, start + k);
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply(sum, o, t, k / WIDTH, VECTORS);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* From dots to weights */

/* The maxima or the sums of the work-items that share their lines. */
INLINE NUMBERS meet(const operands *o, const tile *t, NUMBERS own, bool is_sum)
{
    __local NUMBERS *const all = o->scratch->meeting + t->y * PITCH;
    all[t->x] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    NUMBERS x = all[0];
    _Pragma("unroll 5") for (int i = 1; i < ACROSS; i++)
        x = is_sum ? x + all[i] : MAXIMUM(x, all[i]);
    return x;
}

/* The work-item's keys in a step: the first, which exists in any case, and how many it has. */
typedef struct {
    index first, count;
} own_keys;

INLINE void find_keys(own_keys *keys, const tile *t, index start)
{
    keys->count = t->end - start - t->x * WIDTH;
    keys->first = lesser(start + t->x * WIDTH, t->end - 1);
}

/* Leaves the scores in place of the first dots, and returns the largest. */
INLINE NUMBER score_line(NUMBERS *dots, const operands *o, const tile *t, own_keys keys, int r)
{
    line l;
    find_row(&l, o, t, line_of(t, r));
    values v;
    const NUMBERS all = from_dots(&v, o, &l, keys.first, max(keys.count, (index)1), dots, SCORES);
    const NUMBERS x = dots[0] = cut_off(all, keys.count, -INFINITY);
    const NUMBERS pairs = MAXIMUM(x, x.s2301);
    return MAXIMUM(pairs, pairs.s1032).s0;
}

/* Leaves the weights in local memory, and returns the sum of the powers. */
INLINE NUMBER weigh_line(NUMBERS *x, const operands *o, const tile *t, own_keys keys, NUMBER shift,
                         int r)
{
    line l;
    find_row(&l, o, t, line_of(t, r));
    if (SOFTMAX)
        x[0] = SMALL_EXP(x[0] - shift);
    values v;
    o->scratch->left[line_of(t, r) * PITCH + t->x] =
        cut_off(weigh(&v, o, &l, keys.first, max(keys.count, (index)1), x, 0), keys.count, 0);
    return (x[0].s0 + x[0].s1) + (x[0].s2 + x[0].s3);
}

/* Returns the factor by which each line's totals fade. */
INLINE NUMBERS weigh_step(softmax *running, const operands *o, const tile *t, index start)
{
    NUMBERS dots[LINES][DOTS];
    FOR_EACH_J(DOTS, multiply_keys(dots, o, t, start, j));
    own_keys keys;
    find_keys(&keys, t, start);
    numbers_by_element each = {(NUMBERS)0};
    NUMBERS fade = 1;
    if (SOFTMAX) {
        FOR_EACH_J(LINES, each.element[j] = score_line(dots[j], o, t, keys, j));
        fade = raise_top(running, meet(o, t, each.vector, false));
    } else {
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    const numbers_by_element shift = {running->shift};
    FOR_EACH_J(LINES, each.element[j] = weigh_line(dots[j], o, t, keys, shift.element[j], j));
    if (SOFTMAX)
        add_faded(&running->sum, &running->lost, fade, each.vector);
    return fade;
}

/* Tiles */

INLINE bool sees_any(const operands *o, const tile *t, int step)
{
    own_keys keys;
    find_keys(&keys, t, t->first + (index)step * KEYS);
    bool shows = false;
    NOT_UNROLLED for (int r = 0; r < LINES && keys.count > 0; r++) {
        line l;
        find_row(&l, o, t, line_of(t, r));
        shows |= shows_any(o, &l, keys.first, keys.count);
    }
    return shows;
}

/* Narrows the steps down to those from the first to the last in which any score is shown. */
INLINE void find_shown_steps(int *first, int *end, const operands *o, const tile *t)
{
    if (o->item == 0) {
        o->scratch->first_step = *end;
        o->scratch->end_step = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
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
    t->x = (uint)o->item % ACROSS;
    t->y = (uint)o->item / ACROSS;
    return plane;
}

INLINE void finish_vector(const operands *o, const tile *t, NUMBERS total, NUMBER top, NUMBER sum,
                          index plane, index part, int r, int v)
{
    const index row = t->top + line_of(t, r), column = t->column + (v * ACROSS + t->x) * WIDTH;
    outcome x = {{total}, (NUMBERS)top, (NUMBERS)sum};
    line l;
    find_row(&l, o, t, line_of(t, r));
    if (row < t->rows && column < COLUMNS)
        deliver(o, &l, &x, plane * t->rows + row, column, part);
}

INLINE void loop(const operands *o)
{
    const index part = o->group / (index)o->m->count;
    tile t;
    const index plane = find_tile(&t, o, part);
    int first = 0, end = (t.end - t.first + KEYS - 1) / KEYS;
    if (HAS_MASKS_THAT_HIDE)
        find_shown_steps(&first, &end, o, &t);

    softmax running;
    micro_tile total, lost;
    start_softmax(&running);
    clear_sums(total);
    clear_sums(lost);
    for (int step = first; step < end; step++) {
        const index start = t.first + (index)step * KEYS;
        const numbers_by_element fade = {weigh_step(&running, o, &t, start)};
        micro_tile sum;
        multiply_values(sum, o, &t, start);
        UNROLLED for (int r = 0; r < LINES; r++)
            UNROLLED for (int v = 0; v < VECTORS; v++)
                add_faded(&total[r][v], &lost[r][v], (NUMBERS)fade.element[r], sum[r][v]);
    }

    const numbers_by_element fade = {move_to_top(running.shift, running.top)}, top = {running.top};
    numbers_by_element sum = {settled(running.sum, &running.lost, fade.vector)};
    if (SOFTMAX)
        sum.vector = meet(o, &t, sum.vector, true);
    FOR_EACH_J(LINES * VECTORS, {
        const int r = j / VECTORS;
        const int v = j % VECTORS;
        finish_vector(o, &t, settled(total[r][v], &lost[r][v], (NUMBERS)fade.element[r]),
                      top.element[r], sum.element[r], plane, part, r, v);
    });
}

$include loops/common/entry.cl
