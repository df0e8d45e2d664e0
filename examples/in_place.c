/* Plain numbers as operands, and ops that overwrite their first operand. */
#include "example.h"

static clb_status in_place(clb_context *ctx)
{
    const int64_t numbers[] = {1, 2, 3, 4, 5, 6};
    const int64_t scales[] = {1, 10, 100};
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *row = NULL;
    CLB_TRY(clb_tensor_from_host(&x, ctx, CLB_INT64, CLB_DIMS(2, 3), numbers, sizeof numbers));
    CLB_TRY(clb_tensor_from_host(&row, ctx, CLB_INT64, CLB_DIMS(3), scales, sizeof scales));

    /* A number broadcasts to any shape, and an integer leaves the dtype alone. */
    CLB_AUTO(clb_tensor) *next = NULL;
    CLB_TRY(clb_add(&next, x, 1));
    EXPECT(clb_tensor_dtype(next) == CLB_INT64 && has_shape(next, CLB_DIMS(2, 3)));
    EXPECT(has_values(next, VALUES(2, 3, 4, 5, 6, 7)));

    /* As in PyTorch, a trailing underscore means in place. */
    CLB_TRY(clb_add_(x, 1));
    CLB_TRY(clb_mul_(x, row));

    /* The target keeps its shape and its dtype, so these two are refused, and change nothing. */
    EXPECT(clb_mul_(row, x) == CLB_ERROR_SHAPE);
    printf("refused: %s\n", clb_last_error());
    EXPECT(clb_add_(x, 0.5) == CLB_ERROR_DTYPE);
    printf("refused: %s\n", clb_last_error());

    EXPECT(clb_tensor_dtype(x) == CLB_INT64 && has_shape(x, CLB_DIMS(2, 3)));
    EXPECT(has_values(x, VALUES(2, 30, 400, 5, 60, 700)));
    return show("(x + 1) * [1, 10, 100]", x);
}

int main(void)
{
    return run_example(in_place);
}
