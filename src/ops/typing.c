/* The typing of one call: check its operands, promote them, and pick the op that really runs. */
#include "ops/op.h"

#include "base/error.h"
#include <inttypes.h>

typedef struct untyped_call {
    clbi_op op;
    const clbi_op_info *info;
    int arity;
    clbi_operand_type operands[CLBI_MAX_ARITY]; /* None where the caller left one out */
} untyped_call;

static bool is_none(const clbi_operand_type *operand)
{
    return operand->value.kind == CLB_OPERAND_NONE;
}

static bool is_tensor(const clbi_operand_type *operand)
{
    return operand->value.kind == CLB_OPERAND_TENSOR;
}

static bool is_number(const clbi_operand_type *operand)
{
    return !is_none(operand) && !is_tensor(operand);
}

static bool has_dims(const clbi_operand_type *operand)
{
    return is_tensor(operand) && operand->has_dims;
}

/* `value` must be in the list of clbi_number_class, or a cached program would serve wrong calls. */
static bool is_exactly(const clbi_operand_type *operand, double value)
{
    return is_number(operand) && clbi_number_to_double(operand->value) == value;
}

static clb_dtype dtype_of(const clbi_operand_type *operand)
{
    return is_tensor(operand) ? operand->dtype : clbi_number_dtype(operand->value);
}

static clbi_kind kind_of(const clbi_operand_type *operand)
{
    return clbi_dtype_kind(dtype_of(operand));
}

static bool is_comparison(clbi_op op)
{
    return op >= CLB_OP_EQ && op <= CLB_OP_GE;
}

/* Checking */

static clb_status check_operand(const untyped_call *call, int index)
{
    const clbi_operand_type *operand = &call->operands[index];
    const char *name = call->info->name;
    const char *parameter = call->info->parameters[index];
    if ((unsigned)operand->value.kind > CLB_OPERAND_FLOAT)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s: `%s` has the unknown operand kind %d", name,
                         parameter, (int)operand->value.kind);
    if (is_tensor(operand) && clbi_dtype_is_complex(operand->dtype) &&
        !clbi_op_takes_complex(call->op))
        return clbi_refuse_complex(name);
    if (is_none(operand) && index < call->info->required)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s: `%s` cannot be None", name, parameter);
    if (call->info->roles[index] == CLBI_ROLE_OPTION && has_dims(operand))
        return CLBI_FAIL(CLB_ERROR_SHAPE, "%s: `%s` must be a number or a 0-d tensor", name,
                         parameter);
    /* PyTorch still lets `where` take the uint8 masks of its early versions. */
    const bool is_mask = dtype_of(operand) == CLB_BOOL ||
                         (call->op == CLB_OP_WHERE && dtype_of(operand) == CLB_UINT8);
    if (call->info->roles[index] == CLBI_ROLE_MASK && !is_mask)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "%s: `%s` must be bool, not %s; compare it with 0", name,
                         parameter, clb_dtype_name(dtype_of(operand)));
    return CLB_OK;
}

static clb_status gather(untyped_call *call, clbi_op op, size_t noperands,
                         const clbi_operand_type *operands)
{
    const clbi_op_info *info = clbi_op_get(op);
    if (!info)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is no op", op);
    *call = (untyped_call){.op = op, .info = info, .arity = clbi_op_arity(op)};
    if (noperands != (size_t)call->arity && info->required == call->arity)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s takes %d operand%s, not %zu", info->name,
                         call->arity, call->arity == 1 ? "" : "s", noperands);
    if (noperands < (size_t)info->required || noperands > (size_t)call->arity)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s takes %d to %d operands, not %zu", info->name,
                         info->required, call->arity, noperands);
    for (size_t i = 0; i < noperands; i++) {
        call->operands[i] = operands[i];
        CLB_TRY(check_operand(call, (int)i));
    }
    return CLB_OK;
}

/* What PyTorch refuses in particular ops, whatever the operands promote to. */
static clb_status check_pairing(const untyped_call *call)
{
    const clbi_operand_type *a = &call->operands[0];
    const clbi_operand_type *b = &call->operands[1];
    const clbi_operand_type *c = &call->operands[2];
    if (call->op == CLB_OP_CLAMP && is_none(b) && is_none(c))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "clamp needs `min`, `max` or both");
    if (call->op == CLB_OP_SUB && (dtype_of(a) == CLB_BOOL || dtype_of(b) == CLB_BOOL))
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "cannot subtract with a bool; use ^ or ~ on masks, or cast it");
    if (call->op == CLB_OP_POW && kind_of(a) < CLBI_KIND_FLOAT &&
        b->value.kind == CLB_OPERAND_INT && b->value.as.i < 0)
        return CLBI_FAIL(CLB_ERROR_DTYPE,
                         "cannot raise an integer to a negative power; make either one a float");
    if (call->op == CLB_OP_ADDCDIV && kind_of(b) < CLBI_KIND_FLOAT && kind_of(c) < CLBI_KIND_FLOAT)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "addcdiv cannot divide two integers; cast one of them");
    if (call->op == CLB_OP_LERP && is_tensor(a) && is_number(c) && kind_of(a) < CLBI_KIND_FLOAT)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "lerp needs floats, not %s; cast first",
                         clb_dtype_name(a->dtype));
    if (call->info->rule == CLBI_RULE_ASSIGN && !is_tensor(a))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%s: `input` must be a tensor", call->info->name);

    /* From the third operand on, a 0-d tensor may have any dtype, as lerp's weight may in PyTorch.
     */
    for (int i = 1; i < call->arity && call->info->same_dtype && is_tensor(a); i++) {
        const clbi_operand_type *other = &call->operands[i];
        if ((i == 1 ? is_tensor(other) : has_dims(other)) && other->dtype != a->dtype)
            return CLBI_FAIL(CLB_ERROR_DTYPE, "%s needs tensors of one dtype, not %s and %s",
                             call->info->name, clb_dtype_name(a->dtype),
                             clb_dtype_name(other->dtype));
    }
    return CLB_OK;
}

static clb_status check_kind(const untyped_call *call, clb_dtype dtype)
{
    const clbi_rule rule = call->info->rule;
    const clbi_kind kind = clbi_dtype_kind(dtype);
    const char *needed = NULL;
    if (rule == CLBI_RULE_NUMERIC && kind == CLBI_KIND_BOOL)
        needed = "integers or floats";
    else if (rule == CLBI_RULE_FLOAT && kind < CLBI_KIND_FLOAT)
        needed = "floats";
    else if (rule == CLBI_RULE_BITS && kind == CLBI_KIND_FLOAT)
        needed = "bools or integers";
    else if (rule == CLBI_RULE_INTEGER && kind != CLBI_KIND_INTEGER)
        needed = "integers";
    if (needed)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "%s needs %s, not %s; cast first", call->info->name,
                         needed, clb_dtype_name(dtype));
    return CLB_OK;
}

static clb_status check_range(const untyped_call *call, clb_operand number, clb_dtype dtype)
{
    if (clbi_number_fits(number, dtype))
        return CLB_OK;
    const bool negative = number.kind == CLB_OPERAND_INT && number.as.i < 0;
    return CLBI_FAIL(CLB_ERROR_DTYPE,
                     "%s: %s%" PRIu64 " is outside the range of %s; cast the tensor to a dtype "
                     "that holds it",
                     call->info->name, negative ? "-" : "",
                     negative ? 0 - number.as.u : number.as.u, clb_dtype_name(dtype));
}

/* Promotion */

/* The operands of the highest standing decide the dtype: the kind counts first, and then the tier,
 * which is tensors with dimensions, 0-d tensors, or numbers. A complex operand stands as a float
 * does, and then makes the outcome complex. */
static int standing(const untyped_call *call, int index)
{
    const clbi_operand_type *operand = &call->operands[index];
    if (is_none(operand) || call->info->roles[index] != CLBI_ROLE_VALUE)
        return -1;
    const clbi_kind kind = clbi_dtype_kind(clbi_dtype_part(dtype_of(operand)));
    return 3 * (int)kind + (is_tensor(operand) && !operand->is_weak) + has_dims(operand);
}

static clb_status promote(clb_dtype *common, const untyped_call *call)
{
    int highest = 0;
    for (int i = 0; i < call->arity; i++) {
        if (standing(call, i) > highest)
            highest = standing(call, i);
    }
    *common = CLB_BOOL;
    for (int i = 0; i < call->arity; i++) {
        const clbi_operand_type *operand = &call->operands[i];
        if (standing(call, i) != highest || (is_number(operand) && *common == CLB_UINT64))
            continue;
        if (is_number(operand))
            *common = dtype_of(operand);
        else
            CLB_TRY(clbi_dtype_promote(common, *common, operand->dtype));
    }
    for (int i = 0; i < call->arity; i++)
        if (standing(call, i) >= 0 && kind_of(&call->operands[i]) == CLBI_KIND_COMPLEX)
            *common = clbi_dtype_complex(*common);

    const bool needs_float = call->info->rule == CLBI_RULE_TO_FLOAT || call->op == CLB_OP_ISCLOSE;
    if (needs_float && clbi_dtype_kind(*common) < CLBI_KIND_FLOAT)
        *common = CLB_FLOAT32;
    if (call->op == CLB_OP_SQUARE && *common == CLB_BOOL)
        *common = CLB_INT64; /* PyTorch computes x**2, and the 2 promotes a bool */
    return CLB_OK;
}

/* Whether an operand of a half-type op goes straight to float32. PyTorch also spares a 0-d factor
 * or divisor, but only on the right. */
static bool keeps_precision(const untyped_call *call, int index)
{
    const clbi_operand_type *operand = &call->operands[index];
    if (call->info->roles[index] == CLBI_ROLE_OPTION)
        return !call->info->selects || call->op == CLB_OP_ISCLOSE;
    if (is_number(operand))
        return !call->info->selects;
    return call->op >= CLB_OP_MUL && call->op <= CLB_OP_TRUNC_DIVIDE && index == 1 &&
           !has_dims(operand);
}

static clbi_typed_operand type_operand(const untyped_call *call, int index, clb_dtype common)
{
    const clbi_operand_type *operand = &call->operands[index];
    const clb_dtype dtype = call->op == CLB_OP_NEXTAFTER ? common : clbi_dtype_widened(common);
    clbi_typed_operand typed = {index, clb_operand_none(), common, dtype};
    if (keeps_precision(call, index))
        typed.rounded = dtype;
    if (call->op == CLB_OP_ISCLOSE && index == 4)
        typed.rounded = CLB_BOOL;

    if (call->info->roles[index] == CLBI_ROLE_MASK || call->info->rule == CLBI_RULE_LOGICAL) {
        /* PyTorch promotes before it tests for zero. That matters only for a 0-d tensor, which
         * promotion may narrow until its value is 0. */
        const bool narrows = standing(call, index) >= 0 && is_tensor(operand) && !has_dims(operand);
        typed.rounded = narrows ? common : CLB_BOOL;
        typed.dtype = CLB_BOOL;
    }
    if (is_none(operand)) {
        typed.source = -1;
        typed.constant = call->info->defaults[index];
        if (call->op == CLB_OP_NAN_TO_NUM && index >= 2)
            typed.constant = clb_operand_float((index == 2 ? 1 : -1) * clbi_dtype_largest(common));
    }
    return typed;
}

/* Rewriting */

static void become(clbi_typed_call *typed, clbi_op op)
{
    typed->op = op;
    typed->noperands = clbi_op_arity(op);
}

/* The result is operand `source` of the call or, if that is -1, `constant`. */
static void become_copy(clbi_typed_call *typed, int source, bool constant)
{
    typed->op = CLB_OP_COPY;
    typed->noperands = 1;
    typed->operands[0] =
        (clbi_typed_operand){source, clb_operand_bool(constant), typed->result, typed->result};
    typed->computed = typed->result;
}

/* PyTorch's special exponents. They are faster, and sqrt differs from pow at -0 and -inf. */
static void rewrite_pow(clbi_typed_call *typed, const clbi_operand_type *exponent)
{
    const bool takes_roots = typed->result != CLB_FLOAT16;
    if (is_exactly(exponent, 0)) {
        become_copy(typed, -1, true);
    } else if (is_exactly(exponent, 1)) {
        become_copy(typed, 0, false);
    } else if (is_exactly(exponent, 2)) {
        become(typed, CLB_OP_SQUARE);
    } else if (is_exactly(exponent, 3)) {
        /* The cube runs as the addcmul -0 + x*x*x. Adding -0 changes no value, not even a zero. */
        become(typed, CLB_OP_ADDCMUL);
        typed->operands[1] = typed->operands[2] = typed->operands[3] = typed->operands[0];
        typed->operands[0].source = -1;
        typed->operands[0].constant = clb_operand_float(-0.0);
    } else if (is_exactly(exponent, -1)) {
        become(typed, CLB_OP_RECIPROCAL);
    } else if (is_exactly(exponent, 0.5) && takes_roots) {
        become(typed, CLB_OP_SQRT);
    } else if (is_exactly(exponent, -0.5) && takes_roots) {
        become(typed, CLB_OP_RSQRT);
    }
}

/* A number that the dtype does not hold is above every element or below every one, so the
 * comparison becomes a constant. */
static void rewrite_comparison(clbi_typed_call *typed, const untyped_call *call, clb_dtype common)
{
    for (int i = 0; i < 2; i++) {
        const clb_operand number = call->operands[i].value;
        if (!is_number(&call->operands[i]) || clbi_number_fits(number, common))
            continue;
        const bool left_is_less = (clbi_number_to_double(number) < 0) == (i == 0);
        bool answer = call->op == CLB_OP_NE;
        if (call->op == CLB_OP_LT || call->op == CLB_OP_LE)
            answer = left_is_less;
        if (call->op == CLB_OP_GT || call->op == CLB_OP_GE)
            answer = !left_is_less;
        become_copy(typed, -1, answer);
    }
}

/* Integers have no fractions, infinities or NaNs, so the ops that deal with those become copies or
 * constants. */
static void rewrite_for_integers(clbi_typed_call *typed, clb_dtype common)
{
    const clbi_op op = typed->op;
    if ((op >= CLB_OP_FLOOR && op <= CLB_OP_TRUNC) || op == CLB_OP_NAN_TO_NUM ||
        (op == CLB_OP_SIGN && common == CLB_BOOL))
        become_copy(typed, 0, false);
    if (op == CLB_OP_ISNAN || op == CLB_OP_ISINF || op == CLB_OP_ISFINITE ||
        (op == CLB_OP_SIGNBIT && !clbi_dtype_is_signed_integer(common)))
        become_copy(typed, -1, op == CLB_OP_ISFINITE);
}

static void rewrite(clbi_typed_call *typed, const untyped_call *call, clb_dtype common)
{
    if (call->op == CLB_OP_POW) {
        rewrite_pow(typed, &call->operands[1]);
    } else if (is_comparison(call->op)) {
        rewrite_comparison(typed, call, common);
    } else if (call->op == CLB_OP_CLAMP && is_none(&call->operands[2])) {
        become(typed, CLB_OP_CLAMP_MIN);
    } else if (call->op == CLB_OP_CLAMP && is_none(&call->operands[1])) {
        become(typed, CLB_OP_CLAMP_MAX);
        typed->operands[1] = typed->operands[2];
    } else if (clbi_dtype_kind(common) < CLBI_KIND_FLOAT) {
        rewrite_for_integers(typed, common);
    }
}

static clb_status type_promoting_call(clbi_typed_call *typed, const untyped_call *call)
{
    clb_dtype common = CLB_BOOL;
    CLB_TRY(promote(&common, call));
    *typed = (clbi_typed_call){.op = call->op, .noperands = call->arity, .result = common};
    for (int i = 0; i < call->arity; i++)
        typed->operands[i] = type_operand(call, i, common);
    typed->computed = typed->operands[clbi_op_key_operand(call->op)].dtype;
    if (call->info->rule == CLBI_RULE_TEST || call->info->rule == CLBI_RULE_LOGICAL)
        typed->computed = typed->result = CLB_BOOL;
    if (call->op == CLB_OP_ABS && clbi_dtype_is_complex(common))
        typed->computed = typed->result = clbi_dtype_part(common);
    if (call->op == CLBI_OP_FLOAT_ORDER)
        typed->computed = typed->result = common == CLB_FLOAT64 ? CLB_INT64 : CLB_INT32;
    if (call->op == CLBI_OP_RANDOM_WORD)
        typed->computed = typed->result = CLB_UINT32;

    rewrite(typed, call, common);
    /* pow takes no bools, but PyTorch allows the exponents True and False. Those have just been
     * rewritten as copies, which skip the check. */
    if (call->op != CLB_OP_POW || typed->op != CLB_OP_COPY)
        CLB_TRY(check_kind(call, common));
    return CLB_OK;
}

/* isclose of integers with no tolerance runs as ==, because converting them to float32 would make
 * different large integers equal. */
static bool is_plain_equality(const untyped_call *call)
{
    return call->op == CLB_OP_ISCLOSE && kind_of(&call->operands[0]) < CLBI_KIND_FLOAT &&
           is_exactly(&call->operands[2], 0) && is_exactly(&call->operands[3], 0);
}

/* An unsigned addcmul wraps to the right result even if its `value` is negative, and subtracting
 * with an alpha depends on that. So there the dtype need only hold the number's complement. */
static clb_operand number_to_check(const untyped_call *call, int index, clb_dtype dtype)
{
    const clb_operand number = call->operands[index].value;
    const bool is_negative_scale = call->op == CLB_OP_ADDCMUL && index == 3 &&
                                   number.kind == CLB_OPERAND_INT && number.as.i < 0;
    const clb_operand complement = clb_operand_uint(~number.as.u);
    return is_negative_scale && clbi_number_fits(complement, dtype) ? complement : number;
}

static clb_status type_bit_cast(clbi_typed_call *typed, clb_dtype dtype)
{
    static const clb_dtype counterparts[CLBI_DTYPE_COUNT] = {
        [CLB_INT16] = CLB_FLOAT16, [CLB_FLOAT16] = CLB_INT16, [CLB_BFLOAT16] = CLB_INT16,
        [CLB_INT32] = CLB_FLOAT32, [CLB_FLOAT32] = CLB_INT32, [CLB_INT64] = CLB_FLOAT64,
        [CLB_FLOAT64] = CLB_INT64};
    if (counterparts[dtype] == CLB_BOOL)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "bit_cast does not take %s", clb_dtype_name(dtype));
    *typed = (clbi_typed_call){.op = CLBI_OP_BIT_CAST,
                               .noperands = 1,
                               .operands = {{0, clb_operand_none(), dtype, dtype}},
                               .computed = counterparts[dtype],
                               .result = counterparts[dtype]};
    return CLB_OK;
}

clb_status clbi_op_type(clbi_typed_call *typed, clbi_op op, size_t noperands,
                        const clbi_operand_type *operands)
{
    untyped_call call;
    CLB_TRY(gather(&call, op, noperands, operands));
    CLB_TRY(check_pairing(&call));
    if (op == CLBI_OP_BIT_CAST)
        return type_bit_cast(typed, dtype_of(&call.operands[0]));
    if (is_plain_equality(&call))
        CLB_TRY(gather(&call, CLB_OP_EQ, 2, operands));

    if (call.info->rule == CLBI_RULE_ASSIGN) {
        *typed = (clbi_typed_call){.result = call.operands[0].dtype};
        become_copy(typed, 1, false);
    } else {
        CLB_TRY(type_promoting_call(typed, &call));
    }

    for (int i = 0; i < typed->noperands; i++) {
        const clbi_typed_operand *operand = &typed->operands[i];
        if (operand->source < 0)
            CLB_TRY(check_range(&call, operand->constant, operand->rounded));
        else if (is_number(&call.operands[operand->source]))
            CLB_TRY(check_range(&call, number_to_check(&call, operand->source, operand->rounded),
                                operand->rounded));
    }
    return CLB_OK;
}
