/* The stage's steps at each point. Each function works on the vector that lies `i` points along
 * line `l`, of which the `active` elements matter. */

/* A sweep's loads that need no other step. A loop can make these for several vectors first. */
INLINE void load_inputs(values *v, const operands *o, const line *l, index i, span active,
                        int sweep)
{
    $each sweep:
        if (sweep == $n) {
            $loads
        }
}

INLINE void run_steps(values *v, const operands *o, const line *l, index i, span active, int sweep)
{
    $each sweep:
        if (sweep == $n) {
            $arithmetic
        }
}

/* Only the last sweep stores. It may end in reductions too. */
INLINE void store_outputs(const values *v, const operands *o, const line *l, index i, span active,
                          int sweep)
{
    if (sweep == SWEEPS - 1) {
        $stores
    }
}

/* The whole of a sweep that ends in no reduction, as the one of a stage without rows does. */
INLINE void compute(const operands *o, const line *l, index i, span active)
{
    values v;
    load_inputs(&v, o, l, i, active, REDUCING_SWEEPS);
    run_steps(&v, o, l, i, active, REDUCING_SWEEPS);
    store_outputs(&v, o, l, i, active, REDUCING_SWEEPS);
}
