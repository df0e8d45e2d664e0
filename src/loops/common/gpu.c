/* The size of a GPU's work-groups, of its batches of loads and of its indices. */
#include "loops/common/gpu.h"

#include "base/arithmetic.h"
#include "plan/dims.h"
#include "schedule/cost.h"

void clbi_gpu_size_group(clbi_plan *plan, int64_t wanted, int64_t bytes_for_item)
{
    const clbi_target *target = plan->target;
    while (wanted > 1 && (wanted > target->max_group_size ||
                          wanted * bytes_for_item > target->local_memory_bytes))
        wanted /= 2;
    plan->group_size = wanted;
}

int64_t clbi_gpu_batch(const clbi_plan *plan, int64_t wanted)
{
    enum { BYTES_IN_FLIGHT = 192 };
    const clbi_stage *stage = plan->stage;
    int64_t most_bytes = 0;
    for (int sweep = 0; sweep < plan->nsweeps; sweep++) {
        int64_t bytes = 0;
        for (size_t s = 0; s < stage->nsteps; s++) {
            const clbi_step *step = &stage->steps[s];
            if (step->kind != CLBI_STEP_LOAD || step->per_row ||
                !(plan->steps[s].runs >> sweep & 1))
                continue;
            /* Elements that are loaded one by one take a register each, and one for the offset. */
            const int64_t size = (int64_t)clb_dtype_size(step->dtype);
            const int64_t each = plan->operands[step->code].aligned ? size : clbi_max(size, 4) + 4;
            bytes += plan->steps[s].uniform ? size : plan->width * each;
        }
        most_bytes = clbi_max(most_bytes, bytes);
    }
    /* GPUs compute with 64-bit integers in pairs of registers, and divide them in long routines. */
    bool has_long_integers = plan->wide;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        has_long_integers |=
            step->kind == CLBI_STEP_OP && !step->per_row && step->dtype == CLB_INT64;
    if (has_long_integers)
        wanted = plan->striped ? 1 : clbi_min(wanted, 2);
    const int64_t code_size = clbi_stage_code_size(stage);
    while (wanted > 1 && (plan->target->is_plain || wanted * most_bytes > BYTES_IN_FLIGHT ||
                          wanted * code_size > CLBI_MAX_CODE_SIZE))
        wanted /= 2;
    return wanted;
}

void clbi_gpu_use_matrix_unit(clbi_plan *plan, clb_dtype dtype)
{
    clbi_constant constants[CLBI_UNIT_CONSTANTS];
    plan->uses_matrix_unit = true;
    clbi_matrix_unit_constants(constants, &plan->target->matrix_unit, dtype);
    for (size_t i = 0; i < CLBI_UNIT_CONSTANTS; i++)
        clbi_plan_define(plan, constants[i].name, constants[i].value);
}

/* 32-bit arithmetic is several times cheaper on a GPU. It must hold each offset, which counts from
 * its operand's first element, and the number of a row and of a point in a row; but never their
 * product. The margin covers work-items past the end. */
static bool needs_wide_indices(const clbi_plan *plan)
{
    const int64_t limit = INT32_MAX - (1 << 20);
    for (size_t k = 0; k < plan->stage->noperands; k++) {
        const clbi_access *access = &plan->stage->operands[k];
        uint64_t reach = clbi_magnitude(access->span_start) + (uint64_t)access->span;
        for (int d = 0; d < plan->rank; d++)
            reach += clbi_magnitude(plan->stride[k][d]) * (uint64_t)(plan->size[d] - 1);
        if (reach > (uint64_t)limit)
            return true;
    }
    return clbi_plan_count(plan, 0, plan->kept) > limit / plan->work.parts ||
           clbi_plan_count(plan, plan->kept, plan->rank) > limit;
}

void clbi_gpu_choose_indices(clbi_plan *plan)
{
    plan->wide = plan->target->wide_indices || needs_wide_indices(plan);
}
