/* The GPU-shaped loop for inputs that disagree with the output on memory order. The output is dense
 * along dimension 0, and the staged inputs along dimension 1. A work-group reads a tile of those into
 * local memory in their order and works through it in the output's, so both sides coalesce. The sizes
 * of the two dimensions count tiles. */

/* The spare column puts the elements of a column in different banks. */
#define DECLARE_TILE(k, T, route, step, aligned)                                                   \
    __local T tile_of_##k[route == STAGED ? TILE : 1][route == STAGED ? TILE + 1 : 1];

#define OFFSET(k)                                                                                  \
    (locate(m, k, 2, RANK, batch) + (left + column) * STRIDE(k, 0) + (top + row) * STRIDE(k, 1))

#define STAGE(k, T, route, step, aligned)                                                          \
    if (route == STAGED)                                                                           \
        tile_of_##k[row][column] = element_##k(o, OFFSET(k));

#define TILE_LANE(lane, component, k, n) tile_of_##k[row][column + lesser(lane, n - 1)]

#define LOAD(k, T, route, step, aligned)                                                           \
    if (route == STAGED)                                                                           \
        v.x##k = (VECTOR(T))(EACH_LANE(TILE_LANE, k, n));                                          \
    else if (n >= LANES)                                                                           \
        v.x##k = load_##k(o, m, OFFSET(k));                                                        \
    else                                                                                           \
        v.x##k = load_some_##k(o, m, OFFSET(k), n);

#define STORE(k, T, route, step, aligned)                                                          \
    if (n >= LANES)                                                                                \
        store_##k(o, m, OFFSET(k), v.x##k, false);                                                 \
    else                                                                                           \
        store_some_##k(o, m, OFFSET(k), v.x##k, 0, n);

__kernel void stage(PARAMETERS)
{
    INPUTS(DECLARE_TILE)
    TAKE_PARAMETERS
    const index tile = get_group_id(0);
    const index band = divide(m, 0, tile);
    const index batch = divide(m, 1, band);
    const index left = (tile - band * SIZE(0)) * TILE;
    const index top = (band - batch * SIZE(1)) * TILE;
    const index columns = WORK(extent[0]) - left;
    const index rows = WORK(extent[1]) - top;

    for (uint i = get_local_id(0); i < TILE * TILE; i += get_local_size(0)) {
        const int row = i % TILE, column = i / TILE;
        if (row < rows && column < columns) {
            INPUTS(STAGE)
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_local_id(0) * LANES; i < TILE * TILE; i += get_local_size(0) * LANES) {
        const int row = i / TILE, column = i % TILE;
        const index n = columns - column;
        if (row < rows && n > 0) {
            values v;
            INPUTS(LOAD)
            compute(&v, m);
            OUTPUTS(STORE)
        }
    }
}
