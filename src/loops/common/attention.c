/* Finding what each step and each dimension of attention is for. */
#include "loops/common/attention.h"

#include "base/arithmetic.h"
#include "loops/common/hiding.h"
#include "plan/dims.h"
#include "plan/fragment.h"

#include <string.h>

enum { NONE = -1, COLUMN_DIM = 0, ROW_DIMS = 2, FEWEST_PLANE_DIMS = 2 };

/* Its members are steps, or NONE. */
typedef struct roles {
    int dots[CLBI_MAX_DOTS], left[CLBI_MAX_DOTS], right[CLBI_MAX_DOTS];
    int products[CLBI_MAX_PRODUCTS], weights[CLBI_MAX_PRODUCTS], values[CLBI_MAX_PRODUCTS];
    int top, sum, scores, powers;
    clbi_dims moves[CLBI_MAX_STAGE_STEPS]; /* the stage's dimensions along which each changes */
    bool has_dot[CLBI_MAX_STAGE_STEPS];
} roles;

static void find_moves(roles *r, const clbi_stage *stage)
{
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        r->moves[s] = 0;
        r->has_dot[s] = step->kind == CLBI_STEP_DOT;
        for (int d = 0; d < stage->rank && clbi_step_has_access(step); d++)
            r->moves[s] |= (clbi_dims)(stage->operands[step->code].stride[d] != 0) << d;
        for (int k = 0; k < step->noperands; k++) {
            r->moves[s] |= r->moves[step->operands[k]];
            r->has_dot[s] |= r->has_dot[step->operands[k]];
        }
    }
}

static void find_roles(roles *r, clbi_attention *a, const clbi_stage *stage)
{
    find_moves(r, stage);
    r->top = r->sum = r->scores = r->powers = NONE;
    for (int s = 0; s < (int)stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s], *terms = &stage->steps[step->operands[0]];
        if (step->kind == CLBI_STEP_DOT) {
            const int right = !clbi_dims_has(r->moves[terms->operands[0]], clbi_stage_keys(stage));
            r->dots[step->code] = s;
            r->left[step->code] = terms->operands[!right];
            r->right[step->code] = terms->operands[right];
            a->ndots++;
        } else if (clbi_step_is_product(stage, step)) {
            const int values = r->has_dot[terms->operands[0]];
            r->products[a->nproducts] = s;
            r->weights[a->nproducts] = terms->operands[!values];
            r->values[a->nproducts++] = terms->operands[values];
        } else if (step->kind == CLBI_STEP_REDUCE) {
            *(step->code == CLB_OP_ADD ? &r->sum : &r->top) = s;
            *(step->code == CLB_OP_ADD ? &r->powers : &r->scores) = step->operands[0];
        }
    }
}

/* The step that alone uses another, or NONE. */
static int only_user(const clbi_stage *stage, int used)
{
    int user = NONE, count = 0;
    for (int s = used + 1; s < (int)stage->nsteps; s++) {
        for (int k = 0; k < stage->steps[s].noperands; k++) {
            count += stage->steps[s].operands[k] == used;
            user = stage->steps[s].operands[k] == used ? s : user;
        }
    }
    return count == 1 ? user : NONE;
}

static clb_dtype find_narrowest(const clbi_stage *stage, const roles *r, const clbi_attention *a)
{
    const clbi_step *steps = stage->steps;
    const clb_dtype wide = steps[r->dots[0]].dtype;
    const int scaled = only_user(stage, r->products[0]);
    const int rounded = scaled == NONE ? NONE : only_user(stage, scaled);
    if (a->ndots > 1 || r->weights[0] != r->powers || rounded == NONE ||
        steps[scaled].kind != CLBI_STEP_OP || steps[scaled].code != CLB_OP_MUL ||
        steps[rounded].kind != CLBI_STEP_CAST || !clbi_dtype_is_half(steps[rounded].dtype))
        return wide;
    const int factors[] = {r->left[0], r->right[0], r->values[0]};
    for (size_t i = 0; i < CLBI_COUNT(factors); i++)
        if (steps[factors[i]].kind != CLBI_STEP_CAST ||
            clbi_step_key_dtype(stage, &steps[factors[i]]) != steps[rounded].dtype)
            return wide;
    return steps[rounded].dtype;
}

/* Dimensions */

static void append_dim(clbi_plan *plan, int dim)
{
    const clbi_stage *stage = plan->stage;
    plan->size[plan->rank] = dim == NONE ? 1 : stage->size[dim];
    for (size_t k = 0; k < stage->noperands; k++)
        plan->stride[k][plan->rank] = dim == NONE ? 0 : stage->operands[k].stride[dim];
    plan->rank++;
}

/* Rows share their keys and values, as the queries of a head do, and the heads of a group. Spare
 * dimensions let one query and one batch use the kernel for many. */
static void order_dims(clbi_plan *plan, const roles *r, const clbi_attention *a)
{
    const clbi_stage *stage = plan->stage;
    const int columns = clbi_stage_columns(stage);
    clbi_dims unshared = 0, left_over = 0;
    for (int j = 0; j < a->ndots; j++)
        unshared |= r->moves[r->right[j]];
    for (int p = 0; p < a->nproducts; p++)
        unshared |= r->moves[r->values[p]];

    plan->rank = 0;
    append_dim(plan, columns);
    for (int d = columns - 1; d >= 0; d--) {
        if (stage->size[d] > 1 && !clbi_dims_has(unshared, d) && plan->rank <= ROW_DIMS)
            append_dim(plan, d);
        else
            left_over |= (clbi_dims)(stage->size[d] > 1) << d;
    }
    while (plan->rank <= ROW_DIMS)
        append_dim(plan, NONE);
    for (int d = columns - 1; d >= 0; d--)
        if (clbi_dims_has(left_over, d))
            append_dim(plan, d);
    while (plan->rank <= ROW_DIMS + FEWEST_PLANE_DIMS)
        append_dim(plan, NONE);
    plan->kept = plan->rank;
    for (int d = clbi_stage_keys(stage); d < stage->rank; d++)
        append_dim(plan, d);
}

/* Fragments */

static void add_fragment(clbi_plan *plan, int outcome, int vector_dim, const bool *given)
{
    bool wanted[CLBI_MAX_STAGE_STEPS] = {false};
    if (outcome != NONE)
        wanted[outcome] = true;
    clbi_plan_add_fragment(plan, (clbi_fragment){outcome, vector_dim}, wanted, given);
}

/* Whether more of the loads behind a step are dense along the keys than along `dim`. */
static bool lies_along_keys(const clbi_plan *plan, int step, int dim)
{
    const clbi_stage *stage = plan->stage;
    bool needs[CLBI_MAX_STAGE_STEPS] = {false};
    needs[step] = true;
    clbi_stage_mark_operands(needs, stage);
    int votes = 0;
    for (size_t k = 0; k < stage->ninputs; k++)
        if (needs[stage->operands[k].step] && !clbi_access_is_position(&stage->operands[k]) &&
            plan->stride[k][dim] != 0)
            votes += (plan->stride[k][plan->kept] == 1) - (plan->stride[k][dim] == 1);
    return votes > 0;
}

static void add_factors(clbi_plan *plan, const roles *r, clbi_attention *a)
{
    int along_keys = 0;
    for (int j = 0; j < a->ndots; j++) {
        const int depth = plan->kept + 1 + j;
        along_keys |= lies_along_keys(plan, r->right[j], depth) << j;
        add_fragment(plan, r->left[j], depth, NULL);
        add_fragment(plan, r->right[j], along_keys >> j ? plan->kept : depth, NULL);
    }
    a->has_deep_keys = along_keys == 0;
    clbi_plan_define(plan, "ALONG_KEYS", along_keys);

    /* The weights of all products are computed together, and share their steps. */
    bool given[CLBI_MAX_STAGE_STEPS] = {false};
    if (r->powers != NONE)
        given[r->powers] = true;
    for (int p = 0; p < a->nproducts; p++) {
        add_fragment(plan, r->values[p], COLUMN_DIM, NULL);
        add_fragment(plan, r->weights[p], plan->kept, given);
        for (size_t s = 0; s < plan->stage->nsteps; s++)
            given[s] |= plan->steps[s].runs >> (plan->nfragments - 1) & 1;
    }
}

static void add_masks(clbi_plan *plan, const roles *r, const clbi_attention *a)
{
    bool wanted[CLBI_MAX_STAGE_STEPS] = {false};
    if (r->scores != NONE)
        clbi_find_hiding_masks(plan, 1, &r->scores, CLBI_IS_MINUS_INFINITY);
    else
        clbi_find_hiding_masks(plan, a->nproducts, r->weights, CLBI_IS_ZERO);
    bool hides = false;
    for (size_t s = 0; s < plan->stage->nsteps; s++)
        hides |= wanted[s] = plan->steps[s].hides != CLBI_HIDES_NOTHING;
    clbi_plan_add_fragment(plan, (clbi_fragment){NONE, plan->kept}, wanted, NULL);
    clbi_plan_define(plan, "HAS_MASKS_THAT_HIDE", hides);
}

static void add_stores(clbi_plan *plan, bool by_column)
{
    const clbi_stage *stage = plan->stage;
    bool wanted[CLBI_MAX_STAGE_STEPS] = {false};
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        wanted[stage->operands[k].step] = (plan->stride[k][COLUMN_DIM] != 0) == by_column;
    clbi_plan_add_fragment(plan, (clbi_fragment){NONE, COLUMN_DIM}, wanted, NULL);
}

static void define_constants(clbi_plan *plan, const roles *r, const clbi_attention *a)
{
    clbi_plan_define(plan, "DOTS", a->ndots);
    clbi_plan_define(plan, "PRODUCTS", a->nproducts);
    clbi_plan_define(plan, "FIRST_DEPTH", plan->size[plan->kept + 1]);
    clbi_plan_define(plan, "LAST_DEPTH", plan->size[plan->kept + a->ndots]);
    clbi_plan_define(plan, "COLUMNS", a->columns);
    clbi_plan_define(plan, "FIRST_DOT", r->dots[0]);
    clbi_plan_define(plan, "LAST_DOT", r->dots[a->ndots - 1]);
    clbi_plan_define(plan, "FIRST_PRODUCT", r->products[0]);
    clbi_plan_define(plan, "LAST_PRODUCT", r->products[a->nproducts - 1]);
    clbi_plan_define(plan, "SOFTMAX", r->top != NONE);
    if (r->top == NONE)
        return;
    clbi_plan_define(plan, "TOP", r->top);
    clbi_plan_define(plan, "SUM", r->sum);
    clbi_plan_define(plan, "POWERS", r->powers);
}

void clbi_attention_plan(clbi_attention *a, clbi_plan *plan)
{
    roles r = {0};
    *a = (clbi_attention){0};
    find_roles(&r, a, plan->stage);
    order_dims(plan, &r, a);
    a->columns = plan->size[COLUMN_DIM];
    a->rows = clbi_plan_count(plan, 1, 1 + ROW_DIMS);
    a->planes = clbi_plan_count(plan, 1 + ROW_DIMS, plan->kept);
    a->keys = plan->size[plan->kept];
    for (int j = 0; j < a->ndots; j++)
        a->depths += plan->size[plan->kept + 1 + j];
    a->bytes = (int64_t)clb_dtype_size(plan->stage->steps[r.dots[0]].dtype);
    a->narrowest = find_narrowest(plan->stage, &r, a);

    memset(plan->steps, 0, plan->stage->nsteps * sizeof *plan->steps);
    define_constants(plan, &r, a);
    add_factors(plan, &r, a);
    add_fragment(plan, r.scores, plan->kept, NULL);
    add_masks(plan, &r, a);
    add_stores(plan, true);
    add_stores(plan, false);
    plan->has_workspace = true;
}

/* Parts */

void clbi_attention_split(clbi_plan *plan, const clbi_attention *a, int64_t wanted,
                          int64_t tile_keys)
{
    clbi_work *work = &plan->work;
    work->depth = a->keys;
    work->part_depth = clbi_round_up(clbi_ceil_div(a->keys, clbi_max(wanted, 1)), tile_keys);
    work->parts = clbi_ceil_div(a->keys, work->part_depth);
    work->part_stride = a->planes * a->rows;

    /* A term is added plainly to its tile's sum, that to its part's, and that to the whole. */
    const int64_t additions = tile_keys + work->part_depth / tile_keys + work->parts;
    clbi_plan_define(plan, "COMPENSATED", additions > CLBI_PLAIN_TERMS);
    clbi_plan_define(plan, "PLAIN_TERMS", CLBI_PLAIN_TERMS);
    clbi_plan_define(plan, "KEYS", tile_keys);
    if (work->parts == 1)
        return;
    const int64_t vectors = a->nproducts * clbi_ceil_div(a->columns, plan->width) + 1;
    plan->nlaunches = 2;
    plan->temporary_bytes[plan->ntemporaries++] =
        (size_t)(work->parts * work->part_stride * vectors * plan->width * a->bytes);
}

/* Without parts the kernel leaves its workspace alone, and any buffer can stand for it. */
void clbi_attention_launch(clbi_launch *launch, const clbi_plan *plan, int nth)
{
    launch->buffers[launch->nbuffers++] =
        (uint8_t)(plan->ntemporaries > 0 ? plan->stage->noperands : plan->stage->ninputs);
    if (nth == 0)
        return;
    launch->work.depth = 0;
    launch->groups /= plan->work.parts;
}
