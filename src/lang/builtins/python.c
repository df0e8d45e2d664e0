/* Python's functions of numbers, and its math module. As in Python, they take a tensor of one
 * element for a number. See Note [Numbers from tensors]. */
#include "lang/builtins/tables.h"
#include "lang/interpreter/complex.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/iterator.h"
#include "lang/interpreter/operators.h"

#include <clbroadcast/reduce.h>

/* Makes a number of a tensor's one element. Any other value stays as it is. */
static clb_status make_number(clbi_object *object, const clbi_invocation *call, clbi_kind kind,
                              const char *advice)
{
    if (object->type == CLBI_SELECTION)
        return clbi_refuse_selection();
    if (object->type != CLBI_TENSOR)
        return CLB_OK;
    clbi_graph *graph = call->run->lowering.graph;
    clbi_value value;
    CLB_TRY(clbi_read_value(&value, call->run, object));
    const clbi_shape shape = clbi_value_shape(graph, &value);
    if (clbi_shape_count(&shape) != 1)
        return CLBI_FAIL(
            CLB_ERROR_SHAPE,
            "Python's %s() takes a tensor of one element, not one of shape %s; write %s",
            call->function->name, clbi_shape_spell(&shape).text, advice);
    if (kind == CLBI_KIND_INTEGER && graph->nodes[value.node].dtype == CLB_UINT64)
        return CLBI_FAIL(
            CLB_ERROR_DTYPE,
            "int() of a tensor is an int64, which cannot hold every uint64; write x.long()");
    CLB_TRY(clbi_graph_squeeze(&value.node, graph, value.node, clbi_dims_all(shape.rank)));
    CLB_TRY(clbi_graph_detach(&value.node, graph, value.node));
    value = clbi_value_of_node(value.node);
    CLB_TRY(clbi_value_cast(&value, graph, clbi_widest_dtype(kind)));
    CLB_TRY(clbi_tensor_object(object, call->run, &value));
    object->is_number = true;
    return CLB_OK;
}

/* The math module's functions of one or two floats. */
static clb_status call_math(clbi_object *out, const clbi_invocation *call)
{
    clbi_invocation on_numbers = *call;
    for (int i = 0; i < 2; i++) {
        if (clbi_is_complex(call->run, &call->arguments[i]))
            return clbi_refuse_complex("Python's math");
        if (!call->arguments[i].is_number)
            CLB_TRY(make_number(&on_numbers.arguments[i], call, CLBI_KIND_FLOAT,
                                "torch in place of math"));
    }
    return clbi_call_op(out, &on_numbers);
}

static clb_status convert(clbi_object *out, const clbi_invocation *call)
{
    const clb_dtype dtype = (clb_dtype)call->function->code;
    const clbi_object *input = &call->arguments[0];
    if (input->type == CLBI_NUMBER)
        return clbi_apply(out, call->run, (clbi_calculation){dtype, CLBI_ON_NUMBERS_CONVERT, 1},
                          input);
    /* bool(x) is the cast that each dtype's name is, unless it could be pasted from Python. */
    if (dtype == CLB_BOOL && clbi_is_true_tensor(input) &&
        (!clbi_in_users_def(call->run) ||
         clbi_shape_count(clbi_graph_shape(call->run->lowering.graph, input->tensor->value.node)) !=
             1))
        return clbi_cast(out, call->run, input, dtype);
    if (input->type == CLBI_TENSOR || input->type == CLBI_SELECTION) {
        *out = *input;
        return make_number(out, call, clbi_dtype_kind(dtype),
                           dtype == CLB_INT64 ? "x.long()" : "x.float()");
    }
    if (dtype != CLB_BOOL)
        return dtype == CLB_INT64 ? CLBI_MISMATCH(input, "a tensor or a number")
                                  : clbi_call_float(out, call);
    bool truth;
    CLB_TRY(clbi_truth(&truth, call->run, input));
    *out = CLBI_BOOL(truth);
    return CLB_OK;
}

/* round(x) is an integer, and round(x, digits) has the kind of x. */
static clb_status round_number(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *digits = &call->arguments[1];
    if (!clbi_is_given(digits))
        return clbi_call_op(out, call);
    if (call->arguments[0].type == CLBI_NUMBER && digits->type == CLBI_NUMBER)
        return clbi_apply(out, call->run,
                          (clbi_calculation){CLB_OP_ROUND, CLBI_ON_NUMBERS_TO_DIGITS, 2},
                          call->arguments);
    int64_t places;
    CLB_TRY(clbi_read_integer(&places, call->run, digits));
    if (places != 0)
        return CLBI_ILL_FORMED("round() of a tensor takes no digits but 0; write "
                               "torch.round(x, decimals=2)");
    return clbi_call_op(out, call);
}

/* Keeps in *best the item whose key is strictly beyond those of the items before it. */
static clb_status choose_by_key(clbi_object *best, const clbi_invocation *call,
                                const clbi_sequence *values)
{
    clbi_run *run = call->run;
    const int beyond = call->function->code == CLB_OP_MAXIMUM ? CLB_OP_GT : CLB_OP_LT;
    clbi_object best_key;
    for (size_t i = 0; i < values->count; i++) {
        const clbi_object item = values->items[i];
        clbi_object key;
        CLB_TRY(clbi_key_of(&key, run, &call->arguments[1], &item));
        bool wins = true;
        if (i > 0)
            CLB_TRY(clbi_holds(&wins, run, beyond, &key, &best_key));
        if (wins) {
            *best = item;
            best_key = key;
        }
    }
    return CLB_OK;
}

/* max() and min() of several values, or of a list of them. Of a single tensor they reduce it. */
static clb_status choose(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *argument = &call->arguments[0];
    const clbi_op op = call->function->code;
    if ((argument->type == CLBI_TENSOR || argument->type == CLBI_NUMBER) &&
        !clbi_is_given(&call->arguments[1]))
        return clbi_reduce_whole(
            out, call->run, op == CLB_OP_MAXIMUM ? CLB_REDUCE_AMAX : CLB_REDUCE_AMIN, argument);
    CLB_TRY(clbi_collect(out, call->run, CLBI_TUPLE, argument));
    const clbi_sequence *values = out->sequence;
    if (values->count == 0) {
        *out = call->arguments[2];
        return out->type != CLBI_ABSENT
                   ? CLB_OK
                   : CLBI_FAIL(CLB_ERROR_SHAPE, "%s() of no values has no value",
                               call->function->name);
    }
    const clbi_type type = values->items[0].type;
    if (clbi_is_given(&call->arguments[1]) || (type != CLBI_NUMBER && type != CLBI_TENSOR))
        return choose_by_key(out, call, values);
    *out = values->items[0];
    for (size_t i = 1; i < values->count; i++) {
        const clbi_object pair[] = {*out, values->items[i]};
        clbi_shape shapes[2];
        for (int k = 0; k < 2; k++)
            CLB_TRY(clbi_read_shape(&shapes[k], NULL, call->run, &pair[k]));
        if (shapes[0].rank > 0 && clbi_is_integer(&pair[1]))
            return CLBI_ILL_FORMED("%s() of a tensor and an integer is ambiguous; write x.%s(dim) "
                                   "to reduce, and %simum(x, n) to compare",
                                   call->function->name, call->function->name,
                                   call->function->name);
        if (values->count > 2 && shapes[0].rank + shapes[1].rank > 0)
            return CLBI_ILL_FORMED("max() and min() take at most two tensors that are not 0-d; "
                                   "nest the calls");
        CLB_TRY(
            clbi_apply(out, call->run, (clbi_calculation){op, CLBI_ON_NUMBERS_CHOOSE, 2}, pair));
    }
    return CLB_OK;
}

/* Python also computes a logarithm to another base as the ratio of two natural ones. */
static clb_status logarithm(clbi_object *out, const clbi_invocation *call)
{
    CLB_TRY(call_math(out, call));
    if (call->arguments[1].type == CLBI_ABSENT)
        return CLB_OK;
    clbi_invocation of_base = *call;
    clbi_object divisor;
    of_base.arguments[0] = call->arguments[1];
    CLB_TRY(call_math(&divisor, &of_base));
    return clbi_binary(out, call->run, CLB_OP_DIV, out, &divisor);
}

// clang-format off
#define UNARY(name, op, rule)                                                                      \
    {name, call_math, CLB_OP_##op, "x", CLBI_AS_IN_PYTHON, .on_numbers = CLBI_ON_NUMBERS_##rule}
#define BINARY(name, op, rule)                                                                     \
    {name, call_math, CLB_OP_##op, "x, y", CLBI_AS_IN_PYTHON, .on_numbers = CLBI_ON_NUMBERS_##rule}

const clbi_function clbi_number_functions[] = {
    /* abs and pow need no rows, because their ops already treat plain numbers as Python does. */
    CLBI_HEADING(CLBI_IN_PYTHON, CLBI_GIVES_ONE | CLBI_TAKES_TUPLE),
    CLBI_BUILTIN("bool", convert, CLB_BOOL, "x", "As in Python; but in a formula, or of several elements, a cast."),
    CLBI_BUILTIN("int", convert, CLB_INT64, "x", CLBI_AS_IN_PYTHON),
    CLBI_BUILTIN("float", convert, CLB_FLOAT64, "x", CLBI_AS_IN_PYTHON),
    {"round", round_number, CLB_OP_ROUND, "number, ndigits=...", CLBI_AS_IN_PYTHON,
     .on_numbers = CLBI_ON_NUMBERS_TO_INTEGER},
    CLBI_BUILTIN("max", choose, CLB_OP_MAXIMUM, "*values, key=..., default=...",
                 "As in Python; of one tensor it is amax, and of two it is maximum."),
    CLBI_BUILTIN("min", choose, CLB_OP_MINIMUM, "*values, key=..., default=...",
                 "As in Python; of one tensor it is amin, and of two it is minimum."),

    /* A function is left out if no op means the same: math.remainder is not torch.remainder. */
    CLBI_HEADING(CLBI_IN_MATH, CLBI_GIVES_ONE),
    UNARY("floor", FLOOR, TO_INTEGER), UNARY("ceil", CEIL, TO_INTEGER),
    UNARY("trunc", TRUNC, TO_INTEGER),

    UNARY("fabs", ABS, FLOAT_OP), BINARY("fmod", FMOD, FLOAT_OP), BINARY("pow", POW, FLOAT_OP),
    UNARY("isnan", ISNAN, FLOAT_OP), UNARY("isinf", ISINF, FLOAT_OP),
    UNARY("isfinite", ISFINITE, FLOAT_OP),

    CLBI_BUILTIN("log", logarithm, CLB_OP_LOG, "x, base=...", CLBI_AS_IN_PYTHON),
    UNARY("log2", LOG2, OP), UNARY("log10", LOG10, OP), UNARY("log1p", LOG1P, OP),
    UNARY("exp", EXP, OP), UNARY("exp2", EXP2, OP), UNARY("expm1", EXPM1, OP),
    UNARY("sqrt", SQRT, OP), BINARY("hypot", HYPOT, OP), BINARY("copysign", COPYSIGN, OP),
    UNARY("sin", SIN, OP), UNARY("cos", COS, OP), UNARY("tan", TAN, OP),
    UNARY("asin", ASIN, OP), UNARY("acos", ACOS, OP), UNARY("atan", ATAN, OP),
    BINARY("atan2", ATAN2, OP), UNARY("radians", DEG2RAD, OP), UNARY("degrees", RAD2DEG, OP),
    UNARY("sinh", SINH, OP), UNARY("cosh", COSH, OP), UNARY("tanh", TANH, OP),
    UNARY("asinh", ASINH, OP), UNARY("acosh", ACOSH, OP), UNARY("atanh", ATANH, OP),
    UNARY("erf", ERF, OP), UNARY("erfc", ERFC, OP), UNARY("lgamma", LGAMMA, OP),

    CLBI_HEADING(CLBI_IN_MATH, 0),
    CLBI_BUILTIN("prod", clbi_call_fold, CLB_OP_MUL, "iterable, *, start=...", CLBI_AS_IN_PYTHON),
    {0},
};
// clang-format on
