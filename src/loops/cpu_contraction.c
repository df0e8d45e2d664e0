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

_Static_assert(CLBI_PLAIN_TERMS / 2 % (3 * 4 * 16) == 0,
               "pack_right takes panel_depth columns at a time, which must be whole panels");

enum {
    LEAST_TIME = 1 << 15, /* to be worth waking another core */
    THIN_DEPTH = 64,      /* of a thin tile's batch, which is fetched a batch ahead */
    THIN_COLUMNS = 512,
    MANY_LINES = 1024,
    TURNED_BAND = 48 /* whole micro-tiles, and whole vectors */
};

/* Sizes are in columns and in lines. */
typedef struct tiling {
    const clbi_plan *plan;
    int micro[2];
    int step[2];          /* of which a tile's size is a multiple */
    int64_t most_columns; /* for which the panels have room */
    int64_t most_totals;
} tiling;

/* The size of the fewest even tiles along a side that have at most `most` columns or lines. */
static int64_t largest_within(const tiling *t, int side, int64_t most)
{
    const int64_t extent = t->plan->work.extent[side];
    const int64_t count = clbi_ceil_div(extent, most - most % t->step[side]);
    return clbi_round_up(clbi_ceil_div(extent, count), t->step[side]);
}

static int64_t most_lines(const tiling *t, int64_t columns)
{
    return clbi_max(t->most_totals / columns, t->step[1]);
}

/* Of tiles that span so many columns and lines in all, and of which there are `count` each way. */
static double time_of(const clbi_plan *plan, const int64_t size[2], const int64_t count[2])
{
    enum { READING = 2 }; /* a vector that is not in the first-level cache */
    double time = (double)size[0] * (double)size[1] / plan->width;
    for (int side = 0; side < 2; side++)
        time += (double)size[side] * (double)count[!side] *
                (plan->factors[side].cost + (double)READING / plan->width);
    return time * (double)plan->work.part_depth;
}

static double tile_time(const clbi_plan *plan, const int64_t tile[2])
{
    return time_of(plan, tile, (const int64_t[]){1, 1});
}

/* Until the last core is done. One is likely to fall behind the others by a part of a tile. */
static double total_time(const clbi_plan *plan, const int64_t tile[2])
{
    const int64_t *extent = plan->work.extent;
    const int64_t count[] = {clbi_ceil_div(extent[0], tile[0]), clbi_ceil_div(extent[1], tile[1])};
    const double mean = time_of(plan, extent, count) / (double)count[0] / (double)count[1];
    const int64_t items = clbi_contraction_tiles(plan, tile[0], tile[1]) * plan->work.parts;
    return (double)(clbi_ceil_div(items, plan->target->compute_units) - 1) * mean +
           1.25 * tile_time(plan, tile);
}

/* Smaller tiles pack their factors more often, but share the work more evenly. This tries tiles up
 * to the largest that the buffers hold, and down to those of which the cores have plenty each. */
static void choose_tiles(int64_t best[2], const tiling *t)
{
    const clbi_plan *plan = t->plan;
    const int64_t plenty = clbi_ceil_div(16 * plan->target->compute_units, plan->work.parts);
    double least = INFINITY;
    int64_t tile[2] = {largest_within(t, 0, t->most_columns)};
    for (;; tile[0] = largest_within(t, 0, tile[0] - 1)) {
        tile[1] = largest_within(t, 1, most_lines(t, tile[0]));
        const bool is_last = tile[0] == t->step[0] || tile_time(plan, tile) < LEAST_TIME;
        for (;; tile[1] = largest_within(t, 1, tile[1] - 1)) {
            const double time = total_time(plan, tile);
            for (int side = 0; side < 2 && time < least; side++)
                best[side] = tile[side];
            least = fmin(time, least);
            if (tile[1] == t->step[1] || tile_time(plan, tile) < LEAST_TIME ||
                clbi_contraction_tiles(plan, tile[0], tile[1]) >= plenty)
                break;
        }
        if (is_last)
            return;
    }
}

/* For each line, in micro-tiles of so many vectors. Narrower ones need more loads for their sums.
 */
static double time_across(int64_t vectors, int in_micro_tile)
{
    static const double slowness[] = {[1] = 1.6, [2] = 1.15, [3] = 1.03, [4] = 1};
    const int64_t rest = vectors % in_micro_tile;
    return (double)(vectors - rest) * slowness[in_micro_tile] +
           (double)rest * slowness[rest == 3 ? 3 : 1];
}

/* A micro-tile's totals fill three quarters of the registers: 12 of 16, or 24 of AVX-512's 32.
 * There a narrower one, with more lines, is worth a kernel of its own if it clearly wastes less. */
static void choose_micro_tile(int micro[2], const clbi_plan *plan, const config *c)
{
    const int64_t vectors = clbi_ceil_div(plan->work.extent[0], plan->width);
    int best = plan->target->float_width < 16 ? 1 : 4;
    if (best > 1 && !plan->is_general) {
        const int other = vectors <= 2 ? (int)vectors : 3;
        best = vectors <= 3 || 1.05 * time_across(vectors, other) < time_across(vectors, 4) ? other
                                                                                            : 4;
    }
    micro[0] = best * plan->width;
    micro[1] = c->micro_lines + (plan->target->float_width >= 16 && best < 4 ? 2 : 0);
}

/* Sets the depth of a batch, and finds what the buffers then hold. */
static void fit_buffers(tiling *t, clbi_plan *plan, const config *c)
{
    clbi_work *work = &plan->work;
    const clbi_factor *right = &plan->factors[0];
    const bool thin = !plan->is_general && work->extent[1] <= t->micro[1] &&
                      right->vector_dim == 0 && right->end_dim == 1 && plan->rank == plan->kept + 1;
    /* The right factor's panels take less than half of a second-level cache. */
    const int64_t bytes = (int64_t)clb_dtype_size(clbi_stage_reduction(plan->stage)->dtype);
    const int64_t columns = (plan->target->float_width >= 16 ? 1024 : 512) / clbi_max(bytes, 4);
    const int64_t batches = clbi_ceil_div(work->depth, thin ? THIN_DEPTH : c->panel_depth);
    work->batch = clbi_min(clbi_round_up(clbi_ceil_div(work->depth, batches), 16), work->depth);

    t->most_columns =
        thin ? THIN_COLUMNS : columns * (c->panel_depth + 4) / (clbi_round_up(work->batch, 16) + 4);
    /* The totals are kept only from one batch to the next. */
    t->most_totals = batches > 1 ? columns * c->total_lines : INT64_MAX / 2;
    t->most_columns = clbi_min(t->most_columns, t->most_totals / t->step[1]);
    clbi_plan_define(plan, "THIN", thin);
    clbi_plan_define(plan, "COLUMNS", columns);
    clbi_plan_define(plan, "PANEL_DEPTH", c->panel_depth);
    clbi_plan_define(plan, "TOTAL_LINES", c->total_lines);
}

static void choose_band(tiling *t, clbi_plan *plan)
{
    const clbi_factor *left = &plan->factors[1];
    const bool turns_result = plan->row_vector_dim != 0;
    const bool turns_left = !left->is_in_place && left->vector_dim != plan->kept;
    t->step[0] = t->micro[0];
    t->step[1] = turns_result && plan->work.extent[1] >= MANY_LINES ? TURNED_BAND : t->micro[1];
    clbi_plan_define(plan, "MICRO_VECTORS", t->micro[0] / plan->width);
    clbi_plan_define(plan, "MICRO_LINES", t->micro[1]);
    clbi_plan_define(plan, "BAND", turns_result || turns_left ? TURNED_BAND : 2 * t->micro[1]);
    clbi_plan_define(plan, "LEFT_INPUT",
                     left->is_in_place ? plan->stage->steps[left->step].code : -1);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (!plan->stage->inner)
        return false;
    const size_t bytes = clb_dtype_size(clbi_stage_reduction(plan->stage)->dtype);
    const int width = plan->target->float_width >= 8 && bytes < 8 ? 16 : 8;
    const clbi_product_unit unit = {.width = width,
                                    .columns = width,
                                    .lines = c->micro_lines,
                                    .cost = 1,
                                    .reads_in_place = true,
                                    .turns_result = true};
    if (!clbi_contraction_orient(plan, unit))
        return false;
    tiling t = {.plan = plan};
    choose_micro_tile(t.micro, plan, c);
    choose_band(&t, plan);
    fit_buffers(&t, plan, c);

    /* A deep contraction of one small tile is better split than cut further. */
    clbi_work *work = &plan->work;
    const int64_t cores = plan->target->compute_units;
    const int64_t widest = largest_within(&t, 0, t.most_columns);
    const int64_t fewest =
        clbi_contraction_tiles(plan, widest, clbi_min(most_lines(&t, widest), work->extent[1]));
    const int64_t parts =
        clbi_min(clbi_ceil_div(4 * cores, fewest), clbi_ceil_div(work->depth, c->panel_depth) / 4);
    clbi_plan_split(plan, fewest < cores ? parts : 1, work->batch);

    choose_tiles(work->tile, &t);
    work->count = clbi_contraction_tiles(plan, work->tile[0], work->tile[1]);
    work->chunk = clbi_max((int64_t)(LEAST_TIME / tile_time(plan, work->tile)), 1);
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
