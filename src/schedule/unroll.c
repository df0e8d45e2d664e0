/* Copying a stage's steps for each piece, and folding the conditions that become constants. */
#include "schedule/unroll.h"

#include "base/memory.h"
#include "schedule/cost.h"

typedef enum truth { NEVER, ALWAYS, SOMETIMES } truth;

/* Folding */

static const clbi_number *constant_of(const clbi_builder *builder, int step)
{
    const clbi_step *own = &builder->steps[step];
    const bool is_constant =
        own->kind == CLBI_STEP_NUMBER && builder->numbers[own->code].source < 0;
    return is_constant ? &builder->numbers[own->code] : NULL;
}

static truth truth_of(const clbi_builder *builder, int step)
{
    const clbi_number *number = constant_of(builder, step);
    return !number ? SOMETIMES : clbi_number_to_bits(number->constant, CLB_BOOL) ? ALWAYS : NEVER;
}

static int add_constant(clbi_builder *builder, int64_t value, clb_dtype dtype)
{
    return clbi_builder_number(builder, (clbi_number){-1, clb_operand_int(value), dtype});
}

/* Whether a position is at least, or at most, a constant: the conditions that masks are made of. */
static truth compare_position(const clbi_builder *builder, clbi_op op, const int *operands)
{
    const clbi_step *position = &builder->steps[operands[0]];
    const clbi_number *limit = constant_of(builder, operands[1]);
    if (position->kind != CLBI_STEP_POSITION || !limit || limit->constant.kind != CLB_OPERAND_INT)
        return SOMETIMES;
    const clbi_access *access = &builder->accesses[position->code];
    int64_t lowest = access->offset, highest = access->offset;
    for (int d = 0; d < builder->rank; d++)
        *(access->stride[d] < 0 ? &lowest : &highest) += access->stride[d] * (builder->size[d] - 1);
    const int64_t bound = limit->constant.as.i;
    if (op == CLB_OP_GE)
        return lowest >= bound ? ALWAYS : highest < bound ? NEVER : SOMETIMES;
    return highest <= bound ? ALWAYS : lowest > bound ? NEVER : SOMETIMES;
}

/* A step that has the op's value without computing it, or -1. */
static int fold(clbi_builder *builder, const clbi_step *step, const int *operands)
{
    if (step->code == CLB_OP_GE || step->code == CLB_OP_LE) {
        const truth outcome = compare_position(builder, step->code, operands);
        return outcome == SOMETIMES ? -1 : add_constant(builder, outcome == ALWAYS, CLB_BOOL);
    }
    if (step->code == CLB_OP_WHERE && truth_of(builder, operands[0]) != SOMETIMES)
        return operands[truth_of(builder, operands[0]) == ALWAYS ? 1 : 2];
    if (step->code != CLB_OP_LOGICAL_AND || builder->steps[operands[0]].dtype != CLB_BOOL)
        return -1;
    for (int k = 0; k < 2; k++)
        if (truth_of(builder, operands[k]) != SOMETIMES)
            return operands[truth_of(builder, operands[k]) == ALWAYS ? !k : k];
    return -1;
}

/* Copying */

typedef struct unroller {
    clbi_builder *builder;
    const clbi_stage *stage;
    int dim, pieces;
    int renamed[CLBI_MOST_PIECES][CLBI_MAX_STAGE_STEPS];
} unroller;

static int copy_access(unroller *u, const clbi_step *step, int piece, const int *operands)
{
    clbi_access access = u->stage->operands[step->code];
    const int64_t distance = piece * u->builder->size[u->dim] * access.stride[u->dim];
    access.offset += distance;
    access.span_start -= clbi_access_is_irregular(&access) ? distance : 0;
    const truth mask = step->kind == CLBI_STEP_LOAD && step->masked
                           ? truth_of(u->builder, operands[0])
                           : SOMETIMES;
    if (mask == NEVER)
        return add_constant(u->builder, 0, access.dtype);
    const int dropped = mask == ALWAYS;
    if (dropped && step->noperands == 1)
        access.span_start = access.span = 0;
    return clbi_builder_access(u->builder, step->kind, &access, step->noperands - dropped,
                               operands + dropped);
}

static int combine_terms(unroller *u, const clbi_step *total)
{
    int term = u->renamed[0][total->operands[0]];
    for (int piece = 1; piece < u->pieces; piece++)
        term = clbi_builder_step(u->builder, CLBI_STEP_OP, total->dtype, total->code, 2,
                                 (int[]){term, u->renamed[piece][total->operands[0]]});
    return term;
}

static int copy_step(unroller *u, const clbi_step *step, int piece)
{
    int operands[CLBI_MAX_ARITY] = {0};
    for (int k = 0; k < step->noperands; k++)
        operands[k] = u->renamed[piece][step->operands[k]];
    if (step->kind == CLBI_STEP_NUMBER)
        return clbi_builder_number(u->builder, u->stage->numbers[step->code]);
    if (clbi_step_has_access(step))
        return copy_access(u, step, piece, operands);
    if (step->kind == CLBI_STEP_REDUCE && clbi_dims_has(u->stage->inner, u->dim))
        operands[0] = combine_terms(u, step);
    const int folded = step->kind == CLBI_STEP_OP ? fold(u->builder, step, operands) : -1;
    return folded >= 0 ? folded
                       : clbi_builder_step(u->builder, step->kind, step->dtype, step->code,
                                           step->noperands, operands);
}

clb_status clbi_stage_unroll(clbi_stage *unrolled, clbi_builder *builder, const clbi_stage *stage,
                             int dim, int pieces)
{
    *unrolled = (clbi_stage){0};
    if (clbi_dims_has(stage->inner, dim) && clbi_stage_count(stage, stage->inner) == pieces)
        return CLB_OK; /* no row would be left */
    unroller *u = clbi_alloc(1, sizeof *u);
    if (!u)
        return CLB_ERROR_NO_MEMORY;
    u->builder = builder;
    u->stage = stage;
    u->dim = dim;
    u->pieces = pieces;
    clbi_builder_start(builder, stage->rank, stage->size, stage->inner);
    builder->size[dim] /= pieces;
    for (size_t s = 0; s < stage->nsteps; s++)
        for (int piece = 0; piece < pieces && !builder->full; piece++)
            u->renamed[piece][s] = copy_step(u, &stage->steps[s], piece);
    clbi_free(u);
    if (builder->full)
        return CLB_OK;
    CLB_TRY(clbi_builder_finish(unrolled, builder));
    if (unrolled->ninputs > CLBI_MAX_STAGE_INPUTS ||
        unrolled->nreductions > CLBI_MAX_STAGE_REDUCTIONS ||
        clbi_stage_code_size(unrolled) > CLBI_MAX_CODE_SIZE)
        clbi_stage_destroy(unrolled);
    return CLB_OK;
}
