/* Following one value of a mask through a stage's steps. */
#include "loops/common/hiding.h"

#include <math.h>

static clbi_known of_number(const clbi_number *number)
{
    if (number->source >= 0)
        return CLBI_IS_UNKNOWN;
    const double x = clbi_number_to_double(number->constant);
    if (x >= 0x1p-14 && x <= 0x1p15) /* in any float dtype */
        return CLBI_IS_POSITIVE;
    return x == 0 ? CLBI_IS_ZERO : x == -INFINITY ? CLBI_IS_MINUS_INFINITY : CLBI_IS_UNKNOWN;
}

/* The step that a choice depends on, or -1. */
static int mask_of(const clbi_step *step)
{
    if (step->kind != CLBI_STEP_OP)
        return -1;
    return step->code == CLB_OP_WHERE         ? step->operands[0]
           : step->code == CLB_OP_MASKED_FILL ? step->operands[1]
                                              : -1;
}

static clbi_known of_arithmetic(clbi_op op, clbi_known a, clbi_known b)
{
    const bool scales = op == CLB_OP_MUL || op == CLB_OP_DIV;
    const bool adds = op == CLB_OP_ADD || op == CLB_OP_SUB;
    if (a == CLBI_IS_MINUS_INFINITY && (adds || (scales && b == CLBI_IS_POSITIVE)))
        return a;
    if (b == CLBI_IS_MINUS_INFINITY &&
        (op == CLB_OP_ADD || (op == CLB_OP_MUL && a == CLBI_IS_POSITIVE)))
        return b;
    if (a == CLBI_IS_ZERO && (scales || op == CLB_OP_NEG || (adds && b == CLBI_IS_ZERO)))
        return a;
    const bool vanishes = (op == CLB_OP_MUL && b == CLBI_IS_ZERO) ||
                          (op == CLB_OP_EXP && a == CLBI_IS_MINUS_INFINITY);
    return vanishes ? CLBI_IS_ZERO : CLBI_IS_UNKNOWN;
}

static clbi_known of_step(const clbi_stage *stage, const clbi_step *step, const uint8_t *known,
                          int mask, bool truth)
{
    const uint16_t *operands = step->operands;
    if (clbi_dtype_kind(step->dtype) != CLBI_KIND_FLOAT)
        return CLBI_IS_UNKNOWN;
    if (step->kind == CLBI_STEP_NUMBER)
        return of_number(&stage->numbers[step->code]);
    if (step->kind == CLBI_STEP_CAST)
        return known[operands[0]];
    if (mask_of(step) >= 0) {
        const bool is_where = step->code == CLB_OP_WHERE;
        const clbi_known chosen[] = {known[operands[is_where ? 2 : 0]],
                                     known[operands[is_where ? 1 : 2]]};
        return mask_of(step) == mask || chosen[0] == chosen[1] ? chosen[truth] : CLBI_IS_UNKNOWN;
    }
    return step->kind == CLBI_STEP_OP
               ? of_arithmetic(step->code, known[operands[0]],
                               step->noperands > 1 ? known[operands[1]] : CLBI_IS_UNKNOWN)
               : CLBI_IS_UNKNOWN;
}

void clbi_find_hiding_masks(clbi_plan *plan, int count, const int *steps, clbi_known hidden)
{
    const clbi_stage *stage = plan->stage;
    bool has_dot[CLBI_MAX_STAGE_STEPS];
    uint8_t known[CLBI_MAX_STAGE_STEPS];
    for (size_t s = 0; s < stage->nsteps; s++) {
        const clbi_step *step = &stage->steps[s];
        has_dot[s] = step->kind == CLBI_STEP_DOT;
        for (int k = 0; k < step->noperands; k++)
            has_dot[s] |= has_dot[step->operands[k]];
        const int mask = mask_of(step);
        if (mask < 0 || has_dot[mask] || stage->steps[mask].kind == CLBI_STEP_NUMBER)
            continue;
        for (int truth = 0; truth < 2; truth++) {
            for (size_t t = 0; t < stage->nsteps; t++)
                known[t] = (uint8_t)of_step(stage, &stage->steps[t], known, mask, truth);
            bool hides = true;
            for (int i = 0; i < count; i++)
                hides &= known[steps[i]] == hidden;
            if (hides)
                plan->steps[mask].hides = truth ? CLBI_HIDES_WHERE_TRUE : CLBI_HIDES_WHERE_FALSE;
        }
    }
}
