/* Building a stage, and working out its sweeps. */
#include "schedule/builder.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <string.h>

void clbi_builder_start(clbi_builder *builder, int rank, const int64_t *size, clbi_dims inner)
{
    builder->full = false;
    builder->rank = rank;
    memcpy(builder->size, size, (size_t)rank * sizeof *size);
    builder->inner = inner;
    builder->nsteps = builder->nnumbers = builder->naccesses = 0;
}

static clbi_step make_step(clbi_step_kind kind, clb_dtype dtype, int code, int noperands,
                           const int *operands)
{
    clbi_step step = {.kind = (uint8_t)kind,
                      .dtype = (uint8_t)dtype,
                      .noperands = (uint8_t)noperands,
                      .code = (uint16_t)code};
    for (int k = 0; k < noperands; k++)
        step.operands[k] = (uint16_t)operands[k];
    return step;
}

/* Room for the stores is kept free, so that any values of a stage can be made outputs. */
static int append(clbi_builder *builder, clbi_step step)
{
    const size_t reserved = step.kind == CLBI_STEP_STORE ? 0 : CLBI_MAX_STAGE_OPERANDS;
    builder->full |= builder->nsteps + reserved >= CLBI_MAX_STAGE_STEPS;
    if (builder->full)
        return 0;
    builder->steps[builder->nsteps] = step;
    return (int)builder->nsteps++;
}

int clbi_builder_step(clbi_builder *builder, clbi_step_kind kind, clb_dtype dtype, int code,
                      int noperands, const int *operands)
{
    const clbi_step step = make_step(kind, dtype, code, noperands, operands);
    for (size_t s = builder->nsteps; s-- > step.operands[0];)
        if (memcmp(&builder->steps[s], &step, sizeof step) == 0)
            return (int)s;
    return append(builder, step);
}

static bool numbers_equal(const clbi_number *a, const clbi_number *b)
{
    if (a->dtype != b->dtype || a->source != b->source)
        return false;
    return a->source >= 0 ||
           clbi_number_to_bits(a->constant, a->dtype) == clbi_number_to_bits(b->constant, b->dtype);
}

int clbi_builder_number(clbi_builder *builder, clbi_number number)
{
    if (builder->full)
        return 0;
    size_t i = 0;
    while (i < builder->nnumbers && !numbers_equal(&builder->numbers[i], &number))
        i++;
    if (i == builder->nnumbers)
        builder->numbers[builder->nnumbers++] = number;
    return clbi_builder_step(builder, CLBI_STEP_NUMBER, number.dtype, (int)i, 0, NULL);
}

bool clbi_accesses_equal(const clbi_access *a, const clbi_access *b, int rank)
{
    return a->slot == b->slot && a->dtype == b->dtype && a->offset == b->offset &&
           a->span_start == b->span_start && a->span == b->span &&
           memcmp(a->stride, b->stride, (size_t)rank * sizeof *a->stride) == 0;
}

int clbi_builder_access(clbi_builder *builder, clbi_step_kind kind, const clbi_access *access,
                        int noperands, const int *operands)
{
    clbi_access added = *access;
    for (int d = 0; d < CLBI_MAX_RANK; d++)
        if (d >= builder->rank || builder->size[d] == 1)
            added.stride[d] = 0;
    clbi_step step = make_step(kind, added.dtype, 0, noperands, operands);
    const int guard = kind == CLBI_STEP_STORE;
    step.masked = guard < noperands && builder->steps[operands[guard]].dtype == CLB_BOOL;
    for (; step.code < builder->naccesses; step.code++) {
        const clbi_access *other = &builder->accesses[step.code];
        if (memcmp(&builder->steps[other->step], &step, sizeof step) == 0 &&
            clbi_accesses_equal(other, &added, builder->rank))
            return other->step;
    }
    builder->full |= builder->naccesses == CLBI_MAX_STAGE_OPERANDS;
    added.step = (uint16_t)append(builder, step);
    if (!builder->full)
        builder->accesses[builder->naccesses++] = added;
    return added.step;
}

int clbi_builder_copy(clbi_builder *builder, const clbi_step *step, const int *renamed,
                      const clbi_access *access, const clbi_number *number)
{
    int operands[CLBI_MAX_ARITY];
    for (int k = 0; k < step->noperands; k++)
        operands[k] = renamed[step->operands[k]];
    if (step->kind == CLBI_STEP_NUMBER)
        return clbi_builder_number(builder, *number);
    if (clbi_step_has_access(step))
        return clbi_builder_access(builder, step->kind, access, step->noperands, operands);
    return clbi_builder_step(builder, step->kind, step->dtype, step->code, step->noperands,
                             operands);
}

static bool moves_within_row(const clbi_stage *stage, const clbi_access *access)
{
    for (int d = 0; d < stage->rank; d++)
        if (clbi_dims_has(stage->inner, d) && access->stride[d] != 0)
            return true;
    return false;
}

/* See Note [sweeps]. */
static void place_in_sweeps(clbi_stage *stage, clbi_step *step)
{
    step->per_row = stage->inner != 0 && !(clbi_step_has_access(step) &&
                                           moves_within_row(stage, &stage->operands[step->code]));
    for (int k = 0; k < step->noperands; k++) {
        const clbi_step *operand = &stage->steps[step->operands[k]];
        step->per_row &= operand->per_row;
        step->after = (uint8_t)clbi_max(step->after, operand->after);
    }
    if (step->kind == CLBI_STEP_REDUCE) {
        step->per_row = true;
        step->after++;
        stage->nreducing = (int)clbi_max(stage->nreducing, step->after);
    }
    stage->nreductions += clbi_step_combines(step);
    const bool needs_sweep = step->kind == CLBI_STEP_STORE && !step->per_row;
    stage->nsweeps = (int)clbi_max(stage->nsweeps, step->after + needs_sweep);
}

static void take_step(clbi_stage *stage, const clbi_builder *builder, size_t s, uint16_t *renamed)
{
    clbi_step step = builder->steps[s];
    renamed[s] = (uint16_t)stage->nsteps;
    for (int k = 0; k < step.noperands; k++)
        step.operands[k] = renamed[step.operands[k]];
    if (step.kind == CLBI_STEP_NUMBER) {
        stage->numbers[stage->nnumbers] = builder->numbers[step.code];
        step.code = (uint16_t)stage->nnumbers++;
    } else if (clbi_step_has_access(&step)) {
        stage->operands[stage->noperands] = builder->accesses[step.code];
        stage->operands[stage->noperands].step = renamed[s];
        step.code = (uint16_t)stage->noperands++;
    }
    place_in_sweeps(stage, &step);
    stage->steps[stage->nsteps++] = step;
}

/* The order follows from the formula alone, not from how it was built, so equal stages share a
 * kernel. The walk is depth first, and keeps its own path since a thread's stack may be small. */
static void take_operands(clbi_stage *stage, const clbi_builder *builder, size_t store,
                          uint16_t *renamed, bool *untaken)
{
    uint16_t path[CLBI_MAX_STAGE_STEPS] = {(uint16_t)store};
    for (size_t depth = 0;;) {
        const clbi_step *step = &builder->steps[path[depth]];
        int k = 0;
        while (k < step->noperands && !untaken[step->operands[k]])
            k++;
        if (k < step->noperands) {
            untaken[step->operands[k]] = false;
            path[++depth] = step->operands[k];
        } else if (depth > 0) {
            take_step(stage, builder, path[depth--], renamed);
        } else {
            return;
        }
    }
}

clb_status clbi_builder_finish(clbi_stage *stage, const clbi_builder *builder)
{
    *stage = (clbi_stage){.rank = builder->rank,
                          .steps = clbi_alloc(builder->nsteps, sizeof *stage->steps),
                          .numbers = clbi_alloc(builder->nnumbers, sizeof *stage->numbers),
                          .operands = clbi_alloc(builder->naccesses, sizeof *stage->operands)};
    if (!stage->steps || !stage->numbers || !stage->operands)
        return CLB_ERROR_NO_MEMORY;
    memcpy(stage->size, builder->size, (size_t)stage->rank * sizeof *stage->size);

    bool needed[CLBI_MAX_STAGE_STEPS] = {false};
    for (size_t s = builder->nsteps; s-- > 0;) {
        const clbi_step *step = &builder->steps[s];
        if (!needed[s] && step->kind != CLBI_STEP_STORE)
            continue;
        for (int k = 0; k < step->noperands; k++)
            needed[step->operands[k]] = true;
        stage->attends |= step->kind == CLBI_STEP_DOT;
        if (step->kind == CLBI_STEP_REDUCE)
            stage->inner = builder->inner;
        if (step->kind == CLBI_STEP_SCAN || step->kind == CLBI_STEP_SORT ||
            (step->kind == CLBI_STEP_STORE && builder->accesses[step->code].accumulates))
            stage->ordered = builder->inner;
    }
    uint16_t renamed[CLBI_MAX_STAGE_STEPS] = {0};
    for (size_t s = 0; s < builder->nsteps; s++)
        if (builder->steps[s].kind == CLBI_STEP_STORE)
            take_operands(stage, builder, s, renamed, needed);
    stage->ninputs = stage->noperands;
    for (size_t s = 0; s < builder->nsteps; s++)
        if (builder->steps[s].kind == CLBI_STEP_STORE)
            take_step(stage, builder, s, renamed);
    return CLB_OK;
}
