/* Recognising a thin product, and what its loops plan alike. */
#include "loops/common/thin.h"

#include "base/arithmetic.h"
#include "plan/cost.h"
#include "plan/dims.h"
#include "plan/sweeps.h"

enum {
    LEAST_ELEMENTS = 1 << 15, /* of a matrix that is worth a kernel of its own */
    MOST_INPUTS = 62          /* that a constant has bits for */
};

/* The multiplications in all the terms of a stage. */
typedef struct product_list {
    int count;
    int steps[CLBI_MAX_STAGE_REDUCTIONS * CLBI_MAX_TERM_PRODUCTS];
} product_list;

static bool has_repeats(const product_list *list)
{
    for (int i = 0; i < list->count; i++)
        for (int j = 0; j < i; j++)
            if (list->steps[i] == list->steps[j])
                return true;
    return false;
}

/* Whether the stage only stores what follows from sums of products, all of one float dtype. */
static bool find_sums(clbi_thin *thin, product_list *list, const clbi_stage *stage)
{
    if (!stage->inner || stage->nsweeps != 1 || stage->nreductions > CLBI_MAX_STAGE_REDUCTIONS)
        return false;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++) {
        if (step->kind == CLBI_STEP_STORE && !step->per_row)
            return false;
        if (step->kind != CLBI_STEP_REDUCE)
            continue;
        const int count = clbi_stage_find_products(list->steps + list->count, stage, step);
        const int64_t bytes = (int64_t)clb_dtype_size(step->dtype);
        if (count == 0 || !clbi_step_is_float_sum(step) ||
            (thin->sums > 0 && bytes != thin->sum_bytes))
            return false;
        list->count += count;
        thin->products = clbi_max(thin->products, count);
        thin->sum_bytes = bytes;
        thin->sums++;
    }
    return !has_repeats(list);
}

/* `shared` are the dimensions along which both factors move, as they do along a batch. */
static bool find_dims(clbi_thin *thin, const clbi_plan *plan, clbi_plan_dims shared)
{
    const int64_t *stride = plan->stride[thin->matrix];
    for (int d = 0; d < plan->kept; d++) {
        if (stride[d] == 0 && thin->line_dim >= 0)
            return false;
        if (stride[d] == 0)
            thin->line_dim = d;
        else if (thin->column_dim < 0 && !(shared >> d & 1))
            thin->column_dim = d;
    }
    if (thin->column_dim < 0)
        return false;
    thin->lines = thin->line_dim < 0 ? 1 : plan->size[thin->line_dim];
    thin->along_depth = stride[plan->kept] == 1;
    return thin->lines <= CLBI_FEW_LINES && (thin->along_depth || stride[thin->column_dim] == 1);
}

/* Whether, in every product, one factor serves all the columns and the other all the lines. */
static bool shares_factors(const clbi_thin *thin, const product_list *list, const clbi_plan *plan,
                           const clbi_plan_dims *moves)
{
    for (int i = 0; i < list->count; i++) {
        const uint16_t *factors = plan->stage->steps[list->steps[i]].operands;
        const int left = moves[factors[0]] >> thin->column_dim & 1;
        if (moves[factors[left]] >> thin->column_dim & 1 ||
            (thin->lines > 1 && moves[factors[!left]] >> thin->line_dim & 1))
            return false;
    }
    return true;
}

static bool loads_whole_vectors(const clbi_thin *thin, const clbi_plan *plan,
                                const clbi_plan_dims *moves)
{
    const int dim = thin->along_depth ? plan->kept : thin->column_dim;
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        if (!clbi_stage_step_of(plan->stage, k)->per_row &&
            clbi_plan_access_cost(plan, moves, k, dim) > CLBI_MAX_INTERLEAVED)
            return false;
    return true;
}

/* The windows of a convolution overlap, so they are a far smaller matrix than they seem. */
static bool is_large(const clbi_thin *thin, const clbi_stage *stage)
{
    clbi_layout region;
    int64_t first = 0, last = 0;
    clbi_stage_region(&region, stage, thin->matrix);
    const int64_t elements = clbi_stage_points(stage) / thin->lines;
    return elements * thin->sums * thin->products >= LEAST_ELEMENTS &&
           clbi_layout_span(&first, &last, &region) && last - first + 1 >= elements;
}

bool clbi_thin_find(clbi_thin *thin, const clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    product_list list = {0};
    *thin = (clbi_thin){.column_dim = -1, .line_dim = -1};
    if (stage->ninputs == 0 || stage->ninputs > MOST_INPUTS || !find_sums(thin, &list, stage))
        return false;
    thin->matrix = clbi_stage_largest_input(stage);
    clbi_plan_dims moves[CLBI_MAX_STAGE_STEPS];
    clbi_plan_find_moves(moves, plan);
    const uint16_t *factors = stage->steps[list.steps[0]].operands;
    return find_dims(thin, plan, moves[factors[0]] & moves[factors[1]]) && is_large(thin, stage) &&
           shares_factors(thin, &list, plan, moves) && loads_whole_vectors(thin, plan, moves);
}

void clbi_thin_orient(clbi_plan *plan, const clbi_thin *thin)
{
    if (thin->lines > 1)
        clbi_plan_move_dim(plan, thin->line_dim, 0);
    clbi_plan_move_dim(plan, thin->column_dim + (thin->column_dim < thin->line_dim), 0);
    plan->vector_dim = thin->along_depth ? plan->kept : 0;
    clbi_plan_set_vector_strides(plan);
}

/* A bit for each input that stands still along a dimension. */
static int64_t still_along(const clbi_plan *plan, int dim)
{
    int64_t still = 0;
    for (size_t k = 0; k < plan->stage->ninputs; k++)
        still |= (int64_t)(plan->stride[k][dim] == 0) << k;
    return still;
}

void clbi_thin_finish(clbi_plan *plan, const clbi_thin *thin, int64_t tile)
{
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
    clbi_plan_define(plan, "TILE", tile);
    clbi_plan_define(plan, "LINES", thin->lines);
    clbi_plan_define(plan, "STILL_ALONG_COLUMNS", still_along(plan, 0));
    clbi_plan_define(plan, "STILL_ALONG_LINES", thin->lines > 1 ? still_along(plan, 1) : 0);
    clbi_plan_define(plan, "STILL_ALONG_DEPTH", still_along(plan, plan->kept));
    if (thin->lines > 1)
        clbi_plan_cut(plan, 1, 1, thin->lines);
}

double clbi_thin_overhead(const clbi_plan *plan)
{
    clbi_thin thin = {0};
    product_list list = {0};
    (void)find_sums(&thin, &list, plan->stage);
    return -(double)clbi_stage_points(plan->stage) * list.count;
}
