/* The CPU-shaped loop for scans. A work-item walks whole rows, and carries each scan's total from
 * one vector to the next. If vectors lie across the rows, each element has a row of its own, and it
 * takes up to COLUMNS at once. */

$include loops/common/cpu.cl

typedef struct {
    char none;
} scratch;

$include loops/common/operands.cl

$include loops/common/scan.cl
$include loops/common/cpu_prefetch.cl

/* Keeps only the carry at the vector's last point in each row. */
INLINE void carry_last_point(carry *c, int sweep)
{
    $each total:
        if (sweep == $sweep)
            c->total.t$n = last_point_$dtype(c->total.t$n);
    $each float_sum:
        if (sweep == $sweep)
            c->lost.t$n = last_point_$dtype(c->lost.t$n);
}

/* For a running product of floats, which takes its terms one after another. */
INLINE void scan_in_turn(values *v, carry *c, const prefix *p, int sweep)
{
    partial all = p->x;
    UNROLLED for (int e = 0; e < WIDTH; e++) {
        prefix one;
        $each total:
            if (sweep == $sweep)
                one.x.t$n = broadcast_$dtype(p->x.t$n, e);
        $each restarting_scan:
            if (sweep == $sweep)
                one.restart$n = broadcast_bool(p->restart$n, e);
        extend_carry(c, &one, sweep);
        give_outcomes(v, c, sweep);
        $each total:
            if (sweep == $sweep)
                v->t$n = all.t$n = only_$dtype(v->t$n, (span){WIDTH, e, e + 1}, all.t$n);
    }
}

INLINE void scan_vector(carry *c, const operands *o, const line *l, index i, span active)
{
    values v;
    UNROLLED for (int sweep = 0; sweep < REDUCING_SWEEPS; sweep++) {
        prefix p;
        load_inputs(&v, o, l, i, active, sweep);
        start_prefix(&p, &v, o, l, i, active, sweep);
#if IN_TURN
        scan_in_turn(&v, c, &p, sweep);
#else
        scan_elements(&p, sweep);
        extend_carry(c, &p, sweep);
        give_outcomes(&v, c, sweep);
        carry_last_point(c, sweep);
#endif
    }
    finish_vector(&v, o, l, i, active);
}

INLINE void compute_vector(carry *c, const operands *o, const line *l, index i, index length)
{
    const int count = lesser(length - i, WIDTH);
    prefetch_inputs(o, l->offset, i, AHEAD_BYTES, 1);
    if (count == WIDTH)
        scan_vector(c, o, l, i, WHOLE_VECTOR);
    else
        scan_vector(c, o, l, i, (span){count, 0, count});
}

INLINE void walk_row(const operands *o, const line *l)
{
    carry c;
    clear_carry(&c);
    for (index i = 0; i < size_of(o->m, KEPT); i += WIDTH)
        compute_vector(&c, o, l, i, size_of(o->m, KEPT));
}

INLINE void walk_columns(const operands *o, line *l, index columns)
{
    carry c[COLUMNS / WIDTH];
    for (int v = 0; v < COLUMNS / WIDTH && v * WIDTH < columns; v++)
        clear_carry(&c[v]);
    for (index down = 0; down < size_of(o->m, KEPT); down++) {
        for (int v = 0; v < COLUMNS / WIDTH && v * WIDTH < columns; v++)
            compute_vector(&c[v], o, l, v * WIDTH, columns);
        move(l->offset, o->m, KEPT, 1);
    }
}

/* Walks at most `most` units from this one on, as far as dimension 0 goes, and says how many. */
INLINE index walk_units(const operands *o, index unit, index most)
{
    const metadata *m = o->m;
    const index batch = VECTOR_DIM ? 1 : m->batch;
    const index units_in_line = (size_of(m, 0) + batch - 1) / batch;
    const index first = unit % units_in_line, last = lesser(first + most, units_in_line);
    line start = {{0}};
    index rest = unit / units_in_line;
    UNROLLED for (int d = 1; d < KEPT; d++) {
        move(start.offset, m, d, rest % size_of(m, d));
        rest /= size_of(m, d);
    }
    for (index row = first * batch; row < last * batch; row += batch) {
        line l = start;
        move(l.offset, m, 0, row);
        if (VECTOR_DIM)
            walk_row(o, &l);
        else
            walk_columns(o, &l, lesser(size_of(m, 0) - row, batch));
    }
    return last - first;
}

INLINE void loop(const operands *o)
{
    const index first = o->group * o->m->chunk;
    const index last = lesser(first + o->m->chunk, o->m->count);
    for (index unit = first; unit < last;)
        unit += walk_units(o, unit, last - unit);
}

$include loops/common/entry.cl
