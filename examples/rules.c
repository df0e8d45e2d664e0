/* The rule of broadcasting: shapes line up on the right, and a size of 1 stretches to fit. */
#include "example.h"

static clb_status row_plus_column(clb_context *ctx)
{
    const int64_t across[] = {1, 2, 3};
    const int64_t down[] = {4, 5};
    CLB_AUTO(clb_tensor) *row = NULL;
    CLB_AUTO(clb_tensor) *column = NULL;
    CLB_AUTO(clb_tensor) *sum = NULL;
    CLB_TRY(clb_tensor_from_host(&row, ctx, CLB_INT64, CLB_DIMS(1, 3), across, sizeof across));
    CLB_TRY(clb_tensor_from_host(&column, ctx, CLB_INT64, CLB_DIMS(2, 1), down, sizeof down));
    CLB_TRY(clb_add(&sum, row, column));

    EXPECT(clb_tensor_dtype(sum) == CLB_INT64 && has_shape(sum, CLB_DIMS(2, 3)));
    EXPECT(has_values(sum, VALUES(5, 6, 7, 6, 7, 8)));
    return show("[[1, 2, 3]] + [[4], [5]]", sum);
}

typedef struct shape {
    size_t ndim;
    const int64_t *sizes;
} shape;

#define SHAPE(...) ((shape){CLB_DIMS(__VA_ARGS__)})

/* Applies `op` to tensors of two shapes, and checks the shape that comes out. */
static clb_status combine(clb_context *ctx, shape a, clb_op op, shape b, shape expected)
{
    CLB_AUTO(clb_tensor) *left = NULL;
    CLB_AUTO(clb_tensor) *right = NULL;
    CLB_AUTO(clb_tensor) *result = NULL;
    CLB_TRY(clb_ones(&left, ctx, CLB_FLOAT32, a.ndim, a.sizes));
    CLB_TRY(clb_ones(&right, ctx, CLB_FLOAT32, b.ndim, b.sizes));
    CLB_TRY(clb_apply(&result, op, CLB_ARGS(left, right)));
    EXPECT(has_shape(result, expected.ndim, expected.sizes));
    return CLB_OK;
}

static void clash(clb_context *ctx, shape a, shape b, const char *reason)
{
    EXPECT(combine(ctx, a, CLB_OP_ADD, b, a) == CLB_ERROR_SHAPE);
    EXPECT(strstr(clb_last_error(), reason));
    printf("refused: %s\n", clb_last_error());
}

static clb_status rules(clb_context *ctx)
{
    CLB_TRY(row_plus_column(ctx));

    const shape zero_d = {0, NULL};
    CLB_TRY(combine(ctx, zero_d, CLB_OP_MUL, SHAPE(3, 1), SHAPE(3, 1)));
    CLB_TRY(combine(ctx, SHAPE(3, 1), CLB_OP_MUL, SHAPE(1, 3), SHAPE(3, 3)));
    CLB_TRY(combine(ctx, SHAPE(3, 3), CLB_OP_MUL, SHAPE(2, 1, 1), SHAPE(2, 3, 3)));
    CLB_TRY(combine(ctx, SHAPE(5, 1), CLB_OP_ADD, SHAPE(1, 7), SHAPE(5, 7)));
    CLB_TRY(combine(ctx, SHAPE(3, 1), CLB_OP_ADD, SHAPE(4), SHAPE(3, 4)));

    clash(ctx, SHAPE(3, 2), SHAPE(4, 3), "sizes 2 and 3 differ at dimension 1");
    clash(ctx, SHAPE(3, 3), SHAPE(2, 3), "sizes 3 and 2 differ at dimension 0");
    clash(ctx, SHAPE(256, 64), SHAPE(256), "sizes 64 and 256 differ at dimension 1");
    return CLB_OK;
}

int main(void)
{
    return run_example(rules);
}
