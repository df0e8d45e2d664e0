/* The GPU-shaped loop for products of halves, on a matrix unit. A sub-group sums DOWN by ACROSS of
 * the unit's pieces. Those of one round make a slab of adjacent lines. */

$include loops/common/gpu.cl
$include loops/common/matrix_unit.cl

#define SUBGROUPS_ACROSS (TILE_COLUMNS / UNIT_COLUMNS / ACROSS)

#define ENTRY ushort
#define WORDS uint4
#define PANEL_IS_DEEP(side) BEST_LIES_DEEP(side, VECTORS_ARE_DEEP(side))
#define SLAB_LINES (TILE_LINES / DOWN)

$include loops/common/gpu_panels.cl

/* Of the sub-group's pieces: the first column of the jth, and their first line in a slab. */
INLINE uint own_column(int j)
{
    return (ITEM / UNIT_LANES % SUBGROUPS_ACROSS * ACROSS + j) * UNIT_COLUMNS;
}

INLINE uint own_line(void)
{
    return ITEM / UNIT_LANES / SUBGROUPS_ACROSS * UNIT_LINES;
}

INLINE void read_panel(fragment *f, __local buffer *b, int side, uint own, int k)
{
    load_fragment(f, side, entry_at(b, side, own, k), PITCH(side), PANEL_IS_DEEP(side));
}

INLINE void add_terms(float8 *sums, __local buffer *b, int k)
{
    fragment right[ACROSS];
    UNROLLED for (int j = 0; j < ACROSS; j++)
        read_panel(&right[j], b, RIGHT, own_column(j), k);
    UNROLLED for (int i = 0; i < DOWN; i++) {
        fragment left;
        read_panel(&left, b, LEFT, i * SLAB_LINES + own_line(), k);
        UNROLLED for (int j = 0; j < ACROSS; j++)
            sums[i * ACROSS + j] = multiply_fragments(&left, &right[j], sums[i * ACROSS + j]);
    }
}

INLINE void multiply_panels(float8 *sums, const operands *o, __local buffer *b, int depth)
{
    FOR_EACH_J(PANEL_DEPTH / UNIT_DEPTH, add_terms(sums, b, j * UNIT_DEPTH));
}

#define PUT_SUM(e, component, corner, sums)                                                        \
    (corner)[sum_line(e) * SLAB_PITCH + sum_column(e)] = (sums).component

INLINE void put_sums(__local buffer *b, float8 sums, int j)
{
    __local float *corner = (__local float *)b->slab + own_line() * SLAB_PITCH + own_column(j);
    EACH_ELEMENT(PUT_SUM, corner, sums);
}

INLINE int line_in_tile(int round, int y)
{
    return round * SLAB_LINES + y;
}

$include loops/common/gpu_product.cl
