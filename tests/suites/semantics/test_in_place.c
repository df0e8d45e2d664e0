/* Writing into a tensor that is also an input, and the writes that must be refused. */
#include "support/support.h"

static clb_tensor *square_of_four(void **state)
{
    return tensor_of(*state, CLB_INT32, CLB_DIMS(2, 2), VALUES(5, 7, 2, 9));
}

static void own_column_is_read_before_it_changes(void **state)
{
    CLB_AUTO(clb_tensor) *x = square_of_four(state);
    CLB_AUTO(clb_tensor) *column = NULL;
    assert_ok(clb_slice(&column, x, 1, 0, 1, 1));
    assert_ok(clb_sub_(x, column));
    assert_values(x, 0, 2, 0, 7);
}

static void own_transpose_is_read_before_it_changes(void **state)
{
    CLB_AUTO(clb_tensor) *x = square_of_four(state);
    CLB_AUTO(clb_tensor) *transposed = NULL;
    assert_ok(clb_transpose(&transposed, x, 0, 1));
    assert_ok(clb_add_(x, transposed));
    assert_values(x, 10, 9, 9, 18);
}

static void a_write_through_a_view_reaches_its_base(void **state)
{
    CLB_AUTO(clb_tensor) *x = square_of_four(state);
    CLB_AUTO(clb_tensor) *factors = tensor_of(*state, CLB_INT32, CLB_DIMS(2), VALUES(1, 10));
    CLB_AUTO(clb_tensor) *transposed = NULL;
    assert_ok(clb_transpose(&transposed, x, 0, 1));
    assert_ok(clb_mul_(transposed, factors));
    assert_values(x, 5, 7, 20, 90);
}

static void a_target_never_grows(void **state)
{
    CLB_AUTO(clb_tensor) *x = square_of_four(state);
    CLB_AUTO(clb_tensor) *row = NULL;
    assert_ok(clb_select(&row, x, 0, 0));
    assert_refused(clb_add_(row, x), CLB_ERROR_SHAPE, "(2, 2)");
    assert_values(x, 5, 7, 2, 9);
}

static void a_target_is_never_of_a_lower_kind(void **state)
{
    CLB_AUTO(clb_tensor) *x = square_of_four(state);
    assert_refused(clb_div_(x, 2), CLB_ERROR_DTYPE, "int32");
    assert_refused(clb_add_(x, 1.5), CLB_ERROR_DTYPE, "int32");
    assert_values(x, 5, 7, 2, 9);
}

static void a_target_does_not_widen_the_computation(void **state)
{
    CLB_AUTO(clb_tensor) *x = square_of_four(state);
    CLB_AUTO(clb_tensor) *bytes = tensor_of(*state, CLB_UINT8, CLB_DIMS(2, 2), VALUES(1, 2, 3, 4));
    assert_ok(clb_add_into(x, bytes, 253));
    assert_values(x, 254, 255, 0, 1);
}

static void copy_casts_anything(void **state)
{
    CLB_AUTO(clb_tensor) *x = square_of_four(state);
    CLB_AUTO(clb_tensor) *row = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(2), VALUES(-1.9, 1e20));
    assert_ok(clb_copy_(x, row));
    assert_values(x, -1, INT32_MAX, -1, INT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(own_column_is_read_before_it_changes),
        cmocka_unit_test(own_transpose_is_read_before_it_changes),
        cmocka_unit_test(a_write_through_a_view_reaches_its_base),
        cmocka_unit_test(a_target_never_grows),
        cmocka_unit_test(a_target_is_never_of_a_lower_kind),
        cmocka_unit_test(a_target_does_not_widen_the_computation),
        cmocka_unit_test(copy_casts_anything),
    };
    return run_on_every_engine(tests);
}
