/* Questions about a finished stage. */
#include "schedule/stage.h"

#include "base/arithmetic.h"
#include "base/memory.h"

void clbi_stage_destroy(clbi_stage *stage)
{
    clbi_free(stage->steps);
    clbi_free(stage->numbers);
    clbi_free(stage->operands);
    *stage = (clbi_stage){0};
}

int64_t clbi_stage_count(const clbi_stage *stage, clbi_dims dims)
{
    int64_t count = 1;
    for (int d = 0; d < stage->rank; d++)
        count *= clbi_dims_has(dims, d) ? stage->size[d] : 1;
    return count;
}

int64_t clbi_stage_points(const clbi_stage *stage)
{
    if (!stage->attends)
        return clbi_stage_count(stage, clbi_dims_all(stage->rank));
    const int64_t *last = stage->size + clbi_stage_columns(stage);
    const int64_t scores =
        clbi_stage_count(stage, clbi_dims_all(clbi_stage_columns(stage))) * last[1];
    int64_t terms = INT64_MAX;
    return clbi_checked_mul(&terms, scores, last[0] + last[2] + last[3]) ? terms : INT64_MAX;
}

void clbi_stage_region(clbi_layout *region, const clbi_stage *stage, size_t operand)
{
    const clbi_access *access = &stage->operands[operand];
    region->offset = access->offset + access->span_start;
    if (clbi_access_is_irregular(access)) {
        region->shape.rank = 1;
        region->shape.size[0] = access->span;
        region->stride[0] = 1;
        return;
    }
    region->shape.rank = stage->rank;
    for (int d = 0; d < stage->rank; d++) {
        region->shape.size[d] = stage->size[d];
        region->stride[d] = access->stride[d];
    }
}

int64_t clbi_stage_footprint(const clbi_stage *stage, size_t operand)
{
    clbi_layout region;
    clbi_stage_region(&region, stage, operand);
    int64_t count = 1;
    for (int d = 0; d < region.shape.rank; d++)
        count *= region.stride[d] != 0 ? region.shape.size[d] : 1;
    const clbi_dims walked = clbi_stage_step_of(stage, operand)->per_row ? ~stage->inner : ~0U;
    return clbi_min(count, clbi_stage_count(stage, walked));
}

size_t clbi_stage_largest_input(const clbi_stage *stage)
{
    size_t largest = 0;
    for (size_t k = 1; k < stage->ninputs; k++)
        if (clbi_stage_footprint(stage, k) > clbi_stage_footprint(stage, largest))
            largest = k;
    return largest;
}

/* Several work-items may read what belongs to a whole row, so that must not change under them. */
bool clbi_stage_may_replace_input(const clbi_stage *stage, size_t output)
{
    return !clbi_stage_step_of(stage, output)->per_row &&
           !clbi_access_is_irregular(&stage->operands[output]);
}

/* Whether each element of an output lies just before that of the next output. */
static bool adjoins_next(const clbi_stage *stage, size_t output)
{
    if (output < stage->ninputs || output + 1 >= stage->noperands || stage->inner || stage->ordered)
        return false;
    const clbi_access *first = &stage->operands[output], *second = first + 1;
    bool adjoins = first->slot == second->slot && first->offset + 1 == second->offset &&
                   !clbi_access_is_irregular(first) && !clbi_access_is_irregular(second);
    for (int d = 0; d < stage->rank; d++)
        adjoins &= first->stride[d] == second->stride[d];
    return adjoins;
}

int clbi_stage_adjoining_outputs(size_t *first, const clbi_stage *stage, size_t output)
{
    *first = output;
    while (*first > 0 && adjoins_next(stage, *first - 1))
        --*first;
    while (adjoins_next(stage, output))
        output++;
    return (int)(output - *first) + 1;
}

bool clbi_stage_is_plain(const clbi_stage *stage)
{
    if (!stage->inner)
        return !stage->ordered;
    const clbi_step *store = &stage->steps[stage->nsteps - 1];
    return stage->nreductions == 1 && stage->noperands == stage->ninputs + 1 && store->per_row &&
           stage->steps[store->operands[0]].kind == CLBI_STEP_REDUCE;
}

static bool is_op(const clbi_step *step, clbi_op op)
{
    return step->kind == CLBI_STEP_OP && step->code == op;
}

int clbi_stage_find_products(int products[CLBI_MAX_TERM_PRODUCTS], const clbi_stage *stage,
                             const clbi_step *total)
{
    if (total->kind != CLBI_STEP_REDUCE || total->code != CLB_OP_ADD)
        return 0;
    int count = 1;
    products[0] = total->operands[0];
    for (int i = 0; i < count; i++) {
        while (is_op(&stage->steps[products[i]], CLB_OP_ADD) && count < CLBI_MAX_TERM_PRODUCTS) {
            products[count++] = stage->steps[products[i]].operands[1];
            products[i] = stage->steps[products[i]].operands[0];
        }
        if (!is_op(&stage->steps[products[i]], CLBI_OP_TERM))
            return 0;
    }
    return count;
}

bool clbi_stage_scans_sequentially(const clbi_stage *stage)
{
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        if (step->kind == CLBI_STEP_SCAN && step->code == CLB_OP_MUL &&
            clbi_dtype_kind(step->dtype) == CLBI_KIND_FLOAT)
            return true;
    return false;
}

size_t clbi_stage_find_bins(const clbi_stage *stage)
{
    size_t k = stage->ninputs;
    while (k < stage->noperands && !stage->operands[k].accumulates)
        k++;
    return k;
}

bool clbi_stage_sorts(const clbi_stage *stage)
{
    return stage->ordered && stage->steps[stage->nsteps - 2].kind == CLBI_STEP_SORT;
}

bool clbi_stage_selects(const clbi_stage *stage)
{
    return clbi_stage_sorts(stage) && clbi_access_is_irregular(&stage->operands[stage->ninputs]);
}

int64_t clbi_stage_sorted_places(const clbi_stage *stage)
{
    return clbi_stage_footprint(stage, stage->ninputs) / clbi_stage_count(stage, ~stage->ordered);
}

bool clbi_step_is_product(const clbi_stage *stage, const clbi_step *step)
{
    const clbi_step *terms = &stage->steps[step->operands[0]];
    return step->kind == CLBI_STEP_REDUCE && terms->kind == CLBI_STEP_OP &&
           terms->code == CLBI_OP_TERM;
}

int clbi_stage_count_products(const clbi_stage *stage)
{
    int count = 0;
    for (size_t s = 0; s < stage->nsteps; s++)
        count += clbi_step_is_product(stage, &stage->steps[s]);
    return count;
}

bool clbi_stage_uses_dtype(const clbi_stage *stage, clb_dtype dtype)
{
    for (size_t s = 0; s < stage->nsteps; s++)
        if (stage->steps[s].dtype == dtype)
            return true;
    return false;
}

void clbi_stage_mark_operands(bool *marked, const clbi_stage *stage)
{
    for (size_t s = stage->nsteps; s-- > 0;)
        for (int k = 0; marked[s] && k < stage->steps[s].noperands; k++)
            marked[stage->steps[s].operands[k]] = true;
}
