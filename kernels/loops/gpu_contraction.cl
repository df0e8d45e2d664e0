/* The GPU-shaped loop for contractions. A work-group takes a square tile, and goes down its depth a
 * panel at a time. Each work-item computes WIDTH values of each factor into local memory, and then
 * adds to a micro-tile of WIDTH by WIDTH sums in its registers. */

$include loops/common/gpu.cl

$each total:
    #define FACTOR $type
#define FACTORS VECTOR(FACTOR)

/* A panel of each factor. The spare vector spreads a column over the banks. */
#define LOCAL_SCRATCH 1
typedef struct {
    FACTORS panels[2 * PANEL_DEPTH * (PANEL / WIDTH + 1)];
} scratch;

$include loops/common/contraction.cl

#define SIDE (PANEL / WIDTH) /* the work-items along each side of the tile */

/* Neighbouring work-items take neighbouring points, whichever way the factor lies in memory, so
 * each request is dense at any alignment. A work-item takes that point of WIDTH lines, each as a
 * vector of one element: a GPU's compiler drops the others. Past an edge it repeats the last
 * point. */
INLINE void pack(const operands *o, const line *start, index count, index depth, int side)
{
    const bool is_deep = along(side) == KEPT;
    const uint in_line = is_deep ? PANEL_DEPTH : PANEL;
    const int i = get_local_id(0) % in_line, top = get_local_id(0) / in_line * WIDTH;
    const index point = lesser(i, (is_deep ? depth : count) - 1);
    union {
        FACTORS vector;
        FACTOR element[WIDTH];
    } x;
    UNROLLED for (int j = 0; j < WIDTH; j++) {
        line l = *start;
        move(l.offset, o->m, across(side), lesser(top + j, (is_deep ? count : depth) - 1));
        x.element[j] = compute_factor(o, &l, point, (span){1, 0, 1}, side).s0;
    }

    __local FACTORS *panel = o->scratch->panels + side * PANEL_DEPTH * (SIDE + 1);
    if (is_deep)
        panel[i * (SIDE + 1) + top / WIDTH] = x.vector;
    UNROLLED for (int j = 0; !is_deep && j < WIDTH; j++)
        ((__local FACTOR *)(panel + (top + j) * (SIDE + 1)))[i] = x.element[j];
}

INLINE void multiply(FACTORS *sum, const operands *o, int k)
{
    const __local FACTORS *panels = o->scratch->panels;
    const FACTORS b = panels[k * (SIDE + 1) + get_local_id(0) % SIDE];
    const FACTORS a = panels[(PANEL_DEPTH + k) * (SIDE + 1) + get_local_id(0) / SIDE];
    sum[0] = add_term(o, a.s0000, b, sum[0]);
    sum[1] = add_term(o, a.s1111, b, sum[1]);
    sum[2] = add_term(o, a.s2222, b, sum[2]);
    sum[3] = add_term(o, a.s3333, b, sum[3]);
}

/* Sums the products of [first, end) of the depth, with plain additions. */
INLINE void sum_plainly(FACTORS *sum, const operands *o, const line *corner, const index *size,
                        index first, index end)
{
    const metadata *m = o->m;
    UNROLLED for (int j = 0; j < WIDTH; j++)
        sum[j] = 0;
    for (index at = first, depth; at < end; at += depth) {
        const index in_line = RANK > KEPT + 1 ? at - divide(m, KEPT, at) * size_of(m, KEPT) : at;
        depth = lesser(lesser(end - at, size_of(m, KEPT) - in_line), PANEL_DEPTH);
        line start;
        UNROLLED for (int k = 0; k < OPERANDS; k++)
            start.offset[k] = corner->offset[k] + locate(m, k, KEPT, RANK, at);
        barrier(CLK_LOCAL_MEM_FENCE);
        pack(o, &start, size[0], depth, RIGHT);
        pack(o, &start, size[1], depth, LEFT);
        barrier(CLK_LOCAL_MEM_FENCE);
        _Pragma("unroll 4") for (int k = 0; k < depth; k++)
            multiply(sum, o, k);
    }
}

INLINE void loop(const operands *o)
{
    const metadata *m = o->m;
    line l;
    l.part = m->parts > 1 ? o->group / (index)m->count : 0;
    const index tile = o->group - l.part * (index)m->count;
    const index band = divide(m, 0, tile), plane = divide(m, 1, band);
    const index start[2] = {(tile - band * size_of(m, 0)) * PANEL,
                            (band - plane * size_of(m, 1)) * PANEL};
    index size[2];
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l.offset[k] = locate(m, k, 2, KEPT, plane);
    UNROLLED for (int d = 0; d < 2; d++) {
        size[d] = lesser((index)m->extent[d] - start[d], PANEL);
        move(l.offset, m, d, start[d]);
    }

    /* A part of a matrix product has at most 22 plain sums, and its error bound has room to add
     * those plainly too. That saves a third of the registers. */
    partial total[WIDTH], lost[WIDTH];
    UNROLLED for (int j = 0; j < WIDTH; j++) {
        clear(&total[j]);
        clear(&lost[j]);
    }
    const index end = lesser((l.part + 1) * (index)m->part_depth, m->depth);
    for (index at = l.part * (index)m->part_depth; at < end; at += PLAIN_TERMS) {
        FACTORS sum[WIDTH];
        sum_plainly(sum, o, &l, size, at, lesser(at + PLAIN_TERMS, end));
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            const partial terms = {sum[j]};
            if (!IS_MATRIX_PRODUCT)
                accumulate(&total[j], &lost[j], &terms, 0);
            else
                combine(&total[j], &terms, 0);
        }
    }

    const int column = get_local_id(0) % SIDE * WIDTH, top = get_local_id(0) / SIDE * WIDTH;
    move(l.offset, m, 1, top);
    UNROLLED for (int j = 0; j < WIDTH; j++) {
        if (!IS_MATRIX_PRODUCT)
            restore_lost(&total[j], &lost[j], 0);
        if (top + j < size[1] && column < size[0])
            finish_vector(o, &l, column, size[0], &total[j]);
        move(l.offset, m, 1, 1);
    }
}

$include loops/common/entry.cl
