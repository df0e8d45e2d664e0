/* Splitting a stage's rows into parts. */
#include "schedule/split.h"

#include "schedule/online.h"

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
static clbi_access partials_of(const clbi_stage *stage, clb_dtype dtype, int nth)
{
    const int64_t *strides[CLBI_MAX_STAGE_OPERANDS];
    for (size_t k = 0; k < stage->noperands; k++)
        strides[k] = stage->operands[k].stride;
    int order[CLBI_MAX_RANK];
    clbi_memory_order(order, stage->rank, stage->size, stage->noperands, strides);
    clbi_access access = {.slot = (int)stage->noperands + nth, .dtype = dtype};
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

/* The head or the tail while it is built. Both come to the partial results in the same order. */
typedef struct half {
    clbi_builder *builder;
    const clbi_stage *stage;
    int renamed[CLBI_MAX_STAGE_STEPS];
    int npartials;
    int part_dim;    /* of the tail */
    clb_dtype dtype; /* of the reduction in hand */
} half;

static void store_partial(half *head, int value)
{
    const clbi_access partials = partials_of(head->stage, head->dtype, head->npartials++);
    (void)clbi_builder_access(head->builder, CLBI_STEP_STORE, &partials, 1, &value);
}

static int load_partial(half *tail)
{
    clbi_access partials = partials_of(tail->stage, tail->dtype, tail->npartials++);
    partials.stride[tail->part_dim] = clbi_stage_count(tail->stage, ~tail->stage->inner);
    return clbi_builder_access(tail->builder, CLBI_STEP_LOAD, &partials, 0, NULL);
}

static int reduce(half *h, clbi_op combine, int terms)
{
    return clbi_builder_step(h->builder, CLBI_STEP_REDUCE, h->dtype, combine, 1, &terms);
}

static int unary(half *h, clbi_op op, int a)
{
    const clb_dtype dtype = op == CLB_OP_ISINF ? CLB_BOOL : h->dtype;
    return clbi_builder_step(h->builder, CLBI_STEP_OP, dtype, op, 1, &a);
}

static int binary(half *h, clbi_op op, int a, int b)
{
    return clbi_builder_step(h->builder, CLBI_STEP_OP, h->dtype, op, 2, (const int[]){a, b});
}

static int constant(half *h, double value)
{
    return clbi_builder_number(h->builder, (clbi_number){-1, clb_operand_float(value), h->dtype});
}

/* Online sums */

static int count_partials(const clbi_online_sum *sum)
{
    return sum->kind == CLBI_SUM_OF_EXPONENTIALS ? 2 : sum->kind == CLBI_SUM_OF_DEVIATIONS ? 3 : 4;
}

/* An infinite maximum is no base. A part that has one sums to 0 or to infinity around any other. */
static void store_exponentials(half *head, int x)
{
    const int top = reduce(head, CLB_OP_MAXIMUM, x);
    const int choices[] = {unary(head, CLB_OP_ISINF, top), constant(head, 0), top};
    const int base =
        clbi_builder_step(head->builder, CLBI_STEP_OP, head->dtype, CLB_OP_WHERE, 3, choices);
    store_partial(head, top);
    store_partial(
        head, reduce(head, CLB_OP_ADD, unary(head, CLB_OP_EXP, binary(head, CLB_OP_SUB, x, base))));
}

static int move_exponentials(half *tail, int shift)
{
    const int scale = unary(tail, CLB_OP_EXP, binary(tail, CLB_OP_SUB, load_partial(tail), shift));
    return binary(tail, CLB_OP_MUL, load_partial(tail), scale);
}

static void store_deviations(half *head, int x, bool with_squares)
{
    const int count = reduce(head, CLB_OP_ADD, constant(head, 1));
    const int base = binary(head, CLB_OP_DIV, reduce(head, CLB_OP_ADD, x), count);
    const int deviation = binary(head, CLB_OP_SUB, x, base);
    store_partial(head, base);
    store_partial(head, count);
    store_partial(head, reduce(head, CLB_OP_ADD, deviation));
    if (with_squares)
        store_partial(head,
                      reduce(head, CLB_OP_ADD, binary(head, CLB_OP_MUL, deviation, deviation)));
}

static int move_deviations(half *tail, int shift, bool with_squares)
{
    const int step = binary(tail, CLB_OP_SUB, load_partial(tail), shift);
    const int gain = binary(tail, CLB_OP_MUL, load_partial(tail), step);
    const int deviations = load_partial(tail), moved = binary(tail, CLB_OP_ADD, deviations, gain);
    if (!with_squares)
        return moved;
    const int more = binary(tail, CLB_OP_MUL, step, binary(tail, CLB_OP_ADD, deviations, moved));
    return binary(tail, CLB_OP_ADD, load_partial(tail), more);
}

bool clbi_stage_can_split(const clbi_stage *stage)
{
    if (stage->attends) /* its loops see to that */
        return false;
    if (!stage->inner || stage->nsweeps == 1)
        return stage->inner != 0;
    int npartials = 0;
    for (int s = 0; s < (int)stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        clbi_online_sum sum;
        if (step->kind == CLBI_STEP_STORE && !step->per_row)
            return false;
        if (step->kind != CLBI_STEP_REDUCE)
            continue;
        if (step->after > 1 && (step->after > 2 || !clbi_stage_find_online_sum(&sum, stage, s)))
            return false;
        npartials += step->after > 1 ? count_partials(&sum) : 1;
    }
    /* The margins leave room for what the head and the tail add. */
    return npartials <= CLBI_MAX_STAGE_REDUCTIONS &&
           stage->noperands + CLBI_MAX_STAGE_REDUCTIONS <= CLBI_MAX_STAGE_OPERANDS &&
           stage->nsteps <= CLBI_MAX_STAGE_STEPS / 2;
}

/* The two halves */

static void reduce_part(half *head, int s)
{
    clbi_online_sum sum;
    if (head->stage->steps[s].after == 1 || !clbi_stage_find_online_sum(&sum, head->stage, s))
        store_partial(head, head->renamed[s]);
    else if (sum.kind == CLBI_SUM_OF_EXPONENTIALS)
        store_exponentials(head, head->renamed[sum.value]);
    else
        store_deviations(head, head->renamed[sum.value], sum.kind == CLBI_SUM_OF_SQUARES);
}

/* What each part adds to the reduction at step `s`. */
static int share_of_part(half *tail, int s)
{
    clbi_online_sum sum;
    if (tail->stage->steps[s].after == 1 || !clbi_stage_find_online_sum(&sum, tail->stage, s))
        return load_partial(tail);
    const int shift = tail->renamed[sum.shift];
    if (sum.kind == CLBI_SUM_OF_EXPONENTIALS)
        return move_exponentials(tail, shift);
    const int moved = move_deviations(tail, shift, sum.kind == CLBI_SUM_OF_SQUARES);
    return sum.scale < 0 ? moved : binary(tail, CLB_OP_MUL, moved, tail->renamed[sum.scale]);
}

clb_status clbi_split_head(clbi_stage *head, clbi_builder *builder, const clbi_stage *stage)
{
    clbi_builder_start(builder, stage->rank, stage->size, stage->inner);
    half h = {.builder = builder, .stage = stage};
    for (int s = 0; s < (int)stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        h.dtype = step->dtype;
        if (step->kind != CLBI_STEP_STORE || !step->per_row)
            h.renamed[s] = clbi_builder_derive(builder, stage, step, h.renamed);
        if (step->kind == CLBI_STEP_REDUCE)
            reduce_part(&h, s);
    }
    return finish(head, builder);
}

clb_status clbi_split_tail(clbi_stage *tail, clbi_builder *builder, const clbi_stage *stage,
                           int64_t parts)
{
    int64_t size[CLBI_MAX_RANK];
    half h = {.builder = builder, .stage = stage};
    for (int d = 0; d < stage->rank; d++) {
        size[d] = clbi_dims_has(stage->inner, d) ? 1 : stage->size[d];
        h.part_dim = clbi_dims_has(stage->inner, d) ? d : h.part_dim;
    }
    size[h.part_dim] = parts;
    clbi_builder_start(builder, stage->rank, size, (clbi_dims)1 << h.part_dim);
    for (int s = 0; s < (int)stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        h.dtype = step->dtype;
        if (step->kind == CLBI_STEP_REDUCE)
            h.renamed[s] = reduce(&h, step->code, share_of_part(&h, s));
        else if (step->per_row)
            h.renamed[s] = clbi_builder_derive(builder, stage, step, h.renamed);
    }
    return finish(tail, builder);
}
