/* The steps that have one value for each row. They run in the gaps around the sweeps. */

$include loops/common/totals.cl

/* `total` holds the outcomes of the sweep before the gap. */
INLINE void compute_rows(const operands *o, line *l, index i, span active, const partial *total,
                         int gap)
{
    values all, *v = &all;
    $each gap:
        if (gap == $n) {
            $row_steps
        }
}
