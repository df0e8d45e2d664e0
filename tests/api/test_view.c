/* Views of tensors, and the copies that are built from them. */
#include "api/tensors.h"

static void views_share_memory_and_launch_nothing(void **state)
{
    clb_tensor *t = counting(*state, CLB_DIMS(2, 3));
    const clb_context_stats before = stats_of(*state);
    clb_tensor *tall = MADE(clb_unsqueeze, t, -1);
    assert_shape(tall, 2, 3, 1);
    assert_shape(MADE(clb_squeeze, tall, CLB_ALL_DIMS, NULL), 2, 3);
    assert_values(MADE(clb_permute, tall, CLB_DIMS(1, 2, 0)), 0, 3, 1, 4, 2, 5);
    assert_values(MADE(clb_flip, t, CLB_DIMS(0)), 3, 4, 5, 0, 1, 2);
    assert_values(MADE(clb_slice, t, 1, INT64_MAX, INT64_MIN, -2), 2, 0, 5, 3);
    assert_values(MADE(clb_select, MADE(clb_view, t, CLB_DIMS(-1, 2)), 1, 1), 1, 3, 5);
    assert_ptr_equal(MADE(clb_contiguous, t), t);
    const clb_context_stats after = stats_of(*state);
    assert_int_equal(after.bytes_in_use, before.bytes_in_use);
    assert_int_equal(after.kernels_launched, before.kernels_launched);
}

static void an_expanded_view_and_all_its_views_are_read_only(void **state)
{
    clb_tensor *row = counting(*state, CLB_DIMS(3));
    clb_tensor *rows = MADE(clb_expand, row, CLB_DIMS(2, 3));
    clb_tensor *corner = MADE(clb_select, MADE(clb_select, rows, 0, 0), 0, 0);
    const int32_t ten = 10;
    assert_refused(clb_tensor_write(corner, &ten, sizeof ten), CLB_ERROR_OVERLAP, "clone");
    assert_false(clb_tensor_is_writable(MADE(clb_view, corner, CLB_DIMS(1))));
    assert_false(clb_tensor_is_writable(MADE(clb_as_strided, rows, 0, NULL, NULL, 0)));
    assert_true(clb_tensor_is_writable(MADE(clb_expand, row, CLB_DIMS(1, 3))));
    assert_true(clb_tensor_is_writable(MADE(clb_clone, rows)));
    assert_values(rows, 0, 1, 2, 0, 1, 2);
}

#define STRIDES(...) ((const int64_t[]){__VA_ARGS__})

static void as_strided_stays_inside_the_storage(void **state)
{
    clb_tensor *t = MADE(clb_select, counting(*state, CLB_DIMS(5)), 0, 2);
    const clb_tensor *windows = MADE(clb_as_strided, t, CLB_DIMS(3, 3), STRIDES(-1, 1), 2);
    assert_values(windows, 2, 3, 4, 1, 2, 3, 0, 1, 2);
    assert_false(clb_tensor_is_writable(windows));
    assert_true(clb_tensor_is_writable(MADE(clb_as_strided, t, CLB_DIMS(3), STRIDES(2), 0)));
    assert_shape(MADE(clb_as_strided, t, CLB_DIMS(0, 9), STRIDES(9, 9), 5), 0, 9);
    assert_not_made(CLB_ERROR_SHAPE, "outside", clb_as_strided, t, CLB_DIMS(3), STRIDES(2), 1);
    assert_not_made(CLB_ERROR_SHAPE, "outside", clb_as_strided, t, CLB_DIMS(3), STRIDES(-1), 1);
    assert_not_made(CLB_ERROR_SHAPE, "any storage", clb_as_strided, t, CLB_DIMS(5),
                    STRIDES(INT64_C(1) << 62), 0);
    assert_not_made(CLB_ERROR_SHAPE, "any storage", clb_as_strided, t, CLB_DIMS(1),
                    STRIDES(INT64_MIN), 0);
    assert_not_made(CLB_ERROR_ARGUMENT, "strides", clb_as_strided, t, CLB_DIMS(1), NULL, 0);
}

static void reshape_copies_only_where_view_fails(void **state)
{
    clb_tensor *t = counting(*state, CLB_DIMS(2, 3));
    clb_tensor *turned = MADE(clb_transpose, t, 0, 1);
    assert_not_made(CLB_ERROR_SHAPE, "reshape copies", clb_view, turned, CLB_DIMS(6));
    const clb_tensor *copy = MADE(clb_reshape, turned, CLB_DIMS(6));
    const clb_tensor *view = MADE(clb_reshape, t, CLB_DIMS(6));
    assert_true(clb_tensor_is_contiguous(MADE(clb_contiguous, turned)));
    assert_int_equal(clb_tensor_strides(MADE(clb_clone, turned))[0], 1);
    const int32_t zeros[6] = {0};
    assert_ok(clb_tensor_write(t, zeros, sizeof zeros));
    assert_shape(copy, 6);
    assert_values(copy, 0, 3, 1, 4, 2, 5);
    assert_values(view, 0, 0, 0, 0, 0, 0);
}

static void shapes_and_tensors_broadcast_together(void **state)
{
    size_t ndim;
    int64_t shape[3];
    const int64_t *shapes[] = {STRIDES(3, 1), NULL, STRIDES(2, 1, 4)};
    assert_ok(clb_broadcast_shapes(&ndim, shape, 3, (const size_t[]){2, 0, 3}, shapes));
    assert_true(ndim == 3 && shape[0] == 2 && shape[1] == 3 && shape[2] == 4);

    clb_tensor *inputs[] = {counting(*state, CLB_DIMS(2, 1)), counting(*state, CLB_DIMS(3)),
                            counting(*state, CLB_DIMS(4))};
    clb_tensor *views[3];
    assert_ok(clb_broadcast_tensors(2, views, inputs));
    assert_values(views[0], 0, 0, 0, 1, 1, 1);
    assert_values(views[1], 0, 1, 2, 0, 1, 2);
    clb_tensor_release(views[0]);
    clb_tensor_release(views[1]);
    assert_refused(clb_broadcast_tensors(3, views, inputs), CLB_ERROR_SHAPE, "3 and 4");
    assert_false(views[0] || views[1] || views[2]);
}

static void names_are_found_aligned_and_dropped(void **state)
{
    clb_tensor *t = MADE(clb_refine_names, counting(*state, CLB_DIMS(2, 3)), CLB_NAMES("H", "W"));
    clb_tensor *aligned = MADE(clb_align_to, t, CLB_NAMES("W", "C", "H"));
    assert_values(aligned, 0, 3, 1, 4, 2, 5);
    assert_shape(MADE(clb_align_as, t, aligned), 3, 1, 2);
    assert_string_equal(clb_tensor_dim_name(aligned, -2), "C");
    int64_t dim = 0;
    assert_ok(clb_tensor_find_dim(&dim, aligned, "H"));
    assert_int_equal(dim, 2);
    assert_refused(clb_tensor_find_dim(&dim, t, "C"), CLB_ERROR_SHAPE, "(H=2, W=3)");
    assert_null(clb_tensor_dim_name(MADE(clb_rename, t, 0, NULL), 0));
}

static void repeat_tiles_a_real_copy(void **state)
{
    clb_tensor *column = MADE(clb_flip, counting(*state, CLB_DIMS(2, 1)), CLB_DIMS(0));
    const clb_tensor *tiled = MADE(clb_repeat, column, CLB_DIMS(1, 2, 3));
    assert_shape(tiled, 1, 4, 3);
    assert_values(tiled, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0);
    assert_true(clb_tensor_is_writable(tiled));
    assert_shape(MADE(clb_repeat, column, CLB_DIMS(0, 2)), 0, 2);
    assert_not_made(CLB_ERROR_SHAPE, "at least 2", clb_repeat, column, CLB_DIMS(2));
    assert_not_made(CLB_ERROR_SHAPE, "negative", clb_repeat, column, CLB_DIMS(1, -1));
    assert_not_made(CLB_ERROR_LIMIT, "large", clb_repeat, column, CLB_DIMS(INT64_C(1) << 58, 1));
}

#define PARTS(...) CLB_DETAIL_LIST(part, __VA_ARGS__)
typedef clb_tensor *part;

static void cat_and_stack_join_and_promote(void **state)
{
    clb_tensor *square = counting(*state, CLB_DIMS(2, 2));
    clb_tensor *nothing = counting(*state, CLB_DIMS(0));
    const float halves[] = {0.5F, 1.5F};
    clb_tensor *column =
        MADE(clb_tensor_from_host, *state, CLB_FLOAT32, CLB_DIMS(2, 1), halves, sizeof halves);
    clb_tensor *rows = MADE(clb_rename, column, CLB_NAMES("N", NULL));
    const clb_tensor *joined = MADE(clb_cat, PARTS(nothing, square, rows), -1);
    assert_int_equal(clb_tensor_dtype(joined), CLB_FLOAT32);
    assert_string_equal(clb_tensor_dim_name(joined, 0), "N");
    assert_values(joined, 0, 1, 0.5, 2, 3, 1.5);
    assert_values(MADE(clb_stack, PARTS(square, square), 1), 0, 1, 0, 1, 2, 3, 2, 3);
    assert_shape(MADE(clb_cat, PARTS(nothing, nothing), 0), 0);

    clb_tensor *single = counting(*state, 0, NULL);
    assert_not_made(CLB_ERROR_SHAPE, "(2, 2) and (2, 1)", clb_cat, PARTS(square, column), 0);
    assert_not_made(CLB_ERROR_SHAPE, "equal", clb_stack, PARTS(square, column), 0);
    assert_not_made(CLB_ERROR_SHAPE, "use stack", clb_cat, PARTS(single, single), 0);
    assert_not_made(CLB_ERROR_SHAPE, "range", clb_stack, PARTS(single, single), 1);
    assert_not_made(CLB_ERROR_ARGUMENT, "at least one", clb_cat, 0, NULL, 0);
    assert_not_made(CLB_ERROR_ARGUMENT, "NULL", clb_cat, PARTS(square, NULL), 0);
}

/* The second count is more than one call has operands. Each part but the first is a single row. */
static void many_parts_are_joined(void **state)
{
    enum { ROWS = 1100, COLUMNS = 64 };
    static clb_tensor *parts[ROWS];
    clb_tensor *whole = counting(*state, CLB_DIMS(ROWS, COLUMNS));
    for (int64_t count = 9; count <= ROWS; count += ROWS - 9) {
        const int64_t head = ROWS - count + 1;
        for (int64_t i = 0; i < count; i++)
            assert_ok(clb_slice(&parts[i], whole, 0, i > 0 ? head + i - 1 : 0, head + i, 1));
        clb_tensor *joined = MADE(clb_cat, (size_t)count, parts, 0);
        assert_values(MADE(clb_eval, "a, b -> torch.equal(a, b)", CLB_ARGS(joined, whole)), 1);
        for (int64_t i = 0; i < count; i++)
            clb_tensor_release(parts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        holding_test(views_share_memory_and_launch_nothing),
        holding_test(an_expanded_view_and_all_its_views_are_read_only),
        holding_test(as_strided_stays_inside_the_storage),
        holding_test(reshape_copies_only_where_view_fails),
        holding_test(shapes_and_tensors_broadcast_together),
        holding_test(names_are_found_aligned_and_dropped),
        holding_test(repeat_tiles_a_real_copy),
        holding_test(cat_and_stack_join_and_promote),
        holding_test(many_parts_are_joined),
    };
    return run_on_every_engine(tests);
}
