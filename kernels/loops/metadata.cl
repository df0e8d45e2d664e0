/* The index metadata that the host's plan sends, and how a loop turns it into offsets.
 *
 * The host has defined the plan's form (RANK, KEPT, LANE_DIM and so on), and lists the operands as
 * X(k, type, route, step, aligned) in MEMORY_INPUTS, POSITION_INPUTS and OUTPUTS. A loop says what to
 * do for one operand in a macro, and passes that to a list. Route, step and alignment are constants,
 * so only one branch of each `if` on them is compiled. */
#define INPUTS(X) MEMORY_INPUTS(X) POSITION_INPUTS(X)

#define DIRECT 0
#define STAGED 1
#define FLAT 2
#define SCATTERED 3
#define ANY_STEP 99

#define UNROLLED _Pragma("unroll")

#if WIDE_INDICES
typedef long index;
typedef ulong unsigned_index;
#else
typedef int index;
typedef uint unsigned_index;
#endif

/* See clbi_work in src/plan/plan.h. */
typedef struct {
    long count, chunk, depth, span, splits, split_stride, block, extent[2], stream;
} schedule;

typedef struct {
    long offset[OPERANDS];
    ulong number[NUMBERS];
    schedule work;
    long size[RANK];
    long stride[OPERANDS * RANK]; /* flat, because Rusticl miscounts the size of nested arrays */
#if DIVIDERS
    ulong magic[RANK];
    long shift[RANK];
#endif
} metadata;

#define SIZE(d) ((index)m->size[d])
#define STRIDE(k, d) ((index)m->stride[(k) * RANK + (d)])
#define WORK(member) ((index)m->work.member)

/* An operand's stride in dimension d, which may be compiled in as its step. */
#define STEP(k, step, d) ((step) == ANY_STEP ? STRIDE(k, d) : (step))

#if DIVIDERS
/* n / SIZE(d), without the hardware's slow division: see src/plan/divider.h. */
INLINE index divide(const metadata *m, int d, index n)
{
    const unsigned_index high = mul_hi((unsigned_index)n, (unsigned_index)m->magic[d]);
    return (index)((high + (unsigned_index)n) >> (int)m->shift[d]);
}

/* The offset in operand k of the nth point of dimensions [first, last). Operands that ask about the
 * same point share the divisions. */
INLINE index locate(const metadata *m, int k, int first, int last, index n)
{
    index offset = 0;
    UNROLLED for (int d = 0; d < RANK; d++) {
        if (d < first || d >= last)
            continue;
        const index above = d + 1 < last ? divide(m, d, n) : 0;
        offset += (n - above * SIZE(d)) * STRIDE(k, d);
        n = above;
    }
    return offset;
}
#endif

/* A point of dimensions [first, last) and each operand's offset there, for walking in order. */
typedef struct {
    index at[RANK];
    index offset[OPERANDS];
} cursor;

INLINE void cursor_move(cursor *c, const metadata *m, int d, index steps)
{
    c->at[d] += steps;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        c->offset[k] += steps * STRIDE(k, d);
}

INLINE void cursor_seek(cursor *c, const metadata *m, int first, int last, index n)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        c->offset[k] = 0;
    UNROLLED for (int d = 0; d < RANK; d++) {
        c->at[d] = 0;
        if (d < first || d >= last)
            continue;
        const index above = d + 1 < last ? n / SIZE(d) : 0;
        cursor_move(c, m, d, n - above * SIZE(d));
        n = above;
    }
}

/* Moves on along dimension `first`, at most to its end, and carries like an odometer. */
INLINE void cursor_advance(cursor *c, const metadata *m, int first, int last, index steps)
{
    cursor_move(c, m, first, steps);
    UNROLLED for (int d = 0; d + 1 < RANK; d++) {
        if (d >= first && d + 1 < last && c->at[d] == SIZE(d)) {
            cursor_move(c, m, d, -SIZE(d));
            cursor_move(c, m, d + 1, 1);
        }
    }
}

INLINE index lesser(index a, index b)
{
    return a < b ? a : b;
}
