/* What both loops for thin products share; see Note [thin products] in src/loops/common/thin.h. A
 * tile of the result has LINES lines, along dimension 1. Along dimension 0 it has TILE columns if
 * vectors lie along the depth, and else TILE vectors. */

$include loops/common/reduce.cl

#define EACH_MEMBER(c, j)                                                                          \
    UNROLLED for (int c = 0; c < TILE; c++) UNROLLED for (int j = 0; j < LINES; j++)

/* Like `move`, but the compiler sees which inputs stay where they are. */
INLINE void move_unless_still(line *l, const metadata *m, int d, long still, index distance)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        if (k >= 64 || !(still >> k & 1))
            l->offset[k] += distance * stride_of(m, k, d);
}

/* Finds member (c, j) of the tile at point i of a line. Returns the point of its vector. */
INLINE index find_member(line *l, const metadata *m, const line *corner, index i, int c, int j)
{
    *l = *corner;
    move_unless_still(l, m, 0, STILL_ALONG_COLUMNS, VECTOR_DIM ? c : 0);
    move_unless_still(l, m, 1, STILL_ALONG_LINES, j);
    return VECTOR_DIM ? i : i + c * WIDTH;
}

/* Finds the values that stay the same all along each member's depth, such as a column's scale. */
INLINE void start_tile(row rows[TILE][LINES], const operands *o, const line *corner, index i)
{
    EACH_MEMBER(c, j) {
        line l;
        const index at = find_member(&l, o->m, corner, i, c, j);
        compute_rows(o, &l, at, VECTOR_DIM ? (span){1, 0, 1} : WHOLE_VECTOR, 0, 0);
        if (VECTOR_DIM)
            broadcast_row(&l.row, &l.row, 0);
        rows[c][j] = l.row;
    }
}

/* Makes the loads for one vector of each member's terms. */
INLINE void load_tile(values loaded[TILE][LINES], row rows[TILE][LINES], const operands *o,
                      const line *corner, index i, span active)
{
    EACH_MEMBER(c, j) {
        line l;
        const index at = find_member(&l, o->m, corner, i, c, j);
        l.row = rows[c][j];
        load_inputs(&loaded[c][j], o, &l, at, active, 0);
    }
}

/* Adds those terms to the sums. Along the depth, a GPU has no registers for a vector of totals for
 * each member. So there column c's total is element c of the first member's. */
INLINE void add_to_tile(partial sums[TILE][LINES], values loaded[TILE][LINES], row rows[TILE][LINES],
                        const operands *o, const line *corner, index i, span active)
{
    EACH_MEMBER(c, j) {
        values *v = &loaded[c][j];
        line member, *l = &member;
        const index at = find_member(l, o->m, corner, i, c, j);
        l->row = rows[c][j];
        run_steps(v, o, l, at, active, 0);
        $each summed_product:
            #if VECTOR_DIM && !CPU_LOOPS
            sums[0][j].t$total = add_dot_$dtype($left, $right, sums[0][j].t$total, c);
            #else
            sums[c][j].t$total = add_term_$dtype(only_$dtype($left, active, 0),
                                                 only_$dtype($right, active, 0), sums[c][j].t$total);
            #endif
    }
}

/* Runs the steps that follow the sums, and stores, for the vector at column i of line j. */
INLINE void finish_vector(const operands *o, const line *corner, index i, int j, span active,
                          const partial *total)
{
    line l = *corner;
    move(l.offset, o->m, 1, j);
    compute_rows(o, &l, i, active, total, 0);
    compute_rows(o, &l, i, active, total, 1);
}
