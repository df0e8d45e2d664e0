/* What the loops for reductions call. */

$include loops/common/operands.cl
$include loops/common/steps.cl
$include loops/common/gaps.cl

/* Elements that lie along a row meet in the end, so those that are not active must add nothing. */
INLINE void find_terms(partial *terms, const values *v, const operands *o, const line *l,
                       span active, int sweep)
{
    $each total:
        if (sweep == $sweep)
            terms->t$n = only_$dtype($term, VECTOR_DIM ? active : WHOLE_VECTOR, $identity);
}

/* The whole of a sweep that ends in reductions, for one vector. */
INLINE void compute_terms(partial *terms, const operands *o, const line *l, index i, span active,
                          int sweep)
{
    values v;
    load_inputs(&v, o, l, i, active, sweep);
    run_steps(&v, o, l, i, active, sweep);
    store_outputs(&v, o, l, i, active, sweep);
    find_terms(terms, &v, o, l, active, sweep);
}

/* Joins neighbouring elements: those of a into the low half, those of b into the high half. */
INLINE void combine_pairs(partial *total, const partial *a, const partial *b, int sweep)
{
    $each total:
        if (sweep == $sweep)
            total->t$n = $op_$dtype(($vector)(a->t$n.even, b->t$n.even),
                                    ($vector)(a->t$n.odd, b->t$n.odd));
}

/* Element j of the result is all the elements of totals[j], combined. */
INLINE void combine_elements(partial *result, const partial *totals, int sweep)
{
    partial tree[WIDTH / 2];
    UNROLLED for (int j = 0; j < WIDTH / 2; j++)
        combine_pairs(&tree[j], &totals[2 * j], &totals[2 * j + 1], sweep);
    UNROLLED for (int width = WIDTH / 4; width > 1; width /= 2) {
        UNROLLED for (int j = 0; j < WIDTH / 4; j++)
            if (j < width)
                combine_pairs(&tree[j], &tree[2 * j], &tree[2 * j + 1], sweep);
    }
    combine_pairs(result, &tree[0], &tree[1], sweep);
}

/* Gives every element of `one` the values of the row that is element e of `all`. */
INLINE void broadcast_row(row *one, const row *all, int e)
{
    $each row_value:
        one->t$n = broadcast_$dtype(all->t$n, e);
}
