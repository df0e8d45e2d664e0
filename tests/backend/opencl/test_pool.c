/* The account of device memory, the pool, and the bound on the queue. */
#include "mock/mock.h"

enum { KB = 1 << 10, MB = 1 << 20 };

static clb_context *open_with(uint64_t max_memory_bytes, uint64_t max_pool_bytes)
{
    const clb_context_options options = {.struct_size = sizeof options,
                                         .max_memory_bytes = max_memory_bytes,
                                         .max_pool_bytes = max_pool_bytes};
    clb_context *ctx;
    assert_ok(clb_context_create(&ctx, NULL, &options));
    return ctx;
}

static clb_tensor *take(clb_context *ctx, int64_t bytes)
{
    clb_tensor *t;
    assert_ok(clb_tensor_empty(&t, ctx, CLB_UINT8, CLB_DIMS(bytes)));
    return t;
}

#define assert_no_room(ctx, bytes, words)                                                          \
    assert_refused(clb_tensor_empty(&(clb_tensor *){NULL}, ctx, CLB_UINT8, CLB_DIMS(bytes)),       \
                   CLB_ERROR_NO_MEMORY, words)

static void similar_sizes_share_a_buffer_and_waste_little(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_with(0, 0);
    for (int64_t bytes = 4 * MB + 1; bytes < 4 * MB + 100; bytes++)
        clb_tensor_release(take(ctx, bytes));
    assert_int_equal(stats_of(ctx).buffers_allocated, 1);
    assert_int_equal(stats_of(ctx).bytes_in_use, 0);
    assert_in_range(stats_of(ctx).bytes_pooled, 4 * MB + 100, 4 * MB + 4 * MB / 8);
    assert_ok(clb_context_trim(ctx));
    assert_int_equal(stats_of(ctx).bytes_pooled, 0);
    assert_int_equal(mock_count.buffers, 0);
}

static void the_pool_drops_its_oldest_buffers_to_stay_bounded(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_with(0, 7 * KB);
    for (int size = 1; size <= 4; size++)
        clb_tensor_release(take(ctx, size * KB));
    assert_int_equal(stats_of(ctx).bytes_pooled, (3 + 4) * KB);
    clb_tensor_release(take(ctx, 8 * KB));
    assert_int_equal(stats_of(ctx).bytes_pooled, (3 + 4) * KB);

    CLB_AUTO(clb_context) *roomy = open_with(0, 0);
    static clb_tensor *many[3000];
    for (size_t i = 0; i < 3000; i++)
        many[i] = take(roomy, 1);
    for (size_t i = 0; i < 3000; i++)
        clb_tensor_release(many[i]);
    assert_int_equal(mock_count.buffers, 2 + 1024);
}

static void the_budget_can_be_used_to_the_last_byte_and_no_further(void **state)
{
    (void)state;
    const int64_t budget = 1000003;
    CLB_AUTO(clb_context) *ctx = open_with(budget, budget);
    clb_tensor_release(take(ctx, 600 * KB));
    CLB_AUTO(clb_tensor) *all = take(ctx, budget);
    assert_int_equal(clb_tensor_numel(all), budget);
    assert_no_room(ctx, 1, "1000003 of 1000003 in use");
    assert_int_equal(stats_of(ctx).peak_bytes, budget);
}

static void memory_that_queued_work_still_holds_counts_too(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_with(MB, 1);
    CLB_AUTO(clb_tensor) *x = take(ctx, 300 * KB);
    assert_ok(clb_context_sync(ctx));
    for (int i = 0; i < 10; i++) {
        CLB_AUTO(clb_tensor) *y = NULL;
        assert_ok(clb_add(&y, x, 1));
        assert_in_range(mock_count.launches - mock_count.launches_waited_for, 1, 2);
    }
}

static void a_buffer_larger_than_the_device_allows_is_refused(void **state)
{
    (void)state;
    mock_pose_as((mock_device){.max_buffer_bytes = 100001});
    CLB_AUTO(clb_context) *ctx = open_with(0, 0);
    clb_tensor_release(take(ctx, 100001));
    assert_no_room(ctx, 100002, "largest buffer");
}

static void a_driver_short_of_memory_gets_the_pool_back(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_with(0, 0);
    mock.max_buffers = 2;
    clb_tensor *first = take(ctx, KB);
    clb_tensor_release(take(ctx, 2 * KB));
    clb_tensor *second = take(ctx, 4 * MB);
    assert_int_equal(stats_of(ctx).bytes_pooled, 0);
    assert_no_room(ctx, KB, "cannot provide 1024 bytes");
    clb_tensor_release(first);
    clb_tensor_release(second);
}

static void so_does_one_that_notices_only_at_the_first_use(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_with(0, 0);
    mock.max_buffers_at_use = 1;
    clb_tensor_release(take(ctx, KB));
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_UINT8, CLB_DIMS(2), VALUES(1, 2));
    clb_tensor_release(take(ctx, KB));
    assert_ok(clb_add_(x, 1));
    clb_tensor *y;
    assert_refused(clb_add(&y, x, 1), CLB_ERROR_NO_MEMORY, "CL_MEM_OBJECT_ALLOCATION_FAILURE");
    assert_values(x, 2, 3);
}

static void the_queue_is_bounded(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_with(0, 0);
    CLB_AUTO(clb_tensor) *x = tensor_of(ctx, CLB_UINT8, CLB_DIMS(2), VALUES(0, 1));
    assert_ok(clb_context_sync(ctx));
    for (int i = 0; i < 5000; i++) {
        assert_ok(clb_add_(x, 1));
        assert_in_range(mock_count.launches - mock_count.launches_waited_for, 1, 1024);
    }
    assert_values(x, 5000 % 256, 5001 % 256);
}

#define TEST(name) cmocka_unit_test_teardown(name, mock_reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(similar_sizes_share_a_buffer_and_waste_little),
        TEST(the_pool_drops_its_oldest_buffers_to_stay_bounded),
        TEST(the_budget_can_be_used_to_the_last_byte_and_no_further),
        TEST(memory_that_queued_work_still_holds_counts_too),
        TEST(a_buffer_larger_than_the_device_allows_is_refused),
        TEST(a_driver_short_of_memory_gets_the_pool_back),
        TEST(so_does_one_that_notices_only_at_the_first_use),
        TEST(the_queue_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
