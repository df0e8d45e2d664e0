/* Working out plain numbers at once, and recording how. */
#include "lang/interpreter/numbers.h"

#include "base/arithmetic.h"

/* What a calculation costs, in steps. */
enum { CALCULATION_STEPS = 10, WIDE_CALCULATION_STEPS = 20000 };

static bool is_known_int64(const clbi_object *object)
{
    return object->type == CLBI_NUMBER && object->entry == CLBI_CONSTANT &&
           object->plain.number.kind == CLB_OPERAND_INT;
}

/* The arithmetic that sizes and loops mostly need. It returns false for all else. */
static bool calculate_quickly(clbi_object *out, clbi_calculation calculation,
                              const clbi_object *operands)
{
    const clbi_object *last = &operands[calculation.noperands - 1];
    if (calculation.rule != CLBI_ON_NUMBERS_OP || !is_known_int64(operands) ||
        !is_known_int64(last))
        return false;
    const int64_t a = operands->plain.number.as.i;
    const int64_t b = last->plain.number.as.i;
    const clbi_op op = calculation.code;
    if (op >= CLB_OP_EQ && op <= CLB_OP_GE) {
        const bool outcomes[] = {a == b, a != b, a<b, a <= b, a> b, a >= b};
        *out = CLBI_BOOL(outcomes[op - CLB_OP_EQ]);
        return true;
    }
    int64_t value = 0;
    const bool subtracts = (op == CLB_OP_SUB || op == CLB_OP_NEG) && b != INT64_MIN;
    if (!(op == CLB_OP_ADD && clbi_checked_add(&value, a, b)) &&
        !(op == CLB_OP_MUL && clbi_checked_mul(&value, a, b)) &&
        !(subtracts && clbi_checked_add(&value, op == CLB_OP_SUB ? a : 0, -b)))
        return false;
    *out = CLBI_INT(value);
    return true;
}

/* Adds a calculation to the guards, unless its operands are the same in every call. */
static clb_status record(clbi_object *result, clbi_guards *guards, clbi_calculation calculation,
                         const clbi_object *operands)
{
    int entries[CLBI_MAX_ARITY];
    bool varies = false;
    for (int i = 0; i < calculation.noperands; i++) {
        entries[i] = operands[i].type == CLBI_NUMBER ? operands[i].entry : CLBI_CONSTANT;
        varies |= entries[i] != CLBI_CONSTANT;
    }
    if (!varies)
        return CLB_OK;
    for (int i = 0; i < calculation.noperands; i++) {
        const clbi_plain constant =
            operands[i].type == CLBI_NUMBER ? operands[i].plain : CLBI_NOTHING.plain;
        if (entries[i] == CLBI_CONSTANT)
            CLB_TRY(clbi_guards_record(&entries[i], guards, constant, (clbi_calculation){0}, NULL));
    }
    return clbi_guards_record(&result->entry, guards, result->plain, calculation, entries);
}

clb_status clbi_calculate(clbi_object *out, clbi_run *run, clbi_calculation calculation,
                          const clbi_object *operands)
{
    if (calculate_quickly(out, calculation, operands))
        return CLB_OK;
    clbi_plain plains[CLBI_MAX_ARITY];
    bool is_wide = false;
    for (int i = 0; i < calculation.noperands; i++) {
        plains[i] = operands[i].type == CLBI_NUMBER ? operands[i].plain : CLBI_NOTHING.plain;
        is_wide |= plains[i].wide != NULL;
    }
    clbi_object result = {.type = CLBI_NUMBER, .entry = CLBI_CONSTANT};
    clbi_bigint room;
    CLB_TRY(run->guards->calculate(&result.plain, &room, calculation, plains));
    if (result.plain.wide) {
        clbi_bigint *kept;
        CLB_TRY(CLBI_TAKE(kept, &run->arena, 1));
        *kept = room;
        result.plain.wide = kept;
    }
    is_wide |= result.plain.wide || calculation.rule == CLBI_ON_NUMBERS_TO_DIGITS;
    CLB_TRY(record(&result, run->guards, calculation, operands));
    *out = result;
    return clbi_spend(run, is_wide ? WIDE_CALCULATION_STEPS : CALCULATION_STEPS);
}
