/* Combining terms, for all the reductions or scans of one sweep at once. */

INLINE void clear(partial *total)
{
    $each total:
        total->t$n = $identity;
}

INLINE void combine(partial *total, const partial *x, int sweep)
{
    $each total:
        if (sweep == $sweep)
            total->t$n = $op_$dtype(total->t$n, x->t$n);
}

/* The same, where a sum of floats keeps what is rounded away. */
INLINE void accumulate(partial *total, partial *lost, const partial *x, int sweep)
{
    $each float_sum:
        if (sweep == $sweep)
            total->t$n = add_keeping_loss_$dtype(total->t$n, x->t$n, &lost->t$n);
    $each other_total:
        if (sweep == $sweep)
            total->t$n = $op_$dtype(total->t$n, x->t$n);
}

/* Ends an accumulation. */
INLINE void restore_lost(partial *total, const partial *lost, int sweep)
{
    $each float_sum:
        if (sweep == $sweep)
            total->t$n = add_loss_$dtype(total->t$n, lost->t$n);
}
