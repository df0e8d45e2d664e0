/* Recognising online sums. */
#include "schedule/online.h"

static bool is_op(const clbi_step *step, clbi_op op)
{
    return step->kind == CLBI_STEP_OP && step->code == op;
}

/* Whether a step is the reduction of `value` with `combine`, perhaps through one more op: `where`
 * for a maximum, as in logsumexp, and a division for a mean. */
static bool is_statistic(const clbi_stage *stage, int s, int value, clbi_op combine)
{
    const clbi_step *step = &stage->steps[s];
    if (combine == CLB_OP_MAXIMUM && is_op(step, CLB_OP_WHERE))
        step = &stage->steps[step->operands[2]];
    else if (combine == CLB_OP_ADD && is_op(step, CLB_OP_DIV))
        step = &stage->steps[step->operands[0]];
    return step->kind == CLBI_STEP_REDUCE && step->code == combine && step->operands[0] == value;
}

bool clbi_stage_find_online_sum(clbi_online_sum *found, const clbi_stage *stage, int s)
{
    const clbi_step *steps = stage->steps;
    const clbi_step *term = &steps[steps[s].operands[0]];
    const clbi_step *deviation = &steps[term->operands[0]];
    const bool multiplies = is_op(term, CLB_OP_MUL);
    *found = (clbi_online_sum){CLBI_SUM_OF_DEVIATIONS, s, .scale = -1};
    if (is_op(term, CLB_OP_EXP))
        found->kind = CLBI_SUM_OF_EXPONENTIALS;
    else if (is_op(term, CLB_OP_SQUARE) || (multiplies && term->operands[0] == term->operands[1]))
        found->kind = CLBI_SUM_OF_SQUARES;
    else if (multiplies && steps[term->operands[1]].kind == CLBI_STEP_NUMBER)
        found->scale = term->operands[1];
    else
        deviation = term;
    if (!clbi_step_is_float_sum(&steps[s]) || !is_op(deviation, CLB_OP_SUB))
        return false;
    found->value = deviation->operands[0];
    found->shift = deviation->operands[1];
    return !deviation->per_row && steps[found->shift].per_row &&
           is_statistic(stage, found->shift, found->value,
                        found->kind == CLBI_SUM_OF_EXPONENTIALS ? CLB_OP_MAXIMUM : CLB_OP_ADD);
}
