/* Every op and cast is right on the device, and the self-test would say so if one were not. */
#include "support/support.h"

#include "check/selftest.h"
#include "runtime/context.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct tally {
    uint64_t done, total;
    uint64_t stop_at;
} tally;

static bool count_progress(void *user, uint64_t done, uint64_t total)
{
    tally *seen = user;
    assert_in_range(done, seen->done, total);
    seen->done = done;
    seen->total = total;
    return done < seen->stop_at;
}

static void assert_passes(engine which)
{
    CLB_AUTO(clb_context) *ctx = open_engine(which);
    tally seen = {.stop_at = UINT64_MAX};
    char *summary = NULL;
    uint64_t mismatches = 1;
    assert_ok(clb_context_selftest(&summary, &mismatches, ctx, count_progress, &seen));
    fputs(summary, stdout);
    assert_int_equal(mismatches, 0);
    assert_non_null(strstr(summary, "Passed"));
    assert_true(seen.total > 500 && seen.done == seen.total);
    assert_int_equal(stats_of(ctx).live_tensors, 0);
    clb_text_release(summary);
}

static void cpu_shaped_loops_pass(void **state)
{
    (void)state;
    if (getenv("TEST_ON_GPU"))
        skip();
    assert_passes(ENGINE_CPU_LOOPS);
}

static void gpu_shaped_loops_pass(void **state)
{
    (void)state;
    assert_passes(ENGINE_GPU_LOOPS);
}

static void every_op_is_called(void **state)
{
    (void)state;
    static clbi_selftest_calls calls;
    bool called[CLBI_OP_COUNT] = {[CLB_OP_COPY] = true, [CLB_OP_FILL] = true}; /* they are casts */
    for (clb_dtype dtype = CLB_BOOL; dtype <= CLB_FLOAT64; dtype++) {
        clbi_selftest_list(&calls, dtype, true);
        for (clbi_op op = 0; op < CLBI_OP_COUNT; op++) {
            char start[32];
            const int length = snprintf(start, sizeof start, "%s(", clbi_op_get(op)->name);
            for (size_t i = 0; i < calls.count; i++)
                called[op] |= strncmp(calls.items[i].text, start, (size_t)length) == 0;
        }
    }
    for (clbi_op op = 0; op < CLBI_OP_COUNT; op++)
        if (!called[op])
            fail_msg("the self-test leaves out %s", clbi_op_get(op)->name);
}

/* A faulty device: the reference, with `or` and `xor` confused in int8. */
static const clbi_backend_calls *sound_calls;

static void swap_or_and_xor(const clbi_stage *stage)
{
    for (clbi_step *step = stage->steps; step < stage->steps + stage->nsteps; step++)
        if (step->kind == CLBI_STEP_OP && step->dtype == CLB_INT8 &&
            (step->code == CLB_OP_BITWISE_OR || step->code == CLB_OP_BITWISE_XOR))
            step->code ^= CLB_OP_BITWISE_OR ^ CLB_OP_BITWISE_XOR;
}

static clb_status run_faultily(clbi_backend *backend, clbi_task *task, const clbi_binding *operands,
                               const clbi_bits *numbers)
{
    swap_or_and_xor((const clbi_stage *)task);
    const clb_status status = sound_calls->run(backend, task, operands, numbers);
    swap_or_and_xor((const clbi_stage *)task);
    return status;
}

static void a_faulty_op_is_named_and_missing_float64_is_skipped(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    clbi_backend_calls faulty_calls = *ctx->backend->calls;
    faulty_calls.run = run_faultily;
    sound_calls = ctx->backend->calls;
    ctx->backend->calls = &faulty_calls;
    ctx->backend->device.has_float64 = false;
    ctx->backend->policy.scatter_parts = 0; /* since bins are float64 */

    char *summary = NULL;
    uint64_t mismatches = 0;
    assert_ok(clb_context_selftest(&summary, &mismatches, ctx, NULL, NULL));
    ctx->backend->calls = sound_calls;
    assert_true(mismatches > 0);
    assert_non_null(strstr(summary, "FAILED"));
    assert_non_null(strstr(summary, "  bitwise_xor(a, b) on int8: "));
    assert_non_null(strstr(summary, "  bitwise_or(a, b) on int8: "));
    assert_null(strstr(summary, "bitwise_and("));
    assert_non_null(strstr(summary, "float64   skipped"));
    clb_text_release(summary);
}

static void progress_can_cancel(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_REFERENCE);
    tally seen = {.stop_at = 1};
    char *summary = NULL;
    uint64_t mismatches = 0;
    assert_refused(clb_context_selftest(&summary, &mismatches, ctx, count_progress, &seen),
                   CLB_ERROR_CANCELLED, "cancelled");
    assert_null(summary);
    assert_true(seen.done < seen.total);
    assert_int_equal(stats_of(ctx).live_tensors, 0);
    assert_refused(clb_context_selftest(&summary, NULL, ctx, NULL, NULL), CLB_ERROR_ARGUMENT,
                   "`mismatches` is NULL");
}

/* An argument picks tests by a pattern, such as 'gpu*'. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_is_called),
        cmocka_unit_test(a_faulty_op_is_named_and_missing_float64_is_skipped),
        cmocka_unit_test(progress_can_cancel),
        cmocka_unit_test(cpu_shaped_loops_pass),
        cmocka_unit_test(gpu_shaped_loops_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
