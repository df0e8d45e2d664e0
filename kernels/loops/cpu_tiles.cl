/* The CPU-shaped loop for inputs that disagree with the output on memory order. The output is dense
 * along dimension 0, and the staged inputs along dimension 1. Each tile of those is transposed into a
 * buffer, in squares that fit the registers, so that every cache line is fetched once and used whole.
 * The sizes of the two dimensions count tiles. */

/* A line more than a row needs, so that the rows of a square do not compete for one cache set. */
#define PITCH(T) (TILE_COLUMNS + 64 / (int)sizeof(T))

#if LANES < 8
#define SIDE 4
#else
#define SIDE 8
#endif
#define SQUARE_ROW(T) JOIN(T, SIDE)

/* Dealing the lanes into evens and odds, once for each halving of its side, transposes a square. */
#define DEFINE_STAGE(k, T, route, step, aligned)                                                   \
    INLINE void stage_square_##k(T *to, const __global T *from, index pitch)                       \
    {                                                                                              \
        SQUARE_ROW(T) square[SIDE], dealt[SIDE];                                                   \
        UNROLLED for (int i = 0; i < SIDE; i++) {                                                  \
            square[i] = JOIN(vload, SIDE)(0, from + i * pitch);                                    \
            PREFETCH(from + (i + SIDE) * pitch, 2);                                                \
        }                                                                                          \
        UNROLLED for (int round = 1; round < SIDE; round *= 2) {                                   \
            UNROLLED for (int i = 0; i < SIDE / 2; i++) {                                          \
                dealt[i] = (SQUARE_ROW(T))(square[2 * i].even, square[2 * i + 1].even);            \
                dealt[i + SIDE / 2] = (SQUARE_ROW(T))(square[2 * i].odd, square[2 * i + 1].odd);   \
            }                                                                                      \
            UNROLLED for (int i = 0; i < SIDE; i++)                                                \
                square[i] = dealt[i];                                                              \
        }                                                                                          \
        UNROLLED for (int i = 0; i < SIDE; i++)                                                    \
            JOIN(vstore, SIDE)(square[i], 0, to + i * PITCH(T));                                   \
    }                                                                                              \
    INLINE void stage_##k(T *to, const __global T *from, index pitch, index rows, index columns)   \
    {                                                                                              \
        if (rows < SIDE || columns < LANES) {                                                      \
            for (index r = 0; r < rows; r++)                                                       \
                for (index c = 0; c < columns || c < LANES; c++)                                   \
                    to[r * PITCH(T) + c] = from[r + lesser(c, columns - 1) * pitch];               \
            return;                                                                                \
        }                                                                                          \
        for (index j = 0; j < columns; j += SIDE) {                                                \
            for (index i = 0; i < rows; i += SIDE) {                                               \
                const index r = lesser(i, rows - SIDE), c = lesser(j, columns - SIDE);             \
                stage_square_##k(to + r * PITCH(T) + c, from + r + c * pitch, pitch);              \
            }                                                                                      \
        }                                                                                          \
    }

#define DECLARE_BUFFER(k, T, route, step, aligned)                                                 \
    T buffer_of_##k[route == STAGED ? TILE_ROWS * PITCH(T) : 1] ON_CACHE_LINE;

#define STAGE(k, T, route, step, aligned)                                                          \
    if (route == STAGED)                                                                           \
        stage_##k(buffer_of_##k, o->p##k + offset[k], STRIDE(k, 0), rows, columns);

#define POINT_AT_ROW(k, T, route, step, aligned)                                                   \
    staged.p##k = buffer_of_##k + (route == STAGED ? row * PITCH(T) : 0);

MEMORY_INPUTS(DEFINE_STAGE)

__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void stage(PARAMETERS)
{
    TAKE_PARAMETERS
    INPUTS(DECLARE_BUFFER)

    const index first = get_global_id(0) * WORK(chunk);
    for (index tile = first; tile < lesser(first + WORK(chunk), WORK(count)); tile++) {
        cursor c;
        cursor_seek(&c, m, 0, RANK, tile);
        const index columns = lesser(TILE_COLUMNS, WORK(extent[0]) - c.at[0] * TILE_COLUMNS);
        const index rows = lesser(TILE_ROWS, WORK(extent[1]) - c.at[1] * TILE_ROWS);
        cursor_move(&c, m, 0, c.at[0] * (TILE_COLUMNS - 1));
        cursor_move(&c, m, 1, c.at[1] * (TILE_ROWS - 1));
        const index *offset = c.offset;

        MEMORY_INPUTS(STAGE)
        for (index row = 0; row < rows; row++) {
            staged_inputs staged;
            INPUTS(POINT_AT_ROW)
            run(o, m, offset, &staged, columns);
            cursor_move(&c, m, 1, 1);
        }
    }
}
