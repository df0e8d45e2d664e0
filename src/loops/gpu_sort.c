/* The GPU-shaped loop for sorts. Keys and their order go back and forth between two pairs of
 * buffers. The unit of work is a piece of `batch` keys in a row of `depth`. `part_depth` is the
 * length of the runs that a pass merges, or 0 in the first. */
#include "base/arithmetic.h"
#include "loops/common/gpu.h"
#include "loops/loop.h"

typedef struct config {
    int group_size;
    int keys; /* for each work-item */
} config;

static const config configs[] = {{256, 4}, {256, 8}};

/* The operands, and then the temporaries. */
enum { INPUT, OUTPUT, SPARE_ORDER, KEYS, SPARE_KEYS, SLOTS };

/* A work-group takes a tile of keys, a power of two, which the first pass sorts. */
static void plan_passes(clbi_plan *plan, int64_t tile)
{
    const int64_t points = clbi_stage_points(plan->stage);
    plan->vector_dim = plan->kept;
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    plan->work =
        (clbi_work){.chunk = tile, .batch = tile, .depth = plan->size[plan->kept], .parts = 1};
    plan->groups = clbi_ceil_div(points, tile);
    for (int64_t run = tile; run < plan->work.depth; run *= 2)
        plan->nlaunches++;
    for (int slot = SPARE_ORDER; slot < SLOTS; slot++)
        plan->temporary_bytes[plan->ntemporaries++] =
            (size_t)(points * clbi_plan_element_bytes(plan, slot == SPARE_ORDER ? OUTPUT : INPUT));
    clbi_plan_define(plan, "KEY_BYTES", clbi_plan_element_bytes(plan, INPUT));
}

static void launch(clbi_launch *launch, const clbi_plan *plan, int nth)
{
    const int64_t tile = plan->work.batch;
    clbi_work *work = &launch->work;
    work->part_depth = nth == 0 ? 0 : tile << (nth - 1);
    work->batch = nth == 0 ? clbi_min(tile, work->depth) : tile;
    work->count = clbi_ceil_div(work->depth, work->batch) * clbi_plan_count(plan, 0, plan->kept);
    work->chunk = tile / work->batch;
    launch->groups = clbi_ceil_div(work->count, work->chunk);

    /* The last pass must write the output. */
    const bool is_spare = (plan->nlaunches - 1 - nth) % 2;
    launch->nbuffers = 4;
    launch->buffers[0] = nth == 0 ? INPUT : is_spare ? KEYS : SPARE_KEYS;
    launch->buffers[1] = is_spare ? OUTPUT : SPARE_ORDER;
    launch->buffers[2] = is_spare ? SPARE_KEYS : KEYS;
    launch->buffers[3] = is_spare ? SPARE_ORDER : OUTPUT;
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    if (!clbi_stage_sorts(plan->stage))
        return false;
    clbi_gpu_size_group(plan, c->group_size, c->keys * (int64_t)sizeof(int64_t));
    plan_passes(plan, c->keys * plan->group_size);
    plan->wide = plan->target->wide_indices || clbi_plan_element_bytes(plan, 0) > 4 ||
                 plan->work.depth > INT32_MAX / 2;
    clbi_plan_define(plan, "KEYS", c->keys);
    return true;
}

static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    (void)target, (void)chosen;
    policy->fuses_scans = true;
}

const clbi_loop clbi_gpu_sort = {"gpu_sort", CLBI_CONFIGS(configs), .plan = make_plan,
                                 .launch = launch, .advise = advise};
