/* The functions that reduce: this file reads their arguments, and the library has their formulas.
 */
#include "lang/builtins/tables.h"
#include "lang/interpreter/handle.h"
#include "lang/interpreter/operators.h"

#include <stdio.h>

/* The arguments of a reduction; those that it lacks are absent. */
typedef struct request {
    clbi_object input, dims, keepdim, dtype, correction;
} request;

clb_status clbi_reduce(clbi_value *result, clbi_run *run, int which, clbi_dims dims, bool keepdim,
                       const clbi_value *input, const clbi_object *correction)
{
    const clbi_function *row = &clbi_reduction_functions[1]; /* after the heading */
    while (row->code != which)
        row++;
    char name[32];
    (void)snprintf(name, sizeof name, "_reduce_%s", row->name);
    const clbi_shape named = clbi_value_shape(run->lowering.graph, input);
    clbi_object arguments[3] = {[2] = *correction};
    clbi_object reduced;
    CLB_TRY(clbi_tensor_object(&arguments[0], run, &(clbi_value){.node = input->node}));
    CLB_TRY(clbi_dims_object(&arguments[1], run, dims));
    CLB_TRY(clbi_call_private(&reduced, run, name, clbi_is_given(correction) ? 3 : 2, arguments));
    CLB_TRY(clbi_read_value(result, run, &reduced));
    clbi_value_set_names(result, &named);
    if (keepdim || which >= CLBI_REDUCE_SOFTMAX)
        return CLB_OK;
    const clbi_shape kept = clbi_value_shape(run->lowering.graph, result);
    clbi_view view;
    clbi_view_squeeze(&view, &kept, dims);
    clbi_value_set_names(result, &view.shape);
    return clbi_graph_view(&result->node, run->lowering.graph, result->node, &view);
}

/* A `dtype` casts the input. It casts the result too, because an integer sum comes out as int64. */
static clb_status run_request(clbi_object *out, clbi_run *run, int which, const request *r)
{
    clbi_graph *graph = run->lowering.graph;
    clb_dtype dtype = CLB_BOOL;
    clbi_value input;
    CLB_TRY(clbi_read_value(&input, run, &r->input));
    if (r->correction.type == CLBI_TENSOR)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "the correction must be a number, not a tensor");
    if (clbi_is_given(&r->dtype)) {
        CLB_TRY(clbi_read_dtype(&dtype, &r->dtype));
        CLB_TRY(clbi_value_cast(&input, graph, dtype));
    }
    CLB_TRY(clbi_value_to_tensor(&input, graph));
    const clbi_shape shape = clbi_value_shape(graph, &input);
    clbi_dims dims;
    bool keepdim = false;
    CLB_TRY(clbi_read_dims(&dims, run, &r->dims, &shape));
    /* No dimensions are all of them in PyTorch, except in any() and all(). */
    if (clbi_count_of(&r->dims) == 0 && which != CLB_REDUCE_ANY && which != CLB_REDUCE_ALL)
        dims = clbi_dims_all(shape.rank);
    CLB_TRY(clbi_read_flag(&keepdim, &r->keepdim));
    clbi_value result;
    CLB_TRY(clbi_reduce(&result, run, which, dims, keepdim, &input, &r->correction));
    if (clbi_is_given(&r->dtype))
        CLB_TRY(clbi_value_cast(&result, graph, dtype));
    return clbi_tensor_object(out, run, &result);
}

clb_status clbi_reduce_whole(clbi_object *out, clbi_run *run, int which, const clbi_object *input)
{
    return run_request(out, run, which, &(request){.input = *input});
}

static clb_status reduce(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *a = call->arguments;
    const request r = {.input = a[0], .dims = a[1], .keepdim = a[2], .dtype = a[3]};
    return run_request(out, call->run, call->function->code, &r);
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
    return run_request(out, call->run, call->function->code, &r);
}

static clb_status softmax(clbi_object *out, const clbi_invocation *call)
{
    const clbi_object *a = call->arguments;
    if (!clbi_is_given(&a[1]) || clbi_is_sequence(&a[1]))
        return CLBI_MISMATCH(&a[1], "one dimension");
    const request r = {.input = a[0], .dims = a[1], .dtype = a[2]};
    return run_request(out, call->run, call->function->code, &r);
}

static clb_status matmul(clbi_object *out, const clbi_invocation *call)
{
    return clbi_multiply_matrices(out, call->run, call->arguments, call->function->code);
}

// clang-format off
#define REDUCTION(name, body, code, more, summary)                                                 \
    CLBI_BUILTIN(name, body, CLB_REDUCE_##code, "input, dim=..., " more, summary)
#define PLAIN(name, code, summary) REDUCTION(name, reduce, code, "keepdim=...", summary)
#define TYPED(name, code, summary) REDUCTION(name, reduce, code, "keepdim=..., *, dtype=...", summary)
#define SPREAD(name, code, summary)                                                                \
    REDUCTION(name, variance, code, "unbiased=..., keepdim=..., *, correction=...", summary)

const clbi_function clbi_reduction_functions[] = {
    CLBI_HEADING(CLBI_IN_BUILTIN, CLBI_GIVES_ONE),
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
    CLBI_BUILTIN("softmax", softmax, CLBI_REDUCE_SOFTMAX, "input, dim, dtype=...",
                 "exp(input), scaled to sum to 1 along a dimension."),
    CLBI_BUILTIN("log_softmax", softmax, CLBI_REDUCE_LOG_SOFTMAX, "input, dim, dtype=...",
                 "The logarithm of softmax, without overflow."),
    CLBI_BUILTIN("matmul", matmul, false, "input, other",
                 "The product of matrices, vectors or batches of them."),
    CLBI_BUILTIN("mm", matmul, true, "input, mat2", "The product of two matrices."),
    {0},
};
// clang-format on
