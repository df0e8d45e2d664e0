/* Tensors over the user's host memory. */
#include "support/support.h"

static clb_tensor *wrap(clb_context *ctx, int32_t *first, int64_t count, int64_t stride)
{
    clb_tensor *t;
    assert_ok(clb_tensor_wrap_host(&t, ctx, CLB_INT32, CLB_DIMS(count), &stride, first, NULL));
    return t;
}

static void count_release(void *count)
{
    ++*(int *)count;
}

static void pitched_rows_change_in_place_and_their_padding_does_not(void **state)
{
    enum { ROWS = 3, WIDTH = 37, PITCH = 41 };
    _Alignas(128) int32_t host[1 + ROWS * PITCH];
    for (int i = 0; i < 1 + ROWS * PITCH; i++)
        host[i] = i;
    const uint64_t in_use = stats_of(*state).bytes_in_use;
    CLB_AUTO(clb_tensor) *x = NULL;
    assert_ok(clb_tensor_wrap_host(&x, *state, CLB_INT32, CLB_DIMS(ROWS, WIDTH),
                                   (int64_t[]){PITCH, 1}, host + 1, NULL));
    assert_int_equal(stats_of(*state).bytes_in_use, in_use);
    assert_ok(clb_add_(x, 1000));
    assert_ok(clb_context_sync(*state));
    for (int i = 0; i < 1 + ROWS * PITCH; i++)
        assert_int_equal(host[i], i > 0 && (i - 1) % PITCH < WIDTH ? i + 1000 : i);
}

static void strides_may_be_negative_or_zero(void **state)
{
    int32_t host[] = {0, 1, 2, 3, 4};
    CLB_AUTO(clb_tensor) *backwards = wrap(*state, host + 4, 3, -2);
    CLB_AUTO(clb_tensor) *stretched = wrap(*state, host + 1, 3, 0);
    assert_values(backwards, 4, 2, 0);
    assert_values(stretched, 1, 1, 1);
    assert_true(clb_tensor_is_writable(backwards));
    CLB_AUTO(clb_tensor) *view = NULL;
    CLB_AUTO(clb_tensor) *copy = NULL;
    assert_ok(clb_unsqueeze(&view, backwards, 0));
    assert_ok(clb_clone(&copy, backwards));
    assert_true(clb_tensor_wraps_host(view) && !clb_tensor_wraps_host(copy));
    assert_true(clb_tensor_storage_id(view) == clb_tensor_storage_id(backwards));
    assert_true(clb_tensor_storage_id(copy) != clb_tensor_storage_id(backwards));
    assert_int_equal(clb_tensor_storage_nbytes(view), sizeof host);
    assert_refused(clb_add_(stretched, 1), CLB_ERROR_OVERLAP, "clone");
}

static void two_wraps_of_one_array_are_seen_to_overlap(void **state)
{
    enum { COUNT = 300 };
    int32_t host[COUNT];
    for (int i = 0; i < COUNT; i++)
        host[i] = 1;
    CLB_AUTO(clb_tensor) *head = wrap(*state, host, COUNT - 1, 1);
    clb_tensor *tail = wrap(*state, host + 1, COUNT - 1, 1);
    assert_ok(clb_add_(tail, head));
    clb_tensor_release(tail);
    for (int i = 1; i < COUNT; i++)
        assert_int_equal(host[i], 2);
}

static void the_callback_comes_once_after_the_last_view(void **state)
{
    int32_t host[4] = {0};
    int released = 0;
    const clb_wrap_options options = {sizeof options, .release = count_release, .user = &released};
    clb_tensor *x;
    clb_tensor *view;
    assert_ok(clb_tensor_wrap_host(&x, *state, CLB_INT32, CLB_DIMS(4), NULL, host, &options));
    assert_ok(clb_slice(&view, x, 0, 1, 4, 1));
    clb_tensor_release(x);
    assert_int_equal(released, 0);
    assert_ok(clb_add_(view, 7));
    clb_tensor_release(view);
    assert_int_equal(released, 1);
    assert_memory_equal(host, ((int32_t[]){0, 7, 7, 7}), sizeof host);

    assert_ok(clb_tensor_wrap_host(&x, *state, CLB_INT32, CLB_DIMS(0, 3), NULL, NULL, &options));
    clb_tensor_release(x);
    assert_int_equal(released, 2);
}

static void release_tensor(void *t)
{
    clb_tensor_release(t);
}

static void the_callback_may_use_the_context(void **state)
{
    int32_t host = 0;
    const clb_wrap_options options = {sizeof options, .release = release_tensor,
                                      .user = tensor_of(*state, CLB_INT32, CLB_DIMS(1), VALUES(1))};
    clb_tensor *x;
    assert_ok(clb_tensor_wrap_host(&x, *state, CLB_INT32, 0, NULL, NULL, &host, &options));
    clb_tensor_release(x);
    assert_int_equal(stats_of(*state).live_tensors, 0);
}

static void read_only_memory_is_never_written(void **state)
{
    static const int32_t constants[] = {1, 2, 3};
    const clb_wrap_options options = {sizeof options, .read_only = true};
    CLB_AUTO(clb_tensor) *x = NULL;
    CLB_AUTO(clb_tensor) *view = NULL;
    assert_ok(clb_tensor_wrap_host(&x, *state, CLB_INT32, CLB_DIMS(3), NULL, (void *)constants,
                                   &options));
    assert_ok(clb_slice(&view, x, 0, 1, 3, 1));
    assert_false(clb_tensor_is_writable(view));
    assert_refused(clb_add_(view, 1), CLB_ERROR_ARGUMENT, "read-only");
    assert_refused(clb_tensor_write(x, constants, sizeof constants), CLB_ERROR_ARGUMENT,
                   "read-only");
    assert_ok(clb_context_sync(*state));
    assert_values(view, 2, 3);
}

static void a_refused_wrap_leaves_the_memory_with_the_caller(void **state)
{
    int32_t host[4];
    int released = 0;
    const clb_wrap_options options = {sizeof options, .release = count_release, .user = &released};
    const struct {
        void *data;
        int64_t count, stride;
        clb_status status;
        const char *words;
    } cases[] = {
        {NULL, 2, 1, CLB_ERROR_ARGUMENT, "NULL"},
        {(char *)host + 1, 2, 1, CLB_ERROR_ARGUMENT, "not aligned"},
        {host, 3, INT64_MAX, CLB_ERROR_SHAPE, "address space"},
        {host, 2, -(INT64_C(1) << 56), CLB_ERROR_SHAPE, "address space"},
        {host, 1, INT64_MIN, CLB_ERROR_SHAPE, "strides"},
        {host, -1, 1, CLB_ERROR_SHAPE, ""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        clb_tensor *x;
        assert_refused(clb_tensor_wrap_host(&x, *state, CLB_INT32, 1, &cases[i].count,
                                            &cases[i].stride, cases[i].data, &options),
                       cases[i].status, cases[i].words);
        assert_null(x);
    }
    assert_int_equal(released, 0);
}

static void assert_moved(clb_context *ctx, clb_context_stats *since, uint64_t up, uint64_t down)
{
    const clb_context_stats now = stats_of(ctx);
    assert_int_equal(now.bytes_uploaded - since->bytes_uploaded, up);
    assert_int_equal(now.bytes_downloaded - since->bytes_downloaded, down);
    *since = now;
}

static void the_statistics_count_what_a_card_would_move(void **state)
{
    int32_t host[5] = {0};
    clb_context_stats since = stats_of(*state);
    CLB_AUTO(clb_tensor) *x = wrap(*state, host, 5, 1);
    assert_moved(*state, &since, sizeof host, 0);
    assert_ok(clb_add_(x, 5));
    assert_moved(*state, &since, 0, sizeof host);
    assert_ok(clb_context_sync(*state));
    assert_ok(clb_add_(x, 6));
    assert_int_equal(stats_of(*state).programs_built, since.programs_built);
    assert_moved(*state, &since, sizeof host, sizeof host);

    int32_t three[3] = {0};
    CLB_AUTO(clb_tensor) *y = NULL;
    assert_ok(clb_tensor_from_host(&y, *state, CLB_INT32, CLB_DIMS(3, 1, 1), three, sizeof three));
    assert_ok(clb_tensor_write(y, three, sizeof three));
    assert_ok(clb_add_(y, 1));
    assert_ok(clb_tensor_read(three, sizeof three, y));
    assert_int_equal(stats_of(*state).programs_built, since.programs_built + 1);
    assert_moved(*state, &since, 2 * sizeof three, sizeof three);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pitched_rows_change_in_place_and_their_padding_does_not),
        cmocka_unit_test(strides_may_be_negative_or_zero),
        cmocka_unit_test(two_wraps_of_one_array_are_seen_to_overlap),
        cmocka_unit_test(the_callback_comes_once_after_the_last_view),
        cmocka_unit_test(the_callback_may_use_the_context),
        cmocka_unit_test(read_only_memory_is_never_written),
        cmocka_unit_test(a_refused_wrap_leaves_the_memory_with_the_caller),
        cmocka_unit_test(the_statistics_count_what_a_card_would_move),
    };
    return run_on_every_engine(tests);
}
