/* What every loop works with: indices, the metadata that the plan sends, and spans of elements. */

$include prelude.cl

#if WIDE_INDICES
typedef long index;
typedef ulong unsigned_index;
#else
typedef int index;
typedef uint unsigned_index;
#endif

/* src/plan/plan.h explains the members. Dimension 0 varies fastest. */
typedef struct {
    long offset[OPERANDS];
    ulong number[NUMBERS];
    long count, chunk, batch, depth, part_depth, parts, part_stride, extent[2], tile[2];
    long bypass, first_group, shares;
    long size[RANK];
    long stride[OPERANDS * RANK]; /* flat, because Rusticl miscounts the size of nested arrays */
#if !CPU_LOOPS
    ulong magic[RANK];
    long shift[RANK];
#endif
} metadata;

INLINE index size_of(const metadata *m, int d)
{
    return (index)m->size[d];
}

INLINE index stride_of(const metadata *m, int operand, int d)
{
    return (index)m->stride[operand * RANK + d];
}

/* Moves every operand's offset along dimension d. */
INLINE void move(index *offset, const metadata *m, int d, index distance)
{
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        offset[k] += distance * stride_of(m, k, d);
}

INLINE index lesser(index a, index b)
{
    return a < b ? a : b;
}

/* Which elements of a vector matter. The first `count` have points, and the others may hold
 * anything. Only elements [first, last) are stored or reduced. */
typedef struct {
    int count, first, last;
} span;

#define WHOLE_VECTOR ((span){WIDTH, 0, WIDTH})

INLINE bool is_whole(span active)
{
    return active.first == 0 && active.last == WIDTH;
}

/* An offset for each element. */
#if WIDE_INDICES
typedef VECTOR(long) indices;
#else
typedef VECTOR(int) indices;
#endif

typedef union {
    indices vector;
    index element[WIDTH];
} indices_by_element;

typedef union {
    VECTOR(uchar) vector;
    uchar element[WIDTH];
} bools_by_element;
