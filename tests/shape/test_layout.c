/* Memory order, and reshaping without a copy. */
#include "shape/shapes.h"

static void check_result_strides(clbi_shape shape, size_t noperands, const int64_t *const *strides,
                                 const int64_t *expected)
{
    int order[CLBI_MAX_RANK];
    clbi_layout layout;
    clbi_memory_order(order, shape.rank, shape.size, noperands, strides);
    clbi_layout_dense(&layout, &shape, order);
    for (int d = 0; d < shape.rank; d++)
        if (shape.size[d] != 1)
            assert_int_equal(layout.stride[d], expected[d]);
}

#define STRIDES(...) ((const int64_t[]){__VA_ARGS__})
#define OPERANDS(...) CLB_DETAIL_LIST(stride_list, __VA_ARGS__)
typedef const int64_t *stride_list;

static void the_first_operand_that_tells_decides_the_order(void **state)
{
    (void)state;
    check_result_strides(SHAPE(2, 3), OPERANDS(STRIDES(1, 2), STRIDES(3, 1)), STRIDES(1, 2));
    check_result_strides(SHAPE(2, 3), OPERANDS(STRIDES(3, 1), STRIDES(1, 2)), STRIDES(3, 1));
    check_result_strides(SHAPE(2, 3), OPERANDS(STRIDES(0, 1), STRIDES(-1, -20)), STRIDES(1, 2));
    check_result_strides(SHAPE(2, 3), OPERANDS(STRIDES(1, 0), STRIDES(0, 1)), STRIDES(3, 1));
    check_result_strides(SHAPE(2, 1, 3), OPERANDS(STRIDES(1, 99, 2)), STRIDES(1, 0, 2));
    check_result_strides(SHAPE(2, 3, 4, 5), OPERANDS(STRIDES(0, 1, 0, 0), STRIDES(60, 1, 15, 3)),
                         STRIDES(60, 1, 15, 3));
}

static bool same_elements(const clbi_layout *a, const clbi_layout *b)
{
    for (int64_t i = 0; i < clbi_shape_count(&a->shape); i++)
        if (offset_at(a, i) != offset_at(b, i))
            return false;
    return true;
}

/* If any strides serve, they are the distances to the first element's neighbours. */
static void check_reshape(const clbi_layout *source, const clbi_shape *shape)
{
    clbi_layout only = row_major(*shape);
    only.offset = source->offset;
    for (int d = 0; d < shape->rank; d++)
        only.stride[d] = offset_at(source, only.stride[d]) - source->offset;
    clbi_layout result;
    const bool viewed = clbi_layout_reshape(&result, source, shape);
    assert_int_equal(viewed, same_elements(&only, source));
    assert_true(!viewed || same_elements(&result, source));
}

static void check_every_reshape(const clbi_layout *source)
{
    const int64_t count = clbi_shape_count(&source->shape);
    for (int64_t a = 1; a <= count; a++)
        for (int64_t b = 1; a * b <= count; b++)
            if (count % (a * b) == 0)
                check_reshape(source, &(clbi_shape){.rank = 3, .size = {a, b, count / (a * b)}});
}

static void a_reshape_is_a_view_exactly_when_some_strides_serve(void **state)
{
    (void)state;
    clbi_layout source = {.offset = 100};
    do {
        for (int d = 0; d < source.shape.rank; d++)
            source.stride[d] = -2;
        do
            check_every_reshape(&source);
        while (next_values(source.stride, source.shape.rank, -2, 8));
    } while (next_shape(&source.shape, 3, 1, 4));
}

static clb_status reshape(clbi_shape *result, clbi_shape source, size_t rank, const int64_t *sizes)
{
    return clbi_shape_reshape(result, &source, rank, sizes);
}

static void one_size_is_inferred_and_unchanged_ends_keep_their_names(void **state)
{
    (void)state;
    clbi_shape shape;
    assert_ok(reshape(&shape, named(SHAPE(2, 3, 4, 5), "NHWC"), CLB_DIMS(2, -1, 5)));
    assert_spelt(&shape, "(N=2, 12, C=5)");
    assert_ok(reshape(&shape, named(SHAPE(1), "N"), CLB_DIMS(1, 1)));
    assert_spelt(&shape, "(N=1, 1)");
    assert_ok(reshape(&shape, SHAPE(0, 3), CLB_DIMS(3, -1)));
    assert_spelt(&shape, "(3, 0)");
    assert_refused(reshape(&shape, SHAPE(0, 3), CLB_DIMS(0, -1)), CLB_ERROR_SHAPE, "any size");
    assert_refused(reshape(&shape, SHAPE(6), CLB_DIMS(0, -1)), CLB_ERROR_SHAPE, "6 elements");
    assert_refused(reshape(&shape, SHAPE(6), CLB_DIMS(4, -1)), CLB_ERROR_SHAPE, "to (4, -1)");
    assert_refused(reshape(&shape, SHAPE(6), CLB_DIMS(-1, -1)), CLB_ERROR_SHAPE, "only one");
    assert_refused(reshape(&shape, SHAPE(6), CLB_DIMS(-2, -3)), CLB_ERROR_SHAPE, "negative");
    assert_refused(reshape(&shape, SHAPE(0), CLB_DIMS(INT64_C(1) << 32, INT64_C(1) << 32)),
                   CLB_ERROR_LIMIT, "large");
}

static void a_span_covers_both_directions_and_reports_overflow(void **state)
{
    (void)state;
    clbi_layout layout = {SHAPE(3, 4), {-10, 2}, 25};
    int64_t lowest;
    int64_t highest;
    assert_true(clbi_layout_span(&lowest, &highest, &layout));
    assert_true(lowest == 5 && highest == 31);
    layout.stride[1] = INT64_MAX / 3;
    assert_false(clbi_layout_span(&lowest, &highest, &layout));
    layout.stride[1] = INT64_MIN;
    assert_false(clbi_layout_span(&lowest, &highest, &layout));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_operand_that_tells_decides_the_order),
        cmocka_unit_test(a_reshape_is_a_view_exactly_when_some_strides_serve),
        cmocka_unit_test(one_size_is_inferred_and_unchanged_ends_keep_their_names),
        cmocka_unit_test(a_span_covers_both_directions_and_reports_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
