/* The functions that reduce: this file reads their arguments, and lang/composite.c does the rest.
 */
#include "lang/builtins/tables.h"
#include "lang/composite.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/operators.h"
#include "lang/library/composites.h"

/* The arguments of a composite; those that it lacks are absent. */
typedef struct request {
    clbi_object input, dims, keepdim, dtype, correction;
} request;

/* A `dtype` casts the input. It casts the result too, because an integer sum comes out as int64. */
static clb_status run_composite(clbi_object *out, clbi_run *run, int which, const request *r)
{
    clbi_graph *graph = run->lowering.graph;
    clb_dtype dtype = CLB_BOOL;
    clbi_value operands[2];
    CLB_TRY(clbi_read_value(&operands[0], run, &r->input));
    CLB_TRY(clbi_read_value(&operands[1], run, &r->correction));
    if (clbi_is_given(&r->dtype)) {
        CLB_TRY(clbi_read_dtype(&dtype, &r->dtype));
        CLB_TRY(clbi_value_cast(&operands[0], graph, dtype));
    }
    CLB_TRY(clbi_value_to_tensor(&operands[0], graph));
    const clbi_shape shape = clbi_value_shape(graph, &operands[0]);
    clbi_dims dims;
    bool keepdim = false;
    CLB_TRY(clbi_read_dims(&dims, run, &r->dims, &shape));
    /* No dimensions are all of them in PyTorch, except in any() and all(). */
    if (clbi_count_of(&r->dims) == 0 && which != CLB_REDUCE_ANY && which != CLB_REDUCE_ALL)
        dims = clbi_dims_all(shape.rank);
    CLB_TRY(clbi_read_flag(&keepdim, &r->keepdim));
    clbi_value result;
    CLB_TRY(clbi_lower_reduction(&result, graph, which, dims, keepdim, operands));
    if (clbi_is_given(&r->dtype))
        CLB_TRY(clbi_value_cast(&result, graph, dtype));
    return clbi_tensor_object(out, run, &result);
}

clb_status clbi_reduce_whole(clbi_object *out, clbi_run *run, int which, const clbi_object *input)
{
    return run_composite(out, run, which, &(request){.input = *input});
}

static clb_status reduce(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *a = call->arguments;
    const request r = {.input = a[0], .dims = a[1], .keepdim = a[2], .dtype = a[3]};
    return run_composite(out, call->run, call->function->code, &r);
}

static clb_status variance(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *a = call->arguments;
    request r = {.input = a[0], .dims = a[1], .keepdim = a[3], .correction = a[4]};
    const clbi_object *unbiased = &a[2];
    if (clbi_is_bool(&r.dims) && unbiased->type == CLBI_ABSENT) {
        unbiased = &a[1]; /* var(x, False) */
        r.dims = CLBI_NOTHING;
    }
    if (clbi_is_given(unbiased)) {
        if (clbi_is_given(&r.correction))
            return CLBI_ILL_FORMED("give either 'unbiased' or 'correction', not both");
        bool corrects = true;
        CLB_TRY(clbi_read_flag(&corrects, unbiased));
        r.correction = CLBI_INT(corrects);
    }
    return run_composite(out, call->run, call->function->code, &r);
}

static clb_status softmax(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *a = call->arguments;
    if (!clbi_is_given(&a[1]) || clbi_is_sequence(&a[1]))
        return CLBI_MISMATCH(&a[1], "one dimension");
    const request r = {.input = a[0], .dims = a[1], .dtype = a[2]};
    return run_composite(out, call->run, call->function->code, &r);
}

static clb_status sum_to_size(clbi_object *out, const clbi_invocation *call)
{
    clbi_value input;
    clbi_value result;
    clbi_integers sizes;
    clbi_shape target;
    CLB_TRY(clbi_read_tensor(&input, NULL, call->run, call->arguments));
    CLB_TRY(clbi_read_integers(&sizes, call->run, &call->arguments[1], NULL));
    CLB_TRY(clbi_shape_make(&target, sizes.count, sizes.items));
    CLB_TRY(clbi_lower_sum_to_size(&result, call->run->lowering.graph, &input, &target));
    const bool is_input = result.node == input.node && target.rank > 0;
    return clbi_possible_view(out, call->run, &result, is_input ? call->arguments : NULL);
}

static clb_status matmul(clbi_object *out, const clbi_invocation *call)
{
    return clbi_multiply_matrices(out, call->run, call->arguments, call->function->code);
}

// clang-format off
#define KEEPDIM "keepdim|keepdims"
#define TYPED(name, code, summary)                                                                 \
    CLBI_BUILTIN(name, reduce, CLB_REDUCE_##code, 1, summary, "input", CLBI_DIM, KEEPDIM, "=dtype")
#define PLAIN(name, code, summary)                                                                 \
    CLBI_BUILTIN(name, reduce, CLB_REDUCE_##code, 1, summary, "input", CLBI_DIM, KEEPDIM)
#define SPREAD(name, code, summary)                                                                \
    CLBI_BUILTIN(name, variance, CLB_REDUCE_##code, 1, summary,                                    \
                 "input", CLBI_DIM, "unbiased", KEEPDIM, "=correction")

const clbi_builtin clbi_reduction_builtins[] = {
    TYPED("sum", SUM, "The sum."),
    TYPED("prod", PROD, "The product."),
    TYPED("mean", MEAN, "The mean."),
    TYPED("nansum", NANSUM, "The sum of the elements that are not NaN."),
    TYPED("nanmean", NANMEAN, "The mean of the elements that are not NaN."),
    PLAIN("amax", AMAX, "The largest element."),
    PLAIN("amin", AMIN, "The smallest element."),
    PLAIN("argmax", ARGMAX, "The first index of the largest element."),
    PLAIN("argmin", ARGMIN, "The first index of the smallest element."),
    PLAIN("any", ANY, "Whether some element is true."),
    PLAIN("all", ALL, "Whether every element is true."),
    PLAIN("logsumexp", LOGSUMEXP, "log(sum(exp(input))), without overflow."),
    SPREAD("var", VAR, "The variance; the correction is 1 unless it is given."),
    SPREAD("std", STD, "The standard deviation; the correction is 1 unless it is given."),
    CLBI_BUILTIN("softmax", softmax, CLBI_COMPOSITE_SOFTMAX, 2,
                 "exp(input), scaled to sum to 1 along a dimension.", "input", CLBI_DIM, "dtype"),
    CLBI_BUILTIN("log_softmax", softmax, CLBI_COMPOSITE_LOG_SOFTMAX, 2,
                 "The logarithm of softmax, without overflow.", "input", CLBI_DIM, "dtype"),
    CLBI_BUILTIN("sum_to_size", sum_to_size, 0, 2, "Sums down to a shape that expands to the input's.",
                 "input", "*size"),
    CLBI_BUILTIN("matmul", matmul, false, 2, "The product of matrices, vectors or batches of them.",
                 "input", "other|mat2"),
    CLBI_BUILTIN("mm", matmul, true, 2, "The product of two matrices.", "input", "mat2"),
    {0},
};
// clang-format on
