/* The GPU-shaped loop for a stage without rows. Each work-item takes BATCH vectors, a work-group
 * apart, and loads them all before it uses one. A vector's points are adjacent if that makes the
 * large operands aligned 128-bit accesses, and otherwise STRIPED. Offsets come from the plan's
 * dividers: once for the vector if it stays within a line, and otherwise once for each element. */

$include loops/common/gpu.cl

#define LOCAL_SCRATCH 0
typedef struct {
    char none;
} scratch;

$include loops/common/operands.cl
$include loops/common/steps.cl

INLINE void find_line(line *l, const operands *o, int nth)
{
    l->spacing = STRIPED ? GROUP : 1;
    l->point = (o->group * BATCH + nth) * (GROUP * WIDTH) + o->item * (STRIPED ? 1 : WIDTH);
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l->offset[k] = locate(o->m, k, 0, RANK, l->point);
}

INLINE void load_nth(values *v, line *l, const operands *o, int nth)
{
    find_line(l, o, nth);
    load_inputs(v, o, l, 0, WHOLE_VECTOR, 0);
}

/* The stores come last, since no load that needs an index could move above one. */
INLINE void run_whole_batch(const operands *o)
{
    line l[BATCH];
    values v[BATCH];
    FOR_EACH_J(BATCH, load_nth(&v[j], &l[j], o, j));
    FOR_EACH_J(BATCH, run_steps(&v[j], o, &l[j], 0, WHOLE_VECTOR, 0));
    FOR_EACH_J(BATCH, store_outputs(&v[j], o, &l[j], 0, WHOLE_VECTOR, 0));
}

/* Only the last work-group has to look where its vectors end. */
INLINE void loop(const operands *o)
{
    const index count = o->m->count;
    if (BATCH > 1 && count - o->group * (BATCH * GROUP * WIDTH) >= BATCH * GROUP * WIDTH) {
        run_whole_batch(o);
        return;
    }
    NOT_UNROLLED for (int j = 0; j < BATCH; j++) {
        line l;
        span active;
        find_line(&l, o, j);
        find_active(&active, count - l.point, l.spacing);
        if (l.point < count)
            compute(o, &l, 0, active);
    }
}

$include loops/common/entry.cl
