/* The size of a GPU's work-groups, and of its indices. */
#include "loops/common/gpu.h"

#include "base/arithmetic.h"
#include "plan/dims.h"

void clbi_gpu_size_group(clbi_plan *plan, int64_t wanted, int64_t bytes_for_item)
{
    const clbi_target *target = plan->target;
    while (wanted > 1 && (wanted > target->max_group_size ||
                          wanted * bytes_for_item > target->local_memory_bytes))
        wanted /= 2;
    plan->group_size = wanted;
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
