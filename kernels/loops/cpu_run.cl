/* Computing and storing a whole line of points, vector by vector. */

/* Each loop says what to fetch while it is at point i of a line. */
INLINE void look_ahead(const operands *o, const line *l, index i);

#if BRIEF

/* A short line is not worth aligning. Its end is a vector that overlaps the one before, of which
 * only the new lanes are stored. */
INLINE void run(const operands *o, const line *l, index length)
{
    NOT_UNROLLED for (index i = 0; i < whole_part(length); i += LANES) {
        look_ahead(o, l, i);
        compute(o, l, i, ALL_LANES);
    }
    lanes some;
    const index i = cover_end(&some, length);
    if (i >= 0) {
        look_ahead(o, l, i);
        compute(o, l, i, some);
    }
}

#else

/* The middle of the line is whole vectors at aligned addresses of the output. Each end is a vector
 * that overlaps the middle, of which only the new lanes are stored. */
INLINE void run(const operands *o, const line *l, index length)
{
    const index first = length < LANES ? 0 : points_to_alignment(o, l);
    const index last = length - (length - first) % LANES;
    for (index i = first; i < last; i += LANES) {
        look_ahead(o, l, i);
        compute(o, l, i, ALL_LANES);
    }

    /* A loop over the two ends compiles faster than two more copies of `compute`. */
    NOT_UNROLLED for (int end = 0; end < 2; end++) {
        const index from = end == 0 ? 0 : last;
        const index to = end == 0 ? first : length;
        lanes some;
        const index i = cover(&some, from, to, length);
        if (from < to)
            compute(o, l, i, some);
    }
}

#endif
