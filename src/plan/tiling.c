/* Cutting a contraction into tiles, for each family. The first two sizes then count tiles. */
#include "base/arithmetic.h"
#include "plan/contraction.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/sweeps.h"
#include "plan/warp.h"

#include <math.h>

static void cut_into_tiles(clbi_plan *plan, const int64_t tile[2])
{
    for (int d = 0; d < 2; d++) {
        plan->work.extent[d] = plan->size[d];
        plan->size[d] = clbi_ceil_div(plan->size[d], tile[d]);
    }
    plan->work.count = clbi_plan_count(plan, 0, plan->kept);
}

/* CPUs. Times are in multiplications of one vector. */

enum { LEAST_TIME = 1 << 15 /* to be worth waking another core */ };

/* The size of the tiles if there are so many along a dimension. cpu_contraction.cl does the same.
 */
static int64_t tile_size(const clbi_plan *plan, int dim, int64_t count)
{
    const int64_t micro = dim == 0 ? plan->micro_vectors * plan->lanes : CLBI_CPU_MICRO_LINES;
    return clbi_round_up(clbi_ceil_div(plan->size[dim], count), micro);
}

static double tile_time(const clbi_plan *plan, const int64_t tile[2])
{
    enum { COPYING = 4, TRANSPOSING = 10 };
    double time = (double)tile[0] * (double)tile[1];
    for (int side = 0; side < 2; side++) {
        const bool along_depth = plan->factors[side].lane_dim == plan->kept;
        time += (double)tile[side] * (along_depth == (side == 1) ? COPYING : TRANSPOSING);
    }
    return time * (double)plan->work.depth / plan->lanes;
}

/* Smaller tiles pack their factors more often, but share the work more evenly. Starting from the
 * largest that the buffers hold, this tries smaller ones until the cores have plenty each. */
static void choose_tiles(int64_t best[2], const clbi_plan *plan, const int64_t largest[2],
                         int64_t cores)
{
    const int64_t planes = clbi_plan_count(plan, 2, plan->kept);
    int64_t count[2], tile[2];
    for (int d = 0; d < 2; d++) {
        best[d] = largest[d];
        count[d] = clbi_ceil_div(plan->size[d], largest[d]);
    }
    for (double least = INFINITY;; count[tile[1] > tile[0]]++) {
        int64_t tiles = planes;
        for (int d = 0; d < 2; d++) {
            tile[d] = tile_size(plan, d, count[d]);
            tiles *= clbi_ceil_div(plan->size[d], tile[d]);
        }
        /* One core is likely to fall behind the others by a part of a tile. */
        const double time = ((double)clbi_ceil_div(tiles, cores) + 0.25) * tile_time(plan, tile);
        for (int d = 0; d < 2 && time < least; d++)
            best[d] = tile[d];
        least = fmin(time, least);
        if (planes * count[0] * count[1] >= 16 * cores || tile_time(plan, tile) < LEAST_TIME)
            return;
    }
}

/* A micro-tile's totals fill three quarters of the registers: 12 of 16, or 24 of AVX-512's 32. */
static int choose_micro_vectors(const clbi_plan *plan, const clbi_target *target)
{
    const int64_t columns = clbi_plan_planned_size(plan, 0);
    if (target->float_lanes < 16)
        return 1;
    /* Fewer waste less at a tile's edge, but leave the multipliers waiting. */
    const int64_t four = clbi_round_up(columns, 4 * (int64_t)plan->lanes);
    const int64_t two = clbi_round_up(columns, 2 * (int64_t)plan->lanes);
    return columns <= plan->lanes ? 1 : 5 * two < 4 * four ? 2 : 4;
}

static void plan_for_cpu(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    enum { THIN_DEPTH = 64, THIN_COLUMNS = 512 }; /* of a batch, which is fetched a batch ahead */
    clbi_work *work = &plan->work;
    plan->loop = CLBI_LOOP_CPU_CONTRACTION;
    plan->wide = true;
    plan->micro_vectors = choose_micro_vectors(plan, target);
    plan->thin = !plan->is_general && plan->size[1] <= CLBI_CPU_MICRO_LINES &&
                 plan->factors[0].lane_dim == 0 && plan->rank == plan->kept + 1;

    /* The right factor's panels take less than half of a second-level cache. */
    const int bytes = (int)clb_dtype_size(clbi_stage_reduction(plan->stage)->dtype);
    const int width = plan->micro_vectors * plan->lanes;
    plan->columns = (target->float_lanes >= 16 ? 1024 : 512) / (int)clbi_max(bytes, 4);
    const int64_t batches =
        clbi_ceil_div(work->depth, plan->thin ? THIN_DEPTH : CLBI_CPU_PANEL_DEPTH);
    work->batch = clbi_min(clbi_round_up(clbi_ceil_div(work->depth, batches), 16), work->depth);
    int64_t largest[] = {plan->columns * (CLBI_CPU_PANEL_DEPTH + 4) / (work->batch + 4),
                         clbi_round_up(plan->size[1], CLBI_CPU_MICRO_LINES)};
    largest[0] = clbi_min(largest[0] - largest[0] % width, tile_size(plan, 0, 1));
    if (plan->thin)
        largest[0] = clbi_min(largest[0], THIN_COLUMNS);
    if (batches > 1) { /* the totals must be kept from one batch to the next */
        const int64_t lines = (int64_t)plan->columns * CLBI_CPU_TOTAL_LINES / largest[0];
        largest[1] = clbi_min(largest[1], lines - lines % CLBI_CPU_MICRO_LINES);
    }

    /* A deep contraction of one small tile is better split than cut further. */
    const int64_t cores = target->compute_units;
    const int64_t fewest = clbi_plan_count(plan, 2, plan->kept) *
                           clbi_ceil_div(plan->size[0], largest[0]) *
                           clbi_ceil_div(plan->size[1], largest[1]);
    const int64_t parts = clbi_min(clbi_ceil_div(4 * cores, fewest),
                                   clbi_ceil_div(work->depth, CLBI_CPU_PANEL_DEPTH) / 4);
    clbi_plan_split(plan, may_split && fewest < cores ? parts : 1, work->batch);

    int64_t tile[2];
    choose_tiles(tile, plan, largest, clbi_ceil_div(cores, work->parts));
    cut_into_tiles(plan, tile);
    work->chunk = clbi_max((int64_t)(LEAST_TIME / tile_time(plan, tile)), 1);
    plan->groups = clbi_ceil_div(work->count, work->chunk) * work->parts;
    plan->group_size = 1;
}

/* GPUs */

static void plan_for_gpu(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    enum { GROUPS_PER_UNIT = 2, LEAST_DEPTH = 128, MOST_DEPTH = 4 * CLBI_GPU_MOST_TURNS };
    _Static_assert(MOST_DEPTH <= 22 * CLBI_PLAIN_TERMS, "see the plain sums in gpu_contraction.cl");
    clbi_work *work = &plan->work;
    plan->loop = CLBI_LOOP_GPU_CONTRACTION;
    const int64_t tiles = clbi_plan_count(plan, 2, plan->kept) *
                          clbi_ceil_div(plan->size[0], CLBI_GPU_PANEL) *
                          clbi_ceil_div(plan->size[1], CLBI_GPU_PANEL);
    const int64_t to_fill = target->compute_units * GROUPS_PER_UNIT / tiles;
    const int64_t wanted = clbi_max(clbi_min(to_fill, work->depth / LEAST_DEPTH),
                                    clbi_ceil_div(work->depth, MOST_DEPTH));
    clbi_plan_split(plan, may_split ? wanted : 1, CLBI_GPU_PANEL_DEPTH);
    plan->wide = target->wide_indices || clbi_plan_needs_wide_indices(plan);
    clbi_warp_find_aligned(plan);
    cut_into_tiles(plan, (const int64_t[]){CLBI_GPU_PANEL, CLBI_GPU_PANEL});
    plan->groups = work->count * work->parts;
    plan->group_size = CLBI_GPU_GROUP;
}

void clbi_plan_contraction(clbi_plan *plan, const clbi_target *target, bool may_split)
{
    plan->work.depth = clbi_plan_count(plan, plan->kept, plan->rank);
    clbi_plan_set_lane_strides(plan);
    clbi_plan_sweeps(plan, false);
    (plan->for_gpu ? plan_for_gpu : plan_for_cpu)(plan, target, may_split);
}
