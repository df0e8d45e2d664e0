/* Waiting for the queue. tools/drivers.sh runs this on every driver. */
#include "support/support.h"

#include <clbroadcast/opencl.h>

/* Signalling flushes the queue. */
static void a_sync_waits_for_work_that_was_flushed(void **state)
{
    CLB_AUTO(clb_tensor) *x = NULL, *y = NULL;
    assert_ok(clb_ones(&x, *state, CLB_FLOAT32, CLB_DIMS(1 << 14)));
    assert_ok(clb_eval(&y, "x -> x.tanh()", CLB_ARGS(x)));
    cl_event done = NULL;
    assert_ok(clb_opencl_signal(&done, *state));
    assert_ok(clb_context_sync(*state));
    cl_int status = CL_QUEUED;
    assert_int_equal(
        clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL),
        CL_SUCCESS);
    assert_int_equal(clReleaseEvent(done), CL_SUCCESS);
    assert_int_equal(status, CL_COMPLETE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_sync_waits_for_work_that_was_flushed)};
    return run_on_engine(tests, ENGINE_GPU_LOOPS);
}
