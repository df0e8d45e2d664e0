/* What the CPU-shaped loops share. A work-item walks a long stretch of points in order. */

#define ATTRIBUTES __attribute__((reqd_work_group_size(1, 1, 1)))

/* A point of dimensions [first, last), and each operand's offset there. */
typedef struct {
    index at[RANK];
    index offset[OPERANDS];
} cursor;

INLINE void cursor_move(cursor *c, const metadata *m, int d, index distance)
{
    c->at[d] += distance;
    move(c->offset, m, d, distance);
}

/* Goes to the nth point. */
INLINE void cursor_seek(cursor *c, const metadata *m, int first, int last, index n)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        c->offset[k] = 0;
    UNROLLED for (int d = 0; d < RANK; d++) {
        c->at[d] = 0;
        if (d < first || d >= last)
            continue;
        const index above = d + 1 < last ? n / size_of(m, d) : 0;
        cursor_move(c, m, d, n - above * size_of(m, d));
        n = above;
    }
}

/* Moves on along dimension `first`, at most to its end, and carries like an odometer. */
INLINE void cursor_advance(cursor *c, const metadata *m, int first, int last, index distance)
{
    cursor_move(c, m, first, distance);
    UNROLLED for (int d = 0; d + 1 < RANK; d++) {
        if (d >= first && d + 1 < last && c->at[d] == size_of(m, d)) {
            cursor_move(c, m, d, -size_of(m, d));
            cursor_move(c, m, d + 1, 1);
        }
    }
}

INLINE void copy_offsets(index *to, const index *from)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        to[k] = from[k];
}

INLINE void add_offsets(index *sum, const index *a, const index *b)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        sum[k] = a[k] + b[k];
}

/* Finds the vector that holds points [first, last) of a line, and returns where it starts. Near the
 * line's end it starts early, so that it can still be loaded whole. */
INLINE index cover(lanes *some, index first, index last, index length)
{
    const index start = length < LANES ? 0 : lesser(first, length - LANES);
    some->count = lesser(length, LANES);
    some->first = first - start;
    some->last = last - start;
    return start;
}

/* A BRIEF line is whole vectors up to this point, and then perhaps a last one. If the plan has
 * compiled in how many VECTORS there are, the last is always taken apart, whole or not. */
INLINE index whole_part(index length)
{
    return VECTORS ? (VECTORS - 1) * LANES : length & -(index)LANES;
}

/* Finds that last vector, or returns -1. */
INLINE index cover_end(lanes *some, index length)
{
    if (VECTORS)
        length = whole_part(length) + 1 + ((length - 1) & (LANES - 1)); /* tells the compiler so */
    return whole_part(length) < length ? cover(some, whole_part(length), length, length) : -1;
}

/* The points in the first few dimensions. */
INLINE index points_in(const metadata *m, int dims)
{
    index points = 1;
    UNROLLED for (int d = 0; d < RANK; d++)
        points *= d < dims ? size_of(m, d) : 1;
    return points;
}

/* The part of a buffer that a tile fills. */
typedef struct {
    index lines, columns, pitch;
} rectangle;

/* How far ahead a walk asks for its inputs. A long body fills the processor's window, which then
 * sees too few loads to hide their latency. */
#define AHEAD_BYTES 1024

/* Whether a sweep's code is short enough to repeat in an unrolled loop. */
INLINE bool is_light(int sweep)
{
    return LIGHT_SWEEPS >> sweep & 1;
}
