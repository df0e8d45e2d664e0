/* The element-wise functions: ops, casts, and those that have options. */
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/operators.h"

#include <math.h>

static clb_status call_as_op(clbi_object *out, const clbi_invocation *call, clbi_op op)
{
    const clbi_calculation calculation = {op, call->function->on_numbers, clbi_op_arity(op)};
    return clbi_apply(out, call->run, calculation, call->arguments);
}

clb_status clbi_call_op(clbi_object *out, const clbi_invocation *call)
{
    return call_as_op(out, call, call->function->code);
}

clb_status clbi_call_cast(clbi_object *out, const clbi_invocation *call)
{
    return clbi_cast(out, call->run, call->arguments, (clb_dtype)call->function->code);
}

static bool is_literally(const clbi_object *object, int64_t value)
{
    return clbi_is_integer(object) && object->entry == CLBI_CONSTANT && !object->plain.wide &&
           object->plain.number.as.i == value;
}

static bool holds_bools(const clbi_run *run, const clbi_object *object)
{
    if (object->type != CLBI_TENSOR)
        return clbi_is_bool(object);
    return run->lowering.graph->nodes[object->tensor->value.node].dtype == CLB_BOOL;
}

static clb_status apply_to_tensors(clbi_object *out, clbi_run *run, clbi_op op,
                                   const clbi_object *operands)
{
    const clbi_calculation calculation = {op, CLBI_ON_NUMBERS_TENSOR, clbi_op_arity(op)};
    return clbi_apply(out, run, calculation, operands);
}

/* a + alpha*b runs as one addcmul, so that the product is not first rounded to the dtype of b. An
 * integer alpha is its `value`, which takes the tensors' dtype. That would truncate a float, so any
 * other alpha is its second factor. The unused operand is True, which counts as 1 and, being of the
 * lowest kind, has no effect on promotion. */
static clb_status scaled_sum(clbi_object *out, const clbi_invocation *call)
{
    clbi_run *run = call->run;
    const clbi_op op = call->function->code;
    clbi_object alpha = call->arguments[2];
    if (!clbi_is_given(&alpha) || is_literally(&alpha, 1))
        return clbi_call_op(out, call);
    if (op == CLB_OP_SUB)
        CLB_TRY(clbi_unary(&alpha, run, CLB_OP_NEG, &alpha));
    clbi_object terms[] = {call->arguments[0], call->arguments[1], CLBI_BOOL(true),
                           CLBI_BOOL(true)};
    const bool is_whole = clbi_is_integer(&alpha) || clbi_is_bool(&alpha);
    if (is_whole && holds_bools(run, &terms[0]) && holds_bools(run, &terms[1])) {
        /* addcmul takes no bools. For them the product is AND, and typing judges the sum. */
        terms[2] = alpha;
        CLB_TRY(apply_to_tensors(&terms[1], run, CLB_OP_LOGICAL_AND, &terms[1]));
        return apply_to_tensors(out, run, op, terms);
    }
    terms[is_whole ? 3 : 2] = alpha;
    return apply_to_tensors(out, run, CLB_OP_ADDCMUL, terms);
}

static clb_status divide(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *mode = &call->arguments[2];
    if (clbi_is_string(mode, "floor"))
        return call_as_op(out, call, CLB_OP_FLOOR_DIVIDE);
    if (clbi_is_string(mode, "trunc"))
        return call_as_op(out, call, CLB_OP_TRUNC_DIVIDE);
    if (clbi_is_given(mode))
        return CLBI_MISMATCH(mode, "None, \"floor\" or \"trunc\"");
    return clbi_call_op(out, call);
}

static clb_status gelu(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *form = &call->arguments[1];
    if (clbi_is_string(form, "tanh"))
        return call_as_op(out, call, CLB_OP_GELU_TANH);
    if (form->type != CLBI_ABSENT && !clbi_is_string(form, "none"))
        return CLBI_MISMATCH(form, "\"none\" or \"tanh\"");
    return clbi_call_op(out, call);
}

static clb_status convert(clbi_object *out, const clbi_invocation *call)
{
    clb_dtype dtype;
    CLB_TRY(clbi_read_dtype(&dtype, &call->arguments[1]));
    return clbi_cast(out, call->run, call->arguments, dtype);
}

static clb_status constant_like(clbi_object *out, const clbi_invocation *call)
{
    clbi_object operands[] = {call->arguments[0], CLBI_INT(call->function->code)};
    if (clbi_is_given(&call->arguments[1])) {
        clb_dtype dtype;
        CLB_TRY(clbi_read_dtype(&dtype, &call->arguments[1]));
        /* Only the shape counts, and by way of bool even a complex tensor takes any dtype. */
        CLB_TRY(clbi_cast(&operands[0], call->run, &operands[0], CLB_BOOL));
        CLB_TRY(clbi_cast(&operands[0], call->run, &operands[0], dtype));
    }
    return clbi_apply(out, call->run, (clbi_calculation){CLB_OP_FILL, CLBI_ON_NUMBERS_OP, 2},
                      operands);
}

/* `lower` must be all small letters. */
static bool is_in_any_case(clbi_word word, const char *lower)
{
    bool same = strlen(lower) == (size_t)word.length;
    for (int i = 0; same && i < word.length; i++)
        same = (word.text[i] | ('a' - 'A')) == lower[i];
    return same;
}

clb_status clbi_call_float(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *input = &call->arguments[0];
    if (input->type != CLBI_STRING)
        return clbi_cast(out, call->run, input, CLB_FLOAT32);
    const char sign = input->string.text[0];
    const bool has_sign = input->string.length > 0 && (sign == '-' || sign == '+');
    const clbi_word word = {input->string.text + has_sign, input->string.length - has_sign};
    if (is_in_any_case(word, "inf") || is_in_any_case(word, "infinity"))
        *out = clbi_number_object(clb_operand_float(sign == '-' ? -INFINITY : INFINITY));
    else if (is_in_any_case(word, "nan"))
        *out = clbi_number_object(clb_operand_float(NAN));
    else
        return CLBI_MISMATCH(input, "a tensor, a number, \"inf\" or \"nan\"");
    return CLB_OK;
}

/* A copy is a new handle of the same node. */
static clb_status copy(clbi_object *out, const clbi_invocation *call)
{
    clbi_value value;
    CLB_TRY(clbi_read_value(&value, call->run, call->arguments));
    return clbi_tensor_object(out, call->run, &value);
}

static clb_status positive(clbi_object *out, const clbi_invocation *call)
{
    if (call->arguments[0].type != CLBI_TENSOR)
        return copy(out, call);
    *out = call->arguments[0];
    return CLB_OK;
}

// clang-format off
const clbi_function clbi_elementwise_functions[] = {
    CLBI_HEADING(CLBI_IN_BUILTIN, CLBI_GIVES_ONE),
    CLBI_BUILTIN("add", scaled_sum, CLB_OP_ADD, "input, other, *, alpha=...",
                 "input + alpha*other."),
    CLBI_BUILTIN("sub", scaled_sum, CLB_OP_SUB, "input, other, *, alpha=...",
                 "input - alpha*other."),
    CLBI_BUILTIN("div", divide, CLB_OP_DIV, "input, other, *, rounding_mode=...",
                 "The quotient, rounded by the mode \"floor\" or \"trunc\" if one is given."),
    CLBI_BUILTIN("gelu", gelu, CLB_OP_GELU, "input, approximate=...",
                 "The GELU activation, or its \"tanh\" form."),
    CLBI_BUILTIN("zeros_like", constant_like, 0, "input, *, dtype=...",
                 "Zeros in the shape of a tensor."),
    CLBI_BUILTIN("ones_like", constant_like, 1, "input, *, dtype=...",
                 "Ones in the shape of a tensor."),
    CLBI_BUILTIN("to", convert, 0, "input, dtype", "A cast to a dtype."),
    CLBI_BUILTIN("float", clbi_call_float, 0, "input", "A cast to float32."),
    CLBI_BUILTIN("clone", copy, 0, "input", "A copy, which a write does not share."),
    CLBI_BUILTIN("positive", positive, 0, "input", "The input itself."),
    {0},
};
// clang-format on
