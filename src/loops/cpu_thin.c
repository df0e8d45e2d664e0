/* The CPU-shaped loop for thin products. Its unit of work is a column of the result, with all its
 * lines. It takes the columns a block at a time: one vector of them if vectors lie along the depth,
 * and else one tile. */
#include "loops/common/thin.h"

#include "base/arithmetic.h"
#include "loops/common/cpu.h"
#include "loops/loop.h"

typedef struct config {
    int streams; /* the columns that are read side by side, if they lie along the depth */
    int band;    /* and otherwise the rows of the matrix that are */
} config;

static const config configs[] = {{4, 8}, {2, 16}};

enum {
    PLAIN_TERMS = 256,       /* that one register adds with no compensation */
    LEAST_VECTORS = 8,       /* of a sum along the depth, to pay for combining its elements */
    LEAST_DEPTH = 16,        /* of a sum along the columns */
    BATCH_BYTES = 64 << 10,  /* for the sums of a batch of columns */
    FAIR_RUN_BYTES = 1 << 9, /* of a row of the matrix, from which memory reads it well */
    LEAST_SHARE = 1 << 14    /* elements of the matrix, to be worth waking another core */
};

/* One register, or less if the vectors' dimension is short. */
static int choose_width(const clbi_plan *plan, const clbi_thin *thin)
{
    const int64_t size = plan->size[thin->along_depth ? plan->kept : thin->column_dim];
    int width = (int)clbi_min(4 * (int64_t)plan->target->float_width / thin->sum_bytes, 16);
    while (width > size && width > 4)
        width /= 2;
    return size < 4 ? 0 : (int)clbi_max(width, 4);
}

/* Short columns that are read side by side share pages, which confuses a processor's prefetching.
 * That costs more than it saves, unless there are several lines or the weights are narrow. */
static int choose_streams(const clbi_plan *plan, const clbi_thin *thin, const config *c)
{
    enum { PAGE_BYTES = 4096 };
    const int64_t bytes = clbi_plan_element_bytes(plan, thin->matrix);
    const bool is_short = clbi_plan_count(plan, plan->kept, plan->rank) * bytes < PAGE_BYTES;
    return is_short && thin->lines == 1 && bytes > 1 ? 1 : c->streams;
}

/* The sums fill at most three quarters of the registers. It is 0 if even one column's do not fit.
 */
static int64_t choose_tile(const clbi_plan *plan, const clbi_thin *thin, const config *c, int width)
{
    const int64_t registers = plan->target->float_width >= 16 ? 24 : 12;
    const int streams = choose_streams(plan, thin, c);
    int64_t tile = 8;
    while (tile > 1 && (thin->along_depth ? tile * thin->sums > streams || tile > width
                                          : tile * width > plan->size[thin->column_dim]))
        tile /= 2;
    while (tile * thin->sums * thin->lines > registers)
        tile /= 2;
    return tile;
}

/* How many work-items the matrix is worth, if each core should have so many. */
static int64_t wanted_items(const clbi_plan *plan, const clbi_thin *thin, int64_t for_core)
{
    const int64_t elements = clbi_stage_points(plan->stage) / thin->lines * thin->sums;
    return clbi_min(plan->target->compute_units * for_core, clbi_ceil_div(elements, LEAST_SHARE));
}

/* A sum that lies along the depth is never split, so it needs enough columns for the cores. */
static bool suits_shape(const clbi_plan *plan, const clbi_thin *thin, int width)
{
    const int64_t depth = clbi_plan_count(plan, plan->kept, plan->rank);
    const int64_t blocks = clbi_plan_count(plan, 0, plan->kept) / thin->lines / width;
    if (!thin->along_depth)
        return depth >= LEAST_DEPTH;
    return depth * thin->products >= (int64_t)LEAST_VECTORS * width &&
           plan->size[thin->column_dim] >= width && 2 * blocks >= wanted_items(plan, thin, 1);
}

static void share_along_depth(clbi_plan *plan, const clbi_thin *thin)
{
    clbi_work *work = &plan->work;
    const int64_t items = wanted_items(plan, thin, CLBI_CPU_ITEMS_PER_CORE);
    work->batch = plan->width;
    work->chunk = clbi_round_up(clbi_ceil_div(work->count, items), plan->width);
    clbi_plan_split(plan, 1, 1);
    clbi_plan_define(plan, "BLOCKS", 1);
    clbi_plan_define(plan, "WHOLE_VECTORS", plan->size[plan->kept] % plan->width == 0);
}

/* Memory reads best in long runs, so a few work-items take many columns each. If that leaves cores
 * idle, the depth is split. */
static void share_along_columns(clbi_plan *plan, const clbi_thin *thin, const config *c,
                                int64_t block)
{
    clbi_work *work = &plan->work;
    const int64_t blocks = BATCH_BYTES / (block * thin->sums * thin->lines * thin->sum_bytes);
    const int64_t fair = FAIR_RUN_BYTES / clbi_plan_element_bytes(plan, thin->matrix);
    const int64_t items = wanted_items(plan, thin, 1);
    work->batch = blocks * block;
    work->chunk = clbi_max(clbi_ceil_div(work->count, items), clbi_min(fair, plan->size[0]));
    work->chunk = clbi_round_up(work->chunk, block);
    clbi_plan_split(plan, items / clbi_ceil_div(work->count, work->chunk), c->band);
    clbi_plan_define(plan, "BLOCKS", blocks);
    clbi_plan_define(plan, "BAND", c->band);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    clbi_thin thin;
    if (!clbi_thin_find(&thin, plan))
        return false;
    const int width = choose_width(plan, &thin);
    const int64_t tile = width > 0 ? choose_tile(plan, &thin, c, width) : 0;
    if (tile == 0 || !suits_shape(plan, &thin, width))
        return false;
    plan->width = width;
    clbi_thin_orient(plan, &thin);
    clbi_thin_finish(plan, &thin, tile);
    plan->work.count = clbi_plan_count(plan, 0, plan->kept);
    plan->work.depth = clbi_plan_count(plan, plan->kept, plan->rank);
    if (thin.along_depth)
        share_along_depth(plan, &thin);
    else
        share_along_columns(plan, &thin, c, tile * width);
    clbi_plan_define(plan, "PLAIN_STEPS", PLAIN_TERMS / thin.products);
    clbi_cpu_finish(plan);
    return true;
}

const clbi_loop clbi_cpu_thin = {"cpu_thin", .for_cpu = true, CLBI_CONFIGS(configs),
                                 .plan = make_plan, .overhead = clbi_thin_overhead};
