/* Each baseline does all the work that it is credited with. */
#include "support/support.h"

#include "bench/baseline.h"
#include "clb/message.h"

#include <stdlib.h>

enum { COUNT = BASELINE_SIDE * BASELINE_SIDE };

static float input_at(size_t i)
{
    return (float)(i % 8191 + 1);
}

static float expected_at(baseline which, size_t i)
{
    if (which == BASELINE_BARE_LAUNCH)
        return i ? 0 : input_at(0) + 2 * input_at(0);
    if (which == BASELINE_DIVIDING)
        return input_at(i) + input_at(i % BASELINE_SIDE);
    return which >= BASELINE_FILL_DRIVER ? 1.5f : input_at(i);
}

static void upload(const baselines *all, cl_mem buffer, float *values, float scale)
{
    for (size_t i = 0; i < COUNT; i++)
        values[i] = scale * input_at(i);
    assert_int_equal(
        clEnqueueWriteBuffer(all->queue, buffer, CL_TRUE, 0, BASELINE_BYTES, values, 0, NULL, NULL),
        CL_SUCCESS);
}

static void every_baseline_writes_its_whole_result(void **state)
{
    (void)state;
    CLB_AUTO(clb_context) *ctx = open_engine(ENGINE_CPU_LOOPS);
    baselines all;
    assert_int_equal(baselines_open(&all, ctx), STATUS_DONE);
    float *values = malloc(BASELINE_BYTES);
    assert_non_null(values);
    upload(&all, all.in, values, 1);
    upload(&all, all.other, values, 2);
    for (baseline which = 0; which < BASELINE_COUNT; which++) {
        upload(&all, all.out, values, 0);
        assert_int_equal(baseline_enqueue(&all, which), STATUS_DONE);
        assert_int_equal(clEnqueueReadBuffer(all.queue, all.out, CL_TRUE, 0, BASELINE_BYTES, values,
                                             0, NULL, NULL),
                         CL_SUCCESS);
        for (size_t i = 0; i < COUNT; i++)
            if (values[i] != expected_at(which, i))
                fail_msg("%s is wrong at %zu", baseline_name(which), i);
    }
    free(values);
    baselines_close(&all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_baseline_writes_its_whole_result)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
