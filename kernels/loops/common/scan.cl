/* What the loops for scans call. A vector goes through every sweep before the next vector starts.
 * Each sweep but the last ends in the scans whose terms it has computed. */

$include loops/common/steps.cl
$include loops/common/totals.cl

/* For each element, what a stretch of terms that ends in it comes to, and whether the scan restarts
 * within that stretch. */
typedef struct {
    partial x;
    $each restarting_scan:
        VECTOR(uchar) restart$n;
} prefix;

/* What the earlier vectors of a row come to. */
typedef struct {
    partial total, lost;
} carry;

INLINE void clear_prefix(prefix *p)
{
    clear(&p->x);
    $each restarting_scan:
        p->restart$n = 0;
}

/* An assignment would copy the padding too, which Intel's compiler then keeps in memory. */
INLINE void copy_prefix(prefix *to, const prefix *from)
{
    to->x = from->x;
    $each restarting_scan:
        to->restart$n = from->restart$n;
}

INLINE void clear_carry(carry *c)
{
    clear(&c->total);
    clear(&c->lost);
}

/* Computes a sweep's terms from its loads, each as a stretch of one. */
INLINE void start_prefix(prefix *p, values *v, const operands *o, const line *l, index i,
                         span active, int sweep)
{
    run_steps(v, o, l, i, active, sweep);
    $each total:
        if (sweep == $sweep)
            p->x.t$n = $term;
    $each restarting_scan:
        if (sweep == $sweep)
            p->restart$n = $restart;
}

INLINE void forget_at_restarts(partial *earlier, const prefix *p, int sweep)
{
    $each restarting_scan:
        if (sweep == $sweep)
            earlier->t$n = where_$dtype(p->restart$n, $identity, earlier->t$n);
}

/* Lengthens each stretch by the one before it, which this uses up. */
INLINE void extend_prefix(prefix *p, prefix *before, int sweep)
{
    forget_at_restarts(&before->x, p, sweep);
    $each total:
        if (sweep == $sweep)
            p->x.t$n = $op_$dtype(before->x.t$n, p->x.t$n);
    $each restarting_scan:
        if (sweep == $sweep)
            p->restart$n |= before->restart$n;
}

/* If the vector lies along the row, lengthens each stretch to the vector's start. */
INLINE void scan_elements(prefix *p, int sweep)
{
    UNROLLED for (int gap = 1; VECTOR_DIM && gap < WIDTH; gap *= 2) {
        prefix before;
        $each total:
            if (sweep == $sweep)
                before.x.t$n = shift_elements_$dtype(p->x.t$n, gap, $identity);
        $each restarting_scan:
            if (sweep == $sweep)
                before.restart$n = shift_elements_bool(p->restart$n, gap, (VECTOR(uchar))0);
        extend_prefix(p, &before, sweep);
    }
}

/* Lengthens a carry by stretches that start where it ends. */
INLINE void extend_carry(carry *c, const prefix *p, int sweep)
{
    forget_at_restarts(&c->total, p, sweep);
    forget_at_restarts(&c->lost, p, sweep);
    accumulate(&c->total, &c->lost, &p->x, sweep);
}

/* Gives the scans their values, from a carry that reaches each element. */
INLINE void give_outcomes(values *v, const carry *c, int sweep)
{
    partial outcome = c->total;
    restore_lost(&outcome, &c->lost, sweep);
    $each total:
        if (sweep == $sweep)
            v->t$n = outcome.t$n;
}

/* The last sweep. */
INLINE void finish_vector(values *v, const operands *o, const line *l, index i, span active)
{
    load_inputs(v, o, l, i, active, REDUCING_SWEEPS);
    run_steps(v, o, l, i, active, REDUCING_SWEEPS);
    store_outputs(v, o, l, i, active, REDUCING_SWEEPS);
}
