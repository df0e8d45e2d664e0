/* The CPU-shaped loop for contractions. Its unit of work is a tile of the result. Times are in
 * multiplications of one vector. */
#include "base/arithmetic.h"
#include "loops/common/contraction.h"
#include "loops/common/cpu.h"
#include "loops/loop.h"

#include <math.h>

typedef struct config {
    int micro_lines; /* of the sums that stay in registers; even */
    int panel_depth; /* of a batch, for which the factors are packed */
    int total_lines; /* of a tile whose totals are kept from batch to batch */
} config;

static const config configs[] = {{6, CLBI_PLAIN_TERMS, 264}, {4, CLBI_PLAIN_TERMS / 2, 264}};

enum {
    LEAST_TIME = 1 << 15, /* to be worth waking another core */
    THIN_DEPTH = 64,      /* of a thin tile's batch, which is fetched a batch ahead */
    THIN_COLUMNS = 512
};

/* The size of the tiles if there are so many along a dimension. cpu_contraction.cl does the same.
 */
static int64_t tile_size(const clbi_plan *plan, const int micro[2], int dim, int64_t count)
{
    return clbi_round_up(clbi_ceil_div(plan->size[dim], count), micro[dim]);
}

static double tile_time(const clbi_plan *plan, const int64_t tile[2])
{
    enum { COPYING = 4, TRANSPOSING = 10 };
    double time = (double)tile[0] * (double)tile[1];
    for (int side = 0; side < 2; side++) {
        const bool along_depth = plan->factors[side].vector_dim == plan->kept;
        time += (double)tile[side] * (along_depth == (side == 1) ? COPYING : TRANSPOSING);
    }
    return time * (double)plan->work.depth / plan->width;
}

/* Smaller tiles pack their factors more often, but share the work more evenly. Starting from the
 * largest that the buffers hold, this tries smaller ones until the cores have plenty each. */
static void choose_tiles(int64_t best[2], const clbi_plan *plan, const int micro[2],
                         const int64_t largest[2], int64_t cores)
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
            tile[d] = tile_size(plan, micro, d, count[d]);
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
static int choose_micro_vectors(const clbi_plan *plan)
{
    const int64_t columns = clbi_plan_planned_size(plan, 0);
    if (plan->target->float_width < 16)
        return 1;
    /* Fewer waste less at a tile's edge, but leave the multipliers waiting. */
    const int64_t four = clbi_round_up(columns, 4 * (int64_t)plan->width);
    const int64_t two = clbi_round_up(columns, 2 * (int64_t)plan->width);
    return columns <= plan->width ? 1 : 5 * two < 4 * four ? 2 : 4;
}

/* Sets the depth of a batch, and finds the largest tile that the buffers then hold. */
static void fit_buffers(int64_t largest[2], clbi_plan *plan, const config *c, const int micro[2])
{
    clbi_work *work = &plan->work;
    const bool thin = !plan->is_general && plan->size[1] <= micro[1] &&
                      plan->factors[0].vector_dim == 0 && plan->rank == plan->kept + 1;
    /* The right factor's panels take less than half of a second-level cache. */
    const int64_t bytes = (int64_t)clb_dtype_size(clbi_stage_reduction(plan->stage)->dtype);
    const int64_t columns = (plan->target->float_width >= 16 ? 1024 : 512) / clbi_max(bytes, 4);
    const int64_t batches = clbi_ceil_div(work->depth, thin ? THIN_DEPTH : c->panel_depth);
    work->batch = clbi_min(clbi_round_up(clbi_ceil_div(work->depth, batches), 16), work->depth);

    largest[0] = columns * (c->panel_depth + 4) / (work->batch + 4);
    largest[0] = clbi_min(largest[0] - largest[0] % micro[0], tile_size(plan, micro, 0, 1));
    if (thin)
        largest[0] = clbi_min(largest[0], THIN_COLUMNS);
    largest[1] = tile_size(plan, micro, 1, 1);
    if (batches > 1) { /* the totals must be kept from one batch to the next */
        const int64_t lines = columns * c->total_lines / largest[0];
        largest[1] = clbi_min(largest[1], lines - lines % micro[1]);
    }
    clbi_plan_define(plan, "THIN", thin);
    clbi_plan_define(plan, "COLUMNS", columns);
    clbi_plan_define(plan, "PANEL_DEPTH", c->panel_depth);
    clbi_plan_define(plan, "TOTAL_LINES", c->total_lines);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (!plan->stage->inner)
        return false;
    const size_t bytes = clb_dtype_size(clbi_stage_reduction(plan->stage)->dtype);
    const int width = plan->target->float_width >= 8 && bytes < 8 ? 16 : 8;
    if (!clbi_contraction_orient(
            plan, (clbi_product_unit){
                      .width = width, .columns = width, .lines = c->micro_lines, .cost = 1}))
        return false;
    const int micro[] = {choose_micro_vectors(plan) * width, c->micro_lines};
    clbi_plan_define(plan, "MICRO_VECTORS", micro[0] / width);
    clbi_plan_define(plan, "MICRO_LINES", micro[1]);
    int64_t largest[2], tile[2];
    fit_buffers(largest, plan, c, micro);

    /* A deep contraction of one small tile is better split than cut further. */
    clbi_work *work = &plan->work;
    const int64_t cores = plan->target->compute_units;
    const int64_t fewest = clbi_plan_count(plan, 2, plan->kept) *
                           clbi_ceil_div(plan->size[0], largest[0]) *
                           clbi_ceil_div(plan->size[1], largest[1]);
    const int64_t parts =
        clbi_min(clbi_ceil_div(4 * cores, fewest), clbi_ceil_div(work->depth, c->panel_depth) / 4);
    clbi_plan_split(plan, fewest < cores ? parts : 1, work->batch);

    choose_tiles(tile, plan, micro, largest, clbi_ceil_div(cores, work->parts));
    clbi_contraction_cut(plan, tile[0], tile[1]);
    work->chunk = clbi_max((int64_t)(LEAST_TIME / tile_time(plan, tile)), 1);
    clbi_cpu_finish(plan);
    return true;
}

/* Most tiles are at least this long on each side. */
static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    (void)target, (void)chosen;
    policy->factor_reuse = 64;
}

const clbi_loop clbi_cpu_contraction = {"cpu_contraction", .for_cpu = true, CLBI_CONFIGS(configs),
                                        .plan = make_plan, .advise = advise};
