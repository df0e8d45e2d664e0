/* Splitting a stage's rows into parts. */
#include "schedule/split.h"

#include <string.h>

int clbi_builder_derive(clbi_builder *builder, const clbi_stage *stage, const clbi_step *step,
                        const int *renamed)
{
    const clbi_number number = {.source = step->code, .dtype = step->dtype};
    if (!clbi_step_has_access(step))
        return clbi_builder_copy(builder, step, renamed, NULL, &number);
    clbi_access access = stage->operands[step->code];
    access.slot = clbi_derived_slot(stage, step->code);
    return clbi_builder_copy(builder, step, renamed, &access, NULL);
}

/* The rows lie in the order that they have in the inputs, so that the same dimensions merge. */
static clbi_access partials_of(const clbi_stage *stage, const clbi_step *reduction, int nth)
{
    const int64_t *strides[CLBI_MAX_STAGE_OPERANDS];
    for (size_t k = 0; k < stage->noperands; k++)
        strides[k] = stage->operands[k].stride;
    int order[CLBI_MAX_RANK];
    clbi_memory_order(order, stage->rank, stage->size, stage->noperands, strides);
    clbi_access access = {.slot = (int)stage->noperands + nth, .dtype = reduction->dtype};
    int64_t stride = 1;
    for (int i = 0; i < stage->rank; i++) {
        if (clbi_dims_has(stage->inner, order[i]))
            continue;
        access.stride[order[i]] = stride;
        stride *= stage->size[order[i]];
    }
    return access;
}

static clb_status finish(clbi_stage *part, const clbi_builder *builder)
{
    *part = (clbi_stage){0};
    if (builder->full)
        return CLBI_FAIL(CLB_ERROR_LIMIT, "a kernel has too many operands to be split");
    return clbi_builder_finish(part, builder);
}

clb_status clbi_split_head(clbi_stage *head, clbi_builder *builder, const clbi_stage *stage)
{
    clbi_builder_start(builder, stage->rank, stage->size, stage->inner);
    int renamed[CLBI_MAX_STAGE_STEPS] = {0};
    for (size_t s = 0, nth = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        if (step->kind != CLBI_STEP_STORE || !step->per_row)
            renamed[s] = clbi_builder_derive(builder, stage, step, renamed);
        if (step->kind != CLBI_STEP_REDUCE)
            continue;
        const clbi_access partials = partials_of(stage, step, (int)nth++);
        (void)clbi_builder_access(builder, CLBI_STEP_STORE, &partials, 1, &renamed[s]);
    }
    return finish(head, builder);
}

clb_status clbi_split_tail(clbi_stage *tail, clbi_builder *builder, const clbi_stage *stage,
                           int64_t parts)
{
    int64_t size[CLBI_MAX_RANK];
    int part_dim = 0;
    for (int d = 0; d < stage->rank; d++) {
        size[d] = clbi_dims_has(stage->inner, d) ? 1 : stage->size[d];
        part_dim = clbi_dims_has(stage->inner, d) ? d : part_dim;
    }
    size[part_dim] = parts;
    clbi_builder_start(builder, stage->rank, size, (clbi_dims)1 << part_dim);
    int renamed[CLBI_MAX_STAGE_STEPS] = {0};
    for (size_t s = 0, nth = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        if (step->kind == CLBI_STEP_REDUCE) {
            clbi_access partials = partials_of(stage, step, (int)nth++);
            partials.stride[part_dim] = clbi_stage_count(stage, ~stage->inner);
            const int terms = clbi_builder_access(builder, CLBI_STEP_LOAD, &partials, 0, NULL);
            renamed[s] =
                clbi_builder_step(builder, CLBI_STEP_REDUCE, step->dtype, step->code, 1, &terms);
        } else if (step->per_row) {
            renamed[s] = clbi_builder_derive(builder, stage, step, renamed);
        }
    }
    return finish(tail, builder);
}
