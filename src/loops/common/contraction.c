/* Choosing which way round to compute a contraction. */
#include "loops/common/contraction.h"

#include "base/arithmetic.h"
#include "plan/cost.h"
#include "plan/dims.h"
#include "plan/sweeps.h"

#include <math.h>

/* Costs are in instructions for each vector, roughly. */
enum { TRANSPOSING = 6, PACKING = 2, STORING = 4, TILE_START = 1000, TYPICAL_COLUMNS = 128 };
enum { FAR_STRIDE = 16 };

/* The factors are sides 0 and 1, with the columns and the lines as their own groups. */
enum { COLUMNS, LINES, DEPTH, RESULT = 2 };

typedef struct finder {
    const clbi_plan *plan;
    clbi_product_unit unit;
    int factors[2];
    int term_time; /* from the factors to a term */
    clbi_plan_dims moves[CLBI_MAX_STAGE_STEPS];
    bool needs[3][CLBI_MAX_STAGE_STEPS]; /* whether each factor, and the result, needs the step */
} finder;

typedef struct group {
    int count;
    int dims[CLBI_PLAN_MAX_RANK]; /* the fastest first */
} group;

/* One way to compute a contraction. */
typedef struct way {
    int user[3]; /* for each side and the result, its place in the finder's `needs` */
    group groups[3];
    int along[3]; /* for each side and the result, the group along which its vectors lie */
    bool is_left_in_place;
    double factor_cost[2];
    double cost; /* for each point */
} way;

static bool is_own(const finder *f, int factor, int dim)
{
    return (f->moves[f->factors[factor]] & ~f->moves[f->factors[!factor]]) >> dim & 1;
}

static group own_group(const finder *f, int factor, int first)
{
    group g = {1, {first}};
    for (int d = 0; d < f->plan->kept; d++)
        if (d != first && is_own(f, factor, d))
            g.dims[g.count++] = d;
    return g;
}

/* In the first `count` dimensions. The bound is for general plans. */
static int64_t planned_points(const clbi_plan *plan, const group *g, int count)
{
    double points = 1;
    for (int i = 0; i < count; i++)
        points *= (double)clbi_plan_planned_size(plan, g->dims[i]);
    return (int64_t)fmin(points, 0x1p60);
}

static bool uses(const finder *f, int user, size_t operand)
{
    return f->needs[user][f->plan->stage->operands[operand].step];
}

/* How many of a group's dimensions make a stretch. */
static int stretch_rank(const finder *f, int user, const group *g)
{
    const clbi_plan *plan = f->plan;
    for (int i = 1; i < g->count; i++) {
        const int before = g->dims[i - 1];
        for (size_t k = 0; k < plan->stage->noperands; k++)
            if (uses(f, user, k) &&
                plan->stride[k][g->dims[i]] != plan->stride[k][before] * plan->size[before])
                return i;
    }
    return g->count;
}

/* The cost of one element of a factor or the result, if its vectors lie along a group. */
static double element_cost(const finder *f, int user, const group *g, bool is_transposed)
{
    const clbi_plan *plan = f->plan;
    const int64_t size = planned_points(plan, g, stretch_rank(f, user, g));
    double whole = user == RESULT ? STORING : PACKING, partial = whole;
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        if (!uses(f, user, k))
            continue;
        /* Each element would take a cache line, and those may all compete for one set. */
        const bool is_far =
            plan->target->cpu_loops && clbi_magnitude(plan->stride[k][g->dims[0]]) > FAR_STRIDE;
        const double more = is_far ? 2 * plan->width : 0;
        whole += clbi_plan_access_cost(plan, f->moves, k, g->dims[0]) + more;
        partial += clbi_plan_partial_access_cost(plan, f->moves, k, g->dims[0]) + more;
    }
    const int64_t vectors = size / plan->width;
    return ((double)vectors * whole + (size % plan->width ? partial : 0)) / (double)size +
           (is_transposed && plan->target->cpu_loops ? (double)TRANSPOSING / plan->width : 0);
}

/* Lays the vectors of a side along the cheaper of two groups, and returns an element's cost. */
static double choose_vectors(way *w, const finder *f, int side, int plain, int transposed)
{
    const double as_is = element_cost(f, w->user[side], &w->groups[plain], false);
    const double turned = side == RESULT && !f->unit.turns_result
                              ? INFINITY
                              : element_cost(f, w->user[side], &w->groups[transposed], true);
    w->along[side] = turned < as_is ? transposed : plain;
    return fmin(as_is, turned);
}

/* A matrix that lies across the depth would take a cache line for each few terms. */
static bool suits_reading_in_place(const way *w, const finder *f)
{
    const clbi_step *left = &f->plan->stage->steps[f->factors[w->user[LINES]]];
    return f->unit.reads_in_place && left->kind == CLBI_STEP_LOAD && left->noperands == 0 &&
           (w->along[LINES] == DEPTH || w->groups[DEPTH].count > 1);
}

static double padding(int64_t size, int64_t multiple)
{
    return (double)clbi_round_up(size, multiple) / (double)size;
}

static void weigh(way *w, const finder *f)
{
    const clbi_plan *plan = f->plan;
    int64_t points[3];
    for (int g = 0; g < 3; g++)
        points[g] = planned_points(plan, &w->groups[g], w->groups[g].count);
    const int64_t columns = points[COLUMNS], lines = points[LINES];
    const double depth = (double)points[DEPTH];
    w->cost = padding(columns, f->unit.columns) * padding(lines, f->unit.lines) * f->unit.cost;
    w->cost = w->cost * (f->term_time + 1) / 2 / plan->width +
              TILE_START / ((double)columns * (double)lines * depth);

    w->factor_cost[COLUMNS] = choose_vectors(w, f, COLUMNS, COLUMNS, DEPTH);
    w->factor_cost[LINES] = choose_vectors(w, f, LINES, DEPTH, LINES);
    w->is_left_in_place = suits_reading_in_place(w, f);
    if (w->is_left_in_place)
        w->factor_cost[LINES] = 1.0 / plan->width;
    /* A GPU packs both factors again for each tile. */
    const int64_t right_uses = plan->target->cpu_loops ? lines : clbi_min(lines, TYPICAL_COLUMNS);
    w->cost += w->factor_cost[COLUMNS] / (double)right_uses +
               w->factor_cost[LINES] / (double)clbi_min(columns, TYPICAL_COLUMNS);
    w->cost += choose_vectors(w, f, RESULT, COLUMNS, LINES) / depth;
}

static way find_best_way(const finder *f)
{
    way best = {.cost = INFINITY};
    group depth = {0};
    for (int d = f->plan->kept; d < f->plan->rank; d++)
        depth.dims[depth.count++] = d;
    for (int right = 0; right < 2; right++) {
        for (int columns = 0; columns < f->plan->kept; columns++) {
            for (int lines = 0; lines < f->plan->kept && is_own(f, right, columns); lines++) {
                if (!is_own(f, !right, lines))
                    continue;
                way w = {
                    .user = {right, !right, RESULT},
                    .groups = {own_group(f, right, columns), own_group(f, !right, lines), depth}};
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

/* Puts the columns first, and then the lines. */
static void move_groups(clbi_plan *plan, const way *w)
{
    int placed = 0, order[CLBI_PLAN_MAX_RANK];
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < w->groups[side].count; i++, placed++) {
            int now = order[placed] = w->groups[side].dims[i];
            for (int earlier = 0; earlier < placed; earlier++)
                now += order[earlier] > order[placed];
            clbi_plan_move_dim(plan, now, placed);
        }
    }
}

static void take_way(clbi_plan *plan, const way *w, const finder *f)
{
    static const char *const names[][2] = {{"RIGHT_VECTOR_DIM", "RIGHT_STRETCH_END"},
                                           {"LEFT_VECTOR_DIM", "LEFT_STRETCH_END"},
                                           {"RESULT_VECTOR_DIM", "RESULT_STRETCH_END"}};
    const int first[] = {0, w->groups[COLUMNS].count, plan->kept};
    for (int side = 0; side < 3; side++) {
        const int along = w->along[side];
        clbi_plan_define(plan, names[side][0], first[along]);
        clbi_plan_define(plan, names[side][1],
                         first[along] + stretch_rank(f, w->user[side], &w->groups[along]));
    }
    move_groups(plan, w);
    for (int side = 0; side < 2; side++) {
        const int end = first[side] + w->groups[side].count;
        plan->factors[side] = (clbi_factor){.step = f->factors[w->user[side]],
                                            .first_dim = first[side],
                                            .end_dim = end,
                                            .cost = w->factor_cost[side],
                                            .vector_dim = first[w->along[side]],
                                            .is_in_place = side == LINES && w->is_left_in_place};
        plan->work.extent[side] = clbi_plan_count(plan, first[side], end);
        clbi_plan_define(plan, side == COLUMNS ? "COLUMN_END" : "LINE_END", end);
    }
    plan->row_vector_dim = first[w->along[RESULT]];
    plan->is_contraction = true;
    plan->work.depth = clbi_plan_count(plan, plan->kept, plan->rank);
    clbi_plan_set_vector_strides(plan);
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
}

static void define_terms(clbi_plan *plan, const finder *f)
{
    enum { PLAIN_TERMS_OF_A_SUM = 32 };
    const clbi_stage *stage = plan->stage;
    const clbi_step *term = &stage->steps[clbi_stage_reduction(stage)->operands[0]];
    const bool is_product = term->code == CLBI_OP_TERM;
    const bool multiplies_factors =
        term->operands[0] == f->factors[0] && term->operands[1] == f->factors[1];
    clbi_plan_define(plan, "IS_MATRIX_PRODUCT", is_product);
    clbi_plan_define(plan, "FUSES_PRODUCT", is_product && multiplies_factors);
    clbi_plan_define(plan, "PLAIN_TERMS", is_product ? CLBI_PLAIN_TERMS : PLAIN_TERMS_OF_A_SUM);
}

bool clbi_contraction_orient(clbi_plan *plan, clbi_product_unit unit)
{
    finder f = {.plan = plan, .unit = unit};
    if (!clbi_stage_find_factors(f.factors, &f.term_time, plan->stage))
        return false;
    clbi_plan_find_moves(f.moves, plan);
    for (int factor = 0; factor < 2; factor++)
        clbi_stage_mark_needed(f.needs[factor], plan->stage, f.factors[factor]);
    for (size_t s = 0; s < plan->stage->nsteps; s++)
        f.needs[RESULT][s] = plan->stage->steps[s].per_row;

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
    define_terms(plan, &f);
    return true;
}

int64_t clbi_contraction_tiles(const clbi_plan *plan, int64_t columns, int64_t lines)
{
    return clbi_ceil_div(plan->work.extent[0], columns) *
           clbi_ceil_div(plan->work.extent[1], lines) *
           clbi_plan_count(plan, plan->factors[1].end_dim, plan->kept);
}
