/* A plan in words, for `clb explain`. */
#include "plan/contraction.h"

#include <inttypes.h>
#include <string.h>

const char *clbi_loop_name(clbi_loop loop)
{
    static const char *const names[] = {
        [CLBI_LOOP_CPU_RUNS] = "cpu_runs",
        [CLBI_LOOP_CPU_TILES] = "cpu_tiles",
        [CLBI_LOOP_CPU_ROWS] = "cpu_rows",
        [CLBI_LOOP_CPU_COLUMNS] = "cpu_columns",
        [CLBI_LOOP_CPU_CONTRACTION] = "cpu_contraction",
        [CLBI_LOOP_CPU_SCAN] = "cpu_scan",
        [CLBI_LOOP_CPU_SORT] = "cpu_sort",
        [CLBI_LOOP_GPU_FLAT] = "gpu_flat",
        [CLBI_LOOP_GPU_TILES] = "gpu_tiles",
        [CLBI_LOOP_GPU_REDUCE] = "gpu_reduce",
        [CLBI_LOOP_GPU_CONTRACTION] = "gpu_contraction",
        [CLBI_LOOP_GPU_SCAN] = "gpu_scan",
        [CLBI_LOOP_GPU_SORT] = "gpu_sort",
    };
    return names[loop];
}

/* Slowest first, as shapes are written, with a bar between the inner and the kept dimensions. */
static void describe_list(clbi_text *text, const char *label, const clbi_plan *plan,
                          const int64_t *entries)
{
    clbi_text_printf(text, "    %s (", label);
    for (int d = plan->rank - 1; d > 0; d--)
        clbi_text_printf(text, "%" PRId64 "%s", entries[d], d == plan->kept ? " | " : ", ");
    clbi_text_printf(text, "%" PRId64 ")", entries[0]);
}

static const char *describe_route(const clbi_plan *plan, size_t k)
{
    const clbi_operand_plan *operand = &plan->operands[k];
    if (clbi_access_is_position(&plan->stage->operands[k]))
        return "computed";
    if (clbi_stage_step_of(plan->stage, k)->per_row)
        return "once for each row";
    if (clbi_plan_is_contraction(plan))
        return plan->thin ? "for a thin tile at a time" : "packed into panels";
    if (clbi_step_index(clbi_stage_step_of(plan->stage, k)) >= 0)
        return "by index";
    if (operand->route == CLBI_ROUTE_BUFFERED)
        return "through a buffer in fast memory";
    if (operand->route == CLBI_ROUTE_SCATTERED || operand->lane_stride == CLBI_ANY_STRIDE)
        return "element by element";
    if (operand->lane_stride == 0)
        return "one value for all lanes";
    if (operand->lane_stride == 1)
        return operand->aligned ? "aligned vectors" : "whole vectors";
    return operand->lane_stride < 0 ? "reversed vectors" : "interleaved";
}

void clbi_plan_describe(clbi_text *text, const clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    int64_t sizes[CLBI_PLAN_MAX_RANK];
    memcpy(sizes, plan->size, sizeof sizes);
    if (plan->work.extent[0])
        sizes[plan->kept < plan->rank ? plan->lane_dim : 0] = plan->work.extent[0];
    if (plan->work.extent[1])
        sizes[1] = plan->work.extent[1];
    describe_list(text, "merged dimensions", plan, sizes);
    clbi_text_add(text, plan->kept < plan->rank ? ", inner | kept\n" : "\n");
    for (size_t k = 0; k < stage->noperands; k++) {
        describe_list(text, k < stage->ninputs ? "  input strides  " : "  output strides ", plan,
                      plan->stride[k]);
        clbi_text_printf(text, ": %s\n", describe_route(plan, k));
    }
    clbi_text_printf(text,
                     "    kernel loops/%s.cl: %d lanes%s, %d-bit indices, %" PRId64 " x %" PRId64
                     " work-items%s\n",
                     clbi_loop_name(plan->loop), plan->lanes, plan->spread ? " spread apart" : "",
                     plan->wide ? 64 : 32, plan->groups, plan->group_size,
                     plan->work.bypass ? ", stores bypass the cache" : "");
    if (plan->work.parts > 1)
        clbi_text_printf(text, "    then the %" PRId64 " partial results of each row meet:\n",
                         plan->work.parts);
}
