/* Tensors: their lifetime, their properties, and transfers. */
#include "api/tensors.h"

static void reports_its_properties(void **state)
{
    const clb_tensor *t = MADE(clb_tensor_empty, *state, CLB_FLOAT16, CLB_DIMS(2, 3));
    assert_ptr_equal(clb_tensor_context(t), *state);
    assert_int_equal(clb_tensor_dtype(t), CLB_FLOAT16);
    assert_shape(t, 2, 3);
    assert_true(clb_tensor_strides(t)[0] == 3 && clb_tensor_strides(t)[1] == 1);
    assert_int_equal(clb_tensor_nbytes(t), 12);
    assert_true(clb_tensor_is_contiguous(t) && clb_tensor_is_writable(t));
    assert_false(clb_tensor_dim_name(t, 0) || clb_tensor_dim_name(t, INT64_MIN));
}

static void null_has_no_properties(void **state)
{
    (void)state;
    assert_false(clb_tensor_context(NULL) || clb_tensor_dtype(NULL) || clb_tensor_ndim(NULL) ||
                 clb_tensor_shape(NULL) || clb_tensor_strides(NULL) || clb_tensor_offset(NULL) ||
                 clb_tensor_numel(NULL) || clb_tensor_nbytes(NULL) ||
                 clb_tensor_is_contiguous(NULL) || clb_tensor_is_writable(NULL) ||
                 clb_tensor_dim_name(NULL, 0) || clb_tensor_retain(NULL));
}

static void bad_arguments_are_refused_before_anything_is_allocated(void **state)
{
    clb_context *ctx = *state;
    const float data[2] = {0};
    const uint64_t buffers = stats_of(ctx).buffers_allocated;
    assert_not_made(CLB_ERROR_ARGUMENT, "ctx", clb_tensor_empty, NULL, CLB_BOOL, 0, NULL);
    assert_not_made(CLB_ERROR_ARGUMENT, "dtype", clb_tensor_empty, ctx, (clb_dtype)15, 0, NULL);
    assert_not_made(CLB_ERROR_SHAPE, "negative", clb_tensor_empty, ctx, CLB_BOOL, CLB_DIMS(-1));
    assert_not_made(CLB_ERROR_ARGUMENT, "takes 12 bytes", clb_tensor_from_host, ctx, CLB_FLOAT32,
                    CLB_DIMS(3), data, sizeof data);
    assert_not_made(CLB_ERROR_ARGUMENT, "NULL", clb_tensor_from_host, ctx, CLB_FLOAT32, CLB_DIMS(2),
                    NULL, sizeof data);
    assert_int_equal(stats_of(ctx).buffers_allocated, buffers);
}

static void a_failed_allocation_leaves_no_handle(void **state)
{
    (void)state;
    const clb_context_options options = {.struct_size = sizeof options, .max_memory_bytes = 4096};
    clb_context *ctx;
    assert_ok(clb_context_create(&ctx, "ref", &options));
    assert_not_made(CLB_ERROR_NO_MEMORY, "", clb_tensor_empty, ctx, CLB_FLOAT32, CLB_DIMS(4096));
    assert_int_equal(stats_of(ctx).live_tensors, 0);
    clb_context_release(ctx);
}

static void a_view_keeps_its_memory_and_its_context_alive(void **state)
{
    (void)state;
    clb_context *ctx = open_engine(ENGINE_REFERENCE);
    clb_tensor *whole = tensor_of(ctx, CLB_INT8, CLB_DIMS(3), VALUES(7, 8, 9));
    const clb_tensor *last = MADE(clb_select, whole, 0, -1);
    clb_tensor_release(clb_tensor_retain(whole));
    clb_tensor_release(whole);
    assert_int_equal(stats_of(ctx).live_tensors, 1);
    clb_context_release(ctx);
    double value = 0;
    assert_ok(clb_tensor_item(&value, last));
    assert_true(value == 9);
}

static void empty_tensors_use_no_memory(void **state)
{
    const uint64_t bytes = stats_of(*state).bytes_in_use;
    clb_tensor *t = MADE(clb_tensor_from_host, *state, CLB_INT32, CLB_DIMS(3, 0), NULL, 0);
    clb_tensor *turned = MADE(clb_transpose, t, 0, 1);
    assert_ok(clb_tensor_read(NULL, 0, turned));
    assert_ok(clb_tensor_write(turned, NULL, 0));
    assert_int_equal(stats_of(*state).bytes_in_use, bytes);
    double value;
    assert_refused(clb_tensor_item(&value, t), CLB_ERROR_SHAPE, "(3, 0)");
}

static void transfers_are_row_major_whatever_the_strides(void **state)
{
    clb_tensor *t = counting(*state, CLB_DIMS(2, 3));
    clb_tensor *turned = MADE(clb_transpose, t, 0, 1);
    assert_values(turned, 0, 3, 1, 4, 2, 5);
    const int32_t values[] = {10, 11, 12, 13, 14, 15};
    assert_ok(clb_tensor_write(turned, values, sizeof values));
    assert_values(t, 10, 12, 14, 11, 13, 15);
    assert_ok(clb_tensor_write(MADE(clb_select, t, 0, 1), values, 3 * sizeof *values));
    assert_refused(clb_tensor_write(t, values, 4), CLB_ERROR_ARGUMENT, "24 bytes");
    assert_values(t, 10, 12, 14, 10, 11, 12);
}

static void a_large_view_is_put_in_order_on_the_device(void **state)
{
    enum { ROWS = 300, COLUMNS = 257 };
    double *values =
        values_of(MADE(clb_transpose, counting(*state, CLB_DIMS(ROWS, COLUMNS)), 0, 1));
    int wrong = 0;
    for (int i = 0; i < ROWS * COLUMNS; i++)
        wrong += (int)values[i] != i % ROWS * COLUMNS + i / ROWS;
    free(values);
    assert_int_equal(wrong, 0);
}

static void a_placeholder_has_views_but_no_values(void **state)
{
    clb_tensor *t = MADE(clb_tensor_placeholder, *state, CLB_UINT8, CLB_DIMS(1 << 30, 1 << 20));
    clb_tensor *one = MADE(clb_select, MADE(clb_select, t, 1, 5), 0, 5);
    uint8_t byte = 0;
    assert_refused(clb_tensor_read(&byte, 1, one), CLB_ERROR_ARGUMENT, "placeholder");
    assert_refused(clb_tensor_write(one, &byte, 1), CLB_ERROR_ARGUMENT, "placeholder");
    clb_tensor *turned = MADE(clb_transpose, t, 0, 1);
    assert_not_made(CLB_ERROR_ARGUMENT, "placeholder", clb_contiguous, turned);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        holding_test(reports_its_properties),
        holding_test(null_has_no_properties),
        holding_test(bad_arguments_are_refused_before_anything_is_allocated),
        holding_test(a_failed_allocation_leaves_no_handle),
        holding_test(a_view_keeps_its_memory_and_its_context_alive),
        holding_test(empty_tensors_use_no_memory),
        holding_test(transfers_are_row_major_whatever_the_strides),
        holding_test(a_large_view_is_put_in_order_on_the_device),
        holding_test(a_placeholder_has_views_but_no_values),
    };
    return run_on_every_engine(tests);
}
