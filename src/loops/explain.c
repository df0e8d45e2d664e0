/* A plan in words, for `clb explain`. */
#include "codegen/source.h"
#include "loops/planner.h"

#include <inttypes.h>
#include <string.h>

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
    if (plan->is_contraction || plan->stage->attends)
        return "for a tile at a time";
    if (clbi_step_index(clbi_stage_step_of(plan->stage, k)) >= 0)
        return "by index";
    if (operand->route == CLBI_ROUTE_BUFFERED)
        return "through a buffer in fast memory";
    if (operand->route == CLBI_ROUTE_SCATTERED || operand->vector_stride == CLBI_ANY_STRIDE)
        return "element by element";
    if (operand->vector_stride == 0)
        return "one value for the whole vector";
    if (operand->vector_stride == 1)
        return operand->aligned ? "aligned vectors" : "whole vectors";
    return operand->vector_stride < 0 ? "reversed vectors" : "interleaved";
}

static void describe(clbi_text *text, const clbi_plan *plan)
{
    const clbi_stage *stage = plan->stage;
    int64_t sizes[CLBI_PLAN_MAX_RANK];
    memcpy(sizes, plan->size, sizeof sizes);
    if (plan->work.extent[0] && !plan->is_contraction)
        sizes[plan->kept < plan->rank ? plan->vector_dim : 0] = plan->work.extent[0];
    if (plan->work.extent[1] && !plan->is_contraction)
        sizes[1] = plan->work.extent[1];
    describe_list(text, "merged dimensions", plan, sizes);
    clbi_text_add(text, plan->kept < plan->rank ? ", inner | kept\n" : "\n");
    for (size_t k = 0; k < stage->noperands; k++) {
        describe_list(text, k < stage->ninputs ? "  input strides  " : "  output strides ", plan,
                      plan->stride[k]);
        clbi_text_printf(text, ": %s\n", describe_route(plan, k));
    }
    clbi_text_printf(text, "    kernel loops/%s.cl, configuration %d of %d:", plan->loop_name,
                     plan->configuration + 1, plan->nconfigurations);
    for (size_t i = 0; i < plan->nconstants; i++)
        clbi_text_printf(text, " %s=%" PRId64, plan->constants[i].name, plan->constants[i].value);
    clbi_text_printf(
        text, "\n      %svectors of %d, %d-bit indices, %" PRId64 " x %" PRId64 " work-items%s",
        plan->striped ? "striped " : "", plan->width, plan->wide ? 64 : 32, plan->groups,
        plan->group_size, plan->work.bypass ? ", stores bypass the cache" : "");
    if (!plan->target->cpu_loops && plan->target->shuffles != CLBI_SHUFFLES_NONE)
        clbi_text_printf(text, ", may use the shuffles %s:%d",
                         clbi_shuffles_name(plan->target->shuffles), plan->target->subgroup_size);
    if (plan->uses_matrix_unit)
        clbi_text_printf(text, ", uses the matrix unit %s%s", plan->target->matrix_unit.name,
                         plan->target->matrix_unit.is_twin ? ":twin" : "");
    if (plan->nlaunches > 1)
        clbi_text_printf(text, ", launched %d times", plan->nlaunches);
    clbi_text_add(text, "\n");
}

static clb_status explain(clbi_text *text, clbi_split_plan *split, const clbi_stage *stage,
                          const clbi_target *target, bool with_source)
{
    CLB_TRY(clbi_plan_or_split(split, stage, target));
    describe(text, &split->plan);
    if (with_source) {
        clbi_text_add(text, "/* ---- kernel source ---- */\n");
        CLB_TRY(clbi_source_append(text, &split->plan));
        clbi_text_add(text, "/* ---- end of kernel source ---- */\n");
    }
    if (split->tail.nsteps == 0)
        return CLB_OK;
    clbi_text_printf(text, "    then the %" PRId64 " partial results of each row meet:\n",
                     split->plan.work.parts);
    return clbi_loops_explain(text, &split->tail, target, with_source);
}

clb_status clbi_loops_explain(clbi_text *text, const clbi_stage *stage, const clbi_target *target,
                              bool with_source)
{
    clbi_split_plan *split = clbi_alloc(1, sizeof *split);
    if (!split)
        return CLB_ERROR_NO_MEMORY;
    const clb_status status = explain(text, split, stage, target, with_source);
    clbi_stage_destroy(&split->head);
    clbi_stage_destroy(&split->tail);
    clbi_free(split);
    return status;
}
