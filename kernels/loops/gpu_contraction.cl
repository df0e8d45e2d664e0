/* The GPU-shaped loop for contractions, in portable code. A work-item sums DOWN lines by ACROSS
 * vectors of a tile. They lie in squares of WIDTH, spread over the tile, so that neighbours read
 * neighbouring vectors of the panels. */

$include loops/common/gpu.cl

#define ITEMS_ACROSS (TILE_COLUMNS / WIDTH / ACROSS)
#define ITEMS_DOWN (TILE_LINES / DOWN)

#define ENTRY FACTOR
#define WORDS FACTORS
#define PANEL_IS_DEEP(side) false
#define SLAB_LINES ITEMS_DOWN
#define TERMS_AT_ONCE PLAIN_TERMS

$include loops/common/gpu_panels.cl

/* A sub-group is 8 work-items across, so that it reads few different vectors. */
INLINE uint2 own_place(void)
{
    return cell_of(ITEM, ITEMS_ACROSS < 8 ? ITEMS_ACROSS : 8, ITEMS_DOWN);
}

INLINE FACTORS read_panel(__local buffer *b, int side, uint vector, int k)
{
    return *(const __local FACTORS *)entry_at(b, side, vector * WIDTH, k);
}

INLINE void add_terms(FACTORS *sums, const operands *o, __local buffer *b, int k)
{
    FACTORS right[ACROSS];
    UNROLLED for (int j = 0; j < ACROSS; j++)
        right[j] = read_panel(b, RIGHT, j * ITEMS_ACROSS + own_place().x, k);
    UNROLLED for (int i = 0; i < DOWN / WIDTH; i++) {
        const FACTORS left = read_panel(b, LEFT, i * ITEMS_DOWN + own_place().y, k);
        UNROLLED for (int j = 0; j < ACROSS; j++) {
            FACTORS *square = sums + i * WIDTH * ACROSS + j;
            square[0] = add_term(o, left.s0000, right[j], square[0]);
            square[ACROSS] = add_term(o, left.s1111, right[j], square[ACROSS]);
            square[2 * ACROSS] = add_term(o, left.s2222, right[j], square[2 * ACROSS]);
            square[3 * ACROSS] = add_term(o, left.s3333, right[j], square[3 * ACROSS]);
        }
    }
}

/* The zeros past the end of the depth add nothing to a product, but may to another sum. */
INLINE void multiply_panels(FACTORS *sums, const operands *o, __local buffer *b, int depth)
{
    _Pragma("unroll 4") for (int k = 0; k < (FUSES_PRODUCT ? PANEL_DEPTH : depth); k++)
        add_terms(sums, o, b, k);
}

INLINE void put_sums(__local buffer *b, FACTORS sums, int j)
{
    b->slab[own_place().y * (SLAB_PITCH / WIDTH) + j * ITEMS_ACROSS + own_place().x] = sums;
}

INLINE int line_in_tile(int round, int y)
{
    return (round / WIDTH * ITEMS_DOWN + y) * WIDTH + round % WIDTH;
}

$include loops/common/gpu_product.cl
