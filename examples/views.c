/* Views look at the same memory in a new way. Broadcasting is one: a stride of 0. */
#include "example.h"

static clb_status expand_is_free_and_repeat_is_not(clb_context *ctx)
{
    CLB_AUTO(clb_tensor) *one = NULL;
    CLB_TRY(clb_ones(&one, ctx, CLB_INT64, CLB_DIMS(1)));
    const uint64_t bytes = stats(ctx).bytes_in_use;

    /* Two ways from (1,) to (1, 1). */
    CLB_AUTO(clb_tensor) *unsqueezed = NULL;
    CLB_AUTO(clb_tensor) *viewed = NULL;
    CLB_TRY(clb_unsqueeze(&unsqueezed, one, 0));
    CLB_TRY(clb_view(&viewed, one, CLB_DIMS(1, 1)));
    EXPECT(has_shape(unsqueezed, CLB_DIMS(1, 1)) && has_shape(viewed, CLB_DIMS(1, 1)));

    CLB_AUTO(clb_tensor) *expanded = NULL;
    CLB_TRY(clb_expand(&expanded, viewed, CLB_DIMS(1000, 1000)));
    EXPECT(clb_tensor_strides(expanded)[0] == 0 && clb_tensor_strides(expanded)[1] == 0);
    EXPECT(stats(ctx).bytes_in_use == bytes);

    CLB_AUTO(clb_tensor) *repeated = NULL;
    CLB_TRY(clb_repeat(&repeated, viewed, CLB_DIMS(1000, 1000)));
    EXPECT(has_shape(repeated, CLB_DIMS(1000, 1000)) && clb_tensor_is_contiguous(repeated));
    EXPECT(stats(ctx).bytes_in_use >= bytes + clb_tensor_nbytes(repeated));
    printf("expand took no memory, and repeat took %zu bytes\n", clb_tensor_nbytes(repeated));
    return CLB_OK;
}

/* matrix[0, 0] = value */
static clb_status set_corner(clb_tensor *matrix, int value)
{
    CLB_AUTO(clb_tensor) *row = NULL;
    CLB_AUTO(clb_tensor) *corner = NULL;
    CLB_TRY(clb_select(&row, matrix, 0, 0));
    CLB_TRY(clb_select(&corner, row, 0, 0));
    return clb_fill_(corner, value);
}

static clb_status writing_needs_a_clone(clb_context *ctx)
{
    CLB_AUTO(clb_tensor) *row = NULL;
    CLB_AUTO(clb_tensor) *rows = NULL;
    CLB_TRY(clb_arange(&row, ctx, CLB_INT64, CLB_ARG(1), CLB_ARG(4), CLB_ARG(1)));
    CLB_TRY(clb_expand(&rows, row, CLB_DIMS(3, 3)));

    /* The three rows are one in memory, so this write would change them all. */
    EXPECT(set_corner(rows, 10) == CLB_ERROR_OVERLAP);
    printf("refused: %s\n", clb_last_error());

    CLB_AUTO(clb_tensor) *copy = NULL;
    CLB_TRY(clb_clone(&copy, rows));
    CLB_TRY(set_corner(copy, 10));
    EXPECT(has_values(copy, VALUES(10, 2, 3, 1, 2, 3, 1, 2, 3)));
    EXPECT(has_values(row, VALUES(1, 2, 3)));
    return show("the clone", copy);
}

static clb_status views(clb_context *ctx)
{
    CLB_TRY(expand_is_free_and_repeat_is_not(ctx));
    return writing_needs_a_clone(ctx);
}

int main(void)
{
    return run_example(views);
}
