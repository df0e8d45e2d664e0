/* Arithmetic among plain numbers. The reference's ops do it in float64 or int64, and whatever would
 * be inexact there is done on wide integers. */
#include "runtime/numbers.h"

#include "backend/reference/reference.h"
#include "base/error.h"

#include <math.h>

/* One calculation in the middle of being done. */
typedef struct folding {
    clbi_calculation what;
    const clbi_plain *plains;
    clb_operand operands[CLBI_MAX_ARITY]; /* the numbers of `plains` */
    clbi_plain *result;
    clbi_bigint *room;
} folding;

static bool is_integer(const folding *f, int operand)
{
    return f->operands[operand].kind != CLB_OPERAND_FLOAT || f->plains[operand].wide;
}

static double as_double(const folding *f, int operand)
{
    return clbi_number_to_double(f->operands[operand]);
}

static clbi_bigint as_bigint(const folding *f, int operand)
{
    const clbi_bigint *wide = f->plains[operand].wide;
    return wide ? *wide : clbi_bigint_of(f->operands[operand]);
}

static clb_status yield(folding *f, clb_operand number)
{
    f->result->number = number;
    return CLB_OK;
}

static clb_status yield_bigint(folding *f, clbi_bigint value)
{
    const clb_operand number = clbi_bigint_to_number(&value);
    if (number.kind != CLB_OPERAND_FLOAT)
        return yield(f, number);
    if (isinf(number.as.f))
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "an integer that plain numbers work out to is too large even for float64");
    *f->room = value;
    *f->result = (clbi_plain){number, f->room};
    return CLB_OK;
}

static clb_status yield_operand(folding *f, int operand)
{
    if (f->plains[operand].wide)
        return yield_bigint(f, as_bigint(f, operand));
    return yield(f, f->operands[operand]);
}

/* Ops */

static clb_dtype working_dtype(const folding *f)
{
    const clbi_op op = f->what.code;
    const clbi_op_info *info = clbi_op_get(op);
    bool any_float = info->rule == CLBI_RULE_TO_FLOAT || info->rule == CLBI_RULE_FLOAT ||
                     f->what.rule == CLBI_ON_NUMBERS_FLOAT_OP;
    bool all_bool = f->what.rule != CLBI_ON_NUMBERS_NO_BOOLS;
    for (int i = 0; i < f->what.noperands; i++) {
        if (info->roles[i] != CLBI_ROLE_VALUE || f->operands[i].kind == CLB_OPERAND_NONE)
            continue;
        any_float |= f->operands[i].kind == CLB_OPERAND_FLOAT;
        all_bool &= f->operands[i].kind == CLB_OPERAND_BOOL;
    }
    if (any_float || (op == CLB_OP_POW && as_double(f, 1) < 0))
        return CLB_FLOAT64;
    return all_bool && info->rule == CLBI_RULE_BITS ? CLB_BOOL : CLB_INT64;
}

/* Runs the op as if its values were 0-d tensors of `dtype`. */
static clb_status apply_as(clb_operand *result, clbi_op op, int count, const clb_operand *operands,
                           clb_dtype dtype)
{
    clbi_operand_type types[CLBI_MAX_ARITY] = {0};
    for (int i = 0; i < count; i++) {
        types[i] = (clbi_operand_type){.value = operands[i], .dtype = dtype};
        if (clbi_op_get(op)->roles[i] == CLBI_ROLE_VALUE && operands[i].kind != CLB_OPERAND_NONE)
            types[i].value.kind = CLB_OPERAND_TENSOR;
    }
    clbi_typed_call call;
    CLB_TRY(clbi_op_type(&call, op, (size_t)count, types));
    clbi_bits bits[CLBI_MAX_ARITY] = {0};
    for (int i = 0; i < call.noperands; i++) {
        const clbi_typed_operand *typed = &call.operands[i];
        bits[i] = clbi_number_to_bits(typed->source < 0 ? typed->constant : operands[typed->source],
                                      typed->dtype);
    }
    const clb_dtype key = call.operands[clbi_op_key_operand(call.op)].dtype;
    *result = clbi_bits_to_number(
        call.op == CLB_OP_COPY ? bits[0] : clbi_reference_op(call.op, key, bits), call.computed);
    return CLB_OK;
}

/* Estimates the size of the result of an op on integers, for the ops that can overflow. */
static double estimate_result(const folding *f)
{
    const double a = as_double(f, 0);
    const double b = as_double(f, f->what.noperands - 1);
    switch (f->what.code) {
    case CLB_OP_MUL:
    case CLB_OP_SQUARE:
        return fabs(a * b);
    case CLB_OP_POW:
        return pow(fabs(a), b);
    case CLB_OP_BITWISE_LEFT_SHIFT:
        return fabs(a) * exp2(b);
    default:
        return fabs(a) + fabs(b);
    }
}

/* Whether int64 and float64 both hold the operands and the result of an op on integers. */
static bool is_small(const folding *f)
{
    return fabs(as_double(f, 0)) + fabs(as_double(f, f->what.noperands - 1)) < 0x1p53 &&
           estimate_result(f) < 0x1p53;
}

/* Returns a number whose sign is the exact order of the first two operands, or NaN. Rounding to
 * double never reverses an order, so only large values that it makes equal need a closer look. */
static double order_of_operands(const folding *f)
{
    const double a = as_double(f, 0);
    const double b = as_double(f, 1);
    if (a != b)
        return a - b;
    if (fabs(a) < 0x1p53 || isinf(a))
        return 0;
    const clbi_bigint exact[] = {as_bigint(f, 0), as_bigint(f, 1)};
    return clbi_bigint_compare(&exact[0], &exact[1]);
}

static clb_status fold_by_reference(folding *f)
{
    const clbi_op op = f->what.code;
    const clb_dtype dtype = working_dtype(f);
    bool overflows = dtype == CLB_INT64 && op == CLB_OP_SQUARE && estimate_result(f) >= 0x1p63;
    for (int i = 0; i < f->what.noperands; i++)
        overflows |= !clbi_number_fits(f->operands[i], dtype);
    if (overflows)
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "%s of plain numbers goes beyond int64: write one of them as a float",
                         clbi_op_get(op)->name);
    clb_operand result;
    CLB_TRY(apply_as(&result, op, f->what.noperands, f->operands, dtype));
    /* Python gives a remainder the sign of the divisor even when it is zero. */
    if (dtype == CLB_FLOAT64 && op == CLB_OP_REMAINDER)
        result.as.f = copysign(result.as.f, as_double(f, 1));
    return yield(f, result);
}

static clb_status fold_op(folding *f)
{
    const clbi_op op = f->what.code;
    if (op >= CLB_OP_EQ && op <= CLB_OP_GE) {
        const clb_operand pair[] = {clb_operand_float(order_of_operands(f)), clb_operand_float(0)};
        return apply_as(&f->result->number, op, 2, pair, CLB_FLOAT64);
    }
    const int last = f->what.noperands - 1;
    const bool has_wide_form =
        op == CLB_OP_DIV ? as_double(f, 1) != 0
                         : clbi_bigint_has_op(op) && (op != CLB_OP_POW || as_double(f, 1) >= 0);
    if (!has_wide_form || !is_integer(f, 0) || !is_integer(f, last) || is_small(f))
        return fold_by_reference(f);
    const clbi_bigint a = as_bigint(f, 0);
    const clbi_bigint b = as_bigint(f, last);
    if (op == CLB_OP_DIV)
        return yield(f, clb_operand_float(clbi_bigint_ratio(&a, &b)));
    return yield_bigint(f, clbi_bigint_op(op, &a, &b));
}

/* Python's functions */

/* Rounds a float with the op `rounding`, and yields it as an integer. */
static clb_status fold_to_integer(folding *f, clbi_op rounding)
{
    if (f->operands[0].kind == CLB_OPERAND_BOOL)
        return yield(f, clb_operand_int(f->operands[0].as.b));
    if (is_integer(f, 0))
        return yield_operand(f, 0);
    if (!isfinite(as_double(f, 0)))
        return CLBI_FAIL(CLB_ERROR_DTYPE, "cannot convert the plain number %s to an integer",
                         isnan(as_double(f, 0)) ? "NaN" : "infinity");
    clb_operand whole;
    CLB_TRY(apply_as(&whole, rounding, 1, f->operands, CLB_FLOAT64));
    if (fabs(whole.as.f) < 0x1p63)
        return yield(f, clb_operand_int((int64_t)whole.as.f));
    return yield_bigint(f, clbi_bigint_of(whole));
}

static clb_status fold_conversion(folding *f)
{
    switch (clbi_dtype_kind((clb_dtype)f->what.code)) {
    case CLBI_KIND_BOOL:
        return yield(f, clb_operand_bool(as_double(f, 0) != 0));
    case CLBI_KIND_INTEGER:
        return fold_to_integer(f, CLB_OP_TRUNC);
    default:
        return yield(f, clb_operand_float(as_double(f, 0)));
    }
}

static clb_status fold_to_digits(folding *f)
{
    if (!is_integer(f, 1))
        return CLBI_FAIL(CLB_ERROR_DTYPE, "round() needs an integer number of digits, not a float");
    const int64_t digits = (int64_t)fmax(fmin(as_double(f, 1), INT32_MAX), INT32_MIN);
    if (!is_integer(f, 0))
        return yield(f, clb_operand_float(clbi_round_to_digits(as_double(f, 0), digits)));
    const clbi_bigint value = as_bigint(f, 0);
    return yield_bigint(f, clbi_bigint_round(&value, digits));
}

/* The second operand wins only if it is strictly beyond the first, so a NaN in first place stays.
 */
static clb_status fold_choice(folding *f)
{
    const double order = order_of_operands(f);
    return yield_operand(f, f->what.code == CLB_OP_MAXIMUM ? order < 0 : order > 0);
}

/* A power of two, so that a growing length needs few programs. Short ones of small rows share one,
 * and one of many elements, which outweigh a new program, grows in smaller steps. */
static clb_status fold_bound(folding *f)
{
    enum { LEAST = 16, SMALL_ROW = 1 << 12, MANY_ELEMENTS = 1 << 22, STEPS = 8 };
    const double length = as_double(f, 0), row = as_double(f, 1);
    if (length < 2 || length > 0x1p52)
        return yield_operand(f, 0);
    double bound = row <= SMALL_ROW ? LEAST : 2;
    while (bound < length)
        bound *= 2;
    if (bound >= STEPS && bound * row > MANY_ELEMENTS)
        bound = ceil(length / (bound / STEPS)) * (bound / STEPS);
    return yield(f, clb_operand_int((int64_t)bound));
}

clb_status clbi_numbers_calculate(clbi_plain *result, clbi_bigint *room,
                                  clbi_calculation calculation, const clbi_plain *operands)
{
    folding f = {.what = calculation, .plains = operands, .result = result, .room = room};
    bool has_none = false;
    for (int i = 0; i < calculation.noperands; i++) {
        f.operands[i] = operands[i].number;
        has_none |= f.operands[i].kind == CLB_OPERAND_NONE;
    }
    *result = (clbi_plain){0};
    /* Typing fills in the default for a None, or else refuses it. */
    if (has_none)
        return fold_by_reference(&f);
    switch (calculation.rule) {
    case CLBI_ON_NUMBERS_CONVERT:
        return fold_conversion(&f);
    case CLBI_ON_NUMBERS_TO_INTEGER:
        return fold_to_integer(&f, calculation.code);
    case CLBI_ON_NUMBERS_TO_DIGITS:
        return fold_to_digits(&f);
    case CLBI_ON_NUMBERS_CHOOSE:
        return fold_choice(&f);
    case CLBI_ON_NUMBERS_BOUND:
        return fold_bound(&f);
    case CLBI_ON_NUMBERS_FLOAT_OP:
        return fold_by_reference(&f);
    default:
        return fold_op(&f);
    }
}
