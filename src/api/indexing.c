/* Eager indexing, scans and sorting. Each call evaluates a function of the library. */
#include "api/eval_text.h"
#include "base/error.h"
#include "base/memory.h"

#include <clbroadcast/expr.h>
#include <clbroadcast/indexing.h>
#include <clbroadcast/tensor.h>

clb_status clb_index_select(clb_tensor **out, const clb_tensor *t, int64_t dim,
                            const clb_tensor *index)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLBI_REQUIRE(index);
    return clb_eval(out, "t, dim, index -> torch.index_select(t, dim, index)",
                    CLB_ARGS(t, dim, index));
}

clb_status clb_gather(clb_tensor **out, const clb_tensor *t, int64_t dim, const clb_tensor *index)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLBI_REQUIRE(index);
    return clb_eval(out, "t, dim, index -> torch.gather(t, dim, index)", CLB_ARGS(t, dim, index));
}

clb_status clb_scatter(clb_tensor **out, const clb_tensor *t, int64_t dim, const clb_tensor *index,
                       clb_operand src)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLBI_REQUIRE(index);
    return clb_eval(out, "t, dim, index, src -> torch.scatter(t, dim, index, src)",
                    CLB_ARGS(t, dim, index, src));
}

#define SCATTER_REDUCE(name)                                                                       \
    "t, dim, index, src, own -> torch.scatter_reduce(t, dim, index, src, '" name                   \
    "', include_self=own)"

clb_status clb_scatter_reduce(clb_tensor **out, const clb_tensor *t, int64_t dim,
                              const clb_tensor *index, clb_operand src, clb_reduction reduction,
                              bool include_self)
{
    static const char *const texts[] = {
        [CLB_REDUCE_SUM] = SCATTER_REDUCE("sum"),   [CLB_REDUCE_PROD] = SCATTER_REDUCE("prod"),
        [CLB_REDUCE_MEAN] = SCATTER_REDUCE("mean"), [CLB_REDUCE_AMAX] = SCATTER_REDUCE("amax"),
        [CLB_REDUCE_AMIN] = SCATTER_REDUCE("amin"),
    };
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLBI_REQUIRE(index);
    if ((size_t)reduction >= CLBI_COUNT(texts))
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "a scatter combines by sum, prod, mean, amax or amin, not by reduction %d",
                         (int)reduction);
    return clb_eval(out, texts[reduction],
                    CLB_ARGS(t, dim, index, src, clb_operand_bool(include_self)));
}

clb_status clb_scan(clb_tensor **out, clb_reduction reduction, const clb_tensor *t, int64_t dim)
{
    static const char *const texts[] = {
        [CLB_REDUCE_SUM] = "t, dim -> torch.cumsum(t, dim)",
        [CLB_REDUCE_PROD] = "t, dim -> torch.cumprod(t, dim)",
        [CLB_REDUCE_AMAX] = "t, dim -> torch.cummax(t, dim).values",
        [CLB_REDUCE_AMIN] = "t, dim -> torch.cummin(t, dim).values",
        [CLB_REDUCE_LOGSUMEXP] = "t, dim -> torch.logcumsumexp(t, dim)",
    };
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    if ((size_t)reduction >= CLBI_COUNT(texts) || !texts[reduction])
        return CLBI_FAIL(CLB_ERROR_ARGUMENT,
                         "a scan runs sum, prod, amax, amin or logsumexp, not reduction %d",
                         (int)reduction);
    return clb_eval(out, texts[reduction], CLB_ARGS(t, dim));
}

/* A function that gives values and indices, as a text for each choice of the two. */
typedef struct ordering {
    const char *values, *indices, *both;
} ordering;

#define ORDERING(parameters, call)                                                                 \
    {                                                                                              \
        parameters " -> " call ".values", parameters " -> " call ".indices",                       \
            parameters " -> v, i = " call "; v, i"                                                 \
    }

static clb_status order(clb_tensor **values, clb_tensor **indices, const ordering *texts,
                        size_t nargs, const clb_operand *args)
{
    if (!values && !indices)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "`values` and `indices` are both NULL");
    if (!values || !indices)
        return clb_eval(values ? values : indices, values ? texts->values : texts->indices, nargs,
                        args);
    clb_tensor *both[2] = {NULL, NULL};
    const clb_status status = clbi_eval_text(2, both, texts->both, nargs, args);
    *values = both[0];
    *indices = both[1];
    return status;
}

clb_status clb_sort(clb_tensor **values, clb_tensor **indices, const clb_tensor *t, int64_t dim,
                    bool descending)
{
    static const ordering texts = ORDERING("t, dim, descending", "torch.sort(t, dim, descending)");
    return order(values, indices, &texts, CLB_ARGS(t, dim, clb_operand_bool(descending)));
}

clb_status clb_topk(clb_tensor **values, clb_tensor **indices, const clb_tensor *t, int64_t k,
                    int64_t dim, bool largest)
{
    static const ordering texts = ORDERING("t, k, dim, largest", "torch.topk(t, k, dim, largest)");
    return order(values, indices, &texts, CLB_ARGS(t, k, dim, clb_operand_bool(largest)));
}

/* Waits for a text whose result is one int64. */
static clb_status read_count(int64_t *count, const char *text, size_t nargs,
                             const clb_operand *args)
{
    clb_tensor *total = NULL;
    CLB_TRY(clb_eval(&total, text, nargs, args));
    const clb_status status = clb_tensor_read(count, sizeof *count, total);
    clb_tensor_release(total);
    return status;
}

clb_status clb_nonzero(clb_tensor **out, const clb_tensor *t)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    int64_t count = 0;
    CLB_TRY(read_count(&count, "t -> (t != 0).sum()", CLB_ARGS(t)));
    return clb_eval(out, "t, count -> torch.nonzero_static(t, size=count)", CLB_ARGS(t, count));
}

clb_status clb_masked_select(clb_tensor **out, const clb_tensor *t, const clb_tensor *mask)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLBI_REQUIRE(mask);
    if (clb_tensor_dtype(mask) != CLB_BOOL)
        return CLBI_FAIL(CLB_ERROR_DTYPE, "a mask must be bool, not %s",
                         clb_dtype_name(clb_tensor_dtype(mask)));
    int64_t count = 0;
    CLB_TRY(read_count(&count, "t, mask -> torch.broadcast_tensors(t, mask)[1].sum()",
                       CLB_ARGS(t, mask)));
    return clb_eval(out,
                    "t, mask, count -> t, mask = torch.broadcast_tensors(t, mask);"
                    "torch.take(t, torch.nonzero_static(mask.flatten(), size=count)[:, 0])",
                    CLB_ARGS(t, mask, count));
}
