/* Choosing the vectors, the tile and the parts of a contraction on a GPU. */
#include "loops/common/gpu_product.h"

#include "base/arithmetic.h"
#include "loops/common/contraction.h"
#include "loops/common/gpu.h"
#include "plan/dims.h"
#include "plan/sweeps.h"

#include <math.h>

/* Vectors */

/* Whether all the operands that the marked steps reach walk dimension d on from the one before. */
static bool runs_on(const clbi_plan *plan, const bool *needs, int d)
{
    for (size_t k = 0; k < plan->stage->noperands; k++)
        if (needs[plan->stage->operands[k].step] &&
            plan->stride[k][d] != plan->stride[k][d - 1] * plan->size[d - 1])
            return false;
    return true;
}

/* Whether all vectors along the group [first, end) are whole, and aligned in the operands of those
 * steps that are dense along it. Every output must be, and at least one operand. */
static bool is_aligned(const clbi_plan *plan, const bool *needs, int first, int end)
{
    int rest = first + 1;
    while (rest < end && runs_on(plan, needs, rest))
        rest++;
    if (plan->is_general || clbi_plan_count(plan, first, rest) % plan->width != 0)
        return false;
    bool has_dense = false;
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        const clbi_access *access = &plan->stage->operands[k];
        const bool is_dense = plan->stride[k][first] == 1;
        if (!needs[access->step] || clbi_access_is_position(access) ||
            (!is_dense && k < plan->stage->ninputs))
            continue;
        if (!is_dense || access->unaligned || access->offset % plan->width != 0 ||
            clbi_access_is_irregular(access))
            return false;
        for (int d = 0; d < plan->rank; d++)
            if ((d < first || d >= rest) && plan->size[d] > 1 && plan->stride[k][d] % plan->width)
                return false;
        has_dense = true;
    }
    return has_dense;
}

/* Returns the registers in which each element waits to be packed. */
static double lay_factor(clbi_plan *plan, int side, bool takes_halves)
{
    static const char *const names[][2] = {{"RIGHT_IS_ALIGNED", "RIGHT_IS_LOAD"},
                                           {"LEFT_IS_ALIGNED", "LEFT_IS_LOAD"}};
    const clbi_stage *stage = plan->stage;
    clbi_factor *factor = &plan->factors[side];
    bool needs[CLBI_MAX_STAGE_STEPS];
    clbi_stage_mark_needed(needs, stage, factor->step);
    const bool lies_deep = factor->vector_dim == plan->kept;
    factor->is_aligned =
        is_aligned(plan, needs, factor->vector_dim, lies_deep ? plan->rank : factor->end_dim);
    const bool is_deep = lies_deep == factor->is_aligned;
    factor->vector_dim = is_deep ? plan->kept : factor->first_dim;
    factor->scattered_end = factor->is_aligned ? 0 : is_deep ? plan->rank : factor->end_dim;
    if (factor->scattered_end == factor->vector_dim + 1)
        factor->scattered_end = 0;
    factor->entry = takes_halves ? stage->steps[factor->step].operands[0] : factor->step;
    const bool is_load = stage->steps[factor->entry].kind == CLBI_STEP_LOAD;
    clbi_plan_define(plan, names[side][0], factor->is_aligned);
    clbi_plan_define(plan, names[side][1], is_load);

    double registers = 0;
    for (size_t k = 0; k < stage->ninputs; k++) {
        const double words = (double)clbi_plan_element_bytes(plan, k) / 4;
        const int64_t stride = plan->stride[k][factor->vector_dim];
        if (!needs[stage->operands[k].step] || clbi_access_is_position(&stage->operands[k]))
            continue;
        if (factor->is_aligned && stride == 1)
            registers += is_load ? words : fmax(words, 1);
        else /* with its offset */
            registers += (fmax(words, 1) + 1 + plan->wide) /
                         (stride == 0 && !factor->scattered_end ? plan->width : 1);
    }
    return registers;
}

/* Its vectors are aligned, or else striped: see Note [coalescing]. */
static void lay_result(clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    bool needs[CLBI_MAX_STAGE_STEPS];
    for (size_t s = 0; s < stage->nsteps; s++)
        needs[s] = stage->steps[s].per_row;
    plan->vector_end = plan->factors[0].end_dim;
    plan->striped = !is_aligned(plan, needs, 0, plan->vector_end);
    for (size_t k = 0; k < stage->noperands; k++) {
        if (!needs[stage->operands[k].step])
            continue;
        plan->operands[k].aligned = !plan->striped && plan->stride[k][0] == 1;
        if (plan->striped &&
            (k >= stage->ninputs || clbi_plan_moves_in(plan, k, 0, plan->vector_end)))
            plan->operands[k].route = CLBI_ROUTE_SCATTERED;
    }
    clbi_plan_sweeps(plan, CLBI_RECOMPUTE);
}

/* Tiles */

enum { FEWEST_SUMS = 16 };

typedef struct chooser {
    const clbi_plan *plan;
    const clbi_product_config *config;
    const clbi_multiplier *multiplier;
    int64_t sum_bytes, entry_bytes;
    double registers[2]; /* from lay_factor */
} chooser;

typedef struct choice {
    clbi_product_tile tile;
    int64_t depth, parts;
    bool prefetches;
    double cycles;
} choice;

/* A panel may lie either way. */
static int64_t local_bytes(const chooser *c, const clbi_product_tile *t, int64_t depth)
{
    const int64_t width = c->multiplier->width;
    const int64_t entries = (t->columns + t->lines) * depth +
                            width * (clbi_max(t->columns, depth) + clbi_max(t->lines, depth));
    const int64_t flat_entries = (t->columns + t->lines + 2 * width) * depth;
    const int64_t slab = t->lines / t->down * (t->columns + width);
    return 2 * clbi_max((c->multiplier->takes_halves ? entries : flat_entries) * c->entry_bytes,
                        slab * c->sum_bytes);
}

/* Each sum has a total beside it, and what that has lost unless it is of a matrix product. */
static int64_t registers_for_sum(const chooser *c)
{
    const clbi_stage *stage = c->plan->stage;
    const clbi_step *term = &stage->steps[clbi_stage_reduction(stage)->operands[0]];
    return (term->code == CLBI_OP_TERM ? 2 : 3) * clbi_ceil_div(c->sum_bytes, 4);
}

/* The sums may have half of the registers, unless 64-bit offsets need those. */
static int64_t most_sums(const chooser *c)
{
    const clbi_target *target = c->plan->target;
    const int64_t room = target->registers / (c->plan->wide ? 4 : 2) / registers_for_sum(c);
    return target->is_plain ? FEWEST_SUMS : clbi_max(room, FEWEST_SUMS);
}

/* Whether a panel's loads have room beside the sums, and beside the multiplication if they are in
 * flight during that. */
static bool loads_fit(const chooser *c, const choice *way)
{
    enum { MOST_VECTORS = 8 /* see FOR_EACH_J */, MOST_REGISTERS = 32 };
    enum { FOR_ADDRESSES = 32, FOR_MULTIPLYING = 24 };
    const clbi_product_tile *t = &way->tile;
    const int64_t width = c->multiplier->width;
    const int64_t right = clbi_ceil_div(t->columns * way->depth, width * t->items);
    const int64_t left = clbi_ceil_div(t->lines * way->depth, width * t->items);
    const int64_t spare = c->plan->target->registers - FOR_ADDRESSES -
                          t->down * t->across * width * registers_for_sum(c);
    const int64_t room =
        way->prefetches ? clbi_min(spare - FOR_MULTIPLYING, MOST_REGISTERS) : spare;
    return clbi_max(right, left) <= MOST_VECTORS &&
           (double)width * ((double)right * c->registers[0] + (double)left * c->registers[1]) <=
               (double)room;
}

static bool find_deepest_panel(choice *way, const chooser *c)
{
    for (way->depth = c->config->depth; way->depth >= c->multiplier->least_depth; way->depth /= 2)
        if (local_bytes(c, &way->tile, way->depth) <= c->plan->target->local_memory_bytes &&
            loads_fit(c, way))
            return true;
    return false;
}

/* Where registers are short, it first gives a work-item fewer sums, and then gives up prefetching.
 */
static bool fit(choice *way, const chooser *c, int64_t columns, int64_t lines)
{
    const clbi_target *target = c->plan->target;
    const int64_t items = clbi_power_of_two_from(target->max_group_size / 2 + 1, c->config->items);
    *way = (choice){.tile = {.columns = columns, .lines = lines}, .prefetches = !target->is_plain};
    for (int64_t sums = most_sums(c); sums >= FEWEST_SUMS; sums /= 2) {
        if (!c->multiplier->share_out(&way->tile, target, items, sums) ||
            way->tile.items > target->max_group_size)
            return false;
        if (find_deepest_panel(way, c))
            return true;
    }
    way->prefetches = false;
    return find_deepest_panel(way, c);
}

/* The time of the busiest compute unit. The figures are typical of recent GPUs. */
static double estimate_cycles(const chooser *c, const choice *way)
{
    enum { CACHE_BYTES = 32, MEMORY_BYTES = 10, RESULTS = 16 }; /* in each cycle */
    enum { BUSY_ITEMS = 256, LATENCY = 600, LAUNCH = 4000 };
    const clbi_plan *plan = c->plan;
    const clbi_product_tile *t = &way->tile;
    const int64_t units = plan->target->compute_units;
    const int64_t tiles = clbi_contraction_tiles(plan, t->columns, t->lines);
    const double groups = ceil((double)tiles * (double)way->parts / (double)units);
    const double panels = (double)clbi_ceil_div(plan->work.depth, way->parts * way->depth);
    const double step = t->cycles * fmax(BUSY_ITEMS / (groups * (double)t->items), 1) +
                        (double)((t->columns + t->lines) * c->entry_bytes) / CACHE_BYTES;
    const double panel = groups * (double)way->depth * step;
    const double cycles = panels * (way->prefetches ? fmax(panel, LATENCY) : panel + LATENCY) +
                          groups * (double)(t->columns * t->lines) / RESULTS;
    const double partial_bytes =
        (double)clbi_plan_count(plan, 0, plan->kept) * (double)(way->parts * 2 * c->sum_bytes);
    return cycles + (way->parts > 1 ? LAUNCH + partial_bytes / (double)(units * MEMORY_BYTES) : 0);
}

static void try_parts(choice *best, const chooser *c, choice way)
{
    enum { LEAST_PART_DEPTH = 128 };
    const clbi_plan *plan = c->plan;
    way.parts = plan->may_split ? clbi_ceil_div(plan->work.depth, CLBI_MOST_PART_DEPTH) : 1;
    do {
        way.cycles = estimate_cycles(c, &way);
        *best = way.cycles < best->cycles ? way : *best;
        way.parts += clbi_ceil_div(way.parts, 4);
    } while (plan->may_split && way.parts * LEAST_PART_DEPTH <= plan->work.depth);
}

/* Small stages share the kernel of one tile. */
static choice choose_tile(const chooser *c, choice smallest)
{
    enum { GENERAL_TILE = 32 };
    const bool is_general = c->plan->is_general;
    const int64_t least = is_general ? GENERAL_TILE : CLBI_SMALLEST_TILE;
    choice best = {.cycles = INFINITY}, way;
    for (int64_t columns = is_general ? least : c->config->columns; columns >= least; columns /= 2)
        for (int64_t lines = is_general ? least : c->config->lines; lines >= least; lines /= 2)
            if (fit(&way, c, columns, lines))
                try_parts(&best, c, way);
    smallest.depth = c->multiplier->least_depth;
    smallest.prefetches = false;
    if (best.cycles == INFINITY) /* the factors need more registers than there are */
        try_parts(&best, c, smallest);
    return best;
}

bool clbi_gpu_plan_product(clbi_plan *plan, const clbi_product_config *config,
                           const clbi_multiplier *multiplier)
{
    const int64_t bytes = (int64_t)clb_dtype_size(clbi_stage_reduction(plan->stage)->dtype);
    chooser c = {plan, config, multiplier, bytes, multiplier->takes_halves ? 2 : bytes, {0, 0}};
    const clbi_product_unit unit = {.width = multiplier->width,
                                    .columns = multiplier->smallest_columns,
                                    .lines = multiplier->smallest_lines,
                                    .cost = 0.5};
    choice smallest;
    if (!fit(&smallest, &c, unit.columns, unit.lines) || !clbi_contraction_orient(plan, unit))
        return false;

    clbi_gpu_choose_indices(plan);
    for (int side = 0; side < 2; side++)
        c.registers[side] = lay_factor(plan, side, multiplier->takes_halves);
    lay_result(plan);
    const choice best = choose_tile(&c, smallest);
    clbi_plan_split(plan, best.parts, best.depth);
    clbi_gpu_choose_indices(plan); /* again, for the partial results */
    plan->work.tile[0] = best.tile.columns;
    plan->work.tile[1] = best.tile.lines;
    plan->work.count = clbi_contraction_tiles(plan, best.tile.columns, best.tile.lines);
    plan->groups = plan->work.count * plan->work.parts;
    plan->group_size = best.tile.items;
    clbi_plan_define(plan, "TILE_COLUMNS", best.tile.columns);
    clbi_plan_define(plan, "TILE_LINES", best.tile.lines);
    clbi_plan_define(plan, "PANEL_DEPTH", best.depth);
    clbi_plan_define(plan, "PREFETCHES", best.prefetches);
    clbi_plan_define(plan, "DOWN", best.tile.down);
    clbi_plan_define(plan, "ACROSS", best.tile.across);
    return true;
}
