/* A process may end with tensors alive and work in flight. */
#include "support/process.h"
#include "support/support.h"

#include <clbroadcast/opencl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static clb_context *ctx;
static clb_tensor *x;
static cl_event done, gate;

static void require_idle_queue(void)
{
    cl_int progress = CL_QUEUED;
    clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL);
    if (progress != CL_COMPLETE)
        _exit(3);
}

static void block_queue(void)
{
    cl_context context = NULL;
    clGetEventInfo(done, CL_EVENT_CONTEXT, sizeof(cl_context), &context, NULL);
    gate = clCreateUserEvent(context, NULL);
    assert_ok(clb_opencl_wait(ctx, 1, &gate));
    alarm(60);
}

static void unblock_queue(void)
{
    clSetUserEventStatus(gate, CL_COMPLETE);
    assert_ok(clb_context_sync(ctx));
}

static int leave_work_in_flight(const char *role)
{
    const bool blocks = strcmp(role, "blocking") == 0;
    if (blocks || strcmp(role, "watched") == 0) {
        CLB_AUTO(clb_device_list) *list = NULL; /* so that the driver unloads later still */
        assert_ok(clb_device_list_create(&list));
        atexit(blocks ? unblock_queue : require_idle_queue);
    }
    ctx = open_engine(ENGINE_CPU_LOOPS);
    assert_ok(clb_tensor_empty(&x, ctx, CLB_UINT8, CLB_DIMS(1 << 20)));
    for (int i = 0; i < 200; i++)
        assert_ok(clb_mul_(x, x));
    assert_ok(clb_opencl_signal(&done, ctx));
    if (strcmp(role, "late") == 0)
        atexit(require_idle_queue);
    if (blocks)
        atexit(block_queue);
    if (strcmp(role, "forking") != 0) {
        usleep((useconds_t)strtoul(role, NULL, 10));
        return 0;
    }
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        exit(0);
    }
    return wait_for(child);
}

static void the_queue_is_finished_at_exit(void **state)
{
    (void)state;
    assert_int_equal(wait_for(start_self("watched")), 0);
}

/* A driver's compiler may register a destructor at any time. */
static void the_queue_is_finished_before_the_latest_handler(void **state)
{
    (void)state;
#ifndef __GLIBC__
    skip();
#endif
    assert_int_equal(wait_for(start_self("late")), 0);
}

/* By then a driver's thread-local objects are gone. A wait among the handlers would never end here.
 */
static void the_queue_is_not_finished_again_among_the_handlers(void **state)
{
    (void)state;
#ifndef __GLIBC__
    skip();
#endif
    assert_int_equal(wait_for(start_self("blocking")), 0);
}

/* PoCL generates a kernel's code on its own thread, after the launch is queued. */
static void exit_is_safe_while_the_driver_is_still_compiling(void **state)
{
    static const char *const delays[] = {"0", "10000", "40000"}; /* microseconds */
    for (size_t i = 0; i < sizeof delays / sizeof *delays; i++) {
        char folder[4200];
        snprintf(folder, sizeof folder, "%s/pocl%zu", (const char *)*state, i);
        setenv("POCL_CACHE_DIR", folder, 1);
        assert_int_equal(wait_for(start_self(delays[i])), 0);
    }
}

static void the_child_of_a_fork_can_still_exit(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* the leak checker cannot stop threads that the fork left behind */
#endif
    assert_int_equal(wait_for(start_self("forking")), 0);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return leave_work_in_flight(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_queue_is_finished_at_exit),
        cmocka_unit_test(the_queue_is_finished_before_the_latest_handler),
        cmocka_unit_test(the_queue_is_not_finished_again_among_the_handlers),
        cmocka_unit_test(the_child_of_a_fork_can_still_exit),
        cmocka_unit_test_setup_teardown(exit_is_safe_while_the_driver_is_still_compiling,
                                        enter_new_home, leave_new_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
