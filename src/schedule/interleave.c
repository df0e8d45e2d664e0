/* Unrolling the dimension along which a stage stores pairs. */
#include "schedule/interleave.h"

bool clbi_node_interleaves(const clbi_graph *graph, const clbi_node *node)
{
    const clbi_node *condition = &graph->nodes[node->operands[0]];
    return node->kind == CLBI_NODE_OP && node->code == CLB_OP_WHERE &&
           condition->kind == CLBI_NODE_CAST && clbi_shape_count(&condition->layout.shape) == 2 &&
           graph->nodes[condition->operands[0]].kind == CLBI_NODE_POSITION;
}

/* Whether a step is the index along `dim`, as a bool. */
static bool is_second(const clbi_stage *stage, const clbi_step *step, int dim)
{
    const clbi_step *position = &stage->steps[step->operands[0]];
    if (step->kind != CLBI_STEP_CAST || step->dtype != CLB_BOOL ||
        position->kind != CLBI_STEP_POSITION)
        return false;
    const clbi_access *access = &stage->operands[position->code];
    bool is_index = access->offset == 0;
    for (int d = 0; d < stage->rank; d++)
        is_index &= access->stride[d] == (d == dim);
    return is_index;
}

static bool chooses(const clbi_stage *stage, const clbi_step *step, int dim)
{
    return step->kind == CLBI_STEP_OP && step->code == CLB_OP_WHERE &&
           is_second(stage, &stage->steps[step->operands[0]], dim);
}

static bool stores_pairs(const clbi_stage *stage, int dim)
{
    bool does = stage->size[dim] == 2 && !stage->inner && !stage->ordered;
    for (size_t k = stage->ninputs; k < stage->noperands && does; k++) {
        const clbi_step *store = clbi_stage_step_of(stage, k);
        does = stage->operands[k].stride[dim] == 1 && store->noperands == 1 &&
               chooses(stage, &stage->steps[store->operands[0]], dim);
    }
    return does;
}

/* A step at one index of `dim`. Those that do not depend on it are found again, and not repeated.
 */
static int copy_at(clbi_builder *builder, const clbi_stage *stage, const clbi_step *step,
                   const int *renamed, int dim, int index)
{
    if (chooses(stage, step, dim))
        return renamed[step->operands[index ? 1 : 2]];
    if (!clbi_step_has_access(step))
        return clbi_builder_copy(builder, step, renamed, NULL,
                                 step->kind == CLBI_STEP_NUMBER ? &stage->numbers[step->code]
                                                                : NULL);
    clbi_access access = stage->operands[step->code];
    access.offset += index * access.stride[dim];
    if (clbi_access_is_irregular(&access))
        access.span_start -= index * access.stride[dim];
    return clbi_builder_copy(builder, step, renamed, &access, NULL);
}

clb_status clbi_unroll_pairs(clbi_stage *stage, clbi_builder *builder)
{
    int dim = 0;
    while (dim < stage->rank && !stores_pairs(stage, dim))
        dim++;
    if (dim == stage->rank)
        return CLB_OK;
    clbi_builder_start(builder, stage->rank, stage->size, 0);
    builder->size[dim] = 1;
    int renamed[2][CLBI_MAX_STAGE_STEPS];
    for (size_t s = 0; s < stage->nsteps; s++)
        for (int index = 0; index < 2; index++)
            renamed[index][s] =
                copy_at(builder, stage, &stage->steps[s], renamed[index], dim, index);
    if (builder->full || builder->naccesses > CLBI_MAX_STAGE_INPUTS)
        return CLB_OK;
    clbi_stage_destroy(stage);
    return clbi_builder_finish(stage, builder);
}
