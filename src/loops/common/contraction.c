/* Choosing which way round to compute a contraction. */
#include "loops/common/contraction.h"

#include "base/arithmetic.h"
#include "plan/cost.h"
#include "plan/dims.h"
#include "plan/sweeps.h"

#include <math.h>

/* Costs are in instructions for each vector, roughly. */
enum { TRANSPOSING = 6, PACKING = 2, STORING = 4, TILE_START = 1000, TYPICAL_COLUMNS = 128 };

typedef struct finder {
    const clbi_plan *plan;
    clbi_product_unit unit;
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

static bool is_own(const finder *f, int factor, int dim)
{
    return (f->moves[f->factors[factor]] & ~f->moves[f->factors[!factor]]) >> dim & 1;
}

/* The cost of one element of a factor, if its vectors lie along `dim`. */
static double packing_cost(const finder *f, int factor, int dim, bool is_transposed)
{
    const clbi_plan *plan = f->plan;
    const int64_t size = clbi_plan_planned_size(plan, dim);
    double whole = PACKING + (is_transposed && plan->target->cpu_loops ? TRANSPOSING : 0);
    double partial = whole;
    for (size_t k = 0; k < plan->stage->ninputs; k++) {
        if (!f->needs[factor][plan->stage->operands[k].step])
            continue;
        whole += clbi_plan_access_cost(plan, f->moves, k, dim);
        partial += clbi_plan_partial_access_cost(plan, f->moves, k, dim);
    }
    const int64_t vectors = size / plan->width;
    return ((double)vectors * whole + (size % plan->width ? partial : 0)) / (double)size;
}

static double padding(int64_t size, int64_t multiple)
{
    return (double)clbi_round_up(size, multiple) / (double)size;
}

static void weigh(way *w, const finder *f)
{
    const clbi_plan *plan = f->plan;
    const double width = plan->width;
    const int64_t columns = clbi_plan_planned_size(plan, w->own[0]);
    const int64_t lines = clbi_plan_planned_size(plan, w->own[1]);
    const double depth = (double)clbi_plan_planned_size(plan, plan->kept) *
                         (double)clbi_plan_count(plan, plan->kept + 1, plan->rank);
    w->cost = padding(columns, f->unit.columns) * padding(lines, f->unit.lines) * f->unit.cost;
    w->cost = w->cost * (f->term_time + 1) / 2 / width +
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
        const double access = columns < plan->width
                                  ? clbi_plan_partial_access_cost(plan, f->moves, k, w->own[0])
                                  : clbi_plan_access_cost(plan, f->moves, k, w->own[0]);
        w->cost += (STORING + access) / width / depth * padding(columns, plan->width);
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
    return 2 * fmin(clbi_plan_point_cost(plan, 0, plan->size[0], false),
                    clbi_plan_point_cost(plan, plan->kept, plan->size[plan->kept], false));
}

static void take_way(clbi_plan *plan, const way *best, const finder *f)
{
    clbi_plan_move_dim(plan, best->own[1], 0);
    clbi_plan_move_dim(plan, best->own[0] + (best->own[0] < best->own[1]), 0);
    for (int side = 0; side < 2; side++)
        plan->factors[side] = (clbi_factor){f->factors[best->factor[side]],
                                            best->along_depth[side] ? plan->kept : side};
    plan->is_contraction = true;
    plan->work.depth = clbi_plan_count(plan, plan->kept, plan->rank);
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);

    enum { PLAIN_TERMS_OF_A_SUM = 32 };
    const clbi_stage *stage = plan->stage;
    const clbi_step *term = &stage->steps[clbi_stage_reduction(stage)->operands[0]];
    const bool is_product = term->code == CLBI_OP_TERM;
    const bool multiplies_factors =
        term->operands[0] == f->factors[0] && term->operands[1] == f->factors[1];
    clbi_plan_define(plan, "IS_MATRIX_PRODUCT", is_product);
    clbi_plan_define(plan, "FUSES_PRODUCT", is_product && multiplies_factors);
    clbi_plan_define(plan, "PLAIN_TERMS", is_product ? CLBI_PLAIN_TERMS : PLAIN_TERMS_OF_A_SUM);
    clbi_plan_define(plan, "RIGHT_VECTOR_DIM", plan->factors[0].vector_dim);
    clbi_plan_define(plan, "LEFT_VECTOR_DIM", plan->factors[1].vector_dim);
}

bool clbi_contraction_orient(clbi_plan *plan, clbi_product_unit unit)
{
    finder f = {.plan = plan, .unit = unit};
    if (!clbi_stage_find_factors(f.factors, &f.term_time, plan->stage))
        return false;
    clbi_plan_find_moves(f.moves, plan);
    for (int factor = 0; factor < 2; factor++)
        clbi_stage_mark_needed(f.needs[factor], plan->stage, f.factors[factor]);

    const double otherwise = cost_otherwise(plan);
    plan->width = unit.width;
    const way best = find_best_way(&f);
    if (best.cost == INFINITY || (best.cost > otherwise && !plan->is_general))
        return false;
    way actual = best;
    const bool is_general = plan->is_general;
    plan->is_general = false; /* for its cost at the true sizes */
    weigh(&actual, &f);
    plan->is_general = is_general;
    plan->cost = actual.cost;
    take_way(plan, &best, &f);
    return true;
}

void clbi_contraction_cut(clbi_plan *plan, int64_t columns, int64_t lines)
{
    clbi_plan_cut(plan, 0, 0, columns);
    clbi_plan_cut(plan, 1, 1, lines);
    plan->work.count = clbi_plan_count(plan, 0, plan->kept);
}
