/* Eager reductions and their relatives. Each is a call of a single function. */
#include "lang/builtins/tables.h"
#include "runtime/call.h"

#include <clbroadcast/reduce.h>

/* Equal sets of dimensions share a program, however they were spelled. */
static clb_status over_dims(clb_tensor **out, int which, const clb_tensor *t, size_t ndims,
                            const int64_t *dims, clb_operand correction, bool keepdim)
{
    clbi_single single = {.kind = CLBI_SINGLE_REDUCTION, .code = which, .keepdim = keepdim};
    CLB_TRY(clbi_dims_resolve(&single.dims, ndims, dims, t->layout.shape.rank));
    const clb_operand operands[] = {clb_operand_tensor(t), correction};
    return clbi_evaluate_single(out, NULL, single, 2, operands);
}

static clb_status reduce(clb_tensor **out, clb_reduction reduction, const clb_tensor *t,
                         size_t ndims, const int64_t *dims, clb_operand correction, bool keepdim)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    if ((unsigned)reduction > CLB_REDUCE_NANMEAN)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "%d is no clb_reduction", (int)reduction);
    return over_dims(out, (int)reduction, t, ndims, dims, correction, keepdim);
}

clb_status clb_reduce(clb_tensor **out, clb_reduction reduction, const clb_tensor *t, size_t ndims,
                      const int64_t *dims, bool keepdim)
{
    return reduce(out, reduction, t, ndims, dims, clb_operand_none(), keepdim);
}

clb_status clb_var(clb_tensor **out, const clb_tensor *t, size_t ndims, const int64_t *dims,
                   double correction, bool keepdim)
{
    return reduce(out, CLB_REDUCE_VAR, t, ndims, dims, clb_operand_float(correction), keepdim);
}

clb_status clb_std(clb_tensor **out, const clb_tensor *t, size_t ndims, const int64_t *dims,
                   double correction, bool keepdim)
{
    return reduce(out, CLB_REDUCE_STD, t, ndims, dims, clb_operand_float(correction), keepdim);
}

clb_status clb_reduce_named(clb_tensor **out, clb_reduction reduction, const clb_tensor *t,
                            size_t nnames, const char *const *names, bool keepdim)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLB_TRY(clbi_list_check(nnames, names, "names"));
    int64_t dims[CLBI_MAX_RANK];
    for (size_t i = 0; i < nnames; i++)
        CLB_TRY(clb_tensor_find_dim(&dims[i], t, names[i]));
    return clb_reduce(out, reduction, t, nnames, dims, keepdim);
}

static clb_status normalise(clb_tensor **out, int which, const clb_tensor *t, int64_t dim)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return over_dims(out, which, t, 1, &dim, clb_operand_none(), false);
}

clb_status clb_softmax(clb_tensor **out, const clb_tensor *t, int64_t dim)
{
    return normalise(out, CLBI_REDUCE_SOFTMAX, t, dim);
}

clb_status clb_log_softmax(clb_tensor **out, const clb_tensor *t, int64_t dim)
{
    return normalise(out, CLBI_REDUCE_LOG_SOFTMAX, t, dim);
}

clb_status clb_matmul(clb_tensor **out, const clb_tensor *a, const clb_tensor *b)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(a);
    CLBI_REQUIRE(b);
    const clbi_single single = {.kind = CLBI_SINGLE_MATMUL};
    const clb_operand operands[] = {clb_operand_tensor(a), clb_operand_tensor(b)};
    return clbi_evaluate_single(out, NULL, single, 2, operands);
}
