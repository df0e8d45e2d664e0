/* Grids and pieces, against naive indexing. */
#include "backend/stream/grid.h"
#include "backend/stream/packing.h"
#include "support/support.h"

#include <string.h>

enum { SPAN = 1 << 17 };

/* A stage from one int32 input to one int32 output. */
typedef struct example {
    clbi_stage stage;
    clbi_access operands[2];
} example;

static void make_example(example *it, int rank, const int64_t *size, const int64_t (*strides)[3])
{
    *it =
        (example){.stage = {.rank = rank, .ninputs = 1, .noperands = 2, .operands = it->operands}};
    memcpy(it->stage.size, size, (size_t)rank * sizeof *size);
    for (size_t i = 0; i < 2; i++) {
        it->operands[i].dtype = CLB_INT32;
        memcpy(it->operands[i].stride, strides[i], sizeof strides[i]);
    }
}

static void assert_block(int64_t rows, int64_t columns, const int64_t (*strides)[3],
                         int64_t block_rows, int64_t block_columns)
{
    example it;
    make_example(&it, 2, (int64_t[]){rows, columns}, strides);
    clbi_grid grid;
    assert_ok(clbi_grid_make(&grid, &it.stage, 8 << 20, 1));
    assert_int_equal(grid.block[0], block_rows);
    assert_int_equal(grid.block[1], block_columns);
}

static void blocks_keep_rows_long_in_every_operand(void **state)
{
    (void)state;
    const int64_t n = 16384;
    assert_block(n, n, (const int64_t[][3]){{n, 1}, {n, 1}}, 64, n);
    assert_block(n, n, (const int64_t[][3]){{1, n}, {1, n}}, n, 64);
    assert_block(n, n, (const int64_t[][3]){{1, n}, {n, 1}}, 1024, 1024);
    assert_block(1, n * n, (const int64_t[][3]){{0, 1}, {0, 1}}, 1, 1 << 20);
    assert_block(n * n, 4, (const int64_t[][3]){{1, n * n}, {4, 1}}, 1 << 18, 4);
}

static void a_budget_below_one_element_is_refused(void **state)
{
    (void)state;
    example it;
    make_example(&it, 1, (int64_t[]){9}, (const int64_t[][3]){{1}, {1}});
    clbi_grid grid;
    assert_refused(clbi_grid_make(&grid, &it.stage, 7, 1), CLB_ERROR_NO_MEMORY, "takes 8 bytes");
}

static void a_group_belongs_to_the_process_that_has_its_first_block(void **state)
{
    (void)state;
    for (int64_t nblocks = 1; nblocks < 30; nblocks++) {
        for (size_t nprocesses = 1; nprocesses < 9; nprocesses++) {
            const clbi_grid grid = {.nblocks = nblocks, .group_blocks = 1};
            int64_t block = 0;
            for (size_t process = 0; process < nprocesses; process++)
                for (; block < clbi_grid_share_start(&grid, process + 1, nprocesses); block++)
                    assert_int_equal(clbi_grid_owner(&grid, block, nprocesses), process);
            assert_int_equal(block, nblocks);
        }
    }
}

/* Element i of the store is i, so a gathered piece shows where each element came from. */
static void visit_block(int *visits, const clbi_grid *grid, int64_t block, clbi_store *store)
{
    const clbi_access *source = &grid->stage->operands[0];
    clbi_box box;
    clbi_grid_box(&box, grid, block);
    clbi_access packed;
    const clbi_piece piece = clbi_piece_of(&packed, &box, source, SPAN / 2);
    int32_t gathered[7 * 7 * 7];
    assert_true(clbi_piece_bytes(&piece) <= clbi_grid_bytes(grid, 0));
    assert_ok(clbi_store_gather(gathered, store, &piece));
    for (int64_t point = 0; point < box.size[0] * box.size[1] * box.size[2]; point++) {
        int64_t at = packed.offset;
        int64_t expected = SPAN / 2;
        int64_t position = 0;
        for (int64_t d = 0, rest = point; d < 3; rest /= box.size[d++]) {
            const int64_t index = rest % box.size[d];
            at += index * packed.stride[d];
            expected += (box.start[d] + index) * source->stride[d];
            position = position * grid->stage->size[d] + box.start[d] + index;
        }
        assert_in_range(at, 0, piece.count - 1);
        assert_int_equal(gathered[at], expected);
        visits[position]++;
    }
}

static void pieces_cover_every_point_once_and_hold_its_element(void **state)
{
    (void)state;
    static int32_t elements[SPAN];
    for (int32_t i = 0; i < SPAN; i++)
        elements[i] = i;
    clbi_store stores[2] = {{.memory = (char *)elements}};
    assert_ok(clbi_random_scratch(&stores[1].file, sizeof elements));
    assert_ok(clbi_store_write(NULL, &stores[1].base, 0, elements, sizeof elements));
    static const int64_t choices[] = {0, 1, 1, -1, 2, 3, -5, 7, 21, 49, -49, 900, 3000, -3000};
    uint64_t seed = 8;
    for (int round = 0; round < 2000; round++) {
        int64_t size[3];
        int64_t from[3];
        for (int d = 0; d < 3; d++) {
            size[d] = 1 + random_below(&seed, 7);
            from[d] = choices[random_below(&seed, sizeof choices / sizeof *choices)];
        }
        example it;
        make_example(&it, 3, size, (const int64_t[][3]){{from[0], from[1], from[2]}, {49, 7, 1}});
        const int64_t budget = 8 + random_below(&seed, 1000);
        clbi_grid grid;
        assert_ok(clbi_grid_make(&grid, &it.stage, budget, 1));
        assert_in_range(clbi_grid_bytes(&grid, 0) + clbi_grid_bytes(&grid, 1), 8, budget);
        int visits[7 * 7 * 7] = {0};
        for (int64_t block = 0; block < grid.nblocks; block++)
            visit_block(visits, &grid, block, &stores[round % 2]);
        for (int64_t i = 0; i < size[0] * size[1] * size[2]; i++)
            assert_int_equal(visits[i], 1);
    }
    clbi_random_close(stores[1].file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_keep_rows_long_in_every_operand),
        cmocka_unit_test(a_budget_below_one_element_is_refused),
        cmocka_unit_test(a_group_belongs_to_the_process_that_has_its_first_block),
        cmocka_unit_test(pieces_cover_every_point_once_and_hold_its_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
