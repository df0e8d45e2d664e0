/* Unrolling the dimension along which a stage interleaves values. */
#include "schedule/interleave.h"

#include "schedule/unroll.h"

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

/* The masks and the choices of a join compare a position that moves along no other dimension. */
static bool joins_along(const clbi_stage *stage, int dim)
{
    for (size_t k = 0; k < stage->ninputs; k++) {
        bool is_index = clbi_stage_step_of(stage, k)->kind == CLBI_STEP_POSITION;
        for (int d = 0; d < stage->rank; d++)
            is_index &= stage->size[d] == 1 || (stage->operands[k].stride[d] != 0) == (d == dim);
        if (is_index)
            return true;
    }
    return false;
}

static int count_choices(const clbi_stage *stage)
{
    int count = 0;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        count += step->masked || step->kind == CLBI_STEP_POSITION;
    return count;
}

/* It must be large enough to be worth a kernel for each number of pieces. */
static clb_status unroll_join(clbi_stage *stage, clbi_builder *builder)
{
    enum { FEWEST_POINTS = 1 << 14 };
    bool suits = !stage->inner && !stage->ordered && clbi_stage_points(stage) >= FEWEST_POINTS;
    for (size_t k = stage->ninputs; k < stage->noperands; k++)
        suits &= !clbi_access_is_irregular(&stage->operands[k]);
    for (int dim = 0; dim < stage->rank && suits; dim++) {
        if (stage->size[dim] == 1 || stage->size[dim] > CLBI_MOST_PIECES ||
            !joins_along(stage, dim))
            continue;
        clbi_stage unrolled;
        const clb_status status =
            clbi_stage_unroll(&unrolled, builder, stage, dim, (int)stage->size[dim]);
        const bool gains = status == CLB_OK && unrolled.nsteps > 0 && count_choices(&unrolled) == 0;
        clbi_stage_destroy(gains ? stage : &unrolled);
        if (gains)
            *stage = unrolled;
        CLB_TRY(status);
    }
    return CLB_OK;
}

clb_status clbi_unroll_interleaving(clbi_stage *stage, clbi_builder *builder)
{
    int dim = 0;
    while (dim < stage->rank && !stores_pairs(stage, dim))
        dim++;
    if (dim == stage->rank)
        return unroll_join(stage, builder);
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
