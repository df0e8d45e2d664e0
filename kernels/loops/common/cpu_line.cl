/* Computing and storing a whole line of points, vector by vector. */

$include loops/common/cpu_prefetch.cl

/* A short line is whole vectors up to this point, and then perhaps a last one. If the plan has
 * compiled in how many VECTORS there are, the last is always taken apart, whole or not. */
INLINE index whole_part(index length)
{
    return VECTORS ? (VECTORS - 1) * WIDTH : length & -(index)WIDTH;
}

/* A processor does not prefetch for loads under a mask, which are all that such a line has. */
#define IS_ALL_MASKED (VECTORS == 1)

/* Finds that last vector, or returns -1. */
INLINE index cover_end(span *active, index length)
{
    if (VECTORS)
        length = whole_part(length) + 1 + ((length - 1) & (WIDTH - 1)); /* tells the compiler so */
    return whole_part(length) < length ? cover(active, whole_part(length), length, length) : -1;
}

/* Each loop says what to fetch while it is at point i of a line. */
INLINE void look_ahead(const operands *o, const line *l, index i);

#if SHORT_LINES

/* A short line is not worth aligning. Its end is a vector that overlaps the one before, of which
 * only the new elements are stored. */
INLINE void run(const operands *o, const line *l, index length)
{
    NOT_UNROLLED for (index i = 0; i < whole_part(length); i += WIDTH) {
        look_ahead(o, l, i);
        compute(o, l, i, WHOLE_VECTOR);
    }
    span active;
    const index i = cover_end(&active, length);
    if (i >= 0) {
        look_ahead(o, l, i);
        compute(o, l, i, active);
    }
}

#else

/* A line is aligned for the first of its dense outputs. */
INLINE index points_to_alignment(const operands *o, const line *l)
{
    $each dense_output:
        return -(size_t)(o->x$k + l->offset[$k]) / sizeof($type) % WIDTH;
    $unless dense_output:
        return 0;
}

/* The middle of the line is whole vectors at aligned addresses of the output. Each end is a vector
 * that overlaps the middle, of which only the new elements are stored. */
INLINE void run(const operands *o, const line *l, index length)
{
    const index first = length < WIDTH ? 0 : points_to_alignment(o, l);
    const index last = length - (length - first) % WIDTH;
    $each dense_output:
        if (o->m->bypass) /* the line's end cannot */
            FETCH((size_t)(o->x$k + l->offset[$k] + length - 1), 1);
    for (index i = first; i < last; i += WIDTH) {
        look_ahead(o, l, i);
        compute(o, l, i, WHOLE_VECTOR);
    }

    /* A loop over the two ends compiles faster than two more copies of `compute`. */
    NOT_UNROLLED for (int end = 0; end < 2; end++) {
        const index from = end == 0 ? 0 : last;
        const index to = end == 0 ? first : length;
        span active;
        const index i = cover(&active, from, to, length);
        if (from < to)
            compute(o, l, i, active);
    }
}

#endif
