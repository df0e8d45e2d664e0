/* The GPU-shaped loop for transposed inputs. Its unit of work is a tile of 1,024 points. */
#include "base/arithmetic.h"
#include "loops/common/coalescing.h"
#include "loops/common/gpu.h"
#include "loops/loop.h"

typedef struct config {
    int group_size;
} config;

static const config configs[] = {{256}, {64}};

enum {
    BANKS = 32, /* of local memory */
    BANK_BYTES = 4,
    SIDE = BANKS, /* of a square tile */
    SHORTEST_SIDE = 4,
    TILE_POINTS = SIDE * SIDE,
    WIDTH = 4
};

/* If some inputs are dense along another dimension than the first, as a transposed matrix is, makes
 * that dimension the second and buffers as many of them as `bytes_per_element` allows. */
static bool buffer_transposed(clbi_plan *plan, int64_t bytes_per_element)
{
    enum { FEWEST_POINTS = 256 };
    const clbi_stage *stage = plan->stage;
    for (int dim = 1; dim < plan->rank; dim++) {
        for (size_t k = 0; k < stage->ninputs; k++) {
            const int64_t bytes = clbi_plan_element_bytes(plan, k);
            if (plan->stride[k][dim] != 1 || clbi_magnitude(plan->stride[k][0]) <= 1 ||
                plan->size[0] * plan->size[dim] < FEWEST_POINTS || bytes > bytes_per_element ||
                !clbi_plan_can_buffer(plan, k))
                continue;
            plan->operands[k].route = CLBI_ROUTE_BUFFERED;
            bytes_per_element -= bytes;
        }
        if (clbi_plan_buffered_bytes(plan) > 0) {
            clbi_plan_move_dim(plan, dim, 1);
            return true;
        }
    }
    return false;
}

/* A tile is square, unless a dimension is too short for that, as 3 channels are. In local memory it
 * lies along its longer side, with spare elements that send a sub-group that crosses it to every
 * bank. Returns its columns. */
static int64_t shape_tile(clbi_plan *plan)
{
    const int shorter = plan->size[1] < plan->size[0];
    const int64_t side = clbi_max(clbi_power_of_two_from(plan->size[shorter], SIDE), SHORTEST_SIDE);
    const int64_t columns = shorter == 0 ? side : TILE_POINTS / side;
    int64_t widest = 1;
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        if (plan->operands[k].route == CLBI_ROUTE_BUFFERED)
            widest = clbi_max(widest, clbi_plan_element_bytes(plan, k));
    const int64_t pitch = TILE_POINTS / side + BANKS / side * clbi_ceil_div(BANK_BYTES, widest);
    const bool is_upright = columns < SIDE;
    clbi_plan_define(plan, "TILE_LINES", TILE_POINTS / columns);
    clbi_plan_define(plan, "TILE_COLUMNS", columns);
    clbi_plan_define(plan, "LINE_PITCH", is_upright ? 1 : pitch);
    clbi_plan_define(plan, "COLUMN_PITCH", is_upright ? pitch : 1);
    clbi_plan_define(plan, "BUFFER_LENGTH", side * pitch);
    return columns;
}

/* Adjacent elements must be aligned in global memory. In local memory they avoid conflicts between
 * the banks only if the tile is square, and an element fills a bank. */
static void arrange(clbi_plan *plan, bool is_square)
{
    clbi_gpu_arrange(plan, (clbi_arrangement){.width = WIDTH, .vector_end = 2});
    bool striped = !is_square;
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        const int64_t bytes = clbi_plan_element_bytes(plan, k);
        if (plan->operands[k].route == CLBI_ROUTE_BUFFERED)
            striped |= bytes != BANK_BYTES;
        else if (clbi_gpu_moves_vectors(plan, k))
            striped |= !plan->operands[k].aligned || WIDTH * bytes > CLBI_WIDEST_REQUEST;
    }
    if (striped)
        clbi_gpu_arrange(plan, (clbi_arrangement){WIDTH, true, .vector_dim = 1, .vector_end = 2});
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    const int64_t room = plan->target->local_memory_bytes / (TILE_POINTS + BANKS * BANK_BYTES);
    if (plan->kept < plan->rank || !buffer_transposed(plan, clbi_min(room, 16)))
        return false;
    clbi_gpu_size_group(plan, c->group_size, 0);
    const int64_t columns = shape_tile(plan);
    arrange(plan, columns == SIDE);
    clbi_gpu_choose_indices(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    clbi_plan_cut(plan, 0, 0, columns);
    clbi_plan_cut(plan, 1, 1, TILE_POINTS / columns);
    plan->groups = plan->work.count = clbi_plan_count(plan, 0, plan->rank);
    return true;
}

const clbi_loop clbi_gpu_tiles = {"gpu_tiles", CLBI_CONFIGS(configs), .plan = make_plan};
