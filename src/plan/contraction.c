/* Recognising a contraction, and choosing which way round to compute it. */
#include "plan/contraction.h"

#include "base/arithmetic.h"
#include "plan/dims.h"
#include "plan/families.h"
#include "plan/sweeps.h"
#include "schedule/cost.h"

#include <math.h>
#include <string.h>

/* Costs are in instructions for each vector, roughly. */
enum { TRANSPOSING = 6, PACKING = 2, STORING = 4, TILE_START = 1000, TYPICAL_COLUMNS = 128 };

typedef struct finder {
    const clbi_plan *plan;
    const clbi_target *target;
    int factors[2];
    int term_time; /* from the factors to a term */
    clbi_plan_dims moves[CLBI_MAX_STAGE_STEPS];
    bool needs[2][CLBI_MAX_STAGE_STEPS]; /* whether each factor needs the step */
} finder;

/* One way to compute a contraction. Its members are by side, as in clbi_plan. */
typedef struct way {
    int factor[2]; /* 0 or 1, among the finder's */
    int own[2];    /* the dimension along which only that factor moves */
    bool along_depth[2];
    double cost; /* for each point */
} way;

static bool only_stores_one_sum(const clbi_stage *stage)
{
    if (!stage->inner || stage->nreductions != 1 || stage->nsweeps != 1)
        return false;
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        if (!clbi_stage_step_of(stage, k)->per_row)
            return false;
    const clbi_step *sum = clbi_stage_reduction(stage);
    return sum->code == CLB_OP_ADD && sum->dtype != CLB_BOOL;
}

/* Goes down from the term of the sum, through a few quick ops, to the one in which two values meet.
 */
static bool find_factors(finder *f)
{
    enum { MOST_TERM_TIME = 8 };
    const clbi_stage *stage = f->plan->stage;
    const clbi_step *sum = clbi_stage_reduction(stage);
    int count = 1;
    f->factors[0] = sum->operands[0];
    while (count == 1) {
        const clbi_step *step = &stage->steps[f->factors[0]];
        f->term_time += clbi_step_time(stage, step);
        if (step->kind != CLBI_STEP_OP || step->per_row || f->term_time > MOST_TERM_TIME)
            return false;
        count = 0;
        for (int k = 0; k < step->noperands; k++) {
            const int operand = step->operands[k];
            if (stage->steps[operand].kind == CLBI_STEP_NUMBER ||
                (count == 1 && operand == f->factors[0]))
                continue;
            if (count == 2 || stage->steps[operand].dtype != sum->dtype)
                return false;
            f->factors[count++] = operand;
        }
    }
    return count == 2;
}

static void mark_needed(bool *needs, const clbi_stage *stage, int step)
{
    memset(needs, 0, stage->nsteps * sizeof *needs);
    needs[step] = true;
    clbi_stage_mark_operands(needs, stage);
}

static bool is_own(const finder *f, int factor, int dim)
{
    return (f->moves[f->factors[factor]] & ~f->moves[f->factors[!factor]]) >> dim & 1;
}

/* The cost of one element of a factor, if its vectors lie along `dim`. */
static double packing_cost(const finder *f, int factor, int dim, bool is_transposed)
{
    const clbi_plan *plan = f->plan;
    const int64_t size = clbi_plan_planned_size(plan, dim);
    double whole = PACKING + (is_transposed && !plan->for_gpu ? TRANSPOSING : 0);
    double partial = whole;
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        if (!f->needs[factor][plan->stage->operands[k].step])
            continue;
        whole += clbi_plan_access_cost(plan, f->moves, k, dim);
        partial += clbi_plan_partial_access_cost(plan, f->moves, k, dim);
    }
    const int64_t vectors = size / plan->lanes;
    return ((double)vectors * whole + (size % plan->lanes ? partial : 0)) / (double)size;
}

static double padding(int64_t size, int64_t multiple)
{
    return (double)clbi_round_up(size, multiple) / (double)size;
}

static void weigh(way *w, const finder *f)
{
    const clbi_plan *plan = f->plan;
    const double lanes = plan->lanes;
    const int64_t columns = clbi_plan_planned_size(plan, w->own[0]);
    const int64_t lines = clbi_plan_planned_size(plan, w->own[1]);
    const double depth = (double)clbi_plan_planned_size(plan, plan->kept) *
                         (double)clbi_plan_count(plan, plan->kept + 1, plan->rank);
    w->cost = plan->for_gpu ? padding(columns, CLBI_GPU_PANEL) * padding(lines, CLBI_GPU_PANEL) / 2
                            : padding(columns, plan->lanes) * padding(lines, CLBI_CPU_MICRO_LINES);
    w->cost = w->cost * (f->term_time + 1) / 2 / lanes +
              TILE_START / ((double)columns * (double)lines * depth);

    const int64_t uses[] = {lines, clbi_min(columns, TYPICAL_COLUMNS)};
    for (int side = 0; side < 2; side++) {
        const double own = packing_cost(f, w->factor[side], w->own[side], side == 1);
        const double deep = packing_cost(f, w->factor[side], plan->kept, side == 0);
        w->along_depth[side] = deep < own;
        w->cost += fmin(own, deep) / (double)uses[side];
    }
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        if (!clbi_stage_step_of(plan->stage, k)->per_row)
            continue;
        const double access = columns < plan->lanes
                                  ? clbi_plan_partial_access_cost(plan, f->moves, k, w->own[0])
                                  : clbi_plan_access_cost(plan, f->moves, k, w->own[0]);
        w->cost += (STORING + access) / lanes / depth * padding(columns, plan->lanes);
    }
}

static way find_best_way(const finder *f)
{
    way best = {.cost = INFINITY};
    for (int right = 0; right < 2; right++) {
        for (int columns = 0; columns < f->plan->kept; columns++) {
            for (int lines = 0; lines < f->plan->kept && is_own(f, right, columns); lines++) {
                way w = {.factor = {right, !right}, .own = {columns, lines}};
                if (!is_own(f, !right, lines))
                    continue;
                weigh(&w, f);
                best = w.cost < best.cost ? w : best;
            }
        }
    }
    return best;
}

/* The other loops read both factors at every point, and the larger one often from memory. */
static double cost_otherwise(const clbi_plan *plan)
{
    return 2 * fmin(clbi_plan_lane_cost(plan, 0, plan->size[0]),
                    clbi_plan_lane_cost(plan, plan->kept, plan->size[plan->kept]));
}

static int choose_lanes(const clbi_plan *plan, const clbi_target *target)
{
    const int bytes = (int)clb_dtype_size(clbi_stage_reduction(plan->stage)->dtype);
    if (plan->for_gpu)
        return 4;
    return target->float_lanes >= 8 && bytes < 8 ? 16 : 8;
}

static bool fits_gpu(const clbi_stage *stage, const clbi_target *target)
{
    const int64_t bytes = (int64_t)clb_dtype_size(clbi_stage_reduction(stage)->dtype);
    return target->max_group_size >= CLBI_GPU_GROUP &&
           target->local_memory_bytes >= bytes * 2 * CLBI_GPU_PANEL_DEPTH * (CLBI_GPU_PANEL + 4);
}

bool clbi_plan_find_contraction(clbi_plan *plan, const clbi_target *target)
{
    if (!only_stores_one_sum(plan->stage) || (plan->for_gpu && !fits_gpu(plan->stage, target)))
        return false;
    finder f = {.plan = plan, .target = target};
    if (!find_factors(&f))
        return false;
    clbi_plan_find_moves(f.moves, plan);
    for (int factor = 0; factor < 2; factor++)
        mark_needed(f.needs[factor], plan->stage, f.factors[factor]);

    const double otherwise = cost_otherwise(plan);
    const int lanes = plan->lanes;
    plan->lanes = choose_lanes(plan, target);
    const way best = find_best_way(&f);
    if (best.cost == INFINITY || (best.cost > otherwise && !plan->is_general)) {
        plan->lanes = lanes;
        return false;
    }
    way actual = best;
    const bool is_general = plan->is_general;
    plan->is_general = false; /* for its cost at the true sizes */
    weigh(&actual, &f);
    plan->is_general = is_general;
    plan->cost = actual.cost;
    clbi_plan_move_dim(plan, best.own[1], 0);
    clbi_plan_move_dim(plan, best.own[0] + (best.own[0] < best.own[1]), 0);
    for (int side = 0; side < 2; side++)
        plan->factors[side] =
            (clbi_factor){f.factors[best.factor[side]], best.along_depth[side] ? plan->kept : side};
    return true;
}

void clbi_plan_factor(clbi_factor_plan *factor, const clbi_plan *plan, int side)
{
    factor->stage = *plan->stage;
    factor->stage.steps = factor->steps;
    for (size_t s = 0; s < plan->stage->nsteps; s++) {
        factor->steps[s] = plan->stage->steps[s];
        factor->steps[s].per_row = false;
    }

    clbi_plan *own = &factor->plan;
    *own = *plan;
    own->stage = &factor->stage;
    own->lane_dim = plan->factors[side].lane_dim;
    own->size[0] = plan->work.extent[0];
    own->size[1] = plan->work.extent[1];
    clbi_plan_set_lane_strides(own);
    for (size_t k = 0; k < plan->stage->noperands; k++)
        own->operands[k].aligned = false;

    bool needs[CLBI_MAX_STAGE_STEPS];
    mark_needed(needs, plan->stage, plan->factors[side].step);
    for (size_t s = 0; s < plan->stage->nsteps; s++)
        own->steps[s] = (clbi_step_plan){.runs = needs[s]};
    clbi_plan_find_uniform_steps(own);
}

void clbi_plan_term(clbi_factor_plan *term, const clbi_plan *plan)
{
    clbi_plan_factor(term, plan, 0);
    bool needs[CLBI_MAX_STAGE_STEPS], for_left[CLBI_MAX_STAGE_STEPS];
    mark_needed(needs, plan->stage, clbi_stage_reduction(plan->stage)->operands[0]);
    mark_needed(for_left, plan->stage, plan->factors[1].step);
    for (size_t s = 0; s < plan->stage->nsteps; s++)
        term->plan.steps[s].runs = needs[s] && !for_left[s] && !term->plan.steps[s].runs;
}
