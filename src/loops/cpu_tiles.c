/* The CPU-shaped loop for transposed inputs. Its unit of work is a tile of `depth` lines, each a
 * run of `batch` steps. */
#include "base/arithmetic.h"
#include "loops/common/cpu.h"
#include "loops/loop.h"

/* The usual tile. One with fewer lines is the wider. */
typedef struct config {
    int lines, columns;
} config;

static const config configs[] = {{64, 512}, {64, 128}};

enum { MOST_COLUMNS = 1024, PADDING = 48 /* at most, for each line */ };

static bool is_transposed(const clbi_plan *plan, size_t k, int dim)
{
    const int64_t *stride = plan->stride[k];
    return clbi_plan_can_buffer(plan, k) && stride[dim] != 0 &&
           clbi_magnitude(stride[dim]) <= CLBI_MAX_INTERLEAVED &&
           clbi_magnitude(stride[0]) > CLBI_MAX_INTERLEAVED;
}

/* Folds dimensions below `dim` until a tile is wide, and buffers what is transposed along `dim`.
 * Returns how many it has folded, or -1 if tiles would not pay. */
static int try_tiles(clbi_plan *plan, int dim)
{
    enum { SIDE = 16, WIDE = 128 };
    int folded = 0;
    while (folded + 1 < dim && clbi_plan_count(plan, 0, folded + 1) < WIDE &&
           clbi_cpu_fold(plan, folded + 1))
        folded++;
    (void)clbi_cpu_fold(plan, folded);
    const int64_t columns = clbi_plan_count(plan, 0, folded + 1);
    bool found = false;
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        if (!is_transposed(plan, k, dim) ||
            clbi_plan_buffered_bytes(plan) + clbi_plan_element_bytes(plan, k) >
                CLBI_CPU_BUFFERED_BYTES)
            continue;
        plan->operands[k].route = CLBI_ROUTE_BUFFERED;
        found = true;
    }
    return found && columns >= SIDE && columns * plan->size[dim] >= (int64_t)SIDE * SIDE ? folded
                                                                                         : -1;
}

/* The size of each of the fewest equal pieces that are at most `most`, where that is a multiple. */
static int64_t even_piece(int64_t size, int64_t most, int64_t multiple)
{
    multiple = most < multiple ? 1 : multiple;
    const int64_t pieces = clbi_ceil_div(size, most - most % multiple);
    return clbi_round_up(clbi_ceil_div(size, pieces), multiple);
}

static void cut_into_tiles(clbi_plan *plan, const config *c, int folded)
{
    enum { USUAL_BYTES = 8, SQUARE = 16, SHORT_LINE = 256 };
    clbi_work *work = &plan->work;
    const int64_t unit = clbi_plan_count(plan, 0, folded);
    const int64_t units = plan->size[folded], lines = plan->size[folded + 1];
    const int64_t most_lines =
        c->lines / clbi_max(clbi_ceil_div(clbi_plan_buffered_bytes(plan), USUAL_BYTES), 1);
    const int64_t buffer_length = most_lines * (c->columns + PADDING);
    work->depth = even_piece(lines, most_lines, SQUARE);
    const int64_t columns = clbi_min(buffer_length / work->depth - PADDING, MOST_COLUMNS);
    work->batch = even_piece(units, columns / unit, CLBI_CPU_LINE);
    work->count = clbi_ceil_div(units, work->batch) * clbi_ceil_div(lines, work->depth) *
                  clbi_plan_count(plan, folded + 2, plan->rank);
    work->chunk = clbi_ceil_div(clbi_cpu_share(plan), clbi_stage_points(plan->stage) / work->count);

    const bool short_lines = unit * units < SHORT_LINE;
    work->bypass = clbi_cpu_floods_cache(plan) &&
                   (!short_lines || clbi_cpu_line_may_bypass(plan, unit * units));
    const bool is_even = plan->stride[plan->stage->ninputs][folded + 1] % plan->width == 0;
    work->tile[0] = work->bypass && !short_lines && !is_even ? plan->width : 0;
    clbi_plan_define(plan, "FOLDED", folded);
    clbi_plan_define(plan, "BUFFER_LENGTH", buffer_length);
    clbi_plan_define(plan, "MOST_COLUMNS", MOST_COLUMNS);
    clbi_cpu_define_lines(plan, short_lines, false);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    if (plan->kept < plan->rank || plan->is_general)
        return false;
    for (int dim = 1; dim < plan->rank; dim++) {
        const int folded = try_tiles(plan, dim);
        if (folded < 0)
            continue;
        clbi_plan_move_dim(plan, dim, folded + 1);
        clbi_plan_set_vector_strides(plan);
        clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
        cut_into_tiles(plan, chosen, folded);
        clbi_cpu_finish(plan);
        return true;
    }
    return false;
}

const clbi_loop clbi_cpu_tiles = {"cpu_tiles", .for_cpu = true, CLBI_CONFIGS(configs),
                                  .plan = make_plan};
