/* A stage: one pass over memory. It is all that a back end sees of an expression.
 *
 * At each point of the stage's index space, the steps run in order, and each output takes the value
 * of one step. In a reduction the one output instead combines its step over the reduced dimensions.
 */
#ifndef CLBI_SCHEDULE_STAGE_H
#define CLBI_SCHEDULE_STAGE_H

#include "ops/op.h"
#include "shape/shape.h"

enum {
    CLBI_MAX_STAGE_OPERANDS = 96, /* their pointers fit the 1,024 argument bytes of any device */
    CLBI_MAX_STAGE_STEPS = 1024,
    CLBI_OFFSET_PERIOD = 16 /* see clbi_access */
};

typedef enum clbi_step_kind {
    CLBI_STEP_INPUT,  /* `code` is an index into the inputs */
    CLBI_STEP_NUMBER, /* `code` is an index into the numbers that come with each run */
    CLBI_STEP_CAST,   /* between two different dtypes; a half type is only ever cast to float32 */
    CLBI_STEP_OP      /* `code` is a clbi_op, typed as in clbi_typed_call */
} clbi_step_kind;

/* It has no padding and its unused operands are 0, so that steps can be compared as bytes. */
typedef struct clbi_step {
    uint8_t kind;
    uint8_t dtype;
    uint16_t code;
    uint16_t operands[CLBI_MAX_ARITY]; /* earlier steps */
} clbi_step;

/* How a stage reaches one input or output: the element for index i is at offset + sum(i_d *
 * stride[d]). Each run gives its own buffer and offset, with the same remainder modulo
 * CLBI_OFFSET_PERIOD as `offset` here, so that a back end can plan for alignment. */
typedef struct clbi_access {
    clb_dtype dtype;
    bool is_position; /* an int64 input with no buffer, whose value is the element's offset */
    bool unaligned;   /* the buffer's start is aligned only for one element */
    uint16_t step;    /* of an output or a total: the step that it stores */
    bool is_total;    /* see `ntotals` */
    clbi_op combine;  /* of a total */
    int64_t offset;
    int64_t stride[CLBI_MAX_RANK];
} clbi_access;

typedef struct clbi_stage {
    int rank;
    int64_t size[CLBI_MAX_RANK]; /* none is 0 */

    /* A reduction combines with CLB_OP_ADD, _MUL, _MAXIMUM or _MINIMUM in its step's dtype, which
     * is no half type, and then casts to the output's. The output has stride 0 in `reduced`. */
    bool reduces;
    clbi_op combine;
    clbi_dims reduced;

    /* Only in a chain (chain.h), and only for a back end that asks for those. A total is an input
     * that the stage first writes: its step, combined over the dimensions in which its stride is 0.
     * It depends only on the totals before it. All totals have one float dtype. */
    size_t ntotals;

    size_t nsteps;
    clbi_step *steps;
    size_t nnumbers;
    size_t ninputs;
    size_t noutputs;
    /* The inputs, then the outputs. An output overlaps no other operand, except that without a
     * reduction it may be identical to inputs. */
    clbi_access *operands;
} clbi_stage;

static inline int clbi_step_arity(const clbi_step *step)
{
    if (step->kind == CLBI_STEP_OP)
        return clbi_op_arity(step->code);
    return step->kind == CLBI_STEP_CAST;
}

/* The dtype by which back ends know an op or a cast: see clbi_op_key_operand. */
static inline clb_dtype clbi_step_key_dtype(const clbi_stage *stage, const clbi_step *step)
{
    const int key = step->kind == CLBI_STEP_OP ? clbi_op_key_operand(step->code) : 0;
    return (clb_dtype)stage->steps[step->operands[key]].dtype;
}

#endif
