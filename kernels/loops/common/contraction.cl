/* What both loops for contractions share; see Note [contractions] in src/plan/contraction.h. A tile
 * of the result has columns and lines, and its depth is the row that each element sums. */

$include loops/common/operands.cl
$include loops/common/gaps.cl

#define RIGHT 0
#define LEFT 1
#define RESULT 2

/* A vector of the right factor or the left one. */
INLINE FACTORS compute_factor(const operands *o, const line *l, index i, span active, int side)
{
    values all, *v = &all;
    FACTORS x;
    $each side:
        if (side == $n) {
            $factor_steps
            x = $factor;
        }
    return x;
}

/* Adds to a sum the term that two factors make. */
INLINE FACTORS add_term(const operands *o, FACTORS left, FACTORS right, FACTORS sum)
{
    values all, *v = &all;
    $each side:
        $factor = $n == RIGHT ? right : left;
    $each product:
        $each total:
            if (FUSES_PRODUCT)
                return add_term_$dtype(left, right, sum);
            $term_steps
            return add_$dtype($term, sum);
}

/* A factor's own group of dimensions: the columns, or the lines. */
INLINE int first_dim(int side)
{
    return side == RIGHT ? 0 : COLUMN_END;
}

INLINE int end_dim(int side)
{
    return side == RIGHT ? COLUMN_END : LINE_END;
}

/* The end of the group that starts with dimension d: the columns, the lines or the depth. */
INLINE int group_end(int d)
{
    return d == 0 ? COLUMN_END : d == KEPT ? RANK : LINE_END;
}

/* The first dimension of the group along which vectors are computed, to suit the order in memory.
 * A factor's is its own or the depth, and the result's the columns or the lines. */
INLINE int along(int side)
{
    return side == RIGHT ? RIGHT_VECTOR_DIM : side == LEFT ? LEFT_VECTOR_DIM : RESULT_VECTOR_DIM;
}

/* And of the other of those two. */
INLINE int across(int side)
{
    if (side == RESULT)
        return along(side) == 0 ? COLUMN_END : 0;
    return along(side) == KEPT ? first_dim(side) : KEPT;
}

#define STRETCH_END(side)                                                                          \
    ((side) == RIGHT ? RIGHT_STRETCH_END : (side) == LEFT ? LEFT_STRETCH_END : RESULT_STRETCH_END)

/* Whether the whole group along the vectors is one stretch. */
#define IS_STRAIGHT(side) (STRETCH_END(side) == group_end(along(side)))

INLINE index stretch_of(const metadata *m, int side)
{
    index points = 1;
    UNROLLED for (int d = 0; d < RANK; d++)
        points *= d >= along(side) && d < STRETCH_END(side) ? size_of(m, d) : 1;
    return points;
}

/* Runs the steps that follow the sum, and stores, for the vector at point i of a stretch of the
 * result that has `columns` points from l on. */
INLINE void finish_vector(const operands *o, line *l, index i, index columns, const partial *total)
{
    const int count = lesser(columns - i, WIDTH);
    compute_rows(o, l, i, (span){count, 0, count}, total, 0);
    compute_rows(o, l, i, (span){count, 0, count}, total, 1);
}
