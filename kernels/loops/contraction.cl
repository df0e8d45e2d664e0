/* What both loops for contractions share; see Note [contractions] in src/plan/contraction.h. A tile
 * of the result has columns along dimension 0 and lines along dimension 1, and its depth is the row
 * that each element sums. The sizes of the first two dimensions count tiles. */

/* The dimension along which a factor's vectors are computed, to suit its order in memory: its own,
 * or the depth. */
INLINE int along(int side)
{
    return side == RIGHT ? RIGHT_LANE_DIM : LEFT_LANE_DIM;
}

/* And the other of those two. */
INLINE int across(int side)
{
    return along(side) == KEPT ? side : KEPT;
}

/* Runs the steps that follow the sum, and stores, for the vector at column i of a line. */
INLINE void finish_vector(const operands *o, line *l, index i, index columns, const partial *total)
{
    const int count = lesser(columns - i, LANES);
    compute_rows(o, l, i, (lanes){count, 0, count}, total, 0);
    compute_rows(o, l, i, (lanes){count, 0, count}, total, 1);
}
