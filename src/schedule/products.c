/* Finding the dimension along which to unroll a product. */
#include "schedule/products.h"

#include "base/arithmetic.h"
#include "schedule/unroll.h"

bool clbi_stage_is_thin_product(const clbi_stage *stage)
{
    if (!stage->inner || stage->attends || stage->nsweeps != 1 || stage->ninputs == 0)
        return false;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++) {
        int products[CLBI_MAX_TERM_PRODUCTS];
        if (step->kind == CLBI_STEP_REDUCE && !clbi_stage_find_products(products, stage, step))
            return false;
    }
    const int64_t elements = clbi_stage_footprint(stage, clbi_stage_largest_input(stage));
    return clbi_stage_points(stage) / elements <= (int64_t)CLBI_FEW_LINES * CLBI_MOST_PIECES;
}

/* Packed weights */

static clbi_dims dims_of(const clbi_stage *stage, size_t operand)
{
    clbi_dims dims = 0;
    for (int d = 0; d < stage->rank; d++)
        dims |= (clbi_dims)(stage->operands[operand].stride[d] != 0) << d;
    return dims;
}

/* The dimensions along which the factors move that are computed from an input. */
static clbi_dims dims_of_factors(const clbi_stage *stage, size_t input)
{
    clbi_dims moves[CLBI_MAX_STAGE_STEPS], found = 0;
    bool depends[CLBI_MAX_STAGE_STEPS];
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        const bool is_product = step->kind == CLBI_STEP_OP && step->code == CLBI_OP_TERM;
        moves[s] = clbi_step_has_access(step) ? dims_of(stage, step->code) : 0;
        depends[s] = s == stage->operands[input].step;
        for (int k = 0; k < step->noperands; k++) {
            const int operand = step->operands[k];
            moves[s] |= moves[operand];
            depends[s] |= depends[operand];
            found |= is_product && depends[operand] ? moves[operand] : 0;
        }
    }
    return found;
}

static bool has_masked_load(const clbi_stage *stage, int slot)
{
    for (size_t k = 0; k < stage->ninputs; k++)
        if (stage->operands[k].slot == slot && clbi_stage_step_of(stage, k)->masked)
            return true;
    return false;
}

/* The dimensions along which the stage's masks may change. */
static clbi_dims dims_of_positions(const clbi_stage *stage)
{
    clbi_dims dims = 0;
    for (size_t k = 0; k < stage->ninputs; k++)
        dims |= clbi_access_is_position(&stage->operands[k]) ? dims_of(stage, k) : 0;
    return dims;
}

/* The weights in one element lie along a dimension in which that element stays where it is or,
 * after a `cat`, in which a mask tells them apart. */
clb_status clbi_unpack_weights(clbi_stage *unpacked, clbi_builder *builder, const clbi_stage *stage)
{
    *unpacked = (clbi_stage){0};
    if (!clbi_stage_is_thin_product(stage))
        return CLB_OK;
    const size_t matrix = clbi_stage_largest_input(stage);
    const int slot = stage->operands[matrix].slot;
    const clbi_dims repeating = dims_of_factors(stage, matrix) & ~dims_of(stage, matrix);
    const clbi_dims masking = has_masked_load(stage, slot) ? dims_of_positions(stage) : 0;
    for (int d = stage->rank - 1; d >= 0; d--) {
        for (int pieces = 2; pieces <= CLBI_MOST_PIECES; pieces++) {
            if (!(clbi_dims_has(repeating, d) && stage->size[d] == pieces) &&
                !(clbi_dims_has(masking, d) && stage->size[d] % pieces == 0))
                continue;
            CLB_TRY(clbi_stage_unroll(unpacked, builder, stage, d, pieces));
            if (unpacked->nsteps > 0 && !has_masked_load(unpacked, slot))
                return CLB_OK;
            clbi_stage_destroy(unpacked);
        }
    }
    return CLB_OK;
}

/* Shared factors */

/* The kept dimensions along which a left factor stands still. */
static clbi_dims columns_for(const clbi_stage *stage, size_t factor)
{
    return clbi_dims_all(stage->rank) & ~stage->inner & ~dims_of(stage, factor);
}

static bool is_left_factor(const clbi_stage *stage, size_t k)
{
    return !clbi_access_is_position(&stage->operands[k]) &&
           (dims_of(stage, k) & stage->inner) != 0 &&
           clbi_stage_count(stage, columns_for(stage, k)) > CLBI_FEW_LINES;
}

/* How many elements of a left factor each column reads. */
static int64_t points_for_column(const clbi_stage *stage, size_t factor)
{
    return clbi_stage_points(stage) / clbi_stage_count(stage, columns_for(stage, factor));
}

bool clbi_find_shared_factor(size_t inputs[2], const clbi_stage *const stages[2])
{
    if (!clbi_stage_is_thin_product(stages[0]) || !clbi_stage_is_thin_product(stages[1]))
        return false;
    int64_t largest = 0;
    for (size_t i = 0; i < stages[0]->ninputs; i++) {
        for (size_t j = 0; j < stages[1]->ninputs; j++) {
            const clbi_access *a = &stages[0]->operands[i], *b = &stages[1]->operands[j];
            if (a->slot != b->slot || a->offset != b->offset || !is_left_factor(stages[0], i) ||
                !is_left_factor(stages[1], j) || clbi_stage_footprint(stages[0], i) <= largest ||
                points_for_column(stages[0], i) != points_for_column(stages[1], j))
                continue;
            largest = clbi_stage_footprint(stages[0], i);
            inputs[0] = i;
            inputs[1] = j;
        }
    }
    return largest > 0;
}

clb_status clbi_narrow_product(clbi_stage *narrowed, clbi_builder *builder, const clbi_stage *stage,
                               size_t factor, const clbi_stage *other)
{
    *narrowed = (clbi_stage){0};
    const int64_t points = clbi_stage_points(stage);
    const int64_t pieces = points / clbi_gcd(points, clbi_stage_points(other));
    for (int d = 0; d < stage->rank && pieces > 1 && pieces <= CLBI_MOST_PIECES; d++)
        if (clbi_dims_has(columns_for(stage, factor), d) && stage->size[d] % pieces == 0)
            return clbi_stage_unroll(narrowed, builder, stage, d, (int)pieces);
    return CLB_OK;
}
