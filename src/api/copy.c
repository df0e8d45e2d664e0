/* New tensors made of the elements of others, by the library's functions of the same names. */
#define CLB_DETAIL_DEFINES_VIEWS
#include "runtime/call.h"
#include <clbroadcast/create.h>
#include <clbroadcast/reduce.h>

clb_status clb_contiguous(clb_tensor **out, clb_tensor *t)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    if (!clbi_layout_is_row_major(&t->layout))
        return clbi_tensor_copy_row_major(out, t);
    *out = clb_tensor_retain(t);
    return CLB_OK;
}

clb_status clb_clone(clb_tensor **out, const clb_tensor *t)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    return clb_cast(out, t, t->dtype);
}

static clb_status with_sizes(clb_tensor **out, const char *function, const clb_tensor *t,
                             size_t count, const int64_t *sizes)
{
    CLBI_REQUIRE_OUT(out);
    CLBI_REQUIRE(t);
    CLB_TRY(clbi_list_check(count, sizes, "sizes"));
    clb_operand args[1 + CLBI_MAX_RANK] = {clb_operand_tensor(t)};
    for (size_t d = 0; d < count; d++)
        args[1 + d] = clb_operand_int(sizes[d]);
    return clbi_evaluate_function(out, NULL, function, 1 + count, args);
}

clb_status clb_repeat(clb_tensor **out, const clb_tensor *t, size_t nrepeats,
                      const int64_t *repeats)
{
    return with_sizes(out, "_eager_repeat", t, nrepeats, repeats);
}

clb_status clb_sum_to_size(clb_tensor **out, const clb_tensor *t, size_t ndim, const int64_t *shape)
{
    return with_sizes(out, "_eager_sum_to_size", t, ndim, shape);
}

enum { MOST_JOINED = 1023 }; /* in one call, whose operands are on the stack */

/* More tensors are joined in halves. */
static clb_status join(clb_tensor **out, const char *function, size_t count,
                       clb_tensor *const *tensors, int64_t dim)
{
    CLBI_REQUIRE_OUT(out);
    if (count == 0 || !tensors)
        return CLBI_FAIL(CLB_ERROR_ARGUMENT, "there must be at least one tensor to join");
    if (count > MOST_JOINED) {
        clb_tensor *halves[2] = {NULL, NULL};
        clb_status status = join(&halves[0], function, count / 2, tensors, dim);
        if (status == CLB_OK)
            status = join(&halves[1], function, count - count / 2, tensors + count / 2, dim);
        if (status == CLB_OK)
            status = clb_cat(out, 2, halves, dim);
        clb_tensor_release(halves[0]);
        clb_tensor_release(halves[1]);
        return status;
    }
    clb_operand args[1 + MOST_JOINED];
    args[0] = clb_operand_int(dim);
    for (size_t i = 0; i < count; i++)
        args[1 + i] = clb_operand_tensor(tensors[i]);
    return clbi_evaluate_function(out, NULL, function, 1 + count, args);
}

clb_status clb_cat(clb_tensor **out, size_t ntensors, clb_tensor *const *tensors, int64_t dim)
{
    return join(out, "_eager_cat", ntensors, tensors, dim);
}

clb_status clb_stack(clb_tensor **out, size_t ntensors, clb_tensor *const *tensors, int64_t dim)
{
    return join(out, "_eager_stack", ntensors, tensors, dim);
}
