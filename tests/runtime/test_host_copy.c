/* Wraps that interleave or overlap, on devices that keep a copy of each. The mock poses as those.
 */
#include "api/tensors.h"
#include "backend/opencl/opencl.h"
#include "mock/mock.h"
#include "runtime/tensor.h"

#include <string.h>

enum { LARGE = 3 << 20 }; /* more than is staged at once */

static _Alignas(64) int32_t host[LARGE], expected[LARGE];

static const mock_device card = {.type = CL_DEVICE_TYPE_GPU, .discrete = true};
static const mock_device integrated = {
    .type = CL_DEVICE_TYPE_GPU, .integrated = true, .copies_host_memory = true};
static const mock_device intel = {
    .name = "Intel(R) Graphics", .type = CL_DEVICE_TYPE_GPU, .integrated = true};

static int open_device(void **state)
{
    for (int32_t i = 0; i < LARGE; i++)
        host[i] = expected[i] = i;
    mock_pose_as(*(const mock_device *)*state);
    *state = open_engine(ENGINE_GPU_LOOPS);
    return 0;
}

static int close_device(void **state)
{
    release_held(state);
    clb_context_release(*state);
    return mock_reset(state);
}

static clb_tensor *wrap(clb_context *ctx, int64_t first, int64_t count, int64_t stride)
{
    return MADE(clb_tensor_wrap_host, ctx, CLB_INT32, CLB_DIMS(count), &stride, host + first, NULL);
}

static void assert_host_is_expected(void)
{
    assert_true(memcmp(host, expected, sizeof host) == 0);
}

static void interleaved_destinations_both_arrive_and_gaps_are_the_hosts(void **state)
{
    CLB_AUTO(clb_expr) *e = NULL;
    assert_ok(clb_expr_parse(&e, "x -> x + 100, x + 200"));
    clb_tensor *dsts[] = {wrap(*state, 0, 3, 3), wrap(*state, 7, 3, -3)};
    assert_ok(clb_expr_eval_into(2, dsts, e, CLB_ARGS(counting(*state, CLB_DIMS(3)))));
    host[2] = host[5] = -1;
    release_held(state);
    assert_memory_equal(host, ((int32_t[]){100, 202, -1, 101, 201, -1, 102, 200, 8}),
                        9 * sizeof *host);
}

static void a_large_view_with_gaps_comes_back_in_pieces(void **state)
{
    enum { ROWS = 3, COLUMNS = 400000, PITCH = 1000003 };
    clb_tensor *t = MADE(clb_tensor_wrap_host, *state, CLB_INT32, CLB_DIMS(COLUMNS, ROWS),
                         (int64_t[]){2, -PITCH}, &host[(size_t)2 * PITCH], NULL);
    assert_ok(clb_add_(t, 1));
    for (int32_t i = 0; i < LARGE; i++) {
        const bool is_element = i / PITCH < ROWS && i % PITCH % 2 == 0 && i % PITCH / 2 < COLUMNS;
        host[i] = is_element ? i : -i;
        expected[i] = is_element ? i + 1 : -i;
    }
    assert_ok(clb_context_sync(*state));
    assert_host_is_expected();
}

static void a_read_only_wrap_sees_a_write_through_another(void **state)
{
    const clb_wrap_options options = {sizeof options, .read_only = true};
    clb_tensor *reader =
        MADE(clb_tensor_wrap_host, *state, CLB_INT32, CLB_DIMS(4), NULL, host, &options);
    assert_ok(clb_tensor_write(wrap(*state, 2, 3, 1), (int32_t[]){7, 8, 9}, 3 * sizeof *host));
    assert_values(reader, 0, 1, 7, 8);
}

static void a_lent_wrap_does_not_undo_a_write_through_another(void **state)
{
    cl_mem buffer = NULL;
    clb_tensor *lent = wrap(*state, 0, 4, 1);
    assert_ok(clb_opencl_lend_buffer(&buffer, lent));
    assert_ok(clb_tensor_write(wrap(*state, 1, 1, 1), &(int32_t){-5}, sizeof *host));
    assert_ok(clb_context_sync(*state));
    assert_ok(clb_context_sync(*state));
    assert_int_equal(host[1], -5);
    assert_values(lent, 0, -5, 2, 3);
}

static void more_writes_than_a_log_holds_all_arrive(void **state)
{
    clb_tensor *t = wrap(*state, 0, 1200, 1);
    for (int32_t i = 0; i < 1200; i += 2) {
        CLB_AUTO(clb_tensor) *element = NULL;
        assert_ok(clb_select(&element, t, 0, i));
        expected[i] = -i;
        assert_ok(clb_tensor_write(element, &expected[i], sizeof *host));
        host[i + 1] = expected[i + 1] = 7;
    }
    assert_ok(clb_tensor_sync(t));
    assert_host_is_expected();
}

static void reading_in_pieces_uploads_each_once_and_read_only_memory_never_again(void **state)
{
    const clb_wrap_options options = {sizeof options, .read_only = true};
    clb_tensor *fixed =
        MADE(clb_tensor_wrap_host, *state, CLB_INT32, CLB_DIMS(2), NULL, host, &options);
    clb_tensor *t = wrap(*state, 100, 40, 1);
    const uint64_t before = mock_count.bytes_up;
    for (int i = 0; i < 40; i += 2) {
        assert_values(MADE(clb_slice, t, 0, i, i + 2, 1), 100 + i, 101 + i);
        assert_values(fixed, 0, 1);
    }
    assert_int_equal(mock_count.bytes_up - before, 40 * sizeof *host);
}

static void what_the_host_writes_after_a_read_outlasts_an_earlier_write(void **state)
{
    clb_tensor *t = wrap(*state, 0, 3, 2);
    assert_ok(clb_add_(t, 10));
    assert_values(t, 10, 12, 14);
    host[2] = -1;
    assert_ok(clb_add_(t, 100));
    assert_values(counting(*state, CLB_DIMS(1)), 0); /* a read of any tensor will do */
    host[4] = -2;
    release_held(state);
    assert_memory_equal(host, ((int32_t[]){110, 1, 99, 3, -2}), 5 * sizeof *host);
}

/* Random wraps of 24 elements come, are written, are read and go, as if they were that memory.
 * The host writes to it too, after a sync or a read. */
static void random_wraps_act_as_one_memory(void **state)
{
    enum { WRAPS = 4, COUNT = 6 };
    clb_tensor *wraps[WRAPS] = {NULL};
    int64_t first[WRAPS];
    int64_t stride[WRAPS];
    uint64_t seed = 5;
    for (int step = 0; step < 1000; step++) {
        const int64_t w = random_below(&seed, WRAPS);
        const int64_t action = wraps[w] ? random_below(&seed, 6) : 0;
        int32_t found[COUNT];
        if (action == 0) {
            clb_tensor_release(wraps[w]);
            first[w] = random_below(&seed, 8);
            stride[w] = 1 + 2 * random_below(&seed, 2);
            assert_ok(clb_tensor_wrap_host(&wraps[w], *state, CLB_INT32, CLB_DIMS(COUNT),
                                           &stride[w], host + first[w], NULL));
        } else if (action == 1) {
            assert_ok(clb_tensor_read(found, sizeof found, wraps[w]));
            for (int64_t i = 0; i < COUNT; i++)
                assert_int_equal(found[i], expected[first[w] + i * stride[w]]);
            host[first[w] + stride[w]] = expected[first[w] + stride[w]] = step;
        } else if (action == 2) {
            assert_ok(clb_context_sync(*state));
            host[first[w]] = expected[first[w]] = -step;
        } else {
            const int64_t start = random_below(&seed, 2) * COUNT / 2;
            CLB_AUTO(clb_tensor) *half = NULL;
            assert_ok(clb_slice(&half, wraps[w], 0, start, start + COUNT / 2, 1));
            assert_ok(clb_add_(half, step));
            for (int64_t i = start; i < start + COUNT / 2; i++)
                expected[first[w] + i * stride[w]] += step;
        }
    }
    for (int w = 0; w < WRAPS; w++)
        clb_tensor_release(wraps[w]);
    assert_host_is_expected();
}

static bool is_shared(const clb_tensor *t)
{
    cl_mem_flags flags = 0;
    assert_int_equal(clGetMemObjectInfo(((clbi_opencl_buffer *)t->buffer)->memory, CL_MEM_FLAGS,
                                        sizeof flags, &flags, NULL),
                     CL_SUCCESS);
    return flags & CL_MEM_USE_HOST_PTR;
}

static void only_whole_cache_lines_are_shared_and_copies_agree_with_them(void **state)
{
    clb_tensor *lines = wrap(*state, 16, 32, 1), *shifted = wrap(*state, 17, 32, 1);
    assert_true(is_shared(lines));
    assert_false(is_shared(shifted) || shifted->buffer->unaligned);
    assert_false(is_shared(wrap(*state, 16, 31, 1)));
    assert_ok(clb_add_(lines, shifted));
    assert_ok(clb_add_(shifted, lines));
    assert_ok(clb_context_sync(*state));
    for (int i = 16; i < 48; i++)
        expected[i] += expected[i + 1];
    for (int i = 48; i > 16; i--)
        expected[i] += expected[i - 1];
    assert_host_is_expected();
}

#define ON(device, name)                                                                           \
    cmocka_unit_test_prestate_setup_teardown(name, open_device, close_device, (void *)&(device))

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(card, interleaved_destinations_both_arrive_and_gaps_are_the_hosts),
        ON(integrated, interleaved_destinations_both_arrive_and_gaps_are_the_hosts),
        ON(card, a_large_view_with_gaps_comes_back_in_pieces),
        ON(card, a_read_only_wrap_sees_a_write_through_another),
        ON(integrated, a_read_only_wrap_sees_a_write_through_another),
        ON(card, a_lent_wrap_does_not_undo_a_write_through_another),
        ON(card, more_writes_than_a_log_holds_all_arrive),
        ON(card, reading_in_pieces_uploads_each_once_and_read_only_memory_never_again),
        ON(card, what_the_host_writes_after_a_read_outlasts_an_earlier_write),
        ON(integrated, what_the_host_writes_after_a_read_outlasts_an_earlier_write),
        ON(card, random_wraps_act_as_one_memory),
        ON(integrated, random_wraps_act_as_one_memory),
        ON(intel, random_wraps_act_as_one_memory),
        ON(intel, a_read_only_wrap_sees_a_write_through_another),
        ON(intel, only_whole_cache_lines_are_shared_and_copies_agree_with_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
