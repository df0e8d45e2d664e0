/* The CPU-shaped loop for a store that accumulates: see Note [put] in schedule/scatters.c. Its unit
 * of work is a row or, if vectors lie across the rows, a batch of them. `extent` is the number of a
 * row's bins and their stride in the output. `tile` is their stride in the workspace, and how many
 * a unit has there. `part_stride` is a work-item's bytes of the workspace, of which its bins take
 * `part_depth`. */
#include "base/arithmetic.h"
#include "loops/common/cpu.h"
#include "loops/loop.h"

#include <math.h>

typedef struct config {
    int batch_bytes; /* of the bins of a batch */
} config;

static const config configs[] = {{512 << 10}, {4 << 10}};

enum { LINE_BYTES = 64, NARROWEST_BATCH = 16 };

/* The size of the terms if they make a sum of floats, and otherwise 0. */
static int64_t sum_bytes(const clbi_access *bins)
{
    const bool is_sum =
        bins->combine == CLB_OP_ADD && clbi_dtype_kind(bins->dtype) == CLBI_KIND_FLOAT;
    return is_sum ? (int64_t)clb_dtype_size(bins->dtype) : 0;
}

static int64_t bin_bytes(const clbi_access *bins)
{
    const int64_t sum = sum_bytes(bins);
    return sum ? 2 * sum : (int64_t)clb_dtype_size(bins->dtype);
}

/* The output is dense, and the vectors lie along its fastest dimension. */
static void choose_vector_dim(clbi_plan *plan, size_t output)
{
    plan->vector_dim = plan->kept;
    for (int d = 0; d < plan->kept && plan->stage->operands[output].bin_stride != 1; d++) {
        if (plan->stride[output][d] == 1) {
            clbi_plan_move_dim(plan, d, 0);
            plan->vector_dim = 0;
        }
    }
}

/* A CPU reads memory best in long lines, so it takes as many columns as leave every core some. */
static int64_t choose_batch(const clbi_plan *plan, const clbi_access *bins, const config *c)
{
    const int64_t fitting = c->batch_bytes / (plan->work.extent[0] * bin_bytes(bins));
    const int64_t planes = clbi_plan_count(plan, 1, plan->kept);
    const int64_t batches = clbi_max(clbi_ceil_div(plan->size[0], clbi_max(fitting, 1)),
                                     clbi_ceil_div(plan->target->compute_units, planes));
    return clbi_min(clbi_round_up(clbi_ceil_div(plan->size[0], batches), NARROWEST_BATCH),
                    plan->size[0]);
}

/* Whether a vector's elements go to adjacent bins, and are enough to be combined at once. */
static bool shares_bins(const clbi_plan *plan, size_t output)
{
    const clbi_access *bins = &plan->stage->operands[output];
    const clbi_step *store = clbi_stage_step_of(plan->stage, output);
    return plan->vector_dim == 0 && clbi_plan_is_uniform(plan, store, clbi_step_index(store)) &&
           2 * plan->size[0] >= plan->width && bins->combine != CLB_OP_COPY;
}

/* Each part sorts all the lines, so they must be long beside the number of parts. */
static void plan_by_bin(clbi_plan *plan)
{
    enum { LONGEST_LINE = 2048, COLUMNS_FOR_PART = 4 };
    clbi_work *work = &plan->work;
    const int64_t batches = clbi_ceil_div(plan->size[0], LONGEST_LINE);
    work->batch = clbi_ceil_div(plan->size[0], batches);
    const int64_t units = batches * clbi_plan_count(plan, 1, plan->kept);
    work->parts =
        clbi_min(clbi_ceil_div(plan->target->compute_units, units), work->batch / COLUMNS_FOR_PART);
}

static void share_work(clbi_plan *plan)
{
    enum { GROUPS_PER_CORE = 4, LEAST_POINTS = 1 << 14 };
    clbi_work *work = &plan->work;
    work->depth = plan->size[plan->kept];
    work->count = clbi_ceil_div(plan->size[0], work->batch) * clbi_plan_count(plan, 1, plan->kept);
    work->chunk =
        clbi_max(clbi_ceil_div(work->count, GROUPS_PER_CORE * plan->target->compute_units),
                 LEAST_POINTS / ((work->depth + work->extent[0]) * work->batch));
    clbi_cpu_finish(plan);
}

static void add_workspace(clbi_plan *plan, const clbi_access *bins, bool by_bin)
{
    clbi_work *work = &plan->work;
    const int64_t indices = by_bin ? work->extent[0] + work->depth : 0;
    work->tile[1] = clbi_round_up((by_bin ? 1 : work->extent[0]) * work->tile[0], plan->width);
    work->part_depth = clbi_round_up((work->tile[1] + plan->width) * bin_bytes(bins), LINE_BYTES);
    work->part_stride =
        work->part_depth + clbi_round_up(indices * (int64_t)sizeof(int64_t), LINE_BYTES);
    plan->has_workspace = true;
    if (bins->combine != CLB_OP_COPY)
        plan->temporary_bytes[plan->ntemporaries++] = (size_t)(plan->groups * work->part_stride);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    const config *c = chosen;
    const size_t output = clbi_stage_find_bins(plan->stage);
    if (output == plan->stage->noperands)
        return false;
    const clbi_access *bins = &plan->stage->operands[output];
    choose_vector_dim(plan, output);
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);

    clbi_work *work = &plan->work;
    work->extent[0] = bins->span / clbi_plan_count(plan, 0, plan->kept);
    work->extent[1] = bins->bin_stride;
    const bool by_bin = shares_bins(plan, output) && plan->size[0] >= NARROWEST_BATCH &&
                        work->extent[0] * plan->size[0] * bin_bytes(bins) > c->batch_bytes;
    if (by_bin)
        plan_by_bin(plan);
    else
        work->batch = plan->vector_dim ? 1 : choose_batch(plan, bins, c);
    work->tile[0] = clbi_round_up(work->batch, shares_bins(plan, output) ? plan->width : 1);
    share_work(plan);
    add_workspace(plan, bins, by_bin);
    clbi_plan_define(plan, "BY_BIN", by_bin);
    clbi_plan_define(plan, "ASSIGNS", bins->combine == CLB_OP_COPY);
    clbi_plan_define(plan, "SHARES_BINS", shares_bins(plan, output));
    clbi_plan_define(plan, "SUM_BYTES", sum_bytes(bins));
    if (sum_bytes(bins))
        clbi_plan_define(plan, "USES_FLOAT64", 1);
    return true;
}

/* It does nothing else on the way. */
static double overhead(const clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    return stage->nreductions > 0 || stage->noperands > stage->ninputs + 1 ? INFINITY : 0;
}

/* A store that assigns leaves its workspace alone, and any buffer can stand for it. */
static void launch(clbi_launch *launch, const clbi_plan *plan, int nth)
{
    (void)nth;
    launch->buffers[launch->nbuffers++] =
        (uint8_t)(plan->stage->noperands - 1 + plan->ntemporaries);
}

/* A scatter gets bins for each core. */
static void advise(clbi_policy *policy, const clbi_target *target, const void *chosen)
{
    enum { MOST_PARTS = 16 };
    (void)chosen;
    if (target->has_float64)
        policy->scatter_parts = (int)clbi_min(clbi_max(target->compute_units, 4), MOST_PARTS);
}

const clbi_loop clbi_cpu_bins = {"cpu_bins",        .for_cpu = true,      CLBI_CONFIGS(configs),
                                 .plan = make_plan, .overhead = overhead, .launch = launch,
                                 .advise = advise};
