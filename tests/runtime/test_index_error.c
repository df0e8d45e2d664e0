/* An index out of range: which reads fail, and how often. */
#include "api/tensors.h"
#include "support/scratch.h"

#include <clbroadcast/dlpack.h>
#include <clbroadcast/opencl.h>
#include <pthread.h>

#define assert_spoiled(call, words) assert_refused(call, CLB_ERROR_SHAPE, words)

static clb_tensor *indices(clb_context *ctx, int64_t first, int64_t second)
{
    return MADE(clb_tensor_from_host, ctx, CLB_INT64, CLB_DIMS(2), (int64_t[]){first, second},
                2 * sizeof first);
}

/* The elements 1 and `index` of 0, 1, 2. */
static clb_tensor *pick(clb_context *ctx, int64_t index)
{
    return MADE(clb_gather, counting(ctx, CLB_DIMS(3)), 0, indices(ctx, 1, index));
}

static clb_status read_all(const clb_tensor *t)
{
    int64_t room[16];
    return clb_tensor_read(room, clb_tensor_nbytes(t), t);
}

static int clean_up(void **state)
{
    (void)clb_context_sync(*state);
    return release_held(state);
}

static void every_read_of_the_result_fails_and_no_other(void **state)
{
    clb_tensor *before = pick(*state, 2);
    clb_tensor *bad = pick(*state, INT64_C(1) << 40);
    clb_tensor *worse = pick(*state, -1);
    clb_tensor *early = MADE(clb_add, before, bad);
    assert_values(MADE(clb_add, before, pick(*state, 0)), 2, 2);
    clb_tensor *late = MADE(clb_add, before, worse);
    for (int i = 0; i < 2; i++) {
        assert_spoiled(read_all(bad),
                       "index 1099511627776 is out of range for a dimension of size 3");
        assert_spoiled(read_all(early), "index 1099511627776 ");
        assert_spoiled(read_all(worse), "index -1 ");
        assert_spoiled(read_all(late), "index -1 ");
        assert_values(before, 1, 2);
    }
}

static void a_sync_reports_it_once_whatever_is_read(void **state)
{
    clb_tensor *bad = pick(*state, 3);
    assert_spoiled(read_all(bad), "index 3 ");
    assert_ok(clb_tensor_sync(pick(*state, 0)));
    assert_spoiled(clb_context_sync(*state), "index 3 ");
    assert_ok(clb_context_sync(*state));
    assert_spoiled(clb_tensor_sync(bad), "index 3 ");

    clb_tensor *dropped = NULL;
    assert_ok(clb_gather(&dropped, counting(*state, CLB_DIMS(3)), 0, indices(*state, 1, 4)));
    clb_tensor_release(dropped);
    assert_values(counting(*state, CLB_DIMS(2)), 0, 1); /* in the same memory */
    assert_spoiled(clb_context_sync(*state), "index 4 ");
}

static void a_destination_keeps_its_values_and_fails_one_read(void **state)
{
    const clb_tensor *table = counting(*state, CLB_DIMS(3));
    clb_tensor *whole = counting(*state, CLB_DIMS(4));
    clb_tensor *tail = MADE(clb_slice, whole, 0, 2, 4, 1);
    assert_ok(clb_eval_into(tail, "t, i -> t[i]", CLB_ARGS(table, indices(*state, 0, 9))));
    assert_spoiled(read_all(MADE(clb_select, whole, 0, 0)), "index 9 ");
    assert_values(whole, 0, 1, 2, 3);
    assert_spoiled(clb_context_sync(*state), "index 9 ");

    assert_ok(clb_eval_into(tail, "t, i -> t[i]", CLB_ARGS(table, indices(*state, 0, 8))));
    assert_ok(clb_eval_into(tail, "t, i -> t[i]", CLB_ARGS(table, indices(*state, 1, 0))));
    assert_spoiled(read_all(whole), "was not written");
    assert_values(whole, 0, 1, 1, 0);
}

static void a_lent_buffer_is_a_read(void **state)
{
    cl_mem buffer = NULL;
    assert_spoiled(clb_opencl_lend_buffer(&buffer, pick(*state, 5)), "index 5 ");
    assert_null(buffer);
    clb_tensor *good = pick(*state, 2);
    struct DLManagedTensor *managed = NULL;
    assert_spoiled(clb_dlpack_export(&managed, pick(*state, 6), CLB_DLPACK_OPENCL), "index 6 ");
    assert_ok(clb_opencl_lend_buffer(&buffer, good));

    clb_tensor *alias =
        MADE(clb_opencl_wrap_buffer, *state, CLB_INT32, CLB_DIMS(2), NULL, buffer, 0, NULL);
    assert_ok(clb_copy_(good, pick(*state, 7)));
    assert_spoiled(read_all(alias), "index 7 ");
}

static void calls_do_not_wait_for_a_check(void **state)
{
    const clb_tensor *table = counting(*state, CLB_DIMS(3));
    const clb_tensor *index = indices(*state, 1, 5);
    clb_tensor *dst = counting(*state, CLB_DIMS(2));
    clb_tensor *other = counting(*state, CLB_DIMS(2));
    cl_event gate = clCreateUserEvent(clb_opencl_context(*state), NULL);
    assert_ok(clb_opencl_wait(*state, 1, &gate));
    clb_tensor *bad = MADE(clb_gather, table, 0, index);
    assert_ok(clb_copy_(dst, MADE(clb_add, bad, bad)));
    cl_mem buffer = NULL;
    assert_ok(clb_opencl_lend_buffer(&buffer, other));
    assert_int_equal(clSetUserEventStatus(gate, CL_COMPLETE), CL_SUCCESS);
    clReleaseEvent(gate);
    assert_spoiled(read_all(dst), "index 5 ");
}

static void views_copies_and_every_way_out_report_it(void **state)
{
    clb_tensor *bad = pick(*state, 5);
    clb_tensor *parts[] = {counting(*state, CLB_DIMS(2)), bad};
    assert_spoiled(read_all(MADE(clb_cat, 2, parts, 0)), "index 5 ");
    assert_spoiled(read_all(MADE(clb_contiguous, MADE(clb_expand, bad, CLB_DIMS(3, 2)))),
                   "index 5 ");
    double item = 0;
    assert_spoiled(clb_tensor_item(&item, MADE(clb_select, bad, 0, 0)), "index 5 ");
    char *text = NULL;
    assert_spoiled(clb_tensor_format(&text, bad), "index 5 ");
    struct DLManagedTensor *managed = NULL;
    assert_spoiled(clb_dlpack_export(&managed, bad, CLB_DLPACK_HOST), "index 5 ");
    assert_not_made(CLB_ERROR_SHAPE, "index 5 ", clb_nonzero, bad);
    assert_values(MADE(clb_eval, "t -> torch.ones_like(t)", CLB_ARGS(bad)), 1, 1);

    assert_int_equal(enter_scratch(state), 0);
    put_file("old.npy", "earlier");
    assert_spoiled(clb_npy_save("old.npy", bad), "index 5 ");
    assert_spoiled(clb_npy_save("new.npy", bad), "index 5 ");
    assert_string_equal(text_in("old.npy"), "earlier");
    assert_int_equal(count_files(), 1);
    assert_int_equal(leave_scratch(state), 0);
}

static void spoiled_values_stay_spoiled_until_they_are_overwritten(void **state)
{
    clb_tensor *rows = counting(*state, CLB_DIMS(2, 2));
    clb_tensor *row = MADE(clb_select, rows, 0, 1);
    assert_ok(clb_add_(row, pick(*state, 4)));
    assert_values(MADE(clb_select, rows, 0, 0), 0, 1);
    assert_ok(clb_fill_(MADE(clb_select, rows, 1, 1), clb_operand_int(7)));
    assert_ok(clb_add_(rows, 1));
    assert_spoiled(read_all(row), "index 4 ");
    assert_spoiled(read_all(rows), "index 4 ");
    assert_ok(clb_fill_(rows, clb_operand_int(7)));
    assert_values(rows, 7, 7, 7, 7);

    assert_ok(clb_copy_(row, pick(*state, 6)));
    assert_ok(clb_tensor_write(row, (int32_t[]){5, 6}, 2 * sizeof(int32_t)));
    assert_values(rows, 7, 7, 5, 6);
}

static void a_skipped_write_spreads_only_until_it_is_reported(void **state)
{
    clb_tensor *x = counting(*state, CLB_DIMS(2));
    assert_ok(clb_eval_into(x, "t, i -> t[i]", CLB_ARGS(x, indices(*state, 0, 2))));
    assert_ok(clb_add_(x, 1));
    assert_spoiled(read_all(MADE(clb_add, x, x)), "index 2 ");
    assert_values(MADE(clb_add, x, x), 2, 4);
    assert_spoiled(read_all(x), "index 2 ");
    assert_values(x, 1, 2);
}

static void two_wraps_of_one_array_share_it(void **state)
{
    int32_t host[4] = {0};
    clb_tensor *all = MADE(clb_tensor_wrap_host, *state, CLB_INT32, CLB_DIMS(4), NULL, host, NULL);
    clb_tensor *tail =
        MADE(clb_tensor_wrap_host, *state, CLB_INT32, CLB_DIMS(2), NULL, host + 2, NULL);
    assert_ok(clb_copy_(tail, pick(*state, 3)));
    assert_spoiled(read_all(all), "index 3 ");
    assert_ok(clb_fill_(all, clb_operand_int(1)));
    assert_values(tail, 1, 1);
    release_held(state);
}

static void a_long_loop_keeps_its_error_in_bounded_memory(void **state)
{
    const clb_tensor *table = counting(*state, CLB_DIMS(3));
    const clb_tensor *index[] = {indices(*state, 0, 1), indices(*state, 0, 11)};
    clb_tensor *totals[] = {MADE(clb_zeros, *state, CLB_INT32, CLB_DIMS(2)),
                            MADE(clb_zeros, *state, CLB_INT32, CLB_DIMS(2))};
    const uint64_t before = stats_of(*state).bytes_in_use;
    for (int i = 0; i < 2000; i++) {
        CLB_AUTO(clb_tensor) *picked = NULL;
        assert_ok(clb_gather(&picked, table, 0, index[i == 301]));
        assert_ok(clb_add_(totals[i % 2], picked));
        assert_in_range(stats_of(*state).bytes_in_use - before, 0, 260 * sizeof(int64_t));
    }
    assert_values(totals[0], 0, 1000);
    assert_spoiled(read_all(totals[1]), "index 11 ");
}

typedef struct worker {
    const clb_tensor *table, *index;
    int failures;
} worker;

static void *gather_and_read(void *argument)
{
    worker *w = argument;
    for (int i = 0; i < 500; i++) {
        CLB_AUTO(clb_tensor) *picked = NULL;
        if (clb_gather(&picked, w->table, 0, w->index) == CLB_OK)
            w->failures += read_all(picked) == CLB_ERROR_SHAPE;
    }
    return NULL;
}

static void threads_get_only_their_own_errors(void **state)
{
    worker workers[4];
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) {
        workers[i] = (worker){counting(*state, CLB_DIMS(3)), indices(*state, 0, i + 1), 0};
        assert_int_equal(pthread_create(&threads[i], NULL, gather_and_read, &workers[i]), 0);
    }
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 4; i++)
        assert_int_equal(workers[i].failures, i < 2 ? 0 : 500);
}

/* Each index is the largest that its formula can give. */
static void unpacked_indices_need_a_check_only_in_too_small_a_table(void **state)
{
    static const struct {
        const char *text;
        int64_t largest;
    } cases[] = {{"t, i -> t[i.long()]", 255},
                 {"t, i -> t[(i & 15).long()]", 15},
                 {"t, i -> t[i.char().int() & 7]", 7},
                 {"t, i -> t[(i >> 3).int()]", 31}};
    clb_tensor *i = MADE(clb_tensor_from_host, *state, CLB_UINT8, CLB_DIMS(1), (uint8_t[]){255}, 1);
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const int64_t largest = cases[k].largest;
        clb_tensor *enough = counting(*state, CLB_DIMS(largest + 1));
        clb_tensor *too_few = counting(*state, CLB_DIMS(largest));
        const uint64_t before = stats_of(*state).kernels_launched;
        clb_tensor *found = MADE(clb_eval, cases[k].text, CLB_ARGS(enough, i));
        assert_int_equal(stats_of(*state).kernels_launched - before, 1);
        assert_values(found, (double)largest);
        assert_spoiled(read_all(MADE(clb_eval, cases[k].text, CLB_ARGS(too_few, i))), "index ");
    }
}

#define TEST(name) cmocka_unit_test_teardown(name, clean_up)

int main(void)
{
    const struct CMUnitTest everywhere[] = {
        TEST(every_read_of_the_result_fails_and_no_other),
        TEST(a_sync_reports_it_once_whatever_is_read),
        TEST(a_destination_keeps_its_values_and_fails_one_read),
        TEST(threads_get_only_their_own_errors),
    };
    const struct CMUnitTest on_a_device[] = {
        TEST(a_lent_buffer_is_a_read),
        TEST(calls_do_not_wait_for_a_check),
    };
    const struct CMUnitTest on_the_reference[] = {
        TEST(views_copies_and_every_way_out_report_it),
        TEST(spoiled_values_stay_spoiled_until_they_are_overwritten),
        TEST(a_skipped_write_spreads_only_until_it_is_reported),
        TEST(two_wraps_of_one_array_share_it),
        TEST(unpacked_indices_need_a_check_only_in_too_small_a_table),
        TEST(a_long_loop_keeps_its_error_in_bounded_memory),
    };
    return run_on_engine(on_the_reference, ENGINE_REFERENCE) + run_on_every_engine(everywhere) +
           run_on_engine(on_a_device, ENGINE_CPU_LOOPS);
}
