/* The costs of ops, steps and stages. */
#include "schedule/cost.h"

enum { DIVISION_TIME = 4, FUNCTION_TIME = 24 };

/* An op that needs no line here is a few instructions if it is exact, and else a polynomial. */
static int time_in_float32(clbi_op op)
{
    switch (op) {
    case CLB_OP_LERP:
    case CLB_OP_ADDCMUL:
    case CLB_OP_DEG2RAD:
    case CLB_OP_RAD2DEG:
        return 2;
    case CLB_OP_DIV:
    case CLB_OP_RECIPROCAL:
    case CLB_OP_SQRT:
    case CLB_OP_RSQRT:
    case CLB_OP_TRUNC_DIVIDE:
    case CLB_OP_ADDCDIV:
    case CLB_OP_HARDSWISH:
        return DIVISION_TIME;
    case CLB_OP_POW:
    case CLB_OP_FLOOR_DIVIDE:
    case CLB_OP_REMAINDER:
    case CLB_OP_FMOD:
    case CLBI_OP_RANDOM_BITS:
        return 3 * FUNCTION_TIME;
    case CLBI_OP_RANDOM_WORD:
        return FUNCTION_TIME / 2; /* which its key dtype doubles */
    case CLB_OP_LGAMMA:
    case CLBI_OP_DIGAMMA:
    case CLBI_OP_TRIGAMMA:
    case CLBI_OP_GCD:
        return 20 * FUNCTION_TIME;
    default:
        return clbi_op_get(op)->ulp > 0 ? FUNCTION_TIME : 1;
    }
}

int clbi_op_time(clbi_op op, clb_dtype dtype)
{
    /* No processor divides a vector of integers. */
    if (op == CLB_OP_TRUNC_DIVIDE && clbi_dtype_kind(dtype) != CLBI_KIND_FLOAT)
        op = CLB_OP_FLOOR_DIVIDE;
    return time_in_float32(op) * (clb_dtype_size(dtype) == 8 ? 2 : 1);
}

int clbi_op_code_size(clbi_op op, clb_dtype dtype)
{
    return clbi_op_time(op, dtype) >= FUNCTION_TIME ? CLBI_FUNCTION_CODE_SIZE : 1;
}

int clbi_step_time(const clbi_stage *stage, const clbi_step *step)
{
    if (step->kind == CLBI_STEP_OP || clbi_step_combines(step))
        return clbi_op_time(step->code, clbi_step_key_dtype(stage, step));
    return step->kind != CLBI_STEP_NUMBER;
}

int clbi_stage_code_size(const clbi_stage *stage)
{
    int code_size = 0;
    for (const clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        code_size += step->kind == CLBI_STEP_OP
                         ? clbi_op_code_size(step->code, clbi_step_key_dtype(stage, step))
                         : step->kind != CLBI_STEP_NUMBER;
    return code_size;
}

double clbi_stage_traffic_time(const clbi_stage *stage)
{
    double bytes = 0;
    for (size_t k = 0; k < stage->noperands; k++)
        if (!clbi_access_is_position(&stage->operands[k]))
            bytes += (double)clbi_stage_footprint(stage, k) *
                     (double)clb_dtype_size(stage->operands[k].dtype);
    return CLBI_LAUNCH_TIME + bytes * CLBI_BYTE_TIME;
}
