/* What the CPU-shaped loops share. A work-item walks a long stretch of points in order. */

$include loops/common/types.cl

#define ATTRIBUTES __attribute__((reqd_work_group_size(1, 1, 1)))
#define LOCAL_SCRATCH 0
#define ON_CACHE_LINE __attribute__((aligned(64)))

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
INLINE index cover(span *active, index first, index last, index length)
{
    const index start = length < WIDTH ? 0 : lesser(first, length - WIDTH);
    active->count = lesser(length, WIDTH);
    active->first = first - start;
    active->last = last - start;
    return start;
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
#define AHEAD_BYTES 2048

/* Whether a sweep's code is short enough to repeat in an unrolled loop. */
#define IS_LIGHT(sweep) (LIGHT_SWEEPS >> (sweep) & 1)
