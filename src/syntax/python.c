/* Python's built-in functions and its math module. On plain numbers they have Python's meaning, and
 * on tensors that of the PyTorch function beside them in the tables. */
#include "base/memory.h"
#include "syntax/parser.h"

/* round(x) is an integer, and round(x, digits) has the kind of x. */
static clb_status round_number(clbi_phrase *out, const clbi_invocation *call)
{
    const clbi_phrase *digits = &call->arguments[1];
    if (!clbi_phrase_is_given(digits))
        return clbi_build_op(out, call);
    clbi_expr_node node = clbi_node_of(call);
    node.on_numbers = CLBI_ON_NUMBERS_TO_DIGITS;
    if (digits->number.kind == CLB_OPERAND_INT && digits->number.as.i == 0)
        return clbi_node_emit(out, call->parser, node, 1, 1, call->arguments);
    node.why_no_tensors = CLBI_ROUND_HAS_NO_DECIMALS;
    return clbi_node_emit(out, call->parser, node, 2, 2, call->arguments);
}

/* max() and min() of several values, or of a list of them. Of a single tensor they reduce it. */
static clb_status choose(clbi_phrase *out, const clbi_invocation *call)
{
    clbi_parser *p = call->parser;
    const clbi_phrase *values = &call->arguments[0];
    const bool is_max = call->function->code == CLB_OP_MAXIMUM;
    if (values->kind != CLBI_PHRASE_TUPLE) {
        const clbi_expr_node node = {.syntax = CLBI_SYNTAX_REDUCE,
                                     .code = is_max ? CLB_REDUCE_AMAX : CLB_REDUCE_AMIN,
                                     .nitems = CLB_ALL_DIMS};
        return clbi_node_emit(out, p, node, 1, 1, values);
    }
    if (values->count < 2)
        return clbi_phrase_mismatch(p, values, "a tensor, or at least two values");

    const clbi_phrase *second = clbi_phrase_element(p, values, 1);
    const char *ambiguity = is_max ? CLBI_MAX_IS_AMBIGUOUS : CLBI_MIN_IS_AMBIGUOUS;
    if (second->kind == CLBI_PHRASE_STRING)
        return CLBI_SYNTAX_ERROR(p, call->name.text, "%s", ambiguity);
    clbi_expr_node node = clbi_node_of(call);
    if (second->number.kind == CLB_OPERAND_INT)
        node.why_no_tensors = ambiguity;
    else if (values->count > 2)
        node.why_no_tensors = "max() and min() take at most two tensors; nest the calls";
    *out = *clbi_phrase_element(p, values, 0);
    for (size_t i = 1; i < values->count; i++) {
        const clbi_phrase pair[] = {*out, *clbi_phrase_element(p, values, i)};
        CLB_TRY(clbi_node_emit(out, p, node, 2, 2, pair));
    }
    return CLB_OK;
}

/* Python also computes a logarithm to another base as the ratio of two natural ones. */
static clb_status logarithm(clbi_phrase *out, const clbi_invocation *call)
{
    CLB_TRY(clbi_build_op(out, call));
    if (call->arguments[1].kind == CLBI_PHRASE_ABSENT)
        return CLB_OK;
    clbi_phrase logs[] = {*out, call->arguments[1]};
    CLB_TRY(clbi_node_emit_op(&logs[1], call->parser, CLB_OP_LOG, &call->arguments[1]));
    return clbi_node_emit_op(out, call->parser, CLB_OP_DIV, logs);
}

// clang-format off
#define OP(op) CLBI_SYNTAX_OP, CLB_OP_##op
#define CAST(dtype) CLBI_SYNTAX_CAST, CLB_##dtype
#define UNARY(name, op, rule) {{name, clbi_build_op, OP(op), 1, {"x"}}, CLBI_ON_NUMBERS_##rule}
#define BINARY(name, op, rule) {{name, clbi_build_op, OP(op), 2, {"x", "y"}}, CLBI_ON_NUMBERS_##rule}

/* abs and pow need no rows, because their ops already treat plain numbers as Python does. */
static const clbi_python_function builtins[] = {
    {{"bool", clbi_build_plain, CAST(BOOL), 1, {"x"}}, CLBI_ON_NUMBERS_CONVERT},
    {{"int", clbi_build_plain, CAST(INT32), 1, {"x"}}, CLBI_ON_NUMBERS_CONVERT},
    {{"float", clbi_build_float, CAST(FLOAT32), 1, {"x"}}, CLBI_ON_NUMBERS_CONVERT},
    {{"round", round_number, OP(ROUND), 1, {"number", "ndigits"}}, CLBI_ON_NUMBERS_TO_INTEGER},
    {{"max", choose, OP(MAXIMUM), 1, {"*values"}}, CLBI_ON_NUMBERS_CHOOSE},
    {{"min", choose, OP(MINIMUM), 1, {"*values"}}, CLBI_ON_NUMBERS_CHOOSE},
};

/* A function is left out if no op means the same: math.remainder is not torch.remainder. */
static const clbi_python_function math_module[] = {
    UNARY("floor", FLOOR, TO_INTEGER), UNARY("ceil", CEIL, TO_INTEGER),
    UNARY("trunc", TRUNC, TO_INTEGER),

    UNARY("fabs", ABS, FLOAT_OP), BINARY("fmod", FMOD, FLOAT_OP), BINARY("pow", POW, FLOAT_OP),
    UNARY("isnan", ISNAN, FLOAT_OP), UNARY("isinf", ISINF, FLOAT_OP),
    UNARY("isfinite", ISFINITE, FLOAT_OP),

    {{"log", logarithm, OP(LOG), 1, {"x", "base"}}, CLBI_ON_NUMBERS_OP},
    UNARY("log2", LOG2, OP), UNARY("log10", LOG10, OP), UNARY("log1p", LOG1P, OP),
    UNARY("exp", EXP, OP), UNARY("exp2", EXP2, OP), UNARY("expm1", EXPM1, OP),
    UNARY("sqrt", SQRT, OP), BINARY("hypot", HYPOT, OP), BINARY("copysign", COPYSIGN, OP),
    UNARY("sin", SIN, OP), UNARY("cos", COS, OP), UNARY("tan", TAN, OP),
    UNARY("asin", ASIN, OP), UNARY("acos", ACOS, OP), UNARY("atan", ATAN, OP),
    BINARY("atan2", ATAN2, OP), UNARY("radians", DEG2RAD, OP), UNARY("degrees", RAD2DEG, OP),
    UNARY("sinh", SINH, OP), UNARY("cosh", COSH, OP), UNARY("tanh", TANH, OP),
    UNARY("asinh", ASINH, OP), UNARY("acosh", ACOSH, OP), UNARY("atanh", ATANH, OP),
    UNARY("erf", ERF, OP), UNARY("erfc", ERFC, OP), UNARY("lgamma", LGAMMA, OP),
};
// clang-format on

const clbi_python_function *clbi_python_function_find(clbi_module module, clbi_word name)
{
    const bool in_math = module == CLBI_MODULE_MATH;
    const clbi_python_function *table = in_math ? math_module : builtins;
    const size_t count = in_math ? CLBI_COUNT(math_module) : CLBI_COUNT(builtins);
    for (size_t i = 0; module != CLBI_MODULE_TORCH && i < count; i++)
        if (clbi_word_is(name, table[i].function.name))
            return &table[i];
    return NULL;
}
