/* Bringing the factors of a tile into local memory, a panel of PANEL_DEPTH at a time. See Note [GPU
 * products] in src/loops/common/gpu_product.h.
 *
 * The loop has defined ENTRY, the type of a panel's elements; WORDS, a type that holds a vector of
 * those in whole registers; PANEL_IS_DEEP(side), whether a panel's depth varies fastest; and
 * SLAB_LINES. */

$each total:
    #define FACTOR $type
    #define TOTAL t$n
#define FACTORS VECTOR(FACTOR)
#define ENTRIES VECTOR(ENTRY)

#define BY_SIDE(side, right, left) ((side) == 0 ? (right) : (left))
#define BREADTH(side) BY_SIDE(side, TILE_COLUMNS, TILE_LINES)
#define LIES_DEEP(side) (BY_SIDE(side, RIGHT_VECTOR_DIM, LEFT_VECTOR_DIM) == KEPT)
#define IS_ALIGNED(side) BY_SIDE(side, RIGHT_IS_ALIGNED, LEFT_IS_ALIGNED)
#define IS_COPIED(side) (IS_ALIGNED(side) && BY_SIDE(side, RIGHT_IS_LOAD, LEFT_IS_LOAD))
#define VECTORS_ARE_DEEP(side) (LIES_DEEP(side) == IS_ALIGNED(side))
#define VECTORS(side) (BREADTH(side) * PANEL_DEPTH / WIDTH)
#define SHARE(side) ((VECTORS(side) + GROUP - 1) / GROUP) /* of those, for a work-item */

/* The spare vector spreads a column over the banks. */
#define PITCH(side) ((PANEL_IS_DEEP(side) ? PANEL_DEPTH : BREADTH(side)) + WIDTH)
#define PANEL_SIZE(side) ((PANEL_IS_DEEP(side) ? BREADTH(side) : PANEL_DEPTH) * PITCH(side))
#define SLAB_PITCH (TILE_COLUMNS + WIDTH)

typedef union {
    WORDS panels[(PANEL_SIZE(0) + PANEL_SIZE(1)) / WIDTH];
    FACTORS slab[SLAB_LINES * SLAB_PITCH / WIDTH];
} buffer;

#define LOCAL_SCRATCH 1
typedef struct {
    buffer buffers[2];
} scratch;

$include loops/common/contraction.cl

#define ITEM ((uint)get_local_id(0) % GROUP)

/* The work of a work-group. */
typedef struct {
    line plane;
    index start[2]; /* its first column and line */
    index first, end; /* its part of the depth */
} tile;

/* What a work-item has loaded for one vector. A plain copy waits as words, since compilers give
 * each element of a vector of halves a register of its own. */
typedef struct {
    values loads;
    WORDS copy;
} fetched;

INLINE __local ENTRY *entry_at(__local buffer *b, int side, uint own, uint deep)
{
    return (__local ENTRY *)b->panels + (side == LEFT ? PANEL_SIZE(RIGHT) : 0) +
           (PANEL_IS_DEEP(side) ? own * PITCH(side) + deep : deep * PITCH(side) + own);
}

/* A small panel has fewer vectors than there are work-items. */
INLINE bool has_share(int side)
{
    return ITEM < VECTORS(side);
}

/* Numbers the cells of a grid that has `lines`, down strips that are `run` wide. */
INLINE uint2 cell_of(uint n, uint run, uint lines)
{
    return (uint2)(n / (run * lines) * run + n % run, n / run % lines);
}

/* Where a work-item's jth vector starts in the panel: among the columns or lines, and in the depth.
 * Neighbours follow the factor's order in memory. If they must transpose it, they do so for only a
 * sector, or their stores would meet in a few banks. */
INLINE uint2 place_vector(int side, int j)
{
    const uint2 step = VECTORS_ARE_DEEP(side) ? (uint2)(1, WIDTH) : (uint2)(WIDTH, 1);
    const uint owns = BREADTH(side) / step.x, deeps = PANEL_DEPTH / step.y;
    const uint along = LIES_DEEP(side) ? deeps : owns, across = LIES_DEEP(side) ? owns : deeps;
    const uint in_sector = sizeof(ENTRIES) < 32 ? 32 / sizeof(ENTRIES) : 1;
    const bool transposes = IS_ALIGNED(side) && PANEL_IS_DEEP(side) != LIES_DEEP(side);
    const uint2 cell = cell_of(ITEM + j * GROUP,
                               transposes && in_sector < along ? in_sector : along, across);
    return (LIES_DEEP(side) ? cell.yx : cell) * step;
}

/* Moves to the nth point of the group of dimensions that starts at d, for a factor or the result. */
INLINE void move_in_group(line *l, const metadata *m, int side, int d, index n)
{
    const bool is_straight = d == along(side) && IS_STRAIGHT(side);
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        l->offset[k] += is_straight ? n * stride_of(m, k, d) : locate(m, k, d, group_end(d), n);
}

INLINE void load_factor(values *v, const operands *o, const line *l, span active, int side)
{
    const index i = 0;
    $each side:
        if (side == $n) {
            $factor_loads
        }
}

INLINE ENTRIES finish_factor(values *v, const operands *o, int side)
{
    ENTRIES x;
    $each side:
        if (side == $n) {
            $factor_arithmetic
            x = $entry;
        }
    return x;
}

/* Past an edge it repeats points that are there. */
INLINE void fetch_vector(fetched *f, const operands *o, const tile *t, index at, int side, int j)
{
    if (!has_share(side))
        return;
    const bool is_deep = VECTORS_ARE_DEEP(side);
    const uint2 place = place_vector(side, j);
    const index own = t->start[side] + place.x, owns = (index)o->m->extent[side];
    const index deep = at + place.y;
    const int vector_dim = is_deep ? KEPT : first_dim(side);
    const index end = is_deep ? t->end : owns;

    line l = t->plane;
    l.point = lesser(is_deep ? deep : own, end - (IS_ALIGNED(side) ? WIDTH : 1));
    l.spacing = 1;
    move_in_group(&l, o->m, side, is_deep ? first_dim(side) : KEPT,
                  is_deep ? lesser(own, owns - 1) : lesser(deep, t->end - 1));
    if (IS_ALIGNED(side) || group_end(vector_dim) == vector_dim + 1) /* or each element does */
        move_in_group(&l, o->m, side, vector_dim, l.point);
    const int count = IS_ALIGNED(side) ? WIDTH : lesser(end - l.point, WIDTH);
    load_factor(&f->loads, o, &l, (span){count, 0, count}, side);
    if (IS_COPIED(side))
        f->copy = JOIN(as_, WORDS)(finish_factor(&f->loads, o, side));
}

#define IF_BEFORE(e, component, x, count) (e < (count) ? (x).component : (ENTRY)0)
#define PUT_ENTRY(e, component, x, first) (first)[e * PITCH(side)] = (x).component

/* `depth` points of the panel are there, and the others become 0. */
INLINE void pack_vector(__local buffer *b, fetched *f, const operands *o, int depth, int side, int j)
{
    if (!has_share(side))
        return;
    const uint2 place = place_vector(side, j);
    const int left = depth - (int)place.y;
    const int count = VECTORS_ARE_DEEP(side) && !IS_ALIGNED(side) ? left : left > 0 ? WIDTH : 0;
    __local ENTRY *first = entry_at(b, side, place.x, place.y);
    WORDS copy = 0;
    ENTRIES x;
    if (IS_COPIED(side)) {
        copy = left > 0 ? f->copy : copy;
        x = AS(ENTRY, copy);
    } else {
        x = finish_factor(&f->loads, o, side);
        x = (ENTRIES)(EACH_ELEMENT(IF_BEFORE, x, count));
    }
    if (PANEL_IS_DEEP(side) != VECTORS_ARE_DEEP(side))
        EACH_ELEMENT(PUT_ENTRY, x, first);
    else if (IS_COPIED(side))
        *(__local WORDS *)first = copy;
    else
        *(__local ENTRIES *)first = x;
}

/* A work-item's share of both panels, on its way from global to local memory. */
typedef struct {
    fetched right[SHARE(RIGHT)], left[SHARE(LEFT)];
} shares;

INLINE void fetch_panels(shares *s, const operands *o, const tile *t, index at)
{
    FOR_EACH_J(SHARE(RIGHT), fetch_vector(&s->right[j], o, t, at, RIGHT, j));
    FOR_EACH_J(SHARE(LEFT), fetch_vector(&s->left[j], o, t, at, LEFT, j));
}

INLINE void pack_panels(__local buffer *b, shares *s, const operands *o, int depth)
{
    FOR_EACH_J(SHARE(RIGHT), pack_vector(b, &s->right[j], o, depth, RIGHT, j));
    FOR_EACH_J(SHARE(LEFT), pack_vector(b, &s->left[j], o, depth, LEFT, j));
}
