/* The GPU-shaped loop for thin products. Its unit of work is a tile of the result. A few work-items
 * of a group share each, and take its depth in turns. */
#include "loops/common/thin.h"

#include "base/arithmetic.h"
#include "loops/common/coalescing.h"
#include "loops/common/gpu.h"
#include "loops/loop.h"

typedef struct config {
    int group_size;
    int loads; /* of the matrices, that a work-item has in flight */
} config;

static const config configs[] = {{128, 4}, {256, 8}};

enum {
    SUM_BYTES = 128,   /* of a work-item's registers */
    PLAIN_TERMS = 256, /* that one work-item adds */
    DEEPEST = 64,      /* the work-items of a tile, whose sums are added plainly too */
    AMPLE_STEPS = 8,   /* of a work-item's loop, to pay for the join that ends it */
    CACHE_LINE = 128
};

/* What a work-item takes at once. */
typedef struct shape {
    int width;
    int64_t columns, steps;
} shape;

/* Whether its sums and all that it loads fit the registers, of which Intel's have few. */
static bool fits(shape s, const clbi_thin *thin, const clbi_target *target)
{
    const int64_t sums = s.columns * thin->sums * thin->lines;
    const int64_t loaded =
        (s.columns * thin->sums + thin->lines * thin->products) * (thin->along_depth ? s.width : 1);
    const int64_t registers = target->shuffles == CLBI_SHUFFLES_INTEL ? 192 : 512;
    return sums * thin->sum_bytes <= SUM_BYTES &&
           (sums + s.steps * loaded) * thin->sum_bytes <= registers;
}

/* The largest shape that fits, with vectors of a width. It has no columns if none does. */
static shape choose_shape(const clbi_plan *plan, const clbi_thin *thin, const config *c, int width)
{
    shape s = {width, thin->along_depth ? 4 : width, 1};
    while (thin->along_depth && s.columns > 1 &&
           (s.columns * thin->sums > c->loads || s.columns > plan->size[0] ||
            !fits(s, thin, plan->target)))
        s.columns /= 2;
    if (!fits(s, thin, plan->target))
        return (shape){0};
    const int64_t loads = (thin->along_depth ? s.columns : 1) * thin->sums;
    while (2 * s.steps * loads <= c->loads &&
           fits((shape){width, s.columns, 2 * s.steps}, thin, plan->target))
        s.steps *= 2;
    return s;
}

/* Lays the widest vectors that the matrix holds whole and aligned, if there are any. */
static shape arrange(clbi_plan *plan, const clbi_thin *thin, const config *c)
{
    const int dim = plan->vector_dim, end = dim == 0 ? plan->kept : plan->rank;
    for (int width = clbi_plan_element_bytes(plan, thin->matrix) < 4 ? 8 : 4; width >= 4;
         width /= 2) {
        const shape s = choose_shape(plan, thin, c, width);
        clbi_gpu_arrange(plan, (clbi_arrangement){width, false, dim, end, dim});
        if (s.columns > 0 && plan->operands[thin->matrix].aligned && plan->size[dim] % width == 0)
            return s;
    }
    return (shape){0};
}

/* How many work-items share a tile. Neighbours should cover a cache line of the matrix. More of
 * them fill the device with no second launch, and keep each one's sum short. */
static int64_t choose_deep(const clbi_plan *plan, const clbi_thin *thin, int64_t most_steps)
{
    const int64_t group = plan->group_size, count = plan->work.count, depth = plan->work.depth;
    const int64_t line = CACHE_LINE / (plan->width * clbi_plan_element_bytes(plan, thin->matrix));
    const int64_t deepest =
        clbi_min(thin->along_depth ? group : clbi_max(group / line, 1), DEEPEST);
    const int64_t to_fill = plan->target->compute_units * CLBI_GPU_GROUPS_PER_UNIT * group;
    int64_t deep = thin->along_depth ? clbi_min(line, deepest) : 1;
    while (deep < deepest && (depth > deep * most_steps ||
                              (count * deep < to_fill && depth >= deep * AMPLE_STEPS / 2)))
        deep *= 2;
    return deep;
}

static void share_work(clbi_plan *plan, const clbi_thin *thin, int64_t columns)
{
    clbi_work *work = &plan->work;
    const int64_t step = thin->along_depth ? plan->width : 1;
    const int64_t most_steps = PLAIN_TERMS / (step * thin->products);
    work->count = clbi_ceil_div(plan->size[0], columns) *
                  (clbi_plan_count(plan, 1, plan->kept) / thin->lines);
    work->depth = clbi_plan_count(plan, plan->kept, plan->rank) / step;
    const int64_t deep = choose_deep(plan, thin, most_steps);
    work->chunk = plan->group_size / deep;

    const int64_t groups = clbi_ceil_div(work->count, work->chunk);
    const int64_t steps = clbi_ceil_div(work->depth, deep), units = plan->target->compute_units;
    const int64_t to_fill = groups < units ? clbi_ceil_div(4 * units, groups) : 1;
    clbi_plan_split(
        plan, clbi_max(clbi_min(to_fill, steps / AMPLE_STEPS), clbi_ceil_div(steps, most_steps)),
        deep);
    plan->groups = groups * work->parts;
}

static bool fill_plan(clbi_plan *plan, const clbi_thin *thin, const config *c)
{
    clbi_thin_orient(plan, thin);
    const shape s = arrange(plan, thin, c);
    const int64_t columns = s.columns;
    if (columns == 0)
        return false;
    clbi_gpu_size_group(plan, c->group_size, columns * thin->lines * thin->sums * thin->sum_bytes);
    share_work(plan, thin, columns);
    clbi_gpu_find_aligned(plan); /* partial results may not be */
    clbi_gpu_choose_indices(plan);
    clbi_thin_finish(plan, thin, thin->along_depth ? columns : 1);
    clbi_plan_define(plan, "SHARED_ELEMENTS", columns);
    clbi_plan_define(plan, "BATCH", clbi_gpu_batch(plan, s.steps));
    return plan->group_size >= CLBI_COALESCED;
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    enum { LEAST_DEPTH = 128 };
    clbi_thin thin;
    if (plan->target->is_plain || !clbi_thin_find(&thin, plan) ||
        clbi_plan_count(plan, plan->kept, plan->rank) * thin.products < LEAST_DEPTH)
        return false;
    clbi_plan trial = *plan;
    if (!fill_plan(&trial, &thin, chosen))
        return false;
    *plan = trial;
    return true;
}

const clbi_loop clbi_gpu_thin = {"gpu_thin", CLBI_CONFIGS(configs), .plan = make_plan,
                                 .overhead = clbi_thin_overhead};
