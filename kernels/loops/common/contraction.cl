/* What both loops for contractions share; see Note [contractions] in src/plan/contraction.h. A tile
 * of the result has columns along dimension 0 and lines along dimension 1, and its depth is the row
 * that each element sums. The sizes of the first two dimensions count tiles. */

#define RIGHT 0
#define LEFT 1

$include loops/common/operands.cl
$include loops/common/gaps.cl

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

/* The dimension along which a factor's vectors are computed, to suit its order in memory: its own,
 * or the depth. */
INLINE int along(int side)
{
    return side == RIGHT ? RIGHT_VECTOR_DIM : LEFT_VECTOR_DIM;
}

/* And the other of those two. */
INLINE int across(int side)
{
    return along(side) == KEPT ? side : KEPT;
}

/* Runs the steps that follow the sum, and stores, for the vector at column i of a line. */
INLINE void finish_vector(const operands *o, line *l, index i, index columns, const partial *total)
{
    const int count = lesser(columns - i, WIDTH);
    compute_rows(o, l, i, (span){count, 0, count}, total, 0);
    compute_rows(o, l, i, (span){count, 0, count}, total, 1);
}
