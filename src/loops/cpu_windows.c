/* The CPU-shaped loop for sliding windows. Its unit of work is a band of a few lines. */
#include "base/arithmetic.h"
#include "loops/common/cpu_reduce.h"
#include "loops/loop.h"
#include "plan/contraction.h"
#include "schedule/cost.h"

typedef struct config {
    int most_lines; /* in a band, if there are 32 registers */
} config;

static const config configs[] = {{8}, {4}};

enum { FEWEST_LINES = 4, MOST_HEIGHT = 7, MOST_SLIDE = 2, MOST_TERM_TIME = 8 };

/* Whether neighbouring rows read some of the same elements, which lie close together. */
static bool has_windows(const clbi_plan *plan)
{
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        const int64_t step = plan->stride[k][0];
        const int64_t gap = (int64_t)clbi_magnitude(plan->stride[k][plan->kept]);
        if (!clbi_access_is_position(&plan->stage->operands[k]) && step > 0 &&
            step <= CLBI_MAX_INTERLEAVED && gap < step * plan->size[0] &&
            gap * (plan->size[plan->kept] - 1) >= step)
            return true;
    }
    return false;
}

static bool sums_products(const clbi_stage *stage, const clbi_step *reduction)
{
    const clbi_step *term = &stage->steps[reduction->operands[0]];
    return reduction->code == CLB_OP_ADD && term->kind == CLBI_STEP_OP &&
           term->code == CLBI_OP_TERM;
}

/* Its terms must be quick, need no value of the whole row, and be few enough to add plainly. */
static bool is_simple(const clbi_stage *stage)
{
    const int64_t depth = clbi_stage_count(stage, stage->inner);
    int time = 0;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++) {
        const bool reduces = step->kind == CLBI_STEP_REDUCE;
        if (step->per_row && !reduces)
            continue;
        time += clbi_step_time(stage, step);
        const bool must_compensate = reduces && clbi_step_is_float_sum(step) &&
                                     !sums_products(stage, step) && depth > CLBI_CPU_PLAIN_VECTORS;
        if (step->kind == CLBI_STEP_STORE || must_compensate)
            return false;
        for (int k = 0; k < step->noperands; k++) {
            const clbi_step *operand = &stage->steps[step->operands[k]];
            if (operand->per_row && operand->kind != CLBI_STEP_NUMBER)
                return false;
        }
    }
    return stage->nsweeps == 1 && time <= MOST_TERM_TIME && depth <= CLBI_PLAIN_TERMS;
}

/* The most lines, or one fewer if that computes fewer of them twice. */
static int choose_lines(const clbi_plan *plan, const config *c)
{
    const int64_t lines = plan->size[1], most = c->most_lines;
    if (plan->target->float_width < 16 || lines < most - 1 || most == FEWEST_LINES)
        return FEWEST_LINES;
    return (int)(clbi_round_up(lines, most - 1) < clbi_round_up(lines, most) ? most - 1 : most);
}

/* Finds the inputs that the lines of a band share, wholly or in part. */
static void define_sharing(clbi_plan *plan)
{
    const int down = plan->kept + 1;
    const bool may_unroll = down < plan->rank && plan->size[down] <= MOST_HEIGHT;
    int64_t shared = 0, sliding = 0, slide = 0;
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        if (clbi_stage_step_of(plan->stage, k)->per_row)
            continue;
        const int64_t line = plan->stride[k][1], height = may_unroll ? plan->stride[k][down] : 0;
        const int64_t ratio = height != 0 && line % height == 0 ? line / height : 0;
        if (slide == 0 && clbi_magnitude(ratio) <= MOST_SLIDE)
            slide = ratio;
        shared |= (int64_t)(line == 0) << k;
        sliding |= (int64_t)(ratio != 0 && ratio == slide) << k;
    }
    clbi_plan_define(plan, "HEIGHT", sliding ? plan->size[down] : 1);
    clbi_plan_define(plan, "SLIDE", slide);
    clbi_plan_define(plan, "SHARED", shared);
    clbi_plan_define(plan, "SLIDING", sliding);
}

static bool make_plan(clbi_plan *plan, const void *chosen)
{
    enum { MOST_OPERANDS = 62 }; /* a constant has a bit for each */
    if (!plan->stage->inner || plan->is_general || plan->kept < 2 || plan->size[1] < FEWEST_LINES ||
        plan->stage->noperands > MOST_OPERANDS || !has_windows(plan) || !is_simple(plan->stage))
        return false;
    const int one_register = 4 * plan->target->float_width / clbi_plan_widest_value(plan);
    plan->width = (int)clbi_min(plan->width, clbi_max(one_register, 4));
    clbi_cpu_start_reduction(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    const int lines = choose_lines(plan, chosen);
    clbi_plan_define(plan, "LINES", lines);
    clbi_plan_define(plan, "IS_NARROW", plan->size[0] < plan->width);
    clbi_plan_define(plan, "FUSES_PRODUCT",
                     plan->stage->nreductions == 1 &&
                         sums_products(plan->stage, clbi_stage_reduction(plan->stage)));
    define_sharing(plan);

    clbi_work *work = &plan->work;
    work->chunk = clbi_ceil_div(clbi_cpu_share(plan), work->depth * plan->size[0] * lines);
    clbi_plan_cut(plan, 1, 1, lines);
    work->count = clbi_plan_count(plan, 1, plan->kept);
    clbi_cpu_finish(plan);
    return true;
}

const clbi_loop clbi_cpu_windows = {"cpu_windows", .for_cpu = true, CLBI_CONFIGS(configs),
                                    .plan = make_plan,
                                    .sample = "F.avg_pool2d(x.view(-1, 64, 64), 3, 1)"};
