/* Indexing by tensors, scans and sorting. The library's own tests cover dtypes and shapes widely;
 * these pin what the C calls add, with few kernels. The values are PyTorch 2.10's. */
#include "api/tensors.h"

#include <math.h>

static clb_tensor *kept(clb_tensor *t)
{
    latest = t;
    return hold(CLB_OK, __FILE__, __LINE__);
}

#define FLOATS(shape, ...) kept(tensor_of(*state, CLB_FLOAT32, shape, VALUES(__VA_ARGS__)))
#define INDICES(shape, ...) kept(tensor_of(*state, CLB_INT64, shape, VALUES(__VA_ARGS__)))
#define MASK(shape, ...) kept(tensor_of(*state, CLB_BOOL, shape, VALUES(__VA_ARGS__)))

static void gather_reads_elements_and_index_select_slices(void **state)
{
    const clb_tensor *t = counting(*state, CLB_DIMS(2, 3));
    const clb_tensor *read = MADE(clb_gather, t, -1, INDICES(CLB_DIMS(2, 2), 2, 0, 1, 1));
    assert_shape(read, 2, 2);
    assert_values(read, 2, 0, 4, 4);
    read = MADE(clb_index_select, t, 0, INDICES(CLB_DIMS(3), 1, 0, 1));
    assert_shape(read, 3, 3);
    assert_values(read, 3, 4, 5, 0, 1, 2, 3, 4, 5);
}

static void the_last_of_equal_indices_wins_a_scatter(void **state)
{
    const clb_tensor *t = FLOATS(CLB_DIMS(4), 1, 2, 3, 4);
    const clb_tensor *index = INDICES(CLB_DIMS(3), 2, 0, 2);
    const clb_tensor *src = FLOATS(CLB_DIMS(3), 10, 20, 30);
    assert_values(MADE(clb_scatter, t, 0, index, CLB_ARG(src)), 20, 2, 30, 4);
    assert_values(t, 1, 2, 3, 4);
}

static void a_scatter_sums_equal_indices(void **state)
{
    const clb_tensor *t = FLOATS(CLB_DIMS(4), 1, 2, 3, 4);
    const clb_tensor *index = INDICES(CLB_DIMS(3), 2, 0, 2);
    const clb_operand src = CLB_ARG(FLOATS(CLB_DIMS(3), 10, 20, 30));
    assert_values(MADE(clb_scatter_reduce, t, 0, index, src, CLB_REDUCE_SUM, true), 21, 2, 43, 4);
}

static void a_scatter_takes_each_reduction_and_a_number(void **state)
{
    const clb_tensor *t = FLOATS(CLB_DIMS(3), 1, 2, 5);
    const clb_tensor *i = INDICES(CLB_DIMS(3), 2, 0, 2);
    const clb_operand src = CLB_ARG(FLOATS(CLB_DIMS(3), 10, -3, 30));
    assert_values(MADE(clb_scatter_reduce, t, 0, i, src, CLB_REDUCE_SUM, false), -3, 2, 40);
    assert_values(MADE(clb_scatter_reduce, t, 0, i, src, CLB_REDUCE_PROD, true), -3, 2, 1500);
    assert_values(MADE(clb_scatter_reduce, t, 0, i, src, CLB_REDUCE_MEAN, true), -1, 2, 15);
    assert_values(MADE(clb_scatter_reduce, t, 0, i, src, CLB_REDUCE_AMAX, true), 1, 2, 30);
    assert_values(MADE(clb_scatter_reduce, t, 0, i, src, CLB_REDUCE_AMIN, false), -3, 2, 10);
    assert_values(MADE(clb_scatter_reduce, t, 0, i, CLB_ARG(1), CLB_REDUCE_SUM, true), 2, 2, 7);
    assert_values(MADE(clb_scatter, t, 0, i, CLB_ARG(0.5)), 0.5, 2, 0.5);
    assert_values(MADE(clb_scatter, t, 0, i, CLB_ARG(-7.0)), -7, 2, -7);
}

static void a_running_sum_of_integers_is_int64(void **state)
{
    const clb_tensor *sums = MADE(clb_cumsum, counting(*state, CLB_DIMS(2, 3)), -1);
    assert_int_equal(clb_tensor_dtype(sums), CLB_INT64);
    assert_values(sums, 0, 1, 3, 3, 7, 12);
}

static void a_scan_takes_each_reduction_and_dimension(void **state)
{
    const clb_tensor *t = FLOATS(CLB_DIMS(2, 3), 2, -1, 3, 4, NAN, 1);
    assert_values(MADE(clb_cumsum, t, 0), 2, -1, 3, 6, NAN, 4);
    assert_values(MADE(clb_cumsum, t, 1), 2, 1, 4, 4, NAN, NAN);
    assert_values(MADE(clb_cumprod, t, 1), 2, -2, -6, 4, NAN, NAN);
    assert_values(MADE(clb_scan, CLB_REDUCE_AMAX, t, 1), 2, 2, 3, 4, NAN, NAN);
    assert_values(MADE(clb_scan, CLB_REDUCE_AMIN, t, 1), 2, -1, -1, 4, NAN, NAN);
    assert_values(MADE(clb_logcumsumexp, FLOATS(CLB_DIMS(3), -INFINITY, 0, 0), 0), -INFINITY, 0,
                  logf(2));
}

static void a_sort_is_stable_with_nan_last(void **state)
{
    CLB_AUTO(clb_tensor) *values = NULL;
    CLB_AUTO(clb_tensor) *indices = NULL;
    assert_ok(clb_sort(&values, &indices, FLOATS(CLB_DIMS(5), 2, NAN, -1, 2, 0), 0, false));
    assert_values(values, -1, 0, 2, 2, NAN);
    assert_values(indices, 2, 4, 0, 3, 1);
    assert_int_equal(clb_tensor_dtype(indices), CLB_INT64);
}

static void sort_and_topk_give_either_result_alone(void **state)
{
    const clb_tensor *t = FLOATS(CLB_DIMS(5), 2, 7, -1, 2, 0);
    assert_values(MADE(clb_sort, NULL, t, 0, true), 7, 2, 2, 0, -1);
    assert_values(MADE(clb_topk, NULL, t, 2, -1, false), -1, 0);
    assert_values(MADE(clb_topk, NULL, t, 3, -1, false), -1, 0, 2);
    CLB_AUTO(clb_tensor) *indices = NULL;
    assert_ok(clb_topk(NULL, &indices, t, 2, 0, true));
    assert_values(indices, 1, 0);
}

static void nonzero_and_masked_select_take_their_shape_from_the_data(void **state)
{
    const clb_tensor *t = FLOATS(CLB_DIMS(2, 3), 0, 5, -0.0, NAN, 0, -2);
    const clb_tensor *places = MADE(clb_nonzero, t);
    assert_shape(places, 3, 2);
    assert_values(places, 0, 1, 1, 0, 1, 2);
    const clb_tensor *picked = MADE(clb_masked_select, t, MASK(CLB_DIMS(3), 0, 1, 1));
    assert_shape(picked, 4);
    assert_values(picked, 5, 0, 0, -2);
}

static void a_selection_may_be_empty_or_of_a_single_value(void **state)
{
    const clb_tensor *zeros = MADE(clb_zeros, *state, CLB_FLOAT32, CLB_DIMS(2, 3));
    const clb_tensor *empty = MADE(clb_zeros, *state, CLB_BOOL, CLB_DIMS(0, 3));
    const clb_tensor *one = MADE(clb_ones, *state, CLB_BOOL, 0, NULL);
    assert_shape(MADE(clb_nonzero, zeros), 0, 2);
    assert_shape(MADE(clb_nonzero, empty), 0, 2);
    assert_shape(MADE(clb_nonzero, one), 1, 0);
    assert_shape(MADE(clb_masked_select, zeros, MASK(CLB_DIMS(3), 0, 0, 0)), 0);
    assert_shape(MADE(clb_masked_select, one, empty), 0);
    assert_values(MADE(clb_masked_select, one, one), 1);
    assert_values(MADE(clb_masked_select, one, MASK(CLB_DIMS(3), 1, 0, 1)), 1, 1);
}

static void bad_arguments_are_refused_at_once(void **state)
{
    const clb_tensor *t = FLOATS(CLB_DIMS(2, 2), 1, 2, 3, 4);
    const clb_tensor *i = INDICES(CLB_DIMS(2, 1), 0, 1);
    assert_not_made(CLB_ERROR_ARGUMENT, "`index` is NULL", clb_gather, t, 0, NULL);
    assert_not_made(CLB_ERROR_SHAPE, "dimension 2", clb_gather, t, 2, i);
    assert_not_made(CLB_ERROR_DTYPE, "integers", clb_gather, t, 0, t);
    assert_not_made(CLB_ERROR_SHAPE, "vector", clb_index_select, t, 0, i);
    assert_not_made(CLB_ERROR_DTYPE, "int64", clb_scatter, t, 1, i, CLB_ARG(i));
    assert_not_made(CLB_ERROR_ARGUMENT, "amax", clb_scatter_reduce, t, 1, i, CLB_ARG(t),
                    CLB_REDUCE_ARGMAX, true);
    assert_not_made(CLB_ERROR_ARGUMENT, "logsumexp", clb_scan, CLB_REDUCE_MEAN, t, 0);
    assert_not_made(CLB_ERROR_ARGUMENT, "-1", clb_scan, (clb_reduction)-1, t, 0);
    assert_not_made(CLB_ERROR_DTYPE, "bool", clb_masked_select, t, i);
    assert_not_made(CLB_ERROR_SHAPE, "3", clb_masked_select, t, MASK(CLB_DIMS(3), 1, 0, 1));

    clb_tensor *indices = (clb_tensor *)t;
    assert_not_made(CLB_ERROR_SHAPE, "3 of 2", clb_topk, &indices, t, 3, 0, true);
    assert_null(indices);
    assert_not_made(CLB_ERROR_ARGUMENT, "NULL", clb_sort, &indices, NULL, 0, true);
    assert_refused(clb_sort(NULL, NULL, t, 0, true), CLB_ERROR_ARGUMENT, "both NULL");
}

int main(void)
{
    const struct CMUnitTest everywhere[] = {
        holding_test(gather_reads_elements_and_index_select_slices),
    };
    /* A call only picks a text, and suites/loops/test_indexed.c holds the devices to those. */
    const struct CMUnitTest choices[] = {
        holding_test(the_last_of_equal_indices_wins_a_scatter),
        holding_test(a_scatter_sums_equal_indices),
        holding_test(a_running_sum_of_integers_is_int64),
        holding_test(a_sort_is_stable_with_nan_last),
        holding_test(nonzero_and_masked_select_take_their_shape_from_the_data),
        holding_test(a_scatter_takes_each_reduction_and_a_number),
        holding_test(a_scan_takes_each_reduction_and_dimension),
        holding_test(sort_and_topk_give_either_result_alone),
        holding_test(a_selection_may_be_empty_or_of_a_single_value),
        holding_test(bad_arguments_are_refused_at_once),
    };
    return run_on_engine(choices, ENGINE_REFERENCE) + run_on_every_engine(everywhere);
}
